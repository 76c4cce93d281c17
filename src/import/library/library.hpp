// Decompositions that more than one model format needs. Like `graft::ops`, they throw
// `ops::BuildError` on operands that make no sense.
#pragma once

#include <graft/tensor/ops.hpp>

namespace graft::import {

using ops::concat;  // Argument-dependent lookup does not see into a braced list.
using ops::Expr;
using ops::Exprs;

inline constexpr double infinity = std::numeric_limits<double>::infinity();

/// Returns the value of an extent that decides the program's structure. If the extent is symbolic,
/// throws `NeedsConstants`, so that the model is imported again once it is known.
std::int64_t fixed(DimExpr extent);

/// Returns `size` as an i64 of rank 0, made by the builder of `beside`.
inline Expr index_of(Expr beside, DimExpr size) {
  return beside.builder().scalar(ElementType::i64, size);
}

inline Exprs widen_all(Exprs terms) {
  for (Expr& term : terms) term = widen(term);
  return terms;
}

// activations.cpp. The activations expect an operand that has been widened from half precision.

Expr elu(Expr x, double alpha);
Expr celu(Expr x, double alpha);
Expr leaky_relu(Expr x, ops::Term slope);
Expr hard_sigmoid(Expr x, double slope, double offset);
Expr hard_swish(Expr x);
Expr softplus(Expr x);
Expr shrink(Expr x, double threshold, double bias);
Expr sign(Expr x);
Expr is_nan(Expr x);
/// Raises `base` to `exponent`, in the type of `base`. Small constant exponents become multiplies.
Expr power(Expr base, Expr exponent);
/// Returns the remainder that has the divisor's sign.
Expr floor_remainder(Expr a, Expr b);
/// Divides, rounding towards minus infinity.
Expr floor_divide(Expr a, Expr b);
/// Returns the logarithm to `base`, which is exact where `x` is a power of `base`.
Expr logarithm(Expr x, double base);
/// Casts so that a float wraps around a narrow integer type, as in PyTorch and Paddle, where `cast`
/// would saturate.
Expr wrapping_cast(Expr x, ElementType type);
Expr log_sum_exp(Expr x, const Ints& axes, bool keep_dims);

// norms.cpp. Axis 1 holds the channels.

/// Reshapes a vector with one element for each channel, so that it broadcasts against `x`.
Expr per_channel(Expr vector, Expr x);
/// Standardises each group of channels, without scale or bias. Half precision is widened to f32.
Expr standardize_groups(Expr x, DimExpr groups, double epsilon);
Expr p_norm(Expr x, double p, const Ints& axes, bool keep_dims);

// indexing.cpp

/// Returns `start`, `start + step`, ... up to but not including `limit`. The operands have rank 0.
Expr range(Expr start, Expr limit, Expr step);
/// Returns the position of a slice bound. A negative bound counts from the end.
DimExpr from_either_end(DimExpr bound, DimExpr extent);
/// Slices as ONNX's Slice does: negative bounds count from the end, and bounds are clamped.
Expr slice_between(Expr x, std::int64_t axis, DimExpr start, DimExpr end, std::int64_t step);
Expr stack(const Exprs& parts, std::int64_t axis);
/// Repeats each element `count` times along `axis`.
Expr repeat_each(Expr x, std::int64_t axis, DimExpr count);
Expr tile(Expr x, const Dims& repeats);
/// Gathers from `x`. The last axis of `indices` holds coordinates into the axes after the first
/// `batch_axes`.
Expr gather_nd(Expr x, Expr indices, std::int64_t batch_axes);
/// Returns a tensor of `dims` in which each element is its own row-major position.
Expr positions(ops::Builder& builder, const Dims& dims);
/// Casts `indices` to i64, and moves negative ones out of range, so that they fail the run instead
/// of counting from the end.
Expr not_negative(Expr indices);
/// Casts `counts` to i64. The run fails unless each is from 0 to `most`.
Expr checked_counts(Expr counts, DimExpr most);
/// Returns `x` with `updates` combined into it at the row-major positions `at`.
Expr scatter(Expr x, Expr at, Expr updates, prim::Combiner combiner);
enum class Border : std::uint8_t { edge, reflect, wrap };
/// Pads with elements of `x` itself. A negative amount crops.
Expr pad_from_border(Expr x, const Dims& low, const Dims& high, Border border);
/// Keeps the upper or the lower triangle of the last two axes, from diagonal `k` on, and zeroes the
/// rest.
Expr triangle(Expr x, Expr k, bool upper);
Expr cumulative_sum(Expr x, std::int64_t axis, bool exclusive, bool reverse);
Expr cumulative_product(Expr x, std::int64_t axis, bool exclusive, bool reverse);
/// Returns the positions of the true elements of a vector. Their count is a run-time size.
Expr true_positions(Expr mask);
/// Returns 0, 1, ... `size - 1`, followed by `axes_after` axes of extent 1 for broadcasting.
Expr along_axis(ops::Builder& builder, ElementType type, DimExpr size, std::int64_t axes_after);
/// Pads only `axis`.
Expr pad_axis(Expr x, std::int64_t axis, DimExpr low, DimExpr high, double fill = 0);
/// Returns the `k` largest or smallest values along `axis`, and their positions.
Exprs top_k(Expr x, std::int64_t axis, DimExpr k, bool largest);

// einsum.cpp

Expr einsum(std::string_view equation, const Exprs& operands);

// fourier.cpp

/// Computes the discrete Fourier transform along the last axis but one, in n log n steps. The last
/// axis holds a real part and an optional imaginary part; the result has both. `inverse` also
/// divides by n.
Expr fourier_transform(Expr x, bool inverse);

// random.cpp. Each call, each run and each loop iteration draws new numbers. `stream` is mixed into
// the generator's key.

/// Draws f32 or f64 numbers uniformly from [0, 1).
Expr random_uniform(ops::Builder& builder, ElementType type, const Dims& dims,
                    std::uint32_t stream);
/// Draws normal f32 or f64 numbers with mean 0 and variance 1.
Expr random_normal(ops::Builder& builder, ElementType type, const Dims& dims, std::uint32_t stream);

// sliding.cpp. Operands are laid out as [N, C, spatial...].

/// A window that slides over the spatial axes.
struct Sliding {
  Ints sizes, steps, dilations;
  Dims low, high;          ///< Padding.
  bool ceil_mode = false;  ///< For pooling: the last window may overhang the padding.

  /// Fills the empty lists with their defaults, and checks all against `x`.
  void complete(Expr x);
  /// Sets the padding so that an extent n gives ceil(n / step) windows. `extra_at_high_end` says
  /// which end gets the extra element of an odd total.
  void pad_to_same(Expr x, bool extra_at_high_end);
  /// Returns the window's dilated size, from its first tap to its last inclusive.
  std::int64_t span(std::size_t axis) const { return (sizes[axis] - 1) * dilations[axis] + 1; }
};

/// Returns the spatial extents of `filter`.
Ints filter_sizes(Expr filter);
/// Convolves `x` with `filter`. With `defer_rounding`, half-precision sums are returned as f32, so
/// that a bias can be added before rounding.
Expr convolve(Expr x, Expr filter, std::int64_t groups, const Sliding& window,
              bool defer_rounding = false);
/// Builds a transposed convolution. The padding of `window` crops the result, and a negative amount
/// extends it.
Expr convolve_transposed(Expr x, Expr filter, std::int64_t groups, const Sliding& window,
                         bool defer_rounding = false);
/// Returns the windows as [N, C, windows..., taps...]. Taps outside `x` are `fill`, of rank 0.
Expr pooling_windows(Expr x, const Sliding& window, Expr fill);
Expr max_pool(Expr x, const Sliding& window);
Expr average_pool(Expr x, const Sliding& window, bool count_padding);
/// Pools `axis` down to `size` windows that cover it evenly.
Expr adaptive_pool(Expr x, std::int64_t axis, std::int64_t size, bool average);

// resize.cpp. The names and meanings are those of ONNX's Resize.

struct Resampling {
  std::string_view mode = "nearest";
  std::string_view coordinates = "half_pixel";
  /// An empty mode rounds as before opset 11: up if the axis shrinks, and otherwise down.
  std::string_view rounding = "round_prefer_floor";
  double cubic_a = -0.75;
  double extrapolation = 0;
  bool exclude_outside = false;
  bool antialias = false;
};
struct ResizedAxis {
  std::int64_t axis;
  DimExpr size;
  std::optional<double> scale{};  ///< The default is the ratio of the sizes.
  double crop_begin = 0, crop_end = 1;
  /// For Paddle: an output position is multiplied by this f64 of rank 0, instead of being divided
  /// by the scale.
  std::optional<Expr> stride{};
};
/// Returns floor(extent * scale), taking `scale` as the simple fraction that rounds to it.
DimExpr scaled_extent(DimExpr extent, float scale);
/// Resizes `axes` of `x`. If no extent changes, the result is `x`, whatever the scales are.
Expr resize(Expr x, const std::vector<ResizedAxis>& axes, const Resampling& how);

}  // namespace graft::import
