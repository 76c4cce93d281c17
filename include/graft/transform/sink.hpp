// Moves a pure op down to the block that needs it, where that block runs less often: into one arm
// of a branch, or out of a loop. It never moves one into a loop.
//
//   %x = muli %a, %b                    cond_br %c, ^then, ^else
//   cond_br %c, ^then, ^else      =>    ^then: %x = muli %a, %b; use %x
//   ^then: use %x
#pragma once

#include <graft/analysis/liveness.hpp>
#include <graft/analysis/loops.hpp>
#include <graft/ir/variables.hpp>
#include <graft/transform/cfg_edits.hpp>

namespace graft {
namespace detail {

class Sinker {
 public:
  explicit Sinker(Region region)
      : dominators_(region), cfg_(dominators_.cfg()), loops_(dominators_) {}

  [[gnu::noinline]] std::size_t run() {
    erase_unreachable_blocks(cfg_);
    std::size_t moved = 0;
    for (std::size_t id = cfg_.size(); id-- > 0;) {
      const Block block = cfg_.block(id);
      for (const Operation op : block.reversed_ops()) {
        if (!op.has(pure) || op.has(terminator) || op.num_regions() > 0 || !op.is_used()) continue;
        const Block target =
            outside_other_loops(cfg_.block(common_dominator_of_uses(op, id)), block);
        if (target == block || mentions_variables(op)) continue;
        op.move_to(InsertionPoint::at_start(target));
        ++moved;
      }
    }
    return moved;
  }

 private:
  // Returns the nearest block that dominates all the uses of `op`, which is in the block `home`.
  Cfg::Id common_dominator_of_uses(Operation op, Cfg::Id home) const {
    Cfg::Id common = Cfg::none;
    for (const Value result : op.results()) {
      for (const Use use : result.uses()) {
        const Cfg::Id id = cfg_.id(ancestor_in(cfg_.region(), use.user()).block());
        common = common == Cfg::none ? id : dominators_.tree().common_ancestor(common, id);
        if (common == home) return home;
      }
    }
    return common;
  }

  // Returns the nearest dominator of `target` that lies only in loops that also contain `home`.
  Block outside_other_loops(Block target, Block home) const {
    constexpr int most_loops_passed = 8;
    const auto is_other = [&](LoopInfo::Loop loop) { return !loops_.contains(loop, home); };
    for (int i = 0; is_other(loops_.loop_of(target)); ++i) {
      if (i == most_loops_passed) return home;
      const LoopInfo::Loop outermost = loops_.tree().highest(loops_.loop_of(target), is_other);
      target = dominators_.immediate_dominator(loops_.header(outermost));
    }
    return target;
  }

  DominatorTree dominators_;
  const Cfg& cfg_;
  LoopInfo loops_;
};

}  // namespace detail

/// Sinks the pure ops inside `root` towards their uses, and returns the number moved.
inline std::size_t sink_ops(Operation root) {
  return for_each_cfg(root, [](Region region) { return detail::Sinker(region).run(); });
}

/// `sink_ops` as the pass `sink`.
struct SinkOps : detail::CountingPass {
  SinkOps() : CountingPass("sink", 2, "moved", sink_ops) {}
};

}  // namespace graft
