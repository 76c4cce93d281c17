// A pool of worker threads, which sleep when there is no work.
#pragma once

#include <graft/support/function_ref.hpp>

namespace graft::runtime {

/// Calls `work(0)`, and meanwhile `work(i)` on worker i, for each i below `threads` whose worker
/// wakes in time. It returns when all those calls have. Only `work(0)` may throw. Callers that
/// overlap get a team of workers each.
void run_on_team(int threads, FunctionRef<void(int)> work);

}  // namespace graft::runtime
