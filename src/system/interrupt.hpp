// Stops long work early, as on Ctrl-C.
#pragma once

#include <cstdint>

namespace graft::runtime {

/// While this object lives, long work on this thread calls `check` about ten times a second. An
/// exception from `check` ends the work, and leaves the model usable.
class InterruptScope {
 public:
  explicit InterruptScope(void (*check)());
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;
  ~InterruptScope();

 private:
  friend void poll_interrupt();
  void (*check_)();
  std::int64_t due_ms_;
  InterruptScope* outer_;
};

/// Long work calls this where it can stop. It takes a few nanoseconds, and may throw.
void poll_interrupt();

/// While any of these objects lives, a SIGINT, SIGTERM or SIGHUP that would end the process is
/// deferred until the last is destroyed, so that destructors can remove temporary files first. A
/// signal for which the program has a handler is left alone.
class DeferredTermination {
 public:
  DeferredTermination();
  DeferredTermination(const DeferredTermination&) = delete;
  DeferredTermination& operator=(const DeferredTermination&) = delete;
  ~DeferredTermination();

  /// Returns whether a signal has been deferred.
  static bool is_pending();
};

}  // namespace graft::runtime
