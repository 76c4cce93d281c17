// A program as Python holds it: with a context of its own, a lock, and handles that cannot dangle.
#pragma once

#include <graft/ir/verifier.hpp>
#include <graft/opt.hpp>
#include <mutex>
#include <unordered_map>

#include "python/bindings.hpp"
#include "system/fork_safe_lock.hpp"

namespace graft::python {

/// An op, one of its blocks, or one of its results or its blocks' arguments.
struct Place {
  Operation op;
  Block block{};
  Value value{};
  bool erased = false;
};

class Workspace final : Listener, public std::enable_shared_from_this<Workspace> {
 public:
  /// It knows the dialects and passes that `graft opt` does, and has no program yet.
  Workspace();

  /// Take this, with the GIL held, before touching anything here. A hook may take it again.
  std::unique_lock<std::recursive_mutex> lock();
  /// Runs `work`, which edits this context's IR, under the lock and without the GIL.
  void edit(FunctionRef<void()> work);

  /// The one copy of `place`, which is marked when an edit erases what it names.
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
  std::shared_ptr<Workspace> home;
};

struct PlaceHandle {
  std::shared_ptr<Workspace> home;
  std::shared_ptr<const Place> place;
};
struct OperationHandle : PlaceHandle {};
struct BlockHandle : PlaceHandle {};
struct ValueHandle : PlaceHandle {};

// These need the lock.
OperationHandle handle_of(Workspace& home, Operation op);
BlockHandle handle_of(Workspace& home, Block block);
ValueHandle handle_of(Workspace& home, Value value);

}  // namespace graft::python
