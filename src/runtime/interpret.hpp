// The `interp` device.
#pragma once

#include <graft/dialect/func.hpp>
#include <graft/runtime/executable.hpp>

namespace graft::runtime {

/// Sets the report's count of ops and its time.
std::vector<Tensor> run_interpreter(Op<func::Func> function, std::span<const Tensor> inputs,
                                    std::uint64_t max_trips, Report& report);

}  // namespace graft::runtime
