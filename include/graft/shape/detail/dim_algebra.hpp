// Arithmetic on DimExprs, whose results the integer simplifier keeps canonical. Include
// shape/dim_expr.hpp instead of this file.
#pragma once

#include <array>
#include <graft/shape/detail/dim_handle.hpp>
#include <graft/shape/simplifier.hpp>

namespace graft {
namespace detail {

/// The IntegerSimplifier's Domain for sizes. A divisor may be 0 unless it is proved not to be.
struct SizeDomain {
  using Atom = DimExpr;
  using Poly = DimExpr::Polynomial;

  static DimBounds bounds(DimExpr atom) { return atom.bounds(); }
  static DimKind kind(DimExpr atom) { return atom.kind(); }
  static Poly lhs(DimExpr atom) { return atom.lhs().polynomial(); }
  static Poly rhs(DimExpr atom) { return atom.rhs().polynomial(); }
  static bool is_size(DimExpr /*atom*/) { return true; }
  static bool is_positive(const Poly& divisor);
  static std::optional<Poly> upper_bound(const Poly& /*p*/) { return std::nullopt; }
  /// Limits the depth of case splits in long expressions, since each level multiplies the work.
  static int case_splits(const Poly& p) {
    std::uint64_t complexity = 0;
    for (const auto& term : p.terms()) {
      for (const DimExpr atom : term.factors) complexity += atom.complexity();
    }
    return complexity < 32 ? 3 : 1;
  }
  static Poly make(DimKind kind, const Poly& a, const Poly& b);
};
using SizeSimplifier = IntegerSimplifier<SizeDomain>;

inline bool SizeDomain::is_positive(const Poly& divisor) {
  return SizeSimplifier::never_negative(divisor - 1);
}

}  // namespace detail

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
  const DimBounds bounds = detail::SizeSimplifier::bounds(rest);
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

/// Divides, rounding toward minus infinity. Like `floor_mod`, it returns 0 for a divisor of 0.
inline DimExpr floor_div(DimExpr a, DimExpr b);
inline DimExpr floor_mod(DimExpr a, DimExpr b);
inline DimExpr min(DimExpr a, DimExpr b);
inline DimExpr max(DimExpr a, DimExpr b);
/// Returns the extent that `a` and `b` broadcast to. They must be equal, or one must be 1.
inline DimExpr broadcast(DimExpr a, DimExpr b);

/// Returns the `q` for which `q * b` has the form of `a`, if there is one. Unlike `floor_div`, it
/// ignores that `b` may be 0.
inline std::optional<DimExpr> divide_exactly(DimExpr a, DimExpr b) {
  const auto quotient = a.polynomial().divide_exactly(b.polynomial());
  return quotient ? std::optional(DimExpr(*quotient)) : std::nullopt;
}

/// Divides, rounding up. `b` must be positive.
inline DimExpr ceil_div(DimExpr a, DimExpr b) {
  const DimExpr raised = a + (b - 1);
  return raised.overflowed() ? -floor_div(-a, b) : floor_div(raised, b);
}

/// Returns true only if `a <= b` for all values of the symbols. False means "not proved".
inline bool provably_le(DimExpr a, DimExpr b) {
  if (a.overflowed() || b.overflowed()) return false;
  if (a.is_constant() && b.is_constant()) return a.value() <= b.value();
  return a == b || detail::SizeSimplifier::at_most(a.polynomial(), b.polynomial());
}
/// Returns true only if `a != b` for all values of the symbols. False means "not proved".
inline bool provably_different(DimExpr a, DimExpr b) {
  if (a.bounds().high < b.bounds().low || b.bounds().high < a.bounds().low) return true;
  return provably_le(a + 1, b) || provably_le(b + 1, a);
}

namespace detail {

/// Whether `whole` is `part`, or is a tree of `kind` with `part` as a leaf.
inline bool absorbs(DimKind kind, DimExpr whole, DimExpr part) {
  if (whole == part) return true;
  if (part.kind() == kind)
    return absorbs(kind, whole, part.lhs()) && absorbs(kind, whole, part.rhs());
  return whole.kind() == kind &&
         (absorbs(kind, whole.lhs(), part) || absorbs(kind, whole.rhs(), part));
}

/// Whether `broadcast(a, b)` is known to be `a`.
inline bool decides_broadcast(DimExpr a, DimExpr b) {
  if (b == 1 || absorbs(DimKind::broadcast, a, b)) return true;
  return a.is_constant() ? a != 1 : !b.is_constant() && provably_different(a, 1);
}

/// Interns `kind(a, b)` without simplifying it. Returns a constant if only one value is possible.
inline DimExpr intern_atom(DimKind kind, DimExpr a, DimExpr b) {
  if (a.overflowed() || b.overflowed()) return DimTable::overflow();
  if (a.is_constant() && b.is_constant())
    return DimTable::constant(evaluate_atom(kind, a.value(), b.value()));
  const bool commutes = kind != DimKind::floor_div && kind != DimKind::floor_mod;
  if (commutes && b < a) std::swap(a, b);
  const DimBounds bounds = bounds_of(kind, a.bounds(), b.bounds());
  if (low_of(bounds) == high_of(bounds)) return bounds.low;
  return DimTable::of(a.is_constant() ? b : a)
      .intern({.kind = kind, .lhs = a, .rhs = b, .bounds = bounds});
}

inline SizeDomain::Poly SizeDomain::make(DimKind kind, const Poly& a, const Poly& b) {
  return intern_atom(kind, DimExpr(a), DimExpr(b)).polynomial();
}

/// Returns `kind(a, b)`, simplified.
inline DimExpr make_atom(DimKind kind, DimExpr a, DimExpr b) {
  if (a.overflowed() || b.overflowed() || (a.is_constant() && b.is_constant()))
    return intern_atom(kind, a, b);
  if (kind == DimKind::floor_div || kind == DimKind::floor_mod) {
    const auto [quotient, remainder] = SizeSimplifier::divide(a.polynomial(), b.polynomial());
    return DimExpr(kind == DimKind::floor_div ? quotient : remainder);
  }
  if (b < a) std::swap(a, b);
  if (kind != DimKind::broadcast)
    return DimExpr(SizeSimplifier::extreme(kind, a.polynomial(), b.polynomial()));
  if (decides_broadcast(a, b)) return a;
  return decides_broadcast(b, a) ? b : intern_atom(kind, a, b);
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

/// Replaces each atom of `dim`, innermost first, by `replace(atom)`, and simplifies the result.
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
