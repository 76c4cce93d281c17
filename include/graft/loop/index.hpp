// Index arithmetic in canonical form. A scalar index is a polynomial over atoms (variables,
// quotients, remainders, ...), simplified with the ranges of the axes as it is built. That is what
// makes a reshape free: `(i / n) * n + i % n` is `i`, and `(i * n + j) / n` is `i` when j < n.
#pragma once

#include <graft/loop/expr.hpp>
#include <graft/shape/simplifier.hpp>

namespace graft::loop {

/// Returns the constant of any type whose bytes are the low bytes of `bits`.
inline Expr constant_bits(Pool& pool, Type type, std::uint64_t bits) {
  detail::Node node{.kind = Kind::constant, .type = type, .bits = bits};
  if (type.is_index)
    node.range = {static_cast<std::int64_t>(bits), static_cast<std::int64_t>(bits)};
  return pool.intern(std::move(node));
}
/// Returns a constant index.
inline Expr index(Pool& pool, std::int64_t value) { return constant_bits(pool, index_type, value); }
/// Returns a constant bool.
inline Expr truth(Pool& pool, bool value) { return constant_bits(pool, bool_type, value ? 1 : 0); }

namespace detail {

/// Returns the known bounds of an index.
inline DimBounds range_of(Expr index) { return index->range; }

/// Returns the bounds of an index in [0, extent).
inline DimBounds range_below(Expr extent) {
  if (!graft::detail::has_high(extent->range)) return {.low = 0};
  return {0, std::max<std::int64_t>(extent->range.high, 1) - 1};
}

using graft::detail::floor_div;
using graft::detail::floor_mod;
using graft::detail::has_high;
using graft::detail::has_low;
using Term = Poly::Term;

inline Poly to_poly(Expr e) {
  if (e.kind() == Kind::sum) return e.polynomial();
  return e.kind() == Kind::constant ? Poly(*e.as_integer()) : Poly::of(e);
}

inline bool is_size(Expr atom) {
  return atom.kind() == Kind::variable && atom.role() == Role::size;
}

/// Returns an upper bound of `p` in sizes alone, if one is known.
inline std::optional<Poly> upper_bound(const Poly& p) {
  if (p.overflowed()) return std::nullopt;
  Poly total;
  for (const Term& term : p.terms()) {
    Poly product = term.coefficient;
    for (const Expr factor : term.factors) {
      const DimBounds r = factor->range;
      if (r.low < 0 && term.factors.size() > 1) return std::nullopt;
      if (factor.variables().empty() && !factor->upper && factor.kind() != Kind::checked) {
        product = product * Poly::of(factor);
      } else if (term.coefficient < 0) {
        if (!has_low(r)) return std::nullopt;
        product = product * r.low;
      } else if (has_high(r)) {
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

/// The IntegerSimplifier's Domain for loop indices.
struct IndexDomain {
  using Atom = Expr;

  static DimBounds bounds(Expr atom) { return atom->range; }
  static DimKind kind(Expr atom) {
    if (atom.is(ScalarOp::div)) return DimKind::floor_div;
    if (atom.is(ScalarOp::rem)) return DimKind::floor_mod;
    if (atom.is(ScalarOp::min)) return DimKind::min;
    return atom.is(ScalarOp::max) ? DimKind::max : DimKind::symbol;
  }
  static Poly lhs(Expr atom) { return to_poly(atom[0]); }
  static Poly rhs(Expr atom) { return to_poly(atom[1]); }
  static bool is_size(Expr atom) { return detail::is_size(atom); }
  /// A divisor that is not a constant is assumed to be positive wherever the result matters, just
  /// as an axis's extent is positive inside its loop.
  static bool is_positive(const Poly& divisor) { return divisor.as_constant().value_or(1) > 0; }
  static std::optional<Poly> upper_bound(const Poly& p) { return detail::upper_bound(p); }
  /// No case splits are needed: each atom carries an upper bound, which proves nearly as much in
  /// less time.
  static int case_splits(const Poly& /*p*/) { return 0; }
  static Poly make(DimKind kind, const Poly& a, const Poly& b);
};
using Simplifier = graft::detail::IntegerSimplifier<IndexDomain>;

inline DimBounds range_of(const Poly& p) { return Simplifier::bounds(p); }
inline bool never_negative(const Poly& p) { return Simplifier::never_negative(p); }
inline bool lies_below(const Poly& p, const Poly& limit) {
  return Simplifier::lies_below(p, limit);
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

inline Poly IndexDomain::make(DimKind kind, const Poly& a, const Poly& b) {
  const Poly& varying = a.as_constant() ? b : a;
  if (varying.as_constant()) {  // Both are constants that have overflowed, and so prove nothing.
    const auto [x, y] = std::pair(a.constant_term(), b.constant_term());
    if (kind == DimKind::floor_div) return floor_div(x, y);
    if (kind == DimKind::floor_mod) return floor_mod(x, y);
    return kind == DimKind::min ? std::min(x, y) : std::max(x, y);
  }
  Pool& pool = varying.terms().back().factors[0].pool();
  Expr x = intern_sum(pool, a);
  Expr y = intern_sum(pool, b);
  const bool divides = kind == DimKind::floor_div || kind == DimKind::floor_mod;
  if (!divides && x < y) std::swap(x, y);
  const bool is_usual = !divides || is_positive(b);
  DimBounds right = y->range;
  if (divides && is_usual) right.low = std::max<std::int64_t>(right.low, 0);

  ScalarOp op = ScalarOp::max;
  std::optional<Poly> upper;
  if (kind == DimKind::min) {
    op = ScalarOp::min;
    upper = upper_bound(to_poly(y));
  } else if (kind == DimKind::floor_mod) {
    op = ScalarOp::rem;
    upper = upper_bound(b - 1);
  } else if (kind == DimKind::floor_div) {
    op = ScalarOp::div;
    const auto most = upper_bound(a);
    if (const auto count = most ? (*most + 1).divide_exactly(b) : std::nullopt) upper = *count - 1;
  }
  Node node{.kind = Kind::apply,
            .type = index_type,
            .code = static_cast<std::uint8_t>(op),
            .operands = {x, y},
            .range = graft::detail::bounds_of(kind, x->range, right)};
  if (upper && is_usual && !(x.variables().empty() && y.variables().empty()))
    node.upper = intern_sum(pool, *upper);
  return Poly::of(pool.intern(std::move(node)));
}

inline Expr from_poly(Pool& pool, Poly p) {
  return intern_sum(pool, Simplifier::recombine(std::move(p)));
}

inline Expr opaque_comparison(ScalarOp op, Expr a, Expr b) {
  return a.pool().intern({.kind = Kind::apply,
                          .type = bool_type,
                          .code = static_cast<std::uint8_t>(op),
                          .operands = {a, b}});
}

/// Builds `0 op p`, with the negative terms of `p` moved to the left so that no coefficient is
/// negative.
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

/// Whether terms can move from one side of a comparison to the other. With a coefficient near the
/// limits of int64, that could make a side overflow.
inline bool can_move_terms(const Poly& p) {
  constexpr std::int64_t limit = std::int64_t{1} << 60;
  return !p.overflowed() && std::ranges::all_of(p.terms(), [](const Term& term) {
    return term.coefficient < limit && term.coefficient > -limit;
  });
}

/// Builds the bool `p >= 0`, simplified.
inline Expr is_not_negative(Pool& pool, const Poly& p) {
  if (never_negative(p)) return truth(pool, true);
  if (never_negative(-p - 1)) return truth(pool, false);
  // `8 * i + lane < 64` is `i < 8`, which is the same in every lane.
  for (const Term& term : p.terms()) {
    const std::int64_t g = term.coefficient < 0 ? -term.coefficient : term.coefficient;
    if (term.factors.empty() || g <= 1) continue;
    auto [q, r] = Simplifier::take_multiples(p, g);
    if (lies_below(r, g)) return is_not_negative(pool, q);
  }
  return intern_comparison(pool, ScalarOp::lt, p + 1);
}

/// Applies `op` to two scalar indices and simplifies it. Returns null if `op` has no rules here.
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
    case ScalarOp::div: return from_poly(pool, Simplifier::divide(a, b).quotient);
    case ScalarOp::rem: return from_poly(pool, Simplifier::divide(a, b).remainder);
    case ScalarOp::min: return intern_sum(pool, Simplifier::extreme(DimKind::min, a, b));
    case ScalarOp::max: return intern_sum(pool, Simplifier::extreme(DimKind::max, a, b));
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

/// Creates an axis that runs over [0, extent).
inline Expr make_axis(std::string_view stem, Expr extent) {
  const auto bound = detail::upper_bound(detail::to_poly(extent) - 1);
  return extent.pool().declare(stem, Role::axis, index_type, extent, detail::range_below(extent),
                               bound ? detail::intern_sum(extent.pool(), *bound) : Expr());
}

namespace detail {

/// Returns how far `index` moves when `axis` moves by one, or null if it is not linear in `axis`.
inline Expr stride_of(Expr index, Expr axis) {
  if (!index.uses(axis)) return loop::index(index.pool(), 0);
  const auto [stride, rest] = to_poly(index).split_multiples({1, {axis}});
  const Expr result = intern_sum(index.pool(), stride);
  return result.uses(axis) || intern_sum(index.pool(), rest).uses(axis) ? Expr() : result;
}

/// Returns `a / b` if the division is exact for all sizes, else null.
inline Expr exact_quotient(Expr a, Expr b) {
  const auto quotient = to_poly(a).divide_exactly(to_poly(b));
  return quotient ? intern_sum(a.pool(), *quotient) : Expr();
}

}  // namespace detail

}  // namespace graft::loop
