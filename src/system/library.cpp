// Wraps `dlopen`, and loads shared objects from memory through a memfd.
#include "system/library.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cstdio>
#include <filesystem>
#include <graft/runtime/error.hpp>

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

Library Library::from_memory(std::span<const std::byte> image) {
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(
      fdopen(memfd_create("graft-kernels", MFD_CLOEXEC), "wb"));
  struct stat status{};
  if (!file || std::fwrite(image.data(), 1, image.size(), file.get()) != image.size() ||
      std::fflush(file.get()) != 0 || fstat(fileno(file.get()), &status) != 0)
    throw Error("cannot load host kernels: " + std::generic_category().message(errno));
  // The loader returns the old library for a name that it has seen, and descriptor numbers are
  // reused. So the name also encodes the file's inode number, as redundant "/" and "./" steps.
  std::error_code ignored;
  std::string name = std::filesystem::canonical("/proc/self/fd", ignored).string() + '/';
  for (auto bits = status.st_ino; bits != 0; bits /= 2) name += bits % 2 == 0 ? "/" : "./";
  std::string reason;
  if (auto library = open(name + std::to_string(fileno(file.get())), Lifetime::last_copy, &reason))
    return *library;
  throw Error("cannot load host kernels: " + reason);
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
