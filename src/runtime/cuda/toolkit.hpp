// Finding the CUDA toolkit's libraries.
#pragma once

#include <string>

#include "runtime/system/library.hpp"

namespace graft::cuda {

struct ToolkitLibrary {
  runtime::Library library;
  std::string folder;  ///< Ends in a slash; empty if the loader found the library by itself.
};

/// Looks under CUDA_HOME and CUDA_PATH, on the loader's path, then in /usr/local/cuda. Throws
/// `Error`, which says that `purpose` needs the library.
ToolkitLibrary open_toolkit_library(const std::string& name, const std::string& purpose);

/// The address of a function that the library must have. Throws `Error`.
void* require_symbol(const runtime::Library& library, const char* symbol);

}  // namespace graft::cuda
