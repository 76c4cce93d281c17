// Small edits of a control-flow graph, which several passes share.
#pragma once

#include <graft/ir.hpp>
#include <graft/ir/unreachable.hpp>
#include <graft/pass/pass.hpp>

namespace graft {

/// Calls `visit` on each region of several blocks inside `root`, outer ones first, and adds up what
/// it gives. It leaves out those of ops that may not be control flow, such as unregistered ones.
inline std::size_t for_each_cfg(Operation root, FunctionRef<std::size_t(Region)> visit) {
  std::size_t total = 0;
  detail::for_each_region(root, [&](Region region) {
    if (detail::has_several_blocks(region) && detail::has_control_flow(region.parent_op()))
      total += visit(region);
  });
  return total;
}

/// Gives how many there were. `cfg` still holds afterwards.
inline std::size_t erase_unreachable_blocks(const Cfg& cfg) {
  const std::vector<Block> blocks = detail::unreachable_blocks(cfg);
  detail::erase_together(blocks);
  return blocks.size();
}

/// Null unless the op is a branch that does nothing else, and so may become a jump.
inline const BranchLike* as_plain_branch(Operation op) {
  const bool is_plain = op && op.has(branch_like) && op.has(pure) && op.num_results() == 0;
  return is_plain ? op.interface<BranchLike>() : nullptr;
}

/// A way to make jumps in the region's dialect, or null if it has no branch.
inline const BranchLike* find_branch_interface(Region region) {
  for (const Block block : region.blocks()) {
    if (const BranchLike* branch = as_plain_branch(block.back())) return branch;
  }
  return nullptr;
}

/// Replaces a plain branch by a jump to one of its successors.
inline void replace_with_jump(Operation branch, std::size_t successor) {
  Builder builder = Builder::before(branch);
  as_plain_branch(branch)->create_jump(builder, Successor::of(branch, successor));
  branch.erase();
}

/// Puts one new block on these edges, which must be of plain branches and lead to one block.
inline Block insert_block_on(std::span<const Edge> edges) {
  const Block target = edges.front().target();
  const Operation first = edges.front().branch();
  const Block block = target.region().add_block(target.arguments().types());
  block.move_to(target.region(), target);
  Builder builder(block, first.location());
  as_plain_branch(first)->create_jump(builder, {target, block.arguments()});
  for (const Edge edge : edges) edge.branch().set_successor(edge.index(), block);
  return block;
}

/// Whether the ops of `blocks`, with those inside them and their successors but without constants,
/// are at most `limit`. Gives their number. It takes time in `limit`.
inline std::optional<std::size_t> size_within(std::span<const Block> blocks, std::size_t limit) {
  std::size_t size = 0, constants = 0;
  for (const Block block : blocks) {
    for (const Operation outer : block.ops()) {
      const WalkResult result = outer.walk_preorder([&](Operation op) {
        op.has(constant_like) ? ++constants
                              : size += 1 + op.num_successors() / 3 + op.num_operands() / 16;
        return size > limit || constants > 4 * limit ? WalkResult::interrupt : WalkResult::advance;
      });
      if (result == WalkResult::interrupt) return std::nullopt;
    }
  }
  return size;
}

namespace detail {

/// Whether the function may be left other than by a `return_like` op of its own: from inside the
/// region of another op, or by a terminator that does not say where it goes.
inline bool has_other_exit(Operation function) {
  for (const Block block : function.region().blocks()) {
    const Operation last = block.back();
    if (!last || (last.num_successors() == 0 && !last.has(return_like | trap_like))) return true;
  }
  return function.walk_preorder([&](Operation op) {
    if (op.has(return_like) && op.parent_op() != function) return WalkResult::interrupt;
    return op != function && op.has(isolated) ? WalkResult::skip : WalkResult::advance;
  }) == WalkResult::interrupt;
}

/// A pass that is one function, which gives the number of its changes.
class CountingPass : public Pass {
 public:
  CountingPass(std::string name, int level, std::string_view counted,
               std::size_t (*function)(Operation))
      : Pass(std::move(name), level), counted_(counted), function_(function) {}

  LogicalResult run(Operation op, PassState& state) const override {
    state.count(counted_, function_(op));
    return success();
  }

 private:
  std::string_view counted_;
  std::size_t (*function_)(Operation);
};

}  // namespace detail
}  // namespace graft
