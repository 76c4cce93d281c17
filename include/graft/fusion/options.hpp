#pragma once

#include <cstddef>
#include <functional>
#include <string>

namespace graft {

/// Decides which ops share a kernel. Costs are in bytes of memory traffic.
struct FusionPolicy {
  /// Without it each op that computes is a kernel of its own; views are still read through.
  bool enabled = true;
  /// What one more kernel costs.
  double launch_cost = 64 << 10;
  /// What one arithmetic operation on one element costs, when it is done again.
  double operation_cost = 0.25;
  /// Keeps a kernel's arguments far below CUDA's limit.
  std::size_t max_tensors = 96;
  /// Keeps a kernel quick to compile. An op that makes much code, such as `tanh` or a pad, counts
  /// as 12 to 24. At most 1,000.
  std::size_t max_ops = 600;
  /// If set, it is told why each boundary between two kernels was not fused, and then of each
  /// launch.
  std::function<void(const std::string&)> explain{};
};

}  // namespace graft
