// What a program is made of after lowering, beside constants, size checks and control flow.
#pragma once

#include <graft/tensor/prim/common.hpp>

namespace graft {

struct JitKernelOp {
  static constexpr OpSpec spec{
      "jit.kernel", pure,
      "Launches the program's loop function `kernel`. `checks` names the "
      "op behind each of its checks. With `rows` it has a task for each, and `by_rows` lists "
      "the buffers of which a task uses only its own row."};
  Operands<TensorType> inputs;
  String kernel;
  Shape sizes{};
  Array<String> checks{};
  Shape rows{};
  Axes by_rows{};
  Results<TensorType> outputs{};
  GRAFT_FIELDS(JitKernelOp, inputs, kernel, sizes, checks, rows, by_rows, outputs);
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
    if (count >= 3 && lhs_layout.size() == count && rhs_layout.size() == count &&
        output_layout.size() == count)
      return success();
    return context.error("needs three extents or more, and as many numbers in each layout");
  }
};

struct LibraryConvOp {
  static constexpr OpSpec spec{
      "jit.conv", pure,
      "A `prim.conv` whose input and result have their channels last. The "
      "result's type says how far the windows go. With `winograd` it takes the form F(2x2, 3x3)."};
  static constexpr std::int64_t most_spatial_axes = 3;
  Operand<TensorType> input, filter;
  std::int64_t groups;
  Axes steps, dilations, low;
  bool winograd = false;
  Result<TensorType> output;
  GRAFT_FIELDS(LibraryConvOp, input, filter, groups, steps, dilations, low, winograd, output);

  bool suits_winograd() const {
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
        y.dims[0] == x.dims[0] && fits(steps, 1) && fits(dilations, 1) && fits(low, 0);
    if (is_valid && (!winograd || suits_winograd())) return success();
    return context.error("cannot convolve ", input.type(), " with ", filter.type(), " into ",
                         output.type());
  }
};

struct AliasOp {
  static constexpr OpSpec spec{"jit.alias", pure, "The memory of `input`, under another shape."};
  Operand<TensorType> input;
  Result<TensorType> output;
  GRAFT_FIELDS(AliasOp, input, output);
};

}  // namespace detail

/// For `context.load`. Beside `jit.kernel` it has the library calls and `jit.alias`.
using JitDialect =
    Dialect<JitKernelOp, detail::LibraryMatmulOp, detail::LibraryConvOp, detail::AliasOp>;

namespace detail {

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
