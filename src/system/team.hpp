// A pool of worker threads, which sleep when there is no work.
#pragma once

#include <graft/support/function_ref.hpp>

namespace graft::runtime {

/// Calls `work(0)` on this thread, and concurrently `work(i)` on each worker i below `threads` that
/// wakes in time. Returns when all those calls have. Only `work(0)` may throw. Concurrent callers
/// each get their own team of workers.
void run_on_team(int threads, FunctionRef<void(int)> work);

}  // namespace graft::runtime
