#include "runtime/host/threads.hpp"

#include <algorithm>
#include <array>
#include <atomic>

#include "runtime/host/team.hpp"
#include "runtime/system/interrupt.hpp"

namespace graft::runtime {

void parallel_for(int threads, std::int64_t count, FunctionRef<void(int, std::int64_t)> work) {
  const std::int64_t takers = std::min<std::int64_t>(threads, count);
  if (takers <= 1) {
    for (std::int64_t i = 0; i < count; ++i) {
      poll_interrupt();
      work(0, i);
    }
    return;
  }

  struct alignas(64) Share {
    std::atomic<std::int64_t> next;
    std::int64_t end;
  };
  std::array<Share, 32> shares;
  const std::int64_t used = std::min(takers, std::ssize(shares));
  for (std::int64_t s = 0; s < used; ++s) {
    shares[s].next.store(count * s / used, std::memory_order_relaxed);
    shares[s].end = count * (s + 1) / used;
  }
  // A thread starts on the same part of each tensor, which its cache has from the step before.
  const auto take_items = [&](int thread) {
    for (std::int64_t s = 0; s < used; ++s) {
      Share& share = shares[(thread * used / takers + s) % used];
      while (share.next.load(std::memory_order_relaxed) < share.end) {
        if (const std::int64_t i = share.next++; i < share.end) work(thread, i);
        if (thread == 0) poll_interrupt();
      }
    }
  };
  run_on_team(threads, [&](int thread) {
    if (thread >= takers) return;
    try {
      take_items(thread);
    } catch (...) {
      for (std::int64_t s = 0; s < used; ++s) shares[s].next = shares[s].end;
      throw;
    }
  });
}

}  // namespace graft::runtime
