// Simplifications of control flow that copy no code: a branch whose way is known becomes a jump,
// unreachable blocks and needless arguments go, a block that only jumps is bypassed, and a block
// that only one jump leads to is merged into that jump's.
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

class BlockMerger {
 public:
  explicit BlockMerger(const Cfg& cfg) : cfg_(cfg), is_gone_(cfg.size()), forwards_(cfg.size()) {}

  [[gnu::noinline]] std::size_t run() {
    for (Cfg::Id id = 1; id < cfg_.size(); ++id) forwards_[id] = only_forwards(id);
    // Successors first, so that one step crosses a whole chain.
    for (std::size_t id = cfg_.size(); id-- > 0;) bypass_successors(cfg_.block(id).back());
    for (Cfg::Id id = 1; id < cfg_.size(); ++id) {
      if (!forwards_[id] || !cfg_.block(id).incoming().empty()) continue;
      cfg_.block(id).erase();
      is_gone_[id] = true;
    }
    for (Cfg::Id id = 0; id < cfg_.size(); ++id) {
      if (!is_gone_[id]) absorb_successors(cfg_.block(id));
    }
    return changes_;
  }

 private:
  bool closes_cycle(Cfg::Id id) const {
    return std::ranges::any_of(cfg_.predecessors(id), [&](Cfg::Id source) { return source >= id; });
  }

  // A loop's header stays, or the loop could become one with a loop inside it.
  bool only_forwards(Cfg::Id id) const {
    const Block block = cfg_.block(id);
    const Operation jump = block.front();
    if (!is_jump(jump) || closes_cycle(id)) return false;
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
      is_gone_[cfg_.id(next)] = true;
      block.back().erase();
      next.inline_at(InsertionPoint::at_end(block), operands);
      ++changes_;
    }
  }

  const Cfg& cfg_;
  std::vector<bool> is_gone_, forwards_;
  std::size_t changes_ = 0;
};

}  // namespace detail

/// One round on one region, which takes nearly linear time. Gives the number of changes; they may
/// allow more.
[[gnu::noinline]] inline std::size_t clean_up_cfg(Region region) {
  std::size_t changes = detail::fold_branches(region);
  const DominatorTree dominators(region);
  changes += erase_unreachable_blocks(dominators.cfg());
  changes += detail::simplify_block_arguments(dominators);
  ConstantFolder folder(region.parent_op());
  changes += detail::ConditionFolder(folder, nullptr).run(dominators);
  return changes + detail::BlockMerger(dominators.cfg()).run();
}

/// One round on each region inside `root` that has a `branch_like` op.
inline std::size_t clean_up_cfgs(Operation root) {
  return for_each_cfg(root, [](Region region) {
    return find_branch_interface(region) != nullptr ? clean_up_cfg(region) : 0;
  });
}

}  // namespace graft
