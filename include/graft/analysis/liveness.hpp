// Which values may still be used at the start and at the end of each block of a region.
#pragma once

#include <graft/ir/cfg.hpp>
#include <graft/ir/walk.hpp>

namespace graft {

namespace detail {
/// `op`, or the op around it that is directly in `region`. Null if it is outside.
inline Operation ancestor_in(Region region, Operation op) {
  while (op && (!op.block() || op.block().region() != region)) op = op.parent_op();
  return op;
}
}  // namespace detail

/// It covers the values that the region's own blocks and ops define. A use inside an op's regions
/// counts as that op's, and an operand of a successor as the branch's. It takes time in the size of
/// its answers, which are in the order of definition.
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

  /// Without the block's own arguments.
  std::span<const Value> live_in(Block block) const { return list(live_in_, block); }
  /// Those that are live into some successor.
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

  // Goes backwards from each use to the definition.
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
