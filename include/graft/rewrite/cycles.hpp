// Keeps the drivers away from use-def cycles, on which even sound rules may never terminate:
//
//   %x = addi %x, 1
//   %y = addi %x, 5   =>   %y = addi %x, 6   =>   %y = addi %x, 7   ...
//
// Such cycles are valid in unreachable blocks and in graph regions.
#pragma once

#include <graft/ir/unreachable.hpp>
#include <vector>

namespace graft::detail {

/// Erases the unreachable blocks of each region in which they hold a use-def cycle. It is for the
/// drivers that visit every block.
[[gnu::noinline]] inline void erase_unreachable_cycles(Operation root) {
  for_each_region(root, [](Region region) {
    if (!has_several_blocks(region) || !has_control_flow(region.parent_op())) return;
    const std::vector<Block> blocks = unreachable_blocks(region);
    std::vector<Operation> ops;
    for (const Block block : blocks) {
      for (const Operation op : block.ops()) ops.push_back(op);
    }
    if (!ops_downstream_of_cycles(std::move(ops)).empty()) erase_together(blocks);
  });
}

/// Tracks the ops that the greedy driver must not rewrite: those on or after a use-def cycle, and
/// those in unreachable blocks.
class CycleGuard {
 public:
  /// Scans all of `root`. Erases unreachable blocks if `may_erase`, and freezes the ops of the
  /// cycles that are left.
  [[gnu::noinline]] void survey(Operation root, bool may_erase) {
    frozen_.clear();
    has_branches_ = false;
    bool kept_unreachable = false;
    std::vector<Operation> suspects;
    for_each_region(root, [&](Region region) {
      const Operation owner = region.parent_op();
      if (!has_several_blocks(region)) {
        if (is_graph(region) && has_forward_use(region.front()))
          add_pure_ops(region.front(), suspects);
        return;
      }
      has_branches_ = true;
      const std::vector<Block> blocks = unreachable_blocks(region);
      if (may_erase && has_control_flow(owner)) return erase_together(blocks);
      kept_unreachable |= !blocks.empty();
      for (const Block block : blocks) add_pure_ops(block, suspects);
    });
    if (!suspects.empty()) freeze(ops_downstream_of_cycles(std::move(suspects)));
    active_ = kept_unreachable || !frozen_.empty();
    stale_ = false;
    checked_ = {};
  }

  /// Whether the last survey met a region of several blocks.
  bool has_branches() const { return has_branches_; }
  /// Whether there may be unreachable blocks that no survey has seen.
  bool is_stale() const { return stale_; }
  /// Whether `forbids` needs to be called. If not, no op is forbidden.
  bool is_active() const { return active_; }

  /// Marks the last survey as stale. Call it when branches or blocks change.
  void note_unsurveyed() {
    active_ = stale_ = true;
    checked_ = {};
  }
  void note_erased(Operation op) { frozen_.erase(op); }

  /// Whether `op` must not be rewritten. That includes the ops of a loop that has just become
  /// unreachable, where merging blocks or forwarding their arguments would create cycles.
  [[gnu::noinline]] bool forbids(Operation op) {
    if (checked_ != op.block()) {
      checked_ = op.block();
      checked_is_cut_off_ = !checked_.is_entry() && is_known_unreachable(checked_);
    }
    return checked_is_cut_off_ || frozen_.contains(op);
  }

 private:
  // A cycle through an op with effects, such as a register, has a meaning, and is left to the
  // rules.
  static void add_pure_ops(Block block, std::vector<Operation>& ops) {
    for (const Operation op : block.ops()) {
      if (op.has(pure)) ops.push_back(op);
    }
  }

  // Freezes the ops and their users, since a pattern matches through an op's operands.
  void freeze(std::vector<Operation> pending) {
    for (const Operation op : pending) frozen_[op] = true;
    while (!pending.empty()) {
      const Operation op = pending.back();
      pending.pop_back();
      for (const Value result : op.results()) {
        for (const Use use : result.uses()) {
          const bool is_new = !std::exchange(frozen_[use.user()], true);
          if (is_new && use.user().has(pure)) pending.push_back(use.user());
        }
      }
    }
  }

  SideTable<Operation, bool> frozen_;
  Block checked_;
  bool checked_is_cut_off_ = false;
  bool has_branches_ = false, stale_ = false, active_ = false;
};

}  // namespace graft::detail
