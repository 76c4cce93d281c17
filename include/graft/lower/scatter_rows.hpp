// Rewrites an element scatter that moves whole rows, as an embedding's gradient does, as a row
// scatter. There is then only one position for each row to bounds-check and, on a GPU, to sort.
//
//   prim.scatter %x[V * W], (index[i] * W + j)[N * W], %u[N * W]
//     =>  prim.scatter %x[V, W], index[N], %u[N, W]
#pragma once

#include <graft/lower/viewed.hpp>
#include <graft/rewrite.hpp>
#include <graft/tensor/ops.hpp>

namespace graft::detail {

struct ScatterWholeRows : OpRewritePattern<prim::Scatter> {
  LogicalResult match_and_rewrite(Op<prim::Scatter> op, PatternRewriter& rewriter) const {
    const auto flat = op->positions.defining_op<prim::Reshape>();
    if (!flat || op->input.typed().rank() != 1) return rewriter.decline("it has no rows to find");
    const Shape& dims = flat->input.typed().dims;
    for (std::size_t axis = 0; axis < dims.size(); ++axis) {
      const DimExpr width = element_count(std::span(dims).subspan(axis));
      if (width.is_constant() && width.value() > 1 &&
          floor_mod(op->input.typed().dims[0], width) == 0 &&
          moves_rows(op->positions, width.value()))
        return rewriter.replace(op, by_rows(op, width));
    }
    return rewriter.decline("its positions are not consecutive");
  }

 private:
  /// Whether each run of `width` positions covers one whole row, in order.
  static bool moves_rows(Value positions, std::int64_t width) {
    Formulas formulas;
    if (formulas.count(positions).as_integer() == 0) return false;
    const loop::Expr row = formulas.axis("row", formulas.count(positions) / width);
    const loop::Expr column = formulas.axis("column", loop::index(formulas.pool(), width));
    std::size_t budget = 32;
    const loop::Expr at =
        element(formulas, positions, {row * width + column}, formulas.always(), budget);
    if (!at.is(ScalarOp::cast) || at[0].type() != loop::index_type) return false;
    const loop::Expr first = at[0] - column;
    return !first.uses(column) && (first % width).as_integer() == 0;
  }

  /// Returns the formula for an element of `x`, inlining at most `budget` ops.
  static loop::Expr element(Formulas& formulas, Value x, const loop::Exprs& at, loop::Expr guard,
                            std::size_t& budget) {
    const Operation op = x.defining_op();
    if (!op || op.interface<Fusible>() == nullptr || budget == 0)
      return Formulas::placeholder(0, x, at, guard);
    --budget;
    return formulas.element(op, at, guard,
                            [&](Value operand, const loop::Exprs& from, loop::Expr when) {
                              return element(formulas, operand, from, when, budget);
                            });
  }

  static Value by_rows(Op<prim::Scatter> op, DimExpr width) {
    ops::Builder b(Builder::before(op));
    return b.in_order([&] {
      const auto rows = [&](Value x) {
        return reshape(b(x), {floor_div(b(x).dim(0), width), width});
      };
      const ops::Expr firsts = select(rows(op->positions), 1, 0);
      const prim::Scatter whole{
          .input = rows(op->input),
          .positions = firsts / firsts.like(static_cast<double>(width.value())),
          .updates = rows(op->updates),
          .combiner = op->combiner};
      return ops::Exprs(reshape(b.create(whole), b(op->input).dims()));
    })[0];
  }
};

}  // namespace graft::detail
