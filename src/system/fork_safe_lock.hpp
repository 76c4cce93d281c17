// A lock that a forked child can take, even if a thread of the parent held it at the fork.
#pragma once

#include <thread>

#include "system/futex.hpp"

namespace graft::runtime {

/// Returns a number that differs between a process and each of its ancestors.
std::uint32_t fork_generation();

class ForkSafeMutex {
  friend class ForkSafeLock;
  // 0 if unlocked. Otherwise twice the holder's fork generation, plus 1 if a thread may be waiting.
  Futex word_{0};
  std::atomic<std::thread::id> holder_;
};

class ForkSafeLock {
 public:
  /// The wait can be interrupted. Throws `Error` if this thread holds the mutex already.
  explicit ForkSafeLock(ForkSafeMutex& mutex);
  ForkSafeLock(const ForkSafeLock&) = delete;
  ForkSafeLock& operator=(const ForkSafeLock&) = delete;
  ~ForkSafeLock();

 private:
  ForkSafeMutex& mutex_;
};

}  // namespace graft::runtime
