// The `interp` device.
#pragma once

#include <graft/dialect/func.hpp>
#include <graft/runtime/session.hpp>
#include <graft/tensor/random_keys.hpp>

#include "system/fork_safe_lock.hpp"

namespace graft::runtime {

/// Calls take turns, since they report through the function's context.
class Interpreter {
 public:
  /// Throws `Error` if the program is lowered.
  Interpreter(Op<func::Func> function, const RunOptions& options);

  void run(std::span<const Tensor> inputs, std::vector<Tensor>& outputs);
  Report report();

 private:
  Op<func::Func> function_;
  std::uint64_t max_trips_;
  RandomKeys keys_;
  Report report_{.target = Device::interp};
  ForkSafeMutex mutex_;
};

/// Throws `Error` if the program is lowered.
void check_interpretable(const Program& program);

}  // namespace graft::runtime
