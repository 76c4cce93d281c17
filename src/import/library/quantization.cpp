// Builds the arithmetic that quantises, dequantises and unpacks tensors.
#include "import/library/quantization.hpp"

namespace graft::import {

Expr broadcast_parameters(Expr parameters, Expr x, Granularity granularity) {
  if (granularity.block < 0) refuse("the size of a block must not be negative");
  const bool is_one = parameters.rank() == 0 || parameters.dims() == Dims{1};
  if (is_one && (granularity.block == 0 || parameters.rank() != x.rank()))
    return reshape(parameters, {});
  const std::int64_t axis = x.axis(granularity.axis);
  if (granularity.block == 0) {
    const char* what = "there must be one scale and zero point, or one for each index of the axis";
    return unsqueeze(conform(parameters, {x.dim(axis)}, what), axis_range(1, x.rank() - axis));
  }
  Dims dims = x.dims();
  dims[axis] = ceil_div(dims[axis], granularity.block);
  const Expr blocks = conform(parameters, dims, "each block must have a scale and a zero point");
  return slice(repeat_each(blocks, axis, granularity.block), axis, 0, x.dim(axis));
}

Expr dequantize(Expr codes, Expr scale, Expr zero_point) {
  if (codes.element() == ElementType::boolean || !is_float(scale.element()))
    refuse("expected numbers, and a scale that is a float");
  const Expr factor = widen(scale);
  if (is_float(codes.element())) return cast(codes - zero_point, factor.element()) * factor;
  // A float holds the difference of two narrow integers exactly.
  const ElementType exact = size_of(codes.element()) <= 2 ? factor.element() : ElementType::i64;
  return cast(cast(codes, exact) - cast(zero_point, exact), factor.element()) * factor;
}

Expr to_codes(Expr x, Expr zero_point, int bits) {
  const ElementType type = zero_point.element();
  if (!is_integer(type) || size_of(type) > 2)
    refuse("quantising gives integers of up to 16 bits, not {}", name_of(type));
  const Expr shifted = round(x) + cast(zero_point, x.element());
  if (bits == 0) return cast(shifted, type);
  const int least = is_signed_integer(type) ? -(1 << (bits - 1)) : 0;
  return cast(clamp(shifted, least, least + (1 << bits) - 1), type);
}

Exprs quantize_dynamically(Expr x) {
  if (x.element() != ElementType::f32) refuse("the input must be of float");
  const Ints all = axis_range(0, x.rank());
  const Expr low = min(reduce(ReduceKind::min, x, all), 0);
  const Expr high = max(reduce(ReduceKind::max, x, all), 0);
  const Expr scale = where(equal(low, high), 1, (high - low) / 255);
  const Expr zero_point = cast(round(-low / scale), ElementType::u8);
  return {to_codes(x / scale, zero_point), scale, zero_point};
}

Expr minus_zero_point(Expr codes, Expr zero_point) {
  if (!is_integer(codes.element()) || size_of(codes.element()) != 1 ||
      zero_point.element() != codes.element())
    refuse("expected 8-bit integers, and zero points of the same type");
  const Expr wide = cast(zero_point, ElementType::i32);
  return cast(codes, ElementType::i32) - broadcast_to(wide, codes.dims());
}

Expr unpack_bits(Expr bytes, int bits) {
  if (!is_byte(bytes.element()) || bytes.rank() == 0)
    refuse("packed integers must be in a tensor of uint8, not {}", bytes.type().str());
  return bits == 8 ? bytes : bytes.builder().create(prim::Unpack{.input = bytes, .bits = bits});
}

}  // namespace graft::import
