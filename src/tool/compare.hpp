#pragma once

#include "tool/commands.hpp"

namespace graft::tool {

/// As the rest of a sentence that starts with the tensor's name.
std::optional<std::string> tensor_difference(const Tensor& actual, const Tensor& expected,
                                             const Tolerance& tolerance);

/// The first way in which `actual` is not `expected`, if there is one. Types, shapes, integers and
/// infinities must be equal, and NaN must meet NaN.
std::optional<std::string> difference(std::span<const Tensor> actual,
                                      std::span<const Tensor> expected,
                                      std::span<const std::string> names,
                                      const Tolerance& tolerance);

}  // namespace graft::tool
