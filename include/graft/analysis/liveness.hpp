// Liveness analysis: the values that may still be used at the start and at the end of each block.
#pragma once

#include <graft/ir/cfg.hpp>
#include <graft/ir/walk.hpp>

namespace graft {

namespace detail {
/// Returns `op` or its ancestor that lies directly in `region`. Null if `op` is outside the region.
inline Operation ancestor_in(Region region, Operation op) {
  while (op && (!op.block() || op.block().region() != region)) op = op.parent_op();
  return op;
}
}  // namespace detail

/// The live values of each block of a region, in the order of their definitions.
///
/// It covers the values that the region's own blocks and ops define. A use inside an op's regions
/// counts as a use by that op, and a successor's operand as a use by the branch. The time taken is
/// proportional to the size of the live sets.
class Liveness {
 public:
  [[gnu::noinline]] explicit Liveness(Region region)
      : cfg_(region), live_in_(cfg_.size()), live_out_(cfg_.size()) {
    for (const Block block : cfg_.blocks()) {
      for (const Value argument : block.arguments()) trace(argument);
      for (const Operation op : block.ops()) {
        for (const Value result : op.results()) trace(result);
      }
    }
  }

  /// The values that are live on entry to `block`, not counting its own arguments.
  std::span<const Value> live_in(Block block) const { return list(live_in_, block); }
  /// The values that are live into some successor of `block`.
  std::span<const Value> live_out(Block block) const { return list(live_out_, block); }

 private:
  using Lists = std::vector<std::vector<Value>>;

  std::span<const Value> list(const Lists& lists, Block block) const {
    const Cfg::Id id = cfg_.id(block);
    return id != Cfg::none ? std::span(lists[id]) : std::span<const Value>();
  }
  static bool add(std::vector<Value>& list, Value value) {
    if (!list.empty() && list.back() == value) return false;
    list.push_back(value);
    return true;
  }

  // Marks `value` live on every path backwards from a use to its definition.
  void trace(Value value) {
    const Cfg::Id home = cfg_.id(value.block());
    for (const Use use : value.uses())
      pending_.push_back(cfg_.id(detail::ancestor_in(cfg_.region(), use.user()).block()));
    while (!pending_.empty()) {
      const Cfg::Id id = pending_.back();
      pending_.pop_back();
      if (id == home || id == Cfg::none || !add(live_in_[id], value)) continue;
      for (const Cfg::Id before : cfg_.predecessors(id)) {
        if (add(live_out_[before], value)) pending_.push_back(before);
      }
    }
  }

  Cfg cfg_;
  Lists live_in_, live_out_;
  std::vector<Cfg::Id> pending_;
};

}  // namespace graft
