// Gives each call on a module a session of its own, so that calls overlap.
#pragma once

#include <forward_list>

#include "runtime/executor.hpp"
#include "system/fork_safe_lock.hpp"

namespace graft::runtime {

/// The workspaces of one open device. There are as many as the peak number of concurrent calls.
class Workspaces {
 public:
  /// Grants exclusive use of a workspace until it is destroyed.
  using Borrowed = std::unique_ptr<const std::shared_ptr<Workspace>,
                                   void (*)(const std::shared_ptr<Workspace>*)>;

  Workspaces(Device device, const RunOptions& options)
      : first_(Workspace::open(device, options)), all_{first_} {}

  const Workspace& first() const { return *first_; }
  Borrowed borrow();

 private:
  std::shared_ptr<Workspace> first_;
  ForkSafeMutex mutex_;
  // This is a forward list so that a fork never sees it half updated.
  std::forward_list<std::shared_ptr<Workspace>> all_;
};

/// A pool of executors for one module. Any thread may use it, and so may a forked child.
class SessionPool {
 public:
  /// `workspaces` may be shared with the pools of other modules.
  SessionPool(const Module& module, std::shared_ptr<Workspaces> workspaces,
              const RunOptions& options);
  SessionPool(const SessionPool&) = delete;
  SessionPool& operator=(const SessionPool&) = delete;
  ~SessionPool();

  /// Calls `work` with an executor that no other call is using.
  void use(FunctionRef<void(Executor&)> work);
  /// Like `use`, and also saves the executor's report.
  void run(FunctionRef<void(Executor&)> work);
  Report last_report();
  /// Returns a new executor that does not belong to the pool.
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
