// Finds strides with which a library can multiply operands in place, so that the transposes,
// broadcasts and reshapes around a matmul cost nothing.
//
//   prim.matmul %a, transpose(%b)   =>   jit.matmul %a, %b {rhs_layout = [0, 1, K]}
#pragma once

#include <graft/loop/axes.hpp>
#include <graft/lower/ops.hpp>
#include <graft/lower/viewed.hpp>
#include <graft/tensor/prim/compute.hpp>

namespace graft::detail {

class MatmulLayouts {
 public:
  /// Neither the result of `op` nor its operands may be statically empty.
  explicit MatmulLayouts(Op<prim::Matmul> op) : replaced_(op) {
    const loop::Exprs& extents = formulas_.extents(op->output);
    for (std::size_t i = 0; i + 2 < extents.size(); ++i)
      batch_.push_back(loop::make_axis("b", extents[i]));
    m_ = loop::make_axis("m", extents[extents.size() - 2]);
    n_ = loop::make_axis("n", extents.back());
    k_ = loop::make_axis("k", formulas_.extents(op->lhs).back());
    matrices_ = {matrix(op->lhs, m_, k_), matrix(op->rhs, k_, n_), matrix(op->output, m_, n_)};
    look_through_views(matrices_[0]);
    look_through_views(matrices_[1]);
    write_permuted();
    simplify_batch();
  }

  /// Returns the op that the call replaces: the matmul, or the transpose after it if that is folded
  /// in.
  Operation replaced() const { return replaced_; }

  LibraryMatmulOp call() const {
    Dims extents;
    for (const loop::Expr axis : batch_) extents.push_back(*formulas_.dim(axis.extent()));
    for (const loop::Expr axis : {m_, k_, n_}) extents.push_back(*formulas_.dim(axis.extent()));
    return {.lhs = matrices_[0].value,
            .rhs = matrices_[1].value,
            .extents = extents,
            .lhs_layout = layout(matrices_[0], batch_).value(),
            .rhs_layout = layout(matrices_[1], batch_).value(),
            .output_layout = layout(matrices_[2], batch_).value(),
            .output = matrices_[2].value.type()};
  }

 private:
  struct Matrix {
    Value value;
    loop::Exprs at;
    loop::Expr position, row, column;
    bool is_plain = false;  // It is dense and row-major, so its strides need no proof.
  };

  Matrix matrix(Value value, loop::Expr row, loop::Expr column) {
    loop::Exprs at = batch_;
    at.insert(at.end(), {row, column});
    for (loop::Expr& axis : at) {
      if (axis.extent().as_integer() == 1) axis = loop::index(formulas_.pool(), 0);
    }
    return {value, at, formulas_.position(value, at), row, column, true};
  }

  /// Whether `stride >= extent` whenever `value` has elements.
  bool spans(loop::Expr stride, loop::Expr extent, Value value) const {
    if (loop::detail::never_negative(loop::detail::to_poly(stride - extent))) return true;
    // A stride that divides the element count of a non-empty tensor has no factor of 0.
    const loop::detail::Poly product = loop::detail::to_poly(stride);
    const auto step = formulas_.dim(stride);
    if (!step || product.terms().size() != 1 ||
        !divide_exactly(tensor_type(value).element_count(), *step))
      return false;
    loop::detail::Substitution at_least_one;
    for (const loop::Expr size : product.terms()[0].factors) at_least_one.add(size, size + 1);
    return loop::detail::never_negative(loop::detail::to_poly(at_least_one(stride - extent)));
  }

  /// Returns the offset and strides of `x`, or nothing if BLAS cannot express its layout.
  std::optional<Dims> layout(const Matrix& x, const loop::Exprs& batch) const {
    loop::Exprs axes = batch;
    axes.insert(axes.end(), {x.row, x.column});
    loop::Exprs numbers{x.position};
    for (const loop::Expr axis : axes) {
      const loop::Expr stride = loop::detail::stride_of(x.position, axis);
      if (!stride || (loop::detail::range_of(stride).low < 0 && !x.is_plain)) return std::nullopt;
      numbers[0] = numbers[0] - stride * axis;
      numbers.push_back(stride);
    }
    loop::Expr& row_stride = numbers[numbers.size() - 2];
    loop::Expr& column_stride = numbers.back();
    const loop::Expr one = loop::index(formulas_.pool(), 1);
    if (x.column.extent() == one) column_stride = one;
    if (x.row.extent() == one) row_stride = column_stride == one ? x.column.extent() : one;
    if (!(column_stride == one && spans(row_stride, x.column.extent(), x.value)) &&
        !(row_stride == one && spans(column_stride, x.row.extent(), x.value))) {
      return std::nullopt;
    }
    Dims dims;
    for (const loop::Expr number : numbers) {
      const auto dim = formulas_.dim(number);
      if (!dim) return std::nullopt;
      dims.push_back(*dim);
    }
    return dims;
  }

  /// If `x` is the result of a view, returns the same matrix in terms of the view's operand.
  std::optional<Matrix> source_of(const Matrix& x) {
    const Operation op = x.value.defining_op();
    if (!op || op.num_operands() != 1 || !character_of(formulas_, op).is_free) return std::nullopt;
    const loop::Exprs at = operand_index(formulas_, op, x.at);
    return Matrix{op.operand(0), at, formulas_.position(op.operand(0), at), x.row, x.column};
  }

  /// Returns a Space over the batch axes whose stores hold the three matrices' positions. The axes
  /// are split until the positions are linear in them, if possible.
  loop::Space batch_space(const std::array<Matrix, 3>& matrices) const {
    loop::Space space{batch_};
    for (const Matrix& x : matrices) space.stores.push_back({{}, x.position, x.position, {}});
    loop::detail::drop_unit_axes(space);
    while (loop::detail::split_one_axis(space)) {
    }
    loop::detail::join_axes(space, space.parallel, "b");
    return space;
  }

  bool all_have_layouts(std::array<Matrix, 3> matrices) const {
    const loop::Space space = batch_space(matrices);
    for (std::size_t i = 0; i < matrices.size(); ++i) matrices[i].position = space.stores[i].index;
    return std::ranges::all_of(
        matrices, [&](const Matrix& x) { return layout(x, space.parallel).has_value(); });
  }

  /// Moves `x` back to the earliest value in its chain of views at which all layouts are valid.
  void look_through_views(Matrix& x) {
    constexpr std::size_t longest_chain = 16;
    std::vector<Matrix> chain{x};
    while (chain.size() < longest_chain) {
      auto source = source_of(chain.back());
      if (!source) break;
      chain.push_back(std::move(*source));
    }
    for (x = chain.back(); chain.size() > 1 && !all_have_layouts(matrices_); x = chain.back())
      chain.pop_back();
  }

  /// If the result's only use is a transpose that keeps the last axis, folds it into the output
  /// layout.
  void write_permuted() {
    Matrix& c = matrices_[2];
    if (!c.value.has_one_use()) return;
    const Operation view = (*c.value.uses().begin()).user();
    if (view.interface<Fusible>() == nullptr ||
        tensor_type(view.result()).rank() != std::ssize(c.at))
      return;
    const loop::Exprs& point = formulas_.every_point(view.result());
    const auto read = source_of({view.result(), point, {}, m_, n_});
    if (!read || !std::ranges::is_permutation(point, read->at) || point.back() != read->at.back() ||
        formulas_.count(view.result()) != formulas_.count(c.value)) {
      return;
    }
    loop::Exprs at;
    for (const loop::Expr axis : point)
      at.push_back(c.at[std::ranges::find(read->at, axis) - read->at.begin()]);
    const Matrix plain =
        std::exchange(c, {view.result(), at, formulas_.position(view.result(), at), m_, n_});
    if (all_have_layouts(matrices_)) {
      replaced_ = view;
    } else {
      c = plain;
    }
  }

  /// Minimises the number of batch axes. One that only stacks rows, and shares one right operand,
  /// is merged into M.
  void simplify_batch() {
    loop::Space space = batch_space(matrices_);
    batch_ = space.parallel;
    for (std::size_t i = 0; i < matrices_.size(); ++i)
      matrices_[i].position = space.stores[i].index;
    if (batch_.empty() || matrices_[1].position.uses(batch_.back())) return;

    space.parallel = {batch_.back(), m_};
    loop::detail::drop_unit_axes(space);
    loop::detail::join_axes(space, space.parallel, "m");
    if (space.parallel.size() != 1) return;
    std::array<Matrix, 3> stacked = matrices_;
    const loop::Exprs outer(batch_.begin(), batch_.end() - 1);
    for (const int i : {0, 2}) {
      stacked[i].position = space.stores[i].index;
      stacked[i].row = space.parallel[0];
      if (!layout(stacked[i], outer)) return;
    }
    matrices_ = stacked;
    batch_ = outer;
    m_ = space.parallel[0];
  }

  Formulas formulas_;
  Operation replaced_;
  loop::Exprs batch_;
  loop::Expr m_, n_, k_;
  std::array<Matrix, 3> matrices_;  // The left operand, the right operand and the output.
};

}  // namespace graft::detail
