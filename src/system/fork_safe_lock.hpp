// A lock that a forked child can take, even if a thread of the parent held it at the fork.
#pragma once

#include <thread>

#include "system/futex.hpp"

namespace graft::runtime {

/// Differs between a process and each of its ancestors.
std::uint32_t fork_generation();

class ForkSafeMutex {
  friend class ForkSafeLock;
  Futex word_{0};  // 0, or twice the holder's generation, plus 1 if a thread may be waiting
  std::atomic<std::thread::id> holder_;
};

class ForkSafeLock {
 public:
  /// The wait can be interrupted. Throws `Error` if this thread holds the mutex already.
  explicit ForkSafeLock(ForkSafeMutex& mutex);
  ForkSafeLock(const ForkSafeLock&) = delete;
  ForkSafeLock& operator=(const ForkSafeLock&) = delete;
  ~ForkSafeLock();

  /// Whether the mutex was taken over from a thread that did not survive a fork, and so may have
  /// left its work half done.
  bool was_abandoned() const { return abandoned_; }

 private:
  ForkSafeMutex& mutex_;
  bool abandoned_ = false;
};

}  // namespace graft::runtime
