// Expresses linear quantisation, real = (code - zero_point) * scale, as plain arithmetic that
// fuses.
#pragma once

#include "import/library/library.hpp"

namespace graft::import {

/// Says which elements share a scale and a zero point.
struct Granularity {
  std::int64_t axis = 1;
  /// How many adjacent elements along `axis` share them. With 0, all elements that have the same
  /// index on `axis` share them.
  std::int64_t block = 0;
};

/// Shapes scales or zero points to broadcast against `x`. A single one applies to all of `x`.
Expr broadcast_parameters(Expr parameters, Expr x, Granularity granularity);

/// Returns `(codes - zero_point) * scale`, with broadcasting, in the widened type of `scale`.
Expr dequantize(Expr codes, Expr scale, Expr zero_point);
/// Quantises `x`, which has been divided by the scale, to the type of `zero_point`. It rounds ties
/// to even, and saturates at `bits` bits, or at the type's own width if `bits` is 0.
Expr to_codes(Expr x, Expr zero_point, int bits = 0);
/// Returns u8 codes, and a scale and a zero point that cover both the range of `x` and 0.
Exprs quantize_dynamically(Expr x);
/// Returns `codes - zero_point` in i32, which is how integer products take their operands.
Expr minus_zero_point(Expr codes, Expr zero_point);

/// Splits each 8-bit integer into its fields of `bits` bits, the lowest first, along the last axis.
Expr unpack_bits(Expr bytes, int bits);

}  // namespace graft::import
