// Importers for ONNX's MatMul, Gemm, Einsum and Det.
#include "import/control_flow.hpp"
#include "import/onnx/graph_reader.hpp"

namespace graft::import::onnx {
namespace {

/// Computes determinants by Gaussian elimination with partial pivoting, one column per iteration.
Expr determinant(ModelBuilder& builder, Expr x) {
  const DimExpr size = x.dim(-1);
  const Dims batch = x.dims(0, x.rank() - 2);
  x = conform(flatten(x, 0, x.rank() - 2), {element_count(batch), size, size},
              "the matrices must be square");
  const auto step = [&](Expr k, const Exprs& state) -> Exprs {
    const Expr row = builder.iota(ElementType::i64, size);
    const Expr candidates = where(row >= k, abs(take(state[0], k, 2)), -1);
    const Expr best = reduce(ReduceKind::argmax, candidates, {1}, true);
    const Expr order = where(equal(row, k), best, where(equal(row, best), k, row));
    const Expr swapped = take_along(state[0], broadcast_to(unsqueeze(order, {2}), x.dims()), 1);
    const Expr column = take(swapped, k, 2);
    const Expr pivot = unsqueeze(take(column, k, 1), {1});
    const Expr factors = where((row > k) & not_equal(pivot, 0), column / pivot, 0);
    return {swapped - unsqueeze(factors, {2}) * unsqueeze(take(swapped, k, 1), {1}),
            state[1] * squeeze(where(equal(best, k), pivot, -pivot), {1})};
  };
  return reshape(repeat(builder, size, {x, builder.splat(x.element(), 1, {x.dim(0)})}, step)[1],
                 batch);
}

}  // namespace

Expr read_gemm(OnnxNode& n, bool defer_rounding) {
  const auto oriented = [&](Expr x, std::string_view flag) {
    return n.integer(flag, 0) != 0 && x.rank() > 1 ? move_axis(x, -1, -2) : x;
  };
  const auto scaled = [](Expr x, double factor) {
    if (factor == 1) return widen(x);
    return is_float(x.element()) ? widen(x) * factor
                                 : cast(cast(x, ElementType::f64) * factor, x.element());
  };
  const double alpha = n.number("alpha", 1);
  const double beta = n.number("beta", 1);
  const bool adds = n.has_input(2) && beta != 0;
  const Expr a = oriented(n[0], "transA");
  const Expr b = oriented(n[1], "transB");
  const bool widens = is_half(a.element()) && (defer_rounding || adds || alpha != 1);
  Expr y = scaled(widens ? matmul(a, b, unrounded(a)) : matrix_product(a, b), alpha);
  if (adds) y = y + broadcast_to(scaled(n[2], beta), y.dims());
  return defer_rounding ? y : cast(y, n[0].element());
}

void add_matrix_operators(OperatorTable& table) {
  table.add("MatMul", [](OnnxNode& n) { return matrix_product(n[0], n[1]); });
  table.add("Gemm", [](OnnxNode& n) { return read_gemm(n, false); });
  table.add("Einsum", [](OnnxNode& n) { return einsum(n.text("equation", ""), n.inputs()); });
  table.add_widened("Det",
                    [](OnnxNode& n, Expr x) { return determinant(n.impl().reader.builder, x); });
}

}  // namespace graft::import::onnx
