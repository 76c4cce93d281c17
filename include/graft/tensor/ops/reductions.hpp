// Ops on `ops::Expr` that combine many elements: reductions, normalisation, matmul.
#pragma once

#include <graft/tensor/ops/elementwise.hpp>

namespace graft::ops {

/// Reduces `x` over `axes`. With `keep_dims` the reduced axes stay, with extent 1.
inline Expr reduce(ReduceKind kind, Expr x, const Ints& axes, bool keep_dims = false) {
  const Ints sorted = sorted_axes(axes, x.rank());
  if (sorted.empty())
    return detail::gives_position(kind) ? x.builder().splat(ElementType::i64, 0, x.dims()) : x;
  const Expr result = x.builder().create(prim::Reduce{.input = x, .kind = kind, .axes = sorted});
  return keep_dims ? unsqueeze(result, sorted) : result;
}

/// Sums `x` over `axes`. Integers wrap.
inline Expr sum(Expr x, const Ints& axes, bool keep_dims = false) {
  return reduce(ReduceKind::sum, x, axes, keep_dims);
}

/// Averages `x` over `axes`. Integers are summed in 64 bits and the quotient truncates; the mean of
/// no integers is 0.
inline Expr mean(Expr x, const Ints& axes, bool keep_dims = false) {
  const Ints sorted = sorted_axes(axes, x.rank());
  const Expr wide =
      size_of(x.element()) < 8 && is_integer(x.element()) ? cast(x, ElementType::i64) : widen(x);
  const DimExpr terms = element_count(detail::pick(x.dims(), sorted));
  const Expr count =
      x.builder().scalar(wide.element(), is_float(x.element()) ? terms : graft::max(terms, 1));
  const Expr result = cast(sum(wide, sorted) / count, x.element());
  return keep_dims ? unsqueeze(result, sorted) : result;
}

/// Computes a numerically stable softmax over all of `axes` together.
inline Expr softmax(Expr x, const Ints& axes) {
  const Expr wide = widen(x);
  const Expr powers = exp(wide - reduce(ReduceKind::max, wide, axes, true));
  return cast(powers * unsqueeze(1 / sum(powers, axes), axes), x.element());
}

/// Computes a numerically stable log-softmax over all of `axes` together.
inline Expr log_softmax(Expr x, const Ints& axes) {
  const Expr wide = widen(x);
  const Expr shifted = wide - reduce(ReduceKind::max, wide, axes, true);
  return cast(shifted - unsqueeze(log(sum(exp(shifted), axes)), axes), x.element());
}

/// The results of `standardize`. They are f32 for an f16 or bf16 input, and the statistics keep the
/// reduced axes.
struct Standardized {
  Expr values, mean, inverse_deviation;
};

/// Computes `(x - mean) / sqrt(variance + epsilon)` over `axes`. The variance is computed from the
/// centred values.
inline Standardized standardize(Expr x, const Ints& axes, double epsilon) {
  const Expr wide = widen(x);
  const Expr average = mean(wide, axes, true);
  const Expr centred = wide - average;
  const Expr inverse = unsqueeze(1 / sqrt(mean(centred * centred, axes) + epsilon), axes);
  return {centred * inverse, average, inverse};
}

/// NumPy's `matmul`: batch axes broadcast, and a vector is a row on the left, a column on the
/// right. `to` is as in `prim::Matmul`.
inline Expr matmul(Expr a, Expr b, std::optional<ElementType> to = {}) {
  if (a.rank() == 0 || b.rank() == 0) fail("matmul does not take operands of rank 0");
  if (b.rank() == 1) return squeeze(matmul(a, unsqueeze(b, {1}), to), {-1});
  if (a.rank() == 1) return squeeze(matmul(unsqueeze(a, {0}), b, to), {-2});
  const Dims batch = broadcast_shapes(a.dims(0, a.rank() - 2), b.dims(0, b.rank() - 2));
  const DimExpr depth = detail::simpler(a.dim(-1), b.dim(-2));
  const auto operand = [&](Expr x, const Dims& matrix) {
    const char* what = "matmul needs as many columns on the left as rows on the right";
    return broadcast_to(conform(x, detail::joined(x.dims(0, x.rank() - 2), matrix), what),
                        detail::joined(batch, matrix));
  };
  return a.builder().create(prim::Matmul{
      .lhs = operand(a, {a.dim(-2), depth}), .rhs = operand(b, {depth, b.dim(-1)}), .to = to});
}

/// Returns the `to` with which a matmul or a convolution of `x` is not rounded to half precision.
inline std::optional<ElementType> unrounded(Expr x) {
  return is_half(x.element()) ? std::optional(ElementType::f32) : std::nullopt;
}

/// Returns the inclusive running sum along `axis`.
inline Expr cumsum(Expr x, std::int64_t axis) {
  return x.builder().create(prim::Scan{.input = x, .axis = x.axis(axis)});
}

/// Returns the inclusive running product along `axis`.
inline Expr cumprod(Expr x, std::int64_t axis) {
  return x.builder().create(prim::Scan{.input = x, .axis = x.axis(axis), .product = {true}});
}

/// Returns the i64 positions that sort `axis`. The sort is stable, and NaN is the greatest.
inline Expr argsort(Expr x, std::int64_t axis, bool descending) {
  return x.builder().create(
      prim::Argsort{.input = x, .axis = x.axis(axis), .descending = descending});
}

}  // namespace graft::ops
