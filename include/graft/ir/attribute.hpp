// Attributes: the constant data of an op or a type. These C++ types can be attributes:
//
//   bool, integers, float, double, String, Type, Buffer (in ops only)
//   an enum: written by name if ADL finds `enum_names(E)`, a range of names by value; else a number
//   Array<T> and std::optional<T>
//   a GRAFT_FIELDS struct of these: written `{a = 1, b = 2}`, unless it has `print` and `parse`
//   a handle: any trivially copyable class without padding that has
//     `void print(TextWriter&) const` and `static FailureOr<T> parse(TextReader&)`
//
// A stored attribute is the object itself in a canonical form, with arrays interned and padding
// zeroed, so attributes are compared and hashed as bytes. In the generic form, `print` must write
// what MLIR accepts as an attribute, such as a string or `#dialect.name<...>`.
//
// An attribute class may have these static members:
//
//   constexpr bool has_default = true      the text may omit it when it is all zeros
//   std::vector<T> cases()                 the values that a proof has to try
//   constexpr bool only_promises = true    each other value only adds poison to the default
#pragma once

#include <graft/ir/attribute_info.hpp>
#include <graft/ir/attribute_traits.hpp>

namespace graft {

/// An attribute that is either present or absent, like MLIR's `unit`. An op's format writes it as
/// `keyword`.
template <Name keyword>
struct Flag {
  static constexpr bool is_unit = true;
  bool is_set = false;
  GRAFT_FIELDS(Flag, is_set);

  explicit operator bool() const { return is_set; }
  void print(TextWriter& out) const { out << (out.generic() ? "unit" : std::string_view(keyword)); }
  static FailureOr<Flag> parse(TextReader& in) {
    if (in.keyword(keyword) || in.keyword("unit")) return Flag{true};
    return in.error("expected '", std::string_view(keyword), "'");
  }
};

template <class T>
const T* Context::intern(const T& value) {
  alignas(T) std::byte bytes[sizeof(T)]{};
  detail::AttributeTraits<T>::store(*this, value, bytes);
  return reinterpret_cast<const T*>(state_.interner.intern(bytes, sizeof bytes)->bytes());
}

}  // namespace graft
