// Algebraic simplification of element expressions.
//
//   div(x, 4.0)      =>   mul(x, 0.25)
//   add(x, neg(y))   =>   sub(x, y)
//
// Each rule is exact, for NaN, infinities and signed zeros too, and leaves fewer operations or
// cheaper ones.
#pragma once

#include <graft/loop/build.hpp>
#include <graft/rewrite/term_rules.hpp>

namespace graft::loop::detail {

/// Describes element expressions to `rewrite_term`.
struct ElementTerms {
  using Term = Expr;
  static bool is(Expr e, ScalarOp op) { return e.is(op) && !e.type().is_index; }
  static Expr operand(Expr e, std::size_t i) { return e[i]; }
  /// Returns the value of an f32 or f64 constant, and nothing for any other expression.
  static std::optional<Numeric> constant(Expr e) {
    const ElementType type = e.type().element;
    if (e.kind() != Kind::constant || !is_float(type) || is_half(type)) return std::nullopt;
    return Numeric::from_bits(NumberFormat::ieee(8 * size_of(type)), e.bits());
  }
  static Expr make(ScalarOp op, std::span<const Expr> operands) {
    return apply(op, {operands.begin(), operands.end()});
  }
  static Expr make_constant(Expr like, Numeric value) {
    return loop::constant(like.pool(), like.type(), value.to_double());
  }
  static constexpr bool commutative(ScalarOp op) {
    return op == ScalarOp::add || op == ScalarOp::mul;
  }
};

inline constexpr auto element_rules = [] {
  using namespace variables;
  using enum ScalarOp;
  using graft::detail::syntax::is_power_of_two;
  // clang-format off
  return patterns(
      rule("mul-one",          node<mul>(x, 1.0),                    x),
      rule("div-power-of-two", node<div>(x, c),                      node<mul>(x, 1.0 / c))
          .when(is_float(c) && is_power_of_two(c) && is_power_of_two(1.0 / c)),
      rule("neg-neg",          node<neg>(node<neg>(x)),              x),
      rule("add-neg",          node<add>(x, node<neg>(y)),           node<sub>(x, y)),
      rule("sub-neg",          node<sub>(x, node<neg>(y)),           node<add>(x, y)),
      rule("select-not",       node<select>(node<bit_not>(z), x, y), node<select>(z, y, x)));
  // clang-format on
}();

/// Whether `e` is `round(x) + n`, for an integer n other than -0. Such a value has no fraction, and
/// is not -0.
inline bool is_shifted_round(Expr e) {
  if (!e.is(ScalarOp::add) || !e[0].is(ScalarOp::round) || !ElementTerms::constant(e[1]))
    return false;
  const double n = ElementTerms::constant(e[1])->to_double();
  return n == std::trunc(n) && (n != 0 || !std::signbit(n));
}

/// Replaces a round trip through an 8-bit integer (quantise, then dequantise) by a clamp of the
/// float. Returns `e` if it is not such a round trip.
inline Expr fold_quantize_round_trip(Expr e) {
  if (!e.is(ScalarOp::cast) || !e[0].is(ScalarOp::cast)) return e;
  const ElementType narrow = e[0].type().element;
  const Expr x = e[0][0];
  if (x.type() != e.type() || !is_byte(narrow) || !is_shifted_round(x)) return e;
  const auto number = [&](double n) { return constant(e.pool(), e.type(), n); };
  const double least = is_signed_integer(narrow) ? -128 : 0;
  const Expr below = min(x, number(least + 255));
  // NaN gives 0.
  return least == 0 ? select(less(number(0), x), below, number(0))
                    : select(equal(x, x), max(below, number(least)), number(0));
}

/// An ExprPass. Applies `fold_quantize_round_trip`, then `element_rules` until none matches.
inline void simplify(Expr& e) {
  e = fold_quantize_round_trip(e);
  ElementTerms terms;
  while (const auto simpler = rewrite_term(element_rules, terms, e)) e = *simpler;
}

}  // namespace graft::loop::detail
