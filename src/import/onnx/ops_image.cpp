// Importers for ONNX's convolutions, pooling and resizing.
#include "import/onnx/operators.hpp"

namespace graft::import::onnx {
namespace {

enum class AutoPad : std::uint8_t { none, valid, same_upper, same_lower };

AutoPad auto_pad(OnnxNode& n) {
  using enum AutoPad;
  return std::array{
      none, valid, same_upper,
      same_lower}[n.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"})];
}

/// Reads the window with only its explicit padding.
Sliding read_window(OnnxNode& n, Ints sizes) {
  n.ignore({"kernel_shape", "pads"});
  const Ints pads = auto_pad(n) == AutoPad::none ? n.integers("pads") : Ints{};
  const auto middle = pads.begin() + std::ssize(pads) / 2;
  Sliding window{std::move(sizes),         n.integers("strides"),
                 n.integers("dilations"),  Dims(pads.begin(), middle),
                 Dims(middle, pads.end()), n.integer("ceil_mode", 0) != 0};
  window.complete(n[0]);
  return window;
}

Expr with_bias(OnnxNode& n, Expr y, bool defer_rounding = false) {
  if (n.has_input(2)) y = y + per_channel(widen(n[2]), y);
  return defer_rounding ? y : cast(y, n[0].element());
}

Exprs read_causal_conv(OnnxNode& n) {
  const Expr x = n[0];
  Sliding window{filter_sizes(n[1]), {}, {n.integer("dilation", 1)}, {}, {}};
  window.complete(x);
  const std::int64_t history = window.span(0) - 1;
  const Expr padded = n.has_input(3) ? concat({conform(n[3], {x.dim(0), x.dim(1), history},
                                                       "past_state does not match the filter"),
                                               x},
                                              2)
                                     : pad_axis(x, 2, history, 0);
  const Expr y = with_bias(n, convolve(padded, n[1], fixed(n[1].dim(0)), window, true), true);
  const bool is_plain = n.choice("activation", {"none", "silu", "swish"}) == 0;
  return {cast(is_plain ? y : y * sigmoid(y), x.element()), slice(padded, 2, x.dim(2), history)};
}

Expr read_col2im(OnnxNode& n) {
  const Expr x = widen(n[0]);
  const Dims image = sizes_in(n[1]);
  const Ints block = constant_integers(n[2]);
  const Ints pads = n.integers("pads");
  const auto middle = pads.begin() + std::ssize(pads) / 2;
  Sliding window{block, n.integers("strides"), n.integers("dilations"), Dims(pads.begin(), middle),
                 Dims(middle, pads.end())};
  window.complete(n.builder().splat(x.element(), 0, detail::joined({1, 1}, image)));
  const DimExpr channels = floor_div(x.dim(1), element_count(Dims(block.begin(), block.end())));
  const Dims dims = detail::joined({x.dim(0), channels}, image);

  // The taps in the padding are all scattered to one extra element, which is dropped.
  const DimExpr size = element_count(dims);
  const Expr taps = pooling_windows(positions(n.builder(), dims), window, index_of(x, size));
  const auto rank = std::ssize(dims);
  const Expr at = move_axis(flatten(flatten(taps, rank, taps.rank()), 2, rank), 3, 2);
  const Expr sums = scatter(n.builder().splat(x.element(), 0, {size + 1}), flatten(at, 1, 3), x,
                            prim::Combiner::add);
  return cast(reshape(slice(sums, 0, 0, size), dims), n[0].element());
}

Expr read_max_unpool(OnnxNode& n) {
  const Sliding window = read_window(n, n.integers("kernel_shape"));
  Dims dims = n[0].dims();
  for (std::size_t i = 0; i < window.sizes.size(); ++i)
    dims[i + 2] =
        (dims[i + 2] - 1) * window.steps[i] + window.span(i) - window.low[i] - window.high[i];
  if (n.has_input(2)) {
    // ONNX's test counts the indices in the inferred shape, and ONNX Runtime in the given one.
    const Dims given = sizes_in(n[2]);
    if (given.size() != dims.size()) refuse("output_shape must have the rank of the input");
    for (std::size_t i = 1; i < dims.size(); ++i) {
      n.builder().require(Relation::equal, given[i], dims[i],
                          "the indices are ambiguous unless output_shape is the inferred shape");
    }
    dims = given;
  }
  return scatter(n.builder().splat(n[0].element(), 0, dims), not_negative(n[1]), n[0],
                 prim::Combiner::replace);
}

Expr read_conv_transpose(OnnxNode& n) {
  Sliding window = read_window(n, filter_sizes(n[1]));
  const std::size_t count = window.sizes.size();
  Ints added = n.integers("output_padding");
  if (added.empty()) added.resize(count);
  Ints shape = n.integers("output_shape");
  if (shape.size() == count + 2) shape.erase(shape.begin(), shape.begin() + 2);
  if (added.size() != count || (!shape.empty() && shape.size() != count)) {
    refuse("output_padding and output_shape need one value for each spatial axis");
  }
  for (std::size_t i = 0; i < count; ++i) {
    if (!shape.empty() || auto_pad(n) >= AutoPad::same_upper) {
      const DimExpr extent = n[0].dim(static_cast<std::int64_t>(i) + 2);
      const DimExpr total = (extent - 1) * window.steps[i] + window.span(i) + added[i] -
                            (shape.empty() ? extent * window.steps[i] : shape[i]);
      window.low[i] =
          max(auto_pad(n) == AutoPad::same_upper ? floor_div(total, 2) : ceil_div(total, 2), 0);
      window.high[i] = total - window.low[i];
    }
    window.high[i] = window.high[i] - added[i];
  }
  return with_bias(n,
                   convolve_transposed(n[0], n[1], n.integer("group", 1), window, n.has_input(2)));
}

Exprs read_max_pool(OnnxNode& n) {
  const Expr x = n[0];
  const Sliding window = read_padded_window(n, n.integers("kernel_shape"));
  const bool column_major = n.integer("storage_order", 0) != 0;
  const Expr y = max_pool(x, window);
  if (!n.wants_output(1)) return y;

  const Expr taps = pooling_windows(x, window, x.like(-infinity));
  const Ints tap_axes = axis_range(x.rank(), taps.rank());
  const Expr own = positions(n.builder(), x.dims());
  const Expr nowhere = own.like(infinity);
  const Expr is_top = equal(taps, unsqueeze(y, tap_axes)) | is_nan(taps);
  const Expr first = reduce(
      ReduceKind::min, where(is_top, pooling_windows(own, window, nowhere), nowhere), tap_axes);
  if (!column_major) return {y, first};
  Ints reversed = axis_range(0, x.rank());
  std::reverse(reversed.begin() + 2, reversed.end());
  return {
      y,
      take(flatten(transpose(positions(n.builder(), detail::pick(x.dims(), reversed)), reversed)),
           first, 0)};
}

/// Rescales all of `axes` by one factor, if the policy asks for that.
void keep_aspect_ratio(OnnxNode& n, std::vector<ResizedAxis>& axes) {
  const std::size_t policy =
      n.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  if (policy == 0 || axes.empty() || axes[0].scale) return;
  const auto from = [&](const ResizedAxis& to) {
    return static_cast<double>(fixed(n[0].dim(to.axis)));
  };
  std::vector<double> ratios;
  ratios.reserve(axes.size());
  for (const ResizedAxis& to : axes)
    ratios.push_back(static_cast<double>(fixed(to.size)) / std::max(from(to), 1.0));
  const double scale = policy == 1 ? std::ranges::min(ratios) : std::ranges::max(ratios);
  for (ResizedAxis& to : axes) {
    to.size = std::llround(scale * from(to));
    to.scale = scale;
  }
}

std::vector<ResizedAxis> resized_axes(OnnxNode& n, const std::vector<double>& scales,
                                      const Dims& sizes) {
  const Ints axes = n.has_attribute("axes") ? n.integers("axes") : axis_range(0, n[0].rank());
  if (scales.size() + sizes.size() != axes.size() || (!scales.empty() && !sizes.empty())) {
    refuse("there must be a scale for each axis, or a size for each");
  }
  std::vector<ResizedAxis> resized;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::int64_t axis = n[0].axis(axes[i]);
    resized.push_back(
        scales.empty()
            ? ResizedAxis{axis, sizes[i]}
            : ResizedAxis{axis, scaled_extent(n[0].dim(axis), static_cast<float>(scales[i])),
                          scales[i]});
  }
  return resized;
}

/// Imports Upsample, and Resize in opset 10.
Exprs read_upsample(OnnxNode& n) {
  const std::vector<float> listed = n.numbers("scales");
  const auto scales =
      n.has_input(1) ? constant_numbers(n[1]) : std::vector<double>(listed.begin(), listed.end());
  return resize(n[0], resized_axes(n, scales, {}),
                {.mode = n.text("mode", "nearest"), .coordinates = "asymmetric", .rounding = ""});
}

/// Refuses aligned corners with a scale that gives a fractional size. ONNX's tests of opset 19
/// align to the fractional size, but its later reference and ONNX Runtime align to the rounded one,
/// so neither can be called right. For earlier opsets, only the rounded reading is in use.
void require_whole_sizes(OnnxNode& n, const std::vector<ResizedAxis>& axes) {
  constexpr std::int64_t finer = 4096;  // The size is computed in units of 1 / 4096.
  for (const ResizedAxis& to : axes) {
    if (!to.scale) continue;
    const DimExpr exact = scaled_extent(n[0].dim(to.axis) * finer, static_cast<float>(*to.scale));
    n.builder().require(
        Relation::equal, ceil_div(exact, finer), to.size,
        "align_corners is ambiguous unless each scale gives a whole size; give sizes instead");
  }
}

Exprs read_resize(OnnxNode& n) {
  if (n.opset() < 11) return read_upsample(n);
  const Resampling how{.mode = n.text("mode", "nearest"),
                       .coordinates = n.text("coordinate_transformation_mode", "half_pixel"),
                       .rounding = n.text("nearest_mode", "round_prefer_floor"),
                       .cubic_a = n.number("cubic_coeff_a", -0.75),
                       .extrapolation = n.number("extrapolation_value", 0),
                       .exclude_outside = n.integer("exclude_outside", 0) != 0,
                       .antialias = n.integer("antialias", 0) != 0};
  auto axes = resized_axes(n, n.has_input(2) ? constant_numbers(n[2]) : std::vector<double>{},
                           n.has_input(3) ? sizes_in(n[3]) : Dims{});
  if (how.coordinates == "align_corners" && n.opset() >= 19) require_whole_sizes(n, axes);
  keep_aspect_ratio(n, axes);
  if (how.coordinates == "tf_crop_and_resize") {
    const std::vector<double> region = constant_numbers(n[1]);
    if (region.size() != 2 * axes.size()) refuse("roi must have a start and an end for each axis");
    for (std::size_t i = 0; i < axes.size(); ++i) {
      axes[i].crop_begin = region[i];
      axes[i].crop_end = region[i + axes.size()];
    }
  }
  return resize(n[0], axes, how);
}

}  // namespace

Sliding read_padded_window(OnnxNode& n, Ints sizes) {
  Sliding window = read_window(n, std::move(sizes));
  if (auto_pad(n) >= AutoPad::same_upper)
    window.pad_to_same(n[0], auto_pad(n) == AutoPad::same_upper);
  return window;
}

Expr read_conv(OnnxNode& n, bool defer_rounding) {
  const Expr y =
      convolve(n[0], n[1], n.integer("group", 1), read_padded_window(n, filter_sizes(n[1])),
               defer_rounding || n.has_input(2));
  return with_bias(n, y, defer_rounding);
}

void add_image_operators(OperatorTable& table) {
  table.add("Conv", [](OnnxNode& n) { return read_conv(n, false); });
  table.add("CausalConvWithState", [](OnnxNode& n) { return read_causal_conv(n); });
  table.add("Col2Im", [](OnnxNode& n) { return read_col2im(n); });
  table.add("MaxUnpool", [](OnnxNode& n) { return read_max_unpool(n); });
  table.add("ConvTranspose", [](OnnxNode& n) { return read_conv_transpose(n); });
  table.add("AveragePool", [](OnnxNode& n) {
    return average_pool(n[0], read_padded_window(n, n.integers("kernel_shape")),
                        n.integer("count_include_pad", 0) != 0);
  });
  table.add("LpPool", [](OnnxNode& n) {
    const Expr taps =
        pooling_windows(n[0], read_padded_window(n, n.integers("kernel_shape")), n[0].like(0));
    return p_norm(taps, static_cast<double>(n.integer("p", 2)),
                  axis_range(n[0].rank(), taps.rank()), false);
  });
  table.add("GlobalAveragePool",
            [](OnnxNode& n) { return average(n[0], axis_range(2, n[0].rank()), true); });
  table.add("GlobalMaxPool", [](OnnxNode& n) {
    return reduce(ReduceKind::max, n[0], axis_range(2, n[0].rank()), true);
  });
  table.add("GlobalLpPool", [](OnnxNode& n) {
    return p_norm(n[0], static_cast<double>(n.integer("p", 2)), axis_range(2, n[0].rank()), true);
  });
  table.readers.insert(
      {{"MaxPool", read_max_pool}, {"Resize", read_resize}, {"Upsample", read_upsample}});
}

}  // namespace graft::import::onnx
