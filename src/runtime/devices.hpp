// The one place that knows every kind of device.
#pragma once

#include <graft/lower/kernels.hpp>

#include "runtime/backend.hpp"

namespace graft::runtime {

/// Opens `device`, which is not `interp`, and replaces `automatic` by what was chosen.
std::unique_ptr<Backend> open_backend(Device& device, const CompileOptions& options);

/// The kernels' `source`, `ptx` or `cubin`.
std::string emit_code(const Kernels& kernels, Artifact artifact, const Target& target);

}  // namespace graft::runtime
