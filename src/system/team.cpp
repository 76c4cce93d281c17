// Implements the thread pool. An idle worker spins briefly, and then sleeps on a futex.
#include "system/team.hpp"

#include <pthread.h>
#include <sched.h>

#include <chrono>
#include <csignal>
#include <system_error>
#include <vector>

#include "system/fork_safe_lock.hpp"

namespace graft::runtime {
namespace {

/// How long a thread spins before it sleeps: longer than most gaps between two kernels, and far
/// shorter than a time slice.
constexpr std::chrono::microseconds longest_spin{200};

/// Spins for up to `longest_spin`, and returns whether `is_done` became true. With `yields`, it
/// lets other threads have the core.
template <class Test>
bool spin_until(const Test& is_done, bool yields) {
  if (is_done()) return true;
  const auto deadline = std::chrono::steady_clock::now() + longest_spin;
  do {
    for (int i = 0; i < 64; ++i) {
      if (is_done()) return true;
#if defined(__x86_64__)
      __builtin_ia32_pause();
#endif
    }
    if (yields) sched_yield();
  } while (std::chrono::steady_clock::now() < deadline);
  return false;
}

/// Teams and their workers last as long as the process.
class Team {
 public:
  /// Returns a team that no other caller is using, of `size` threads including the caller. `run`
  /// releases it.
  static Team& borrow(int size) {
    static std::atomic<Team*> first = nullptr;
    const std::uint32_t generation = fork_generation();
    for (Team* team = first; team != nullptr; team = team->next_) {
      // A team from before a fork has no workers.
      if (team->generation_ == generation && team->size_ == size && !team->borrowed_.exchange(true))
        return *team;
    }
    Team* const team = new Team(size);
    team->next_ = first;
    while (!first.compare_exchange_weak(team->next_, team)) {
    }
    return *team;
  }

  void run(FunctionRef<void(int)> work) {
    work_ = &work;
    open();
    try {
      work(0);
    } catch (...) {
      close();
      throw;
    }
    close();
  }

 private:
  // The flags of `gate_`. Its other bits count the workers that are inside the job. A worker may
  // enter only while `is_open` is set.
  static constexpr std::uint32_t is_open = 1U << 31, caller_sleeps = 1U << 30;

  explicit Team(int size) : size_(size) {
    workers_.reserve(size);
    // Signals are for the program's own threads. A new thread inherits the mask.
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGPROF}) sigdelset(&all, fault);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    try {
      while (std::ssize(workers_) + 1 < size) {
        std::thread worker(&Team::serve, this, static_cast<int>(workers_.size()) + 1);
        workers_.push_back(worker.native_handle());
        pthread_setname_np(worker.native_handle(), "graft-worker");
        worker.detach();
      }
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch)
      // The system allows no more threads, so the existing ones do all the work.
    }
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
  }

  /// Restricts the workers to the caller's affinity mask, less the caller's current core. The
  /// system often wakes a thread on its waker's core, and takes milliseconds to move it to an idle
  /// one.
  void follow_affinity() {
    cpu_set_t now;
    if (sched_getaffinity(0, sizeof now, &now) != 0) return;
    if (const int own = sched_getcpu(); own >= 0 && CPU_COUNT(&now) > 1) CPU_CLR(own, &now);
    if (CPU_EQUAL(&now, &affinity_)) return;
    affinity_ = now;
    for (const pthread_t worker : workers_) pthread_setaffinity_np(worker, sizeof now, &now);
  }

  /// Publishes a job, and wakes the sleeping workers.
  void open() {
    gate_ = is_open;
    ++jobs_;
    if (sleepers_ == 0) return;
    follow_affinity();
    wake_all(jobs_);
  }

  /// Admits no more workers, waits for those inside the job, and releases the team.
  void close() {
    gate_ &= ~is_open;
    if (!spin_until([this] { return gate_ == 0; }, false)) {
      for (std::uint32_t gate = gate_ |= caller_sleeps; gate != caller_sleeps; gate = gate_)
        sleep_on(gate_, gate);
    }
    borrowed_.store(false, std::memory_order_release);
  }

  bool enter() {
    for (std::uint32_t gate = gate_; (gate & is_open) != 0;) {
      if (gate_.compare_exchange_weak(gate, gate + 1)) return true;
    }
    return false;
  }

  [[noreturn]] void serve(int number) {
    for (std::uint32_t seen = 0;;) {
      if (!spin_until([&] { return jobs_ != seen; }, true)) {
        ++sleepers_;
        sleep_on(jobs_, seen);
        --sleepers_;
      }
      seen = jobs_;
      if (!enter()) continue;
      (*work_)(number);
      if (--gate_ == caller_sleeps) wake_all(gate_);
    }
  }

  // Not used by the workers.
  int size_;
  Team* next_ = nullptr;
  std::uint32_t generation_ = fork_generation();
  std::atomic<bool> borrowed_ = true;
  std::vector<pthread_t> workers_;
  cpu_set_t affinity_{};

  // Shared with the workers.
  alignas(64) Futex jobs_{0};
  Futex gate_{0};
  std::atomic<int> sleepers_ = 0;
  const FunctionRef<void(int)>* work_ = nullptr;
};

}  // namespace

void run_on_team(int threads, FunctionRef<void(int)> work) { Team::borrow(threads).run(work); }

}  // namespace graft::runtime
