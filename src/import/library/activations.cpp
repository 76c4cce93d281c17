#include "import/library/library.hpp"
#include "import/model_builder.hpp"

namespace graft::import {

// Each `where` below tests the side on which a NaN must not land.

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

Expr log_sum_exp(Expr x, const Ints& axes, bool keep_dims) {
  const Expr wide = is_float(x.element()) ? widen(x) : cast(x, ElementType::f64);
  const Expr top = reduce(ReduceKind::max, wide, axes);
  const Expr shift = where(abs(top) < infinity, top, 0);
  const Expr result = cast(log(sum(exp(wide - unsqueeze(shift, axes)), axes)) + shift, x.element());
  return keep_dims ? unsqueeze(result, axes) : result;
}

}  // namespace graft::import
