// A pass that applies a PatternSet greedily.
//
//   manager.add(PatternRewritePass("simplify", rules));
#pragma once

#include <graft/pass/pass.hpp>
#include <graft/rewrite/greedy.hpp>

namespace graft {

/// Runs the greedy driver. To run it on certain ops only, nest it or override `can_apply_on`.
class PatternRewritePass : public Pass {
 public:
  PatternRewritePass(std::string name, PatternSet patterns, GreedyRewriteConfig config = {},
                     int level = 0)
      : Pass(std::move(name), level), patterns_(std::move(patterns)), config_(config) {}

  LogicalResult run(Operation op, PassState& state) const override {
    const FailureOr<std::uint64_t> rewrites =
        apply_greedily(op, patterns_, config_, state.rewrite_options());
    if (rewrites) state.count("rewrites", *rewrites);
    return rewrites;
  }

 private:
  PatternSet patterns_;
  GreedyRewriteConfig config_;
};

}  // namespace graft
