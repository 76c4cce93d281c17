// Gives each call on a module a session of its own, so that calls overlap.
#pragma once

#include <forward_list>

#include "runtime/executor.hpp"
#include "system/fork_safe_lock.hpp"

namespace graft::runtime {

/// The workspaces of one open device: as many as calls have ever overlapped on it.
class Workspaces {
 public:
  /// It is the caller's alone while this lives.
  using Borrowed = std::unique_ptr<const std::shared_ptr<Workspace>,
                                   void (*)(const std::shared_ptr<Workspace>*)>;

  Workspaces(Device device, const RunOptions& options)
      : first_(Workspace::open(device, options)), all_{first_} {}

  const Workspace& first() const { return *first_; }
  Borrowed borrow();

 private:
  std::shared_ptr<Workspace> first_;
  ForkSafeMutex mutex_;
  std::forward_list<std::shared_ptr<Workspace>> all_;  // A fork cannot catch it half changed.
};

/// Any thread may use it, and so may a forked child.
class SessionPool {
 public:
  /// The pools of other modules may have the same `workspaces`.
  SessionPool(const Module& module, std::shared_ptr<Workspaces> workspaces,
              const RunOptions& options);
  SessionPool(const SessionPool&) = delete;
  SessionPool& operator=(const SessionPool&) = delete;
  ~SessionPool();

  void use(FunctionRef<void(Executor&)> work);
  /// `use`, and keeps the session's report.
  void run(FunctionRef<void(Executor&)> work);
  Report last_report();
  /// One that does not belong to the pool.
  std::unique_ptr<Executor> separate(const StatePairs& state) const {
    return std::make_unique<Executor>(loaded_, workspaces_->first().sibling(), state);
  }

  const Module& module() const { return loaded_->module; }
  const std::shared_ptr<Workspaces>& workspaces() const { return workspaces_; }

 private:
  struct Entry {
    const Workspace* workspace;
    std::unique_ptr<Executor> executor{};
    bool is_running = false;
  };
  Entry& entry_for(const Workspace* workspace);

  std::shared_ptr<Workspaces> workspaces_;
  std::shared_ptr<const LoadedModule> loaded_;
  ForkSafeMutex mutex_;
  std::forward_list<Entry> entries_;
  Report report_;
};

}  // namespace graft::runtime
