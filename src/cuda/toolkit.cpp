#include "cuda/toolkit.hpp"

#include <graft/runtime/error.hpp>
#include <vector>

#include "system/file.hpp"

namespace graft::cuda {

runtime::Library open_toolkit_library(const std::string& name, const std::string& purpose) {
  // A second copy would be bound to the first one's helper libraries, which may be of another
  // version: the loader finds those by name.
  if (const auto loaded = runtime::Library::already_loaded(name)) return *loaded;
  std::vector<std::string> folders;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    const std::string root = runtime::environment(variable);
    if (!root.empty()) folders.insert(folders.end(), {root + "/lib64/", root + "/lib/"});
  }
  folders.insert(folders.end(), {"", "/usr/local/cuda/lib64/"});
  std::string reason;
  for (const std::string& folder : folders) {
    if (auto library = runtime::Library::open(folder + name, runtime::Library::Lifetime::process,
                                              folder.empty() ? &reason : nullptr)) {
      return *library;
    }
  }
  throw Error(purpose +
              " needs the CUDA 13 toolkit; install it, or name its folder in CUDA_HOME (" + reason +
              ")");
}

void* require_symbol(const runtime::Library& library, const char* symbol) {
  if (void* address = library.find(symbol)) return address;
  throw Error(std::string("a CUDA library is too old for Graft: it lacks ") + symbol);
}

}  // namespace graft::cuda
