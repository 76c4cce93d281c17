// The heads of a rule's nodes for SSA ops. A head takes an op apart for matching, builds one for a
// replacement, and makes the rule's entry in a table.
#pragma once

#include <graft/rewrite/op_entry.hpp>

namespace graft::detail {
/// Stores the defaults of the attributes that a rule leaves out.
using StoreDefaults = void (*)(Context&, std::byte* attributes);
}  // namespace graft::detail

namespace graft::detail::syntax {

template <class T>
struct NamedConstant {
  using Type = void;
};
template <class T>
  requires requires { typename T::Constant; }
struct NamedConstant<T> {
  using Type = typename T::Constant;
};
template <class T>
using ConstantOf = typename NamedConstant<T>::Type;

template <class T, std::size_t I>
using FieldAt =
    std::remove_cvref_t<decltype(std::declval<T>().*boost::hana::at_c<I>(T::graft_fields()))>;

/// Reads field `I` of an op: an operand as a Value, and an attribute as its own type.
template <class T, std::size_t I>
[[gnu::always_inline]] inline auto read_field(OpData* op) {
  using F = FieldAt<T, I>;
  F field = load_field<F>(op, placed<T>.layout, placed<T>.fields[I].position);
  if constexpr (std::is_base_of_v<Value, F>) {
    return Value(field);
  } else {
    return field;
  }
}

[[gnu::noinline]] inline std::vector<Type> converted_types(PatternRewriter& rewriter,
                                                           Operation op) {
  std::vector<Type> types = op.results().types();
  for (Type& type : types) type = rewriter.converted(type);
  return types;
}

/// Gives a result whose type is not otherwise known the type of the root's result at that position.
template <class F>
void give_root_type([[maybe_unused]] F& field, [[maybe_unused]] std::uint32_t position,
                    [[maybe_unused]] PatternRewriter& rewriter, [[maybe_unused]] Operation root) {
  using Field = FieldTraits<F>;
  if constexpr (Field::kind != FieldKind::result) {
  } else if constexpr (Field::arity == Arity::variadic) {
    field = converted_types(rewriter, root);
  } else if constexpr (!NamesOneType<typename Field::Constraint>) {
    if (position < root.num_results()) field = rewriter.converted(root.result(position).type());
  }
}

template <class T, class... F>
void give_root_types([[maybe_unused]] T& made, [[maybe_unused]] PatternRewriter& rewriter,
                     [[maybe_unused]] Operation root, FieldList<F...>) {
  (give_root_type(made.*F::member, placed<T>.fields[F::index].position, rewriter, root), ...);
}

template <class T>
inline constexpr bool takes_root_types = !Infers<T> && !has_any(T::spec.traits, same_types);

template <class F>
F blank_field() {
  if constexpr (std::is_base_of_v<Value, F>) {
    return Value();
  } else {
    return F{};
  }
}

template <class T, std::size_t given, class... F>
void store_attributes(const T& op, Context& context, std::byte* attributes, FieldList<F...>) {
  const auto store = [&]<class Field>(Field) {
    using A = typename Field::Type;
    if constexpr (FieldTraits<A>::kind == FieldKind::attribute && Field::index >= given &&
                  !std::is_base_of_v<Buffer, A>) {
      AttributeTraits<A>::store(context, op.*Field::member,
                                attributes + placed<T>.fields[Field::index].position);
    }
  };
  (store(F{}), ...);
}

constexpr bool has_attribute_from(std::span<const FieldInfo> fields, std::size_t first) {
  for (; first < fields.size(); ++first) {
    if (fields[first].kind == FieldKind::attribute) return true;
  }
  return false;
}

/// Returns a function that stores the default attributes of a `T` built from only the fields `I`,
/// or null if it has no other attributes.
template <class T, std::size_t... I>
constexpr StoreDefaults defaults_of(std::index_sequence<I...>) {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
  if constexpr (has_attribute_from(placed<T>.fields, sizeof...(I)) &&
                (std::is_default_constructible_v<FieldAt<T, I>> && ...) &&
                requires { T{std::declval<FieldAt<T, I>>()...}; }) {
    return [](Context& context, std::byte* attributes) {
      store_attributes<T, sizeof...(I)>(T{blank_field<FieldAt<T, I>>()...}, context, attributes,
                                        FieldsOf<T>{});
    };
  }
#pragma GCC diagnostic pop
  return nullptr;
}

/// The head of a node for the op `T`. `Index` picks one result of an op that has several.
template <class T, std::size_t Index = 0>
struct OpHead {
  using Constant = ConstantOf<T>;
  static constexpr const auto& fields = placed<T>.fields;
  static constexpr bool swaps = has_any(T::spec.traits, commutative);

  static constexpr std::uint64_t id(HeadData<OpHead>) { return id_of<T>; }
  static constexpr bool is_operand(std::size_t field) {
    return fields[field].kind == FieldKind::operand;
  }

  template <class Terms, class Subject, std::size_t... I, class Then>
  static bool take_apart(HeadData<OpHead>, Terms& terms, const Subject& subject,
                         std::index_sequence<I...>, const Then& then) {
    OpData* op = nullptr;
    if constexpr (std::is_same_v<Subject, Operation>) {
      op = subject.impl();
    } else {
      op = subject.template defining_op<T>().impl();
      constexpr FieldCount results = placed<T>.layout.results;
      constexpr bool several = results.fields > 1 || results.flexible > 0;
      if (op == nullptr || (several && subject.index() != Index))
        return terms.refuse_op(T::spec.name);
    }
    typename Terms::template Inside<Constant> inner{terms.rewriter, terms.root};
    if constexpr (swaps) {
      for (std::size_t flip = 0; flip < 2; ++flip) {
        if (then(inner, read_swapped<I>(op, flip)...)) return true;
      }
      return false;
    } else {
      return then(inner, read_field<T, I>(op)...);
    }
  }

  template <class Terms, class... Parts>
  static Value build(HeadData<OpHead>, Terms& terms, const Parts&... parts) {
    const Operation op = create(terms, std::index_sequence_for<Parts...>{}, parts...);
    return op ? op.result(Index) : Value();
  }

  template <class Terms, std::size_t... I, class... Parts>
  static Operation create(Terms& outer, std::index_sequence<I...>, const Parts&... parts) {
    [[maybe_unused]] typename Terms::template Inside<Constant> terms{outer.rewriter, outer.root};
    [[maybe_unused]] const Value like = last_term<Terms>(Value(), parts...);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
    T made{make_field<FieldAt<T, I>>(terms, parts, like)...};
#pragma GCC diagnostic pop
    if constexpr (takes_root_types<T>)
      give_root_types(made, outer.rewriter, outer.root, FieldsOf<T>{});
    return outer.rewriter.create(made);
  }

  template <class R>
  static constexpr PatternEntry entry(const R& rule) {
    return op_entry<Constant>(rule, fields.data(), placed<T>.layout.operands.flexible == 0, swaps);
  }

 private:
  template <std::size_t I>
  [[gnu::always_inline]] static auto read_swapped(OpData* op, std::size_t flip) {
    if constexpr (is_operand(I)) {
      return operand_at(Operation(op), fields[I].position ^ flip);
    } else {
      return read_field<T, I>(op);
    }
  }

  template <class F, class Terms, class Part>
  static F make_field(Terms& terms, const Part& part, Value like) {
    if constexpr (std::is_base_of_v<Value, F>) {
      return as_term(terms, part, like);
    } else if constexpr (std::is_same_v<Part, std::vector<Value>>) {
      return part;
    } else if constexpr (std::is_base_of_v<ValueRange, F>) {
      std::vector<Value> values = part.to_vector();
      for (Value& value : values) value = terms.use(value);
      return values;
    } else {
      return static_cast<F>(number_as<F>(part));
    }
  }
};

/// The head for the common case: an op of one result that is given only its operands. The op is
/// data here, so that rules of the same shape share one type and are compiled once.
template <bool swaps, class Own>
struct PlainHead;

struct PlainOp {
  std::uint64_t id;
  const OpDescriptor* descriptor;
  Value (*create)(PatternRewriter&, Operation root, const Value* operands);
  StoreDefaults defaults;
};
template <bool swaps, class Own>
struct HeadData<PlainHead<swaps, Own>> : PlainOp {};

template <class T, std::size_t... I>
Value create_plain(PatternRewriter& rewriter, [[maybe_unused]] Operation root,
                   const Value* operands) {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
  T made{operands[I]...};
#pragma GCC diagnostic pop
  if constexpr (takes_root_types<T>) give_root_types(made, rewriter, root, FieldsOf<T>{});
  return rewriter.create(made);
}

constexpr bool has_plain_layout(const OpLayout& layout, std::size_t arguments) {
  return arguments > 0 && layout.operands.fields == arguments && layout.operands.flexible == 0 &&
         layout.results.fields == 1 && layout.results.flexible == 0;
}

/// The PlainOp for a `T` with that many arguments, or null if it needs an OpHead.
template <class T, class Indices>
inline constexpr std::nullptr_t plain_op = nullptr;
template <class T, std::size_t... I>
  requires(has_plain_layout(placed<T>.layout, sizeof...(I))) &&
          requires(const Value* operands) { T{operands[I]...}; }
inline constexpr PlainOp plain_op<T, std::index_sequence<I...>>{
    id_of<T>, &op_descriptor<T>, create_plain<T, I...>,
    defaults_of<T>(std::index_sequence<I...>{})};

template <bool swaps, class Own>
struct PlainHead {
  using Constant = Own;

  static constexpr std::uint64_t id(const PlainOp& kind) { return kind.id; }
  static constexpr bool is_operand(std::size_t) { return true; }

  template <class Terms, class Subject, std::size_t... I, class Then>
  static bool take_apart([[maybe_unused]] const PlainOp& kind, Terms& terms, const Subject& subject,
                         std::index_sequence<I...>, const Then& then) {
    Operation op;
    if constexpr (std::is_same_v<Subject, Operation>) {
      op = subject;
    } else {
      op = subject.defining_op();
      if (!op || op.impl()->info->id != kind.id) return terms.refuse_op(kind.descriptor->spec.name);
    }
    typename Terms::template Inside<Own> inner{terms.rewriter, terms.root};
    for (std::size_t flip = 0; flip <= (swaps ? 1 : 0); ++flip) {
      if (then(inner, operand_at(op, I ^ flip)...)) return true;
    }
    return false;
  }

  template <class Terms, class... Parts>
  static Value build(const PlainOp& kind, Terms& outer, const Parts&... parts) {
    typename Terms::template Inside<Own> terms{outer.rewriter, outer.root};
    const Value like = last_term<Terms>(Value(), parts...);
    const Value operands[]{as_term(terms, parts, like)...};
    return kind.create(outer.rewriter, outer.root, operands);
  }

  template <class R>
  static constexpr PatternEntry entry(const R& rule) {
    return op_entry<Own>(rule, rule.from.head.descriptor->fields.data(), true, swaps);
  }
};

/// The head of `variadic(...)`, which lists the values of a variadic operand.
struct SeveralOperands {
  template <class Terms, std::size_t... I, class Then>
  static bool take_apart(HeadData<SeveralOperands>, Terms& terms, const ValueRange& values,
                         std::index_sequence<I...>, const Then& then) {
    if (values.size() != sizeof...(I)) return terms.refuse("expected another number of operands");
    return then(terms, values[I]...);
  }
  template <class Terms, class... Parts>
  static std::vector<Value> build(HeadData<SeveralOperands>, [[maybe_unused]] Terms& terms,
                                  const Parts&... parts) {
    [[maybe_unused]] const Value like = last_term<Terms>(Value(), parts...);
    return {as_term(terms, parts, like)...};
  }
};

template <class Head, class... Arguments>
  requires std::is_void_v<typename Head::Constant>
inline constexpr bool names_no_constant_op<Node<Head, Arguments...>> = true;

template <class Head, class... Arguments>
constexpr bool has_constant_operand() {
  std::size_t field = 0;
  bool found = false;
  ((found |= Head::is_operand(field++) &&
             ((Arguments::computed && !is_computation<Arguments>) || lacks_constant_op<Arguments>)),
   ...);
  return found;
}
template <class Head, class... Arguments>
  requires std::is_void_v<typename Head::Constant>
inline constexpr bool lacks_constant_op<Node<Head, Arguments...>> =
    has_constant_operand<Head, Arguments...>();

}  // namespace graft::detail::syntax
