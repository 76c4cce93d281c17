// Finds the CUDA toolkit's libraries.
#pragma once

#include <string>

#include "system/library.hpp"

namespace graft::cuda {

/// Opens `nvrtc` or `cublas`, of CUDA 12 or 13, as docs/cuda.md describes. Throws `Error`, which
/// says that `purpose` needs the library.
runtime::Library open_toolkit_library(const std::string& name, const std::string& purpose);

/// Returns the address of `symbol`. Throws `Error` if the library lacks it.
void* require_symbol(const runtime::Library& library, const char* symbol);

}  // namespace graft::cuda
