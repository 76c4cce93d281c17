// Opens a real or simulated GPU as a `Stream`.
#pragma once

#include <graft/runtime/stream.hpp>

#include "cuda/api.hpp"

namespace graft::cuda {

/// Throws `Error` if the device cannot be opened.
std::shared_ptr<runtime::Stream> open_stream(DriverApi api, int gpu = 0);

}  // namespace graft::cuda
