// Bril's simplifications. Each leaves fewer instructions, counting constants, or rewrites `gt` and
// `ge` as `lt` and `le` so that equal comparisons look alike.
#pragma once

#include <graft/rewrite.hpp>

#include "dialect.hpp"

namespace bril {

using namespace graft::variables;

struct BranchOnNot : OpRewritePattern<Br> {
  LogicalResult match_and_rewrite(Op<Br> op, PatternRewriter& rewriter) const {
    const Op<Not> negation = op->condition.defining_op<Not>();
    if (!negation) return rewriter.decline("the condition is not a negation");
    return rewriter.replace(op, Br{negation->input, op->on_false, op->on_true});
  }
};

inline constexpr auto fits = [](std::int64_t value) { return Const::fits(value); };

// clang-format off
inline constexpr auto rules = patterns(
    rule("add-zero",          op<Add>(x, 0),                x),
    rule("add-sub",           op<Add>(op<Sub>(x, y), y),    x),
    rule("add-negated",       op<Add>(x, op<Sub>(0, y)),    op<Sub>(x, y)),
    rule("add-add-constants", op<Add>(op<Add>(x, c1), c2),  op<Add>(x, c1 + c2))
        .when(fits, c1 + c2),
    rule("add-sub-constants", op<Add>(op<Sub>(x, c1), c2),  op<Add>(x, c2 - c1))
        .when(fits, c2 - c1),

    rule("sub-zero",          op<Sub>(x, 0),                x),
    rule("sub-self",          op<Sub>(x, x),                0),
    rule("sub-add",           op<Sub>(op<Add>(x, y), y),    x),
    rule("sub-sub",           op<Sub>(x, op<Sub>(x, y)),    y),

    rule("mul-zero",          op<Mul>(x, 0),                0),
    rule("mul-one",           op<Mul>(x, 1),                x),
    rule("mul-mul-constants", op<Mul>(op<Mul>(x, c1), c2),  op<Mul>(x, c1 * c2))
        .when(fits, c1 * c2),
    rule("div-one",           op<Div>(x, 1),                x),

    rule("eq-self",           op<Eq>(x, x),                 1),
    rule("eq-difference",     op<Eq>(op<Sub>(x, y), 0),     op<Eq>(x, y)),
    rule("lt-self",           op<Lt>(x, x),                 0),
    rule("le-self",           op<Le>(x, x),                 1),
    rule("gt-is-lt",          op<Gt>(x, y),                 op<Lt>(y, x)),
    rule("ge-is-le",          op<Ge>(x, y),                 op<Le>(y, x)),

    rule("not-not",           op<Not>(op<Not>(x)),          x),
    rule("not-lt",            op<Not>(op<Lt>(x, y)),        op<Le>(y, x)),
    rule("not-le",            op<Not>(op<Le>(x, y)),        op<Lt>(y, x)),
    rule("and-false",         op<And>(x, 0),                0),
    rule("and-true",          op<And>(x, 1),                x),
    rule("and-self",          op<And>(x, x),                x),
    rule("or-false",          op<Or>(x, 0),                 x),
    rule("or-true",           op<Or>(x, 1),                 1),
    rule("or-self",           op<Or>(x, x),                 x),
    rule("or-lt-eq",          op<Or>(op<Lt>(x, y), op<Eq>(x, y)), op<Le>(x, y)),

    // These hold for NaN and -0.0 too. A rule for `x + 0.0` would be wrong for -0.0.
    rule("fsub-zero",         op<FSub>(x, 0.0),             x),
    rule("fmul-one",          op<FMul>(x, 1.0),             x),
    rule("fdiv-one",          op<FDiv>(x, 1.0),             x),

    rule("ptradd-zero",       op<PtrAdd>(x, 0),             x),
    BranchOnNot{});
// clang-format on

}  // namespace bril
