// ONNX's "narrow" types: its integers of 2 and 4 bits, and its floats of 4 and 8 bits. The IR has
// no such element types, so Graft holds their values exactly in i8, u8 or f32.
#pragma once

#include <graft/shape/element_type.hpp>

namespace graft::import::onnx {

struct NarrowType {
  /// Says which codes of a float type are NaN or infinite.
  enum class Specials : std::uint8_t {
    none,
    ieee,           ///< The highest exponent has the infinities and NaN.
    all_ones,       ///< All ones after the sign is NaN.
    negative_zero,  ///< The code of -0 is NaN.
  };

  std::int64_t data_type;  ///< Its number in onnx.proto.
  std::string_view name;
  int bits;
  ElementType held_in;
  int mantissa_bits = 0, exponent_bias = 0;
  Specials specials = Specials::none;

  /// Returns whether this is float8e8m0, which has no sign, no mantissa and no zero.
  bool is_power_of_two() const { return is_float(held_in) && mantissa_bits == 0; }
  double value_of(int code) const;
  /// Returns the largest finite value.
  double largest() const;
};

/// Returns the narrow type with this `TensorProto.DataType` number, or null for any other type.
const NarrowType* narrow_type(std::int64_t data_type);

}  // namespace graft::import::onnx
