// Implements `parallel_for`, with work stealing and a fair share of the cores for each caller.
#include "system/threads.hpp"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <span>

#include "system/cores.hpp"
#include "system/interrupt.hpp"
#include "system/team.hpp"

namespace graft::runtime {
namespace {

/// The number of live `BusyCaller`s. It is process-wide, as the cores are.
alignas(64) std::atomic<int> busy_callers = 0;

/// Returns how many of `threads` one caller may use while `callers` are running.
std::int64_t fair_share(std::int64_t threads, int callers) {
  static std::atomic<int> cores = 0;
  if (callers <= 1) return threads;
  if (cores == 0) cores = available_cores();
  return std::clamp<std::int64_t>(cores / callers, 1, threads);
}

}  // namespace

BusyCaller::BusyCaller() {
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { busy_callers = 0; });
  busy_callers.fetch_add(1, std::memory_order_relaxed);
}

BusyCaller::~BusyCaller() { busy_callers.fetch_sub(1, std::memory_order_relaxed); }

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
    bool has_more() const { return next.load(std::memory_order_relaxed) < end; }
  };
  std::array<Share, 32> all_shares;
  const std::span shares(all_shares.data(), std::min(takers, std::ssize(all_shares)));
  const std::int64_t used = std::ssize(shares);
  for (std::int64_t s = 0; s < used; ++s) {
    shares[s].next.store(count * s / used, std::memory_order_relaxed);
    shares[s].end = count * (s + 1) / used;
  }
  // Each thread starts on the same part of every tensor, which is in its cache from the previous
  // step. All threads stop when the number of callers changes, so that the cores can be redivided.
  int callers = 0;
  const auto take_items = [&](int thread) {
    for (std::int64_t s = 0; s < used; ++s) {
      for (Share& share = shares[(thread * used / takers + s) % used]; share.has_more();) {
        if (const std::int64_t i = share.next++; i < share.end) work(thread, i);
        if (thread == 0) poll_interrupt();
        if (busy_callers.load(std::memory_order_relaxed) != callers) return;
      }
    }
  };
  do {
    callers = busy_callers.load(std::memory_order_relaxed);
    const std::int64_t allowed = fair_share(takers, callers);
    if (allowed == 1) {
      take_items(0);
      continue;
    }
    run_on_team(threads, [&](int thread) {
      try {
        if (thread < allowed) take_items(thread);
      } catch (...) {
        for (Share& share : shares) share.next = share.end;
        throw;
      }
    });
  } while (std::ranges::any_of(shares, &Share::has_more));
}

}  // namespace graft::runtime
