// The `nn` ops that broadcast implicitly, or take shapes as operands.
#pragma once

#include <graft/tensor/ops.hpp>

namespace graft {
namespace detail {

/// Returns the shape that all of `shapes` broadcast to, and adds the constraints that this needs.
inline Dims broadcast_all(const std::vector<Dims>& shapes, Constraints& constraints) {
  Dims dims;
  for (const Dims& shape : shapes) dims = broadcast_shapes(dims, shape);
  for (const Dims& shape : shapes) {
    for (std::size_t i = 0, at = dims.size() - shape.size(); i < shape.size(); ++i, ++at) {
      constraints.add(Relation::broadcasts, shape[i], dims[at], "the shapes do not match");
    }
  }
  return dims;
}

inline FailureOr<Type> infer_broadcast(InferContext& context, ElementType element,
                                       ValueRange operands) {
  std::vector<Dims> shapes;
  for (const Value operand : operands) shapes.push_back(tensor_type(operand).dims.to_vector());
  Constraints constraints;
  const Dims dims = broadcast_all(shapes, constraints);
  return result_type(context, element, dims, constraints);
}

/// Infers the type of an op whose result's shape depends on the contents of its operand `shape`.
/// Once the op exists, its declared type is kept, and the decomposition checks it.
template <class T>
FailureOr<Type> infer_from_shape_operand(const T& op, InferContext& context) {
  const TensorType& shape = op.shape.typed();
  if (shape.rank() != 1 || !is_integer(shape.element)) {
    return context.error("needs a vector of integers for a shape, not ", op.shape.type());
  }
  if (context.op()) return result_type(context, op.input.typed().element, op.output.typed().dims);
  const auto sizes = ShapeAnalysis::of(context.program()).sizes(op.shape);
  if (!sizes)
    return context.error("needs to be given its result's type, since the shape is not known");
  try {
    return result_type(context, op.input.typed().element, op.target(*sizes));
  } catch (const ops::BuildError& error) {
    return context.error("fails: ", error.what());
  }
}

/// Whether a size comes from a tensor's contents, and so may be a sentinel such as -1 or 0. A size
/// that is computed from other sizes is taken literally.
inline bool may_be_sentinel(DimExpr size) { return !size.is_constant() && !has_low(size.bounds()); }

}  // namespace detail

namespace nn {

struct Elementwise {
  static constexpr TensorSpec spec{"nn.elementwise", pure,
                                   "Any ScalarOp but `cast`, with NumPy's broadcasting."};
  ScalarOp op;
  Operands<TensorType> inputs;
  Result<TensorType> output{};
  GRAFT_FIELDS(Elementwise, op, inputs, output);

  FailureOr<Type> infer(InferContext& context) const {
    if (op == ScalarOp::cast || std::ssize(inputs) != arity(op)) {
      return context.error("cannot apply '", op, "' to ", inputs.size(), " operands");
    }
    const ElementType element = tensor_type(inputs.back()).element;
    return detail::infer_broadcast(
        context, detail::is_comparison(op) ? ElementType::boolean : element, inputs);
  }
  ops::Exprs decompose(ops::Builder& b) const { return elementwise(op, b(inputs)); }
};

struct AddN {
  static constexpr TensorSpec spec{"nn.add_n", pure,
                                   "Adds its operands from left to right, with broadcasting."};
  Operands<TensorType> inputs;
  Result<TensorType> output{};
  GRAFT_FIELDS(AddN, inputs, output);

  FailureOr<Type> infer(InferContext& context) const {
    if (inputs.empty()) return context.error("needs an operand");
    return detail::infer_broadcast(context, tensor_type(inputs[0]).element, inputs);
  }
  ops::Exprs decompose(ops::Builder& b) const {
    ops::Expr total = b(inputs[0]);
    for (std::size_t i = 1; i < inputs.size(); ++i) total = total + b(inputs[i]);
    return total;
  }
};

struct Expand {
  static constexpr TensorSpec spec{
      "nn.expand", pure,
      "Broadcasts `input` to `shape`, aligned at the last axis. A size of -1 keeps the input's."};
  Operand<TensorType> input, shape;
  Result<TensorType> output{};
  GRAFT_FIELDS(Expand, input, shape, output);

  /// Returns the result's extents, given that `shape` holds `sizes`.
  Dims target(Dims sizes) const {
    const Shape& dims = input.typed().dims;
    if (sizes.size() < dims.size())
      ops::fail("cannot expand " + to_string(dims) + " to the lower rank of " + to_string(sizes));
    for (std::size_t i = 0, at = sizes.size() - dims.size(); i < dims.size(); ++i, ++at) {
      if (sizes[at] == -1) sizes[at] = dims[i];
      if (detail::may_be_sentinel(sizes[at]))
        sizes[at] = sizes[at] + min(max(-sizes[at], 0), 1) * (dims[i] + 1);
      if (const Constraint fits{Relation::broadcasts, dims[i], sizes[at],
                                "the shapes do not match"};
          fits.is_disproved()) {
        ops::fail(fits.explain());
      }
    }
    return sizes;
  }
  FailureOr<Type> infer(InferContext& context) const {
    return detail::infer_from_shape_operand(*this, context);
  }
  ops::Exprs decompose(ops::Builder& b) const {
    return broadcast_to(b(input), target(b.contents(b(shape), true)));
  }
};

struct Reshape {
  static constexpr TensorSpec spec{"nn.reshape", pure,
                                   "One size of `shape` may be -1, for whatever is left. With "
                                   "`zero_copies`, a size of 0 stands for the input's."};
  Operand<TensorType> input, shape;
  bool zero_copies = false;
  Result<TensorType> output{};
  GRAFT_FIELDS(Reshape, input, shape, zero_copies, output);

  /// Returns the result's extents, given that `shape` holds `sizes`.
  Dims target(Dims sizes) const {
    const Shape& dims = input.typed().dims;
    if (std::ssize(sizes) > max_rank) ops::fail(detail::concat("the rank is above ", max_rank));
    if (std::ranges::count(sizes, DimExpr(-1)) > 1)
      ops::fail("only one size may be -1, not as in " + to_string(sizes));
    DimExpr others = 1;
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      if (zero_copies && i < dims.size() && sizes[i] == 0) sizes[i] = dims[i];
      if (sizes[i] != -1) others = others * sizes[i];
      if (others.complexity() > detail::max_dim_complexity)
        ops::fail("the sizes' formulas are too long");
    }
    const DimExpr count = input.typed().element_count();
    std::ranges::replace(sizes, DimExpr(-1),
                         divide_exactly(count, others).value_or(floor_div(count, others)));
    return sizes;
  }
  FailureOr<Type> infer(InferContext& context) const {
    return detail::infer_from_shape_operand(*this, context);
  }

  ops::Exprs decompose(ops::Builder& b) const {
    const ops::Expr x = b(input);
    const auto known = b.shapes().sizes(shape);
    if (!known || std::ranges::any_of(*known, detail::may_be_sentinel)) {
      return reshape(x, b.contents(target_at_run_time(x, cast(b(shape), ElementType::i64)), false));
    }
    const Dims& sizes = *known;
    // A symbolic size is taken literally, so it must not turn out to be a 0 that means "copy".
    for (std::int64_t i = 0; zero_copies && i < std::min(x.rank(), std::ssize(sizes)); ++i) {
      if (sizes[i].is_constant() || sizes[i].bounds().low != 0) continue;
      b.require(Relation::at_most, min(x.dim(i), 1), sizes[i],
                "a computed size of a reshape must not be 0");
    }
    return reshape(x, target(sizes));
  }

 private:
  /// Computes what `target` does with tensor ops, for sizes that are known only at run time.
  ops::Expr target_at_run_time(ops::Expr x, ops::Expr sizes) const {
    ops::Builder& b = x.builder();
    if (!ShapeAnalysis::tracks(sizes)) ops::fail("the shape must have a constant, small length");
    Dims copied = zero_copies ? x.dims() : Dims();
    copied.resize(sizes.dim(0).value(), 0);
    if (zero_copies) sizes = where(equal(sizes, 0), b.sizes(copied), sizes);
    const ops::Expr others = max(abs(reduce(ReduceKind::product, sizes, {0})), 1);
    return where(equal(sizes, -1), b.scalar(ElementType::i64, element_count(x.dims())) / others,
                 sizes);
  }
};

struct Split {
  static constexpr TensorSpec spec{"nn.split", pure, "Cuts `axis` into pieces of the given sizes."};
  Operand<TensorType> input;
  std::int64_t axis;
  Shape sizes;
  Results<TensorType> outputs{};
  GRAFT_FIELDS(Split, input, axis, sizes, outputs);

  FailureOr<std::vector<Type>> infer(InferContext& context) const {
    if (axis < 0 || axis >= input.typed().rank())
      return context.error("has no axis ", axis, " in ", input.type());
    std::vector<Type> types;
    Dims dims = input.typed().dims.to_vector();
    for (const DimExpr size : sizes) {
      dims[axis] = size;
      const auto type = detail::result_type(context, input.typed().element, dims);
      if (!type) return failure();
      types.push_back(*type);
    }
    return types;
  }
  ops::Exprs decompose(ops::Builder& b) const {
    const DimExpr total = std::accumulate(sizes.begin(), sizes.end(), DimExpr(0));
    b.require(Relation::equal, total, b(input).dim(axis), "the pieces must add up to the extent");
    ops::Exprs pieces;
    DimExpr start = 0;
    for (const DimExpr size : sizes)
      pieces.push_back(slice(b(input), axis, std::exchange(start, start + size), size));
    return pieces;
  }
};

struct Matmul {
  static constexpr TensorSpec spec{
      "nn.matmul", pure, "NumPy's `matmul`: batch axes broadcast, and an operand may be a vector."};
  Operand<TensorType> lhs, rhs;
  Result<TensorType> output{};
  GRAFT_FIELDS(Matmul, lhs, rhs, output);

  FailureOr<Type> infer(InferContext& context) const {
    const Shape& a = lhs.typed().dims;
    const Shape& b = rhs.typed().dims;
    if (a.empty() || b.empty() ||
        provably_different(a.back(), b[b.size() < 2 ? 0 : b.size() - 2])) {
      return context.error("cannot multiply ", lhs.type(), " by ", rhs.type());
    }
    const auto batch = [](const Shape& dims) {
      return detail::pick(dims, axis_range(0, std::ssize(dims) - 2));
    };
    Constraints constraints;
    Dims dims = detail::broadcast_all({batch(a), batch(b)}, constraints);
    if (a.size() > 1) dims.push_back(a[a.size() - 2]);
    if (b.size() > 1) dims.push_back(b.back());
    return detail::result_type(context, lhs.typed().element, dims, constraints);
  }
  ops::Exprs decompose(ops::Builder& b) const { return matmul(b(lhs), b(rhs)); }
};

}  // namespace nn
}  // namespace graft
