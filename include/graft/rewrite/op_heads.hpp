// How the nodes of a rule take SSA ops apart, build them, and choose their place in a table.
#pragma once

#include <graft/rewrite/match.hpp>
#include <graft/rewrite/rewriter.hpp>
#include <graft/rewrite/table.hpp>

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

/// C is the constant op in force: that of the nearest op around that names one, or void.
template <class C>
struct OpTerms {
  using Term = Value;
  template <class Own>
  using Inside = OpTerms<std::conditional_t<std::is_void_v<Own>, C, Own>>;

  PatternRewriter& rewriter;
  Operation root;

  [[gnu::always_inline]] auto constant(Value value) const {
    static_assert(DeclaredOp<C>,
                  "graft: for a constant in a rule, give the op `using Constant = ...;`");
    if constexpr (DeclaredOp<C>) {
      return constant_value<C>(value);
    } else {
      return std::optional<int>();
    }
  }
  /// With the type of the root's result if `like` is null.
  template <class V>
  Value make_constant(Value like, const V& value) const {
    static_assert(DeclaredOp<C>,
                  "graft: for a constant in a rule, give the op `using Constant = ...;`");
    if constexpr (DeclaredOp<C>)
      return create_constant<C>(rewriter, type_like(like), number_as<ConstantValue<C>>(value));
    return {};
  }
  Type type_like(Value like) const {
    return like                     ? like.type()
           : root.num_results() > 0 ? rewriter.converted(root.result().type())
                                    : Type();
  }
  Value use(Value value) const { return rewriter.converted(value); }
  bool refuse(std::string_view why) const { return succeeded(rewriter.decline(why)); }
  bool refuse_op(std::string_view name) const {
    return succeeded(rewriter.decline(std::string_view("expected a result of "), name));
  }
};

template <class T, std::size_t I>
using FieldAt =
    std::remove_cvref_t<decltype(std::declval<T>().*boost::hana::at_c<I>(T::graft_fields()))>;

/// An operand as a Value, an attribute as itself.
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

template <class... Arguments>
inline constexpr bool starts_with_repeat = false;
template <int Id, class... Rest>
inline constexpr bool starts_with_repeat<Variable<Id>, Variable<Id>, Rest...> = true;

template <class R, class Terms, class Env>
LogicalResult replace_root(const R& rule, Terms& terms, const Env& env);

template <class C, class R>
LogicalResult apply_to_op(const void* erased, Operation root, PatternRewriter& rewriter) {
  const R& rule = *static_cast<const R*>(erased);
  OpTerms<C> terms{rewriter, root};
  LogicalResult result = failure();
  match_node(terms, rule.from, root, NoBindings{}, [&](const auto& env) {
    if constexpr (asks_format<decltype(R::condition)> || asks_format<decltype(R::to)>) {
      if (!has_formats(rule.condition, env) || !has_formats(rule.to, env))
        return terms.refuse("a type is no number of up to 64 bits");
    }
    if (!holds(rule.condition, env)) return terms.refuse("the condition does not hold");
    result = replace_root(rule, terms, env);
    return true;
  });
  return result;
}

template <class C>
bool read_key(Value value, std::int64_t& key) {
  const std::optional<std::int64_t> read = constant_value<C>(value);
  key = read.value_or(0);
  return read.has_value();
}

/// The identity of the op whose result the node stands for.
template <class Head, class... Arguments>
constexpr std::uint64_t id_in(const Node<Head, Arguments...>& node) {
  if constexpr (requires { Head::id(node.head); }) return Head::id(node.head);
  return 0;
}

// A literal is the sharpest test, so it is preferred.
template <class C, class P>
constexpr void choose_guard(PatternEntry& entry, const FieldInfo& field, bool swaps,
                            [[maybe_unused]] const P& argument) {
  if (field.kind != FieldKind::operand || entry.guard.has_key) return;
  if constexpr (is_node<P>) {
    entry.guard = {id_in(argument), field.position, swaps};
  } else if constexpr (P::computed && DeclaredOp<C>) {
    if (entry.guard.defining_op == 0) entry.guard = {id_of<C>, field.position, swaps};
    if constexpr (requires { requires std::is_integral_v<decltype(P::value)>; } &&
                  std::is_same_v<ConstantValue<C>, std::int64_t>) {
      entry.guard = {id_of<C>, field.position, swaps, true};
      entry.key = static_cast<std::int64_t>(argument.value);
      entry.read_key = read_key<C>;
    }
  }
}

/// Only operands in `fixed` places can be guarded.
template <class C, class Head, class... Arguments, class To, class Condition>
constexpr PatternEntry op_entry(const Rule<Node<Head, Arguments...>, To, Condition>& rule,
                                const FieldInfo* fields, bool fixed, bool swaps) {
  PatternEntry entry{rule.name, rule.priority, id_in(rule.from), nullptr,
                     apply_to_op<C, Rule<Node<Head, Arguments...>, To, Condition>>};
  if (!fixed) return entry;
  boost::hana::unpack(rule.from.arguments, [&](const Arguments&... arguments) {
    [[maybe_unused]] const FieldInfo* field = fields;
    (choose_guard<C>(entry, *field++, swaps, arguments), ...);
  });
  if (entry.guard.defining_op == 0 && starts_with_repeat<Arguments...> &&
      fields[0].kind == FieldKind::operand && fields[1].kind == FieldKind::operand) {
    entry.guard.defining_op = Guard::same_operands;
  }
  return entry;
}

[[gnu::noinline]] inline std::vector<Type> converted_types(PatternRewriter& rewriter,
                                                           Operation op) {
  std::vector<Type> types = op.results().types();
  for (Type& type : types) type = rewriter.converted(type);
  return types;
}

/// A result that nothing else gives a type takes that of the root's result in the same place.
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

/// For a T that is given the fields I. Null if it has no other attributes.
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

/// `Index` picks one result of an op that has several.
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

/// Most nodes name an op of one result, and give just its operands. There the op is data, so that
/// rules of one shape are one type, and are compiled once.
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

/// Null unless T is plain when it is given that many arguments.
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

/// The values of a variadic operand, one by one.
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
