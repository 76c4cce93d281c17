// The integer simplifier, which tensor sizes and loop indices share. It works on polynomials whose
// atoms are variables, quotients, remainders, minima and maxima, and uses the atoms' bounds.
//
//   (i * 6 + 4) / 2   =>   i * 3 + 2
//   (i * n + j) % n   =>   j             where 0 <= j < n
//
// Division floors, and gives 0 for a divisor of 0. A Domain describes one kind of atom:
//
//   using Atom = ...;
//   static DimBounds bounds(Atom);
//   static DimKind kind(Atom);                 `symbol` for any opaque atom
//   static Poly lhs(Atom), rhs(Atom);
//   static bool is_size(Atom);                 whether it is invariant in every loop
//   static bool is_positive(const Poly& divisor);
//   static std::optional<Poly> upper_bound(const Poly&);    a bound in fewer variables, if any
//   static int case_splits(const Poly&);       how many atoms a proof may expand, in depth
//   static Poly make(DimKind, const Poly&, const Poly&);    creates an atom
#pragma once

#include <array>
#include <graft/shape/bounds.hpp>
#include <numeric>
#include <string_view>

namespace graft::detail {

template <class Domain>
class IntegerSimplifier {
 public:
  using Atom = typename Domain::Atom;
  using Poly = Polynomial<Atom>;
  using Term = typename Poly::Term;

  struct Division {
    Poly quotient, remainder;
  };

  static DimBounds bounds(const Poly& p) {
    if (p.overflowed()) return unbounded;
    DimBounds sum{0, 0};
    for (const Term& term : p.terms()) {
      DimBounds product{term.coefficient, term.coefficient};
      for (const Atom atom : term.factors) product = multiply_bounds(product, Domain::bounds(atom));
      sum = add_bounds(sum, product);
    }
    return sum;
  }

  // These predicates return true only if the claim holds for all values of the variables.

  static bool never_negative(const Poly& p) { return never_negative(p, Domain::case_splits(p)); }
  static bool at_most(const Poly& a, const Poly& b) {
    return high_of(bounds(a)) <= low_of(bounds(b)) || never_negative(b - a);
  }
  /// Whether 0 <= p < limit.
  static bool lies_below(const Poly& p, const Poly& limit) {
    return never_negative(p) && never_negative(limit - 1 - p);
  }

  /// Returns `min(a, b)` or `max(a, b)`, as `kind` says, simplified.
  static Poly extreme(DimKind kind, const Poly& a, const Poly& b) {
    if (at_most(a, b)) return kind == DimKind::min ? a : b;
    if (at_most(b, a)) return kind == DimKind::min ? b : a;
    return Domain::make(kind, a, b);
  }

  /// Returns `a / d` and `a % d`, simplified by the first of the `division_rules` that applies.
  static Division divide(const Poly& a, const Poly& d) {
    if (const auto bottom = d.as_constant()) {
      if (*bottom == 0) return {};
      if (const auto top = a.as_constant()) {
        return {*bottom == -1 ? -a : Poly(floor_div(*top, *bottom)), floor_mod(*top, *bottom)};
      }
    }
    if (!a.overflowed() && !d.overflowed()) {
      const bool is_positive = Domain::is_positive(d);
      for (const Rule& rule : division_rules) {
        if (rule.needs_positive_divisor && !is_positive) continue;
        std::optional<Division> result = rule.apply(a, d);
        if (result && !result->quotient.overflowed() && !result->remainder.overflowed())
          return std::move(*result);
      }
    }
    return {Domain::make(DimKind::floor_div, a, d), Domain::make(DimKind::floor_mod, a, d)};
  }

  /// Rewrites each `m * d * (x / d) + m * (x % d)` in `p` as `m * x`.
  static Poly recombine(Poly p) {
    while (recombine_one(p)) {
    }
    return p;
  }

  /// Returns q and r with `a == q * d + r`, where q takes every evident multiple of `d`.
  static Division take_multiples(const Poly& a, const Poly& d) {
    if (d.terms().size() == 1) {
      auto [q, r] = a.split_multiples(d.terms()[0]);
      const auto number = d.as_constant();
      if (!number) return {std::move(q), std::move(r)};
      return {q + floor_div(r.constant_term(), *number),
              r.without_constant() + floor_mod(r.constant_term(), *number)};
    }
    Division parts;
    for (Poly rest = a; !rest.terms().empty();) {
      const Term variables = split_sizes(rest.terms().back()).second;
      const Poly stride = stride_in(rest, variables);
      rest = rest - stride * Poly(variables);
      const auto quotient = stride.divide_exactly(d);
      Poly& part = quotient ? parts.quotient : parts.remainder;
      part = part + quotient.value_or(stride) * Poly(variables);
    }
    return parts;
  }

 private:
  using Result = std::optional<Division>;

  static bool never_negative(const Poly& p, int splits) {
    const DimBounds range = bounds(p);
    if (range.low >= 0) return true;
    if (range.high < 0 || p.overflowed()) return false;
    if (const auto most = Domain::upper_bound(-p); most && bounds(*most).high <= 0) return true;
    return splits > 0 && std::ranges::any_of(p.terms(), [&](const Term& term) {
             return term.factors.size() == 1 && holds_in_each_case(p, term, splits - 1);
           });
  }

  /// Tries to prove `p >= 0` by replacing the one atom of `term` with its bounds: the operands of a
  /// min or a max, or the worst case of a quotient.
  static bool holds_in_each_case(const Poly& p, const Term& term, int splits) {
    const Atom atom = term.factors[0];
    const DimKind kind = Domain::kind(atom);
    const std::int64_t scale = term.coefficient;
    if (kind == DimKind::min || kind == DimKind::max) {
      const auto holds_with = [&](const Poly& side) {
        return never_negative(p - Poly(term) + side * scale, splits);
      };
      const bool one_is_enough = (kind == DimKind::max) == (scale > 0);
      return one_is_enough ? holds_with(Domain::lhs(atom)) || holds_with(Domain::rhs(atom))
                           : holds_with(Domain::lhs(atom)) && holds_with(Domain::rhs(atom));
    }
    if (kind != DimKind::floor_div) return false;
    const std::int64_t k = Domain::rhs(atom).as_constant().value_or(0);
    if (k <= 0 || k >= 1 << 20) return false;
    // k * (x / k) lies in [x - k + 1, x], and an integer above -1 is not negative.
    const Poly worst = scale > 0 ? Domain::lhs(atom) - (k - 1) : Domain::lhs(atom);
    return never_negative((p - Poly(term)) * k + worst * scale + (k - 1), splits);
  }

  /// Splits a term in two: its coefficient times its sizes, and its other factors.
  static std::pair<Term, Term> split_sizes(const Term& term) {
    std::pair<Term, Term> parts{{term.coefficient, {}}, {1, {}}};
    for (const Atom atom : term.factors)
      (Domain::is_size(atom) ? parts.first : parts.second).factors.push_back(atom);
    return parts;
  }

  /// Returns the stride of `variables` in `p`: the sum of numbers and sizes that multiplies them.
  static Poly stride_in(const Poly& p, const Term& variables) {
    Poly stride;
    for (const Term& term : p.terms()) {
      if (auto [s, v] = split_sizes(term); v == variables) stride = stride + Poly(std::move(s));
    }
    return stride;
  }

  /// Returns the largest product of a number and sizes that divides both terms. `b`'s coefficient
  /// must not be 0.
  static Term common_factor(const Term& a, const Term& b) {
    const Term sizes = split_sizes(a).first;
    Term common{std::gcd(floor_mod(a.coefficient, b.coefficient), b.coefficient), {}};
    std::set_intersection(sizes.factors.begin(), sizes.factors.end(), b.factors.begin(),
                          b.factors.end(), std::back_inserter(common.factors));
    return common;
  }

  /// If `p` is one atom of that `kind` plus a constant, returns the atom.
  static std::optional<Atom> only_atom(const Poly& p, DimKind kind) {
    if (p.terms().size() != (p.constant_term() != 0 ? 2 : 1)) return std::nullopt;
    const Term& term = p.terms().back();
    const bool is_plain = term.coefficient == 1 && term.factors.size() == 1;
    if (!is_plain || Domain::kind(term.factors[0]) != kind) return std::nullopt;
    return term.factors[0];
  }

  static bool is_known_positive(const Poly& divisor) {
    return bounds(divisor).low >= 0 && Domain::is_positive(divisor);
  }

  /// (q * d + r) / d  =>  q + r / d
  static Result drop_multiples(const Poly& a, const Poly& d) {
    const auto [q, r] = take_multiples(a, d);
    if (q.terms().empty() || q.overflowed() || r.overflowed()) return std::nullopt;
    Division rest = divide(r, d);
    return Division{q + rest.quotient, std::move(rest.remainder)};
  }

  /// a / d  =>  0, where 0 <= a < d
  static Result smaller_dividend(const Poly& a, const Poly& d) {
    if (!a.terms().empty() && !lies_below(a, d)) return std::nullopt;
    return Division{{}, a};
  }

  /// (q * d) % d  =>  0, even for a d that may be 0 or negative
  static Result exact(const Poly& a, const Poly& d) {
    const auto q = a.divide_exactly(d);
    if (!q) return std::nullopt;
    const bool is_never_zero = Domain::is_positive(d) || never_negative(-d - 1);
    return Division{is_never_zero ? *q : Domain::make(DimKind::floor_div, a, d), {}};
  }

  /// a / d  =>  c, where both bounds of a give c
  static Result one_quotient(const Poly& a, const Poly& d) {
    const auto number = d.as_constant();
    const DimBounds range = bounds(a);
    if (!number || !has_low(range) || !has_high(range)) return std::nullopt;
    const std::int64_t same = floor_div(range.low, *number);
    if (same != floor_div(range.high, *number)) return std::nullopt;
    return Division{same, a - d * same};
  }

  /// (g * high + low) / (g * n)  =>  high / n, where 0 <= low < g
  static Result cancel_factor(const Poly& a, const Poly& d) {
    const auto cancel = [&](const Poly& g) -> Result {
      if (g == 1 || g == d) return std::nullopt;
      const auto [high, low] = take_multiples(a, g);
      if (!low.terms().empty() && !lies_below(low, g)) return std::nullopt;
      Division inner = divide(high, *d.divide_exactly(g));
      return Division{std::move(inner.quotient), inner.remainder * g + low};
    };
    if (d.terms().size() > 1) {  // Then g is a stride, such as `past + new`.
      for (const Term& term : a.terms()) {
        const Term variables = split_sizes(term).second;
        const Poly g = stride_in(a, variables);
        if (variables.factors.empty() || bounds(g).low < 0 || !d.divide_exactly(g)) continue;
        if (Result result = cancel(g)) return result;
      }
    }
    if (d.terms().size() != 1 || d.terms()[0].coefficient <= 0) return std::nullopt;
    Term of_all = d.terms()[0];
    for (const Term& term : a.terms()) {
      if (Result result = cancel(Poly(common_factor(term, d.terms()[0])))) return result;
      if (!term.factors.empty()) of_all = common_factor(term, of_all);
    }
    return cancel(Poly(of_all));
  }

  /// (x / m + c) / d  =>  (x + m * c) / (m * d)
  static Result of_quotient(const Poly& a, const Poly& d) {
    const auto inner = only_atom(a, DimKind::floor_div);
    if (!inner || !is_known_positive(Domain::rhs(*inner))) return std::nullopt;
    const Poly m = Domain::rhs(*inner);
    const Poly top = Domain::lhs(*inner) + m * a.constant_term();
    const Poly bottom = m * d;
    if (top.overflowed() || bottom.overflowed()) return std::nullopt;
    return Division{divide(top, bottom).quotient, Domain::make(DimKind::floor_mod, a, d)};
  }

  /// (x % (k * d)) / d  =>  (x / d) % k
  static Result of_remainder(const Poly& a, const Poly& d) {
    const auto inner = a.constant_term() == 0 ? only_atom(a, DimKind::floor_mod) : std::nullopt;
    if (!inner || !is_known_positive(Domain::rhs(*inner))) return std::nullopt;
    const auto k = Domain::rhs(*inner).divide_exactly(d);
    if (!k) return std::nullopt;
    Division first = divide(Domain::lhs(*inner), d);
    return Division{divide(first.quotient, *k).remainder, std::move(first.remainder)};
  }

  static bool recombine_one(Poly& p) {
    for (const Term& term : p.terms()) {
      for (const Atom factor : term.factors) {
        if (Domain::kind(factor) != DimKind::floor_mod) continue;
        const Poly x = Domain::lhs(factor);
        const Poly d = Domain::rhs(factor);
        const auto m = Poly(term).divide_exactly(Poly::of(factor));
        if (!m || !Domain::is_positive(d)) continue;
        const Poly whole = *m * d * divide(x, d).quotient;
        const auto is_in_p = [&](const Term& t) { return std::ranges::count(p.terms(), t) != 0; };
        if (whole.terms().empty() || !std::ranges::all_of(whole.terms(), is_in_p)) continue;
        p = p - Poly(term) - whole + *m * x;
        return true;
      }
    }
    return false;
  }

 public:
  /// A rule for division, which leaves fewer or smaller atoms. The divisor is never the constant 0.
  struct Rule {
    std::string_view name;
    bool needs_positive_divisor;
    Result (*apply)(const Poly& dividend, const Poly& divisor);
  };
  static constexpr std::array<Rule, 7> division_rules{{
      // clang-format off
      {"drop-multiples",   true,  drop_multiples},
      {"smaller-dividend", false, smaller_dividend},
      {"exact",            false, exact},
      {"one-quotient",     true,  one_quotient},
      {"cancel-factor",    true,  cancel_factor},
      {"of-quotient",      true,  of_quotient},
      {"of-remainder",     true,  of_remainder},
      // clang-format on
  }};
};

}  // namespace graft::detail
