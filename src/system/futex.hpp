// Waits on a word of memory. Unlike a condition variable, a futex keeps no state that a fork could
// leave inconsistent.
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <climits>
#include <cstdint>
#include <ctime>

namespace graft::runtime {

using Futex = std::atomic<std::uint32_t>;

/// Sleeps if `word` holds `value`. It may return early.
inline void sleep_on(Futex& word, std::uint32_t value, const timespec* timeout = nullptr) {
  syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value, timeout, nullptr, 0);
}

inline void wake_all(Futex& word) {
  syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, INT_MAX, nullptr, nullptr, 0);
}

}  // namespace graft::runtime
