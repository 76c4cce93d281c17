// A futex lock whose word records the fork generation of its holder.
#include "system/fork_safe_lock.hpp"

#include <pthread.h>

#include <graft/runtime/error.hpp>

#include "system/interrupt.hpp"

namespace graft::runtime {

std::uint32_t fork_generation() {
  static std::atomic<std::uint32_t> generation = 1;
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { ++generation; });
  return generation.load(std::memory_order_relaxed);
}

ForkSafeLock::ForkSafeLock(ForkSafeMutex& mutex) : mutex_(mutex) {
  const std::uint32_t held = 2 * fork_generation();
  const std::uint32_t contended = held + 1;
  if (std::uint32_t free = 0; !mutex.word_.compare_exchange_strong(free, held)) {
    while (const std::uint32_t before = mutex.word_.exchange(contended)) {
      // A holder from another generation did not survive the fork, so take the mutex over.
      if (before != held && before != contended) break;
      if (mutex.holder_ == std::this_thread::get_id())
        throw Error("a model cannot be used from within its own run");
      constexpr timespec pause{.tv_sec = 0, .tv_nsec = 100'000'000};
      sleep_on(mutex.word_, contended, &pause);
      poll_interrupt();
    }
  }
  mutex.holder_.store(std::this_thread::get_id(), std::memory_order_relaxed);
}

ForkSafeLock::~ForkSafeLock() {
  mutex_.holder_.store({}, std::memory_order_relaxed);
  if (mutex_.word_.exchange(0) % 2 == 1) wake_all(mutex_.word_);
}

}  // namespace graft::runtime
