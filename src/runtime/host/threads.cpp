#include "runtime/host/threads.hpp"

#include <algorithm>
#include <atomic>

// Declared here because Debian's <omp.h> for one Clang cannot be installed beside another's.
extern "C" {
int omp_get_num_threads() noexcept;
int omp_get_thread_num() noexcept;
}

namespace graft::runtime {

void parallel_for(int threads, std::int64_t count,
                  FunctionRef<void(int, std::int64_t, std::int64_t)> work) {
  if (count <= 0) return;
  if (threads == 1 || count == 1) return work(0, 0, count);
  // Always the whole team: OpenMP ends and starts threads when a team's size changes.
#pragma omp parallel num_threads(threads)
  {
    const std::int64_t team = omp_get_num_threads();
    const int thread = omp_get_thread_num();
    const auto edge = [&](std::int64_t t) { return count / team * t + std::min(t, count % team); };
    if (edge(thread) < edge(thread + 1)) work(thread, edge(thread), edge(thread + 1));
  }
}

void parallel_queue(int threads, std::int64_t count, FunctionRef<void(int, std::int64_t)> work) {
  std::atomic<std::int64_t> next = 0;
  parallel_for(threads, std::min<std::int64_t>(threads, count),
               [&](int thread, std::int64_t, std::int64_t) {
                 for (std::int64_t i = next++; i < count; i = next++) work(thread, i);
               });
}

}  // namespace graft::runtime
