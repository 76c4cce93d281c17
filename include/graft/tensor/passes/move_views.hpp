// Patterns on views that cannot be written as rules, because they match any number of operands or
// any op.
//
//   add(broadcast(a), broadcast(b))   =>   broadcast(add(a, b))
//   gather(x, iota(n))                =>   slice(x, 0, n)
#pragma once

#include <graft/tensor/passes/fold.hpp>

namespace graft::detail {

/// Replaces a gather by a slice and a broadcast, if each of its index operands is a splat or an
/// iota.
struct GatherToSlice : OpRewritePattern<prim::Gather> {
  LogicalResult match_and_rewrite(Op<prim::Gather> op, PatternRewriter& rewriter) const {
    const prim::Gather gather = *op;
    const Shape& input = gather.input.typed().dims;
    const Shape& result = gather.output.typed().dims;
    Dims starts(input.size(), 0);
    Dims sliced(input.size(), 1);
    Dims kept;
    Ints axes;
    for (std::size_t i = 0, next = 0; i < input.size(); ++i) {
      std::optional<std::int64_t> axis = gather.sources[i];
      if (*axis < 0) {
        const Value index = gather.indices[next++];
        const auto number = splat_value(index);
        axis = iota_axis(index, gather.first_axis);
        if (!axis && (!number || !is_signed_integer(number->type)))
          return rewriter.decline("the indices are not regular");
        if (number) starts[i] = to_integer(number->type, number->bits);
        if (starts[i].value() < 0) starts[i] = starts[i] + input[i];
      }
      if (axis) {
        axes.push_back(*axis);
        sliced[i] = result[*axis];
        kept.push_back(sliced[i]);
      }
      if (!provably_le(0, starts[i]) || !provably_le(starts[i] + sliced[i], input[i])) {
        return rewriter.decline("an index may be out of range");
      }
    }
    if (!are_ascending_axes(axes, std::ssize(result))) return rewriter.decline("it reorders axes");
    const Value slice = rewriter.create(prim::Slice{
        .input = gather.input, .starts = starts, .steps = Ints(input.size(), 1), .shape = sliced});
    const Value packed = rewriter.create(prim::Reshape{.input = slice, .shape = kept});
    return rewriter.replace(op, prim::Broadcast{.input = packed, .axes = axes, .shape = result});
  }

 private:
  /// If `index` is an iota, perhaps broadcast, returns the axis of the result along which it
  /// counts.
  static std::optional<std::int64_t> iota_axis(Value index, std::int64_t first_axis) {
    const auto broadcast = index.defining_op<prim::Broadcast>();
    const auto iota = (broadcast ? Value(broadcast->input) : index).defining_op<prim::Iota>();
    if (!iota || iota->type != ElementType::i64) return std::nullopt;
    const std::int64_t axis = broadcast ? broadcast->axes[0] : 0;
    return tensor_type(index).dims[axis] == iota->size ? std::optional(first_axis + axis)
                                                       : std::nullopt;
  }
};

/// Moves a broadcast that all operands share after an elementwise op, which then has less to
/// compute.
struct SinkBroadcast : InterfaceRewritePattern<Fusible> {
  LogicalResult match_and_rewrite(Operation op, PatternRewriter& rewriter) const {
    const auto* elementwise = op.interface<Elementwise>();
    if (elementwise == nullptr && !op.is<prim::Cast>())
      return rewriter.decline("it is not elementwise");
    Op<prim::Broadcast> shared;
    for (const Value operand : op.operands()) {
      if (splat_value(operand)) continue;
      const auto broadcast = operand.defining_op<prim::Broadcast>();
      if (!broadcast || (shared && (broadcast->axes != shared->axes ||
                                    broadcast->input.typed().dims != shared->input.typed().dims))) {
        return rewriter.decline("its operands are not broadcast alike");
      }
      shared = broadcast;
    }
    if (!shared) return rewriter.decline("nothing is broadcast");
    if (may_divide_by_zero(op) && !provably_le(1, element_count(shared->shape)))
      return rewriter.decline("it might fail for a result that is empty");

    const Shape& dims = shared->input.typed().dims;
    ValueMap narrow;
    for (const Value operand : op.operands()) {
      const auto number = splat_value(operand);
      narrow.map(operand, number
                              ? Value(rewriter.create(prim::Splat{.value = *number, .shape = dims}))
                              : operand.defining_op().operand(0));
    }
    const Value result = rewriter.clone(op, narrow).result();
    result.set_type(rewriter.type(TensorType{tensor_type(result).element, dims}));
    return rewriter.replace(
        op, prim::Broadcast{.input = result, .axes = shared->axes, .shape = shared->shape});
  }
};

}  // namespace graft::detail
