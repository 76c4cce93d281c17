// Integer polynomials in canonical form. Symbolic sizes and loop indices are both built on them.
#pragma once

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

namespace graft::detail {

/// Divides, rounding toward minus infinity. Like `floor_mod`, it returns 0 for a divisor of 0, and
/// never traps.
constexpr std::int64_t floor_div(std::int64_t a, std::int64_t b) {
  if (b == 0) return 0;
  if (b == -1) return static_cast<std::int64_t>(0 - static_cast<std::uint64_t>(a));
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}
constexpr std::int64_t floor_mod(std::int64_t a, std::int64_t b) {
  if (b == 0 || b == -1) return 0;
  return a % b + (a % b != 0 && (a < 0) != (b < 0) ? b : 0);
}
constexpr std::int64_t wrapping_add(std::int64_t a, std::int64_t b) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(a) + static_cast<std::uint64_t>(b));
}
constexpr std::int64_t wrapping_mul(std::int64_t a, std::int64_t b) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b));
}

/// A sum of terms, each a coefficient times a product of atoms. Equal polynomials have equal
/// terms: factors and terms are sorted by the atoms' `<`, and no coefficient is 0.
///
/// A coefficient that does not fit 64 bits wraps, and marks this and every polynomial computed from
/// it as `overflowed`. Its value is then right only modulo 2^64, so it proves nothing.
template <class Atom>
class Polynomial {
 public:
  using Factors = boost::container::small_vector<Atom, 3>;
  struct Term {
    std::int64_t coefficient;
    Factors factors;  ///< Empty for the constant term, which comes first.
    bool operator==(const Term&) const = default;
  };

  Polynomial() = default;
  Polynomial(std::int64_t constant) : Polynomial(Term{constant, {}}) {}
  explicit Polynomial(Term term) {
    if (term.coefficient != 0) terms_.push_back(std::move(term));
  }
  static Polynomial of(Atom atom) { return Polynomial(Term{1, {std::move(atom)}}); }

  const std::vector<Term>& terms() const { return terms_; }
  bool overflowed() const { return overflowed_; }
  Polynomial& mark_overflowed() {
    overflowed_ = true;
    return *this;
  }
  bool operator==(const Polynomial&) const = default;

  std::int64_t constant_term() const {
    return !terms_.empty() && terms_[0].factors.empty() ? terms_[0].coefficient : 0;
  }
  Polynomial without_constant() const {
    Polynomial rest = *this;
    if (constant_term() != 0) rest.terms_.erase(rest.terms_.begin());
    return rest;
  }
  std::optional<std::int64_t> as_constant() const {
    if (!terms_.empty() && !terms_.back().factors.empty()) return std::nullopt;
    return constant_term();
  }

  friend Polynomial operator+(Polynomial a, const Polynomial& b) {
    for (const Term& term : b.terms_) a.add(term);
    a.overflowed_ |= b.overflowed_;
    return a;
  }
  friend Polynomial operator-(Polynomial a) {
    for (Term& term : a.terms_) term.coefficient = a.multiply(term.coefficient, -1);
    return a;
  }
  friend Polynomial operator-(Polynomial a, const Polynomial& b) { return std::move(a) + -b; }
  friend Polynomial operator*(const Polynomial& a, const Polynomial& b) {
    Polynomial product;
    product.overflowed_ = a.overflowed_ || b.overflowed_;
    for (const Term& x : a.terms_) {
      for (const Term& y : b.terms_) {
        Term term{product.multiply(x.coefficient, y.coefficient), {}};
        std::merge(x.factors.begin(), x.factors.end(), y.factors.begin(), y.factors.end(),
                   std::back_inserter(term.factors));
        product.add(term);
      }
    }
    return product;
  }

  /// Returns (q, r) with `*this == q * divisor + r`, where r holds the terms that are not multiples
  /// of `divisor`.
  std::pair<Polynomial, Polynomial> split_multiples(const Term& divisor) const {
    std::pair<Polynomial, Polynomial> parts;
    parts.first.overflowed_ = parts.second.overflowed_ = overflowed_;
    for (const Term& term : terms_) {
      if (floor_mod(term.coefficient, divisor.coefficient) != 0 ||
          !std::includes(term.factors.begin(), term.factors.end(), divisor.factors.begin(),
                         divisor.factors.end())) {
        parts.second.add(term);
        continue;
      }
      parts.first.overflowed_ |=
          divisor.coefficient == -1 && term.coefficient == std::numeric_limits<std::int64_t>::min();
      Term quotient{floor_div(term.coefficient, divisor.coefficient), {}};
      std::set_difference(term.factors.begin(), term.factors.end(), divisor.factors.begin(),
                          divisor.factors.end(), std::back_inserter(quotient.factors));
      parts.first.add(quotient);
    }
    return parts;
  }

  /// Returns the q with `*this == q * divisor`, if there is one and long division finds it.
  std::optional<Polynomial> divide_exactly(const Polynomial& divisor) const {
    if (divisor.terms_.empty() || overflowed_) return std::nullopt;
    Polynomial quotient;
    for (Polynomial rest = *this; !rest.terms_.empty();) {
      const Polynomial step =
          Polynomial(rest.terms_.back()).split_multiples(divisor.terms_.back()).first;
      if (step.terms_.empty()) return std::nullopt;
      quotient = quotient + step;
      rest = rest - step * divisor;
      if (rest.overflowed_) return std::nullopt;
    }
    return quotient;
  }

 private:
  // Orders terms by degree first, so that multiplication keeps the order and long division ends.
  static bool before(const Term& a, const Term& b) {
    if (a.factors.size() != b.factors.size()) return a.factors.size() < b.factors.size();
    return std::lexicographical_compare(a.factors.begin(), a.factors.end(), b.factors.begin(),
                                        b.factors.end());
  }

  std::int64_t multiply(std::int64_t a, std::int64_t b) {
    std::int64_t product = 0;
    overflowed_ |= __builtin_mul_overflow(a, b, &product);
    return product;
  }

  void add(const Term& term) {
    const auto at = std::lower_bound(terms_.begin(), terms_.end(), term, before);
    if (at == terms_.end() || at->factors != term.factors) {
      if (term.coefficient != 0) terms_.insert(at, term);
    } else {
      overflowed_ |= __builtin_add_overflow(at->coefficient, term.coefficient, &at->coefficient);
      if (at->coefficient == 0) terms_.erase(at);
    }
  }

  std::vector<Term> terms_;
  bool overflowed_ = false;
};

}  // namespace graft::detail
