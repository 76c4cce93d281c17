// The iteration space that the ops of one kernel share. A kernel has rows, and each row has points
// to reduce over. Both are flattened, so shapes that differ only by a reshape match.
#pragma once

#include <graft/fusion/formulas.hpp>

namespace graft::detail {

struct KernelShape {
  loop::Expr rows, row_length;
  loop::Expr row, column;  ///< The axes over those two extents, or 0 for an extent of 1.
  loop::Expr point;        ///< The flat position of (`row`, `column`) in the reductions' inputs.
  bool reduces = false;

  bool operator==(const KernelShape&) const = default;

  /// Returns the position at which the kernel computes a tensor of `count` elements: `row` if it
  /// has one for each row, `point` if it has one for each point, and otherwise null.
  loop::Expr position_for(loop::Expr count) const {
    return count == rows ? row : count == rows * row_length ? point : loop::Expr();
  }
};

/// Makes KernelShapes. Equal extents get the same axes, so the shapes can be compared with `==`.
class KernelShapes {
 public:
  explicit KernelShapes(Formulas& formulas) : formulas_(formulas) {}

  /// Returns the shape of a kernel that computes only `op`.
  KernelShape of(Operation op) {
    loop::Pool& pool = formulas_.pool();
    const loop::Expr rows = formulas_.count(op.result());
    KernelShape shape{rows, loop::index(pool, 1), flat(rows_, "i", rows), loop::index(pool, 0), {}};
    shape.point = shape.row;
    if (const auto* reduction = op.interface<Reduction>()) {
      const Reduced reduced = reduction->reduction(op);
      shape.row_length = formulas_.product(reduced_extents(reduced));
      shape.column = flat(columns_, "r", shape.row_length);
      shape.point = formulas_.position(reduced.input, input_point(op, shape));
      shape.reduces = true;
    }
    return shape;
  }

  /// Returns the index in the input of the reduction `op` at the shape's row and column.
  loop::Exprs input_point(Operation op, const KernelShape& shape) {
    const Reduced reduced = op.interface<Reduction>()->reduction(op);
    loop::Exprs at = loop::detail::delinearize(shape.row, formulas_.extents(op.result()));
    const loop::Exprs inner = loop::detail::delinearize(shape.column, reduced_extents(reduced));
    for (std::size_t i = 0; i < inner.size(); ++i)
      at.insert(at.begin() + reduced.axes[i], inner[i]);
    return at;
  }

 private:
  loop::Exprs reduced_extents(const Reduced& reduced) {
    loop::Exprs extents;
    for (const std::int64_t axis : reduced.axes)
      extents.push_back(formulas_.extents(reduced.input)[axis]);
    return extents;
  }
  loop::Expr flat(loop::detail::ExprMap<loop::Expr>& known, std::string_view stem,
                  loop::Expr extent) {
    loop::Expr& axis = known[extent];
    if (!axis) axis = formulas_.axis(stem, extent);
    return axis;
  }

  Formulas& formulas_;
  loop::detail::ExprMap<loop::Expr> rows_, columns_;
};

}  // namespace graft::detail
