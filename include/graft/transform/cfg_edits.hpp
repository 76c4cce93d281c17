// Small edits of a control-flow graph, which several passes share.
#pragma once

#include <graft/ir.hpp>
#include <graft/ir/unreachable.hpp>
#include <graft/pass/pass.hpp>

namespace graft {

/// Calls `visit` on each region of several blocks inside `root`, outer ones first, and returns the
/// sum of the results. It skips the regions of ops that may not have control flow, such as
/// unregistered ops.
inline std::size_t for_each_cfg(Operation root, FunctionRef<std::size_t(Region)> visit) {
  std::size_t total = 0;
  detail::for_each_region(root, [&](Region region) {
    if (detail::has_several_blocks(region) && detail::has_control_flow(region.parent_op()))
      total += visit(region);
  });
  return total;
}

/// Erases the unreachable blocks, and returns their number. `cfg` stays valid.
inline std::size_t erase_unreachable_blocks(const Cfg& cfg) {
  const std::vector<Block> blocks = detail::unreachable_blocks(cfg);
  detail::erase_together(blocks);
  return blocks.size();
}

/// Returns the op's `BranchLike` interface if it is a plain branch, or else null. A plain branch is
/// pure and has no results, so it may be replaced by a jump.
inline const BranchLike* as_plain_branch(Operation op) {
  const bool is_plain = op && op.has(branch_like) && op.has(pure) && op.num_results() == 0;
  return is_plain ? op.interface<BranchLike>() : nullptr;
}

/// Returns the interface of the region's first plain branch, with which a pass can create jumps in
/// the region's dialect. Null if there is no such branch.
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

/// Splits edges by routing them all through one new block, which it returns. They must be edges of
/// plain branches, and have the same target.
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

/// Returns the size of `blocks` if it is at most `limit`, or else nothing. Each op but a constant
/// counts, nested ones too, and counts more if it has many successors or operands. The time taken
/// is proportional to `limit`, so very many constants also exceed it.
inline std::optional<std::size_t> size_within(std::span<const Block> blocks, std::size_t limit) {
  std::size_t size = 0, constants = 0;
  for (const Block block : blocks) {
    for (const Operation outer : block.ops()) {
      const WalkResult result = outer.walk_preorder([&](Operation op) {
        if (op.has(constant_like)) {
          ++constants;
        } else {
          size += 1 + op.num_successors() / 3 + op.num_operands() / 16;
        }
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

/// A pass that calls one function, and records the number that it returns as a statistic.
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
