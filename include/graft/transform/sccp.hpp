// Sparse conditional constant propagation: finds the values that are constant if only reachable
// code runs, and the code that is reachable if those are constant.
//
//   br ^loop(1)                              br ^loop
//   ^loop(%x): %y = muli %x, %x         =>   ^loop: cond_br %go, ^loop, ^end
//              cond_br %go, ^loop(%y), ^end
#pragma once

#include <graft/analysis/constants.hpp>
#include <graft/transform/clean_up_cfg.hpp>
#include <graft/transform/dce.hpp>

namespace graft {

/// Replaces the constant values inside `root` by constants, and erases the code that becomes dead.
/// Returns the number of values replaced.
[[gnu::noinline]] inline std::size_t propagate_constants(Operation root) {
  ConstantFolder folder(root);
  const ForwardDataflow constants(root, ConstantAnalysis(folder));
  std::vector<std::pair<Value, Value>> found;
  const auto note = [&](ValueRange values) {
    for (const Value value : values) {
      const Value* constant = value.is_used() ? constants.state(value) : nullptr;
      if (constant != nullptr && *constant && *constant != value)
        found.emplace_back(value, *constant);
    }
  };
  detail::for_each_region(root, [&](Region region) {
    for (const Block block : region.blocks()) {
      note(block.arguments());
      for (const Operation op : block.ops()) note(op.results());
    }
  });
  for (const auto& [value, constant] : found) {
    const Operation op = value.defining_op();
    Builder builder(op ? InsertionPoint::before(op) : InsertionPoint::at_start(value.block()),
                    value.location());
    value.replace_all_uses_with(ConstantFolder::materialize(constant, builder));
  }
  if (found.empty()) return 0;
  clean_up_cfgs(root);
  eliminate_dead_code(root);
  return found.size();
}

/// `propagate_constants` as the pass `sccp`.
struct Sccp : detail::CountingPass {
  Sccp() : CountingPass("sccp", 2, "constants", propagate_constants) {}
};

}  // namespace graft
