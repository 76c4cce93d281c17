// Locks a workspace, and invalidates the handles to IR that an edit erases.
#include "python/workspace.hpp"

#include "compile/stages/tensor_passes.hpp"
#include "opt/standard.hpp"

namespace graft::python {
namespace {

/// Whether a block or a block argument still belongs to its op. Either may have been freed, so it
/// is only compared, never read, until it is found.
bool is_still_there(const Place& place) {
  for (const Region region : place.op.regions()) {
    for (const Block block : region.blocks()) {
      if (block != place.block) continue;
      const std::vector<Value> arguments = block.arguments().to_vector();
      return !place.value || std::ranges::count(arguments, place.value) != 0;
    }
  }
  return false;
}

}  // namespace

Workspace::Workspace() {
  opt::register_standard(registry);
  runtime::register_tensor_dialects(context, registry.passes);
}

std::unique_lock<std::recursive_mutex> Workspace::lock() {
  // In a forked child, the mutex may belong to a thread that no longer exists.
  if (std::exchange(generation_, runtime::fork_generation()) != runtime::fork_generation()) {
    std::ignore = std::exchange(mutex_, std::make_unique<std::recursive_mutex>()).release();
    editing_ = false;
  }
  std::unique_lock lock(*mutex_, std::try_to_lock);
  if (!lock) {
    const WithoutGil released;  // The lock's owner may need the GIL for a hook.
    lock.lock();
  }
  return lock;
}

void Workspace::edit(FunctionRef<void()> work) {
  const auto held = lock();
  if (editing_) throw Error("a hook may only read the program that the passes are running on");
  editing_ = true;
  struct Editing {
    bool& flag;
    ~Editing() { flag = false; }
  } const editing{editing_};
  const WithoutGil released;
  work();
}

std::shared_ptr<const Place> Workspace::track(const Place& place) {
  std::vector<std::shared_ptr<Place>>& known = places_[place.op];
  for (const auto& each : known) {
    if (each->block == place.block && each->value == place.value) return each;
  }
  return known.emplace_back(std::make_shared<Place>(place));
}

void Workspace::op_erased(Operation op) {
  if (const auto known = places_.extract(op)) {
    for (const auto& place : known.mapped()) place->erased = true;
  }
}

void Workspace::op_modified(Operation op) {
  const auto known = places_.find(op);
  if (known == places_.end()) return;
  std::erase_if(known->second, [](const std::shared_ptr<Place>& place) {
    place->erased = place->block && !is_still_there(*place);
    return place->erased;
  });
}

OperationHandle handle_of(Workspace& workspace, Operation op) {
  return {{workspace.shared_from_this(), workspace.track({op})}};
}

BlockHandle handle_of(Workspace& workspace, Block block) {
  return {{workspace.shared_from_this(), workspace.track({block.parent_op(), block})}};
}

ValueHandle handle_of(Workspace& workspace, Value value) {
  const Place place = value.is_argument() ? Place{value.block().parent_op(), value.block(), value}
                                          : Place{value.defining_op(), {}, value};
  return {{workspace.shared_from_this(), workspace.track(place)}};
}

}  // namespace graft::python
