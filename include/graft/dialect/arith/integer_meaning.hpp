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

[[gnu::noinline]] inline Numeric meaning_of_division(IntOp op, MeaningContext& context, Numeric a,
                                                     Numeric b) {
  using enum IntOp;
  context.undefined_if(context.is_poison(1) || b == 0);
  if (is_signed_division(op)) {
    context.undefined_if(b == -1 && (context.is_poison(0) || a == Numeric::least(a.format())));
  } else {
    a = a.as_unsigned();
    b = b.as_unsigned();
  }
  if (op == div_signed || op == div_unsigned) return a / b;
  if (op == rem_signed || op == rem_unsigned) return a % b;
  const Numeric is_below_zero = is_negative(a) != is_negative(b);
  if (op == floor_div_signed) return choose(a % b != 0 && is_below_zero, a / b - 1, a / b);
  return choose(a % b != 0 && !is_below_zero, a / b + 1, a / b);
}

/// Returns the op's result, ignoring what its flags promise.
[[gnu::noinline]] inline Numeric meaning_of(IntOp op, MeaningContext& context, Numeric a,
                                            Numeric b) {
  using enum IntOp;
  if (is_shift(op)) context.poison_if(b.as_unsigned() >= a.format().width);
  switch (op) {
    case add: return a + b;
    case sub: return a - b;
    case mul: return a * b;
    case bit_and: return a & b;
    case bit_or: return a | b;
    case bit_xor: return a ^ b;
    case max_signed: return max(a, b);
    case max_unsigned: return max(a.as_unsigned(), b.as_unsigned());
    case min_signed: return min(a, b);
    case min_unsigned: return min(a.as_unsigned(), b.as_unsigned());
    case shift_left: return a << b;
    case shift_right_signed: return a >> b;
    case shift_right_unsigned: return a.as_unsigned() >> b.as_unsigned();
    default: return meaning_of_division(op, context, a, b);
  }
}

/// Whether the op's exact result fits the operands' format, be that signed or unsigned.
[[gnu::noinline]] inline Numeric does_not_overflow(IntOp op, Numeric a, Numeric b) {
  switch (op) {
    case IntOp::add: return (a + b < a) == is_negative(b);
    case IntOp::sub: return (a - b > a) == is_negative(b);
    case IntOp::shift_left: return (a << b >> b) == a;
    default: return b == 0 || (a * b / b == a && !(b == -1 && a == Numeric::least(a.format())));
  }
}

/// Whether a division leaves no remainder, or a shift to the right drops only zeros.
inline Numeric is_exact(IntOp op, Numeric a, Numeric b) {
  if (is_shift(op)) return (a >> b << b) == a;
  return is_signed_division(op) ? a % b == 0 : a.as_unsigned() % b.as_unsigned() == 0;
}

/// Evaluates the op on sign-extended values, for which it must be defined.
inline std::int64_t apply(IntOp op, std::int64_t a, std::int64_t b, std::uint32_t width) {
  const NumberFormat format = NumberFormat::signed_integer(width);
  MeaningContext context(format);
  return meaning_of(op, context, Numeric::from_bits(format, a), Numeric::from_bits(format, b))
      .as_signed()
      .to_integer();
}

constexpr unsigned latency_of(IntOp op) {
  return is_division(op) ? 20 : (op == IntOp::mul ? 3 : 1);
}

/// Returns the range of an op whose extremes lie at the ends of its operands' ranges. `compute`
/// returns true on overflow, and the range is then unbounded.
template <class Compute>
IntegerRange range_of_corners(IntegerRange a, IntegerRange b, Compute compute) {
  std::int64_t corners[4];
  for (int i = 0; i < 4; ++i) {
    if (compute(i < 2 ? a.low : a.high, i % 2 == 0 ? b.low : b.high, corners + i)) return {};
  }
  return {*std::ranges::min_element(corners), *std::ranges::max_element(corners)};
}

/// Returns the range of the op's result, given the ranges of its operands.
[[gnu::noinline]] inline IntegerRange apply(IntOp op, IntegerRange a, IntegerRange b,
                                            std::uint32_t width) {
  using enum IntOp;
  using Int = std::int64_t;
  if (width == 0) return {};
  const auto exactly = [&](Int x, Int y, Int* result) {
    *result = apply(op, x, y, width);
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
