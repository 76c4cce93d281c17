// What each ScalarOp computes, on the bits of single elements. This is the definition that the
// interpreter, the constant folder and the tests of generated kernels share.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <graft/shape/element_type.hpp>
#include <graft/support/number_bits.hpp>
#include <graft/tensor/scalar_op.hpp>
#include <limits>
#include <span>

namespace graft {

/// An element's bytes in the low bytes of a word; the rest are 0.
using ElementBits = std::uint64_t;

namespace detail {

constexpr int width_of(ElementType type) { return static_cast<int>(size_of(type)) * 8; }

constexpr ElementBits wrap_to(ElementType type, std::uint64_t value) {
  if (type == ElementType::boolean) return value & 1;
  return value & ~std::uint64_t{0} >> (64 - width_of(type));
}

}  // namespace detail

/// Returns the value of an integer or bool element. A u64 of 2^63 or more comes out negative.
constexpr std::int64_t to_integer(ElementType type, ElementBits bits) {
  const int unused = is_signed_integer(type) ? 64 - detail::width_of(type) : 0;
  return static_cast<std::int64_t>(bits << unused) >> unused;
}

/// Returns the value of any element. A 64-bit integer may be rounded.
constexpr double to_double(ElementType type, ElementBits bits) {
  switch (type) {
    case ElementType::f16: return from_f16(static_cast<std::uint16_t>(bits));
    case ElementType::bf16: return from_bf16(static_cast<std::uint16_t>(bits));
    case ElementType::f32: return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
    case ElementType::f64: return std::bit_cast<double>(bits);
    case ElementType::u64: return static_cast<double>(bits);
    default: return static_cast<double>(to_integer(type, bits));
  }
}

/// Converts `value` to `type`, as `ScalarOp::cast` converts an f64.
constexpr ElementBits from_double(ElementType type, double value) {
  switch (type) {
    case ElementType::boolean: return value != 0 ? 1 : 0;
    case ElementType::f16: return to_f16(value);
    case ElementType::bf16: return to_bf16(value);
    case ElementType::f32: return std::bit_cast<std::uint32_t>(static_cast<float>(value));
    case ElementType::f64: return std::bit_cast<std::uint64_t>(value);
    default: break;
  }
  if (value != value) return 0;
  const bool is_signed = is_signed_integer(type);
  const ElementBits highest = detail::wrap_to(type, ~std::uint64_t{0}) >> (is_signed ? 1 : 0);
  if (value >= static_cast<double>(highest)) return highest;
  if (value >= 0) return static_cast<std::uint64_t>(value);
  if (!is_signed) return 0;
  if (value <= -static_cast<double>(highest) - 1) return highest + 1;
  return detail::wrap_to(type, static_cast<std::uint64_t>(static_cast<std::int64_t>(value)));
}

/// Converts an element from one type to another, as `ScalarOp::cast` does.
constexpr ElementBits evaluate_cast(ElementType from, ElementType to, ElementBits bits) {
  if (from == to) return bits;
  if (is_float(from) || to == ElementType::f64 || to == ElementType::boolean) {
    return from_double(to, to_double(from, bits));
  }
  const auto value = static_cast<std::uint64_t>(to_integer(from, bits));
  if (!is_float(to)) return detail::wrap_to(to, value);
  const bool negative = is_signed_integer(from) && value >> 63 != 0;
  return from_double(
      to, negative ? -detail::to_double_sticky(0 - value) : detail::to_double_sticky(value));
}

/// Converts `value` to `type`, as `ScalarOp::cast` converts an i64.
constexpr ElementBits from_integer(ElementType type, std::int64_t value) {
  return evaluate_cast(ElementType::i64, type, static_cast<ElementBits>(value));
}

/// Whether `op` takes operands of `type` (for `select`, as its second and third).
constexpr bool is_defined_on(ScalarOp op, ElementType type) {
  using enum ScalarOp;
  if (op == min || op == max || op == select || op == cast || detail::is_comparison(op))
    return true;
  if (op == bit_and || op == bit_or || op == bit_xor || op == bit_not) return !is_float(type);
  if (op == shl || op == shr) return is_integer(type);
  return detail::needs_floats(op) ? is_float(type) : type != ElementType::boolean;
}

namespace detail {

/// Applies `op` in f64. A double has over twice an f32's precision, so narrowing the result rounds
/// the exact operations correctly.
inline double evaluate_float(ScalarOp op, double a, double b) {
  switch (op) {
    case ScalarOp::add: return a + b;
    case ScalarOp::sub: return a - b;
    case ScalarOp::mul: return a * b;
    case ScalarOp::div: return a / b;
    case ScalarOp::rem: return std::fmod(a, b);
    case ScalarOp::min: return std::isnan(a) || a < b || (a == b && std::signbit(a)) ? a : b;
    case ScalarOp::max: return std::isnan(a) || a > b || (a == b && std::signbit(b)) ? a : b;
    case ScalarOp::pow: return std::pow(a, b);
    case ScalarOp::neg: return -a;
    case ScalarOp::abs: return std::fabs(a);
    case ScalarOp::sqrt: return std::sqrt(a);
    case ScalarOp::floor: return std::floor(a);
    case ScalarOp::ceil: return std::ceil(a);
    case ScalarOp::round: return std::nearbyint(a);
    case ScalarOp::exp: return std::exp(a);
    case ScalarOp::expm1: return std::expm1(a);
    case ScalarOp::log: return std::log(a);
    case ScalarOp::log1p: return std::log1p(a);
    case ScalarOp::tanh: return std::tanh(a);
    case ScalarOp::erf: return std::erf(a);
    case ScalarOp::sigmoid: return (a < 0 ? std::exp(a) : 1) / (1 + std::exp(-std::fabs(a)));
    case ScalarOp::sin: return std::sin(a);
    case ScalarOp::cos: return std::cos(a);
    case ScalarOp::tan: return std::tan(a);
    case ScalarOp::asin: return std::asin(a);
    case ScalarOp::acos: return std::acos(a);
    case ScalarOp::atan: return std::atan(a);
    case ScalarOp::sinh: return std::sinh(a);
    case ScalarOp::cosh: return std::cosh(a);
    case ScalarOp::asinh: return std::asinh(a);
    case ScalarOp::acosh: return std::acosh(a);
    case ScalarOp::atanh: return std::atanh(a);
    default: return std::numeric_limits<double>::quiet_NaN();
  }
}

constexpr std::uint64_t integer_power(std::uint64_t base, std::uint64_t exponent) {
  std::uint64_t power = 1;
  for (; exponent != 0; exponent >>= 1, base *= base) {
    if ((exponent & 1) != 0) power *= base;
  }
  return power;
}

/// Applies `op` to integers. The caller wraps the result to `type`.
constexpr std::uint64_t evaluate_integer(ScalarOp op, ElementType type, ElementBits a,
                                         ElementBits b) {
  const bool is_signed = is_signed_integer(type);
  const std::int64_t x = to_integer(type, a);
  const std::int64_t y = to_integer(type, b);
  const bool less = is_signed ? x < y : a < b;
  const bool shifts_out = b >= static_cast<std::uint64_t>(width_of(type));
  switch (op) {
    case ScalarOp::add: return a + b;
    case ScalarOp::sub: return a - b;
    case ScalarOp::mul: return a * b;
    case ScalarOp::div:
      if (b == 0) return 0;
      if (!is_signed) return a / b;
      return y == -1 ? 0 - a : static_cast<std::uint64_t>(x / y);
    case ScalarOp::rem:
      if (b == 0 || (is_signed && y == -1)) return 0;
      return is_signed ? static_cast<std::uint64_t>(x % y) : a % b;
    case ScalarOp::min: return less ? a : b;
    case ScalarOp::max: return less ? b : a;
    case ScalarOp::pow: return is_signed && y < 0 && x != 1 && x != -1 ? 0 : integer_power(a, b);
    case ScalarOp::bit_and: return a & b;
    case ScalarOp::bit_or: return a | b;
    case ScalarOp::bit_xor: return a ^ b;
    case ScalarOp::shl: return shifts_out ? 0 : a << b;
    case ScalarOp::shr:
      if (is_signed) return static_cast<std::uint64_t>(x >> (shifts_out ? 63 : b));
      return shifts_out ? 0 : a >> b;
    case ScalarOp::eq: return a == b ? 1 : 0;
    case ScalarOp::ne: return a != b ? 1 : 0;
    case ScalarOp::lt: return less ? 1 : 0;
    case ScalarOp::le: return less || a == b ? 1 : 0;
    case ScalarOp::neg: return 0 - a;
    case ScalarOp::abs: return is_signed && x < 0 ? 0 - a : a;
    case ScalarOp::bit_not: return ~a;
    default: return 0;
  }
}

}  // namespace detail

/// Applies any `op` but `cast`. `type` is that of the operands (for `select`, of the last two), and
/// `op` must be defined on it.
inline ElementBits evaluate(ScalarOp op, ElementType type, std::span<const ElementBits> operands) {
  if (op == ScalarOp::select) return operands[operands[0] != 0 ? 1 : 2];
  const ElementBits a = operands.front();
  const ElementBits b = operands.back();
  if (!is_float(type)) return detail::wrap_to(type, detail::evaluate_integer(op, type, a, b));
  const double x = to_double(type, a);
  const double y = to_double(type, b);
  switch (op) {
    case ScalarOp::eq: return x == y ? 1 : 0;
    case ScalarOp::ne: return x != y ? 1 : 0;
    case ScalarOp::lt: return x < y ? 1 : 0;
    case ScalarOp::le: return x <= y ? 1 : 0;
    default: break;
  }
  const double result = detail::evaluate_float(op, x, y);
  return from_double(type, is_half(type) ? static_cast<float>(result) : result);
}

namespace detail {

/// Whether `op` on `type` fails the run if its second operand is 0. `evaluate` returns 0 there.
constexpr bool divides_integers(ScalarOp op, ElementType type) {
  return (op == ScalarOp::div || op == ScalarOp::rem) && !is_float(type);
}

/// Returns the result of reducing no elements of `type`. For argmax and argmin it returns the
/// identity of max and min.
constexpr ElementBits identity_of(ReduceKind kind, ElementType type) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (kind == ReduceKind::sum) return 0;
  if (kind == ReduceKind::product) return from_double(type, 1);
  const bool lowest = kind == ReduceKind::max || kind == ReduceKind::argmax;
  if (type == ElementType::boolean) return lowest ? 0 : 1;
  return from_double(type, lowest ? -infinity : infinity);
}

}  // namespace detail

}  // namespace graft
