// The queries that the planning passes make about steps. A step is a kernel launch or a library
// call.
#pragma once

#include <graft/lower/ops.hpp>
#include <graft/tensor/prim/sources.hpp>

namespace graft::detail {

inline bool is_product(Operation op) {
  return op.is<LibraryMatmulOp>() || op.is<LibraryConvOp>() || op.is<AttentionOp>();
}
inline bool is_step(Operation op) { return is_product(op) || op.is<JitKernelOp>(); }

/// Whether `op` only names constant data that the module holds.
inline bool is_data(Operation op) { return op.is<prim::Constant>() || op.is<CodedWeightsOp>(); }

/// Returns the constant that `value` is or aliases, or null.
inline Op<prim::Constant> constant_behind(Value value) {
  return unaliased(value).defining_op<prim::Constant>();
}

/// Whether `op` is a convolution or a matmul whose right operand is non-empty, has a static size,
/// and is shared by the whole batch.
inline bool can_take_packed_weights(Operation op) {
  if (op.is<LibraryConvOp>()) {
    const DimExpr count = tensor_type(op.operand(1)).element_count();
    return count.is_constant() && count != 0;
  }
  const auto matmul = op.as<LibraryMatmulOp>();
  if (!matmul || matmul->extents.size() < 3 || matmul->rhs_layout.size() < 3) return false;
  const auto layout = as_constants(matmul->rhs_layout);
  const auto matrix = as_constants(std::span(matmul->extents).last(2));
  return layout && matrix && std::ranges::min(*matrix) > 0 &&
         std::all_of(layout->begin() + 1, layout->end() - 2, [](auto s) { return s == 0; });
}

/// Whether the rows of all the matrices of `layout` are contiguous, and evenly spaced in order over
/// the whole of `tensor`.
inline bool has_evenly_spaced_rows(const Shape& extents, const Shape& layout, Value tensor) {
  std::optional<DimExpr> next;
  for (std::size_t i = extents.size() - 2; i-- > 0;) {
    if (extents[i] == 1) continue;
    if (next && layout[i + 1] != *next) return false;
    next = layout[i + 1] * extents[i];
  }
  return layout.back() == 1 && (!next || *next == tensor_type(tensor).element_count());
}

/// Whether each row of a step reads only its own contiguous slice of that operand.
inline bool is_read_by_rows(Operation op, std::size_t operand) {
  if (const auto kernel = op.as<JitKernelOp>())
    return std::ranges::count(kernel->by_rows, static_cast<std::int64_t>(operand)) != 0;
  if (const auto heads = op.as<AttentionOp>(); heads && operand == 3) {
    const std::span<const DimExpr> mask = std::span(heads->layouts).last(4);
    return mask[0] == 0 && mask[3] * *rows_of(op) == heads->mask.typed().element_count() &&
           (heads->extents[0] == 1 || mask[1] == mask[3] * heads->extents[2]);
  }
  const auto matmul = op.as<LibraryMatmulOp>();
  return matmul && operand == 0 &&
         has_evenly_spaced_rows(matmul->extents, matmul->lhs_layout, matmul->lhs);
}

/// Whether each row of a step writes one contiguous slice of `result`, with the slices in row
/// order.
inline bool is_written_by_rows(Value result) {
  const Operation op = result.defining_op();
  if (const auto matmul = op.as<LibraryMatmulOp>())
    return has_evenly_spaced_rows(matmul->extents, matmul->output_layout, result);
  return is_product(op) || is_read_by_rows(op, op.num_operands() + result.index());
}

}  // namespace graft::detail
