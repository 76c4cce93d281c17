// What the binary integer ops compute, on numbers and on ranges of them.
#pragma once

#include <graft/dialect/arith/numbers.hpp>
#include <graft/support/enums.hpp>

namespace graft::arith::detail {

enum class IntOp : std::uint8_t {
  // clang-format off
  add, sub, mul, bit_and, bit_or, bit_xor, max_signed, max_unsigned, min_signed, min_unsigned,
  shift_left, shift_right_signed, shift_right_unsigned,
  div_unsigned, ceil_div_unsigned, rem_unsigned,
  div_signed, ceil_div_signed, floor_div_signed, rem_signed
  // clang-format on
};

using graft::detail::is_any_of;

constexpr bool is_shift(IntOp op) {
  using enum IntOp;
  return is_any_of(op, shift_left, shift_right_signed, shift_right_unsigned);
}
constexpr bool is_signed_division(IntOp op) {
  using enum IntOp;
  return is_any_of(op, div_signed, ceil_div_signed, floor_div_signed, rem_signed);
}
constexpr bool is_division(IntOp op) {
  using enum IntOp;
  return is_signed_division(op) || is_any_of(op, div_unsigned, ceil_div_unsigned, rem_unsigned);
}
constexpr bool is_bitwise(IntOp op) {
  return is_any_of(op, IntOp::bit_and, IntOp::bit_or, IntOp::bit_xor);
}
constexpr bool is_min_or_max(IntOp op) {
  using enum IntOp;
  return is_any_of(op, max_signed, max_unsigned, min_signed, min_unsigned);
}

/// Of sign-extended values; the caller wraps the result. Empty where it is poison or undefined.
inline std::optional<std::int64_t> apply(IntOp op, std::int64_t a, std::int64_t b,
                                         std::uint32_t width) {
  using enum IntOp;
  const std::uint64_t x = as_unsigned(a, width), y = as_unsigned(b, width);
  if ((is_shift(op) && y >= width) || (is_division(op) && b == 0) ||
      (is_signed_division(op) && b == -1 && a == signed_min(width))) {
    return std::nullopt;
  }
  switch (op) {
    case add: return x + y;
    case sub: return x - y;
    case mul: return x * y;
    case bit_and: return a & b;
    case bit_or: return a | b;
    case bit_xor: return a ^ b;
    case max_signed: return std::max(a, b);
    case max_unsigned: return std::max(x, y);
    case min_signed: return std::min(a, b);
    case min_unsigned: return std::min(x, y);
    case shift_left: return x << y;
    case shift_right_signed: return a >> y;
    case shift_right_unsigned: return x >> y;
    case div_unsigned: return x / y;
    case ceil_div_unsigned: return x / y + (x % y != 0 ? 1 : 0);
    case rem_unsigned: return x % y;
    case div_signed: return a / b;
    case ceil_div_signed: return a / b + (a % b != 0 && (a < 0) == (b < 0) ? 1 : 0);
    case floor_div_signed: return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
    default: return a % b;
  }
}

/// For an op whose extremes lie at the corners. `compute` gives true if it overflows.
template <class Compute>
IntegerRange range_of_corners(IntegerRange a, IntegerRange b, Compute compute) {
  std::int64_t corners[4];
  for (int i = 0; i < 4; ++i) {
    if (compute(i < 2 ? a.low : a.high, i % 2 == 0 ? b.low : b.high, corners + i)) return {};
  }
  return {*std::ranges::min_element(corners), *std::ranges::max_element(corners)};
}

[[gnu::noinline]] inline IntegerRange apply(IntOp op, IntegerRange a, IntegerRange b,
                                            std::uint32_t width) {
  using enum IntOp;
  using Int = std::int64_t;
  if (width == 0) return {};
  const auto exactly = [&](Int x, Int y, Int* result) {
    *result = *apply(op, x, y, width);
    return false;
  };
  switch (op) {
    case add:
      return range_of_corners(a, b,
                              [](Int x, Int y, Int* r) { return __builtin_add_overflow(x, y, r); });
    case sub:
      return range_of_corners(a, b,
                              [](Int x, Int y, Int* r) { return __builtin_sub_overflow(x, y, r); });
    case mul:
      return range_of_corners(a, b,
                              [](Int x, Int y, Int* r) { return __builtin_mul_overflow(x, y, r); });
    case max_signed:
    case min_signed: return range_of_corners(a, b, exactly);
    case div_signed: return b.low > 0 ? range_of_corners(a, b, exactly) : IntegerRange{};
    case shift_right_signed:
      return b.low >= 0 && b.high < width ? range_of_corners(a, b, exactly) : IntegerRange{};
    case bit_and:
      if (a.low < 0 && b.low < 0) return {};
      return {0, std::min(a.low < 0 ? b.high : a.high, b.low < 0 ? a.high : b.high)};
    case rem_unsigned: return b.low > 0 ? IntegerRange{0, b.high - 1} : IntegerRange{};
    case rem_signed:
      return b.low > 0 ? IntegerRange{a.low < 0 ? 1 - b.high : 0, b.high - 1} : IntegerRange{};
    default: return {};
  }
}

}  // namespace graft::arith::detail
