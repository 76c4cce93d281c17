// Fuses a bias into a library matmul. A result in halves is then written to memory once, with no
// f32 intermediate.
//
//   %p = jit.matmul %a, %b : f32
//   %s = prim.add %p, broadcast(%bias)     =>   %y = jit.matmul %a, %b, %bias : f16
//   %y = prim.cast %s : f16
#pragma once

#include <graft/lower/ops.hpp>
#include <graft/lower/viewed.hpp>
#include <graft/rewrite.hpp>

namespace graft::detail {

struct FuseMatmulBias : OpRewritePattern<LibraryMatmulOp> {
  bool strict_math = false;

  LogicalResult match_and_rewrite(Op<LibraryMatmulOp> op, PatternRewriter& rewriter) const {
    if (op->bias || !op->can_take_bias()) return rewriter.decline("it can take no bias");
    const ElementType type = op->lhs.typed().element;
    const DimExpr columns = op->extents[2];
    const Value product = past_reshapes(op.result());
    const Operation add = only_user(product);
    if (!add.is<prim::Add>() || op->output_layout.to_vector() != Dims{0, columns, 1})
      return rewriter.decline("nothing is added to its rows");
    const bool is_wide = tensor_type(product).element != type;
    const Operation last = is_wide ? only_user(past_reshapes(add.result())) : add;
    if (is_wide && (!last.is<prim::Cast>() || tensor_type(last.result()).element != type))
      return rewriter.decline("its sums are needed as f32");
    if (!is_wide && is_half(type) && strict_math)
      return rewriter.decline("its sums are rounded before the bias is added");

    const Value row = broadcast_row(add.operand(add.operand(0) == product ? 1 : 0), columns);
    rewriter.set_insertion_point(InsertionPoint::before(last));
    const Value bias = row ? narrowed(row, type, rewriter) : Value();
    if (!bias) return rewriter.decline("what is added is no row of its type");
    LibraryMatmulOp fused = *op;
    fused.bias = bias;
    fused.output = last.result().type();
    return rewriter.replace(last, fused);
  }

 private:
  static Operation only_user(Value x) {
    return x.has_one_use() ? (*x.uses().begin()).user() : Operation();
  }
  static Value past_reshapes(Value x) {
    while (only_user(x).is<prim::Reshape>()) x = only_user(x).result();
    return x;
  }

  /// If `x` broadcasts a vector of length `columns` to each of its rows, returns that vector.
  /// Otherwise returns null.
  static Value broadcast_row(Value x, DimExpr columns) {
    const auto spread = x.defining_op<prim::Broadcast>();
    const bool holds = spread && spread->input.typed().dims.to_vector() == Dims{columns} &&
                       spread->shape.back() == columns &&
                       spread->axes[0] + 1 == tensor_type(x).rank();
    return holds ? Value(spread->input) : Value();
  }

  /// Returns `row` converted to `type`, or null unless the conversion is known to be exact.
  static Value narrowed(Value row, ElementType type, Builder& b) {
    const Operation source = row.defining_op();
    if (tensor_type(row).element == type) return row;
    if (source.is<prim::Cast>() && tensor_type(source.operand(0)).element == type)
      return source.operand(0);
    const auto constant = source.as<prim::Constant>();
    if (!constant) return {};
    const Tensor wide = constant->tensor(), narrow = reference::cast(wide, type);
    const Tensor back = reference::cast(narrow, wide.type());
    if (!std::equal(wide.data(), wide.data() + wide.byte_size(), back.data())) return {};
    return b.create(prim::Constant::of(b.context(), narrow));
  }
};

}  // namespace graft::detail
