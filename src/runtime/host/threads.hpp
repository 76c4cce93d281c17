// The host's threads. They are OpenMP's, so a program that uses it has one pool.
#pragma once

#include <cstdint>
#include <graft/support/function_ref.hpp>

namespace graft::runtime {

/// Splits [0, count) evenly over at most `threads` threads, and calls `work(thread, first, last)`
/// on each. `work` must not throw.
void parallel_for(int threads, std::int64_t count,
                  FunctionRef<void(int, std::int64_t, std::int64_t)> work);

/// Calls `work(thread, i)` for each i in [0, count). A thread goes through its even share in order,
/// and then helps with the others'.
void parallel_queue(int threads, std::int64_t count, FunctionRef<void(int, std::int64_t)> work);

}  // namespace graft::runtime
