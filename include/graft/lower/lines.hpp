// Helpers that the kernels of scans, sorts and scatters share on every target. A line is the
// elements of a tensor along one axis, with the other indices fixed.
#pragma once

#include <graft/loop/sort.hpp>
#include <graft/lower/draft.hpp>
#include <graft/tensor/prim/compute.hpp>

namespace graft::loop::detail {

using graft::detail::KernelDraft;

/// Views a tensor as [outer, length, inner], which is `outer * inner` lines along `axis`.
struct Lines {
  Expr outer, length, inner;

  Lines(KernelDraft& draft, Value value, std::int64_t axis) {
    const Exprs& extents = draft.formulas.extents(value);
    outer = draft.formulas.product({extents.begin(), extents.begin() + axis});
    length = extents[axis];
    inner = draft.formulas.product({extents.begin() + axis + 1, extents.end()});
  }
  Expr count() const { return outer * inner; }
  Line operator[](Expr number) const {
    return {number / inner * inner * length + number % inner, inner, length};
  }
};

/// Returns the initial total for a scan of the buffer `in`. Floats use f64, which keeps a long sum
/// accurate.
inline Expr scan_identity(const prim::Scan& op, Expr in) {
  const Type wide = is_float(in.type().element) ? Type{ElementType::f64} : in.type();
  return constant(in.pool(), wide, op.product ? 1 : -0.0);
}

/// The buffers of a scatter. The constructor also appends a copy of `in` to `out` to the draft.
struct ScatterParts {
  Expr in, positions, updates, out;
  Expr rows, width;  ///< The shape of `out`, as a matrix.

  ScatterParts(const prim::Scatter& op, KernelDraft& draft)
      : in(draft.input(op.input)),
        positions(draft.input(op.positions)),
        updates(draft.input(op.updates)),
        out(draft.output(op.output)),
        rows(Lines(draft, op.input, 0).length),
        width(Lines(draft, op.input, 0).inner) {
    draft.formulas.checkers.push_back(op.output.defining_op());
    if (out.extent().as_integer() == 0) return;
    const Expr each = make_axis("i", out.extent());
    draft.func().body.emplace_back(
        Space{{each}, {}, {{out, each, load(in, each), draft.formulas.always()}}});
  }

  /// Returns the destination row of update `i`, with a bounds check.
  Expr row_of(Expr i, Expr guard) const {
    return checked(load(positions, i, guard), rows, guard, 1);
  }
};

}  // namespace graft::loop::detail
