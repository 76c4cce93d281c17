// 128-bit integers, in which sizes and their bounds are computed so that they do not wrap.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

namespace graft::detail {

__extension__ using Wide = __int128;

/// Wide arithmetic saturates at plus or minus this.
inline constexpr Wide wide_infinity = Wide{1} << 125;

constexpr bool is_finite(Wide x) { return x < wide_infinity && x > -wide_infinity; }
constexpr bool fits_64_bits(Wide x) { return x == static_cast<std::int64_t>(x); }

/// Clamps `x` to the range of `std::int64_t`.
constexpr std::int64_t saturated(Wide x) {
  using Limits = std::numeric_limits<std::int64_t>;
  return static_cast<std::int64_t>(std::clamp<Wide>(x, Limits::min(), Limits::max()));
}

constexpr Wide wide_mul(Wide a, Wide b) {
  if (fits_64_bits(a) && fits_64_bits(b)) return std::clamp(a * b, -wide_infinity, wide_infinity);
  if (a == 0 || b == 0) return 0;
  if ((a < 0 ? -a : a) <= wide_infinity / (b < 0 ? -b : b)) return a * b;
  return (a < 0) == (b < 0) ? wide_infinity : -wide_infinity;
}

/// Rounds toward minus infinity, and gives 0 for a divisor of 0.
constexpr Wide wide_floor_div(Wide a, Wide b) {
  if (b == 0) return 0;
  const Wide quotient = a / b;
  return quotient * b != a && (a < 0) != (b < 0) ? quotient - 1 : quotient;
}

}  // namespace graft::detail
