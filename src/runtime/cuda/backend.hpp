// The executor's view of a GPU, real or simulated.
#pragma once

#include "runtime/backend.hpp"
#include "runtime/cuda/api.hpp"

namespace graft::cuda {

/// Throws `Error` if the device cannot be opened or NVRTC is missing.
std::unique_ptr<runtime::Backend> open_backend(DriverApi api, const CompileOptions& options);

}  // namespace graft::cuda
