// Step 2: simplifications. Each leaves fewer ops, or turns a subtraction into an addition.
#pragma once

#include <graft/rewrite.hpp>

#include "1_dialect.hpp"

namespace calc {

using namespace graft::variables;

// clang-format off
inline constexpr auto rules = patterns(
    rule("add-zero",   op<Add>(x, 0),                         x),
    rule("mul-one",    op<Mul>(x, 1),                         x),
    rule("sub-self",   op<Sub>(x, x),                         0),
    rule("sub-number", op<Sub>(x, c),                         op<Add>(x, -c)),
    rule("add-add",    op<Add>(op<Add>(x, c1), c2),           op<Add>(x, c1 + c2)),
    rule("mask-twice", op<And>(named(y, op<And>(x, c1)), c2), y).when(c1 == c2),
    rule("if-same",    op<If>(_, x, x),                       x));
// clang-format on

}  // namespace calc
