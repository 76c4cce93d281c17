// Rounding, and the 16-bit float formats.
#pragma once

#include <array>
#include <cfenv>
#include <cmath>
#include <cstdint>
#include <graft/support/half.hpp>
#include <limits>

#include "sim/kernel.hpp"

namespace graft::sim {

/// Sets the host's rounding mode for its lifetime. The compiler ignores rounding modes when it
/// moves code, so the arithmetic must be in a function that it cannot inline.
class RoundingScope {
 public:
  explicit RoundingScope(Rounding mode) : changed_(mode != Rounding::nearest) {
    constexpr std::array modes{FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
    if (changed_) std::fesetround(modes[static_cast<std::size_t>(mode)]);
  }
  RoundingScope(const RoundingScope&) = delete;
  RoundingScope& operator=(const RoundingScope&) = delete;
  ~RoundingScope() {
    if (changed_) std::fesetround(FE_TONEAREST);
  }

 private:
  bool changed_;
};

template <class T>
T flush_subnormal(T x) {
  return std::abs(x) < std::numeric_limits<T>::min() ? std::copysign(T{0}, x) : x;
}

/// Clamps to [0, 1], with NaN going to 0.
template <class T>
T saturate(T x) {
  return x > 0 ? (x < 1 ? x : 1) : 0;
}

/// Converts a 16-bit float to `float`. `kind` is `floating` for f16, or `bfloat` for bf16.
inline float widen_half(std::uint16_t bits, Type::Kind kind) {
  return kind == Type::bfloat ? from_bf16(bits) : from_f16(bits);
}
/// Rounds to nearest, ties to even.
inline std::uint16_t narrow_to_half(double x, Type::Kind kind) {
  if (std::isnan(x)) return 0x7fff;
  return kind == Type::bfloat ? to_bf16(x) : to_f16(x);
}

}  // namespace graft::sim
