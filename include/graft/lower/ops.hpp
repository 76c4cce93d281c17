// What a program is made of after lowering, beside constants, size checks and control flow.
#pragma once

#include <graft/lower/check_launch.hpp>
#include <graft/tensor/prim/common.hpp>

namespace graft {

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

  /// The text that release 0.1 printed has no kernels, so a missing one stops only a build.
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

struct LibraryMatmulOp {
  static constexpr OpSpec spec{
      "jit.matmul", pure,
      "Multiplies matrices where they lie. `extents` is [batch..., M, K, N]. A layout is an "
      "offset, the "
      "batch strides, the row stride and the column stride, all in elements."};
  Operand<TensorType> lhs, rhs;
  Shape extents, lhs_layout, rhs_layout, output_layout;
  Result<TensorType> output;
  GRAFT_FIELDS(LibraryMatmulOp, lhs, rhs, extents, lhs_layout, rhs_layout, output_layout, output);

  LogicalResult verify(InferContext& context) const {
    const std::size_t count = extents.size();
    if (count < 3 || lhs_layout.size() != count || rhs_layout.size() != count ||
        output_layout.size() != count)
      return context.error("needs three extents or more, and as many numbers in each layout");
    const ElementType type = lhs.typed().element, result = output.typed().element;
    if (rhs.typed().element != type ||
        (result != type && !(is_half(type) && result == ElementType::f32)))
      return context.error("cannot multiply ", lhs.type(), " by ", rhs.type(), " into ",
                           output.type());
    const DimExpr m = extents[count - 3], k = extents[count - 2], n = extents[count - 1];
    if (leaves(lhs, lhs_layout, m, k) || leaves(rhs, rhs_layout, k, n) ||
        leaves(output, output_layout, m, n))
      return context.error("has a layout that does not fit its tensor");
    return success();
  }

  /// Whether matrices of that size are sure to reach outside `tensor`.
  bool leaves(Value tensor, const Shape& layout, DimExpr rows, DimExpr columns) const {
    const auto is_negative = [](DimExpr dim) { return dim.bounds().high < 0; };
    if (std::ranges::any_of(layout, is_negative) || std::ranges::any_of(extents, is_negative))
      return true;
    if (!as_constants(extents) || std::ranges::count(extents, DimExpr(0)) != 0) return false;
    const std::size_t batch = extents.size() - 3;
    DimExpr last = layout[0] + (rows - 1) * layout[batch + 1] + (columns - 1) * layout[batch + 2];
    for (std::size_t i = 0; i < batch; ++i) last = last + (extents[i] - 1) * layout[i + 1];
    return last.overflowed() || provably_le(tensor_type(tensor).element_count(), last);
  }
};

struct LibraryConvOp {
  static constexpr OpSpec spec{
      "jit.conv", pure,
      "A `prim.conv` whose input and result have their channels last. The "
      "result's type says how far the windows go. With `winograd` it takes the form F(2x2, 3x3), "
      "and with `direct` it reads its input in place. Otherwise it gathers the windows."};
  static constexpr std::int64_t most_spatial_axes = 3, deepest_direct = 384;
  Operand<TensorType> input, filter;
  std::int64_t groups;
  Axes steps, dilations, low;
  bool winograd = false;
  Flag<"direct"> direct{};
  Result<TensorType> output;
  GRAFT_FIELDS(LibraryConvOp, input, filter, groups, steps, dilations, low, winograd, direct,
               output);

  /// How many products each output sums.
  DimExpr depth() const { return element_count(std::span(filter.typed().dims).subspan(1)); }
  /// Whether each channel makes its own output, and they fill the widest vector.
  bool is_depthwise() const {
    return filter.typed().dims[0] == groups && filter.typed().dims[1] == 1 && groups >= 16;
  }
  bool allows_direct() const {
    return filter.typed().is_static() && (is_depthwise() || depth().value() <= deepest_direct);
  }
  bool allows_winograd() const {
    const TensorType& w = filter.typed();
    const auto is_wide = [](DimExpr channels) {
      return channels.is_constant() && channels.value() >= 16 && channels.value() % 8 == 0;
    };
    return w.element == ElementType::f32 && w.rank() == 4 && groups == 1 && is_wide(w.dims[0]) &&
           is_wide(w.dims[1]) && w.dims[2] == 3 && w.dims[3] == 3 &&
           steps.to_vector() == Ints{1, 1} && dilations.to_vector() == Ints{1, 1};
  }

  LogicalResult verify(InferContext& context) const {
    const TensorType& x = input.typed();
    const TensorType& w = filter.typed();
    const TensorType& y = output.typed();
    const auto fits = [&](const Axes& list, int least) {
      return std::ssize(list) == x.rank() - 2 && are_modest(list, least);
    };
    const bool is_valid =
        x.rank() >= 3 && x.rank() <= 2 + most_spatial_axes && w.rank() == x.rank() &&
        y.rank() == x.rank() && (x.element == ElementType::f32 || x.element == ElementType::f64) &&
        w.element == x.element && y.element == x.element && are_modest({&groups, 1}, 1) &&
        x.dims.back() == w.dims[1] * groups && y.dims.back() == w.dims[0] &&
        floor_mod(w.dims[0], groups) == 0 && y.dims[0] == x.dims[0] && fits(steps, 1) &&
        fits(dilations, 1) && fits(low, 0);
    if (is_valid && (!winograd || allows_winograd()) && (!direct || (!winograd && allows_direct())))
      return success();
    return context.error("cannot convolve ", input.type(), " with ", filter.type(), " into ",
                         output.type());
  }
};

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

/// For `context.load`. Beside `jit.kernel` it has the library calls and `jit.alias`.
using JitDialect =
    Dialect<JitKernelOp, detail::LibraryMatmulOp, detail::LibraryConvOp, detail::AliasOp>;

namespace detail {

inline Value unaliased(Value value) {
  while (value.defining_op().is<AliasOp>()) value = value.defining_op().operand(0);
  return value;
}

/// How many rows a launch has, if it can be asked for any of them alone. `op` may be null.
inline std::optional<DimExpr> rows_of(Operation op) {
  if (const auto matmul = op.as<LibraryMatmulOp>()) {
    const Shape extents = matmul->extents;
    return element_count(std::span(extents).first(extents.size() - 2));
  }
  if (op.is<LibraryConvOp>()) {
    const Shape& dims = tensor_type(op.result()).dims;
    return element_count(std::span(dims).first(dims.size() - 1));
  }
  const auto kernel = op.as<JitKernelOp>();
  return kernel && !kernel->rows.empty() ? std::optional(kernel->rows[0]) : std::nullopt;
}

}  // namespace detail

}  // namespace graft
