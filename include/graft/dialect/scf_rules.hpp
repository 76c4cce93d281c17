// The canonicalization of `scf`. Most of the patterns, and examples of them, are in scf/.
//
//   if %c { %k = constant 1; yield %k } ...    =>   %k = constant 1; if %c { yield %k } ...
#pragma once

#include <graft/dialect/scf/if_patterns.hpp>
#include <graft/dialect/scf/loop_patterns.hpp>

namespace graft::scf {
namespace detail {

/// Hoists a constant out of the `scf` ops around it, so that other patterns see it as an outer
/// value, and see a region that held only constants as empty.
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

  static constexpr int most_levels = 16;  // Keeps the time linear in deep nests.
  static bool is_scf(Operation op) { return op.is<If>() || op.is<For>() || op.is<While>(); }
};

}  // namespace detail

// clang-format off
/// All the simplifications of `scf`, for `Canonicalize`.
inline constexpr auto canonicalization = patterns(
    // scf.if
    detail::SimplifyCondition{},
    detail::DropIfResults{},
    detail::MergeAdjacentIfs{},
    detail::MergeNestedIfs{},
    // scf.for
    detail::DropShortFor{},
    detail::DropCarriedValues{},
    // scf.while
    detail::UseWhileCondition{},
    detail::DropWhileValues{},
    // arith.constant
    detail::HoistConstant{});
// clang-format on

}  // namespace graft::scf
