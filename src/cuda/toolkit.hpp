// Finding the CUDA toolkit's libraries.
#pragma once

#include <string>

#include "system/library.hpp"

namespace graft::cuda {

/// Takes the copy that the process has loaded, such as PyTorch's. Otherwise it looks under
/// CUDA_HOME and CUDA_PATH, on the loader's path, then in /usr/local/cuda. Throws `Error`, which
/// says that `purpose` needs the library.
runtime::Library open_toolkit_library(const std::string& name, const std::string& purpose);

/// The address of a function that the library must have. Throws `Error`.
void* require_symbol(const runtime::Library& library, const char* symbol);

}  // namespace graft::cuda
