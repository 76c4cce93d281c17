// The `prim` ops that select the source of each element: concat, append, pad and gather. All but
// `prim.append` fuse.
#pragma once

#include <graft/tensor/prim/common.hpp>

namespace graft::prim {

struct Concat {
  static constexpr TensorSpec spec{"prim.concat", pure | speculatable,
                                   "Joins up to 32 tensors along `axis`."};
  static constexpr std::size_t max_inputs = 32;
  Operands<TensorType> inputs;
  std::int64_t axis;
  Result<TensorType> output{};
  GRAFT_FIELDS(Concat, inputs, axis, output);

  FailureOr<Type> infer(InferContext& context) const {
    if (inputs.empty() || inputs.size() > max_inputs)
      return context.error("takes 1 to ", max_inputs, " operands");
    const TensorType& first = tensor_type(inputs[0]);
    if (axis < 0 || axis >= first.rank())
      return context.error("has no axis ", axis, " in ", inputs[0].type());
    Dims dims = first.dims.to_vector();
    DimExpr total = 0;
    for (const Value input : inputs) {
      const TensorType& type = tensor_type(input);
      if (type.rank() == first.rank()) dims[axis] = type.dims[axis];
      if (type.element != first.element || !std::ranges::equal(type.dims, dims)) {
        return context.error("cannot join ", inputs[0].type(), " and ", input.type(),
                             " along axis ", axis);
      }
      total = total + dims[axis];
    }
    dims[axis] = total;
    return detail::result_type(context, first.element, dims);
  }

  Scalar element(ElementBuilder& b, Indices at) const {
    if (inputs.size() == 1) return b.read(inputs[0], at);
    std::vector<Scalar> from(at.begin(), at.end());
    DimExpr end = output.typed().dims[axis];
    Scalar chosen{};
    for (std::size_t i = inputs.size(); i-- > 0;) {
      const bool is_last = i + 1 == inputs.size();
      const DimExpr begin = end - tensor_type(inputs[i]).dims[axis];
      const Scalar has_begun = b.apply(ScalarOp::le, b.index(begin), at[axis]);
      const Scalar has_not_ended = b.apply(ScalarOp::lt, at[axis], b.index(end));
      const Scalar inside = is_last  ? has_begun
                            : i == 0 ? has_not_ended
                                     : b.apply(ScalarOp::bit_and, has_begun, has_not_ended);
      from[axis] = b.apply(ScalarOp::sub, at[axis], b.index(begin));
      const Scalar part = b.read_if(inside, inputs[i], from);
      chosen = is_last ? part : b.apply(ScalarOp::select, has_not_ended, part, chosen);
      end = begin;
    }
    return chosen;
  }
};

struct Append {
  static constexpr TensorSpec spec{
      "prim.append", pure,
      "`stack` with `slab` as one more entry of its first axis. An empty stack may have any other "
      "extents. A stack that a `flow.while` carries grows in place."};
  Operand<TensorType> stack, slab;
  Result<TensorType> output{};
  GRAFT_FIELDS(Append, stack, slab, output);

  FailureOr<Type> infer(InferContext& context) const {
    const TensorType& entry = slab.typed();
    if (stack.typed().element != entry.element || stack.typed().rank() != entry.rank() + 1)
      return context.error("cannot append ", slab.type(), " to ", stack.type());
    const Dims dims = detail::joined({stack.typed().dims[0] + 1}, entry.dims.to_vector());
    return detail::result_type(context, entry.element, dims, detail::constraints_in(*this));
  }
  void constrain(Constraints& constraints) const {
    const DimExpr has_any = min(stack.typed().dims[0], 1);
    for (std::int64_t i = 0; i < slab.typed().rank(); ++i) {
      constraints.add(Relation::equal, has_any * stack.typed().dims[i + 1],
                      has_any * slab.typed().dims[i], "a scan output changes its shape");
    }
  }
};

struct Pad {
  static constexpr TensorSpec spec{
      "prim.pad", pure | speculatable,
      "Puts `fill`, of rank 0, before and after each axis. A negative amount crops."};
  Operand<TensorType> input, fill;
  Shape low, high;
  Result<TensorType> output{};
  GRAFT_FIELDS(Pad, input, fill, low, high, output);

  FailureOr<Type> infer(InferContext& context) const {
    const TensorType& type = input.typed();
    if (fill.typed().rank() != 0 || fill.typed().element != type.element) {
      return context.error("cannot pad ", input.type(), " with ", fill.type());
    }
    if (low.size() != type.dims.size() || high.size() != low.size()) {
      return context.error("needs two amounts for each axis of ", input.type());
    }
    Dims dims;
    for (std::size_t i = 0; i < low.size(); ++i) dims.push_back(low[i] + type.dims[i] + high[i]);
    return detail::result_type(context, type.element, dims, detail::constraints_in(*this));
  }

  /// Bounds each amount. Two may cancel in the extent, but each enters the index arithmetic alone.
  void constrain(Constraints& constraints) const {
    for (const Shape& amounts : {low, high}) {
      for (const DimExpr amount : amounts) {
        if (detail::may_be_huge(amount))
          constraints.add(Relation::at_most, max(amount, -amount), detail::max_extent,
                          "an amount of padding is too large");
      }
    }
  }

  Scalar element(ElementBuilder& b, Indices at) const {
    std::vector<Scalar> from;
    std::optional<Scalar> inside;
    const auto only_if = [&](Scalar test) {
      inside = inside ? b.apply(ScalarOp::bit_and, *inside, test) : test;
    };
    for (std::size_t i = 0; i < at.size(); ++i) {
      from.push_back(b.apply(ScalarOp::sub, at[i], b.index(low[i])));
      if (!provably_le(low[i], 0)) only_if(b.apply(ScalarOp::le, b.index(low[i]), at[i]));
      if (!provably_le(high[i], 0))
        only_if(b.apply(ScalarOp::lt, at[i], b.index(low[i] + input.typed().dims[i])));
    }
    if (!inside) return b.read(input, from);
    const Scalar kept = b.read_if(*inside, input, from);
    return b.apply(ScalarOp::select, *inside, kept, b.read(fill, {}));
  }
};

/// Reads `input` at indices that other tensors hold. For example, `take(x, i, 1)` with x of rank 3
/// and i of rank 2 has `first_axis = 1, sources = [0, -1, 3]`.
struct Gather {
  static constexpr TensorSpec spec{
      "prim.gather", pure,
      "The axes of `indices`, which all have one shape, are the result's from `first_axis` on. "
      "Axis i of `input` is read at the result's index `sources[i]`, or where that is -1 at the "
      "element of the next of `indices`, which is checked and may count from the end."};
  Operand<TensorType> input;
  Operands<TensorType> indices;
  std::int64_t first_axis;
  Axes sources;
  Result<TensorType> output{};
  GRAFT_FIELDS(Gather, input, indices, first_axis, sources, output);

  FailureOr<Type> infer(InferContext& context) const {
    const TensorType& type = input.typed();
    if (indices.empty() || std::ssize(sources) != type.rank() ||
        std::ranges::count(sources, -1) != std::ssize(indices)) {
      return context.error("needs a source for each axis of ", input.type(),
                           ", and indices for each -1");
    }
    const TensorType& first = tensor_type(indices[0]);
    for (const Value index : indices) {
      if (!is_integer(tensor_type(index).element) || tensor_type(index).dims != first.dims) {
        return context.error("needs integer indices of one shape, not ", index.type());
      }
    }
    const auto in_range = [](std::int64_t axis) { return axis >= -1 && axis <= max_rank; };
    if (first_axis < 0 || !in_range(first_axis) || !std::ranges::all_of(sources, in_range)) {
      return context.error("has an axis that is out of range");
    }
    std::vector<std::optional<DimExpr>> found(
        std::max(first_axis + first.rank(), std::ranges::max(sources) + 1));
    std::ranges::copy(first.dims, found.begin() + first_axis);
    for (std::size_t i = 0; i < sources.size(); ++i) {
      if (sources[i] < 0 || is_axis_of_indices(sources[i])) continue;
      if (found[sources[i]]) return context.error("names axis ", sources[i], " twice");
      found[sources[i]] = type.dims[i];
    }
    Dims dims;
    for (const auto& dim : found) {
      if (!dim) return context.error("gives axis ", dims.size(), " of its result no extent");
      dims.push_back(*dim);
    }
    return detail::result_type(context, type.element, dims, detail::constraints_in(*this));
  }

  void constrain(Constraints& constraints) const {
    for (std::size_t i = 0; i < sources.size(); ++i) {
      if (!is_axis_of_indices(sources[i])) continue;
      constraints.add(Relation::at_most, tensor_type(indices[0]).dims[sources[i] - first_axis],
                      input.typed().dims[i], "the indices are larger than the data");
    }
  }

  Scalar element(ElementBuilder& b, Indices at) const {
    const Indices in_indices = at.subspan(first_axis, tensor_type(indices[0]).rank());
    std::vector<Scalar> from;
    for (std::size_t i = 0, next = 0; i < sources.size(); ++i) {
      from.push_back(sources[i] >= 0 ? at[sources[i]]
                                     : b.checked_index(b.read(indices[next++], in_indices),
                                                       input.typed().dims[i]));
    }
    return b.read(input, from);
  }

 private:
  bool is_axis_of_indices(std::int64_t axis) const {
    return axis >= first_axis && axis < first_axis + tensor_type(indices[0]).rank();
  }
};

}  // namespace graft::prim
