// Type-erased access to the fields of ops and to constants. A `Datum` holds one such value, and a
// `Sort` says which kind it is. Interpreted rules bind their variables to these.
#pragma once

#include <graft/ir/meaning.hpp>
#include <variant>

namespace graft::detail {

/// An attribute in its stored form, which lasts while its op or its context does.
struct StoredAttribute {
  const AttributeInfo* info;
  const std::byte* bytes;
};

/// A type-erased field. A number or a type is held directly, never as a `StoredAttribute`.
using Datum = std::variant<std::monostate, Value, ValueRange, Numeric, Type, StoredAttribute>;

/// The kind of value that a `Datum` holds.
struct Sort {
  /// In the order of Datum's alternatives. `other` is a C++ type that no Datum holds.
  enum Kind : std::uint8_t { other, value, values, number, type, attribute };
  Kind kind = other;
  const AttributeInfo* info = nullptr;  ///< For `attribute`.

  constexpr Sort(Kind kind = other) : kind(kind) {}
  constexpr explicit Sort(const AttributeInfo& of)
      : kind(of.format                            ? number
             : of.id == attribute_id<graft::Type> ? type
             : of.is_buffer                       ? other
                                                  : attribute),
        info(&of) {}
  constexpr bool operator==(const Sort& rhs) const {
    return kind == rhs.kind && (kind != attribute || info->id == rhs.info->id);
  }
};

template <class T>
struct StoredAs {
  using Type = T;
};
template <class T>
struct StoredAs<std::vector<T>> {
  using Type =
      std::conditional_t<Attribute<T> && !std::is_same_v<T, bool>, Array<T>, std::vector<T>>;
};

template <class T>
constexpr Sort sort_of() {
  using Stored = typename StoredAs<T>::Type;
  if constexpr (std::is_base_of_v<Value, T>) {
    return Sort::value;
  } else if constexpr (std::is_base_of_v<ValueRange, T>) {
    return Sort::values;
  } else if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, Numeric> ||
                       std::is_same_v<T, std::true_type>) {
    return Sort::number;
  } else if constexpr (Attribute<Stored> && !std::is_pointer_v<T>) {
    return Sort(attribute_info<Stored>);
  } else {
    return Sort::other;
  }
}

inline Datum load_datum(const AttributeInfo& info, const std::byte* bytes) {
  if (info.format) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, bytes, info.size);
    return Numeric::from_bits(info.format, bits);
  }
  if (info.id == attribute_id<Type>) return load_attribute<Type>(bytes);
  return StoredAttribute{&info, bytes};
}

/// Stores `datum` as an attribute. It must have the attribute's sort, and must not be symbolic.
inline void store_datum(const AttributeInfo& info, const Datum& datum, std::byte* bytes) {
  if (const auto* number = std::get_if<Numeric>(&datum)) {
    const std::uint64_t bits = number->converted(info.format).bits();
    std::memcpy(bytes, &bits, info.size);
  } else if (const auto* type = std::get_if<Type>(&datum)) {
    std::memcpy(bytes, static_cast<const void*>(type), sizeof *type);
  } else {
    std::memcpy(bytes, std::get<StoredAttribute>(datum).bytes, info.size);
  }
}

/// Whether two data of the same sort are equal. Numbers are compared by `same_number`, so NaN
/// equals NaN, and -0.0 differs from 0.0.
inline Numeric same_datum(const Datum& a, const Datum& b) {
  if (const auto* value = std::get_if<Value>(&a)) return *value == std::get<Value>(b);
  if (const auto* number = std::get_if<Numeric>(&a))
    return same_number(*number, std::get<Numeric>(b));
  if (const auto* type = std::get_if<Type>(&a)) return *type == std::get<Type>(b);
  if (const auto* values = std::get_if<ValueRange>(&a))
    return values->to_vector() == std::get<ValueRange>(b).to_vector();
  const auto& attribute = std::get<StoredAttribute>(a);
  return std::memcmp(attribute.bytes, std::get<StoredAttribute>(b).bytes, attribute.info->size) ==
         0;
}

template <class T>
Datum to_datum([[maybe_unused]] Context& context, const T& value) {
  constexpr Sort::Kind kind = sort_of<T>().kind;
  if constexpr (kind == Sort::value) {
    return Value(value);
  } else if constexpr (kind == Sort::values) {
    return ValueRange(value);
  } else if constexpr (kind == Sort::attribute) {
    using Stored = typename StoredAs<T>::Type;
    return StoredAttribute{&attribute_info<Stored>,
                           reinterpret_cast<const std::byte*>(context.intern(Stored(value)))};
  } else if constexpr (kind == Sort::number && !std::is_same_v<T, Numeric>) {
    return Numeric(std::conditional_t<std::is_arithmetic_v<T>, T, bool>(value));
  } else {
    return value;
  }
}

/// Converts a `Datum` back to a T. A number must not be symbolic.
template <class T>
T from_datum(const Datum& datum) {
  constexpr Sort::Kind kind = sort_of<T>().kind;
  if constexpr (kind == Sort::values) {
    return {View{}, std::get<ValueRange>(datum)};
  } else if constexpr (kind == Sort::attribute) {
    using Stored = typename StoredAs<T>::Type;
    Stored stored = load_attribute<Stored>(std::get<StoredAttribute>(datum).bytes);
    if constexpr (std::is_same_v<Stored, T>) {
      return stored;
    } else {
      return stored.to_vector();
    }
  } else if constexpr (std::is_same_v<T, std::true_type>) {
    return {};
  } else if constexpr (kind == Sort::number) {
    return number_as<T>(std::get<Numeric>(datum));
  } else {
    return std::get<std::conditional_t<kind == Sort::value, Value, T>>(datum);
  }
}

/// Reads and makes the constants of one dialect.
struct ConstantAccess {
  std::uint64_t op;  ///< The identity of the constant op.
  Sort sort;
  /// Returns an empty `Datum` unless the value is a constant of that op and sort.
  Datum (*read)(Value);
  /// Creates a constant. Returns null, with nothing built, if no constant has that type and that
  /// value. A number must have the `format` of the type.
  Value (*create)(Builder&, Type, const Datum&);
  /// Returns the format in which constants of that type are read, or none if they are not numbers.
  NumberFormat (*format)(Type);
  /// Returns false unless the value is a constant that is a number. A float is truncated.
  bool (*read_integer)(Value, std::int64_t&);
  /// The format of the C++ type in which rules see the constants, if that is a plain number.
  NumberFormat plain;
};

}  // namespace graft::detail
