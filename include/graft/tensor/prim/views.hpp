// The `prim` views: ops that read each element of their result from one place in one operand.
#pragma once

#include <graft/tensor/prim/common.hpp>

namespace graft::prim {

struct Broadcast {
  static constexpr TensorSpec spec{
      "prim.broadcast", pure | speculatable,
      "Axis i of `input` becomes axis `axes[i]`; the axes ascend. It repeats along the other axes, "
      "and along those where its extent is 1, perhaps only at run time."};
  Operand<TensorType> input;
  Axes axes;
  Shape shape;
  Result<TensorType> output{};
  GRAFT_FIELDS(Broadcast, input, axes, shape, output);

  FailureOr<Type> infer(InferContext& context) const {
    if (std::ssize(axes) != input.typed().rank() ||
        !detail::are_ascending_axes(axes, std::ssize(shape))) {
      return context.error("needs an axis of the result for each of ", input.type(), ", ascending");
    }
    return detail::result_type(context, input.typed().element, shape,
                               detail::constraints_in(*this));
  }
  void constrain(Constraints& constraints) const {
    for (std::size_t i = 0; i < axes.size(); ++i) {
      constraints.add(Relation::broadcasts, input.typed().dims[i], shape[axes[i]],
                      "the shapes do not match");
    }
  }
  Scalar element(ElementBuilder& b, Indices at) const {
    std::vector<Scalar> from;
    for (std::size_t i = 0; i < axes.size(); ++i) {
      const DimExpr extent = input.typed().dims[i];
      // The stride is 0 if the extent is 1 at run time, and 1 if it is greater.
      const DimExpr stride =
          extent != 1 && extent == shape[axes[i]] ? 1 : floor_div(min(extent, 2), 2);
      from.push_back(stride == 1 ? at[axes[i]]
                                 : b.apply(ScalarOp::mul, at[axes[i]], b.index(stride)));
    }
    return b.read(input, from);
  }
};

struct Reshape {
  static constexpr TensorSpec spec{"prim.reshape", pure | speculatable,
                                   "The same elements, in row-major order, under another shape."};
  Operand<TensorType> input;
  Shape shape;
  Result<TensorType> output{};
  GRAFT_FIELDS(Reshape, input, shape, output);

  FailureOr<Type> infer(InferContext& context) const {
    if (std::ssize(shape) > max_rank) return context.error("has a rank above ", max_rank);
    return detail::result_type(context, input.typed().element, shape,
                               detail::constraints_in(*this));
  }
  void constrain(Constraints& constraints) const {
    constraints.add(Relation::equal, input.typed().element_count(), element_count(shape),
                    "a reshape must keep the number of elements");
  }

  /// Splits both shapes into runs of axes with equal element counts, and maps each run separately.
  Scalar element(ElementBuilder& b, Indices at) const {
    const std::span<const DimExpr> source = input.typed().dims;
    const std::span<const DimExpr> target = shape;
    Dims leading;  // The products of the first 1, 2, ... extents of the source.
    for (const DimExpr dim : source)
      leading.push_back(leading.empty() ? dim : leading.back() * dim);

    std::vector<Scalar> from(source.size(), b.index(0));
    DimExpr count = 1;
    for (std::size_t begin = 0, end = 1, first = 0; end <= target.size() && first < source.size();
         ++end) {
      count = count * target[end - 1];
      const auto match =
          std::find(leading.begin() + static_cast<std::ptrdiff_t>(first), leading.end(), count);
      if (match == leading.end() && end < target.size()) continue;
      const std::size_t last = end == target.size() ? source.size() - 1 : match - leading.begin();
      Scalar position =
          detail::linear_index(b, at.subspan(begin, end - begin), target.subspan(begin));
      for (std::size_t axis = last; axis > first; --axis) {
        from[axis] = b.apply(ScalarOp::rem, position, b.index(source[axis]));
        position = b.apply(ScalarOp::div, position, b.index(source[axis]));
      }
      from[first] = position;
      begin = end;
      first = last + 1;
    }
    return b.read(input, from);
  }
};

struct Transpose {
  static constexpr TensorSpec spec{"prim.transpose", pure | speculatable,
                                   "Axis i of the result is axis `permutation[i]` of `input`."};
  Operand<TensorType> input;
  Axes permutation;
  Result<TensorType> output{};
  GRAFT_FIELDS(Transpose, input, permutation, output);

  FailureOr<Type> infer(InferContext& context) const {
    const TensorType& type = input.typed();
    if (!std::ranges::is_permutation(permutation, axis_range(0, type.rank()))) {
      return context.error("needs each axis of ", input.type(), " once, not ", permutation);
    }
    return context.type(TensorType{type.element, detail::pick(type.dims, permutation)});
  }
  Scalar element(ElementBuilder& b, Indices at) const {
    std::vector<Scalar> from(at.size());
    for (std::size_t i = 0; i < at.size(); ++i) from[permutation[i]] = at[i];
    return b.read(input, from);
  }
};

struct Slice {
  static constexpr TensorSpec spec{
      "prim.slice", pure | speculatable,
      "Index i of an axis reads `start + i * step`, which must exist. A step may be negative."};
  Operand<TensorType> input;
  Shape starts;
  Axes steps;
  Shape shape;
  Result<TensorType> output{};
  GRAFT_FIELDS(Slice, input, starts, steps, shape, output);

  FailureOr<Type> infer(InferContext& context) const {
    const std::size_t rank = input.typed().dims.size();
    if (starts.size() != rank || steps.size() != rank || shape.size() != rank) {
      return context.error("needs a start, a step and an extent for each axis of ", input.type());
    }
    for (std::size_t i = 0; i < rank; ++i) {
      const std::int64_t limit =
          detail::max_extent / std::max<std::int64_t>(shape[i].bounds().low, 1);
      if (steps[i] == 0 || steps[i] > limit || steps[i] < -limit)
        return context.error("cannot have the step ", steps[i]);
    }
    return detail::result_type(context, input.typed().element, shape,
                               detail::constraints_in(*this));
  }
  void constrain(Constraints& constraints) const {
    for (std::size_t i = 0; i < shape.size(); ++i) {
      const DimExpr extent = input.typed().dims[i];
      if (starts[i] == 0 && steps[i] == 1 && shape[i] == extent) continue;
      const DimExpr last = starts[i] + (shape[i] - 1) * steps[i];
      const DimExpr low = steps[i] > 0 ? starts[i] : last;
      const DimExpr end = (steps[i] > 0 ? last : starts[i]) + 1;
      // An empty slice reads nothing, so its bounds count as 0.
      const auto if_any = [&](DimExpr bound) { return min(shape[i], 1) * bound; };
      if (!provably_le(0, low))
        constraints.add(Relation::at_most, 0, if_any(low), "a slice starts before the beginning");
      if (!provably_le(end, extent))
        constraints.add(Relation::at_most, if_any(end), extent, "a slice goes past the end");
    }
  }
  Scalar element(ElementBuilder& b, Indices at) const {
    std::vector<Scalar> from(at.size());
    for (std::size_t i = 0; i < at.size(); ++i) {
      const Scalar distance = b.apply(ScalarOp::mul, at[i], b.index(steps[i]));
      from[i] = b.apply(ScalarOp::add, b.index(starts[i]), distance);
    }
    return b.read(input, from);
  }
};

struct Window {
  static constexpr TensorSpec spec{
      "prim.window", pure | speculatable,
      "Windows that slide over the last axes: [lead..., spatial...] becomes [lead..., windows..., "
      "taps...], and tap t of window w reads `w * step + t * dilation`."};
  Operand<TensorType> input;
  Axes sizes, steps, dilations;
  Result<TensorType> output{};
  GRAFT_FIELDS(Window, input, sizes, steps, dilations, output);

  FailureOr<Type> infer(InferContext& context) const {
    Dims dims = input.typed().dims.to_vector();
    const std::size_t count = sizes.size();
    if (count > dims.size() || steps.size() != count || dilations.size() != count ||
        !detail::are_in_int32_range(sizes, 1) || !detail::are_in_int32_range(steps, 1) ||
        !detail::are_in_int32_range(dilations, 1)) {
      return context.error("needs a positive size, step and dilation for each of the last axes of ",
                           input.type());
    }
    for (std::size_t i = 0, axis = dims.size() - count; i < count; ++i, ++axis) {
      dims[axis] = detail::window_count(dims[axis], sizes[i], steps[i], dilations[i]);
    }
    dims.insert(dims.end(), sizes.begin(), sizes.end());
    return detail::result_type(context, input.typed().element, dims);
  }
  Scalar element(ElementBuilder& b, Indices at) const {
    const std::size_t count = sizes.size();
    std::vector<Scalar> from(at.begin(), at.end() - static_cast<std::ptrdiff_t>(count));
    for (std::size_t i = 0, axis = from.size() - count; i < count; ++i, ++axis) {
      from[axis] = b.apply(ScalarOp::add, b.apply(ScalarOp::mul, at[axis], b.index(steps[i])),
                           b.apply(ScalarOp::mul, at[axis + count], b.index(dilations[i])));
    }
    return b.read(input, from);
  }
};

}  // namespace graft::prim
