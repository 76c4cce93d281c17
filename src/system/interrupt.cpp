// Polls for interrupts, and defers terminating signals.
#include "system/interrupt.hpp"

#include <csignal>
#include <utility>

#include "system/fork_safe_lock.hpp"

namespace graft::runtime {
namespace {

constexpr std::int64_t poll_interval_ms = 100;

thread_local InterruptScope* innermost_scope = nullptr;

std::int64_t coarse_now_ms() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
}

struct Deferrals {
  ForkSafeMutex mutex;
  int count = 0;
  std::atomic<pid_t> process = 0;  // A forked child inherits the handler, but no deferral.
  std::atomic<int> pending_signal = 0;
} deferrals;

void defer_signal(int number) {
  if (getpid() == deferrals.process) {
    deferrals.pending_signal = number;
  } else {
    std::signal(number, SIG_DFL);
    std::raise(number);
  }
}

void swap_handlers(void (*from)(int), void (*to)(int)) {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action{};
    if (sigaction(number, nullptr, &action) == 0 && action.sa_handler == from)
      std::signal(number, to);
  }
}

}  // namespace

InterruptScope::InterruptScope(void (*check)())
    : check_(check),
      due_ms_(coarse_now_ms() + poll_interval_ms),
      outer_(std::exchange(innermost_scope, this)) {}

InterruptScope::~InterruptScope() { innermost_scope = outer_; }

void poll_interrupt() {
  InterruptScope* const scope = innermost_scope;
  if (scope == nullptr || coarse_now_ms() < scope->due_ms_) return;
  scope->check_();
  scope->due_ms_ = coarse_now_ms() + poll_interval_ms;
}

DeferredTermination::DeferredTermination() {
  const InterruptScope uninterrupted([] {});
  const ForkSafeLock lock(deferrals.mutex);
  if (deferrals.process.exchange(getpid()) != getpid()) deferrals.count = 0;
  if (deferrals.count++ == 0) swap_handlers(SIG_DFL, defer_signal);
}

DeferredTermination::~DeferredTermination() {
  const InterruptScope uninterrupted([] {});
  const ForkSafeLock lock(deferrals.mutex);
  if (--deferrals.count != 0) return;
  swap_handlers(defer_signal, SIG_DFL);
  if (const int number = deferrals.pending_signal.exchange(0)) kill(getpid(), number);
}

bool DeferredTermination::is_pending() { return deferrals.pending_signal != 0; }

}  // namespace graft::runtime
