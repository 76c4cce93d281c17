// Arithmetic on DimExprs, and the rules that keep each result canonical. Include
// shape/dim_expr.hpp.
#pragma once

#include <array>
#include <graft/shape/detail/dim_bounds.hpp>
#include <numeric>

namespace graft {

inline DimExpr::DimExpr(const Polynomial& polynomial) : offset_(polynomial.constant_term()) {
  if (polynomial.overflowed()) {
    *this = detail::DimTable::overflow();
    return;
  }
  if (polynomial.as_constant()) return;
  Polynomial rest = polynomial.without_constant();
  const auto& [coefficient, factors] = rest.terms().front();
  if (rest.terms().size() == 1 && coefficient == 1 && factors.size() == 1) {
    node_ = factors.front().node_;
    return;
  }
  detail::DimTable& table = detail::DimTable::of(factors.front());
  const DimBounds bounds = detail::bounds_of(rest);
  node_ =
      table.intern({.kind = DimKind::polynomial, .terms = std::move(rest), .bounds = bounds}).node_;
}

inline DimExpr operator+(DimExpr a, DimExpr b) {
  if (b.is_constant()) return detail::DimTable::shifted(a, b.value());
  if (a.is_constant()) return detail::DimTable::shifted(b, a.value());
  return DimExpr(a.polynomial() + b.polynomial());
}
inline DimExpr operator*(DimExpr a, DimExpr b) {
  if (a.is_constant() && b.is_constant())
    return detail::DimTable::constant(detail::Wide{a.value()} * b.value());
  if (a == 0 || b == 0) return 0;
  if (a == 1 || b == 1) return a == 1 ? b : a;
  return DimExpr(a.polynomial() * b.polynomial());
}
inline DimExpr operator-(DimExpr a) { return a * -1; }
inline DimExpr operator-(DimExpr a, DimExpr b) { return a + -b; }

/// Rounds toward minus infinity. Like `floor_mod` it gives 0 for a divisor of 0.
inline DimExpr floor_div(DimExpr a, DimExpr b);
inline DimExpr floor_mod(DimExpr a, DimExpr b);
inline DimExpr min(DimExpr a, DimExpr b);
inline DimExpr max(DimExpr a, DimExpr b);
/// The extent that `a` and `b` broadcast to. They must be equal, or one must be 1.
inline DimExpr broadcast(DimExpr a, DimExpr b);

/// The q whose product with `b` has the form of `a`. Unlike `floor_div` it ignores that `b` may be
/// 0.
inline std::optional<DimExpr> divide_exactly(DimExpr a, DimExpr b) {
  const auto quotient = a.polynomial().divide_exactly(b.polynomial());
  return quotient ? std::optional(DimExpr(*quotient)) : std::nullopt;
}

namespace detail {

/// Tries to prove `dim >= 0`, by replacing up to `fuel` atoms with what bounds them.
inline bool provably_not_negative(DimExpr dim, int fuel) {
  const DimBounds bounds = dim.bounds();
  if (bounds.low >= 0) return true;
  if (bounds.high < 0 || fuel == 0 || dim.overflowed()) return false;
  const DimExpr::Polynomial polynomial = dim.polynomial();
  for (const auto& [coefficient, factors] : polynomial.terms()) {
    if (factors.size() != 1 || factors[0].is_symbol()) continue;
    const DimExpr atom = factors[0];
    const DimExpr rest = dim - atom * coefficient;
    const DimExpr scale = coefficient;
    const auto holds_with = [&](DimExpr side) {
      return provably_not_negative(rest + side * scale, fuel - 1);
    };
    if (atom.kind() == DimKind::min || atom.kind() == DimKind::max) {
      const bool either = (atom.kind() == DimKind::max) == (coefficient > 0);
      if (either ? holds_with(atom.lhs()) || holds_with(atom.rhs())
                 : holds_with(atom.lhs()) && holds_with(atom.rhs())) {
        return true;
      }
    } else if (const DimExpr k = atom.rhs(); atom.kind() == DimKind::floor_div && k.is_constant() &&
                                             k.value() > 0 && k.value() < (1 << 20)) {
      // k * floor_div(x, k) lies in [x - k + 1, x], and an integer above -1 is not negative.
      const DimExpr worst = coefficient > 0 ? atom.lhs() - k + 1 : atom.lhs();
      if (provably_not_negative(rest * k + worst * scale + k - 1, fuel - 1)) return true;
    }
  }
  return false;
}

}  // namespace detail

/// For a positive `b`.
inline DimExpr ceil_div(DimExpr a, DimExpr b) {
  const DimExpr raised = a + (b - 1);
  return raised.overflowed() ? -floor_div(-a, b) : floor_div(raised, b);
}

/// True only if `a <= b` for all values of the symbols; false if that could not be shown.
inline bool provably_le(DimExpr a, DimExpr b) {
  if (a.overflowed() || b.overflowed()) return false;
  if (a.is_constant() && b.is_constant()) return a.value() <= b.value();
  if (a == b || detail::high_of(a.bounds()) <= detail::low_of(b.bounds())) return true;
  return detail::provably_not_negative(b - a, a.complexity() + b.complexity() < 32 ? 3 : 1);
}
/// True only if they differ for all values of the symbols.
inline bool provably_different(DimExpr a, DimExpr b) {
  if (a.bounds().high < b.bounds().low || b.bounds().high < a.bounds().low) return true;
  return provably_le(a + 1, b) || provably_le(b + 1, a);
}

namespace detail {

/// Rewrites `kind(a, b)`, where not both are constant, to something with fewer or smaller atoms.
struct DimRule {
  std::string_view name;
  DimKind kind;
  std::optional<DimExpr> (*apply)(DimExpr a, DimExpr b);
};

constexpr std::optional<DimExpr> when(bool condition, DimExpr result) {
  return condition ? std::optional(result) : std::nullopt;
}

/// Gives (q, r) with `a == q * b + r` for a positive constant `b`; r's constant is in [0, b).
inline std::pair<DimExpr, DimExpr> take_multiples(DimExpr a, std::int64_t b) {
  const std::int64_t offset = DimTable::offset(a);
  const auto [quotient, rest] = DimTable::without_offset(a).polynomial().split_multiples({b, {}});
  return {DimExpr(quotient) + floor_div(offset, b), DimExpr(rest) + floor_mod(offset, b)};
}

inline bool is_positive_constant(DimExpr dim) { return dim.is_constant() && dim.value() > 0; }

inline std::optional<DimExpr> div_drops_multiples(DimExpr a, DimExpr b) {
  if (!is_positive_constant(b)) return std::nullopt;
  const auto [quotient, rest] = take_multiples(a, b.value());
  if (quotient == 0) return std::nullopt;
  return quotient + graft::floor_div(rest, b);
}

inline std::optional<DimExpr> div_cancels_factor(DimExpr a, DimExpr b) {
  if (!is_positive_constant(b)) return std::nullopt;
  std::int64_t common = b.value();
  const DimExpr::Polynomial polynomial = a.polynomial();
  for (const auto& term : polynomial.terms()) {
    if (!term.factors.empty()) common = std::gcd(common, term.coefficient % common);
  }
  if (common == 1) return std::nullopt;
  return graft::floor_div(take_multiples(a, common).first, b.value() / common);
}

inline std::optional<DimExpr> div_of_div(DimExpr a, DimExpr b) {
  const std::int64_t offset = DimTable::offset(a);
  const DimExpr inner = DimTable::without_offset(a);
  const auto is_small = [](DimExpr d) { return is_positive_constant(d) && d.value() < (1 << 30); };
  if (inner.kind() != DimKind::floor_div || !is_small(inner.rhs()) || !is_small(b) ||
      offset > (1 << 30) || offset < -(1 << 30)) {
    return std::nullopt;
  }
  return graft::floor_div(inner.lhs() + inner.rhs() * offset, inner.rhs() * b);
}

inline std::optional<DimExpr> mod_drops_multiples(DimExpr a, DimExpr b) {
  if (!is_positive_constant(b)) return when(divide_exactly(a, b).has_value(), 0);
  const auto [quotient, rest] = take_multiples(a, b.value());
  if (quotient == 0) return std::nullopt;
  return graft::floor_mod(rest, b);
}

inline bool is_below(DimExpr a, DimExpr b) { return a.bounds().low >= 0 && provably_le(a + 1, b); }

/// Whether `whole` is `part`, or is a tree of `kind` with `part` as a leaf.
inline bool absorbs(DimKind kind, DimExpr whole, DimExpr part) {
  if (whole == part) return true;
  if (part.kind() == kind)
    return absorbs(kind, whole, part.lhs()) && absorbs(kind, whole, part.rhs());
  return whole.kind() == kind &&
         (absorbs(kind, whole.lhs(), part) || absorbs(kind, whole.rhs(), part));
}

/// Tried in order. Those of min, max and broadcast are tried with the operands both ways round.
inline constexpr auto dim_rules = std::to_array<DimRule>({
    {"div-by-zero", DimKind::floor_div, [](DimExpr, DimExpr b) { return when(b == 0, 0); }},
    {"div-of-smaller", DimKind::floor_div,
     [](DimExpr a, DimExpr b) { return when(a == 0 || is_below(a, b), 0); }},
    {"div-exact", DimKind::floor_div,
     [](DimExpr a, DimExpr b) {
       return provably_different(b, 0) ? divide_exactly(a, b) : std::nullopt;
     }},
    {"div-drops-multiples", DimKind::floor_div, div_drops_multiples},
    {"div-cancels-factor", DimKind::floor_div, div_cancels_factor},
    {"div-of-div", DimKind::floor_div, div_of_div},
    {"mod-by-zero", DimKind::floor_mod, [](DimExpr, DimExpr b) { return when(b == 0, 0); }},
    {"mod-of-smaller", DimKind::floor_mod,
     [](DimExpr a, DimExpr b) { return when(is_below(a, b), a); }},
    {"mod-drops-multiples", DimKind::floor_mod, mod_drops_multiples},
    {"min-of-ordered", DimKind::min,
     [](DimExpr a, DimExpr b) { return when(provably_le(a, b), a); }},
    {"max-of-ordered", DimKind::max,
     [](DimExpr a, DimExpr b) { return when(provably_le(a, b), b); }},
    {"broadcast-one", DimKind::broadcast, [](DimExpr a, DimExpr b) { return when(a == 1, b); }},
    {"broadcast-constant", DimKind::broadcast,
     [](DimExpr a, DimExpr) { return when(a.is_constant() && a != 1, a); }},
    {"broadcast-again", DimKind::broadcast,
     [](DimExpr a, DimExpr b) { return when(absorbs(DimKind::broadcast, a, b), a); }},
    {"broadcast-never-one", DimKind::broadcast,
     [](DimExpr a, DimExpr b) { return when(!b.is_constant() && provably_different(a, 1), a); }},
});

inline DimExpr make_atom(DimKind kind, DimExpr a, DimExpr b) {
  if (a.overflowed() || b.overflowed()) return DimTable::overflow();
  if (a.is_constant() && b.is_constant())
    return DimTable::constant(evaluate_atom(kind, a.value(), b.value()));
  const bool commutes = kind >= DimKind::min;
  if (commutes && b < a) std::swap(a, b);
  for (const DimRule& rule : dim_rules) {
    if (rule.kind != kind) continue;
    std::optional<DimExpr> result = rule.apply(a, b);
    if (!result && commutes) result = rule.apply(b, a);
    if (result && !result->overflowed()) return *result;
  }
  const DimBounds bounds = bounds_of(kind, a.bounds(), b.bounds());
  if (low_of(bounds) == high_of(bounds)) return bounds.low;
  return DimTable::of(a.is_constant() ? b : a)
      .intern({.kind = kind, .lhs = a, .rhs = b, .bounds = bounds});
}

}  // namespace detail

inline DimExpr floor_div(DimExpr a, DimExpr b) {
  return detail::make_atom(DimKind::floor_div, a, b);
}
inline DimExpr floor_mod(DimExpr a, DimExpr b) {
  return detail::make_atom(DimKind::floor_mod, a, b);
}
inline DimExpr min(DimExpr a, DimExpr b) { return detail::make_atom(DimKind::min, a, b); }
inline DimExpr max(DimExpr a, DimExpr b) { return detail::make_atom(DimKind::max, a, b); }
inline DimExpr broadcast(DimExpr a, DimExpr b) {
  return detail::make_atom(DimKind::broadcast, a, b);
}

/// `dim` with each atom, innermost first, exchanged for `replace(atom)`, and simplified again.
inline DimExpr substitute(DimExpr dim, const std::function<DimExpr(DimExpr atom)>& replace) {
  if (dim.is_constant() || dim.overflowed()) return dim;
  if (dim.is_symbol()) return replace(dim);
  if (dim.kind() != DimKind::polynomial) {
    const DimExpr rebuilt = detail::make_atom(dim.kind(), substitute(dim.lhs(), replace),
                                              substitute(dim.rhs(), replace));
    return rebuilt.kind() == dim.kind() ? replace(rebuilt) : rebuilt;
  }
  DimExpr sum;
  const DimExpr::Polynomial polynomial = dim.polynomial();
  for (const auto& term : polynomial.terms()) {
    DimExpr product = term.coefficient;
    for (const DimExpr atom : term.factors) product = product * substitute(atom, replace);
    sum = sum + product;
  }
  return sum;
}

}  // namespace graft
