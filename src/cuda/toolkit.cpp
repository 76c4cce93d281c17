// Searches the environment, pip's packages and the loader's path for the CUDA toolkit's libraries.
#include "cuda/toolkit.hpp"

#include <dlfcn.h>

#include <filesystem>
#include <graft/runtime/error.hpp>
#include <vector>

#include "system/file.hpp"

namespace graft::cuda {
namespace {
namespace fs = std::filesystem;
using runtime::Library;

/// Returns the newest major version of CUDA that the driver supports. Without a driver, returns the
/// newest that Graft knows.
int newest_usable_version() {
  int (*get_version)(int*) = nullptr;
  int version = 0;
  const auto driver = Library::open("libcuda.so.1", Library::Lifetime::process);
  if (driver && driver->bind(get_version, "cuDriverGetVersion")) get_version(&version);
  return version / 1000 == 12 ? 12 : 13;
}

/// Returns the folders where pip may have put NVIDIA's packages: beside Graft's own, or in the
/// active environment.
std::vector<fs::path> site_packages() {
  std::vector<fs::path> all;
  Dl_info self{};
  if (dladdr(reinterpret_cast<void*>(&site_packages), &self) != 0)
    all.push_back(fs::path(self.dli_fname).parent_path().parent_path());
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    const fs::path root = runtime::environment(variable);
    std::error_code missing;
    if (root.empty()) continue;
    for (const fs::path& python : fs::directory_iterator(root / "lib", missing)) {
      if (python.filename().string().starts_with("python3"))
        all.push_back(python / "site-packages");
    }
  }
  return all;
}

/// Returns the folders to search, in order. An empty path stands for the loader's search path.
std::vector<fs::path> folders_for(const std::string& name) {
  std::vector<fs::path> folders;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    const fs::path root = runtime::environment(variable);
    if (!root.empty()) folders.insert(folders.end(), {root / "lib64", root / "lib"});
  }
  for (const fs::path& packages : site_packages()) {
    folders.push_back(packages / "nvidia/cu13/lib");
    folders.push_back(packages / "nvidia" / (name == "nvrtc" ? "cuda_nvrtc" : name) / "lib");
  }
  folders.insert(folders.end(), {"", "/usr/local/cuda/lib64"});
  return folders;
}

}  // namespace

Library open_toolkit_library(const std::string& name, const std::string& purpose) {
  const int newest = newest_usable_version();
  std::vector<std::string> files;
  for (int version = newest; version >= 12; --version)
    files.push_back("lib" + name + ".so." + std::to_string(version));
  // Prefer a copy that is already loaded. The loader finds helper libraries by name, so a second
  // copy would be bound to the first one's, which may be of another version.
  for (const std::string& file : files) {
    if (const auto loaded = Library::already_loaded(file)) return *loaded;
  }
  std::string reason;
  for (const fs::path& folder : folders_for(name)) {
    for (const std::string& file : files) {
      if (auto library = Library::open(folder / file, Library::Lifetime::process,
                                       folder.empty() && reason.empty() ? &reason : nullptr))
        return *library;
    }
  }
  throw Error(purpose + " needs the CUDA " + (newest == 12 ? "12" : "12 or 13") +
              " toolkit; install it or NVIDIA's pip package, or name its folder in CUDA_HOME (" +
              reason + ")");
}

void* require_symbol(const runtime::Library& library, const char* symbol) {
  if (void* address = library.find(symbol)) return address;
  throw Error(std::string("a CUDA library is too old for Graft: it lacks ") + symbol);
}

}  // namespace graft::cuda
