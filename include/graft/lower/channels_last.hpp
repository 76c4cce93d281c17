// Converts convolutions to the channels-last (NHWC) layout, and propagates it from one to the next.
//
//   conv(relu(conv(x)))   =>   to_nchw(jit.conv(relu(jit.conv(to_nhwc(x)))))
//
// A convolution becomes a transpose, a `jit.conv` and a transpose back. That last transpose sinks
// past the ops that work in any layout, until it meets the next convolution's first and they
// cancel. Views are left alone: they cost nothing in any layout.
#pragma once

#include <graft/lower/ops.hpp>
#include <graft/tensor/passes/decompose.hpp>
#include <graft/tensor/prim.hpp>

namespace graft::detail {

class ChannelsLast {
 public:
  explicit ChannelsLast(const Target& target)
      : has_integer_products_(target.kind.has_integer_products),
        generates_(target.kind.has_warps) {}

  /// Returns whether anything changed. It leaves the transposes for `prim_simplifications` to
  /// cancel.
  bool run(Operation root) {
    root.walk<prim::Conv>([this](Op<prim::Conv>) { ++convolutions_left_; });
    rewrite_all(root);
    return changed_;
  }

 private:
  void rewrite_all(Operation root) {
    root.walk([this](Operation op) {
      if (const auto conv = op.as<prim::Conv>()) {
        rewrite(conv);
        --convolutions_left_;
        return;
      }
      // The model itself may transpose to channels last, for a layer norm, and back. At rank 3 both
      // directions are the same permutation.
      if (const auto back = op.as<prim::Transpose>();
          back && changed_ && !is_nhwc(back->input) && back->permutation.size() > 2 &&
          back->permutation.to_vector() ==
              inverse(channel_last_order(back->output.typed().rank()))) {
        nhwc_[op.result()] = true;
      }
      if (std::ranges::none_of(op.operands(), [this](Value x) { return is_nhwc(x); })) return;
      if (const auto reduce = op.as<prim::Reduce>()) return rewrite(reduce);
      if (op.interface<Fusible>() != nullptr) rewrite_fusible(op);
    });
  }

  /// Whether `x` comes from a cast through a few elementwise ops and transposes, as a dequantised
  /// tensor does.
  static bool is_widened(Value x) {
    constexpr int most_steps = 6;
    for (int step = 0; step < most_steps; ++step) {
      const Operation op = x.defining_op();
      if (op.is<prim::Cast>()) return true;
      if (!op || (op.interface<Elementwise>() == nullptr && !op.is<prim::Transpose>())) break;
      x = op.operand(0);
    }
    return false;
  }

  static Ints channel_last_order(std::int64_t rank) {
    Ints order = axis_range(0, rank);
    std::rotate(order.begin() + 1, order.begin() + 2, order.end());
    return order;
  }
  static Ints inverse(const Ints& order) {
    Ints places(order.size());
    for (std::size_t i = 0; i < order.size(); ++i) places[order[i]] = static_cast<std::int64_t>(i);
    return places;
  }

  /// Whether axis 1 of `x`, its channels, is the contiguous one in memory.
  bool is_nhwc(Value x) const { return nhwc_.contains(x); }

  static Value to_nhwc(Builder& b, Value x) {
    // Transpose the input of a broadcast, so that a constant folds into the channels-last layout.
    if (const auto spread = x.defining_op<prim::Broadcast>(); spread && spread->axes.size() > 1) {
      const Ints order = channel_last_order(tensor_type(x).rank());
      const Ints from = spread->axes.to_vector();
      Ints permutation, axes;
      for (std::size_t i = 0; i < order.size(); ++i) {
        const auto at = std::ranges::find(from, order[i]);
        if (at == from.end()) continue;
        permutation.push_back(at - from.begin());
        axes.push_back(static_cast<std::int64_t>(i));
      }
      const Value input =
          b.create(prim::Transpose{.input = spread->input, .permutation = permutation});
      return b.create(
          prim::Broadcast{.input = input, .axes = axes, .shape = pick(spread->shape, order)});
    }
    return b.create(
        prim::Transpose{.input = x, .permutation = channel_last_order(tensor_type(x).rank())});
  }

  /// Replaces `op` by a transpose of `permuted`, whose axis i is axis `order[i]` of the result.
  void replace(Builder& b, Operation op, Value permuted, const Ints& order) {
    const Value result =
        b.create(prim::Transpose{.input = permuted, .permutation = inverse(order)});
    if (order.size() > 2 && order.back() == 1) nhwc_[result] = true;
    op.replace_with(result);
    changed_ = true;
  }

  /// Returns the same depthwise filter, as a view of a copy whose channels are contiguous.
  static Value with_contiguous_channels(Builder& b, Op<prim::Constant> filter) {
    const Tensor from = filter->tensor();
    Ints order = axis_range(0, static_cast<std::int64_t>(from.rank()));
    std::rotate(order.begin(), order.begin() + 1, order.end());
    Tensor to(from.type(), *as_constants(pick(filter->output.typed().dims, order)));
    const std::int64_t channels = from.shape()[0];
    const std::int64_t taps = channels == 0 ? 0 : from.size() / channels;
    for (std::int64_t i = 0; i < from.size(); ++i)
      to.set_bits(i % taps * channels + i / taps, from.bits(i));
    return b.create(prim::Transpose{.input = b.create(prim::Constant::of(b.context(), to)),
                                    .permutation = inverse(order)});
  }

  void rewrite(Op<prim::Conv> op) {
    const prim::Conv conv = *op;
    const TensorType& filter = conv.filter.typed();
    const std::int64_t rank = filter.rank();
    const bool is_depthwise = conv.groups > 1 && filter.dims[1] == 1;
    Builder b = Builder::before(op);
    // The library's depthwise routine vectorises along the channels. With few taps, a generated
    // kernel is quicker on halves or quantised input, which it need not widen first.
    const bool is_small = element_count(std::span(filter.dims).subspan(2)).value() <= 9;
    const bool prefers_library =
        !generates_ && !(is_small && (is_half(filter.element) || is_widened(conv.input))) &&
        filter.dims[0] == conv.groups && conv.groups >= 16 && is_nhwc(conv.input);
    const ElementType wide = conv.output.typed().element;
    const bool are_integers = has_integer_products_ && !is_depthwise &&
                              is_integer_product(conv.input.typed().element, filter.element, wide);
    if ((is_depthwise && !prefers_library) || !(is_float(filter.element) || are_integers) ||
        rank > 2 + LibraryConvOp::most_spatial_axes)
      return expand(b, op, is_depthwise);

    const bool halves = is_half(filter.element), keeps_halves = halves && generates_;
    const auto cast = [&](Value x, ElementType to) {
      return halves ? b.create(prim::Cast{.input = x, .to = to}) : x;
    };
    const auto operand = [&](Value x) { return keeps_halves ? x : cast(x, ElementType::f32); };
    const Value input = operand(to_nhwc(b, conv.input));
    const Value weights = operand(conv.filter);
    const Dims dims = pick(conv.output.typed().dims, channel_last_order(rank));
    const std::optional<ElementType> to = are_integers ? conv.to : std::nullopt;
    const auto all_are = [](const auto& list, int value) {
      return std::ranges::all_of(list, [&](auto x) { return x == value; });
    };
    Value result;
    // A 1x1 convolution becomes a matmul, except on halves where a kernel is generated: it is
    // memory-bound, and the generated kernel fuses its epilogue.
    if (!keeps_halves && conv.groups == 1 && all_are(std::span(filter.dims).subspan(2), 1) &&
        all_are(conv.steps, 1) && all_are(conv.low, 0) && all_are(conv.high, 0)) {
      const DimExpr pixels = element_count(std::span(dims).first(rank - 1));
      const Value rows = b.create(prim::Reshape{.input = input, .shape = {pixels, filter.dims[1]}});
      const Value flat =
          b.create(prim::Reshape{.input = weights, .shape = {filter.dims[0], filter.dims[1]}});
      const Value columns = b.create(prim::Transpose{.input = flat, .permutation = {1, 0}});
      result = b.create(
          prim::Reshape{.input = b.create(prim::Matmul{rows, columns, to}), .shape = dims});
    } else {
      result = b.create(
          LibraryConvOp{.input = input,
                        .filter = weights,
                        .groups = conv.groups,
                        .steps = conv.steps,
                        .dilations = conv.dilations,
                        .low = conv.low,
                        .output = b.type(TensorType{halves ? ElementType::f32 : wide, dims})});
    }
    replace(b, op, cast(result, wide), channel_last_order(rank));
  }

  /// Decomposes a convolution into windows and sums, which then follow the layout of their input
  /// like any other ops.
  void expand(Builder& b, Op<prim::Conv> op, bool is_depthwise) {
    const auto constant = op->filter.defining_op<prim::Constant>();
    if (is_depthwise && constant && is_nhwc(op->input))
      op.set_operand(1, with_contiguous_channels(b, constant));
    const Operation before = op.previous();
    const Block block = op.block();
    ops::Builder builder(b);
    Value result;
    try {
      result = builder.in_order([&] { return ops::Exprs(ExpandConv::expand(builder, *op)); })[0];
    } catch (const ops::BuildError&) {
      return;  // The `ExpandConv` pattern will fail on it too, and report the error.
    }
    const Operation end = op.next();
    op.replace_with(result);
    changed_ = true;
    for (Operation made = before ? before.next() : block.front(); made != end;)
      rewrite_all(std::exchange(made, made.next()));
  }

  void rewrite(Op<prim::Reduce> op) {
    const prim::Reduce reduce = *op;
    // An argmax or argmin over several axes depends on their order.
    if (gives_position(reduce.kind) && reduce.axes.size() > 1) return;
    const Ints order = channel_last_order(reduce.input.typed().rank());
    const Ints kept = other_axes(reduce.axes, std::ssize(order));
    Ints axes, result_order;
    for (std::size_t i = 0; i < order.size(); ++i) {
      const auto at = std::ranges::find(kept, order[i]);
      if (at == kept.end()) {
        axes.push_back(static_cast<std::int64_t>(i));
      } else {
        result_order.push_back(at - kept.begin());
      }
    }
    Builder b = Builder::before(op);
    const Value input = to_nhwc(b, reduce.input);
    replace(b, op, b.create(prim::Reduce{.input = input, .kind = reduce.kind, .axes = axes}),
            result_order);
  }

  void rewrite_fusible(Operation op) {
    const TensorType& type = tensor_type(op.result());
    if (type.rank() < 3 || op.is<prim::Transpose>()) return;
    // After the last convolution, transpose back before a resize enlarges the tensor.
    if (op.is<prim::Gather>() && convolutions_left_ == 0) return;
    const Ints order = channel_last_order(type.rank());
    Builder b = Builder::before(op);
    if (const auto pad = op.as<prim::Pad>()) {
      const prim::Pad permuted{.input = to_nhwc(b, pad->input),
                               .fill = pad->fill,
                               .low = pick(pad->low, order),
                               .high = pick(pad->high, order)};
      return replace(b, op, b.create(permuted), order);
    }
    if (op.interface<Elementwise>() == nullptr && !op.is<prim::Cast>() && !op.is<prim::Concat>()) {
      const Value source = op.operand(0);
      if (is_nhwc(source) && (op.is<prim::Slice>() || tensor_type(source).dims[1] == type.dims[1]))
        nhwc_[op.result()] = true;
      return;
    }
    ValueMap operands;
    for (const Value operand : op.operands()) {
      if (!operands.contains(operand)) operands.map(operand, to_nhwc(b, operand));
    }
    const Operation copy = b.clone(op, operands);
    copy.result().set_type(b.type(TensorType{type.element, pick(type.dims, order)}));
    if (const auto concat = copy.as<prim::Concat>())
      concat.set(&prim::Concat::axis, inverse(order)[concat->axis]);
    replace(b, op, copy.result(), order);
  }

  bool has_integer_products_;
  bool generates_;  // The target turns a `jit.conv` into a generated kernel.
  SideTable<Value, bool> nhwc_;
  std::int64_t convolutions_left_ = 0;
  bool changed_ = false;
};

}  // namespace graft::detail
