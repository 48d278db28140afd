#include "runtime/io/writer.h"

#include <dlfcn.h>
#include <fmt/format.h>

namespace bnm::io {

const Writer& writer() {
  // Found through the executable's rpath, and never unloaded.
  void* module = dlopen("libbnm_write.so", RTLD_LAZY | RTLD_LOCAL);
  void* entry = module != nullptr ? dlsym(module, "bnm_writer") : nullptr;
  if (entry == nullptr)
    throw std::runtime_error(fmt::format("cannot load the module that writes files: {}", dlerror()));
  return *reinterpret_cast<decltype(&bnm_writer)>(entry)();
}

}  // namespace bnm::io
