// Decompositions of convolutions, transposed convolutions and pooling.
#include "import/library/library.hpp"

namespace graft::import {
namespace {

Expr pad_spatial(Expr x, const Dims& low, const Dims& high, Expr fill) {
  const Dims none(x.rank() - std::ssize(low), 0);
  return pad(x, detail::joined(none, low), detail::joined(none, high), fill);
}

/// Returns what ceil mode adds to the high padding. No window may start in that padding.
Dims overhang(Expr x, const Sliding& window) {
  Dims extra(window.sizes.size(), 0);
  for (std::size_t i = 0; window.ceil_mode && i < extra.size(); ++i) {
    const DimExpr inside = window.low[i] + x.dim(static_cast<std::int64_t>(i) + 2);
    const DimExpr slack = inside + window.high[i] - window.span(i);
    const DimExpr last =
        min(ceil_div(slack, window.steps[i]), floor_div(inside - 1, window.steps[i]));
    extra[i] = last * window.steps[i] - slack;
  }
  return extra;
}

Ints tap_axes(Expr x) { return axis_range(x.rank(), 2 * x.rank() - 2); }

/// Puts `step - 1` zeros after each element of `axis`.
Expr dilate(Expr x, std::int64_t axis, std::int64_t step) {
  if (step == 1) return x;
  return flatten(pad_axis(unsqueeze(x, {axis + 1}), axis + 1, 0, step - 1), axis, axis + 2);
}

/// Returns how many input elements reach one output element of a transposed convolution, along an
/// axis.
std::int64_t overlap(const Sliding& window, std::size_t axis) {
  return (window.span(axis) - 1) / window.steps[axis] + 1;
}

/// Overlap-adds windows. The axes `axis` and `axis + 1` hold a window for each element; the windows
/// are placed `step` apart and summed. A window is `parts` steps long.
Expr add_windows(Expr x, std::int64_t axis, std::int64_t step, std::int64_t parts) {
  Expr total = x;
  for (std::int64_t part = 0; part < parts; ++part) {
    const Expr shifted =
        pad_axis(slice(x, axis + 1, part * step, step), axis, part, parts - 1 - part);
    total = part == 0 ? shifted : total + shifted;
  }
  return flatten(total, axis, axis + 2);
}

/// Computes a transposed convolution by multiplying each pixel by all taps at once, and adding the
/// patches where they overlap. `filter` is [groups, channels, outputs, taps...].
Expr convolve_by_patches(Expr x, Expr filter, std::int64_t groups, const Sliding& window,
                         bool defer_rounding) {
  const std::int64_t spatial = x.rank() - 2;
  filter = move_axis(move_axis(filter, 2, -1), 1, -1);
  const Dims patch = filter.dims(0, filter.rank() - 1);
  Sliding pointwise{.sizes = Ints(spatial, 1), .steps = {}, .dilations = {}, .low = {}, .high = {}};
  pointwise.complete(x);
  filter =
      reshape(filter, detail::joined({element_count(patch), filter.dim(-1)}, Dims(spatial, 1)));
  // [N, spatial..., groups, taps..., outputs]
  Expr y = unflatten(move_axis(convolve(x, filter, groups, pointwise, defer_rounding), 1, -1), -1,
                     patch);
  for (std::int64_t i = 0; i < spatial; ++i) {
    const std::int64_t length = overlap(window, i) * window.steps[i];
    y = dilate(move_axis(y, spatial + 2, i + 2), i + 2, window.dilations[i]);
    y = pad_axis(y, i + 2, 0, length - y.dim(i + 2));
    y = add_windows(y, i + 1, window.steps[i], overlap(window, i));
    y = pad_axis(y, i + 1, -window.low[i], window.span(i) - length - window.high[i]);
  }
  return move_axis(flatten(y, spatial + 1, y.rank()), -1, 1);
}

}  // namespace

void Sliding::complete(Expr x) {
  if (x.rank() < 3) ops::fail("the input needs a batch axis, a channel axis and a spatial axis");
  const auto count = static_cast<std::size_t>(x.rank() - 2);
  if (steps.empty()) steps.resize(count, 1);
  if (dilations.empty()) dilations.resize(count, 1);
  if (low.empty()) low.resize(count);
  if (high.empty()) high.resize(count);
  const auto is_valid = [&](const Ints& list) {
    return list.size() == count &&
           std::ranges::all_of(list, [](auto n) { return n > 0 && n < 1 << 30; });
  };
  if (!is_valid(sizes) || !is_valid(steps) || !is_valid(dilations) || low.size() != count ||
      high.size() != count) {
    ops::fail("each of the " + std::to_string(count) +
              " spatial axes needs a positive kernel size, stride and dilation, and two pads");
  }
}

void Sliding::pad_to_same(Expr x, bool extra_at_high_end) {
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const DimExpr extent = x.dim(static_cast<std::int64_t>(i) + 2);
    const DimExpr total = max((ceil_div(extent, steps[i]) - 1) * steps[i] + span(i) - extent, 0);
    low[i] = extra_at_high_end ? floor_div(total, 2) : ceil_div(total, 2);
    high[i] = total - low[i];
  }
}

Ints filter_sizes(Expr filter) {
  Ints sizes;
  for (std::int64_t axis = 2; axis < filter.rank(); ++axis)
    sizes.push_back(fixed(filter.dim(axis)));
  return sizes;
}

Expr convolve(Expr x, Expr filter, std::int64_t groups, const Sliding& window,
              bool defer_rounding) {
  // The op takes the constant, positive part of the padding.
  Ints low, high;
  Dims low_rest, high_rest;
  for (std::size_t i = 0; i < window.sizes.size(); ++i) {
    low.push_back(std::max<std::int64_t>(window.low[i].as_constant().value_or(0), 0));
    high.push_back(std::max<std::int64_t>(window.high[i].as_constant().value_or(0), 0));
    low_rest.push_back(window.low[i] - low[i]);
    high_rest.push_back(window.high[i] - high[i]);
  }
  Dims dims = x.dims();
  dims[1] = filter.dim(1) * groups;
  x = conform(x, dims, "the input must have as many channels as the filter takes");
  return x.builder().create(prim::Conv{.input = pad_spatial(x, low_rest, high_rest, x.like(0)),
                                       .filter = filter,
                                       .groups = groups,
                                       .steps = window.steps,
                                       .dilations = window.dilations,
                                       .low = low,
                                       .high = high,
                                       .to = defer_rounding ? unrounded(x) : std::nullopt});
}

Expr convolve_transposed(Expr x, Expr filter, std::int64_t groups, const Sliding& window,
                         bool defer_rounding) {
  constexpr double most_overlaps = 16;  // The patches take this many times the result's memory.
  filter = unflatten(filter, 0, {groups, floor_div(filter.dim(0), groups)});
  double overlaps = 1;
  bool has_gaps = false;
  for (std::size_t i = 0; i < window.sizes.size(); ++i) {
    overlaps *= static_cast<double>(overlap(window, i));
    has_gaps = has_gaps || window.steps[i] > 1 || x.dim(static_cast<std::int64_t>(i) + 2) == 1;
  }
  if (overlaps == 1) return convolve_by_patches(x, filter, groups, window, defer_rounding);
  if (has_gaps && overlaps <= most_overlaps) {
    const Expr sums = convolve_by_patches(x, filter, groups, window, true);
    return defer_rounding ? sums : cast(sums, x.element());
  }

  // The general case is an ordinary convolution of the dilated input with the flipped filter.
  filter = flatten(move_axis(filter, 2, 1), 0, 2);
  Sliding plain = window;
  for (std::int64_t i = 0; i < std::ssize(window.sizes); ++i) {
    filter = flip(filter, i + 2);
    x = dilate(x, i + 2, window.steps[i]);
    plain.steps[i] = 1;
    plain.low[i] = window.span(i) - 1 - window.low[i];
    plain.high[i] = window.span(i) - window.steps[i] - window.high[i];
  }
  return convolve(x, filter, groups, plain, defer_rounding);
}

Expr pooling_windows(Expr x, const Sliding& window, Expr fill) {
  Dims high = overhang(x, window);
  for (std::size_t i = 0; i < high.size(); ++i) high[i] = high[i] + window.high[i];
  return windows(pad_spatial(x, window.low, high, fill), window.sizes, window.steps,
                 window.dilations);
}

Expr max_pool(Expr x, const Sliding& window) {
  return reduce(ReduceKind::max, pooling_windows(x, window, x.like(-infinity)), tap_axes(x));
}

Expr average_pool(Expr x, const Sliding& window, bool count_padding) {
  const Expr wide = widen(x);
  const Expr taps = pooling_windows(wide, window, wide.like(0));
  const Dims extra = overhang(x, window);
  const Dims none(extra.size(), 0);
  if (extra == none && (count_padding || (window.low == none && window.high == none))) {
    return cast(mean(taps, tap_axes(x)), x.element());
  }
  Expr counted = x.builder().splat(wide.element(), 1, x.dims(2, x.rank()));
  counted = pad(counted, window.low, window.high, wide.like(count_padding ? 1 : 0));
  counted = windows(pad(counted, none, extra, wide.like(0)), window.sizes, window.steps,
                    window.dilations);
  const Expr counts = sum(counted, axis_range(x.rank() - 2, counted.rank()));
  return cast(sum(taps, tap_axes(x)) / counts, x.element());
}

Expr adaptive_pool(Expr x, std::int64_t axis, std::int64_t size, bool average) {
  const DimExpr extent = x.dim(axis);
  const auto pool = [&](Expr parts) {
    return average ? mean(parts, {axis + 1}) : reduce(ReduceKind::max, parts, {axis + 1});
  };
  if (size < 1) ops::fail("the size of an adaptive pool must be positive");
  if (floor_mod(extent, size) == 0)
    return pool(unflatten(x, axis, {size, floor_div(extent, size)}));

  // Window i covers [floor(i * extent / size), ceil((i + 1) * extent / size)).
  ops::Builder& builder = x.builder();
  const Expr scaled = unsqueeze(builder.iota(ElementType::i64, size), {1}) *
                      builder.scalar(ElementType::i64, extent);
  const Expr parts = builder.scalar(ElementType::i64, size);
  const Expr end = (scaled + builder.scalar(ElementType::i64, extent + size - 1)) / parts;
  const Expr at = scaled / parts + builder.iota(ElementType::i64, ceil_div(extent, size) + 1);
  const Expr taps = take(x, min(at, end - 1), axis);
  if (!average) return pool(taps);
  const Expr inside = unsqueeze(at < end, axis_range(2, x.rank() + 1 - axis));
  const Expr wide = widen(taps);
  return cast(sum(where(inside, wide, 0), {axis + 1}) / sum(cast(inside, wide.element()), {1}),
              x.element());
}

}  // namespace graft::import
