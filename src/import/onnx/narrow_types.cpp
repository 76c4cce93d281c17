// Lists ONNX's narrow types, and decodes their values.
#include "import/onnx/narrow_types.hpp"

#include <algorithm>
#include <cmath>

namespace graft::import::onnx {

double NarrowType::value_of(int code) const {
  const int sign_bit = 1 << (bits - 1);
  if (held_in == ElementType::u8) return code;
  if (held_in == ElementType::i8) return (code ^ sign_bit) - sign_bit;
  if (is_power_of_two()) return code == 255 ? std::nan("") : std::ldexp(1.0, code - exponent_bias);

  const int magnitude = code % sign_bit;
  const int one = 1 << mantissa_bits;
  const int exponent = magnitude / one;
  const int mantissa = magnitude % one;
  const double sign = code < sign_bit ? 1 : -1;
  if ((specials == Specials::all_ones && magnitude == sign_bit - 1) ||
      (specials == Specials::negative_zero && code == sign_bit))
    return std::nan("");
  if (specials == Specials::ieee && magnitude >= sign_bit - one)
    return mantissa == 0 ? sign * HUGE_VAL : std::nan("");
  return sign * std::ldexp(exponent == 0 ? mantissa : one + mantissa,
                           std::max(exponent, 1) - exponent_bias - mantissa_bits);
}

double NarrowType::largest() const {
  double largest = 0;
  for (int code = 0; code < 1 << bits; ++code) {
    if (std::isfinite(value_of(code))) largest = std::max(largest, value_of(code));
  }
  return largest;
}

const NarrowType* narrow_type(std::int64_t data_type) {
  using enum ElementType;
  using enum NarrowType::Specials;
  static constexpr auto types = std::to_array<NarrowType>({
      {17, "float8e4m3fn", 8, f32, 3, 7, all_ones},
      {18, "float8e4m3fnuz", 8, f32, 3, 8, negative_zero},
      {19, "float8e5m2", 8, f32, 2, 15, ieee},
      {20, "float8e5m2fnuz", 8, f32, 2, 16, negative_zero},
      {21, "uint4", 4, u8},
      {22, "int4", 4, i8},
      {23, "float4e2m1", 4, f32, 1, 1},
      {24, "float8e8m0", 8, f32, 0, 127},
      {25, "uint2", 2, u8},
      {26, "int2", 2, i8},
  });
  const auto* const found = std::ranges::find(types, data_type, &NarrowType::data_type);
  return found == types.end() ? nullptr : found;
}

}  // namespace graft::import::onnx
