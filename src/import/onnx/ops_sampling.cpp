// Importers for the ONNX operators that sample an image at computed, fractional coordinates.
#include "import/onnx/operators.hpp"

namespace graft::import::onnx {
namespace {

/// A pixel's position along one axis, as a whole number in a float, and its interpolation weight.
struct Tap {
  Expr at, weight;
};
using Taps = std::vector<Tap>;

Taps linear_taps(Expr at) {
  const Expr below = floor(at);
  return {{below, 1 - (at - below)}, {below + 1, at - below}};
}

/// Returns the taps of Keys' cubic kernel, with a = -0.75.
Taps cubic_taps(Expr at) {
  constexpr double a = -0.75;
  const auto near = [](Expr d) { return ((a + 2) * d - (a + 3)) * d * d + 1; };
  const auto far = [](Expr d) { return ((a * d - 5 * a) * d + 8 * a) * d - 4 * a; };
  const Expr below = floor(at);
  const Expr t = at - below;
  return {
      {below - 1, far(1 + t)}, {below, near(t)}, {below + 1, near(1 - t)}, {below + 2, far(2 - t)}};
}

/// Returns the weighted pixels of `x`, which is [images, channels, spatial...], for each choice of
/// one tap on each axis. Each result is [points..., channels], and the taps broadcast to the sample
/// points. `image` selects each point's image, and also broadcasts; without it, the points' first
/// axis does. A pixel outside the image is 0.
Exprs weighted_pixels(Expr x, std::optional<Expr> image, const std::vector<Taps>& axes) {
  struct Corner {
    Expr pixel, weight, is_inside;
  };
  ops::Builder& builder = x.builder();
  const Expr pixels = flatten(x, 2, x.rank());
  builder.require(Relation::at_most, pixels.dim(2), INT32_MAX, "an image has too many pixels");
  std::vector<Corner> corners;
  for (std::int64_t i = 0; i < std::ssize(axes); ++i) {
    const Expr extent = builder.scalar(ElementType::i32, x.dim(i + 2));
    std::vector<Corner> finer;
    for (const auto& [at, weight] : axes[i]) {
      const Expr is_inside = (at >= 0) & (at < cast(extent, at.element()));
      const Expr index = cast(where(is_inside, at, 0), ElementType::i32);
      if (i == 0) finer.push_back({index, weight, is_inside});
      for (const Corner& corner : corners)
        finer.push_back(
            {corner.pixel * extent + index, corner.weight * weight, corner.is_inside & is_inside});
    }
    corners = std::move(finer);
  }
  Exprs terms;
  for (const auto& [pixel, weight, is_inside] : corners) {
    const Expr values = image ? gather(pixels, {broadcast_to(*image, pixel.dims()), pixel}, 0,
                                       {-1, pixel.rank(), -1})
                              : gather(pixels, pixel, 0, {0, pixel.rank(), -1});
    terms.push_back(where(unsqueeze(is_inside, {-1}), values, 0) * unsqueeze(weight, {-1}));
  }
  return terms;
}

Expr combine_all(ScalarOp op, const Exprs& terms) {
  Expr result = terms[0];
  for (std::size_t i = 1; i < terms.size(); ++i) result = binary(op, result, terms[i]);
  return result;
}

/// Mirrors `at` about `low` and `low + span` until it lies between them.
Expr reflected(Expr at, double low, Expr span) {
  const Expr distance = abs(at - low);
  const Expr within = distance - floor(distance / (2 * span)) * (2 * span);
  return where(span > 0, min(within, 2 * span - within) + low, 0);
}

Expr read_grid_sample(OnnxNode& n, Expr x) {
  constexpr std::int64_t most_axes = 3;
  // 0 is linear, 1 is cubic and 2 is nearest. The first two each have two names.
  const std::size_t mode =
      n.choice("mode", {"linear", "bilinear", "cubic", "bicubic", "nearest"}) / 2;
  const std::size_t padding = n.choice("padding_mode", {"zeros", "border", "reflection"});
  const bool aligned = n.integer("align_corners", 0) != 0;
  const std::int64_t spatial = x.rank() - 2;
  if (spatial < 1 || spatial > most_axes || n[1].rank() != x.rank())
    refuse("the input and the grid must have one rank, from 3 to 5");
  const Expr grid =
      conform(cast(n[1], x.element()),
              detail::joined(detail::joined({x.dim(0)}, n[1].dims(1, spatial + 1)), {spatial}),
              "the grid does not match the input");
  std::vector<Taps> axes;
  for (std::int64_t i = 0; i < spatial; ++i) {
    const Expr extent = n.builder().scalar(x.element(), x.dim(i + 2));
    const auto inside = [&](Expr at) {
      if (padding == 2) at = aligned ? reflected(at, 0, extent - 1) : reflected(at, -0.5, extent);
      return padding == 0 ? at : clamp(at, 0, extent - 1);
    };
    const Expr unit = select(grid, -1, spatial - 1 - i) + 1;
    const Expr at = aligned ? unit / 2 * (extent - 1) : (unit * extent - 1) / 2;
    if (mode == 0) axes.push_back(linear_taps(inside(at)));
    if (mode == 2) axes.push_back({{inside(round(at)), at.like(1)}});
    if (mode == 1) {
      for (Tap& tap : axes.emplace_back(cubic_taps(at))) tap.at = inside(tap.at);
    }
  }
  return move_axis(combine_all(ScalarOp::add, weighted_pixels(x, std::nullopt, axes)), -1, 1);
}

Expr read_affine_grid(OnnxNode& n, Expr theta) {
  const Dims size = sizes_in(n[1]);
  const bool aligned = n.integer("align_corners", 0) != 0;
  const std::int64_t spatial = std::ssize(size) - 2;
  if (spatial != 2 && spatial != 3) refuse("size must have 4 or 5 elements");
  theta = conform(theta, {size[0], spatial, spatial + 1}, "theta does not match size");
  // Each coordinate is computed as a separate plane, which GridSample can then read directly.
  Exprs planes;
  for (std::int64_t row = 0; row < spatial; ++row) {
    const auto entry = [&](std::int64_t column) {
      return unsqueeze(select(select(theta, 1, row), 1, column), axis_range(1, spatial + 1));
    };
    Exprs terms;
    for (std::int64_t i = 0; i < spatial; ++i) {
      const DimExpr extent = size[size.size() - 1 - i];
      const auto number = [&](DimExpr value) { return n.builder().scalar(theta.element(), value); };
      const Expr from_centre =
          2 * along_axis(n.builder(), theta.element(), extent, i) - number(extent - 1);
      terms.push_back(from_centre / number(aligned ? max(extent - 1, 1) : extent) * entry(i));
    }
    planes.push_back(combine_all(ScalarOp::add, terms) + entry(spatial));
  }
  return stack(planes, -1);
}

/// Imports RoiAlign. The sample points are [regions, bins down, bins across, samples down, samples
/// across].
Expr read_roi_align(OnnxNode& n, Expr x) {
  if (x.rank() != 4) refuse("the input must have rank 4");
  const DimExpr count = detail::simpler(n[1].dim(0), n[2].dim(0));
  const Expr regions = conform(widen(n[1]), {count, 4}, "each region must have four coordinates") *
                       n.number("spatial_scale", 1);
  const bool centred =
      n.has_attribute("coordinate_transformation_mode")
          ? n.choice("coordinate_transformation_mode", {"half_pixel", "output_half_pixel"}) == 0
          : n.opset() >= 16;
  const std::int64_t ratio = n.integer("sampling_ratio", 0);
  const std::array bins{n.integer("output_height", 1), n.integer("output_width", 1)};
  const auto of_region = [](Expr vector) { return unsqueeze(vector, {1, 2, 3, 4}); };

  std::vector<Taps> axes;
  Expr counted = n.builder().splat(ElementType::boolean, 1);
  Expr samples_in_bin = x.like(1);
  for (std::int64_t i = 0; i < 2; ++i) {
    const auto edge = [&](std::int64_t column) {
      return select(regions, 1, column) - (centred ? 0.5 : 0);
    };
    const Expr start = edge(1 - i);
    const Expr length = edge(3 - i) - start;
    const Expr bin = (centred ? length : max(length, 1)) / static_cast<double>(bins[i]);
    const Expr samples = ratio > 0 ? broadcast_to(x.like(static_cast<double>(ratio)), {count})
                                   : where(bin > 0, ceil(bin), 0);
    const DimExpr most =
        ratio > 0
            ? ratio
            : sizes_in(cast(max(reduce(ReduceKind::max, samples, {0}), 0), ElementType::i64))[0];
    const Expr sample = along_axis(n.builder(), x.element(), most, 1 - i);
    const Expr at = of_region(start) +
                    along_axis(n.builder(), x.element(), bins[i], 3 - i) * of_region(bin) +
                    (sample + 0.5) * of_region(bin) / of_region(samples);
    // A point up to one pixel outside takes the border's value. Points further out are 0.
    const Expr extent = n.builder().scalar(x.element(), x.dim(i + 2));
    axes.push_back(linear_taps(where((at >= -1) & (at <= extent), clamp(at, 0, extent - 1), -2)));
    counted = counted & (sample < of_region(samples));
    samples_in_bin = samples_in_bin * samples;
  }
  const Expr image =
      of_region(conform(not_negative(n[2]), {count}, "each region must have an index"));
  const Exprs terms = weighted_pixels(x, image, axes);
  const auto only_counted = [&](Expr y, double other) {
    return ratio > 0 ? y : where(unsqueeze(counted, {-1}), y, other);
  };
  const Expr per_bin = unsqueeze(samples_in_bin, {1, 2, 3});
  if (n.choice("mode", {"avg", "max"}) == 0)
    return move_axis(
        sum(only_counted(combine_all(ScalarOp::add, terms), 0), {3, 4}) / max(per_bin, 1), 3, 1);
  const Expr greatest =
      reduce(ReduceKind::max, only_counted(combine_all(ScalarOp::max, terms), -infinity), {3, 4});
  return move_axis(where(per_bin > 0, greatest, 0), 3, 1);
}

/// Imports DeformConv. The sample points are [batch * offset groups, taps, outputs...].
Expr read_deform_conv(OnnxNode& n, Expr x) {
  const Expr filter = widen(n[1]);
  const Sliding window = read_padded_window(n, filter_sizes(filter));
  const std::int64_t spatial = x.rank() - 2;
  const std::int64_t groups = n.integer("group", 1);
  const std::int64_t offset_groups = n.integer("offset_group", 1);
  if (spatial > 3 || groups < 1 || offset_groups < 1)
    refuse("it needs up to 3 spatial axes, and at least one group");
  const DimExpr taps = element_count(filter.dims(2, x.rank()));
  const Dims outputs = pooling_windows(x, window, x.like(0)).dims(2, x.rank());
  const auto by_tap = [&](Expr y, std::int64_t each) {
    const Dims dims = detail::joined({x.dim(0), offset_groups * taps * each}, outputs);
    return reshape_axes(conform(widen(y), dims, "the offsets and the mask must match the output"),
                        0, 2, {x.dim(0) * offset_groups, taps, each});
  };
  const Expr offsets = by_tap(n[2], spatial);

  std::vector<Taps> axes;
  for (std::int64_t i = 0; i < spatial; ++i) {
    const auto number = [&](DimExpr value) { return index_of(x, value); };
    const Expr tap = along_axis(n.builder(), ElementType::i64, taps, spatial) /
                     number(element_count(filter.dims(i + 3, x.rank()))) % number(window.sizes[i]);
    const Expr regular = along_axis(n.builder(), ElementType::i64, outputs[i], spatial - 1 - i) *
                             number(window.steps[i]) +
                         tap * number(window.dilations[i]) - number(window.low[i]);
    axes.push_back(linear_taps(cast(regular, x.element()) + select(offsets, 2, i)));
  }
  const Expr images =
      flatten(unflatten(x, 1, {offset_groups, floor_div(x.dim(1), offset_groups)}), 0, 2);
  Expr samples = combine_all(ScalarOp::add, weighted_pixels(images, std::nullopt, axes));
  if (n.has_input(4)) samples = samples * move_axis(by_tap(n[4], 1), 2, -1);

  const Expr columns = reshape(move_axis(samples, -1, 1),
                               {x.dim(0), groups, filter.dim(1) * taps, element_count(outputs)});
  const Expr rows =
      reshape(filter, {groups, floor_div(filter.dim(0), groups), filter.dim(1) * taps});
  const Expr y = reshape(matmul(rows, columns), detail::joined({x.dim(0), filter.dim(0)}, outputs));
  return n.has_input(3) ? y + per_channel(widen(n[3]), y) : y;
}

}  // namespace

void add_sampling_operators(OperatorTable& table) {
  table.add("GridSample", [](OnnxNode& n) {
    if (is_integer(n[0].element()) && size_of(n[0].element()) == 8)
      refuse("an input of 64-bit integers is not supported");
    const Expr x = is_float(n[0].element()) ? widen(n[0]) : cast(n[0], ElementType::f64);
    return cast(read_grid_sample(n, x), n[0].element());
  });
  table.add_widened("AffineGrid", [](OnnxNode& n, Expr x) { return read_affine_grid(n, x); });
  table.add_widened("RoiAlign", [](OnnxNode& n, Expr x) { return read_roi_align(n, x); });
  table.add_widened("DeformConv", [](OnnxNode& n, Expr x) { return read_deform_conv(n, x); });
}

}  // namespace graft::import::onnx
