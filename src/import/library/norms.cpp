// Decompositions of group normalisation and of p-norms.
#include "import/library/library.hpp"

namespace graft::import {

Expr per_channel(Expr vector, Expr x) {
  const Expr checked = conform(vector, {x.dim(1)}, "there must be one value for each channel");
  return cast(unsqueeze(checked, axis_range(1, x.rank() - 1)), x.element());
}

Expr standardize_groups(Expr x, DimExpr groups, double epsilon) {
  const Expr grouped = unflatten(x, 1, {groups, floor_div(x.dim(1), groups)});
  return reshape(standardize(grouped, axis_range(2, grouped.rank()), epsilon).values, x.dims());
}

Expr p_norm(Expr x, double p, const Ints& axes, bool keep_dims) {
  const Expr wide = is_float(x.element()) || p == 1 ? widen(x) : cast(x, ElementType::f64);
  const auto norm = [&] {
    if (p == 0) return sum(cast(not_equal(wide, 0), wide.element()), axes);
    if (p == 1) return sum(abs(wide), axes);
    if (p == 2) return sqrt(sum(wide * wide, axes));
    if (std::isinf(p)) return reduce(p > 0 ? ReduceKind::max : ReduceKind::min, abs(wide), axes);
    return pow(sum(pow(abs(wide), p), axes), 1 / p);
  };
  return unsqueeze(cast(norm(), x.element()), keep_dims ? axes : Ints{});
}

}  // namespace graft::import
