// Reflection of plain structs: the one mechanism behind ops, types, attributes and pass options.
//
//   struct Window {
//     std::int64_t size, stride;
//     GRAFT_FIELDS(Window, size, stride);
//   };
#pragma once

#include <array>
#include <boost/hana/basic_tuple.hpp>
#include <boost/hana/unpack.hpp>
#include <cstddef>
#include <string_view>
#include <type_traits>
#include <utility>

/// Lists every member of the enclosing struct, in order (64 at most).
#define GRAFT_FIELDS(Self, ...)                                                    \
  static constexpr auto graft_fields() {                                           \
    return ::graft::detail::tuple_of(                                              \
        __VA_OPT__(GRAFT_DETAIL_RESCAN(GRAFT_DETAIL_MEMBERS(Self, __VA_ARGS__)))); \
  }                                                                                \
  static constexpr std::string_view graft_field_names = "" #__VA_ARGS__

#define GRAFT_DETAIL_MEMBERS(Self, first, ...) \
  &Self::first __VA_OPT__(, GRAFT_DETAIL_MORE GRAFT_DETAIL_CALL(Self, __VA_ARGS__))
#define GRAFT_DETAIL_MORE() GRAFT_DETAIL_MEMBERS
#define GRAFT_DETAIL_CALL ()
#define GRAFT_DETAIL_RESCAN(...) \
  GRAFT_DETAIL_R16(GRAFT_DETAIL_R16(GRAFT_DETAIL_R16(GRAFT_DETAIL_R16(__VA_ARGS__))))
#define GRAFT_DETAIL_R16(...) \
  GRAFT_DETAIL_R4(GRAFT_DETAIL_R4(GRAFT_DETAIL_R4(GRAFT_DETAIL_R4(__VA_ARGS__))))
#define GRAFT_DETAIL_R4(...) GRAFT_DETAIL_R1(GRAFT_DETAIL_R1(GRAFT_DETAIL_R1(__VA_ARGS__)))
#define GRAFT_DETAIL_R1(...) __VA_ARGS__

namespace graft {

/// A string as a template argument, for a family of ops: `template <Name name> struct Binary`.
template <std::size_t N>
struct Name {
  char text[N]{};
  constexpr Name(const char (&literal)[N]) {
    for (std::size_t i = 0; i < N; ++i) text[i] = literal[i];
  }
  constexpr operator std::string_view() const { return {text, N - 1}; }
};

namespace detail {

/// Is like `hana::make_basic_tuple`, with a third of its instantiations.
template <class... T>
constexpr boost::hana::basic_tuple<T...> tuple_of(T... each) {
  return boost::hana::basic_tuple<T...>{static_cast<T&&>(each)...};
}

template <class T>
concept Reflected = requires { T::graft_field_names; };

/// Returns the name at `index` in the text of a GRAFT_FIELDS list. A trailing underscore is
/// dropped, so that a field can be named after a keyword.
constexpr std::string_view field_name(std::string_view names, std::size_t index) {
  const char* begin = names.data();
  const char* const last = begin + names.size();
  for (; index > 0 || *begin == ' '; ++begin) index -= *begin == ',' ? 1 : 0;
  const char* end = begin;
  while (end != last && *end != ',' && *end != ' ') ++end;
  return {begin, static_cast<std::size_t>(end - begin - (end[-1] == '_' ? 1 : 0))};
}

constexpr std::string_view type_name_in(std::string_view signature) {
  const std::string_view name = signature.substr(signature.find("T = ") + 4);
  return name.substr(0, name.find_first_of(";]"));
}
/// Returns the name of T as the compiler spells it.
template <class T>
constexpr std::string_view full_type_name() {
  return type_name_in(__PRETTY_FUNCTION__);
}
constexpr std::string_view without_namespaces(std::string_view name) {
  const std::size_t colon = name.substr(0, name.find('<')).rfind(':');
  return colon == name.npos ? name : name.substr(colon + 1);
}

/// One field of a struct, as a type.
template <std::size_t I, class F, auto Member>
struct Field {
  using Type = F;
  static constexpr std::size_t index = I;
  static constexpr auto member = Member;
};
template <class... Fields>
struct FieldList {};

template <class T, class Tuple, class Indices>
struct ListFields;
template <class T, class... F, class... Owner, std::size_t... I>
struct ListFields<T, boost::hana::basic_tuple<F Owner::*...>, std::index_sequence<I...>> {
  static constexpr auto members = T::graft_fields();
  using Type = FieldList<Field<I, F, boost::hana::at_c<I>(members)>...>;
};

template <class Tuple>
inline constexpr std::size_t length_of = 0;
template <class... T>
inline constexpr std::size_t length_of<boost::hana::basic_tuple<T...>> = sizeof...(T);
template <class T>
inline constexpr std::size_t field_count = length_of<decltype(T::graft_fields())>;

/// The fields of T, to be taken apart by deduction: `template <class... F> f(FieldList<F...>)`.
template <class T>
using FieldsOf = typename ListFields<T, decltype(T::graft_fields()),
                                     std::make_index_sequence<field_count<T>>>::Type;

/// Converts to any type, to test whether an aggregate has one more member.
struct AnyMember {
  template <class T>
  operator T() const;
};

template <class T>
union Unconstructed {
  char none{};
  T object;
  constexpr Unconstructed() {}
  constexpr ~Unconstructed() {}
};

template <class T, class... F>
constexpr bool lists_every_member(FieldList<F...>) {
  if constexpr (
      !requires { T{std::declval<typename F::Type>()...}; } ||
      requires { T{std::declval<typename F::Type>()..., {}}; } ||
      requires { T{std::declval<typename F::Type>()..., AnyMember{}}; }) {
    return false;
  } else {
#ifndef __clang__  // Clang cannot order these addresses, so it checks only types and count.
    const Unconstructed<T> storage;
    const std::array<const void*, sizeof...(F)> addresses{&(storage.object.*F::member)...};
    for (std::size_t i = 1; i < addresses.size(); ++i) {
      if (addresses[i - 1] >= addresses[i]) return false;
    }
#endif
    return true;
  }
}

/// Whether `GRAFT_FIELDS` lists every member of T, in order. CSE, cloning and the text forms would
/// ignore a member that is left out.
template <class T>
inline constexpr bool completely_reflected = lists_every_member<T>(FieldsOf<T>{});

}  // namespace detail
}  // namespace graft
