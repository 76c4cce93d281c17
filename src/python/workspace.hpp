// A program as Python holds it: with a context of its own, a lock, and handles that cannot dangle.
#pragma once

#include <graft/ir/verifier.hpp>
#include <graft/opt.hpp>
#include <mutex>
#include <unordered_map>

#include "python/bindings.hpp"
#include "system/fork_safe_lock.hpp"

namespace graft::python {

/// The piece of IR that a Python handle refers to: an op, one of its blocks, one of its results, or
/// an argument of one of its blocks.
struct Place {
  Operation op;
  Block block{};
  Value value{};
  bool erased = false;
};

/// Owns a program and its context. It listens to edits, so that a handle to erased IR raises an
/// error instead of dangling.
class Workspace final : Listener, public std::enable_shared_from_this<Workspace> {
 public:
  /// Registers the same dialects and passes as `graft opt`. There is no program yet.
  Workspace();

  /// Returns the lock that guards everything here. Call it with the GIL held. The lock is
  /// recursive, so a hook may take it again.
  std::unique_lock<std::recursive_mutex> lock();
  /// Runs `work`, which edits this context's IR, under the lock and without the GIL.
  void edit(FunctionRef<void()> work);

  /// Returns the unique shared copy of `place`. Its `erased` is set when an edit erases that IR.
  std::shared_ptr<const Place> track(const Place& place);

  Context context;
  OptRegistry registry{context, {}, {}, nullptr};
  std::optional<Program> program;

 private:
  void op_erased(Operation op) override;
  void op_modified(Operation op) override;

  std::unique_ptr<std::recursive_mutex> mutex_ = std::make_unique<std::recursive_mutex>();
  std::uint32_t generation_ = runtime::fork_generation();
  bool editing_ = false;
  std::unordered_map<Operation, std::vector<std::shared_ptr<Place>>> places_;
  ListenerScope listening_{context, *this};
};

struct ProgramHandle {
  std::shared_ptr<Workspace> workspace;
};

struct PlaceHandle {
  std::shared_ptr<Workspace> workspace;
  std::shared_ptr<const Place> place;
};
struct OperationHandle : PlaceHandle {};
struct BlockHandle : PlaceHandle {};
struct ValueHandle : PlaceHandle {};

// The caller of these functions must hold the workspace's lock.
OperationHandle handle_of(Workspace& workspace, Operation op);
BlockHandle handle_of(Workspace& workspace, Block block);
ValueHandle handle_of(Workspace& workspace, Value value);

}  // namespace graft::python
