// Verifies that a launch's operands, results and sizes match the loop function that it calls.
#pragma once

#include <graft/loop/as_dim.hpp>
#include <graft/lower/kernels.hpp>
#include <graft/shape/tensor_type.hpp>

namespace graft::detail {

/// Reports an error on `op` unless it matches `func`. `rows` is empty, or holds the number of tasks
/// that the function must have.
[[gnu::noinline]] inline LogicalResult check_launch(Operation op, const loop::Func& func,
                                                    std::span<const DimExpr> sizes,
                                                    std::span<const DimExpr> rows) {
  const auto count = [&](loop::Role role) -> std::size_t {
    return std::ranges::count(func.buffers, role, &loop::Expr::role);
  };
  if (count(loop::Role::input) != op.num_operands() ||
      count(loop::Role::output) != op.num_results() || func.sizes.size() != sizes.size()) {
    return op.error("does not match @", func.name, ", which has ", count(loop::Role::input),
                    " inputs, ", count(loop::Role::output), " outputs and ", func.sizes.size(),
                    " sizes");
  }
  const auto differs = [&](loop::Expr e, DimExpr wanted) {
    const std::optional<DimExpr> dim = as_dim(e, func.sizes, sizes);
    return dim && *dim != wanted && !wanted.overflowed();
  };
  for (std::size_t i = 0; i < op.num_operands() + op.num_results(); ++i) {
    const bool is_input = i < op.num_operands();
    const Value value = is_input ? op.operand(i) : op.result(i - op.num_operands());
    const loop::Expr buffer = func.buffers[i];
    if (buffer.role() != (is_input ? loop::Role::input : loop::Role::output) ||
        buffer.type().element != tensor_type(value).element ||
        differs(buffer.extent(), tensor_type(value).element_count())) {
      return op.error("has ", value.type(), " for buffer #", i, " of @", func.name, ", which is ",
                      loop::to_string(buffer.type()), '[', loop::to_string(buffer.extent()), ']');
    }
  }
  if (rows.empty() || func.body.empty()) return success();
  const loop::For* tasks = func.body[0].as<loop::For>();
  if (func.body.size() == 1 && tasks != nullptr && tasks->parallel &&
      !differs(tasks->extent, rows[0]))
    return success();
  return op.error("needs @", func.name, " to be one parallel loop over ", rows[0], " rows");
}

}  // namespace graft::detail
