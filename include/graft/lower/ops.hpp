// What a program is made of after lowering, beside constants, size checks and control flow.
#pragma once

#include <graft/tensor/prim/common.hpp>

namespace graft {

struct JitKernelOp {
  static constexpr OpSpec spec{"jit.kernel", pure,
                               "Launches the program's loop function `kernel`. `checks` names the "
                               "op behind each of its index checks."};
  Operands<TensorType> inputs;
  String kernel;
  Shape sizes{};
  Array<String> checks{};
  Results<TensorType> outputs{};
  GRAFT_FIELDS(JitKernelOp, inputs, kernel, sizes, checks, outputs);
};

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

struct AliasOp {
  static constexpr OpSpec spec{"jit.alias", pure, "The memory of `input`, under another shape."};
  Operand<TensorType> input;
  Result<TensorType> output;
  GRAFT_FIELDS(AliasOp, input, output);
};

using JitDialect = Dialect<JitKernelOp, LibraryMatmulOp, AliasOp>;

}  // namespace graft
