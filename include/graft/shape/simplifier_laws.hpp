// The identities on which the IntegerSimplifier rests, as rules that `graft prove` proves for all
// integers. The simplifier applies them to polynomials, where any of these variables may be a sum.
//
//   (x * c + y) / c   =>   x + y / c      where c > 0
#pragma once

#include <graft/rewrite/term_rules.hpp>

namespace graft::detail::laws {

using namespace variables;

enum class Extreme : std::uint8_t { min, max };
constexpr std::string_view name_of(Extreme kind) { return kind == Extreme::min ? "min" : "max"; }

// A condition can mention only constants (`c`, `c1`, ...), and a C++ operator between two of them
// would be evaluated at once. These functions build a pattern node instead.
constexpr auto div(auto a, auto b) { return node<Operator::div>(a, b); }
constexpr auto mod(auto a, auto b) { return node<Operator::mod>(a, b); }
constexpr auto le(auto a, auto b) { return node<Operator::le>(a, b); }
constexpr auto product(auto a, auto b) { return node<Operator::mul>(a, b); }
constexpr auto lies_below(auto a, auto limit) { return a >= 0 && a < limit; }

/// Each of the `division_rules` has a law for the quotient and one for the remainder.
// clang-format off
inline constexpr auto simplifier = patterns(
    rule("drop-multiples-div",   (x * c + y) / c,         x + y / c).when(c > 0),
    rule("drop-multiples-mod",   (x * c + y) % c,         y % c).when(c > 0),
    rule("smaller-dividend-div", div(c1, c2),             0).when(lies_below(c1, c2)),
    rule("smaller-dividend-mod", mod(c1, c2),             c1).when(lies_below(c1, c2)),
    rule("exact-div",            x * c / c,               x).when(c != 0),
    rule("exact-mod",            x * y % y,               0),
    rule("one-quotient-div",     le(div(c1, c), div(c2, c)), 1).when(c > 0 && c1 <= c2),
    rule("one-quotient-mod",     x % c,                   x - x / c * c).when(c > 0),
    rule("cancel-factor-div",    (x * c + c1) / product(c, c2), x / c2).when(c2 > 0 && lies_below(c1, c)),
    rule("cancel-factor-mod",    (x * c + c1) % product(c, c2), x % c2 * c + c1).when(c2 > 0 && lies_below(c1, c)),
    rule("of-quotient-div",      (x / c1 + y) / c2,       (x + y * c1) / (c1 * c2)).when(c1 > 0 && c2 > 0),
    rule("of-remainder-div",     x % product(c1, c2) / c2, x / c2 % c1).when(c1 > 0 && c2 > 0),
    rule("of-remainder-mod",     x % product(c1, c2) % c2, x % c2).when(c1 > 0 && c2 > 0),

    rule("recombine",            y * c * (x / c) + y * (x % c), y * x).when(c > 0),
    rule("min-of-ordered",       node<Extreme::min>(c1, c2), c1).when(c1 <= c2),
    rule("max-of-ordered",       node<Extreme::max>(c1, c2), c2).when(c1 <= c2),

    // What the bounds and the comparisons of indices use.
    rule("quotient-at-most",     le(x / c * c, x),        1).when(c > 0),
    rule("quotient-at-least",    le(x - c + 1, x / c * c), 1).when(c > 0),
    rule("remainder-at-most",    le(x % c + 1, c),        1).when(c > 0),
    rule("remainder-at-least",   le(0, x % c),            1).when(c >= 0),
    rule("sign-of-multiple",     le(0, x * c + c1),       le(0, x)).when(lies_below(c1, c)));
// clang-format on

}  // namespace graft::detail::laws
