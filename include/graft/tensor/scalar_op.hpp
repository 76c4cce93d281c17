// What can be done to one element: the vocabulary shared by tensor ops, the interpreter and
// kernels.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace graft {

/// All operands have one type, which is also the result's, unless a line below says otherwise.
/// Integers wrap. An f16 or bf16 operation is done in f32 and rounded to its type.
enum class ScalarOp : std::uint8_t {
  add,
  sub,
  mul,
  div,  ///< Integers truncate. In a tensor, an integer divisor of 0 fails the run.
  rem,  ///< Has the dividend's sign, like `fmod`. An integer divisor of 0 fails the run too.
  min,
  max,  ///< Give NaN if either operand is NaN, and take -0 to be less than +0.
  pow,  ///< Integers multiply repeatedly; a negative exponent truncates the true result.
  bit_and,
  bit_or,
  bit_xor,  ///< Of integers or bools.
  shl,
  shr,  ///< `shr` keeps the sign. A count outside [0, width) shifts every bit out.
  eq,
  ne,
  lt,
  le,      ///< Give a bool.
  select,  ///< (bool, if true, if false).
  cast,    ///< Rounds once. Float to integer truncates and saturates, NaN to 0; to bool is `!= 0`.
  neg,
  abs,
  bit_not,  ///< Of an integer or a bool.
  // Of floats only:
  sqrt,
  floor,
  ceil,
  round,  ///< To nearest, ties to even.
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

/// Max and min propagate NaN. The arg kinds give an i64: the position, row-major over the reduced
/// axes, of the first NaN or else the first extreme. An empty reduction gives the identity, or 0.
enum class ReduceKind : std::uint8_t { sum, product, max, min, argmax, argmin };

namespace detail {
inline constexpr auto scalar_op_names = std::to_array<std::string_view>(
    {"add",   "sub",  "mul",   "div",  "rem",  "min",     "max",   "pow",   "and",
     "or",    "xor",  "shl",   "shr",  "eq",   "ne",      "lt",    "le",    "select",
     "cast",  "neg",  "abs",   "not",  "sqrt", "floor",   "ceil",  "round", "exp",
     "expm1", "log",  "log1p", "tanh", "erf",  "sigmoid", "sin",   "cos",   "tan",
     "asin",  "acos", "atan",  "sinh", "cosh", "asinh",   "acosh", "atanh"});
static_assert(scalar_op_names.size() == static_cast<std::size_t>(ScalarOp::atanh) + 1);
inline constexpr auto reduce_kind_names =
    std::to_array<std::string_view>({"sum", "product", "max", "min", "argmax", "argmin"});
}  // namespace detail

/// As the IR's text spells it.
constexpr std::string_view name_of(ScalarOp op) {
  return detail::scalar_op_names[static_cast<std::size_t>(op)];
}
/// As the IR's text spells it.
constexpr std::string_view name_of(ReduceKind kind) {
  return detail::reduce_kind_names[static_cast<std::size_t>(kind)];
}
/// How many operands it takes.
constexpr int arity(ScalarOp op) {
  if (op == ScalarOp::select) return 3;
  return op < ScalarOp::select ? 2 : 1;
}
namespace detail {

constexpr bool is_comparison(ScalarOp op) { return op >= ScalarOp::eq && op <= ScalarOp::le; }

/// Whether `op` is a math function: within 4 ulp, not exact, and many instructions long.
constexpr bool is_transcendental(ScalarOp op) { return op == ScalarOp::pow || op >= ScalarOp::exp; }

constexpr bool gives_position(ReduceKind kind) { return kind >= ReduceKind::argmax; }

}  // namespace detail

}  // namespace graft
