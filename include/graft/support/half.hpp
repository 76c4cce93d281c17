// Conversions between the 16-bit float formats and wider ones. Narrowing rounds once, to nearest
// with ties to even; widening is exact.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

namespace graft {

namespace detail {
/// Returns the bits of `value` in a 16-bit format with that many stored mantissa bits.
template <int MantissaBits>
constexpr std::uint16_t narrow_to_16_bits(double value) {
  constexpr int bias = (1 << (14 - MantissaBits)) - 1;
  constexpr std::uint64_t infinity = 0x7fffU >> MantissaBits << MantissaBits;
  constexpr std::uint64_t hidden_bit = std::uint64_t{1} << 52;
  const auto bits = std::bit_cast<std::uint64_t>(value);
  const std::uint64_t sign = bits >> 63 << 15;
  if (value != value) return static_cast<std::uint16_t>(sign | infinity | 1U << (MantissaBits - 1));

  const int exponent = static_cast<int>(bits >> 52 & 0x7ff) - 1023 + bias;
  const int dropped = 52 - MantissaBits + std::max(1 - exponent, 0);
  if (dropped > 53) return static_cast<std::uint16_t>(sign);
  const std::uint64_t mantissa = (bits & (hidden_bit - 1)) | hidden_bit;
  const std::uint64_t bias_to_even =
      (std::uint64_t{1} << (dropped - 1)) - 1 + (mantissa >> dropped & 1);
  // The hidden bit, and any carry from rounding, add to the exponent field.
  const std::uint64_t magnitude =
      (static_cast<std::uint64_t>(std::max(exponent - 1, 0)) << MantissaBits) +
      ((mantissa + bias_to_even) >> dropped);
  return static_cast<std::uint16_t>(sign | std::min(magnitude, infinity));
}
}  // namespace detail

/// Returns the bits of the nearest `f16`, or of an infinity on overflow.
constexpr std::uint16_t to_f16(double value) { return detail::narrow_to_16_bits<10>(value); }
/// Returns the bits of the nearest `bf16`, or of an infinity on overflow.
constexpr std::uint16_t to_bf16(double value) { return detail::narrow_to_16_bits<7>(value); }

/// Returns the value of a `bf16` with these bits.
constexpr float from_bf16(std::uint16_t bits) {
  return std::bit_cast<float>(std::uint32_t{bits} << 16);
}

/// Returns the value of an `f16` with these bits.
constexpr float from_f16(std::uint16_t bits) {
  const std::uint32_t sign = (bits & 0x8000U) << 16;
  const std::uint32_t magnitude = bits & 0x7fffU;
  if (magnitude >= 0x7c00) return std::bit_cast<float>(sign | 0x7f800000U | magnitude << 13);
  if (magnitude >= 0x400) return std::bit_cast<float>(sign | ((magnitude << 13) + (112U << 23)));
  const float subnormal = static_cast<float>(magnitude) * 0x1p-24F;
  return sign != 0 ? -subnormal : subnormal;
}

}  // namespace graft
