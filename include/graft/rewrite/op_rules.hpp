// Rules on SSA ops. `op<T>(...)` takes one argument for each of T's leading fields, in their order:
// every operand, and as many attributes as matter. An attribute that is left out matches anything,
// and is built with its default.
#pragma once

#include <graft/rewrite/match.hpp>
#include <graft/rewrite/rewriter.hpp>
#include <graft/rewrite/table.hpp>

namespace graft {
namespace syntax {

template <class T, class Otherwise>
struct ConstantOf {
  using Type = Otherwise;
};
template <class T, class Otherwise>
  requires requires { typename T::Constant; }
struct ConstantOf<T, Otherwise> {
  using Type = typename T::Constant;
};

/// C is the constant op in force: that of the nearest op around that names one, or void.
template <class C>
struct OpTerms {
  using Term = Value;
  template <class T>
  using Inside = OpTerms<typename ConstantOf<T, C>::Type>;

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
    if constexpr (DeclaredOp<C>) return create_constant<C>(rewriter, type_like(like), value);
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
[[gnu::always_inline]] inline auto read_field(detail::OpData* op) {
  using F = FieldAt<T, I>;
  F field =
      detail::load_field<F>(op, detail::placed<T>.layout, detail::placed<T>.fields[I].position);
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

template <class T>
struct ResultOf;
template <class R, class Terms, class Env>
LogicalResult replace_root(const R& rule, Terms& terms, const Env& env);

/// `Index` picks one result of an op that has several.
template <class T, std::size_t Index = 0>
struct OpHead {
  static constexpr const auto& fields = detail::placed<T>.fields;
  static constexpr bool swaps = has_any(T::spec.traits, commutative);

  template <class Terms, class Subject, std::size_t... I, class Then>
  static bool take_apart(Terms& terms, const Subject& subject, std::index_sequence<I...>,
                         const Then& then) {
    detail::OpData* op = nullptr;
    if constexpr (std::is_same_v<Subject, Operation>) {
      op = subject.impl();
    } else {
      op = subject.template defining_op<T>().impl();
      constexpr detail::FieldCount results = detail::placed<T>.layout.results;
      constexpr bool several = results.fields > 1 || results.flexible > 0;
      if (op == nullptr || (several && subject.index() != Index))
        return terms.refuse_op(T::spec.name);
    }
    typename Terms::template Inside<T> inner{terms.rewriter, terms.root};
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
  static Value build(Terms& terms, const Parts&... parts) {
    const Operation op = create(terms, std::index_sequence_for<Parts...>{}, parts...);
    return op ? op.result(Index) : Value();
  }

  template <class Terms, std::size_t... I, class... Parts>
  static Operation create(Terms& outer, std::index_sequence<I...>, const Parts&... parts) {
    [[maybe_unused]] typename Terms::template Inside<T> terms{outer.rewriter, outer.root};
    [[maybe_unused]] const Value like = last_term<Terms>(Value(), parts...);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
    T made{make_field<FieldAt<T, I>>(terms, parts, like)...};
#pragma GCC diagnostic pop
    if constexpr (!detail::Infers<T> && !has_any(T::spec.traits, same_types)) {
      give_root_types(made, outer, detail::FieldsOf<T>{});
    }
    return outer.rewriter.create(made);
  }

  template <class... Arguments, class To, class Condition>
  static constexpr detail::PatternEntry entry(
      const Rule<Node<OpHead, Arguments...>, To, Condition>& rule) {
    using R = Rule<Node<OpHead, Arguments...>, To, Condition>;
    detail::PatternEntry entry{rule.name, rule.priority, detail::id_of<T>, nullptr, apply<R>};
    if constexpr (detail::placed<T>.layout.operands.flexible == 0) {
      boost::hana::unpack(rule.from.arguments, [&](const Arguments&... arguments) {
        [[maybe_unused]] const detail::FieldInfo* field = fields.data();
        (choose_guard(entry, *field++, arguments), ...);
      });
      if (entry.guard.defining_op == 0 && starts_with_repeat<Arguments...> &&
          fields[0].kind == detail::FieldKind::operand &&
          fields[1].kind == detail::FieldKind::operand) {
        entry.guard.defining_op = detail::Guard::same_operands;
      }
    }
    return entry;
  }

 private:
  using C = typename ConstantOf<T, void>::Type;

  template <std::size_t I>
  [[gnu::always_inline]] static auto read_swapped(detail::OpData* op, std::size_t flip) {
    if constexpr (fields[I].kind == detail::FieldKind::operand) {
      return Operation(op).operand(fields[I].position ^ flip);
    } else {
      return read_field<T, I>(op);
    }
  }

  template <class F, class Terms, class Part>
  static F make_field(Terms& terms, const Part& part, Value like) {
    if constexpr (std::is_base_of_v<Value, F>) {
      return as_term(terms, part, like);
    } else if constexpr (std::is_base_of_v<ValueRange, F>) {
      std::vector<Value> values = part.to_vector();
      for (Value& value : values) value = terms.use(value);
      return values;
    } else {
      return static_cast<F>(part);
    }
  }

  // A result that nothing else gives a type takes that of the root's result in the same place.
  template <class Terms, class... F>
  static void give_root_types([[maybe_unused]] T& made, Terms& terms, detail::FieldList<F...>) {
    [[maybe_unused]] std::vector<Type> types = terms.root.results().types();
    for (Type& type : types) type = terms.rewriter.converted(type);
    (
        [&] {
          using Field = detail::FieldTraits<typename F::Type>;
          if constexpr (Field::kind != detail::FieldKind::result) {
          } else if constexpr (Field::arity == detail::Arity::variadic) {
            made.*F::member = types;
          } else if constexpr (!detail::NamesOneType<typename Field::Constraint>) {
            if (fields[F::index].position < types.size())
              made.*F::member = types[fields[F::index].position];
          }
        }(),
        ...);
  }

  template <class R>
  static LogicalResult apply(const void* erased, Operation root, PatternRewriter& rewriter) {
    const R& rule = *static_cast<const R*>(erased);
    OpTerms<C> terms{rewriter, root};
    LogicalResult result = failure();
    match_node(terms, rule.from, root, NoBindings{}, [&](const auto& env) {
      if (!value_of(rule.condition, env)) return terms.refuse("the condition does not hold");
      result = replace_root(rule, terms, env);
      return true;
    });
    return result;
  }

  // A literal is the sharpest test, so it is preferred.
  template <class P>
  static constexpr void choose_guard(detail::PatternEntry& entry, const detail::FieldInfo& field,
                                     [[maybe_unused]] const P& argument) {
    if (field.kind != detail::FieldKind::operand || entry.guard.has_key) return;
    if constexpr (is_node<P>) {
      entry.guard = {ResultOf<P>::id, field.position, swaps};
    } else if constexpr (P::computed && DeclaredOp<C>) {
      if (entry.guard.defining_op == 0) entry.guard = {detail::id_of<C>, field.position, swaps};
      if constexpr (requires { requires std::is_integral_v<decltype(P::value)>; } &&
                    std::is_same_v<ConstantValue<C>, std::int64_t>) {
        entry.guard = {detail::id_of<C>, field.position, swaps, true};
        entry.key = static_cast<std::int64_t>(argument.value);
        entry.read_key = read_key<C>;
      }
    }
  }
  template <class Constant>
  static bool read_key(Value value, std::int64_t& key) {
    const std::optional<std::int64_t> read = constant_value<Constant>(value);
    key = read.value_or(0);
    return read.has_value();
  }
};

template <class T>
struct ResultOf {
  static constexpr std::uint64_t id = 0;
};
template <class T, std::size_t Index, class... Arguments>
struct ResultOf<Node<OpHead<T, Index>, Arguments...>> {
  static constexpr std::uint64_t id = detail::id_of<T>;
};

template <class T, std::size_t Index, class... Arguments>
inline constexpr bool names_no_constant_op<Node<OpHead<T, Index>, Arguments...>> =
    std::is_void_v<typename ConstantOf<T, void>::Type>;

template <class T, std::size_t Index, class... Arguments>
inline constexpr bool lacks_constant_op<Node<OpHead<T, Index>, Arguments...>> = [] {
  const std::array<bool, sizeof...(Arguments)> needs{
      ((Arguments::computed && !is_computation<Arguments>) || lacks_constant_op<Arguments>)...};
  bool needed = false;
  for (std::size_t i = 0; i != needs.size(); ++i) {
    needed |= needs[i] && detail::placed<T>.fields[i].kind == detail::FieldKind::operand;
  }
  return needed && std::is_void_v<typename ConstantOf<T, void>::Type>;
}();

template <class P>
inline constexpr bool is_tree_node = false;
template <auto kind, class... Arguments>
inline constexpr bool is_tree_node<Node<Kind<kind>, Arguments...>> = true;

struct SeveralResults {
  template <class Terms, class... Parts>
  static auto build(Terms& terms, const Parts&... parts) {
    std::size_t next = 0;
    const auto like = [&] {
      return next < terms.root.num_results() ? terms.root.result(next++) : Value();
    };
    return std::array<Value, sizeof...(Parts)>{as_term(terms, parts, like())...};
  }
};

/// Builds an op and keeps it whole, so that all its results can replace the root's.
template <class T>
struct WholeOp {
  template <class Terms, class... Parts>
  static Operation build(Terms& terms, const Parts&... parts) {
    return OpHead<T>::create(terms, std::index_sequence_for<Parts...>{}, parts...);
  }
};
template <class P>
P whole(const P& piece) {
  return piece;
}
template <class T, class... Arguments>
Node<WholeOp<T>, Arguments...> whole(const Node<OpHead<T>, Arguments...>& node) {
  return {{}, node.arguments};
}

template <class R, class Terms, class Env>
LogicalResult replace_root(const R& rule, Terms& terms, const Env& env) {
  const auto built = build(terms, whole(rule.to), env);
  if constexpr (requires { terms.rewriter.replace(terms.root, built); }) {
    return terms.rewriter.replace(terms.root, built);
  } else {
    const Value constant = terms.make_constant(Value(), built);
    if (!constant)
      return terms.rewriter.decline(std::string_view("no constant has the result's type"));
    return terms.rewriter.replace(terms.root, constant);
  }
}

constexpr bool covers_operands(std::span<const detail::FieldInfo> fields, std::size_t arguments) {
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const bool operand = fields[i].kind == detail::FieldKind::operand;
    if (i < arguments ? !operand && fields[i].kind != detail::FieldKind::attribute : operand)
      return false;
  }
  return arguments <= fields.size();
}

}  // namespace syntax

template <class T, class... Arguments>
constexpr auto op(Arguments... arguments) {
  if constexpr (!DeclaredOp<T>) {
    static_assert(DeclaredOp<T>, "graft: op<T> needs a T with `static constexpr OpSpec spec`");
    return syntax::Invalid{};
  } else if constexpr (!detail::check_op<T>()) {
    return syntax::Invalid{};
  } else if constexpr ((syntax::is_tree_node<Arguments> || ...)) {
    static_assert(!DeclaredOp<T>, "graft: among ops, write `op<Add>(x, y)` for `x + y`");
    return syntax::Invalid{};
  } else if constexpr (!syntax::covers_operands(detail::placed<T>.fields, sizeof...(Arguments))) {
    static_assert(!DeclaredOp<T>,
                  "graft: give op<T>(...) one argument for each operand of T, and at most one for "
                  "each attribute");
    return syntax::Invalid{};
  } else {
    return syntax::make_node<syntax::OpHead<T>>(arguments...);
  }
}

/// One result of an op that has several.
template <std::size_t Index, class T, class... Arguments>
constexpr auto result(syntax::Node<syntax::OpHead<T>, Arguments...> of) {
  return syntax::Node<syntax::OpHead<T, Index>, Arguments...>{{}, of.arguments};
}

/// A replacement for each result of the matched op.
template <class... Arguments>
constexpr auto results(Arguments... arguments) {
  return syntax::make_node<syntax::SeveralResults>(arguments...);
}

}  // namespace graft
