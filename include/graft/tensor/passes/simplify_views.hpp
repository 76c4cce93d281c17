// Patterns that leave fewer views, or move a broadcast toward the outputs.
#pragma once

#include <graft/tensor/passes/fold.hpp>

namespace graft::detail {

/// A view that changes nothing.
struct DropIdentityView : InterfaceRewritePattern<Fusible> {
  LogicalResult match_and_rewrite(Operation op, PatternRewriter& rewriter) const {
    if (op.num_operands() == 0 || op.operand(0).type() != op.result().type())
      return rewriter.decline("the type changes");
    const auto all_are = [](const auto& list, int value) {
      return std::ranges::all_of(list, [&](auto x) { return x == value; });
    };
    bool is_identity = op.is<prim::Broadcast>() || op.is<prim::Reshape>() || op.is<prim::Cast>() ||
                       op.is<prim::Concat>();
    if (op.is<prim::Concat>()) is_identity = op.num_operands() == 1;
    if (const auto slice = op.as<prim::Slice>())
      is_identity = all_are(slice->starts, 0) && all_are(slice->steps, 1);
    if (const auto pad = op.as<prim::Pad>()) is_identity = all_are(pad->low, 0);
    if (const auto transpose = op.as<prim::Transpose>())
      is_identity = std::ranges::is_sorted(transpose->permutation);
    return is_identity ? rewriter.replace(op, op.operand(0))
                       : rewriter.decline("it moves elements");
  }
};

inline Ints composed(const Axes& table, const Axes& positions) {
  Ints result;
  for (const std::int64_t position : positions) result.push_back(table[position]);
  return result;
}

struct MergeBroadcasts : OpRewritePattern<prim::Broadcast> {
  LogicalResult match_and_rewrite(Op<prim::Broadcast> op, PatternRewriter& rewriter) const {
    const auto inner = op->input.defining_op<prim::Broadcast>();
    if (!inner) return rewriter.decline("its input is not a broadcast");
    return rewriter.replace(op, prim::Broadcast{.input = inner->input,
                                                .axes = composed(op->axes, inner->axes),
                                                .shape = op->shape});
  }
};

struct MergeTransposes : OpRewritePattern<prim::Transpose> {
  LogicalResult match_and_rewrite(Op<prim::Transpose> op, PatternRewriter& rewriter) const {
    const auto inner = op->input.defining_op<prim::Transpose>();
    if (!inner) return rewriter.decline("its input is not a transpose");
    return rewriter.replace(
        op, prim::Transpose{.input = inner->input,
                            .permutation = composed(inner->permutation, op->permutation)});
  }
};

/// The axes of `to` that those of `from` become, if `to` is `from` with extents of 1 added.
inline std::optional<Ints> axes_between_ones(const Shape& from, const Shape& to) {
  Ints axes;
  for (std::int64_t axis = 0; axis < std::ssize(to); ++axis) {
    if (axes.size() < from.size() && from[axes.size()] == to[axis]) {
      axes.push_back(axis);
    } else if (to[axis] != 1) {
      return std::nullopt;
    }
  }
  return axes.size() == from.size() ? std::optional(axes) : std::nullopt;
}

/// A reshape of a reshape is one. One that only adds extents of 1 is a broadcast, and so is one
/// that only drops those that a broadcast added.
struct SimplifyReshape : OpRewritePattern<prim::Reshape> {
  LogicalResult match_and_rewrite(Op<prim::Reshape> op, PatternRewriter& rewriter) const {
    const Shape& from = op->input.typed().dims;
    const auto broadcast = op->input.defining_op<prim::Broadcast>();
    if (op->input.defining_op<prim::Reshape>() ||
        (broadcast &&
         axes_between_ones(broadcast->input.typed().dims, from) == broadcast->axes.to_vector())) {
      return rewriter.update(op, &prim::Reshape::input, op->input.defining_op().operand(0));
    }
    if (const auto axes = axes_between_ones(from, op->shape)) {
      return rewriter.replace(
          op, prim::Broadcast{.input = op->input, .axes = *axes, .shape = op->shape});
    }
    const auto kept = broadcast ? axes_between_ones(op->shape, from) : std::nullopt;
    if (!kept || !std::ranges::includes(*kept, broadcast->axes))
      return rewriter.decline("it regroups elements");
    Ints axes;
    for (const std::int64_t axis : broadcast->axes)
      axes.push_back(std::ranges::find(*kept, axis) - kept->begin());
    return rewriter.replace(
        op, prim::Broadcast{.input = broadcast->input, .axes = axes, .shape = op->shape});
  }
};

struct MergeSlices : OpRewritePattern<prim::Slice> {
  LogicalResult match_and_rewrite(Op<prim::Slice> op, PatternRewriter& rewriter) const {
    const auto inner = op->input.defining_op<prim::Slice>();
    if (!inner) return rewriter.decline("its input is not a slice");
    Dims starts;
    Ints steps;
    for (std::size_t i = 0; i < op->steps.size(); ++i) {
      if (std::abs(op->steps[i]) >> 12 != 0 || std::abs(inner->steps[i]) >> 12 != 0)
        return rewriter.decline("a step is large");
      starts.push_back(inner->starts[i] + op->starts[i] * inner->steps[i]);
      if (starts.back().overflowed()) return rewriter.decline("a start is too large");
      steps.push_back(op->steps[i] * inner->steps[i]);
    }
    return rewriter.replace(
        op,
        prim::Slice{.input = inner->input, .starts = starts, .steps = steps, .shape = op->shape});
  }
};

/// A slice that lies within one operand of a concat reads that operand.
struct SliceOfConcat : OpRewritePattern<prim::Slice> {
  LogicalResult match_and_rewrite(Op<prim::Slice> op, PatternRewriter& rewriter) const {
    const auto concat = op->input.defining_op<prim::Concat>();
    if (!concat || op->steps[concat->axis] != 1)
      return rewriter.decline("it is no run of a concat");
    const std::int64_t axis = concat->axis;
    Dims starts = op->starts.to_vector();
    for (const Value part : concat.operands()) {
      const DimExpr extent = tensor_type(part).dims[axis];
      if (provably_le(0, starts[axis]) && provably_le(starts[axis] + op->shape[axis], extent)) {
        return rewriter.replace(
            op,
            prim::Slice{.input = part, .starts = starts, .steps = op->steps, .shape = op->shape});
      }
      starts[axis] = starts[axis] - extent;
    }
    return rewriter.decline("it spans operands");
  }
};

/// A gather whose indices are one constant each, or count along an axis, is a slice and a
/// broadcast.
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
        axis = counted_axis(index, gather.first_axis);
        if (!axis && (!number || !is_signed_integer(number->type)))
          return rewriter.decline("the indices are not regular");
        if (number) starts[i] = to_integer(number->type, number->bits);
        if (starts[i].value() < 0) starts[i] = starts[i] + input[i];
      }
      if (axis) {
        axes.push_back(*axis);
        kept.push_back(sliced[i] = result[*axis]);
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
  /// The axis of the result along which `index` is 0, 1, 2, ...
  static std::optional<std::int64_t> counted_axis(Value index, std::int64_t first_axis) {
    const auto broadcast = index.defining_op<prim::Broadcast>();
    const auto iota = (broadcast ? Value(broadcast->input) : index).defining_op<prim::Iota>();
    if (!iota || iota->type != ElementType::i64) return std::nullopt;
    const std::int64_t axis = broadcast ? broadcast->axes[0] : 0;
    return tensor_type(index).dims[axis] == iota->size ? std::optional(first_axis + axis)
                                                       : std::nullopt;
  }
};

/// Computes an elementwise op before the broadcast that all its operands share.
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
