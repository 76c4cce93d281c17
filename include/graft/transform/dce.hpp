// Dead code elimination.
#pragma once

#include <graft/ir.hpp>
#include <graft/ir/dominance.hpp>
#include <graft/pass/pass.hpp>

namespace graft {
namespace detail {

/// They may use each other, so they go together.
[[gnu::noinline]] inline void erase_unreachable_blocks(Region region) {
  const DominatorTree tree(region);
  Block first;
  for (const Block block : region.blocks().to_vector()) {
    if (tree.is_reachable(block)) continue;
    block.move_to(region);
    if (!first) first = block;
  }
  if (first) erase_blocks(first, {});
}

}  // namespace detail

/// Erases the ops inside `root` that `is_dead` would, and blocks that cannot be reached. Gives the
/// number of ops, not counting those that went with an op or a block.
[[gnu::noinline]] inline std::size_t eliminate_dead_code(Operation root) {
  std::size_t erased = 0;
  // Going backwards meets every use before its definition, unless blocks or graph regions say
  // otherwise; then another round follows.
  for (bool again = true; again;) {
    const std::size_t erased_before = erased;
    bool out_of_order = false;
    std::vector<Operation> resume;  // In each unfinished block, the next op to look at.
    const auto enter = [&](Operation op) {
      for (const Region region : op.regions()) {
        const bool branches = !region.empty() && !region.has_one_block();
        if (branches && op.is_registered()) detail::erase_unreachable_blocks(region);
        out_of_order |=
            branches || !op.is_registered() || (op.has(graph_regions) && !op.is<ModuleOp>());
        for (const Block block : region.blocks()) resume.push_back(block.back());
      }
    };
    for (enter(root); !resume.empty();) {
      Operation op = resume.back();
      resume.pop_back();
      while (op) {
        const Operation current = std::exchange(op, op.previous());
        if (is_dead(current)) {
          current.erase();
          ++erased;
        } else if (current.num_regions() > 0) [[unlikely]] {
          resume.push_back(std::exchange(op, {}));
          enter(current);
        }
      }
    }
    again = out_of_order && erased != erased_before;
  }
  return erased;
}

/// `eliminate_dead_code` as the pass `dce`.
class Dce : public Pass {
 public:
  Dce() : Pass("dce", 1) {}
  LogicalResult run(Operation op, PassState& state) const override {
    state.count("erased", eliminate_dead_code(op));
    return success();
  }
};

}  // namespace graft
