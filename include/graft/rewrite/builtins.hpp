// The operators and functions that every rule may compute with, in C++ and in text.
#pragma once

#include <graft/support/enums.hpp>
#include <graft/support/numeric.hpp>

namespace graft::detail {

enum class Builtin : std::uint8_t {
  // clang-format off
  negate, bit_not, logical_not, mul, div, mod, add, sub, shift_left, shift_right,
  lt, le, gt, ge, eq, ne, bit_and, bit_xor, bit_or, logical_and, logical_or, conditional,
  floor_div, floor_mod, min, max, abs, log2, is_power_of_two, is_nan, as_unsigned, wide,
  width, is_float, is_integer, is_signed, least, greatest,
  one_use, type
  // clang-format on
};

struct BuiltinInfo {
  /// What the arguments are. `format` takes a value or a number, and reads only its NumberFormat.
  enum Takes : std::uint8_t { numbers, integers, format, value };

  std::string_view name;
  std::uint8_t arity;
  std::uint8_t precedence;  ///< As in C; higher binds tighter. 0 for a function.
  Takes takes = numbers;
};

// clang-format off
inline constexpr auto builtins = enum_table<Builtin, BuiltinInfo>({
    {Builtin::negate,          {"-",               1, 12}},
    {Builtin::bit_not,         {"~",               1, 12, BuiltinInfo::integers}},
    {Builtin::logical_not,     {"!",               1, 12}},
    {Builtin::mul,             {"*",               2, 11}},
    {Builtin::div,             {"/",               2, 11}},
    {Builtin::mod,             {"%",               2, 11}},
    {Builtin::add,             {"+",               2, 10}},
    {Builtin::sub,             {"-",               2, 10}},
    {Builtin::shift_left,      {"<<",              2, 9, BuiltinInfo::integers}},
    {Builtin::shift_right,     {">>",              2, 9, BuiltinInfo::integers}},
    {Builtin::lt,              {"<",               2, 8}},
    {Builtin::le,              {"<=",              2, 8}},
    {Builtin::gt,              {">",               2, 8}},
    {Builtin::ge,              {">=",              2, 8}},
    {Builtin::eq,              {"==",              2, 7}},
    {Builtin::ne,              {"!=",              2, 7}},
    {Builtin::bit_and,         {"&",               2, 6, BuiltinInfo::integers}},
    {Builtin::bit_xor,         {"^",               2, 5, BuiltinInfo::integers}},
    {Builtin::bit_or,          {"|",               2, 4, BuiltinInfo::integers}},
    {Builtin::logical_and,     {"&&",              2, 3}},
    {Builtin::logical_or,      {"||",              2, 2}},
    {Builtin::conditional,     {"?",               3, 1}},
    {Builtin::floor_div,       {"floor_div",       2, 0}},
    {Builtin::floor_mod,       {"floor_mod",       2, 0}},
    {Builtin::min,             {"min",             2, 0}},
    {Builtin::max,             {"max",             2, 0}},
    {Builtin::abs,             {"abs",             1, 0}},
    {Builtin::log2,            {"log2",            1, 0, BuiltinInfo::integers}},
    {Builtin::is_power_of_two, {"is_power_of_two", 1, 0}},
    {Builtin::is_nan,          {"is_nan",          1, 0}},
    {Builtin::as_unsigned,     {"unsigned",        1, 0, BuiltinInfo::integers}},
    {Builtin::wide,            {"wide",            1, 0}},
    {Builtin::width,           {"width",           1, 0, BuiltinInfo::format}},
    {Builtin::is_float,        {"is_float",        1, 0, BuiltinInfo::format}},
    {Builtin::is_integer,      {"is_integer",      1, 0, BuiltinInfo::format}},
    {Builtin::is_signed,       {"is_signed",       1, 0, BuiltinInfo::format}},
    {Builtin::least,           {"least",           1, 0, BuiltinInfo::format}},
    {Builtin::greatest,        {"greatest",        1, 0, BuiltinInfo::format}},
    {Builtin::one_use,         {"one_use",         1, 0, BuiltinInfo::value}},
    {Builtin::type,            {"type",            1, 0, BuiltinInfo::value}}});
// clang-format on

constexpr const BuiltinInfo& info_of(Builtin builtin) {
  return builtins[static_cast<std::size_t>(builtin)];
}

/// Whether `number` is a power of two: a positive integer with one bit set, or a normal float of
/// either sign whose fraction bits are zero.
[[gnu::noinline]] inline Numeric has_one_bit(const Numeric& number) {
  const NumberFormat format = number.format();
  if (!format.is_float()) return number > 0 && (number & (number - 1)) == 0;
  const Numeric fraction = number.as_unsigned() << (format.width - format.precision + 1);
  return fraction == 0 && number != 0 && abs(number) < Numeric::greatest(format);
}

/// Returns the index of the highest set bit, or 0 if none is set.
[[gnu::noinline]] inline Numeric highest_bit(const Numeric& number) {
  const Numeric bits = number.as_unsigned();
  Numeric place = Numeric::from_bits(number.format(), 0);
  for (unsigned i = 1; i < number.format().width; ++i) place = choose((bits >> i) != 0, i, place);
  return place;
}

/// Evaluates a builtin that takes a format. A rule that calls one does not apply to a type that has
/// no number format.
inline Numeric ask_format(Builtin builtin, NumberFormat format) {
  switch (builtin) {
    case Builtin::width: return format.width;
    case Builtin::is_float: return format.is_float();
    case Builtin::is_integer: return !format.is_float();
    case Builtin::is_signed: return format.is_signed();
    case Builtin::least: return Numeric::least(format);
    default: return Numeric::greatest(format);
  }
}

}  // namespace graft::detail
