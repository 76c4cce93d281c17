// Resizes one axis at a time. Each output position gets a few source positions and weights, which
// are computed in f64. Nearest-neighbour positions are computed in f32, step for step as in ONNX
// Runtime or Paddle, since the last bit can decide which pixel is picked.
#include "import/library/library.hpp"
#include "import/refuse.hpp"

namespace graft::import {
namespace {

constexpr ElementType coordinate_type = ElementType::f64;

/// Returns the input coordinate of each output position.
Expr source_coordinates(Expr x, const ResizedAxis& to, const Resampling& how) {
  ops::Builder& builder = x.builder();
  const ElementType type = how.mode == "nearest" ? ElementType::f32 : coordinate_type;
  const Expr from = builder.scalar(type, x.dim(to.axis));
  const Expr size = builder.scalar(type, to.size);
  const Expr at = builder.iota(type, to.size);
  const Expr scale = to.scale ? at.like(*to.scale) : size / from;
  const auto unscaled = [&](Expr y) { return to.stride ? y * cast(*to.stride, type) : y / scale; };
  if (how.coordinates == "asymmetric") return unscaled(at);
  if (how.coordinates == "tf_half_pixel_for_nn") return unscaled(at + 0.5);
  if (how.coordinates == "align_corners") return at * (from - 1) / max(size - 1, 1);
  if (how.coordinates == "tf_crop_and_resize") {
    const Expr begin = at.like(to.crop_begin);
    const Expr end = at.like(to.crop_end);
    const Expr spread = begin * (from - 1) + at * (end - begin) * (from - 1) / (size - 1);
    return where(size > 1, spread, 0.5 * (begin + end) * (from - 1));
  }
  if (how.coordinates == "half_pixel_symmetric") {
    const auto wide = [](Expr y) { return cast(y, coordinate_type); };
    const Expr offset = from / 2 * (1 - size / (scale * from));
    return cast(wide(offset) + (wide(at) + 0.5) / wide(scale) - 0.5, type);
  }
  const Expr centred = unscaled(at + 0.5) - 0.5;
  if (how.coordinates == "half_pixel") return centred;
  if (how.coordinates == "pytorch_half_pixel") return where(size > 1, centred, 0);
  ops::fail("unknown coordinate transformation " + in_quotes(how.coordinates));
}

std::string_view rounding_of(const ResizedAxis& to, const Resampling& how) {
  if (!how.rounding.empty()) return how.rounding;
  return to.scale.value_or(1) < 1 ? "ceil" : "floor";
}

Expr nearest_position(Expr source, std::string_view rounding) {
  constexpr double tie = 1e-6;  // ONNX Runtime treats a fraction this close to 0.5 as a tie.
  if (rounding == "round_prefer_floor") return ceil(source - (0.5 + tie));
  if (rounding == "round_prefer_ceil") return floor(source + (0.5 + tie));
  if (rounding == "floor") return floor(source);
  if (rounding == "ceil") return ceil(source);
  ops::fail("unknown rounding " + in_quotes(rounding));
}

/// Evaluates Keys' cubic convolution kernel, or the triangle kernel of linear interpolation.
Expr tap_weight(Expr distance, const Resampling& how) {
  if (how.mode == "linear") return max(1 - distance, 0);
  if (how.mode != "cubic") ops::fail("unknown interpolation " + in_quotes(how.mode));
  const double a = how.cubic_a;
  const Expr near = ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  const Expr far = a * (((distance - 5) * distance + 8) * distance - 4);
  return where(distance <= 1, near, where(distance < 2, far, 0));
}

/// Returns whether nearest-neighbour resizing by `factor` just repeats each element.
bool repeats_elements(const ResizedAxis& to, DimExpr factor, const Resampling& how) {
  if (!factor.is_constant() || (to.scale && *to.scale != static_cast<double>(factor.value())))
    return false;
  if (factor == 1) return how.coordinates != "tf_crop_and_resize";
  if (how.mode != "nearest") return false;
  // A stride that was rounded down falls short of some whole positions.
  const auto times = static_cast<double>(factor.value());
  if (to.stride && static_cast<float>(1 / times) * times < 1) return false;
  return how.coordinates == "asymmetric"
             ? rounding_of(to, how) == "floor"
             : how.coordinates == "half_pixel" && how.rounding.starts_with("round");
}

/// Returns a bool of rank 0 that says whether every extent stays the same, or nothing if one is
/// known to change.
std::optional<Expr> keeps_extents(Expr x, const std::vector<ResizedAxis>& axes) {
  ops::Builder& builder = x.builder();
  Expr all = builder.splat(ElementType::boolean, 1);
  for (const ResizedAxis& to : axes) {
    const bool must_change = to.scale && (*to.scale < 1 || *to.scale >= 2);
    if (must_change || provably_different(to.size, x.dim(to.axis))) return std::nullopt;
    all = all & equal(builder.scalar(ElementType::i64, to.size - x.dim(to.axis)), 0);
  }
  return all;
}

Expr interpolate(Expr x, const ResizedAxis& to, Expr source, const Resampling& how) {
  ops::Builder& builder = x.builder();
  const Expr last = builder.scalar(coordinate_type, x.dim(to.axis) - 1);
  const auto read = [&](Expr at) {
    return take(x, cast(clamp(at, 0, last), ElementType::i64), to.axis);
  };
  if (how.mode == "nearest") return read(nearest_position(source, rounding_of(to, how)));

  double squeeze = 1;  // Antialiasing widens the kernel by as much as the axis shrinks.
  if (how.antialias) {
    squeeze =
        to.scale ? *to.scale
                 : static_cast<double>(fixed(to.size)) / static_cast<double>(fixed(x.dim(to.axis)));
    squeeze = squeeze > 0 ? std::clamp(squeeze, 0x1p-40, 1.0) : 1;
  }
  const double radius = std::ceil((how.mode == "cubic" ? 2 : 1) / squeeze);
  const auto taps = static_cast<std::int64_t>(2 * radius);
  const Expr centre = unsqueeze(source, {1});
  const Expr at = floor(centre) + (builder.iota(coordinate_type, taps) - (radius - 1));
  Expr weights = tap_weight(abs(at - centre) * squeeze, how);
  if (how.exclude_outside) weights = where((at >= 0) & (at <= last), weights, 0);
  if (how.exclude_outside || how.antialias) weights = weights / sum(weights, {1}, true);
  weights = unsqueeze(cast(weights, x.element()), axis_range(2, x.rank() + 1 - to.axis));

  constexpr std::int64_t most_unrolled = 4;
  if (taps > most_unrolled) return sum(read(at) * weights, {to.axis + 1});
  const auto tap = [&](std::int64_t k) { return read(select(at, 1, k)) * select(weights, 1, k); };
  Expr total = tap(0);
  for (std::int64_t k = 1; k < taps; ++k) total = total + tap(k);
  return total;
}

/// Orders the axes so that the innermost, which is the slowest to resize, is done while the tensor
/// is smallest.
std::vector<ResizedAxis> in_cheapest_order(Expr x, std::vector<ResizedAxis> axes) {
  std::ranges::sort(axes, {}, [&](const ResizedAxis& to) {
    const bool shrinks = to.scale ? *to.scale < 1 : provably_le(to.size, x.dim(to.axis));
    return shrinks ? to.axis : 2 * x.rank() - to.axis;
  });
  return axes;
}

}  // namespace

DimExpr scaled_extent(DimExpr extent, float scale) {
  if (!(scale > 0 && scale < 0x1p24F)) ops::fail("a scale must be positive and below 2^24");
  // Tries each denominator up to `simple`, and then falls back on `finest`.
  constexpr std::int64_t finest = std::int64_t{1} << 30;
  constexpr std::int64_t simple = 4096;
  std::int64_t denominator = 1;
  const auto numerator = [&] { return std::round(scale * static_cast<double>(denominator)); };
  while (denominator != finest &&
         static_cast<float>(numerator() / static_cast<double>(denominator)) != scale) {
    denominator = denominator < simple ? denominator + 1 : finest;
  }
  return floor_div(extent * static_cast<std::int64_t>(numerator()), denominator);
}

Expr resize(Expr x, const std::vector<ResizedAxis>& axes, const Resampling& how) {
  const bool crops = how.coordinates == "tf_crop_and_resize";
  const auto keeps_extent = [&](const ResizedAxis& to) { return to.size == x.dim(to.axis); };
  if (!crops && std::ranges::all_of(axes, keeps_extent)) return x;
  const std::optional<Expr> is_copy = crops ? std::nullopt : keeps_extents(x, axes);

  const ElementType type = x.element();
  const bool rounds = how.mode != "nearest" && !is_float(type);
  if (how.mode != "nearest") x = rounds ? cast(x, ElementType::f64) : widen(x);
  std::optional<Expr> outside;
  for (const ResizedAxis& to : in_cheapest_order(x, axes)) {
    const auto factor = divide_exactly(to.size, x.dim(to.axis));
    if (factor && repeats_elements(to, *factor, how)) {
      x = repeat_each(x, to.axis, *factor);
      continue;
    }
    Expr source = cast(source_coordinates(x, to, how), coordinate_type);
    if (is_copy) source = where(*is_copy, x.builder().iota(coordinate_type, to.size), source);
    if (crops) {
      const Expr last = x.builder().scalar(coordinate_type, x.dim(to.axis) - 1);
      const Expr beyond =
          unsqueeze((source < 0) | (source > last), axis_range(1, x.rank() - to.axis));
      outside = outside ? *outside | beyond : beyond;
    }
    x = interpolate(x, to, source, how);
  }
  if (outside) x = where(*outside, how.extrapolation, x);
  return cast(rounds ? round(x) : x, type);
}

}  // namespace graft::import
