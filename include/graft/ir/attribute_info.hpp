// Builds the `AttributeInfo` of an attribute's C++ type: the table through which non-template code
// prints and parses the attribute, finds its symbols and variables, and generates samples of it.
#pragma once

#include <cstring>
#include <graft/ir/attribute_traits.hpp>
#include <graft/ir/mentions.hpp>
#include <vector>

namespace graft::detail {

template <class T>
concept UnitAttribute = requires { requires T::is_unit; };
template <class T>
concept OptionalAttribute = requires { AttributeTraits<T>::is_optional; } || UnitAttribute<T>;
template <class T>
concept DefaultedAttribute = requires { requires T::has_default; };
template <class T>
concept OnlyPromises = requires { requires T::only_promises; };

/// Whether an attribute of type T may mention variables; see variables.hpp.
template <class T>
inline constexpr bool has_variables =
    std::is_same_v<T, Type> ||
    requires(const T& value, VariableVisitor visit) { value.variables(visit); };
template <class T>
inline constexpr bool has_variables<Array<T>> = has_variables<T>;

template <class T>
void find_variables([[maybe_unused]] const T& value, [[maybe_unused]] VariableVisitor visit) {
  if constexpr (std::is_same_v<T, Type>) {
    const auto find = value ? (*value.impl()->descriptor)->find_variables : nullptr;
    if (find != nullptr) find(value, visit);
  } else if constexpr (requires { value.variables(visit); }) {
    value.variables(visit);
  } else if constexpr (has_variables<T>) {
    for (const auto& element : value) find_variables(element, visit);
  }
}

template <class T>
inline constexpr std::uint64_t attribute_id = hash_name(full_type_name<T>());

/// Returns the number format of the C++ type T, or none if T is not a number.
template <class T>
constexpr NumberFormat format_of_attribute() {
  if constexpr (std::is_same_v<T, bool>) return NumberFormat::unsigned_integer(1);
  if constexpr (std::is_floating_point_v<T>) return NumberFormat::ieee(8 * sizeof(T));
  if constexpr (std::is_signed_v<T>) return NumberFormat::signed_integer(8 * sizeof(T));
  return std::is_integral_v<T> ? NumberFormat::unsigned_integer(8 * sizeof(T)) : NumberFormat();
}

/// Sets `value` to a sample that is drawn from `source`, for testing and proving rules.
template <class T>
void make_sample(AttributeSource& source, T& value);
template <class T, class... F>
void make_sample_fields([[maybe_unused]] AttributeSource& source, [[maybe_unused]] T& value,
                        FieldList<F...>) {
  (make_sample(source, value.*F::member), ...);
}

template <class T>
void make_sample(AttributeSource& source, [[maybe_unused]] T& value) {
  if constexpr (requires { std::vector<T>(T::cases()); }) {
    const std::vector<T> cases = T::cases();
    value = cases[source.below(cases.size())];
  } else if constexpr (std::is_same_v<T, bool>) {
    value = source.below(2) == 1;
  } else if constexpr (std::is_arithmetic_v<T> && sizeof(T) <= 8) {
    const std::uint64_t bits = source.number(format_of_attribute<T>());
    std::memcpy(&value, &bits, sizeof value);
  } else if constexpr (std::is_enum_v<T> && requires { enum_names(value); }) {
    value = static_cast<T>(source.below(enum_names(value).size()));
  } else if constexpr (requires {
                         value.reset();
                         value.emplace();
                       }) {
    if (source.below(2) == 1) make_sample(source, value.emplace());
  } else if constexpr (Reflected<T> && (!HasOwnText<T> || UnitAttribute<T>)) {
    make_sample_fields(source, value, FieldsOf<T>{});
  } else {
    source.skip();
  }
}

template <class T>
void make_stored_sample(AttributeSource& source, [[maybe_unused]] Context& context,
                        [[maybe_unused]] std::byte* zeroed) {
  if constexpr (std::is_default_constructible_v<T> && !std::is_base_of_v<Buffer, T>) {
    T value{};
    make_sample(source, value);
    AttributeTraits<T>::store(context, value, zeroed);
  } else {
    source.skip();
  }
}

template <class T>
constexpr AttributeInfo describe_attribute() {
  AttributeInfo info{AttributeTraits<T>::description,
                     sizeof(T),
                     OptionalAttribute<T> || DefaultedAttribute<T>,
                     OptionalAttribute<T>,
                     std::is_base_of_v<Buffer, T>,
                     UnitAttribute<T>,
                     [](TextWriter& out, const std::byte* stored) {
                       out.attribute(*reinterpret_cast<const T*>(stored));
                     },
                     [](TextReader& in, std::byte* zeroed) {
                       const FailureOr<T> value = in.attribute<T>();
                       if (value) AttributeTraits<T>::store(in.context(), *value, zeroed);
                       return value.has_value();
                     },
                     [](MentionFinder& finder, const std::byte* stored) {
                       finder.search(*reinterpret_cast<const T*>(stored));
                     },
                     nullptr,
                     attribute_id<T>,
                     format_of_attribute<T>(),
                     OnlyPromises<T>,
                     make_stored_sample<T>};
  if constexpr (has_variables<T>) {
    info.find_variables = [](const std::byte* stored, VariableVisitor visit) {
      find_variables(*reinterpret_cast<const T*>(stored), visit);
    };
  }
  return info;
}
template <class T>
inline constexpr AttributeInfo attribute_info = describe_attribute<T>();

}  // namespace graft::detail
