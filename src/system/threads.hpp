// Runs parallel loops on the host's threads.
//
// The caller works too, and waits only for items that another thread has begun. So a worker that is
// slow to wake on a busy machine, or that did not survive a fork, delays nothing.
#pragma once

#include <cstdint>
#include <graft/support/function_ref.hpp>

namespace graft::runtime {

/// Calls `work(thread, i)` for each i in [0, count), on at most `threads` threads, numbered from 0.
/// Each thread runs its equal share in order, and then steals from the others. `work` must not
/// throw. `parallel_for` polls for an interrupt between items, and so may itself throw.
void parallel_for(int threads, std::int64_t count, FunctionRef<void(int, std::int64_t)> work);

/// While this object lives, its thread counts as running a model. When several threads are, each
/// `parallel_for` uses only an equal share of the cores, so that the workers of a long run do not
/// starve a short one.
class BusyCaller {
 public:
  BusyCaller();
  BusyCaller(const BusyCaller&) = delete;
  BusyCaller& operator=(const BusyCaller&) = delete;
  ~BusyCaller();
};

}  // namespace graft::runtime
