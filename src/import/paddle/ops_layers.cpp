// Importers for Paddle's layers: convolutions, pooling, normalisation, padding and resizing.
#include "import/paddle/node.hpp"

namespace graft::import::paddle {
namespace {

using Layer = Expr (*)(Node&, Expr);

/// Applies `layer` to the first operand with its channels on axis 1, wherever the op has them.
template <Layer layer>
Exprs channels_first(Node& n) {
  const std::string_view format = n.text("data_format", "NCHW");
  if (!format.ends_with('C')) return layer(n, n[0]);
  return move_axis(layer(n, move_axis(n[0], -1, 1)), 1, -1);
}

Sliding paddle_window(Node& n, Expr x, Ints sizes) {
  Sliding window{std::move(sizes), n.integers("strides"), n.integers("dilations"), {}, {}};
  const std::string_view algorithm = n.text("padding_algorithm", "EXPLICIT");
  const Ints pads = algorithm == "EXPLICIT" ? n.integers("paddings") : Ints();
  const std::size_t per_axis = pads.size() == window.sizes.size() ? 1 : 2;
  for (std::size_t i = 0; i + per_axis <= pads.size(); i += per_axis) {
    window.low.emplace_back(pads[i]);
    window.high.emplace_back(pads[i + per_axis - 1]);
  }
  if (algorithm == "SAME") window.dilations.clear();  // As Paddle does.
  window.complete(x);
  if (algorithm == "SAME") window.pad_to_same(x, true);
  return window;
}

Expr conv_layer(Node& n, Expr x) {
  return convolve(x, n[1], n.integer("groups"), paddle_window(n, x, filter_sizes(n[1])));
}

Expr conv_transpose_layer(Node& n, Expr x) {
  Sliding window = paddle_window(n, x, filter_sizes(n[1]));
  const Ints added = n.integers("output_padding");
  const Dims size = n.sizes(2);
  for (std::size_t i = 0; i < window.sizes.size(); ++i) {
    const DimExpr full =
        (x.dim(static_cast<std::int64_t>(i) + 2) - 1) * window.steps[i] + window.span(i);
    window.high[i] = i < size.size() ? full - window.low[i] - size[i]
                                     : window.high[i] - (i < added.size() ? added[i] : 0);
  }
  return convolve_transposed(x, n[1], n.integer("groups"), window);
}

/// Extends the high padding to hold Paddle's last window. In ceil mode that may start in the
/// padding, and since Paddle's division truncates, a first window may overhang in either mode.
Sliding pooling_window(Node& n, Expr x, const Ints& sizes) {
  Sliding window = paddle_window(n, x, sizes);
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const std::int64_t step = window.steps[i];
    const DimExpr slack =
        window.low[i] + x.dim(static_cast<std::int64_t>(i) + 2) + window.high[i] - window.span(i);
    DimExpr extra = n.flag("ceil_mode") ? step - 1 : 0;
    extra = extra + min(max(-slack - extra, 0), step - 1);
    if (slack.is_constant()) extra = max(extra - floor_mod(slack + extra, step), 0);
    window.high[i] = window.high[i] + extra;
  }
  return window;
}

/// Averages each window. When Paddle counts padding, it takes the high padding to be as wide as the
/// low one.
Expr paddle_average_pool(Expr x, const Sliding& window, bool exclusive) {
  const auto is_zero = [](DimExpr amount) { return amount == 0; };
  if (std::ranges::all_of(detail::joined(window.low, window.high), is_zero))
    return average_pool(x, window, true);
  ops::Builder& builder = x.builder();
  const auto number = [&](DimExpr value) { return builder.scalar(ElementType::i64, value); };
  const Expr taps = pooling_windows(x, window, x.like(0));
  Expr count = number(1);
  for (std::int64_t axis = 2; axis < x.rank(); ++axis) {
    const DimExpr low = window.low[axis - 2];
    const DimExpr counted_padding = exclusive ? DimExpr(0) : low;
    const Expr start =
        builder.iota(ElementType::i64, taps.dim(axis)) * number(window.steps[axis - 2]) -
        number(low);
    const Expr end =
        min(start + number(window.sizes[axis - 2]), number(x.dim(axis) + counted_padding));
    count = unsqueeze(count, {-1}) * (end - max(start, number(-counted_padding)));
  }
  return sum(taps, axis_range(x.rank(), taps.rank())) / cast(count, x.element());
}

Expr pool_layer(Node& n, Expr x) {
  const bool averages = n.text("pooling_type") == "avg";
  const Ints sizes = n.has_operand(1) ? n.axes(1) : n.integers("kernel_size");
  const Ints spatial = axis_range(2, x.rank());
  if (n.flag("global_pooling") || (n.flag("adaptive") && sizes == Ints(spatial.size(), 1))) {
    return averages ? average(x, spatial, true) : reduce(ReduceKind::max, x, spatial, true);
  }
  if (!n.flag("adaptive")) {
    const Sliding window = pooling_window(n, x, sizes);
    if (averages) return paddle_average_pool(widen(x), window, n.flag("exclusive", true));
    // In Paddle, a window that holds only padding gives the lowest finite f32.
    return max(max_pool(x, window), std::numeric_limits<float>::lowest());
  }
  x = widen(x);
  for (std::int64_t i = 0; i < std::ssize(sizes); ++i)
    x = adaptive_pool(x, i + 2, sizes[i], averages);
  return x;
}

Expr batch_norm_layer(Node& n, Expr x) {
  if (!n.flag("use_global_stats")) n.require_inference();
  const auto operand_or = [&](std::size_t index, double value) {
    return n.has_operand(index) ? n[index] : n.builder().splat(x.element(), value, {x.dim(1)});
  };
  return n.builder().create(nn::BatchNorm{.input = x,
                                          .scale = operand_or(3, 1),
                                          .bias = operand_or(4, 0),
                                          .mean = n[1],
                                          .variance = n[2],
                                          .epsilon = n.number("epsilon")});
}

Expr scaled_and_shifted(Node& n, Expr y) {
  if (n.has_operand(1)) y = y * per_channel(n[1], y);
  return n.has_operand(2) ? y + per_channel(n[2], y) : y;
}

Expr group_norm_layer(Node& n, Expr x) {
  return scaled_and_shifted(n, standardize_groups(x, n.integer("groups"), n.number("epsilon")));
}

Expr layer_norm_layer(Node& n) {
  const Expr x = n[0];
  const Ints axes = axis_range(x.axis(n.integer("begin_norm_axis")), x.rank());
  const auto shaped = [&](std::size_t index) {
    return reshape(n[index], detail::pick(x.dims(), axes));
  };
  return layer_norm(x, n.has_operand(1) ? shaped(1) : x.like(1),
                    n.has_operand(2) ? std::optional(shaped(2)) : std::nullopt, axes,
                    n.number("epsilon"));
}

Expr prelu_layer(Node& n, Expr x) { return leaky_relu(x, per_channel(n[1], x)); }

Exprs read_prelu(Node& n) {
  if (n.text("mode") == "channel") return channels_first<prelu_layer>(n);
  return leaky_relu(n[0], n.text("mode") == "all" ? reshape(n[1], {}) : n[1]);
}

/// The amounts come in pairs, from the last axis to the first.
Expr pad3d_layer(Node& n, Expr x) {
  const Dims pads = n.sizes(1);
  if (pads.size() != 6 || x.rank() != 5) refuse("it takes a tensor of rank 5 and six amounts");
  const Dims low{0, 0, pads[4], pads[2], pads[0]};
  const Dims high{0, 0, pads[5], pads[3], pads[1]};
  const std::string_view mode = n.text("mode", "constant");
  if (mode == "constant") return pad(x, low, high, x.like(n.number("pad_value", 0)));
  const Border border = mode == "reflect"     ? Border::reflect
                        : mode == "replicate" ? Border::edge
                                              : Border::wrap;
  // A negative amount crops after the border is taken. ONNX crops first.
  for (std::int64_t axis = 2; axis < x.rank(); ++axis) {
    const DimExpr extent = low[axis] + x.dim(axis) + high[axis];
    Dims before(x.rank(), 0);
    Dims after = before;
    before[axis] = max(low[axis], 0);
    after[axis] = max(high[axis], 0);
    x = slice(pad_from_border(x, before, after, border), axis, max(-low[axis], 0), extent);
  }
  return x;
}

Expr pad_layer(Node& n) {
  const Ints pads = n.integers("paddings");
  Dims low, high;
  for (std::size_t i = 0; i < pads.size(); ++i) {
    Dims& side = i % 2 == 0 ? low : high;
    side.emplace_back(pads[i]);
  }
  return pad(n[0], low, high,
             n.has_operand(1) ? n.scalar(1, n[0].element()) : n[0].like(n.number("pad_value", 0)));
}

/// Returns the extent after scaling. Paddle truncates the product in f64, so 90 times 0.7 is 62.
/// Older versions store the scales in the attribute as f32, and multiply in f32.
DimExpr interpolated_extent(Node& n, DimExpr extent, double scale) {
  constexpr double fine = 4096;  // A scale that is a multiple of 1 / 4096 counts as exact.
  const bool is_exact = std::floor(scale * fine) == scale * fine;
  const bool is_older = !n.has_operand(3) && static_cast<float>(scale) == scale;
  if (is_exact || is_older) return scaled_extent(extent, static_cast<float>(scale));
  const Expr product = n.builder().scalar(ElementType::f64, extent) * scale;
  return sizes_in(cast(product, ElementType::i64))[0];
}

/// Returns the distance in the input between two adjacent output positions.
Expr interpolation_stride(Node& n, Expr x, const ResizedAxis& to) {
  const Expr from = n.builder().scalar(ElementType::f64, x.dim(to.axis));
  const Expr size = n.builder().scalar(ElementType::f64, to.size);
  if (n.flag("align_corners")) return where(size > 1, (from - 1) / (size - 1), 0);
  const Expr stride = to.scale ? size.like(1 / *to.scale) : from / size;
  // Only in two dimensions does a single output position lie at the start of the input.
  return x.rank() == 4 ? where(size > 1, stride, 0) : stride;
}

Expr interpolation_layer(Node& n, Expr x) {
  const std::string_view method = n.text("interp_method");
  Resampling how{.mode = method == "nearest"   ? "nearest"
                         : method == "bicubic" ? "cubic"
                                               : "linear",
                 .coordinates = "asymmetric",
                 .rounding = "floor"};
  if (n.flag("align_corners")) {
    how.rounding = "round_prefer_ceil";
  } else if (method == "bicubic" || (method != "nearest" && n.integer("align_mode") == 0)) {
    how.coordinates = "half_pixel";
  }
  const Dims sizes = n.sizes(n.has_operand(2) ? 2 : 1);
  const std::vector<double> scales = n.has_operand(3) ? constant_numbers(n[3]) : n.numbers("scale");
  if (x.rank() < 3 || x.rank() > 5) refuse("it takes a tensor of rank 3, 4 or 5");
  constexpr std::array<std::string_view, 3> names{"out_w", "out_h", "out_d"};
  std::vector<ResizedAxis> axes;
  for (std::int64_t axis = 2; axis < x.rank(); ++axis) {
    const auto i = static_cast<std::size_t>(axis - 2);
    if (sizes.empty() && !scales.empty()) {
      const double scale = scales[std::min(i, scales.size() - 1)];
      axes.push_back({axis, interpolated_extent(n, x.dim(axis), scale), scale});
    } else {
      axes.push_back({axis, i < sizes.size()
                                ? sizes[i]
                                : n.integer(names[x.rank() == 3 ? 0 : x.rank() - 1 - axis])});
    }
    axes.back().stride = interpolation_stride(n, x, axes.back());
  }
  return resize(x, axes, how);
}

Expr pixel_shuffle_layer(Node& n, Expr x) {
  const DimExpr factor = n.integer("upscale_factor");
  const DimExpr depth = floor_div(x.dim(1), factor * factor);
  return reshape(transpose(unflatten(x, 1, {depth, factor, factor}), {0, 1, 4, 2, 5, 3}),
                 {x.dim(0), depth, x.dim(2) * factor, x.dim(3) * factor});
}

Expr pixel_unshuffle_layer(Node& n, Expr x) {
  const DimExpr factor = n.integer("downscale_factor");
  const Expr blocks = reshape_axes(
      x, 2, x.rank(), {floor_div(x.dim(2), factor), factor, floor_div(x.dim(3), factor), factor});
  return flatten(transpose(blocks, {0, 1, 3, 5, 2, 4}), 1, 4);
}

Expr channel_shuffle_layer(Node& n, Expr x) {
  const DimExpr groups = n.integer("groups");
  return flatten(move_axis(unflatten(x, 1, {groups, floor_div(x.dim(1), groups)}), 1, 2), 1, 3);
}

Expr embedding_layer(Node& n) {
  const Expr rows = take(n[1], not_negative(n[0]), 0);
  const std::int64_t padding = n.integer("padding_idx", -1);
  return padding == -1
             ? rows
             : where(unsqueeze(equal(n[0], n.builder().scalar(n[0].element(), padding)), {-1}), 0,
                     rows);
}

Expr dropout_layer(Node& n) {
  const Expr x = widen(n[0]);
  const Expr rate = n.has_operand(2) ? n.scalar(2, x.element()) : x.like(n.number("p"));
  if (known_number(rate).value_or(1) != 0) n.require_inference();
  return n.text("mode") == "upscale_in_train" ? n[0] : x * (1 - rate);
}

}  // namespace

void add_layer_ops(OperatorTable& table) {
  const auto add_all = [&](std::initializer_list<std::string_view> names, Exprs (*read)(Node&)) {
    for (const std::string_view name : names) table.readers[name] = read;
  };
  add_all({"conv2d", "conv3d", "depthwise_conv2d"}, channels_first<conv_layer>);
  add_all({"conv2d_transpose", "depthwise_conv2d_transpose"}, channels_first<conv_transpose_layer>);
  add_all({"pool2d", "pool3d"}, channels_first<pool_layer>);
  add_all(
      {"nearest_interp", "linear_interp", "bilinear_interp", "trilinear_interp", "bicubic_interp"},
      channels_first<interpolation_layer>);
  table.readers.insert({{"batch_norm", channels_first<batch_norm_layer>},
                        {"group_norm", channels_first<group_norm_layer>},
                        {"prelu", read_prelu},
                        {"pad3d", channels_first<pad3d_layer>},
                        {"pixel_shuffle", channels_first<pixel_shuffle_layer>},
                        {"pixel_unshuffle", channels_first<pixel_unshuffle_layer>},
                        {"channel_shuffle", channels_first<channel_shuffle_layer>}});
  table.add("max_pool2d_with_index", [](Node& n) { return pool_layer(n, n[0]); });
  table.add("instance_norm", [](Node& n) {
    return scaled_and_shifted(
        n, standardize(n[0], axis_range(2, n[0].rank()), n.number("epsilon")).values);
  });
  table.add("layer_norm", [](Node& n) { return layer_norm_layer(n); });
  table.add("pad", [](Node& n) { return pad_layer(n); });
  table.add("embedding", [](Node& n) { return embedding_layer(n); });
  table.add("dropout", [](Node& n) { return dropout_layer(n); });
}

}  // namespace graft::import::paddle
