// The canonicalization of `scf`.
#pragma once

#include <graft/dialect/scf/if_patterns.hpp>
#include <graft/dialect/scf/loop_patterns.hpp>

namespace graft::scf {
namespace detail {

/// Moves a constant out of the `scf` ops around it, so that their patterns see what they really do.
struct HoistConstant : OpRewritePattern<arith::Constant> {
  LogicalResult match_and_rewrite(Op<arith::Constant> op, PatternRewriter& rewriter) const {
    Operation outermost = op;
    int levels = 0;
    for (; is_scf(outermost.parent_op()); outermost = outermost.parent_op()) {
      if (++levels > most_levels) return rewriter.decline("it lies too deep");
    }
    if (levels == 0) return rewriter.decline("it is in no 'scf' op");
    return rewriter.replace(op, Builder::before(outermost).clone(op).results());
  }

  static constexpr int most_levels = 16;  // It keeps deep nests linear.
  static bool is_scf(Operation op) { return op.is<If>() || op.is<For>() || op.is<While>(); }
};

}  // namespace detail

/// For `Canonicalize`.
inline constexpr auto canonicalization =
    patterns(detail::SimplifyCondition{}, detail::DropIfResults{}, detail::MergeAdjacentIfs{},
             detail::MergeNestedIfs{}, detail::DropShortFor{}, detail::DropCarriedValues{},
             detail::UseWhileCondition{}, detail::DropWhileValues{}, detail::HoistConstant{});

}  // namespace graft::scf
