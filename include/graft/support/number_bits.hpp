// The primitive operations behind all arithmetic on `Numeric`s, computed on bit patterns.
// check/smt.hpp translates the same primitives for an SMT solver.
#pragma once

#include <cmath>
#include <graft/support/half.hpp>
#include <graft/support/number_format.hpp>
#include <limits>

namespace graft::detail {

/// All operands of a primitive have the same format, except for the condition of `choose`. Every
/// primitive is defined for all operand values.
enum class Primitive : std::uint8_t {
  // clang-format off
  add, sub, mul, div, rem, negate,
  bit_and, bit_or, bit_xor, bit_not, shift_left, shift_right,
  equal, less, less_equal, identical, is_negative,
  choose, convert, reinterpret,
  sqrt, floor, ceil, round
  // clang-format on
};

constexpr std::uint64_t low_bits(std::uint64_t bits, unsigned width) {
  return bits << (64 - width) >> (64 - width);
}
constexpr std::uint64_t top_bit(unsigned width) { return std::uint64_t{1} << (width - 1); }

/// Returns the integer in the low `format.width` bits. An unsigned 64-bit integer may come out
/// negative.
constexpr std::int64_t decode_integer(NumberFormat format, std::uint64_t bits) {
  const unsigned unused = 64 - format.width;
  if (!format.is_signed()) return static_cast<std::int64_t>(low_bits(bits, format.width));
  return static_cast<std::int64_t>(bits << unused) >> unused;
}

constexpr double decode_float(NumberFormat format, std::uint64_t bits) {
  if (format.width == 64) return std::bit_cast<double>(bits);
  if (format.width == 32) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  const auto half = static_cast<std::uint16_t>(bits);
  return format == NumberFormat::bfloat16() ? from_bf16(half) : from_f16(half);
}

/// Returns the bits of `value` in `format`, rounded to nearest. Every NaN becomes the positive
/// quiet one.
[[gnu::noinline]] inline std::uint64_t encode_float(NumberFormat format, double value) {
  if (std::isnan(value)) value = std::numeric_limits<double>::quiet_NaN();
  if (format.width == 64) return std::bit_cast<std::uint64_t>(value);
  if (format.width == 32) return std::bit_cast<std::uint32_t>(static_cast<float>(value));
  return format == NumberFormat::bfloat16() ? to_bf16(value) : to_f16(value);
}

/// Rounds `magnitude` to odd at 53 bits, after which narrowing to fewer bits rounds correctly.
constexpr double to_double_sticky(std::uint64_t magnitude) {
  const int dropped = static_cast<int>(std::bit_width(magnitude)) - 53;
  if (dropped <= 0) return static_cast<double>(magnitude);
  const std::uint64_t kept = magnitude >> dropped;
  return static_cast<double>((kept | (kept << dropped != magnitude ? 1 : 0)) << dropped);
}

/// These two functions return the bits of the format's greatest and least integers.
constexpr std::uint64_t greatest_bits(NumberFormat format) {
  return low_bits(~std::uint64_t{0}, format.width) >> (format.is_signed() ? 1 : 0);
}
constexpr std::uint64_t least_bits(NumberFormat format) {
  return format.is_signed() ? top_bit(format.width) : 0;
}

[[gnu::noinline]] inline std::uint64_t convert_bits(NumberFormat from, NumberFormat to,
                                                    std::uint64_t bits) {
  if (from.is_float()) {
    const double value = decode_float(from, bits);
    if (to.is_float()) return encode_float(to, value);
    if (to.is_truth()) return value != 0 ? 1 : 0;
    if (std::isnan(value)) return 0;
    const double limit = std::ldexp(1.0, to.width - (to.is_signed() ? 1 : 0));
    if (value >= limit) return greatest_bits(to);
    if (value <= (to.is_signed() ? -limit : 0)) return least_bits(to);
    if (value >= 0) return static_cast<std::uint64_t>(value);
    return low_bits(static_cast<std::int64_t>(value), to.width);
  }
  if (to.is_truth()) return bits != 0 ? 1 : 0;
  const auto value = static_cast<std::uint64_t>(decode_integer(from, bits));
  if (!to.is_float()) return low_bits(value, to.width);
  const bool is_negative = from.is_signed() && value >> 63 != 0;
  const std::uint64_t size = is_negative ? 0 - value : value;
  const double rounded = to.width == 64 ? static_cast<double>(size) : to_double_sticky(size);
  return encode_float(to, is_negative ? -rounded : rounded);
}

/// A double has over twice the precision of the narrower floats, so computing there and rounding
/// again gives the correctly rounded result.
[[gnu::noinline]] inline std::uint64_t compute_floats(Primitive op, NumberFormat format,
                                                      std::uint64_t a, std::uint64_t b) {
  const double x = decode_float(format, a), y = decode_float(format, b);
  switch (op) {
    case Primitive::add: return encode_float(format, x + y);
    case Primitive::sub: return encode_float(format, x - y);
    case Primitive::mul: return encode_float(format, x * y);
    case Primitive::div: return encode_float(format, x / y);
    case Primitive::rem: return encode_float(format, std::fmod(x, y));
    case Primitive::negate: return a ^ top_bit(format.width);
    case Primitive::equal: return x == y ? 1 : 0;
    case Primitive::less: return x < y ? 1 : 0;
    case Primitive::less_equal: return x <= y ? 1 : 0;
    case Primitive::identical: return a == b || (std::isnan(x) && std::isnan(y)) ? 1 : 0;
    case Primitive::is_negative: return std::signbit(x) && !std::isnan(x) ? 1 : 0;
    case Primitive::sqrt: return encode_float(format, std::sqrt(x));
    case Primitive::floor: return encode_float(format, std::floor(x));
    case Primitive::ceil: return encode_float(format, std::ceil(x));
    default: return encode_float(format, std::nearbyint(x));
  }
}

/// Returns the quotient or the remainder. Fixed-width integers truncate, and follow SMT-LIB's bit
/// vectors for a divisor of 0. Unbounded integers floor, and give 0 for a divisor of 0, as tensor
/// sizes do.
constexpr std::uint64_t divide_integers(bool wants_quotient, NumberFormat format, std::uint64_t a,
                                        std::uint64_t b) {
  const std::int64_t x = decode_integer(format, a), y = decode_integer(format, b);
  if (b == 0 && format.is_unbounded()) return 0;
  if (b == 0) return !wants_quotient ? a : (format.is_signed() && x < 0 ? 1 : ~std::uint64_t{0});
  if (!format.is_signed()) return wants_quotient ? a / b : a % b;
  if (y == -1) return wants_quotient ? 0 - a : 0;
  const bool steps_down = format.is_unbounded() && x % y != 0 && (x < 0) != (y < 0);
  return wants_quotient ? x / y - (steps_down ? 1 : 0) : x % y + (steps_down ? y : 0);
}

/// Applies an integer primitive. The caller drops the bits above the format's width.
constexpr std::uint64_t compute_integers(Primitive op, NumberFormat format, std::uint64_t a,
                                         std::uint64_t b) {
  const std::int64_t x = decode_integer(format, a), y = decode_integer(format, b);
  const bool is_less = format.is_signed() ? x < y : a < b;
  switch (op) {
    case Primitive::add: return a + b;
    case Primitive::sub: return a - b;
    case Primitive::mul: return a * b;
    case Primitive::div:
    case Primitive::rem: return divide_integers(op == Primitive::div, format, a, b);
    case Primitive::negate: return 0 - a;
    case Primitive::bit_and: return a & b;
    case Primitive::bit_or: return a | b;
    case Primitive::bit_xor: return a ^ b;
    case Primitive::bit_not: return ~a;
    case Primitive::shift_left: return b < format.width ? a << b : 0;
    case Primitive::shift_right:
      if (format.is_signed()) return x >> (b < format.width ? b : 63);
      return b < format.width ? a >> b : 0;
    case Primitive::less: return is_less ? 1 : 0;
    case Primitive::less_equal: return is_less || a == b ? 1 : 0;
    case Primitive::is_negative: return format.is_signed() && x < 0 ? 1 : 0;
    default: return a == b ? 1 : 0;
  }
}

}  // namespace graft::detail
