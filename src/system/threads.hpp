// The host's threads.
//
// The caller works too, and waits only for items that another thread has begun. So a thread that is
// slow to wake on a busy machine, or that a fork has left behind, holds nothing up.
#pragma once

#include <cstdint>
#include <graft/support/function_ref.hpp>

namespace graft::runtime {

/// Calls `work(thread, i)` for each i in [0, count), on at most `threads` threads, numbered from 0.
/// A thread goes through its even share in order, and then helps with the others'. `work` must not
/// throw. Between items it polls for an interrupt, and so may itself throw.
void parallel_for(int threads, std::int64_t count, FunctionRef<void(int, std::int64_t)> work);

/// While it lives, this thread counts as one that is running a model. When several are, each
/// `parallel_for` keeps to an even share of the cores, so that a short run is not crowded out by
/// the workers of a long one.
class BusyCaller {
 public:
  BusyCaller();
  BusyCaller(const BusyCaller&) = delete;
  BusyCaller& operator=(const BusyCaller&) = delete;
  ~BusyCaller();
};

}  // namespace graft::runtime
