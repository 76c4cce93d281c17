// The operations on single elements and the kinds of reduction, which tensor ops, the interpreter
// and kernels share.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <graft/support/enums.hpp>
#include <string_view>

namespace graft {

/// An operation on single elements. All operands have one type, which is also the result's, unless
/// a line below says otherwise. Integers wrap. An f16 or bf16 operation is done in f32 and rounded
/// to its type.
enum class ScalarOp : std::uint8_t {
  add,
  sub,
  mul,
  div,  ///< Integers truncate. In a tensor, an integer divisor of 0 fails the run.
  rem,  ///< Has the dividend's sign, like `fmod`. An integer divisor of 0 fails the run too.
  min,
  max,  ///< `min` and `max` give NaN if either operand is NaN, and order -0 before +0.
  pow,  ///< Integers multiply repeatedly; a negative exponent truncates the true result.
  bit_and,
  bit_or,
  bit_xor,  ///< The three bitwise ops take integers or bools.
  shl,
  shr,  ///< `shr` keeps the sign. A count outside [0, width) shifts every bit out.
  eq,
  ne,
  lt,
  le,      ///< The four comparisons give a bool.
  select,  ///< Takes a bool, the value if it is true, and the value if it is false.
  cast,    ///< Rounds once. Float to integer truncates and saturates, NaN to 0; to bool is `!= 0`.
  neg,
  abs,
  bit_not,  ///< Takes an integer or a bool.
  // The rest take only floats.
  sqrt,
  floor,
  ceil,
  round,  ///< Rounds to nearest, with ties to even.
  exp,
  expm1,
  log,
  log1p,
  tanh,
  erf,
  sigmoid,
  sin,
  cos,
  tan,
  asin,
  acos,
  atan,
  sinh,
  cosh,
  asinh,
  acosh,
  atanh,
};

/// How a reduction combines elements. `max` and `min` propagate NaN. `argmax` and `argmin` give an
/// i64: the position, row-major over the reduced axes, of the first NaN or else the first extreme.
/// An empty reduction gives the identity, or position 0.
enum class ReduceKind : std::uint8_t { sum, product, max, min, argmax, argmin };

namespace detail {
inline constexpr auto scalar_op_names = [] {
  using enum ScalarOp;
  return enum_table<ScalarOp>(
      {{add, "add"},     {sub, "sub"},     {mul, "mul"},         {div, "div"},     {rem, "rem"},
       {min, "min"},     {max, "max"},     {pow, "pow"},         {bit_and, "and"}, {bit_or, "or"},
       {bit_xor, "xor"}, {shl, "shl"},     {shr, "shr"},         {eq, "eq"},       {ne, "ne"},
       {lt, "lt"},       {le, "le"},       {select, "select"},   {cast, "cast"},   {neg, "neg"},
       {abs, "abs"},     {bit_not, "not"}, {sqrt, "sqrt"},       {floor, "floor"}, {ceil, "ceil"},
       {round, "round"}, {exp, "exp"},     {expm1, "expm1"},     {log, "log"},     {log1p, "log1p"},
       {tanh, "tanh"},   {erf, "erf"},     {sigmoid, "sigmoid"}, {sin, "sin"},     {cos, "cos"},
       {tan, "tan"},     {asin, "asin"},   {acos, "acos"},       {atan, "atan"},   {sinh, "sinh"},
       {cosh, "cosh"},   {asinh, "asinh"}, {acosh, "acosh"},     {atanh, "atanh"}});
}();
inline constexpr auto reduce_kind_names = [] {
  using enum ReduceKind;
  return enum_table<ReduceKind>({{sum, "sum"},
                                 {product, "product"},
                                 {max, "max"},
                                 {min, "min"},
                                 {argmax, "argmax"},
                                 {argmin, "argmin"}});
}();
}  // namespace detail

/// Returns the name of `op` in the IR's text.
constexpr std::string_view name_of(ScalarOp op) {
  return detail::scalar_op_names[static_cast<std::size_t>(op)];
}
/// Returns the name of `kind` in the IR's text.
constexpr std::string_view name_of(ReduceKind kind) {
  return detail::reduce_kind_names[static_cast<std::size_t>(kind)];
}

namespace detail {

constexpr bool is_comparison(ScalarOp op) {
  return is_any_of(op, ScalarOp::eq, ScalarOp::ne, ScalarOp::lt, ScalarOp::le);
}

/// What cost models charge for a math function. Any other operation costs 1.
inline constexpr int math_function_cost = 20;

/// Whether `op` is a math function: within 4 ulp, not exact, and many instructions long.
constexpr bool is_transcendental(ScalarOp op) {
  using enum ScalarOp;
  return is_any_of(op, pow, exp, expm1, log, log1p, tanh, erf, sigmoid, sin, cos, tan, asin, acos,
                   atan, sinh, cosh, asinh, acosh, atanh);
}

constexpr bool needs_floats(ScalarOp op) {
  using enum ScalarOp;
  return is_any_of(op, sqrt, floor, ceil, round) || (is_transcendental(op) && op != pow);
}

constexpr bool is_index_arithmetic(ScalarOp op) {
  using enum ScalarOp;
  return is_any_of(op, add, sub, mul, div, rem, min, max);
}

constexpr bool gives_position(ReduceKind kind) {
  return kind == ReduceKind::argmax || kind == ReduceKind::argmin;
}
constexpr bool is_sum_or_product(ReduceKind kind) {
  return kind == ReduceKind::sum || kind == ReduceKind::product;
}

}  // namespace detail

/// Returns how many operands `op` takes.
constexpr int arity(ScalarOp op) {
  using enum ScalarOp;
  if (op == select) return 3;
  return detail::is_any_of(op, cast, neg, abs, bit_not) || detail::needs_floats(op) ? 1 : 2;
}

/// Returns the operation for one step of a reduction. `kind` must not be `argmax` or `argmin`.
constexpr ScalarOp combiner_of(ReduceKind kind) {
  switch (kind) {
    case ReduceKind::sum: return ScalarOp::add;
    case ReduceKind::product: return ScalarOp::mul;
    case ReduceKind::max: return ScalarOp::max;
    default: return ScalarOp::min;
  }
}

}  // namespace graft
