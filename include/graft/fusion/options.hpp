// The user's settings for fusion: its cost model and its limits.
#pragma once

#include <cstddef>
#include <functional>
#include <string>

namespace graft {

/// Decides which ops share a kernel. Costs are in bytes of memory traffic.
struct FusionPolicy {
  /// If false, each op that computes is a kernel of its own. Views are still inlined.
  bool enabled = true;
  /// The cost of launching one more kernel.
  double launch_cost = 64 << 10;
  /// The cost of recomputing one arithmetic operation on one element.
  double operation_cost = 0.25;
  /// The most tensors that one kernel may use. It keeps the arguments far below CUDA's limit.
  std::size_t max_tensors = 96;
  /// The most ops in one kernel, which keeps it quick to compile. An op that makes much code, such
  /// as `tanh` or a pad, counts as 12 to 24. It must be at most 1,000.
  std::size_t max_ops = 600;
  /// If set, it is called with the reason for each unfused boundary between two kernels, and then
  /// with a description of each launch.
  std::function<void(const std::string&)> explain{};
};

}  // namespace graft
