// Finds the pass, the rewrite or the kernel that makes a result wrong. Link `graft::codegen`.
#pragma once

#include <functional>
#include <graft/runtime/executable.hpp>
#include <optional>

namespace graft {

/// Describes how `actual` differs from `expected`, as the rest of a sentence. Returns nothing if
/// they are close enough.
using TensorDifference =
    std::function<std::optional<std::string>(const Tensor& actual, const Tensor& expected)>;

/// Compiles copies of `program`, interpreting one after each pass that precedes lowering, and then
/// runs it on the device. Returns a description of the first step that changes the result, if any
/// does. Throws `Error` if the program cannot be interpreted or compiled at all.
std::optional<std::string> check_each(const Program& program, std::span<const Tensor> inputs,
                                      const CompileOptions& options,
                                      const TensorDifference& difference);

}  // namespace graft
