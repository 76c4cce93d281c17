// Compares results with expected ones, within a tolerance.
#pragma once

#include "tool/commands.hpp"

namespace graft::tool {

/// Describes how two tensors differ, if they do, in words that can follow the tensor's name.
std::optional<std::string> tensor_difference(const Tensor& actual, const Tensor& expected,
                                             const Tolerance& tolerance);

/// Describes the first difference between two lists of outputs. Types, shapes, integers and
/// infinities must be equal, and NaN must meet NaN.
std::optional<std::string> difference(std::span<const Tensor> actual,
                                      std::span<const Tensor> expected,
                                      std::span<const std::string> names,
                                      const Tolerance& tolerance);

}  // namespace graft::tool
