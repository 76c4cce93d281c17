// How each kind of attribute is stored, printed and parsed. attribute.hpp lists the kinds.
#pragma once

#include <bit>
#include <cstring>
#include <graft/ir/text_reader.hpp>
#include <graft/support/buffer.hpp>
#include <graft/support/fields.hpp>
#include <limits>
#include <optional>
#include <vector>

namespace graft::detail {

template <class T>
concept HasOwnText = requires(const T& value, TextWriter& out, TextReader& in) {
  value.print(out);
  T::parse(in);
};

/// The base of the traits of attributes that are their own canonical form.
template <class T>
struct StoredAsIs {
  [[gnu::always_inline]] static void store(Context&, const T& value, std::byte* zeroed) {
    std::memcpy(zeroed, static_cast<const void*>(&value),
                sizeof(T));  // NOLINT(bugprone-sizeof-expression)
  }
};

/// Skips the `: i32` that MLIR writes after a number.
inline void skip_number_type(TextReader& in) {
  if (in.numbers_have_types && in.consume(":")) in.identifier();
}

template <class T>
[[gnu::noinline]] void print_float(TextWriter& out, T value) {
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  if (__builtin_isfinite(value)) {
    // MLIR reads a number without a point as an integer.
    std::string text = concat(value);
    if (text.find('.') == text.npos) text.insert(std::min(text.find('e'), text.size()), ".0");
    out << text;
  } else {
    (out << "0x").hex(std::bit_cast<Bits>(value), 2 * sizeof(T));
  }
  if (out.generic()) out << (sizeof(T) == 4 ? " : f32" : " : f64");
}

template <class T>
[[gnu::noinline]] FailureOr<T> parse_number(TextReader& in) {
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  const char* start = in.position();
  const std::string_view text = in.rest();
  const char* end = text.data() + text.size();
  T value{};
  std::from_chars_result result{};
  if (!text.starts_with("0x")) {
    result = std::from_chars(start, end, value);
  } else if constexpr (std::is_integral_v<T>) {
    result = std::from_chars(start + 2, end, value, 16);
  } else {
    Bits bits{};
    result = std::from_chars(start + 2, end, bits, 16);
    value = std::bit_cast<T>(bits);
  }
  if (result.ec == std::errc::result_out_of_range) return in.error("the number is out of range");
  if (result.ec != std::errc{} || (result.ptr != end && *result.ptr == '.')) {
    return in.error(std::is_integral_v<T> ? "expected an integer" : "expected a number");
  }
  in.seek(result.ptr);
  skip_number_type(in);
  return value;
}

template <class Reader>
FailureOr<Type> parse_type(Reader& in);  // In builtin_types.hpp.

/// Is specialised for each type that can be an attribute. `store` writes a value's canonical form
/// into zeroed memory, `print` and `parse` handle its text, and an optional `load` returns a view
/// of the stored value.
template <class T>
struct AttributeTraits {};

template <class T>
concept Attribute = requires { AttributeTraits<T>::description; };

template <>
struct AttributeTraits<bool> : StoredAsIs<bool> {
  static constexpr std::string_view description = "bool";
  static void print(TextWriter& out, bool value) { out << (value ? "true" : "false"); }
  static FailureOr<bool> parse(TextReader& in) {
    if (in.keyword("true")) return true;
    if (in.keyword("false")) return false;
    return in.error("expected 'true' or 'false'");
  }
};

template <class T>
  requires(std::is_arithmetic_v<T> && !std::is_same_v<T, bool>)
struct AttributeTraits<T> : StoredAsIs<T> {
  static constexpr std::string_view description = std::is_integral_v<T> ? "integer" : "float";
  static void print(TextWriter& out, T value) {
    if constexpr (std::is_integral_v<T>) {
      out << +value;
      if (out.generic()) out << (std::is_signed_v<T> ? " : i" : " : ui") << 8 * sizeof(T);
    } else {
      print_float(out, value);
    }
  }
  static FailureOr<T> parse(TextReader& in) { return parse_number<T>(in); }
};

template <class T>
  requires std::is_enum_v<T>
struct AttributeTraits<T> : StoredAsIs<T> {
  static constexpr std::string_view description = "enum";
  static constexpr bool named = requires { enum_names(T{}); };
  /// Whether the generic form has the number instead of the name, as some of MLIR's enums do. A
  /// named enum asks for that by declaring `constexpr bool enum_is_numbered(E)`.
  static constexpr bool numbered = !named || requires { enum_is_numbered(T{}); };

  static void print(TextWriter& out, T value) {
    if constexpr (named) {
      const auto& names = enum_names(value);
      require_index("enum name", static_cast<std::size_t>(value), names.size());
      const std::string_view name = names[static_cast<std::size_t>(value)];
      if (!out.generic()) {
        out.name(name);
        return;
      }
      if (!numbered) {
        out.quoted(name);
        return;
      }
    }
    out.attribute(static_cast<std::int64_t>(value));
  }
  static FailureOr<T> parse(TextReader& in) {
    const char* start = in.position();
    if constexpr (named) {
      const auto& names = enum_names(T{});
      if (numbered && is_digit(in.peek())) {
        const auto number = parse_number<std::uint64_t>(in);
        if (number && *number < names.size()) return static_cast<T>(*number);
      } else if (const FailureOr<std::string> name = in.name()) {
        for (std::size_t i = 0; i < names.size(); ++i) {
          if (names[i] == *name) return static_cast<T>(i);
        }
      }
      return in.error_at(start, "expected one of ", TextWriter().list(names).view());
    } else {
      const auto number = parse_number<std::underlying_type_t<T>>(in);
      if (!number) return failure();
      return static_cast<T>(*number);
    }
  }
};

template <>
struct AttributeTraits<Type> : StoredAsIs<Type> {
  static constexpr std::string_view description = "type";
  static void print(TextWriter& out, Type type) {
    if (!type) {
      out << "<no type>";
      return;
    }
    (*type.impl()->descriptor)->print(out, type);
  }
  template <class Reader>
  static FailureOr<Type> parse(Reader& in) {
    return parse_type(in);
  }
};

template <>
struct AttributeTraits<String> {
  static constexpr std::string_view description = "string";
  [[gnu::noinline]] static void store(Context& context, const String& value, std::byte* zeroed) {
    if (value.empty()) return;
    const std::string_view text = value;
    const String view(View{}, context.impl().interner.intern(text.data(), text.size())->text());
    std::memcpy(zeroed, static_cast<const void*>(&view), sizeof view);
  }
  [[gnu::always_inline]] static String load(const String& stored) {
    return {View{}, stored.view()};
  }
  static void print(TextWriter& out, const String& value) { out.quoted(value); }
  static FailureOr<String> parse(TextReader& in) {
    const FailureOr<std::string> text = in.quoted();
    if (!text) return failure();
    return String(*text);
  }
};

template <>
struct AttributeTraits<Buffer> {
  static constexpr std::string_view description = "bytes";
  static void store(Context&, const Buffer& value, std::byte* zeroed) {
    new (zeroed) Buffer(value);
  }
  [[gnu::always_inline]] static Buffer load(const Buffer& stored) { return {View{}, stored}; }
  [[gnu::noinline]] static void print(TextWriter& out, const Buffer& value) {
    out << "\"0x";
    for (const std::byte byte : value.bytes()) out.hex(static_cast<std::uint64_t>(byte), 2);
    out << '"';
  }
  [[gnu::noinline]] static FailureOr<Buffer> parse(TextReader& in) {
    const char* start = in.position();
    const FailureOr<std::string> text = in.quoted();
    if (!text) return failure();
    bool valid = text->starts_with("0x") && text->size() % 2 == 0;
    Buffer buffer = Buffer::make(valid ? text->size() / 2 - 1 : 0, [&](std::byte* data) {
      for (std::size_t i = 2; valid && i < text->size(); i += 2) {
        unsigned char byte = 0;
        const char* digits = text->data() + i;
        valid = std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
        *data++ = std::byte{byte};
      }
    });
    if (!valid) return in.error_at(start, "expected \"0x\" and pairs of hexadecimal digits");
    return buffer;
  }
};

template <class T>
struct AttributeTraits<Array<T>> {
  static_assert(!std::is_same_v<T, Buffer>, "graft: a Buffer must be a field of the op itself");
  static constexpr std::string_view description = "array";
  static constexpr bool dense = std::is_same_v<T, std::int64_t> || std::is_same_v<T, std::int32_t>;

  [[gnu::noinline]] static void store(Context& context, const Array<T>& value, std::byte* zeroed) {
    if (value.empty()) return;
    std::vector<std::byte> bytes(value.size() * sizeof(T));
    for (std::size_t i = 0; i < value.size(); ++i) {
      AttributeTraits<T>::store(context, value[i], bytes.data() + i * sizeof(T));
    }
    const std::byte* elements = context.impl().interner.intern(bytes.data(), bytes.size())->bytes();
    const Array<T> view(View{}, reinterpret_cast<const T*>(elements), value.size());
    std::memcpy(zeroed, static_cast<const void*>(&view), sizeof view);
  }
  [[gnu::always_inline]] static Array<T> load(const Array<T>& stored) {
    return {View{}, stored.data(), stored.size()};
  }
  [[gnu::noinline]] static void print(TextWriter& out, const Array<T>& value) {
    if (dense && out.generic()) {
      (out << "array<i" << 8 * sizeof(T) << (value.empty() ? "" : ": ")).list(value) << '>';
      return;
    }
    out << '[';
    for (std::size_t i = 0; i < value.size(); ++i)
      (out << (i == 0 ? "" : ", ")).attribute(value[i]);
    out << ']';
  }
  [[gnu::noinline]] static FailureOr<Array<T>> parse(TextReader& in) {
    std::string_view close = "]";
    if (dense && in.consume("array<")) {
      in.identifier();
      in.consume(":");
      close = ">";
    } else if (!in.expect("[")) {
      return failure();
    }
    std::vector<T> elements;
    const bool read = in.list(close, [&] {
      FailureOr<T> element = in.attribute<T>();
      if (element) elements.push_back(std::move(*element));
      return element.has_value();
    });
    if (!read) return failure();
    return Array<T>(elements);
  }
};

template <class T>
struct AttributeTraits<std::optional<T>> {
  static_assert(!std::is_same_v<T, Buffer>, "graft: use an empty Buffer, not an optional one");
  static constexpr std::string_view description = AttributeTraits<T>::description;
  static constexpr bool is_optional = true;

  // Every standard library lays an optional out as the value, then a bool.
  static void store(Context& context, const std::optional<T>& value, std::byte* zeroed) {
    if (!value) return;
    AttributeTraits<T>::store(context, *value, zeroed);
    zeroed[sizeof(T)] = std::byte{1};
  }
  static void print(TextWriter& out, const std::optional<T>& value) {
    if (value) {
      out.attribute(*value);
    } else {
      out << "unit";
    }
  }
  static FailureOr<std::optional<T>> parse(TextReader& in) {
    if (in.keyword("unit")) return std::optional<T>();
    FailureOr<T> value = in.attribute<T>();
    if (!value) return failure();
    return static_cast<std::optional<T>&&>(value);
  }
};

/// A pointer from `Context::intern`. It has no text, so it can only be a field of a struct that has
/// its own `print` and `parse`.
template <class T>
struct AttributeTraits<const T*> : StoredAsIs<const T*> {
  static constexpr std::string_view description = "interned";
};

template <class T>
  requires(HasOwnText<T> && !Reflected<T>)
struct AttributeTraits<T> : StoredAsIs<T> {
  static_assert(std::has_unique_object_representations_v<T>,
                "graft: give this attribute GRAFT_FIELDS, or make it a handle without padding");
  static constexpr std::string_view description = "custom";
  static void print(TextWriter& out, const T& value) { value.print(out); }
  static FailureOr<T> parse(TextReader& in) { return T::parse(in); }
};

template <Reflected T>
struct AttributeTraits<T> {
  static constexpr std::string_view description = "struct";

  static void store(Context& context, const T& value, std::byte* zeroed) {
    static_assert(completely_reflected<T>,
                  "graft: GRAFT_FIELDS must list every member of the struct, in order");
    store(context, value, zeroed, FieldsOf<T>{});
  }
  static void print(TextWriter& out, const T& value) {
    if constexpr (HasOwnText<T>) {
      value.print(out);
    } else {
      out << '{';
      print_fields(out, value, true, FieldsOf<T>{});
      out << '}';
    }
  }
  static FailureOr<T> parse(TextReader& in) {
    if constexpr (HasOwnText<T>) {
      return T::parse(in);
    } else {
      T value{};
      if (!in.expect("{") || !in.list("}", [&] { return read_named(in, value); })) return failure();
      return value;
    }
  }

  template <class... F>
  static void print_fields(TextWriter& out, [[maybe_unused]] const T& value,
                           [[maybe_unused]] bool named, FieldList<F...>) {
    ((out << (F::index == 0 ? "" : ", "),
      named ? out << field_name(T::graft_field_names, F::index) << " = " : out,
      out.attribute(value.*F::member)),
     ...);
  }

  /// Reads `name = value` into the field of that name.
  static bool read_named(TextReader& in, T& value) { return read_named(in, value, FieldsOf<T>{}); }

 private:
  template <class... F>
  static void store([[maybe_unused]] Context& context, const T& value,
                    [[maybe_unused]] std::byte* zeroed, FieldList<F...>) {
    static_assert((!std::is_same_v<typename F::Type, Buffer> && ...),
                  "graft: a Buffer must be a field of the op itself");
    [[maybe_unused]] const auto* base = reinterpret_cast<const std::byte*>(&value);
    (AttributeTraits<typename F::Type>::store(
         context, value.*F::member,
         zeroed + (reinterpret_cast<const std::byte*>(&(value.*F::member)) - base)),
     ...);
  }
  template <class... F>
  static bool read_named(TextReader& in, T& value, FieldList<F...>) {
    const char* start = in.position();
    const std::string_view name = in.identifier();
    if (((name == field_name(T::graft_field_names, F::index) && in.expect("=") &&
          in.read(value.*F::member)) ||
         ...)) {
      return true;
    }
    return succeeded(in.error_at(start, "expected one of ", T::graft_field_names));
  }
};

template <class T>
[[gnu::always_inline]] inline T load_attribute(const std::byte* stored) {
  const T& value = *reinterpret_cast<const T*>(stored);
  if constexpr (requires { AttributeTraits<T>::load(value); }) {
    return AttributeTraits<T>::load(value);
  } else {
    return value;
  }
}

}  // namespace graft::detail
