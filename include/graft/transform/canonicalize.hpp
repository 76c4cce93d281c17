// Folds, erases dead ops, applies the dialects' simplifications, and cleans up control flow.
//
//   %y = addi %x, 0                  =>   br ^a(%x)
//   cond_br true, ^a(%y), ^b
#pragma once

#include <graft/pass/pattern_pass.hpp>
#include <graft/transform/clean_up_cfg.hpp>

namespace graft {

/// The pass `canonicalize`. The caller supplies the rules. A strict run, or one with a limit on
/// sweeps or rewrites, applies the rules but does not clean up control flow.
class Canonicalize : public PatternRewritePass {
 public:
  explicit Canonicalize(PatternSet rules = {}, GreedyRewriteConfig config = {})
      : PatternRewritePass("canonicalize", std::move(rules), config, 1),
        is_limited_(config.strictness != Strictness::any_op || config.max_sweeps != 0) {}

  LogicalResult run(Operation op, PassState& state) const override {
    const RewriteMonitor* monitor = state.rewrite_options().monitor;
    if (is_limited_ || (monitor != nullptr && monitor->max_rewrites))
      return PatternRewritePass::run(op, state);
    // CFG clean-up and the patterns can each enable the other. A limit on rounds keeps the time
    // linear.
    for (int round = 0; round < most_rounds; ++round) {
      const bool has_changed = clean_up_cfgs(op) != 0;
      if (!has_changed && round > 0) break;
      const std::uint64_t edits = detail::lane_of(op.impl()).edits;
      if (failed(PatternRewritePass::run(op, state))) return failure();
      if (!has_changed && detail::lane_of(op.impl()).edits == edits) break;
    }
    return success();
  }

 private:
  static constexpr int most_rounds = 10;
  bool is_limited_;
};

}  // namespace graft
