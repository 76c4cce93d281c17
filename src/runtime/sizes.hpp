// Evaluates a module's size formulas in one session.
#pragma once

#include <graft/shape/run_errors.hpp>

#include "module/module_data.hpp"

namespace graft::runtime {

/// Caches the formulas' values. A formula is recomputed only after a symbol that precedes it in the
/// table has changed.
class Sizes {
 public:
  explicit Sizes(std::span<const Formula> formulas)
      : formulas_(formulas), values_(formulas.size()) {}

  void bind(SizeId symbol, std::int64_t value) {
    if (std::exchange(values_[symbol], value) != value) known_ = std::min(known_, symbol);
  }
  /// Returns the value of `size`, saturated to 64 bits.
  std::int64_t operator[](SizeId size) { return detail::saturated(exactly(size)); }
  const std::string& text(SizeId size) const { return formulas_[size].text; }

  /// Throws `Error` if `requirement` does not hold.
  void require(const Requirement& requirement) {
    if (exactly(requirement.holds) == 1) return;
    std::string message = requirement.words[0];
    for (std::size_t i = 0; i < requirement.sizes.size(); ++i) {
      const SizeId size = requirement.sizes[i];
      const bool is_constant = formulas_[size].op == Formula::Op::constant;
      message += is_constant ? text(size) : detail::explain_size(text(size), exactly(size));
      message += requirement.words[i + 1];
    }
    throw Error(message);
  }

 private:
  using Wide = detail::Wide;

  Wide exactly(SizeId size) {
    for (; known_ <= size; ++known_) {
      if (formulas_[known_].op != Formula::Op::symbol) values_[known_] = compute(formulas_[known_]);
    }
    return values_[size];
  }

  Wide compute(const Formula& formula) const {
    using enum Formula::Op;
    if (formula.op == constant) return formula.number;
    const Wide a = values_[formula.lhs];
    const Wide b = values_[formula.rhs];
    if (formula.op == mul) return detail::wide_mul(a, b);
    if (!detail::is_finite(a) || !detail::is_finite(b)) return detail::wide_infinity;
    switch (formula.op) {
      case add: return std::clamp(a + b, -detail::wide_infinity, detail::wide_infinity);
      case floor_div: return detail::wide_floor_div(a, b);
      case floor_mod: return b == 0 ? 0 : a - detail::wide_floor_div(a, b) * b;
      case min: return std::min(a, b);
      case max: return std::max(a, b);
      case broadcast: return a == 1 ? b : a;
      case less: return a < b ? 1 : 0;
      default: return a == b ? 1 : 0;
    }
  }

  std::span<const Formula> formulas_;
  std::vector<Wide> values_;
  SizeId known_ = 0;  // The values before this index are up to date.
};

}  // namespace graft::runtime
