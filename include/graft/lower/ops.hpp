// The `jit` dialect: the ops that remain after lowering, besides constants, size checks and control
// flow.
#pragma once

#include <graft/lower/cache_ops.hpp>
#include <graft/lower/check_launch.hpp>
#include <graft/lower/library_ops.hpp>

namespace graft {

/// The op `jit.kernel`: launches a `kernel.func` on tensors.
struct JitKernelOp {
  static constexpr OpSpec spec{
      "jit.kernel", pure,
      "Launches the `kernel.func` called `kernel`. `checks` names the "
      "op behind each of its checks. With `rows` it has a task for each, and `by_rows` lists "
      "the buffers of which a task uses only its own row."};
  using Interfaces = Implements<SymbolUser>;
  Operands<TensorType> inputs;
  String kernel;
  Shape sizes{};
  Array<String> checks{};
  Shape rows{};
  Axes by_rows{};
  Results<TensorType> outputs{};
  GRAFT_FIELDS(JitKernelOp, inputs, kernel, sizes, checks, rows, by_rows, outputs);

  /// Checks the launch against its kernel. A missing kernel is an error only when the module is
  /// built, because text printed by release 0.1 has no kernels.
  LogicalResult verify_symbols(Operation op, SymbolTables& tables) const {
    const auto callee = tables.lookup(op, kernel).as<kernel::Func>();
    if (!callee || callee->body.size() == 0 || callee->body.fault()) return success();
    const auto is_tensor = [](Type type) { return type.is<TensorType>(); };
    if (!std::ranges::all_of(op.operands().types(), is_tensor) ||
        !std::ranges::all_of(op.results().types(), is_tensor))
      return success();  // The op's own verifier reports that.
    return detail::check_launch(op, *callee->body, sizes, rows);
  }
};

namespace detail {

struct AliasOp {
  static constexpr OpSpec spec{"jit.alias", pure, "The memory of `input`, under another shape."};
  Operand<TensorType> input;
  Result<TensorType> output;
  GRAFT_FIELDS(AliasOp, input, output);

  LogicalResult verify(InferContext& context) const {
    if (input.typed().element == output.typed().element &&
        input.typed().element_count() == output.typed().element_count())
      return success();
    return context.error("cannot take ", input.type(), " for ", output.type());
  }
};

}  // namespace detail

/// The ops of the `jit` dialect, to pass to `context.load`: `jit.kernel`, the library calls, the
/// cache ops and `jit.alias`.
using JitDialect =
    Dialect<JitKernelOp, detail::LibraryMatmulOp, detail::LibraryConvOp, detail::AttentionOp,
            detail::CodedWeightsOp, detail::AppendOp, detail::CacheOp, detail::AliasOp>;

namespace detail {

inline Value unaliased(Value value) {
  while (value.defining_op().is<AliasOp>()) value = value.defining_op().operand(0);
  return value;
}

/// Returns the number of rows of a launch or library call that can compute any row on its own.
/// Returns nothing for any other op, or for null.
inline std::optional<DimExpr> rows_of(Operation op) {
  if (const auto matmul = op.as<LibraryMatmulOp>()) {
    const Shape extents = matmul->extents;
    return element_count(std::span(extents).first(extents.size() - 2));
  }
  if (op.is<LibraryConvOp>()) {
    const Shape& dims = tensor_type(op.result()).dims;
    return element_count(std::span(dims).first(dims.size() - 1));
  }
  if (const auto heads = op.as<AttentionOp>()) return heads->extents[0] * heads->extents[2];
  const auto kernel = op.as<JitKernelOp>();
  return kernel && !kernel->rows.empty() ? std::optional(kernel->rows[0]) : std::nullopt;
}

}  // namespace detail

}  // namespace graft
