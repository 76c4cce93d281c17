// Linear quantisation, real = (code - zero_point) * scale, as plain arithmetic that fuses.
#pragma once

#include "import/library/library.hpp"

namespace graft::import {

/// Which elements share a scale and a zero point.
struct Granularity {
  std::int64_t axis = 1;
  /// How many neighbours along `axis` do. With 0, all that have one position on it do.
  std::int64_t block = 0;
};

/// Scales or zero points, shaped to broadcast against `x`. A single one serves all of it.
Expr spread(Expr parameters, Expr x, Granularity granularity);

/// The operands broadcast. The result has the widened type of `scale`.
Expr dequantize(Expr codes, Expr scale, Expr zero_point);
/// `x` is in units of the scale. It is rounded, ties to even, and saturates at `bits` bits, or with
/// 0 at all that the type of `zero_point` has, which is the result's.
Expr to_codes(Expr x, Expr zero_point, int bits = 0);
/// The codes in u8, and the scale and zero point that cover the range of `x` and 0.
Exprs quantize_dynamically(Expr x);
/// `codes - zero_point` in i32, as integer products take their operands.
Expr centred(Expr codes, Expr zero_point);

/// Splits each 8-bit integer into its fields of `bits` bits, the lowest first, along the last axis.
Expr unpack_bits(Expr bytes, int bits);

}  // namespace graft::import
