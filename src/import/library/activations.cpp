// Activations and other elementwise decompositions, and log-sum-exp.
#include "import/library/library.hpp"
#include "import/model_builder.hpp"

namespace graft::import {

// A comparison with NaN is false, so each `where` below tests for the case that NaN must not take.

Expr elu(Expr x, double alpha) { return where(x < 0, alpha * expm1(x), x); }
Expr celu(Expr x, double alpha) { return where(x < 0, alpha * expm1(x / alpha), x); }
Expr leaky_relu(Expr x, ops::Term slope) { return where(x < 0, x * slope, x); }
Expr hard_sigmoid(Expr x, double slope, double offset) { return clamp(x * slope + offset, 0, 1); }
Expr hard_swish(Expr x) { return x * hard_sigmoid(x, 1.0 / 6, 0.5); }
Expr softplus(Expr x) { return max(x, 0) + log1p(exp(-abs(x))); }

Expr shrink(Expr x, double threshold, double bias) {
  return where(x < -threshold, x + bias, where(x > threshold, x - bias, x.like(0)));
}

Expr sign(Expr x) { return where(x > 0, 1, where(x < 0, -1, x)); }
Expr is_nan(Expr x) { return not_equal(x, x); }

Expr power(Expr base, Expr exponent) {
  const double known = exponent.rank() <= base.rank() ? known_number(exponent).value_or(0) : 0;
  const Expr wide = widen(base);
  if (known == 1) return base;
  if (known == 2) return base * base;
  if (known == 3) return cast(wide * wide * wide, base.element());
  if (known == -1 && is_float(base.element())) return 1 / base;
  const bool mixed = is_float(exponent.element()) && !is_float(base.element());
  const ElementType type = mixed ? ElementType::f64 : wide.element();
  return cast(pow(cast(wide, type), cast(exponent, type)), base.element());
}

Expr floor_remainder(Expr a, Expr b) {
  const Expr rest = a % b;
  if (!is_float(a.element()) && !is_signed_integer(a.element())) return rest;
  const Expr floored = where(not_equal(rest, 0) & not_equal(rest < 0, b < 0), rest + b, rest);
  if (!is_float(a.element())) return floored;
  return where(equal(rest, 0), where(b < 0, b.like(-0.0), 0), floored);
}

Expr floor_divide(Expr a, Expr b) {
  const Expr rest = a % b;
  const Expr borrow = cast(not_equal(rest, 0) & not_equal(rest < 0, b < 0), a.element());
  if (!is_float(a.element())) return a / b - borrow;
  // The floor of a / b would be wrong where the quotient rounds up to a whole number.
  const Expr whole = round((a - rest) / b - borrow);
  return where(equal(b, 0), a / b, where(equal(whole, 0), a / b * 0, whole));
}

Expr logarithm(Expr x, double base) {
  const double factor = 1 / std::log(base);
  // A wider type has digits to spare, so the final rounding removes the error.
  if (is_half(x.element())) return cast(log(widen(x)) * factor, x.element());
  if (x.element() == ElementType::f32)
    return cast(log(cast(x, ElementType::f64)) * factor, x.element());
  // Dividing by the nearest power leaves the error in a term that is 0 at that power.
  const double limit = std::floor(-std::log(std::numeric_limits<double>::min()) * factor) - 1;
  const Expr exponent = clamp(round(log(x) * factor), -limit, limit);
  return exponent + log(x / ops::pow(base, exponent)) * factor;
}

Expr wrapping_cast(Expr x, ElementType type) {
  const bool wraps = is_float(x.element()) && is_integer(type) && size_of(type) < 4;
  return cast(wraps ? cast(x, ElementType::i64) : x, type);
}

Expr log_sum_exp(Expr x, const Ints& axes, bool keep_dims) {
  const Expr wide = is_float(x.element()) ? widen(x) : cast(x, ElementType::f64);
  const Expr top = reduce(ReduceKind::max, wide, axes);
  const Expr shift = where(abs(top) < infinity, top, 0);
  const Expr result = cast(log(sum(exp(wide - unsqueeze(shift, axes)), axes)) + shift, x.element());
  return keep_dims ? unsqueeze(result, axes) : result;
}

}  // namespace graft::import
