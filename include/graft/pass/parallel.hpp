// Lets several threads edit isolated parts of one context's IR, with the same outcome as a
// sequential run.
#pragma once

#include <pthread.h>

#include <atomic>
#include <exception>
#include <graft/ir/listener.hpp>
#include <mutex>
#include <thread>
#include <vector>

namespace graft::detail {

/// Forwards one thread's events, under a lock, to the listeners registered before the threads
/// began.
class Relay final : public Listener {
 public:
  Relay(Lane& main, std::mutex& mutex) : main_(main), mutex_(mutex) {}

  void op_inserted(Operation op) override { relay<&Listener::op_inserted>(op); }
  void op_erased(Operation op) override { relay<&Listener::op_erased>(op); }
  void op_modified(Operation op) override { relay<&Listener::op_modified>(op); }
  void value_replaced(const Replacement& event) override {
    relay<&Listener::value_replaced>(event);
  }

 private:
  template <auto event, class Argument>
  void relay(const Argument& argument) {
    const std::lock_guard lock(mutex_);
    notify<event>(main_, argument);
  }

  Lane& main_;
  std::mutex& mutex_;
};

/// Calls `task(0)`, `task(1)`, ... on several threads, and returns false if one does. Diagnostics
/// come in the tasks' order, and end with those of the first that failed; later tasks may have run
/// all the same.
[[gnu::noinline]] inline bool run_in_parallel(Context& context, std::size_t threads,
                                              std::size_t count,
                                              FunctionRef<bool(std::size_t)> task) {
  ContextState& state = context.impl();
  WindowHeader& header = *state.header;
  while (state.lanes.size() <= threads) {
    state.lanes.push_back(new (state.window.take(Window::permanent, sizeof(Lane)))
                              Lane(state.window));
  }
  struct Outcome {
    std::vector<Diagnostic> diagnostics;
    std::exception_ptr exception;
    bool succeeded = false;
  };
  std::vector<Outcome> outcomes(count);
  std::atomic<std::size_t> next = 0;
  std::atomic<bool> stop = false;
  std::mutex relay_mutex;
  // Adjacent tasks share cache lines, so each thread takes a contiguous chunk at a time.
  const std::size_t stretch = count / (threads * 16) + 1;

  const auto work = [&](Lane* lane) {
    pthread_setspecific(header.lane_key, lane);
    Relay relay(header.main_lane, relay_mutex);
    lane->listeners = header.main_lane.listeners != nullptr ? &relay : nullptr;
    lane->slots_taken = header.main_lane.slots_taken;
    while (!stop) {
      const std::size_t begin = next.fetch_add(stretch);
      for (std::size_t i = begin; i < std::min(begin + stretch, count); ++i) {
        lane->captured = &outcomes[i].diagnostics;
        try {
          outcomes[i].succeeded = task(i);
        } catch (...) {
          outcomes[i].exception = std::current_exception();
        }
        if (outcomes[i].succeeded) continue;
        stop = true;
        break;
      }
      if (begin + stretch >= count) break;
    }
  };

  require(pthread_key_create(&header.lane_key, nullptr) == 0, "no thread-local key is left");
  header.parallel = true;
  std::vector<std::thread> workers;
  for (std::size_t i = 2; i <= threads; ++i) {
    try {
      workers.emplace_back(work, state.lanes[i]);
    } catch (const std::system_error&) {
      break;  // The threads that did start do the work.
    }
  }
  work(state.lanes[1]);
  for (std::thread& worker : workers) worker.join();
  header.parallel = false;
  pthread_key_delete(header.lane_key);

  for (std::size_t i = 1; i <= threads; ++i)
    header.main_lane.edits += std::exchange(state.lanes[i]->edits, 0);
  for (Outcome& outcome : outcomes) {
    for (Diagnostic& diagnostic : outcome.diagnostics) context.report(std::move(diagnostic));
    if (outcome.exception) std::rethrow_exception(outcome.exception);
    if (!outcome.succeeded) return false;
  }
  return true;
}

}  // namespace graft::detail
