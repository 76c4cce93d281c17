// The built-in types, which are spelt as in MLIR, and the type constraints. It also turns any
// type's declaration into a descriptor, and parses types.
#pragma once

#include <graft/ir/attribute.hpp>

namespace graft {

/// An integer type such as `i32`. It is signless: each op decides how to read the bits.
struct IntegerType {
  static constexpr TypeSpec spec{"i", "An integer of some width, such as `i32`."};
  std::uint32_t width;
  GRAFT_FIELDS(IntegerType, width);

  NumberFormat number_format() const { return NumberFormat::signed_integer(width); }
  void print(TextWriter& out) const { out << width; }
  static FailureOr<IntegerType> parse(TextReader& in) {
    const FailureOr<std::uint32_t> width = in.integer<std::uint32_t>();
    if (!width) return failure();
    return IntegerType{*width};
  }
};

/// An IEEE 754 type: `f16`, `f32` or `f64`.
struct FloatType {
  static constexpr TypeSpec spec{"f", "An IEEE 754 number: `f16`, `f32` or `f64`."};
  std::uint32_t width;
  GRAFT_FIELDS(FloatType, width);

  NumberFormat number_format() const { return NumberFormat::ieee(width); }
  void print(TextWriter& out) const { out << width; }
  static FailureOr<FloatType> parse(TextReader& in) {
    for (const std::uint32_t width : {16U, 32U, 64U}) {
      if (in.consume(detail::concat(width))) return FloatType{width};
    }
    return in.error("expected f16, f32 or f64");
  }
};

/// The type `bf16`: the upper half of an `f32`.
struct BFloat16Type {
  static constexpr TypeSpec spec{"bf16", "The upper half of an `f32`."};
  GRAFT_FIELDS(BFloat16Type);

  NumberFormat number_format() const { return NumberFormat::bfloat16(); }
};

/// The type `index`: a 64-bit integer for sizes and indices.
struct IndexType {
  static constexpr TypeSpec spec{"index", "A 64-bit integer that counts or indexes."};
  GRAFT_FIELDS(IndexType);

  NumberFormat number_format() const { return NumberFormat::signed_integer(64); }
};

/// The type of a function, such as `(i32, i32) -> i1`.
struct FunctionType {
  static constexpr TypeSpec spec{"", "The type of a function, such as `(i32, i32) -> i1`."};
  Array<Type> inputs, results;
  GRAFT_FIELDS(FunctionType, inputs, results);

  void print(TextWriter& out) const;
  static FailureOr<FunctionType> parse(TextReader& in);
};

/// A type that no loaded dialect knows, kept as it was written.
struct OpaqueType {
  static constexpr TypeSpec spec{"?"};
  String text;
  GRAFT_FIELDS(OpaqueType, text);
};

namespace detail {

template <class T>
void print_type(TextWriter& out, Type type) {
  const T& value = type.cast<T>();
  if constexpr (std::is_same_v<T, OpaqueType>) {
    out << value.text;
  } else {
    out << (T::spec.name.find('.') != std::string_view::npos ? "!" : "") << T::spec.name;
    if constexpr (HasOwnText<T>) {
      value.print(out);
    } else if constexpr (field_count<T> > 0) {
      // MLIR treats the body of a dialect's type as plain text, so it needs no generic form.
      const bool generic = out.generic();
      out.set_generic(false);
      AttributeTraits<T>::print_fields(out << '<', value, false, FieldsOf<T>{});
      (out << '>').set_generic(generic);
    }
  }
}

template <class T, class... F>
Type parse_type_body(TextReader& in, FieldList<F...>) {
  if constexpr (HasOwnText<T>) {
    const FailureOr<T> value = T::parse(in);
    return value ? in.context().type(*value) : Type();
  } else {
    T value{};
    const bool read =
        ((in.expect(F::index == 0 ? "<" : ",") && in.read(value.*F::member)) && ...) &&
        (sizeof...(F) == 0 || in.expect(">"));
    return read ? in.context().type(value) : Type();
  }
}

template <class T, class... F>
constexpr auto variable_finder(FieldList<F...>) -> void (*)(Type, VariableVisitor) {
  if constexpr ((has_variables<typename F::Type> || ...)) {
    return [](Type type, VariableVisitor visit) {
      (find_variables(type.cast<T>().*F::member, visit), ...);
    };
  }
  return nullptr;
}

template <class T>
constexpr auto format_reader() -> NumberFormat (*)(Type) {
  if constexpr (requires(const T& type) { NumberFormat(type.number_format()); })
    return [](Type type) -> NumberFormat { return type.cast<T>().number_format(); };
  return nullptr;
}

template <class T>
constexpr auto example_maker() -> std::vector<Type> (*)(Context&) {
  if constexpr (requires { std::vector<T>(T::examples()); }) {
    return [](Context& context) {
      const std::vector<T> examples = T::examples();
      std::vector<Type> types(examples.size());
      for (std::size_t i = 0; i < types.size(); ++i) types[i] = context.type(examples[i]);
      return types;
    };
  }
  return nullptr;
}

template <class T>
inline constexpr TypeDescriptor type_descriptor{
    T::spec,
    T::graft_field_names,
    id_of<T>,
    hash_combine(hash_name(T::graft_field_names), sizeof(T)),
    print_type<T>,
    [](TextReader& in) { return parse_type_body<T>(in, FieldsOf<T>{}); },
    [](Type declared, Type inferred) {
      if constexpr (requires(const T& type) { type.compatible(type); }) {
        return inferred.is<T>() && declared.cast<T>().compatible(inferred.cast<T>());
      } else {
        return declared == inferred;
      }
    },
    [](MentionFinder& finder, Type type) { finder.search(type.cast<T>()); },
    variable_finder<T>(FieldsOf<T>{}),
    format_reader<T>(),
    example_maker<T>()};

}  // namespace detail

template <DeclaredType T>
[[gnu::noinline]] Type Context::type(const T& value) {
  // Integer types are requested very often, so a cache finds them without a lock.
  std::atomic<const detail::Interned*>* known = nullptr;
  if constexpr (std::is_same_v<T, IntegerType>) {
    if (value.width <= 64) known = &state_.header->integer_types[value.width];
    if (known != nullptr && known->load(std::memory_order_acquire) != nullptr) return Type(*known);
  }
  alignas(T) std::byte bytes[sizeof(T)]{};
  detail::AttributeTraits<T>::store(*this, value, bytes);
  const detail::Interned* type = state_.interner.intern(
      bytes, sizeof bytes, detail::id_of<T>, state_.register_type(detail::type_descriptor<T>));
  if (known != nullptr) known->store(type, std::memory_order_release);
  return Type(type);
}

inline void FunctionType::print(TextWriter& out) const {
  (out << '(').list(inputs) << ") -> ";
  const bool bare = results.size() == 1 && !results[0].is<FunctionType>();
  (out << (bare ? "" : "(")).list(results) << (bare ? "" : ")");
}

inline FailureOr<FunctionType> FunctionType::parse(TextReader& in) {
  std::vector<Type> inputs, results;
  const auto input = [&] { return in.read(inputs.emplace_back()); };
  const auto result = [&] { return in.read(results.emplace_back()); };
  if (!in.expect("(") || !in.list(")", input) || !in.expect("->") ||
      !(in.consume("(") ? in.list(")", result) : result())) {
    return failure();
  }
  return FunctionType{inputs, results};
}

namespace detail {

template <class Reader>
[[gnu::noinline]] FailureOr<Type> parse_type(Reader& in) {
  const char* start = in.position();
  const bool function = in.peek() == '(';
  const bool dialect = in.consume("!");
  const std::string_view name = function ? "" : in.identifier();
  if (name.empty() && !function) return in.error_at(start, "expected a type");
  const char* const after_name = in.rest().data();
  const bool has_body = in.rest().starts_with('<');

  const TypeDescriptor* known = nullptr;
  if (function) {
    known = &type_descriptor<FunctionType>;
  } else if (dialect) {
    if (name.find('.') != name.npos) known = in.context().impl().find_type(name);
  } else if (name == "index") {
    known = &type_descriptor<IndexType>;
  } else if (name == "bf16") {
    known = &type_descriptor<BFloat16Type>;
  } else if (name == "f16" || name == "f32" || name == "f64" ||
             (name[0] == 'i' && name.size() > 1 &&
              name.find_first_not_of("0123456789", 1) == name.npos)) {
    known = name[0] == 'f' ? &type_descriptor<FloatType> : &type_descriptor<IntegerType>;
    in.seek(name.data() + 1);
  } else if (name.size() > 1) {
    known = in.context().impl().find_type(name);
  }
  if (known != nullptr) {
    if (const Type type = known->parse(in)) return type;
    // A dialect may reuse the name of one of MLIR's built-in types, yet parse only some of its
    // forms. The other forms are kept as opaque types.
    if (function || dialect || !in.keeps_unknown_types()) return in.error("the type is not valid");
    in.retry_from(after_name);
  }

  std::string text = concat(dialect ? "!" : "", name);
  if (!in.keeps_unknown_types()) return in.error_at(start, "unknown type '", text, "'");
  if (has_body) {
    const FailureOr<std::string> body =
        in.opaque(dialect ? Reader::Until::closed_verbatim : Reader::Until::closed);
    if (!body) return failure();
    text += *body;
  }
  return in.context().type(OpaqueType{text});
}

}  // namespace detail

// Type constraints, for `Operand<C>` and `Result<C>`. C is a declared type, or a struct like those
// below. A constraint with `get` names exactly one type, so a result needs no inference to have it.

/// The constraint that accepts every type.
struct AnyType {};

/// The constraint that accepts only the `IntegerType` of this width.
template <std::uint32_t width>
struct Integer {
  static constexpr char name[]{'i', '0' + (width < 10 ? width : width / 10), '0' + width % 10};
  static_assert(width < 100);
  static constexpr std::string_view description{name, width < 10 ? 2 : 3};
  static bool accepts(Type type) {
    return type.is<IntegerType>() && type.as<IntegerType>()->width == width;
  }
  static Type get(Context& context) { return context.type(IntegerType{width}); }
};
using I1 = Integer<1>;
using I32 = Integer<32>;
using I64 = Integer<64>;

}  // namespace graft
