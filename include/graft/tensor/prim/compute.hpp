// The `prim` ops in which each result element depends on many operand elements. Only `prim.reduce`
// fuses. Sums of f16 and bf16 are accumulated in f32.
#pragma once

#include <graft/tensor/prim/common.hpp>

namespace graft::detail {

/// Whether a matmul or a convolution accepts these operand types with the result type `to`.
constexpr bool can_multiply(ElementType lhs, ElementType rhs, std::optional<ElementType> to) {
  if (to == ElementType::i32) return is_byte(lhs) && is_byte(rhs);
  return lhs == rhs && lhs != ElementType::boolean &&
         (!to || (is_half(lhs) && to == ElementType::f32));
}

}  // namespace graft::detail

namespace graft::prim {

struct Reduce {
  static constexpr TensorSpec spec{
      "prim.reduce", pure | speculatable,
      "Reduces the ascending `axes`, which the result drops; see `ReduceKind`."};
  Operand<TensorType> input;
  ReduceKind kind;
  Axes axes;
  Result<TensorType> output{};
  GRAFT_FIELDS(Reduce, input, kind, axes, output);

  FailureOr<Type> infer(InferContext& context) const {
    const TensorType& type = input.typed();
    if (axes.empty() || !detail::are_ascending_axes(axes, type.rank())) {
      return context.error("needs ascending axes of ", input.type(), ", not ", axes);
    }
    if (type.element == ElementType::boolean && detail::is_sum_or_product(kind)) {
      return context.error("takes only the max or min of bools");
    }
    return context.type(TensorType{detail::gives_position(kind) ? ElementType::i64 : type.element,
                                   detail::pick(type.dims, detail::other_axes(axes, type.rank()))});
  }
  Reduced reduction() const { return {input, kind, axes}; }
};

struct Matmul {
  static constexpr TensorSpec spec{
      "prim.matmul", pure | speculatable,
      "[batch..., M, K] by [batch..., K, N]. With `to = f32`, sums of "
      "f16 or bf16 are not rounded to that type. With `to = i32` the operands are 8-bit integers, "
      "each signed or not. With `may_round_lhs`, a target may round the left side to blocks of "
      "8-bit integers."};
  Operand<TensorType> lhs, rhs;
  std::optional<ElementType> to{};
  Flag<"may_round_lhs"> may_round_lhs{};
  Result<TensorType> output{};
  GRAFT_FIELDS(Matmul, lhs, rhs, to, may_round_lhs, output);

  FailureOr<Type> infer(InferContext& context) const {
    const TensorType& a = lhs.typed();
    const TensorType& b = rhs.typed();
    if (a.rank() < 2 || a.rank() != b.rank() || !detail::can_multiply(a.element, b.element, to) ||
        !std::equal(a.dims.begin(), a.dims.end() - 2, b.dims.begin()) ||
        a.dims.back() != b.dims[b.rank() - 2]) {
      return context.error("cannot multiply ", lhs.type(), " by ", rhs.type());
    }
    Dims dims = a.dims.to_vector();
    dims.back() = b.dims.back();
    return detail::result_type(context, to.value_or(a.element), dims);
  }
};

struct Conv {
  static constexpr TensorSpec spec{
      "prim.conv", pure | speculatable,
      "Correlates [N, C, spatial...], padded with zeros by `low` and "
      "`high`, with [M, C / groups, taps...]. `to` is as in `prim.matmul`."};
  Operand<TensorType> input, filter;
  std::int64_t groups;
  Axes steps, dilations, low, high;
  std::optional<ElementType> to{};
  Result<TensorType> output{};
  GRAFT_FIELDS(Conv, input, filter, groups, steps, dilations, low, high, to, output);

  FailureOr<Type> infer(InferContext& context) const {
    const TensorType& x = input.typed();
    const TensorType& w = filter.typed();
    if (x.rank() < 3 || w.rank() != x.rank() || !detail::can_multiply(x.element, w.element, to) ||
        !detail::are_in_int32_range({&groups, 1}, 1) || x.dims[1] != w.dims[1] * groups) {
      return context.error("cannot convolve ", input.type(), " with ", filter.type(), " in ",
                           groups, " groups");
    }
    const auto fits = [&](const Axes& list, int least) {
      return std::ssize(list) == x.rank() - 2 && detail::are_in_int32_range(list, least);
    };
    const auto taps = as_constants(std::span(w.dims).subspan(2));
    if (!taps || !fits(*taps, 1) || !fits(steps, 1) || !fits(dilations, 1) || !fits(low, 0) ||
        !fits(high, 0)) {
      return context.error(
          "needs a constant filter size, a step, a dilation and two pads for each spatial axis");
    }
    Dims dims{x.dims[0], w.dims[0]};
    for (std::size_t i = 0; i < steps.size(); ++i) {
      dims.push_back(detail::window_count(x.dims[i + 2] + low[i] + high[i], w.dims[i + 2], steps[i],
                                          dilations[i]));
    }
    return detail::result_type(context, to.value_or(x.element), dims,
                               detail::constraints_in(*this));
  }
  void constrain(Constraints& constraints) const {
    constraints.add(Relation::equal, floor_mod(filter.typed().dims[0], groups), 0,
                    "the groups must divide the output channels");
  }
};

struct Scan {
  static constexpr TensorSpec spec{"prim.scan", pure | speculatable,
                                   "The inclusive running sum along `axis`, or the `product`."};
  Operand<TensorType> input;
  std::int64_t axis;
  Flag<"product"> product{};
  Result<TensorType> output{};
  GRAFT_FIELDS(Scan, input, axis, product, output);

  ScalarOp combiner() const { return product ? ScalarOp::mul : ScalarOp::add; }

  FailureOr<Type> infer(InferContext& context) const {
    if (axis < 0 || axis >= input.typed().rank() || input.typed().element == ElementType::boolean) {
      return context.error("cannot sum along axis ", axis, " of ", input.type());
    }
    return input.type();
  }
};

struct Argsort {
  static constexpr TensorSpec spec{"prim.argsort", pure | speculatable,
                                   "The i64 positions that sort `axis`. NaN is the greatest, and "
                                   "equal elements keep their order, descending too. With `limit` "
                                   "it gives at most that many, the first."};
  Operand<TensorType> input;
  std::int64_t axis;
  bool descending = false;
  std::optional<std::int64_t> limit{};
  Result<TensorType> output{};
  GRAFT_FIELDS(Argsort, input, axis, descending, limit, output);

  FailureOr<Type> infer(InferContext& context) const {
    if (axis < 0 || axis >= input.typed().rank())
      return context.error("has no axis ", axis, " in ", input.type());
    if (limit && (*limit < 1 || *limit > detail::max_extent))
      return context.error("needs a limit from 1 to ", detail::max_extent, ", not ", *limit);
    Dims dims = input.typed().dims.to_vector();
    if (limit) dims[axis] = min(dims[axis], *limit);
    return context.type(TensorType{ElementType::i64, dims});
  }
};

/// How a scatter combines an update with the existing element.
enum class Combiner : std::uint8_t { replace, add, mul, min, max };
constexpr auto enum_names(Combiner /*tag*/) {
  using enum Combiner;
  return detail::enum_table<Combiner>(
      {{replace, "replace"}, {add, "add"}, {mul, "mul"}, {min, "min"}, {max, "max"}});
}

struct Scatter {
  static constexpr TensorSpec spec{
      "prim.scatter", pure,
      "A copy of the vector or matrix `input`, with each element or row of `updates`, in order, "
      "combined into the one at its position. Positions are i64, are checked, and may count from "
      "the end."};
  Operand<TensorType> input, positions, updates;
  Combiner combiner = Combiner::replace;
  Result<TensorType> output{};
  GRAFT_FIELDS(Scatter, input, positions, updates, combiner, output);

  FailureOr<Type> infer(InferContext& context) const {
    const TensorType& type = input.typed();
    Dims wanted = positions.typed().dims.to_vector();
    if (type.rank() == 2) wanted.push_back(type.dims[1]);
    if ((type.rank() != 1 && type.rank() != 2) || positions.typed().rank() != 1 ||
        positions.typed().element != ElementType::i64 ||
        updates.typed().dims.to_vector() != wanted || updates.typed().element != type.element) {
      return context.error("cannot scatter ", updates.type(), " at ", positions.type(), " into ",
                           input.type());
    }
    if (type.element == ElementType::boolean &&
        (combiner == Combiner::add || combiner == Combiner::mul)) {
      return context.error("cannot add or multiply bools");
    }
    return input.type();
  }
};

}  // namespace graft::prim

namespace graft::detail {

using ComputeOps =
    Dialect<prim::Reduce, prim::Matmul, prim::Conv, prim::Scan, prim::Argsort, prim::Scatter>;

/// Returns the ScalarOp that `combiner` applies, or nothing for `replace`.
constexpr std::optional<ScalarOp> scalar_op_of(prim::Combiner combiner) {
  constexpr std::array<std::optional<ScalarOp>, 5> ops{std::nullopt, ScalarOp::add, ScalarOp::mul,
                                                       ScalarOp::min, ScalarOp::max};
  return ops[static_cast<std::size_t>(combiner)];
}

}  // namespace graft::detail
