#include "runtime/system/library.hpp"

#include <dlfcn.h>
#include <link.h>

namespace graft::runtime {

std::optional<Library> Library::open(const std::string& name, Lifetime lifetime,
                                     std::string* reason) {
  const int keep = lifetime == Lifetime::process ? RTLD_NODELETE : 0;
  void* handle = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL | keep);
  if (handle != nullptr) return Library(std::shared_ptr<void>(handle, dlclose));
  const char* message = dlerror();
  if (reason != nullptr) *reason = message != nullptr ? message : "cannot open " + name;
  return std::nullopt;
}

std::optional<Library> Library::already_loaded(const std::string& name) {
  void* handle = dlopen(name.c_str(), RTLD_NOW | RTLD_NOLOAD | RTLD_NODELETE);
  if (handle == nullptr) return std::nullopt;
  return Library(std::shared_ptr<void>(handle, dlclose));
}

std::string Library::path() const {
  const link_map* map = nullptr;
  dlinfo(handle_.get(), RTLD_DI_LINKMAP, static_cast<void*>(&map));
  return map->l_name;
}

void* Library::find(const char* symbol) const { return dlsym(handle_.get(), symbol); }

}  // namespace graft::runtime
