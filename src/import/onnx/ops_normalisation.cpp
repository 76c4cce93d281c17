// Importers for ONNX's normalisation operators.
#include "import/onnx/operators.hpp"

namespace graft::import::onnx {
namespace {

/// Reads `epsilon`, and ignores `stash_type`: statistics are always computed in f32 or better.
double norm_epsilon(OnnxNode& n) {
  n.ignore({"stash_type"});
  return n.number("epsilon", 1e-5F);
}

Ints trailing_axes(OnnxNode& n) {
  return axis_range(n[0].axis(n.integer("axis", -1)), n[0].rank());
}

Exprs read_layer_norm(OnnxNode& n) {
  const auto bias = n.optional_input(2);
  if (!n.wants_output(1) && !n.wants_output(2)) {
    return layer_norm(n[0], n[1], bias, trailing_axes(n), norm_epsilon(n));
  }
  const auto [values, mean, inverse] = standardize(n[0], trailing_axes(n), norm_epsilon(n));
  const Expr scaled = values * widen(n[1]);
  const ElementType stash = n.element_type("stash_type", ElementType::f32);
  return {cast(bias ? scaled + widen(*bias) : scaled, n[0].element()), cast(mean, stash),
          cast(inverse, stash)};
}

Exprs read_batch_norm(OnnxNode& n) {
  if (n[0].rank() == 0) refuse("the input needs a batch axis");
  const double momentum = n.number("momentum", 0.9F);
  // A vector has one channel. With spatial=0 each element of a sample is a channel.
  const bool spatial = n.integer("spatial", 1) != 0;
  const Expr input = spatial && n[0].rank() > 1 ? n[0] : flatten(n[0], 1, n[0].rank());
  const auto vector = [&](Expr v) { return spatial ? v : flatten(v); };
  const auto normalise = [&](Expr mean, Expr variance) {
    const Expr y = n.builder().create(nn::BatchNorm{.input = input,
                                                    .scale = vector(n[1]),
                                                    .bias = vector(n[2]),
                                                    .mean = vector(mean),
                                                    .variance = vector(variance),
                                                    .epsilon = norm_epsilon(n)});
    return reshape(y, n[0].dims());
  };
  if (n.integer("training_mode", 0) == 0) return normalise(n[3], n[4]);

  const Expr x = widen(input);
  const Ints axes = detail::other_axes(Ints{1}, x.rank());
  const Expr batch_mean = mean(x, axes);
  const Expr centred = x - per_channel(batch_mean, x);
  const Expr batch_variance = mean(centred * centred, axes);
  const auto running = [&](Expr old, Expr batch) {
    return cast(cast(old, x.element()) * momentum + batch * (1 - momentum), old.element());
  };
  return {normalise(batch_mean, batch_variance), running(n[3], batch_mean),
          running(n[4], batch_variance)};
}

Expr read_group_norm(OnnxNode& n, Expr x) {
  const std::int64_t groups = n.integer("num_groups");
  // Before opset 21 there was one scale and one bias for each group.
  const auto affine = [&](Expr v) {
    return per_channel(n.opset() < 21 ? repeat_each(v, 0, floor_div(x.dim(1), v.dim(0))) : v, x);
  };
  return standardize_groups(x, groups, norm_epsilon(n)) * affine(n[1]) + affine(n[2]);
}

Expr read_lrn(OnnxNode& n, Expr x) {
  const std::int64_t size = n.integer("size");
  Dims low(x.rank(), 0);
  Dims high = low;
  const Expr squares = move_axis(x * x, 1, -1);
  low.back() = floor_div(DimExpr(size) - 1, 2);
  high.back() = size / 2;
  const Expr nearby =
      move_axis(sum(windows(pad(squares, low, high, x.like(0)), {size}, {1}, {1}), {-1}), -1, 1);
  const double alpha = n.number("alpha", 1e-4F) / static_cast<double>(size);
  return x / pow(n.number("bias", 1) + alpha * nearby, n.number("beta", 0.75));
}

}  // namespace

void add_normalisation_operators(OperatorTable& table) {
  table.add("LayerNormalization", [](OnnxNode& n) { return read_layer_norm(n); });
  table.add("BatchNormalization", [](OnnxNode& n) { return read_batch_norm(n); });
  table.add("RMSNormalization", [](OnnxNode& n) {
    return n.builder().create(nn::RmsNorm{
        .input = n[0], .scale = n[1], .axes = trailing_axes(n), .epsilon = norm_epsilon(n)});
  });
  table.add_widened("GroupNormalization",
                    [](OnnxNode& n, Expr x) { return read_group_norm(n, x); });
  table.add_widened("LRN", [](OnnxNode& n, Expr x) { return read_lrn(n, x); });
  table.add_widened("InstanceNormalization", [](OnnxNode& n, Expr x) {
    return standardize(x, axis_range(2, x.rank()), norm_epsilon(n)).values * per_channel(n[1], x) +
           per_channel(n[2], x);
  });
  table.add_widened("MeanVarianceNormalization", [](OnnxNode& n, Expr x) {
    Ints axes = n.has_attribute("axes") ? n.integers("axes") : Ints{0, 2, 3};
    if (axes.empty()) axes = axis_range(0, x.rank());
    const Expr centred = x - mean(x, axes, true);
    return centred / (sqrt(mean(centred * centred, axes, true)) + n.number("epsilon", 1e-9F));
  });
  table.add_widened("LpNormalization", [](OnnxNode& n, Expr x) {
    const Expr norm =
        p_norm(x, static_cast<double>(n.integer("p", 2)), {n.integer("axis", -1)}, true);
    return where(equal(norm, 0), 0, x / norm);
  });
}

}  // namespace graft::import::onnx
