#include "runtime/figures/draw/bundled_files.h"

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>

namespace bnm::figures {

void use_bundled_files() {
  static const char kInside = 0;
  Dl_info module{};
  if (dladdr(&kInside, &module) == 0) return;
  const std::filesystem::path folder = std::filesystem::path(module.dli_fname).parent_path() / "bnm" / "draw";
  if (std::error_code ignored; !exists(folder, ignored)) return;
  setenv("PLPLOT_LIB", folder.c_str(), 0);
  setenv("FONTCONFIG_FILE", (folder / "fonts.conf").c_str(), 0);
}

}  // namespace bnm::figures
