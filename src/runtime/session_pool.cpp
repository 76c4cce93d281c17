// Lends workspaces and executors to concurrent calls.
#include "runtime/session_pool.hpp"

namespace graft::runtime {

Workspaces::Borrowed Workspaces::borrow() {
  const auto give_back = [](const std::shared_ptr<Workspace>* each) { (*each)->is_busy = false; };
  {
    const ForkSafeLock lock(mutex_);
    for (const std::shared_ptr<Workspace>& each : all_) {
      if (!each->is_busy.exchange(true)) return {&each, give_back};
    }
  }
  const std::shared_ptr<Workspace> another = first_->sibling();
  another->is_busy = true;
  const ForkSafeLock lock(mutex_);
  return {&all_.emplace_front(another), give_back};
}

SessionPool::SessionPool(const Module& module, std::shared_ptr<Workspaces> workspaces,
                         const RunOptions& options)
    : workspaces_(std::move(workspaces)),
      report_{.target = workspaces_->first().device, .gpu = workspaces_->first().gpu} {
  device_for(module.impl().format, report_.target);
  loaded_ = std::make_shared<LoadedModule>(module, *(*workspaces_->borrow())->stream, options);
}

SessionPool::~SessionPool() {
  // An executor that another thread was running at a fork is not safe to destroy, so leak it.
  for (Entry& entry : entries_) {
    if (entry.is_running) std::ignore = entry.executor.release();
  }
}

SessionPool::Entry& SessionPool::entry_for(const Workspace* workspace) {
  const ForkSafeLock lock(mutex_);
  const auto known = std::ranges::find(entries_, workspace, &Entry::workspace);
  return known != entries_.end() ? *known : entries_.emplace_front(Entry{workspace});
}

void SessionPool::use(FunctionRef<void(Executor&)> work) {
  const Workspaces::Borrowed workspace = workspaces_->borrow();
  Entry& entry = entry_for(workspace->get());
  if (!entry.executor) entry.executor = std::make_unique<Executor>(loaded_, *workspace);
  entry.is_running = true;
  const std::unique_ptr<Entry, void (*)(Entry*)> end(&entry,
                                                     [](Entry* e) { e->is_running = false; });
  work(*entry.executor);
}

void SessionPool::run(FunctionRef<void(Executor&)> work) {
  use([&](Executor& executor) {
    work(executor);
    const ForkSafeLock lock(mutex_);
    report_ = executor.report();
  });
}

Report SessionPool::last_report() {
  const ForkSafeLock lock(mutex_);
  return report_;
}

}  // namespace graft::runtime
