#include "compiler/support/own_file.h"

#include <dlfcn.h>
#include <link.h>

namespace bnm {

std::filesystem::path own_file() {
  static const char kInside = 0;
  Dl_info symbol{};
  void* found = nullptr;
  dladdr1(&kInside, &symbol, &found, RTLD_DL_LINKMAP);
  const auto* object = static_cast<const link_map*>(found);
  const bool is_program = object == nullptr || *object->l_name == '\0';
  std::error_code ignored;
  return std::filesystem::canonical(is_program ? "/proc/self/exe" : object->l_name, ignored);
}

}  // namespace bnm
