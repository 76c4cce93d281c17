// Importers for ONNX's quantised operators, and for those of com.microsoft that ONNX Runtime's
// quantisers write.
#include "import/library/quantization.hpp"
#include "import/onnx/graph_reader.hpp"
#include "import/onnx/narrowing.hpp"

namespace graft::import::onnx {
namespace {

/// Returns the input, or a 0 of `type` if it is absent.
Expr zero_point_or_zero(OnnxNode& n, std::size_t input, ElementType type) {
  return n.has_input(input) ? n[input] : n.builder().splat(type, 0);
}

Expr as_scalar(Expr x) {
  const char* what = "a scale or a zero point must be a single number here";
  return reshape(conform(flatten(x), {1}, what), {});
}

Granularity read_granularity(OnnxNode& n) {
  return {n.integer("axis", 1), n.integer("block_size", 0)};
}

Item read_quantize(OnnxNode& n) {
  const bool saturates = n.integer("saturate", 1) != 0;
  const Granularity granularity = read_granularity(n);
  const std::int64_t stated = n.integer("output_dtype", 0);
  StoredType to = stated == 0 ? StoredType{ElementType::u8} : stored_type(stated);
  if (n.has_input(2)) {
    const StoredType given{n[2].element(), n.impl().take_narrow_input(2)};
    if (stated != 0 && given != to) refuse("output_dtype must be the type of the zero point");
    to = given;
  }
  const std::int64_t precision = n.integer("precision", 0);
  const ElementType division = precision != 0 ? element_type(precision) : n[1].element();
  if (!is_float(division)) refuse("the division must be in floats, not {}", name_of(division));
  const Expr scale = broadcast_parameters(cast(n[1], division), n[0], granularity);
  const Expr zero_point =
      broadcast_parameters(zero_point_or_zero(n, 2, to.element), n[0], granularity);
  const Expr x = widen(cast(n[0], division) / scale);
  if (to.narrow == nullptr) return {to_codes(x, zero_point)};
  if (is_integer(to.element)) return {to_codes(x, zero_point, to.narrow->bits), to.narrow};
  return {narrowed(x + cast(zero_point, x.element()), *to.narrow, {saturates}), to.narrow};
}

Expr read_dequantize(OnnxNode& n) {
  const NarrowType* narrow = n.impl().take_narrow_input(0);
  if (n.has_input(2) &&
      (n[2].element() != n[0].element() || n.impl().take_narrow_input(2) != narrow))
    refuse("the zero point must have the type of the input");
  const Granularity granularity = read_granularity(n);
  const std::int64_t stated = n.integer("output_dtype", 0);
  const Expr zero_point =
      broadcast_parameters(zero_point_or_zero(n, 2, n[0].element()), n[0], granularity);
  if (is_float(n[0].element()) && narrow == nullptr)
    refuse("the input must be of a quantised type");
  n.impl().take_narrow_input(1);
  return cast(dequantize(n[0], broadcast_parameters(n[1], n[0], granularity), zero_point),
              stated != 0 ? element_type(stated) : n[1].element());
}

// Integer products.

/// Shapes the scales or zero points of a matmul's left operand. A vector has one for each row.
Expr by_rows(Expr parameters) {
  if (parameters.dims() == Dims{1}) return reshape(parameters, {});
  return parameters.rank() == 1 ? unsqueeze(parameters, {1}) : parameters;
}
/// Shapes those of the right operand. A vector has one for each column.
Expr by_columns(Expr parameters) {
  return parameters.dims() == Dims{1} ? reshape(parameters, {}) : parameters;
}

Expr integer_matmul(Expr a, Expr a_zero, Expr b, Expr b_zero) {
  return matmul(minus_zero_point(a, by_rows(a_zero)), minus_zero_point(b, by_columns(b_zero)));
}

Expr rescaled(Expr sums, Expr factor) {
  return cast(sums, factor.element()) * broadcast_to(factor, sums.dims());
}

Expr read_qlinear_matmul(OnnxNode& n) {
  const Expr factor = widen(by_rows(n[1])) * widen(by_columns(n[4])) / widen(as_scalar(n[6]));
  return to_codes(rescaled(integer_matmul(n[0], n[2], n[3], n[5]), factor), as_scalar(n[7]));
}

Expr read_qgemm(OnnxNode& n) {
  const auto oriented = [&](std::size_t input, std::string_view flag) {
    if (n[input].rank() != 2) refuse("input {} must be a matrix", input);
    return n.integer(flag, 0) != 0 ? transpose(n[input], {1, 0}) : n[input];
  };
  Expr sums = integer_matmul(oriented(0, "transA"), as_scalar(n[2]), oriented(3, "transB"),
                             zero_point_or_zero(n, 5, n[3].element()));
  if (n.has_input(6)) sums = sums + broadcast_to(n[6], sums.dims());
  const Expr factor = n.number("alpha", 1) * as_scalar(n[1]) * by_columns(n[4]);
  if (!n.has_input(7)) return rescaled(sums, factor);
  return to_codes(rescaled(sums, factor / as_scalar(n[7])), as_scalar(n[8]));
}

/// Convolves 8-bit integers. Padding stands for the real number 0, so the zero point is subtracted
/// first.
Expr integer_convolution(OnnxNode& n, Expr x_zero, Expr filter, Expr filter_zero) {
  return convolve(minus_zero_point(n[0], as_scalar(x_zero)),
                  minus_zero_point(filter, broadcast_parameters(filter_zero, filter, {.axis = 0})),
                  n.integer("group", 1), read_padded_window(n, filter_sizes(filter)));
}

Expr read_qlinear_conv(OnnxNode& n) {
  Expr sums = integer_convolution(n, n[2], n[3], n[5]);
  if (n.has_input(8)) sums = sums + per_channel(n[8], sums);
  const Expr factor =
      as_scalar(n[1]) * broadcast_parameters(n[4], sums, {.axis = 1}) / as_scalar(n[6]);
  return to_codes(rescaled(sums, factor), as_scalar(n[7]));
}

/// Imports ONNX Runtime's fusion of MatMulInteger with the scaling after it. `left` holds the left
/// operand's codes, scale and zero point.
Expr scaled_integer_matmul(OnnxNode& n, const Exprs& left, Expr b_scale, std::size_t b_zero,
                           std::size_t bias) {
  const Expr sums =
      integer_matmul(left[0], left[2], n[1], zero_point_or_zero(n, b_zero, n[1].element()));
  const Expr y = rescaled(sums, widen(by_rows(left[1])) * widen(by_columns(b_scale)));
  return cast(n.has_input(bias) ? y + widen(n[bias]) : y, b_scale.element());
}

// Block-quantised weights.

int read_bits(OnnxNode& n) {
  const std::int64_t bits = n.integer("bits", 4);
  if (bits != 2 && bits != 4 && bits != 8) refuse("bits must be 2, 4 or 8");
  return static_cast<int>(bits);
}

std::int64_t read_block_size(OnnxNode& n, std::optional<std::int64_t> fallback = std::nullopt) {
  const std::int64_t block = n.integer("block_size", fallback);
  if (block < 16 || block > 1 << 30 || (block & (block - 1)) != 0)
    refuse("block_size must be a power of two, and at least 16");
  return block;
}

Expr read_matmul_nbits(OnnxNode& n) {
  if (n.integer("weight_prepacked", 0) != 0) refuse("weights packed for a GPU are not supported");
  if (n.has_input(4)) refuse("g_idx is not supported");
  const int bits = read_bits(n);
  const std::int64_t block = read_block_size(n), depth = n.integer("K"), columns = n.integer("N");
  if (depth < 1 || columns < 1 || std::max(depth, columns) >> 31 != 0)
    refuse("K and N must be positive, and below 2^31");
  const std::int64_t blocks = (depth + block - 1) / block;

  const Expr codes = reshape(unpack_bits(n[1], bits), {columns, blocks, block});
  Expr zero_points = n.builder().splat(ElementType::u8, 1 << (bits - 1));
  if (n.has_input(3) && is_float(n[3].element())) {
    zero_points = reshape(n[3], {columns, blocks, 1});
  } else if (n.has_input(3)) {
    const Expr rows = unpack_bits(reshape(n[3], {columns, (blocks * bits + 7) / 8}), bits);
    zero_points = unsqueeze(slice(rows, 1, 0, blocks), {2});
  }
  const Expr padded = dequantize(codes, reshape(n[2], {columns, blocks, 1}), zero_points);
  const Expr weights = transpose(slice(flatten(padded, 1, 3), 1, 0, depth), {1, 0});
  const Expr y = matmul(widen(n[0]), weights);
  // Level 4 allows the left operand to be rounded to int8. The lower levels allow f16 and bf16,
  // which would be no quicker.
  if (constexpr std::int64_t int8 = 4; n.integer("accuracy_level", 0) == int8) {
    if (const auto product = y.defining_op<prim::Matmul>())
      product.set(&prim::Matmul::may_round_lhs, {true});
  }
  return cast(n.has_input(5) ? y + broadcast_to(widen(n[5]), y.dims()) : y, n[0].element());
}

/// Imports GatherBlockQuantized. Only the gathered rows are dequantised, and an index out of range
/// gives zeros.
Expr read_gather_block_quantized(OnnxNode& n) {
  const NarrowType* narrow = n.impl().take_narrow_input(0);
  const int bits = read_bits(n);
  if (n.has_input(3) &&
      (n[3].element() != n[0].element() || n.impl().take_narrow_input(3) != narrow))
    refuse("the zero points must have the type of the data");
  const bool is_packed = narrow == nullptr;
  const std::int64_t along = n[0].axis(n.integer("gather_axis", 0));
  const std::int64_t across = n[0].axis(n.integer("quantize_axis", 1));
  const std::int64_t block = read_block_size(n, 128);
  if (is_packed && (along != 0 || across == 0 || across != n[0].rank() - 1))
    refuse("uint8 data must be gathered along its first axis, and quantised along its last");

  const Expr asked = cast(n[1], ElementType::i64);
  const Expr extent = n.builder().scalar(ElementType::i64, n[0].dim(along));
  const Expr is_inside = (-extent <= asked) & (asked < extent);
  const Expr indices = where(is_inside, asked, 0);
  const Expr picked = take(n[0], indices, along);
  const Expr codes = is_packed ? unpack_bits(picked, bits) : picked;

  const Granularity blocks{across < along ? across : across + indices.rank() - 1, block};
  const auto of_each_code = [&](Expr parameters, bool are_packed) {
    if (along == across)
      return take(broadcast_parameters(parameters, n[0], {across, block}), indices, along);
    const Expr rows = take(parameters, indices, along);
    return broadcast_parameters(
        are_packed ? slice(unpack_bits(rows, bits), -1, 0, n[2].dim(-1)) : rows, codes, blocks);
  };
  const Expr zero_points =
      n.has_input(3) ? of_each_code(n[3], is_packed) : codes.like(is_packed ? 1 << (bits - 1) : 0);
  const Expr values = dequantize(codes, of_each_code(n[2], false), zero_points);
  const Ints index_axes = axis_range(along, along + indices.rank());
  return cast(where(broadcast_along(is_inside, index_axes, values.dims()), values, 0),
              n[2].element());
}

// The other QLinear operators dequantise, compute in floats, and quantise.

/// Dequantises input `first`, whose scale and zero point are the next two inputs.
Expr real_input(OnnxNode& n, std::size_t first) {
  return dequantize(n[first], as_scalar(n[first + 1]),
                    as_scalar(zero_point_or_zero(n, first + 2, n[first].element())));
}
/// Quantises `y` with the scale in input `scale`, and the zero point in the next input.
Expr quantized_output(OnnxNode& n, Expr y, std::size_t scale) {
  return to_codes(y / as_scalar(n[scale]),
                  as_scalar(zero_point_or_zero(n, scale + 1, n[0].element())));
}

Expr read_qlinear_concat(OnnxNode& n) {
  Exprs parts;
  for (std::size_t first = 2; first < n.input_count(); first += 3)
    parts.push_back(quantized_output(n, real_input(n, first), 0));
  return concat(parts, n.integer("axis"));
}

Expr read_qlinear_softmax(OnnxNode& n) {
  const Expr x = real_input(n, 0);
  const std::int64_t axis = x.axis(n.integer("axis", -1));
  const Ints axes = axis_range(axis, n.integer("opset") >= 13 ? axis + 1 : x.rank());
  return quantized_output(n, softmax(x, axes), 3);
}

Expr read_qlinear_average_pool(OnnxNode& n) {
  if (n.integer("channels_last", 0) != 0) refuse("channels_last is not supported");
  const Sliding window = read_padded_window(n, n.integers("kernel_shape"));
  const bool counts_padding = n.integer("count_include_pad", 0) != 0;
  return quantized_output(n, average_pool(real_input(n, 0), window, counts_padding), 3);
}

Expr read_qlinear_global_average_pool(OnnxNode& n) {
  const std::int64_t last = n.integer("channels_last", 0) != 0 ? 1 : 0;
  const Ints axes = axis_range(2 - last, n[0].rank() - last);
  return quantized_output(n, mean(real_input(n, 0), axes, true), 3);
}

void add_microsoft_operators(OperatorTable& table) {
  table.add("com.microsoft.QuantizeLinear", [](OnnxNode& n) { return read_quantize(n); });
  table.add("com.microsoft.DequantizeLinear", [](OnnxNode& n) { return read_dequantize(n); });
  table.add("com.microsoft.MatMulNBits", [](OnnxNode& n) { return read_matmul_nbits(n); });
  table.add("com.microsoft.GatherBlockQuantized",
            [](OnnxNode& n) { return read_gather_block_quantized(n); });
  table.add("com.microsoft.DynamicQuantizeMatMul", [](OnnxNode& n) {
    return scaled_integer_matmul(n, quantize_dynamically(n[0]), n[2], 3, 4);
  });
  table.add("com.microsoft.MatMulIntegerToFloat", [](OnnxNode& n) {
    return scaled_integer_matmul(n, {n[0], n[2], zero_point_or_zero(n, 4, n[0].element())}, n[3], 5,
                                 6);
  });
  table.add("com.microsoft.QGemm", [](OnnxNode& n) { return read_qgemm(n); });
  table.add("com.microsoft.QLinearAdd", [](OnnxNode& n) {
    return quantized_output(n, broadcasting(ScalarOp::add, {real_input(n, 0), real_input(n, 3)}),
                            6);
  });
  table.add("com.microsoft.QLinearMul", [](OnnxNode& n) {
    return quantized_output(n, broadcasting(ScalarOp::mul, {real_input(n, 0), real_input(n, 3)}),
                            6);
  });
  table.add("com.microsoft.QLinearWhere", [](OnnxNode& n) {
    const Expr y = broadcasting(ScalarOp::select, {n[0], real_input(n, 1), real_input(n, 4)});
    return to_codes(y / as_scalar(n[7]), as_scalar(n[8]));
  });
  table.add("com.microsoft.QLinearSigmoid",
            [](OnnxNode& n) { return quantized_output(n, sigmoid(real_input(n, 0)), 3); });
  table.add("com.microsoft.QLinearLeakyRelu", [](OnnxNode& n) {
    return quantized_output(n, leaky_relu(real_input(n, 0), n.number("alpha", 0.01F)), 3);
  });
  table.add("com.microsoft.QLinearConcat", [](OnnxNode& n) { return read_qlinear_concat(n); });
  table.add("com.microsoft.QLinearSoftmax", [](OnnxNode& n) { return read_qlinear_softmax(n); });
  table.add("com.microsoft.QLinearAveragePool",
            [](OnnxNode& n) { return read_qlinear_average_pool(n); });
  table.add("com.microsoft.QLinearGlobalAveragePool",
            [](OnnxNode& n) { return read_qlinear_global_average_pool(n); });
}

}  // namespace

void add_quantization_operators(OperatorTable& table) {
  table.add("QuantizeLinear", [](OnnxNode& n) { return read_quantize(n); });
  table.add("DequantizeLinear", [](OnnxNode& n) { return read_dequantize(n); });
  table.add("DynamicQuantizeLinear", [](OnnxNode& n) { return quantize_dynamically(n[0]); });
  table.add("MatMulInteger", [](OnnxNode& n) {
    return integer_matmul(n[0], zero_point_or_zero(n, 2, n[0].element()), n[1],
                          zero_point_or_zero(n, 3, n[1].element()));
  });
  table.add("ConvInteger", [](OnnxNode& n) {
    return integer_convolution(n, zero_point_or_zero(n, 2, n[0].element()), n[1],
                               zero_point_or_zero(n, 3, n[1].element()));
  });
  table.add("QLinearMatMul", [](OnnxNode& n) { return read_qlinear_matmul(n); });
  table.add("QLinearConv", [](OnnxNode& n) { return read_qlinear_conv(n); });
  add_microsoft_operators(table);
}

}  // namespace graft::import::onnx
