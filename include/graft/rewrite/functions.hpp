// Functions for the conditions and the replacements of rules in C++.
//
//   rule("mul-to-shift", op<Mul>(x, c), op<Shl>(x, log2(c))).when(is_power_of_two(c))
//
// The built-in functions are found by argument-dependent lookup, so they need no namespace.
#pragma once

#include <graft/rewrite/builtins.hpp>
#include <graft/rewrite/rule.hpp>

namespace graft {
namespace detail::syntax {

template <Builtin builtin>
struct BuiltinCall {
  static constexpr bool takes_format = info_of(builtin).takes == BuiltinInfo::format;

  template <class T>
  auto operator()(const T& argument) const {
    using enum Builtin;
    if constexpr (builtin == one_use) {
      return argument.has_one_use();
    } else if constexpr (builtin == type) {
      return argument.type();
    } else if constexpr (builtin == is_power_of_two) {
      return has_one_bit(argument).is_true();
    } else if constexpr (builtin == log2) {
      return number_as<T>(highest_bit(argument));
    } else if constexpr (builtin == least || builtin == greatest) {
      return ask_format(builtin, format_of(argument));
    } else {
      using Answer = std::conditional_t<builtin == width, std::int64_t, bool>;
      return number_as<Answer>(ask_format(builtin, format_of(argument)));
    }
  }

  template <class T>
  static NumberFormat format_of(const T& argument) {
    static_assert(!std::is_arithmetic_v<T>, "graft: ask about a value, and not a C++ number");
    if constexpr (std::is_same_v<T, Numeric>) {
      return argument.format();
    } else {
      return number_format(argument.type());
    }
  }
};

#define GRAFT_DETAIL_BUILTIN(name, builtin)                    \
  template <IsPiece A>                                         \
  constexpr auto name(A argument) {                            \
    return compute(BuiltinCall<Builtin::builtin>{}, argument); \
  }
GRAFT_DETAIL_BUILTIN(log2, log2)
GRAFT_DETAIL_BUILTIN(is_power_of_two, is_power_of_two)
GRAFT_DETAIL_BUILTIN(width, width)
GRAFT_DETAIL_BUILTIN(is_float, is_float)
GRAFT_DETAIL_BUILTIN(is_integer, is_integer)
GRAFT_DETAIL_BUILTIN(is_signed, is_signed)
GRAFT_DETAIL_BUILTIN(least, least)
GRAFT_DETAIL_BUILTIN(greatest, greatest)
GRAFT_DETAIL_BUILTIN(one_use, one_use)
GRAFT_DETAIL_BUILTIN(type_of, type)
#undef GRAFT_DETAIL_BUILTIN

template <class F>
struct NamedFunction {
  std::string_view name;
  F function;

  template <class... Arguments>
  constexpr auto operator()(const Arguments&... arguments) const {
    if constexpr ((IsPiece<Arguments> || ...)) {
      return compute(*this, arguments...);
    } else {
      return function(arguments...);
    }
  }
};

}  // namespace detail::syntax

/// Wraps `function` so that a rule can call it as `f(x, c)`. It prints as `name`, by which rules in
/// text may call it too. `name` must outlive the result.
template <class F>
constexpr auto named_function(std::string_view name, F function) {
  return detail::syntax::NamedFunction<F>{name, function};
}

}  // namespace graft
