#include "runtime/host/threads.hpp"

#include <algorithm>
#include <array>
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
  struct alignas(64) Share {
    std::atomic<std::int64_t> next;
    std::int64_t end;
  };
  std::array<Share, 32> shares;
  const std::int64_t takers = std::min<std::int64_t>(threads, count);
  const std::int64_t used = std::min(takers, std::ssize(shares));
  for (std::int64_t s = 0; s < used; ++s) {
    shares[s].next.store(count * s / used, std::memory_order_relaxed);
    shares[s].end = count * (s + 1) / used;
  }
  // A thread starts on the same part of each tensor, which its cache has from the step before.
  parallel_for(threads, takers, [&](int thread, std::int64_t own, std::int64_t) {
    for (std::int64_t s = 0; s < used; ++s) {
      Share& share = shares[(own * used / takers + s) % used];
      while (share.next.load(std::memory_order_relaxed) < share.end) {
        if (const std::int64_t i = share.next++; i < share.end) work(thread, i);
      }
    }
  });
}

}  // namespace graft::runtime
