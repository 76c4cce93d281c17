// Index arithmetic in canonical form. A scalar index is a polynomial over atoms (variables,
// quotients, remainders, ...), simplified with the ranges of the axes as it is built. That is what
// makes a reshape free: `(i / n) * n + i % n` is `i`, and `(i * n + j) / n` is `i` when j < n.
#pragma once

#include <graft/loop/expr.hpp>
#include <numeric>

namespace graft::loop {

/// Constants: of any type from the bytes of one element, an index, and a bool.
inline Expr constant_bits(Pool& pool, Type type, std::uint64_t bits) {
  detail::Node node{.kind = Kind::constant, .type = type, .bits = bits};
  if (type.is_index)
    node.range = {static_cast<std::int64_t>(bits), static_cast<std::int64_t>(bits)};
  return pool.intern(std::move(node));
}
inline Expr index(Pool& pool, std::int64_t value) { return constant_bits(pool, index_type, value); }
inline Expr truth(Pool& pool, bool value) { return constant_bits(pool, bool_type, value ? 1 : 0); }

namespace detail {

/// What is known of an index's value.
inline Range range_of(Expr index) { return index->range; }

using graft::detail::floor_div;
using graft::detail::floor_mod;
using Term = Poly::Term;

inline Poly to_poly(Expr e) {
  if (e.kind() == Kind::sum) return e.polynomial();
  return e.kind() == Kind::constant ? Poly(*e.as_integer()) : Poly::of(e);
}

inline std::int64_t saturating_mul(std::int64_t a, std::int64_t b) {
  std::int64_t product = 0;
  if (!__builtin_mul_overflow(a, b, &product) && product >= -Range::unbounded) return product;
  return (a < 0) == (b < 0) ? Range::unbounded : -Range::unbounded;
}

/// Adds two bounds of one side, for which `unknown` is the value that bounds nothing.
inline std::int64_t add_bounds(std::int64_t a, std::int64_t b, std::int64_t unknown) {
  std::int64_t sum = 0;
  const bool lost = a == unknown || b == unknown || __builtin_add_overflow(a, b, &sum);
  return lost || sum < -Range::unbounded ? unknown : sum;
}

inline Range range_of(const Poly& p) {
  if (p.overflowed()) return {};
  Range total{0, 0};
  for (const Term& term : p.terms()) {
    Range r{term.coefficient, term.coefficient};
    for (const Expr factor : term.factors) {
      const Range f = factor->range;
      std::tie(r.low, r.high) =
          std::minmax({saturating_mul(r.low, f.low), saturating_mul(r.low, f.high),
                       saturating_mul(r.high, f.low), saturating_mul(r.high, f.high)});
    }
    total = {add_bounds(total.low, r.low, -Range::unbounded),
             add_bounds(total.high, r.high, Range::unbounded)};
  }
  return total;
}

/// A bound from above in sizes alone.
inline std::optional<Poly> upper_bound(const Poly& p) {
  if (p.overflowed()) return std::nullopt;
  Poly total;
  for (const Term& term : p.terms()) {
    Poly product = term.coefficient;
    for (const Expr factor : term.factors) {
      const Range r = factor->range;
      if (r.low < 0 && term.factors.size() > 1) return std::nullopt;
      if (factor.variables().empty() && !factor->upper && factor.kind() != Kind::checked) {
        product = product * Poly::of(factor);
      } else if (term.coefficient < 0) {
        if (r.low == -Range::unbounded) return std::nullopt;
        product = product * r.low;
      } else if (r.high != Range::unbounded) {
        product = product * r.high;
      } else if (factor->upper) {
        product = product * to_poly(factor->upper);
      } else {
        return std::nullopt;
      }
    }
    total = total + product;
  }
  if (total.overflowed()) return std::nullopt;
  return total;
}

inline bool never_negative(const Poly& p) {
  if (range_of(p).low >= 0) return true;
  const auto bound = upper_bound(-p);
  return bound && range_of(*bound).high <= 0;
}
inline bool lies_below(const Poly& p, const Poly& limit) {
  return never_negative(p) && never_negative(limit - 1 - p);
}

inline Expr intern_sum(Pool& pool, Poly p) {
  if (const auto value = p.as_constant()) return index(pool, *value);
  const Term& first = p.terms().front();
  if (p.terms().size() == 1 && first.coefficient == 1 && first.factors.size() == 1) {
    return first.factors[0];
  }
  Node node{.kind = Kind::sum, .type = index_type, .range = range_of(p)};
  if (node.range.low < 0 && never_negative(p)) node.range.low = 0;
  for (const Term& term : p.terms()) {
    for (const Expr factor : term.factors) {
      if (std::ranges::count(node.operands, factor) == 0) node.operands.push_back(factor);
    }
  }
  node.polynomial = std::move(p);
  return pool.intern(std::move(node));
}

inline Expr intern_atom(ScalarOp op, Expr a, Expr b, Range range,
                        const std::optional<Poly>& upper) {
  Node node{.kind = Kind::apply,
            .type = index_type,
            .code = static_cast<std::uint8_t>(op),
            .operands = {a, b},
            .range = range};
  if (upper && !(a.variables().empty() && b.variables().empty())) {
    node.upper = intern_sum(a.pool(), *upper);
  }
  return a.pool().intern(std::move(node));
}

inline bool is_size(Expr atom) {
  return atom.kind() == Kind::variable && atom.role() == Role::size;
}

/// A term as (its coefficient and sizes, its other factors).
inline std::pair<Term, Term> split_sizes(const Term& term) {
  std::pair<Term, Term> parts{{term.coefficient, {}}, {1, {}}};
  for (const Expr f : term.factors) (is_size(f) ? parts.first : parts.second).factors.push_back(f);
  return parts;
}

/// (q, r) with `a == q * d + r`, moving into q all that is plainly a multiple of `d`.
inline std::pair<Poly, Poly> take_multiples(const Poly& a, const Poly& d) {
  if (d.terms().size() == 1) {
    auto [q, r] = a.split_multiples(d.terms()[0]);
    const std::int64_t whole = floor_div(r.constant_term(), d.as_constant().value_or(0));
    return {q + whole, r - d * whole};
  }
  std::pair<Poly, Poly> parts;
  for (Poly rest = a; !rest.terms().empty();) {
    const Term variables = split_sizes(rest.terms().back()).second;
    Poly stride;
    for (const Term& term : rest.terms()) {
      if (auto [s, v] = split_sizes(term); v == variables) stride = stride + Poly(std::move(s));
    }
    rest = rest - stride * Poly(variables);
    const auto quotient = stride.divide_exactly(d);
    Poly& part = quotient ? parts.first : parts.second;
    part = part + quotient.value_or(stride) * Poly(variables);
  }
  return parts;
}

/// The largest product of a number and sizes that divides both terms.
inline Poly common_stride(const Term& a, const Term& b) {
  const Term sizes = split_sizes(a).first;
  Term common{std::gcd(a.coefficient, b.coefficient), {}};
  std::set_intersection(sizes.factors.begin(), sizes.factors.end(), b.factors.begin(),
                        b.factors.end(), std::back_inserter(common.factors));
  return Poly(std::move(common));
}

struct Division {
  Poly quotient, remainder;
};

/// Quotient and remainder as new atoms. `positive` says that `d` is a number above 0 or an extent.
inline Division opaque_division(Pool& pool, const Poly& a, const Poly& d, bool positive) {
  const Expr top = intern_sum(pool, a);
  const Expr bottom = intern_sum(pool, d);
  const Range r = top->range;
  Range quotient, remainder;
  std::optional<Poly> quotient_upper, remainder_upper;
  if (positive) {
    const std::int64_t most = bottom->range.high;
    remainder = {0, most == Range::unbounded ? most : std::max<std::int64_t>(most - 1, 0)};
    remainder_upper = upper_bound(d - 1);
    if (r.low >= 0) quotient = {0, r.high};
    if (const auto c = d.as_constant()) {
      if (r.low != -Range::unbounded) quotient.low = floor_div(r.low, *c);
      if (r.high != Range::unbounded) quotient.high = floor_div(r.high, *c);
    }
    if (const auto bound = upper_bound(a)) {
      if (const auto count = (*bound + 1).divide_exactly(d)) quotient_upper = *count - 1;
    }
  }
  return {Poly::of(intern_atom(ScalarOp::div, top, bottom, quotient, quotient_upper)),
          Poly::of(intern_atom(ScalarOp::rem, top, bottom, remainder, remainder_upper))};
}

/// Floor division. A divisor that is not a constant is taken to be above 0 wherever the result
/// matters, as the extent of an axis is inside its loop.
inline Division divide(Pool& pool, const Poly& a, const Poly& d) {
  if (const auto c = d.as_constant()) {
    if (const auto top = a.as_constant()) return {floor_div(*top, *c), floor_mod(*top, *c)};
    if (*c == 0) return {};
    if (*c < 0) return opaque_division(pool, a, d, false);
  }
  const auto [q, r] = take_multiples(a, d);
  if (q.overflowed() || r.overflowed() || d.overflowed()) return opaque_division(pool, a, d, true);
  if (r.terms().empty() || lies_below(r, d)) return {q, r};
  if (const auto c = d.as_constant()) {
    const Range bounds = range_of(r);
    const std::int64_t same = floor_div(bounds.low, *c);
    if (same == floor_div(bounds.high, *c)) return {q + same, r - d * same};
  }

  // (g * high + low) / (g * n) is high / n when low is below g.
  for (std::size_t i = 0; d.terms().size() == 1 && i < r.terms().size(); ++i) {
    const Poly g = common_stride(r.terms()[i], d.terms()[0]);
    if (g == 1 || g == d) continue;
    const auto [high, low] = take_multiples(r, g);
    if (!low.terms().empty() && !lies_below(low, g)) continue;
    const Division inner = divide(pool, high, *d.divide_exactly(g));
    return {q + inner.quotient, inner.remainder * g + low};
  }

  Division result = opaque_division(pool, r, d, true);
  const Expr top = intern_sum(pool, r);
  if (top.is(ScalarOp::div) && top[1]->range.low >= 0 && !(to_poly(top[1]) * d).overflowed()) {
    result.quotient = divide(pool, to_poly(top[0]), to_poly(top[1]) * d).quotient;
  } else if (top.is(ScalarOp::rem) && top[1]->range.low >= 0) {
    if (const auto rest = to_poly(top[1]).divide_exactly(d)) {
      const Division inner = divide(pool, to_poly(top[0]), d);
      result = {divide(pool, inner.quotient, *rest).remainder, inner.remainder};
    }
  }
  return {q + result.quotient, result.remainder};
}

/// Puts one `m * d * (x / d) + m * (x % d)` together again as `m * x`, if `p` holds one.
inline bool rejoin(Pool& pool, Poly& p) {
  for (const Term& term : p.terms()) {
    for (const Expr factor : term.factors) {
      if (!factor.is(ScalarOp::rem) || factor[1].as_integer().value_or(1) <= 0) continue;
      const Poly m = *Poly(term).divide_exactly(Poly::of(factor));
      const Poly x = to_poly(factor[0]);
      const Poly d = to_poly(factor[1]);
      const Poly whole = m * d * divide(pool, x, d).quotient;
      const auto is_present = [&](const Term& t) { return std::ranges::count(p.terms(), t) != 0; };
      if (whole.terms().empty() || !std::ranges::all_of(whole.terms(), is_present)) continue;
      p = p - Poly(term) - whole + m * x;
      return true;
    }
  }
  return false;
}

inline Expr from_poly(Pool& pool, Poly p) {
  while (rejoin(pool, p)) {
  }
  return intern_sum(pool, std::move(p));
}

inline Expr index_extreme(ScalarOp op, Expr a, Expr b) {
  const bool is_min = op == ScalarOp::min;
  const Poly gap = to_poly(b) - to_poly(a);
  if (never_negative(gap)) return is_min ? a : b;
  if (never_negative(-gap)) return is_min ? b : a;
  if (a < b) std::swap(a, b);
  const Range x = a->range;
  const Range y = b->range;
  if (!is_min) return intern_atom(op, a, b, {std::max(x.low, y.low), std::max(x.high, y.high)}, {});
  return intern_atom(op, a, b, {std::min(x.low, y.low), std::min(x.high, y.high)},
                     upper_bound(to_poly(b)));
}

inline Expr opaque_comparison(ScalarOp op, Expr a, Expr b) {
  return a.pool().intern({.kind = Kind::apply,
                          .type = bool_type,
                          .code = static_cast<std::uint8_t>(op),
                          .operands = {a, b}});
}

/// `op` of the negative terms of `p` and its positive ones, so that neither side has a sign.
inline Expr intern_comparison(Pool& pool, ScalarOp op, const Poly& p) {
  Poly left, right;
  for (const Term& term : p.terms()) {
    if (term.coefficient < 0) {
      left = left - Poly(term);
    } else {
      right = right + Poly(term);
    }
  }
  const Expr a = intern_sum(pool, left);
  return opaque_comparison(op, a, intern_sum(pool, right));
}

/// Whether terms can move from one side of a comparison to the other. With a number near the limits
/// of int64, a side that fitted might no longer.
inline bool can_move_terms(const Poly& p) {
  constexpr std::int64_t limit = std::int64_t{1} << 60;
  return !p.overflowed() && std::ranges::all_of(p.terms(), [](const Term& term) {
    return term.coefficient < limit && term.coefficient > -limit;
  });
}

/// Whether `p >= 0`.
inline Expr is_not_negative(Pool& pool, const Poly& p) {
  if (never_negative(p)) return truth(pool, true);
  if (never_negative(-p - 1)) return truth(pool, false);
  // `8 * i + lane < 64` is `i < 8`, which is the same in every lane.
  for (const Term& term : p.terms()) {
    const std::int64_t g = term.coefficient < 0 ? -term.coefficient : term.coefficient;
    if (term.factors.empty() || g <= 1) continue;
    auto [q, r] = take_multiples(p, g);
    if (lies_below(r, g)) return is_not_negative(pool, q);
  }
  return intern_comparison(pool, ScalarOp::lt, p + 1);
}

/// `op` of two scalar indices, or null if `op` has no rules here.
inline Expr index_binary(ScalarOp op, Expr x, Expr y) {
  Pool& pool = x.pool();
  const Poly a = to_poly(x);
  const Poly b = to_poly(y);
  if (graft::detail::is_comparison(op) && !(can_move_terms(a) && can_move_terms(b))) {
    if (!x.as_integer() || !y.as_integer()) return opaque_comparison(op, x, y);
    const auto order = *x.as_integer() <=> *y.as_integer();
    return truth(pool, order == 0 ? op == ScalarOp::eq || op == ScalarOp::le
                                  : op == ScalarOp::ne || (order < 0 && op != ScalarOp::eq));
  }
  switch (op) {
    case ScalarOp::add: return from_poly(pool, a + b);
    case ScalarOp::sub: return from_poly(pool, a - b);
    case ScalarOp::mul: return from_poly(pool, a * b);
    case ScalarOp::div: return from_poly(pool, divide(pool, a, b).quotient);
    case ScalarOp::rem: return from_poly(pool, divide(pool, a, b).remainder);
    case ScalarOp::min:
    case ScalarOp::max: return index_extreme(op, x, y);
    case ScalarOp::lt: return is_not_negative(pool, b - a - 1);
    case ScalarOp::le: return is_not_negative(pool, b - a);
    case ScalarOp::eq:
    case ScalarOp::ne:
      if (x == y || never_negative(a - b - 1) || never_negative(b - a - 1)) {
        return truth(pool, (x == y) == (op == ScalarOp::eq));
      }
      return intern_comparison(pool, op, b - a);
    default: return {};
  }
}

}  // namespace detail

/// A new axis that runs over [0, extent).
inline Expr make_axis(std::string_view stem, Expr extent) {
  const std::int64_t most = extent->range.high;
  const auto bound = detail::upper_bound(detail::to_poly(extent) - 1);
  return extent.pool().declare(
      stem, Role::axis, index_type, extent,
      {0, most == detail::Range::unbounded ? most : std::max<std::int64_t>(most, 1) - 1},
      bound ? detail::intern_sum(extent.pool(), *bound) : Expr());
}

namespace detail {

/// How far `index` moves when `axis` moves by one, or null if it is not linear in `axis`.
inline Expr stride_of(Expr index, Expr axis) {
  if (!index.uses(axis)) return loop::index(index.pool(), 0);
  const auto [stride, rest] = to_poly(index).split_multiples({1, {axis}});
  const Expr result = intern_sum(index.pool(), stride);
  return result.uses(axis) || intern_sum(index.pool(), rest).uses(axis) ? Expr() : result;
}

/// `a / b` if that is exact whatever the sizes are, else null.
inline Expr exact_quotient(Expr a, Expr b) {
  const auto quotient = to_poly(a).divide_exactly(to_poly(b));
  return quotient ? intern_sum(a.pool(), *quotient) : Expr();
}

}  // namespace detail

}  // namespace graft::loop
