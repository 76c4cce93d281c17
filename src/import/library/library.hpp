// Decompositions that more than one model format needs. Like `graft::ops`, they throw
// `ops::BuildError` on operands that make no sense.
#pragma once

#include <graft/tensor/ops.hpp>

namespace graft::import {

using ops::concat;  // A braced list is no argument for ADL.
using ops::Expr;
using ops::Exprs;

inline constexpr double infinity = std::numeric_limits<double>::infinity();

/// The value of an extent that decides the program's structure. If it is symbolic this throws
/// `NeedsConstants`, so that the model is read again when the extent is known.
std::int64_t fixed(DimExpr extent);

/// A size as an i64 of rank 0, made by the builder of `beside`.
inline Expr index_of(Expr beside, DimExpr size) {
  return beside.builder().scalar(ElementType::i64, size);
}

inline Exprs widen_all(Exprs terms) {
  for (Expr& term : terms) term = widen(term);
  return terms;
}

// activations.cpp. The activations take a widened operand.

Expr elu(Expr x, double alpha);
Expr celu(Expr x, double alpha);
Expr leaky_relu(Expr x, ops::Term slope);
Expr hard_sigmoid(Expr x, double slope, double offset);
Expr hard_swish(Expr x);
Expr softplus(Expr x);
Expr shrink(Expr x, double threshold, double bias);
Expr sign(Expr x);
Expr is_nan(Expr x);
/// The result has the type of `base`. Small constant exponents become multiplies.
Expr power(Expr base, Expr exponent);
/// Has the divisor's sign.
Expr floor_remainder(Expr a, Expr b);
/// Rounds towards minus infinity.
Expr floor_divide(Expr a, Expr b);
/// Exact where `x` is a power of `base`.
Expr logarithm(Expr x, double base);
/// A float wraps around a narrow integer type, as in PyTorch and Paddle. `cast` saturates.
Expr wrapping_cast(Expr x, ElementType type);
Expr log_sum_exp(Expr x, const Ints& axes, bool keep_dims);

// norms.cpp. Axis 1 holds the channels.

/// A vector with one element for each channel, shaped to broadcast against `x`.
Expr per_channel(Expr vector, Expr x);
/// Standardises each group of channels, without scale or bias. Halves come out as f32.
Expr standardize_groups(Expr x, DimExpr groups, double epsilon);
Expr p_norm(Expr x, double p, const Ints& axes, bool keep_dims);

// indexing.cpp

/// `start`, `start + step`, ... up to but not including `limit`; all are of rank 0.
Expr range(Expr start, Expr limit, Expr step);
/// Where a slice's bound points, a negative one counting from the end.
DimExpr from_either_end(DimExpr bound, DimExpr extent);
/// ONNX's Slice: negative bounds count from the end, and bounds are clamped.
Expr slice_between(Expr x, std::int64_t axis, DimExpr start, DimExpr end, std::int64_t step);
Expr stack(const Exprs& parts, std::int64_t axis);
/// Repeats each element `count` times along `axis`.
Expr repeat_each(Expr x, std::int64_t axis, DimExpr count);
Expr tile(Expr x, const Dims& repeats);
/// The last axis of `indices` holds coordinates into the axes of `x` after `batch_axes`.
Expr gather_nd(Expr x, Expr indices, std::int64_t batch_axes);
/// Each element's row-major position in a tensor of `dims`.
Expr positions(ops::Builder& builder, const Dims& dims);
/// As i64. A negative index would count from the end; this puts it out of range, so the run fails.
Expr not_negative(Expr indices);
/// `counts` as i64. The run fails unless each is from 0 to `most`.
Expr checked_counts(Expr counts, DimExpr most);
/// `x` with `updates` combined into it at the row-major positions `at`.
Expr scatter(Expr x, Expr at, Expr updates, prim::Combiner combiner);
enum class Border : std::uint8_t { edge, reflect, wrap };
Expr pad_from_border(Expr x, const Dims& low, const Dims& high, Border border);
/// Zeroes what lies below (or above) the diagonal `k` of the last two axes.
Expr triangle(Expr x, Expr k, bool upper);
Expr cumulative_sum(Expr x, std::int64_t axis, bool exclusive, bool reverse);
Expr cumulative_product(Expr x, std::int64_t axis, bool exclusive, bool reverse);
/// The positions of the true elements of a vector. Their number is a size found at run time.
Expr true_positions(Expr mask);
/// The positions 0, 1, ... of an axis of `size`, shaped to broadcast with `axes_after` axes after
/// it.
Expr along_axis(ops::Builder& builder, ElementType type, DimExpr size, std::int64_t axes_after);
/// Pads only `axis`.
Expr pad_axis(Expr x, std::int64_t axis, DimExpr low, DimExpr high, double fill = 0);
/// Values and positions.
Exprs top_k(Expr x, std::int64_t axis, DimExpr k, bool largest);

// einsum.cpp

Expr einsum(std::string_view equation, const Exprs& operands);

// fourier.cpp

/// The discrete Fourier transform along the last axis but one, in n log n steps. The last axis has
/// a real part, and may have an imaginary one; the result's has both. `inverse` also divides by n.
Expr fourier_transform(Expr x, bool inverse);

// random.cpp. Each call, each run and each trip of a loop draws new numbers. `stream` is mixed into
// the generator's key.

/// In [0, 1), in f32 or f64.
Expr random_uniform(ops::Builder& builder, ElementType type, const Dims& dims,
                    std::uint32_t stream);
/// With mean 0 and variance 1, in f32 or f64.
Expr random_normal(ops::Builder& builder, ElementType type, const Dims& dims, std::uint32_t stream);

// sliding.cpp. Operands are laid out as [N, C, spatial...].

/// A window that slides over the spatial axes.
struct Sliding {
  Ints sizes, steps, dilations;
  Dims low, high;          ///< Padding.
  bool ceil_mode = false;  ///< Of pooling: a last window may overhang the padding.

  /// Fills the empty lists with their defaults, and checks all against `x`.
  void complete(Expr x);
  /// Pads so that an extent n gives ceil(n / step) windows.
  void pad_to_same(Expr x, bool odd_one_high);
  /// From the first tap to the last, inclusive.
  std::int64_t span(std::size_t axis) const { return (sizes[axis] - 1) * dilations[axis] + 1; }
};

/// The spatial extents of `filter`.
Ints filter_sizes(Expr filter);
/// `rounds_later` gives the sums of halves as f32, for a bias to be added to.
Expr convolve(Expr x, Expr filter, std::int64_t groups, const Sliding& window,
              bool rounds_later = false);
/// The padding of `window` crops the result; a negative amount extends it.
Expr convolve_transposed(Expr x, Expr filter, std::int64_t groups, const Sliding& window,
                         bool rounds_later = false);
/// [N, C, windows..., taps...], with `fill`, of rank 0, for the taps outside `x`.
Expr pooling_windows(Expr x, const Sliding& window, Expr fill);
Expr max_pool(Expr x, const Sliding& window);
Expr average_pool(Expr x, const Sliding& window, bool count_padding);
/// Pools `axis` down to `size` windows that cover it evenly.
Expr adaptive_pool(Expr x, std::int64_t axis, std::int64_t size, bool average);

// resize.cpp. The names and meanings are those of ONNX's Resize.

struct Resampling {
  std::string_view mode = "nearest";
  std::string_view coordinates = "half_pixel";
  /// Empty as before opset 11: up where the axis shrinks, else down.
  std::string_view rounding = "round_prefer_floor";
  double cubic_a = -0.75;
  double extrapolation = 0;
  bool exclude_outside = false;
  bool antialias = false;
};
struct ResizedAxis {
  std::int64_t axis;
  DimExpr size;
  std::optional<double> scale{};  ///< Without it, the ratio of the sizes.
  double crop_begin = 0, crop_end = 1;
  /// Paddle's way: an output position is multiplied by this f64 of rank 0, not divided by the
  /// scale.
  std::optional<Expr> stride{};
};
/// floor(extent * scale), with `scale` taken as the simple fraction that rounds to it.
DimExpr scaled_extent(DimExpr extent, float scale);
/// If no extent changes, the result is `x`, whatever the scales.
Expr resize(Expr x, const std::vector<ResizedAxis>& axes, const Resampling& how);

}  // namespace graft::import
