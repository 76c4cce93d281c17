// Decompositions of ranges, slices, gathers, scatters, padding, scans and top-k.
#include "import/library/library.hpp"
#include "import/model_builder.hpp"

namespace graft::import {

DimExpr from_either_end(DimExpr bound, DimExpr extent) {
  if (bound.is_constant() && bound.value() < -detail::max_extent) return -1;
  if (bound.is_constant() && bound.value() > detail::max_extent) return extent;
  if (bound.bounds().low >= 0) return bound;
  // The bound is clamped first, so that sums of it cannot overflow.
  if (!detail::has_low(bound.bounds()) || !detail::has_high(bound.bounds())) {
    bound = max(min(bound, detail::max_extent), -detail::max_extent - 1);
  }
  const DimExpr is_negative = min(max(-bound, 0), 1);
  return bound + is_negative * extent;
}

namespace {

/// Returns the length of an i64 range whose ends are so far apart that only a u64 holds their
/// distance.
DimExpr length_of_wide_range(Expr start, Expr limit, Expr step) {
  const auto magnitude = [&](Expr x) { return cast(where(step > 0, x, -x), ElementType::u64); };
  const Expr count = (magnitude(limit - start) - 1) / magnitude(step) + 1;
  const Expr has_any = where(step > 0, start < limit, limit < start);
  const Expr clipped = min(count, 2.0 * detail::max_extent);
  return integers_in(where(has_any, cast(clipped, ElementType::i64), 0))[0];
}

}  // namespace

Expr range(Expr start, Expr limit, Expr step) {
  ops::Builder& builder = start.builder();
  const ElementType type = start.element();
  DimExpr count;
  if (is_float(type)) {
    const auto exact = [](Expr x) { return cast(x, ElementType::f64); };
    const Expr steps = ceil(cast(widen(limit) - widen(start), ElementType::f64) / exact(step));
    count = integers_in(cast(steps, ElementType::i64))[0];
  } else {
    const DimExpr stride = integers_in(step)[0];
    const DimExpr distance = integers_in(limit)[0] - integers_in(start)[0];
    if (!provably_different(stride, 0)) {
      builder.require(Relation::at_most, 1, max(stride, -stride),
                      "the step of a range must not be 0");
    }
    count = -floor_div(-distance, stride);
    if (stride.is_constant()) {
      count = stride.value() > 0 ? ceil_div(distance, stride) : ceil_div(-distance, -stride);
    }
    if (count.overflowed()) count = length_of_wide_range(start, limit, step);
  }
  const Expr steps = builder.iota(widen(start).element(), max(count, 0));
  return cast(widen(start) + steps * widen(step), type);
}

Expr slice_between(Expr x, std::int64_t axis, DimExpr start, DimExpr end, std::int64_t step) {
  if (step == 0) ops::fail("the step of a slice must not be 0");
  step = std::clamp(step, -detail::max_extent, detail::max_extent);
  const DimExpr extent = x.dim(axis);
  start = max(from_either_end(start, extent), 0);
  end = from_either_end(end, extent);
  if (step > 0) {
    // A start past the end needs no clamp: it leaves nothing to read.
    return slice(x, axis, start, max(ceil_div(min(end, extent) - start, step), 0), step);
  }
  start = min(start, extent - 1);
  return slice(x, axis, start, max(ceil_div(start - max(end, -1), -step), 0), step);
}

Expr stack(const Exprs& parts, std::int64_t axis) {
  Exprs slabs;
  for (const Expr part : parts) slabs.push_back(unsqueeze(part, {axis}));
  return concat(slabs, axis);
}

Expr repeat_each(Expr x, std::int64_t axis, DimExpr count) {
  if (count == 1) return x;
  axis = x.axis(axis);
  Dims dims = x.dims();
  dims.insert(dims.begin() + axis + 1, count);
  return flatten(broadcast_along(x, detail::other_axes(Ints{axis + 1}, x.rank() + 1), dims), axis,
                 axis + 2);
}

Expr tile(Expr x, const Dims& repeats) {
  if (std::ssize(repeats) != x.rank())
    ops::fail("there must be one count of repeats for each axis");
  Dims apart;
  Dims merged;
  Ints axes;
  for (std::int64_t i = 0; i < x.rank(); ++i) {
    if (repeats[i] != 1) apart.push_back(repeats[i]);
    axes.push_back(std::ssize(apart));
    apart.push_back(x.dim(i));
    merged.push_back(repeats[i] * x.dim(i));
  }
  return reshape(broadcast_along(x, axes, apart), merged);
}

Expr gather_nd(Expr x, Expr indices, std::int64_t batch_axes) {
  const std::int64_t depth = fixed(indices.dim(-1));
  const std::int64_t outer = indices.rank() - 1;
  if (batch_axes < 0 || batch_axes > outer || depth > x.rank() - batch_axes) {
    ops::fail("the indices address more axes than the data has");
  }
  if (depth == 0) {
    return broadcast_to(unsqueeze(x, axis_range(batch_axes, outer)),
                        detail::joined(indices.dims(0, outer), x.dims(batch_axes, x.rank())));
  }
  Exprs coordinates;
  for (std::int64_t i = 0; i < depth; ++i) coordinates.push_back(select(indices, -1, i));
  const Ints sources = detail::joined(detail::joined(axis_range(0, batch_axes), Ints(depth, -1)),
                                      axis_range(outer, outer + x.rank() - batch_axes - depth));
  return gather(x, coordinates, 0, sources);
}

Expr positions(ops::Builder& builder, const Dims& dims) {
  return reshape(builder.iota(ElementType::i64, element_count(dims)), dims);
}

Expr not_negative(Expr indices) {
  indices = cast(indices, ElementType::i64);
  const Expr offset = indices.builder().scalar(ElementType::i64, detail::refused_index_offset);
  return where(indices < 0, max(indices, -detail::max_extent) + offset, indices);
}

Expr checked_counts(Expr counts, DimExpr most) {
  return take(counts.builder().iota(ElementType::i64, most + 1), not_negative(counts), 0);
}

Expr scatter(Expr x, Expr at, Expr updates, prim::Combiner combiner) {
  updates = conform(updates, at.dims(), "the updates do not match the indices");
  const prim::Scatter flat{.input = flatten(x),
                           .positions = flatten(at),
                           .updates = flatten(updates),
                           .combiner = combiner};
  return reshape(x.builder().create(flat), x.dims());
}

Expr pad_from_border(Expr x, const Dims& low, const Dims& high, Border border) {
  ops::Builder& builder = x.builder();
  const auto number = [&](DimExpr value) { return builder.scalar(ElementType::i64, value); };
  // Negative amounts crop first, and the border is taken from what is left.
  for (std::int64_t axis = 0; axis < x.rank(); ++axis)
    x = slice(x, axis, -min(low[axis], 0), x.dim(axis) + min(low[axis], 0) + min(high[axis], 0));
  // Reads `count` elements of `y` from `first` on, mapping positions outside `y` back into it.
  const auto stretch = [&](Expr y, std::int64_t axis, DimExpr first, DimExpr count) {
    const DimExpr extent = y.dim(axis);
    const Expr at = builder.iota(ElementType::i64, count) + number(first);
    const Expr last = number(extent - 1);
    if (border == Border::edge) return take(y, clamp(at, 0, last), axis);
    if (border == Border::wrap) return take(y, floor_remainder(at, number(extent)), axis);
    return take(y, last - abs(abs(at) % number(max((extent - 1) * 2, 1)) - last), axis);
  };
  ops::Exprs parts{x};
  for (std::int64_t axis = x.rank(); axis-- > 0;) {
    const DimExpr before = max(low[axis], 0), after = max(high[axis], 0);
    if (before + after == 0) continue;
    if (axis == x.rank() - 1) {
      // On the innermost axis a gather reads one element at a time, so only the border is gathered.
      parts = {stretch(x, axis, -before, before), x, stretch(x, axis, x.dim(axis), after)};
      continue;
    }
    for (Expr& part : parts) part = stretch(part, axis, -before, before + x.dim(axis) + after);
  }
  return parts.size() == 1 ? parts[0] : concat(parts, x.rank() - 1);
}

Expr triangle(Expr x, Expr k, bool upper) {
  const Expr rows = unsqueeze(x.builder().iota(ElementType::i64, x.dim(-2)), {1});
  const Expr diagonal = x.builder().iota(ElementType::i64, x.dim(-1)) - rows;
  return where(upper ? diagonal >= k : diagonal <= k, x, 0);
}

Expr cumulative_sum(Expr x, std::int64_t axis, bool exclusive, bool reverse) {
  if (reverse) return flip(cumulative_sum(flip(x, axis), axis, exclusive, false), axis);
  return cumsum(exclusive ? pad_axis(x, axis, 1, -1) : x, axis);
}

Expr cumulative_product(Expr x, std::int64_t axis, bool exclusive, bool reverse) {
  if (reverse) return flip(cumulative_product(flip(x, axis), axis, exclusive, false), axis);
  return cumprod(exclusive ? pad_axis(x, axis, 1, -1, 1) : x, axis);
}

Expr true_positions(Expr mask) {
  const Expr flags = cast(cast(mask, ElementType::boolean), ElementType::i64);
  // The false elements are all scattered to position 0, which is dropped.
  const Expr placed = scatter(mask.builder().splat(ElementType::i64, 0, {flags.dim(0) + 1}),
                              cumsum(flags, 0) * flags, positions(mask.builder(), flags.dims()),
                              prim::Combiner::replace);
  return slice(placed, 0, 1, sizes_in(sum(flags, {0}))[0]);
}

Expr along_axis(ops::Builder& builder, ElementType type, DimExpr size, std::int64_t axes_after) {
  return unsqueeze(builder.iota(type, size), axis_range(1, axes_after + 1));
}

Expr pad_axis(Expr x, std::int64_t axis, DimExpr low, DimExpr high, double fill) {
  Dims lows(x.rank(), 0);
  Dims highs = lows;
  lows[x.axis(axis)] = low;
  highs[x.axis(axis)] = high;
  return pad(x, lows, highs, x.like(fill));
}

Exprs top_k(Expr x, std::int64_t axis, DimExpr k, bool largest) {
  prim::Argsort sort{.input = x, .axis = x.axis(axis), .descending = largest};
  // If `k` is at least half of the axis, a full sort is quicker than a limited one.
  if (k.is_constant() && k.value() > 0 && k.value() <= detail::max_extent &&
      !provably_le(x.dim(axis), 2 * k))
    sort.limit = k.value();
  const Expr at = slice(x.builder().create(sort), axis, 0, k);
  return {take_along(x, at, axis), at};
}

}  // namespace graft::import
