// The simplifications of control flow that copy no code. They turn a decided branch into a jump,
// erase unreachable blocks and redundant arguments, bypass a block that only jumps, and merge a
// block into its only predecessor if that ends in a jump.
//
//   A; cond_br true, ^then, ^else      =>   A; B
//   ^then: B
//   ^else: C
#pragma once

#include <graft/transform/block_arguments.hpp>
#include <graft/transform/fold_comparisons.hpp>

namespace graft {
namespace detail {

inline bool has_equal_successors(Operation branch) {
  for (std::size_t i = 1; i < branch.num_successors(); ++i) {
    if (branch.successor(i) != branch.successor(0) ||
        !std::ranges::equal(branch.successor_operands(i), branch.successor_operands(0))) {
      return false;
    }
  }
  return branch.num_successors() > 0;
}

/// Turns each branch whose target is decided into a jump. Returns their number.
inline std::size_t fold_branches(Region region) {
  std::size_t folded = 0;
  for (const Block block : region.blocks()) {
    const Operation op = block.back();
    const BranchLike* branch = as_plain_branch(op);
    if (branch == nullptr || is_jump(op)) continue;
    const std::optional<std::size_t> taken =
        has_equal_successors(op) ? 0 : branch->taken(op, op.own_operands());
    if (!taken) continue;
    replace_with_jump(op, *taken);
    ++folded;
  }
  return folded;
}

/// Bypasses the blocks that only jump, and merges chains of blocks that are linked by jumps.
class BlockMerger {
 public:
  explicit BlockMerger(const Cfg& cfg) : cfg_(cfg), is_erased_(cfg.size()), forwards_(cfg.size()) {}

  [[gnu::noinline]] std::size_t run() {
    for (Cfg::Id id = 1; id < cfg_.size(); ++id) forwards_[id] = only_forwards(id);
    // Visit successors first, so that one step bypasses a whole chain.
    for (std::size_t id = cfg_.size(); id-- > 0;) bypass_successors(cfg_.block(id).back());
    for (Cfg::Id id = 1; id < cfg_.size(); ++id) {
      if (!forwards_[id] || !cfg_.block(id).incoming().empty()) continue;
      cfg_.block(id).erase();
      is_erased_[id] = true;
    }
    for (Cfg::Id id = 0; id < cfg_.size(); ++id) {
      if (!is_erased_[id]) absorb_successors(cfg_.block(id));
    }
    return changes_;
  }

 private:
  bool has_back_edge(Cfg::Id id) const {
    return std::ranges::any_of(cfg_.predecessors(id), [&](Cfg::Id source) { return source >= id; });
  }

  // Whether the block only jumps, and can be bypassed. A loop header is kept, or its loop could
  // merge with a loop inside it.
  bool only_forwards(Cfg::Id id) const {
    const Block block = cfg_.block(id);
    const Operation jump = block.front();
    if (!is_jump(jump) || has_back_edge(id)) return false;
    return std::ranges::all_of(block.arguments(), [&](Value argument) {
      return std::ranges::all_of(argument.uses(), [&](Use use) { return use.user() == jump; });
    });
  }

  void bypass_successors(Operation branch) {
    bool has_any = false;
    for (std::size_t i = 0; i < branch.num_successors(); ++i)
      has_any |= forwards_[cfg_.id(branch.successor(i))];
    if (!has_any || !branch.has(branch_like) || branch.num_results() > 0) return;
    branch.edit_successors([&](std::size_t, Block& target, std::vector<Value>& operands) {
      if (!forwards_[cfg_.id(target)]) return;
      const Operation jump = target.front();
      std::vector<Value> passed = jump.operands().to_vector();
      for (Value& value : passed) {
        if (value.is_argument() && value.block() == target) value = operands[value.index()];
      }
      operands = std::move(passed);
      target = jump.successor(0);
      ++changes_;
    });
  }

  void absorb_successors(Block block) {
    while (is_jump(block.back())) {
      const Block next = block.back().successor(0);
      if (next == block || !next.only_incoming()) return;
      const std::vector<Value> operands = block.back().operands().to_vector();
      is_erased_[cfg_.id(next)] = true;
      block.back().erase();
      next.inline_at(InsertionPoint::at_end(block), operands);
      ++changes_;
    }
  }

  const Cfg& cfg_;
  std::vector<bool> is_erased_, forwards_;
  std::size_t changes_ = 0;
};

}  // namespace detail

/// Runs one round of clean-up on a region, in nearly linear time. Returns the number of changes,
/// which may enable more in another round.
[[gnu::noinline]] inline std::size_t clean_up_cfg(Region region) {
  std::size_t changes = detail::fold_branches(region);
  const DominatorTree dominators(region);
  changes += erase_unreachable_blocks(dominators.cfg());
  changes += detail::simplify_block_arguments(dominators);
  ConstantFolder folder(region.parent_op());
  changes += detail::ConditionFolder(folder, nullptr).run(dominators);
  return changes + detail::BlockMerger(dominators.cfg()).run();
}

/// Runs `clean_up_cfg` once on each region inside `root` that has a plain branch. Returns the
/// number of changes.
inline std::size_t clean_up_cfgs(Operation root) {
  return for_each_cfg(root, [](Region region) {
    return find_branch_interface(region) != nullptr ? clean_up_cfg(region) : 0;
  });
}

}  // namespace graft
