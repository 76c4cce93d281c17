// The composite `nn` ops. They compute f16 and bf16 in f32, and round once at the end.
#pragma once

#include <graft/tensor/ops.hpp>
#include <numbers>

namespace graft {
namespace detail {

/// Returns the type of `input`, after checking that it holds floats and that `axes` are valid.
inline FailureOr<Type> infer_layer(InferContext& context, Value input, const Axes& axes = {}) {
  if (!is_float(tensor_type(input).element))
    return context.error("takes floats, not ", input.type());
  if (!are_ascending_axes(axes, tensor_type(input).rank())) {
    return context.error("needs ascending axes of ", input.type(), ", not ", axes);
  }
  return input.type();
}

/// Casts and broadcasts a scale or a bias to the type and shape of `x`.
inline ops::Expr parameter_for(ops::Expr x, Value parameter) {
  return broadcast_to(cast(x.builder()(parameter), x.element()), x.dims());
}

}  // namespace detail

namespace nn {

struct Gelu {
  static constexpr TensorSpec spec{
      "nn.gelu", pure, "x times the normal distribution function, or its approximation by tanh."};
  Operand<TensorType> input;
  bool approximate = false;
  Result<TensorType> output{};
  GRAFT_FIELDS(Gelu, input, approximate, output);

  FailureOr<Type> infer(InferContext& context) const { return detail::infer_layer(context, input); }
  ops::Exprs decompose(ops::Builder& b) const {
    using std::numbers::inv_sqrtpi, std::numbers::sqrt2;
    const ops::Expr x = widen(b(input));
    const ops::Expr bend = approximate ? tanh(sqrt2 * inv_sqrtpi * (x + 0.044715 * (x * x * x)))
                                       : erf(x * (1 / sqrt2));
    return cast(0.5 * x * (1 + bend), input.typed().element);
  }
};

struct Softmax {
  static constexpr TensorSpec spec{"nn.softmax", pure, "Over the ascending `axes` together."};
  Operand<TensorType> input;
  Axes axes;
  Result<TensorType> output{};
  GRAFT_FIELDS(Softmax, input, axes, output);

  FailureOr<Type> infer(InferContext& context) const {
    return detail::infer_layer(context, input, axes);
  }
  ops::Exprs decompose(ops::Builder& b) const { return softmax(b(input), axes.to_vector()); }
};

struct LogSoftmax {
  static constexpr TensorSpec spec{"nn.log_softmax", pure, "Over the ascending `axes` together."};
  Operand<TensorType> input;
  Axes axes;
  Result<TensorType> output{};
  GRAFT_FIELDS(LogSoftmax, input, axes, output);

  FailureOr<Type> infer(InferContext& context) const {
    return detail::infer_layer(context, input, axes);
  }
  ops::Exprs decompose(ops::Builder& b) const { return log_softmax(b(input), axes.to_vector()); }
};

struct Mean {
  static constexpr TensorSpec spec{
      "nn.mean", pure, "Over the ascending `axes`, which `keep_dims` leaves with extent 1."};
  Operand<TensorType> input;
  Axes axes;
  bool keep_dims = false;
  Result<TensorType> output{};
  GRAFT_FIELDS(Mean, input, axes, keep_dims, output);

  FailureOr<Type> infer(InferContext& context) const {
    if (!detail::infer_layer(context, input, axes)) return failure();
    Dims dims = input.typed().dims.to_vector();
    for (const std::int64_t axis : axes) dims[axis] = 1;
    if (!keep_dims) dims = detail::pick(dims, detail::other_axes(axes, std::ssize(dims)));
    return context.type(TensorType{input.typed().element, dims});
  }
  ops::Exprs decompose(ops::Builder& b) const {
    return mean(b(input), axes.to_vector(), keep_dims);
  }
};

struct LayerNorm {
  static constexpr TensorSpec spec{
      "nn.layer_norm", pure,
      "Standardises over `axes`; `scale` and `bias` broadcast to the input."};
  Operand<TensorType> input, scale;
  OptionalOperand<TensorType> bias{};
  Axes axes;
  double epsilon;
  Result<TensorType> output{};
  GRAFT_FIELDS(LayerNorm, input, scale, bias, axes, epsilon, output);

  FailureOr<Type> infer(InferContext& context) const {
    return detail::infer_layer(context, input, axes);
  }
  ops::Exprs decompose(ops::Builder& b) const {
    ops::Expr y = standardize(b(input), axes.to_vector(), epsilon).values;
    y = y * detail::parameter_for(y, scale);
    return cast(bias ? y + detail::parameter_for(y, bias) : y, input.typed().element);
  }
};

struct RmsNorm {
  static constexpr TensorSpec spec{"nn.rms_norm", pure,
                                   "Divides by the root of the mean square over `axes`. The result "
                                   "has the element type of `scale`."};
  Operand<TensorType> input, scale;
  Axes axes;
  double epsilon;
  Result<TensorType> output{};
  GRAFT_FIELDS(RmsNorm, input, scale, axes, epsilon, output);

  FailureOr<Type> infer(InferContext& context) const {
    if (!detail::infer_layer(context, input, axes)) return failure();
    return context.type(TensorType{scale.typed().element, input.typed().dims});
  }
  ops::Exprs decompose(ops::Builder& b) const {
    const ops::Expr x = widen(b(input));
    const ops::Expr y =
        x * unsqueeze(1 / sqrt(mean(x * x, axes.to_vector()) + epsilon), axes.to_vector());
    return cast(y * detail::parameter_for(y, scale), scale.typed().element);
  }
};

struct BatchNorm {
  static constexpr TensorSpec spec{"nn.batch_norm", pure,
                                   "Normalises each channel, along axis 1, by given statistics. "
                                   "The other operands are vectors."};
  Operand<TensorType> input, scale, bias, mean, variance;
  double epsilon;
  Result<TensorType> output{};
  GRAFT_FIELDS(BatchNorm, input, scale, bias, mean, variance, epsilon, output);

  FailureOr<Type> infer(InferContext& context) const {
    return detail::infer_layer(context, input, {1});
  }
  ops::Exprs decompose(ops::Builder& b) const {
    const ops::Expr x = widen(b(input));
    const auto vector = [&](Value v) {
      return cast(conform(b(v), {x.dim(1)}, "there must be one value for each channel"),
                  x.element());
    };
    const auto spread = [&](ops::Expr v) { return broadcast_along(v, {1}, x.dims()); };
    const ops::Expr factor = vector(scale) / sqrt(vector(variance) + epsilon);
    const ops::Expr scaled = (x - spread(vector(mean))) * spread(factor);
    return cast(scaled + spread(vector(bias)), input.typed().element);
  }
};

}  // namespace nn
}  // namespace graft
