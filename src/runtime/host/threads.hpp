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

}  // namespace graft::runtime
