// Walks the C++ form of a rule and calls a RuleSink for each term. The sink in derive.hpp builds
// the descriptor, so a file of rules compiles only these few virtual calls.
#pragma once

#include <graft/rewrite/functions.hpp>
#include <graft/rewrite/op_rules.hpp>

namespace graft::detail {

/// The index of a term in its rule's descriptor.
using TermId = std::uint16_t;
inline constexpr TermId no_term = 0xffff;

/// A C++ function that a rule calls. `call` is null if a parameter or the result has a type that a
/// Datum cannot hold.
struct RuleFunction {
  std::string_view name;  ///< Empty if it has none.
  std::span<const Sort> parameters;
  Sort result;
  NumberFormat result_format;  ///< Set if the result is a plain C++ number.
  Datum (*call)(const void* object, Context&, const Datum* arguments) = nullptr;
  const void* object = nullptr;
};

/// Receives the terms of a rule. Each call adds one term, after its arguments, and returns its id.
class RuleSink {
 public:
  using Terms = std::initializer_list<TermId>;

  virtual TermId op(const OpDescriptor& op, StoreDefaults defaults, std::size_t result, Terms) = 0;
  /// A node of an expression tree, which stands for the op of that name.
  virtual TermId node(std::string_view name, Terms) = 0;
  virtual TermId list(Terms) = 0;
  /// `sort` matters only where the variable is bound. C++ computes on a plain number in 64 bits.
  virtual TermId variable(int id, Sort sort, bool is_plain_number) = 0;
  virtual TermId wildcard() = 0;
  virtual TermId named(Terms variable_and_pattern) = 0;
  /// `like` is the value whose type the constant takes, or `no_term`.
  virtual TermId constant(TermId value, TermId like) = 0;
  virtual TermId number(Numeric value) = 0;
  /// `bits` is the attribute's stored form, if it is an enum.
  virtual TermId attribute(Sort sort, std::string_view text, std::uint64_t bits) = 0;
  /// `function` is set, and is called instead, if C++ computes a different result from the builtin.
  virtual TermId builtin(Builtin builtin, const RuleFunction* function, Terms) = 0;
  virtual TermId call(const RuleFunction& function, Terms) = 0;
  virtual void finish(TermId pattern, TermId replacement, TermId condition) = 0;

 protected:
  ~RuleSink() = default;
};

namespace syntax {

/// Stands for the constant op in expression trees, whose constants have the type `Number`.
template <class Number>
struct TreeConstant {};
template <class C>
struct ValueOfConstant {
  using Type = ConstantValue<C>;
};
template <class Number>
struct ValueOfConstant<TreeConstant<Number>> {
  using Type = Number;
};

template <class Head, std::size_t I>
struct ArgumentOf {
  using Type = Value;
};
template <class T, std::size_t Index, std::size_t I>
struct ArgumentOf<OpHead<T, Index>, I> {
  using Type = std::conditional_t<std::is_base_of_v<Value, FieldAt<T, I>>, Value, FieldAt<T, I>>;
};

/// The constant op that applies inside a node, given the constant op `C` that applies outside it.
template <class C, class Head>
using ConstantInside = std::conditional_t<std::is_void_v<ConstantOf<Head>>, C, ConstantOf<Head>>;

/// The C++ type of the variable with that `bit`, when the pattern `P` matches a `Subject`.
template <std::uint32_t bit, class C, class Subject, class P>
struct BoundType {
  using Type = Subject;
};
template <std::uint32_t bit, class C, class P>
  requires(P::computed)
struct BoundType<bit, C, Value, P> : ValueOfConstant<C> {};
template <std::uint32_t bit, class C, class Subject, class Name, class Inner>
struct BoundType<bit, C, Subject, Named<Name, Inner>>
    : BoundType<bit, C, Subject, std::conditional_t<(Name::variables & bit) != 0, Name, Inner>> {};
template <std::uint32_t bit, class C, class Subject, class Head, class... Arguments>
struct BoundType<bit, C, Subject, Node<Head, Arguments...>> {
  static constexpr std::size_t first = [] {
    std::size_t index = 0;
    while (!std::array{(Arguments::variables & bit) != 0 ...}[index]) ++index;
    return index;
  }();
  using Argument = std::remove_cvref_t<decltype(boost::hana::at_c<first>(
      std::declval<boost::hana::basic_tuple<Arguments...>>()))>;
  using Type = typename BoundType<bit, ConstantInside<C, Head>,
                                  typename ArgumentOf<Head, first>::Type, Argument>::Type;
};

/// Gives the types of the variables that the pattern `From` binds. `C` is the enclosing constant
/// op.
template <class C, class From>
struct Scope {
  template <class V>
  using Bound = typename BoundType<V::variables, C, Value, From>::Type;
};

/// The type that `value_of` returns for the piece `P` in the scope `S`.
template <class S, class P>
struct ValueType {
  using Type = typename S::template Bound<P>;
};
template <class S, class T>
struct ValueType<S, Literal<T>> {
  using Type = T;
};
template <class S, class Inner>
struct ValueType<S, Constant<Inner>> : ValueType<S, Inner> {};
template <class S, class F, class... Arguments>
struct ValueType<S, Computation<F, Arguments...>> {
  using Type = std::remove_cvref_t<
      std::invoke_result_t<const F&, typename ValueType<S, Arguments>::Type...>>;
};

/// Wraps the C++ function `F` as a RuleFunction, which takes and returns Datums.
template <class F, class... Parameters>
struct Callable {
  using Result = std::remove_cvref_t<std::invoke_result_t<const F&, Parameters...>>;
  static constexpr std::array<Sort, sizeof...(Parameters)> parameters{sort_of<Parameters>()...};

  template <std::size_t... I>
  static Datum call(const void* object, Context& context, [[maybe_unused]] const Datum* arguments) {
    return to_datum<Result>(
        context, (*static_cast<const F*>(object))(from_datum<Parameters>(arguments[I])...));
  }
  template <std::size_t... I>
  static RuleFunction of(const F& function, std::index_sequence<I...>) {
    RuleFunction made{{}, parameters, sort_of<Result>(), format_of_attribute<Result>()};
    if constexpr (requires { std::string_view(function.name); }) made.name = function.name;
    if constexpr (sort_of<Result>().kind != Sort::other &&
                  ((parameters[I].kind != Sort::other) && ...)) {
      made.call = call<I...>;
    }
    made.object = &function;
    return made;
  }
};

template <class F>
inline constexpr std::optional<Builtin> builtin_of = std::nullopt;
template <Builtin builtin>
inline constexpr std::optional<Builtin> builtin_of<BuiltinCall<builtin>> = builtin;
template <Operator kind>
inline constexpr std::optional<Builtin> builtin_of<Arithmetic<kind>> =
    enum_table<Operator, Builtin>({{Operator::add, Builtin::add},
                                   {Operator::sub, Builtin::sub},
                                   {Operator::mul, Builtin::mul},
                                   {Operator::div, Builtin::floor_div},
                                   {Operator::mod, Builtin::floor_mod},
                                   {Operator::negate, Builtin::negate},
                                   {Operator::eq, Builtin::eq},
                                   {Operator::ne, Builtin::ne},
                                   {Operator::lt, Builtin::lt},
                                   {Operator::le, Builtin::le},
                                   {Operator::gt, Builtin::gt},
                                   {Operator::ge, Builtin::ge},
                                   {Operator::logical_and, Builtin::logical_and},
                                   {Operator::logical_or, Builtin::logical_or},
                                   {Operator::logical_not, Builtin::logical_not},
                                   {Operator::bit_and, Builtin::bit_and},
                                   {Operator::bit_or, Builtin::bit_or},
                                   {Operator::bit_xor, Builtin::bit_xor},
                                   {Operator::bit_not, Builtin::bit_not}})[static_cast<int>(kind)];

/// Whether C++ arithmetic on a `T`, from the piece `P`, agrees with a descriptor's on a Numeric.
template <class T, class P>
inline constexpr bool computes_alike =
    std::is_same_v<T, std::int64_t> || std::is_same_v<T, double> || std::is_same_v<T, bool> ||
    std::is_same_v<T, Numeric> || std::is_same_v<T, std::true_type> || std::is_same_v<T, Type> ||
    std::is_enum_v<T> || (std::is_same_v<P, Literal<T>> && std::is_signed_v<T>);

/// Describes a literal that is used where a `Target` is expected.
template <class Target, class T>
TermId describe_literal(RuleSink& sink, const T& value) {
  if constexpr (std::is_same_v<T, std::true_type>) {
    return sink.number(true);
  } else if constexpr (sort_of<Target>().kind == Sort::number &&
                       sort_of<T>().kind == Sort::number) {
    // C++ compares an unsigned literal with a signed integer by its bits.
    constexpr bool are_integers = std::is_integral_v<T> && std::is_integral_v<Target>;
    constexpr bool is_signed =
        std::is_same_v<T, bool> || (are_integers && std::is_signed_v<Target>);
    return sink.number(std::conditional_t<is_signed, std::int64_t, T>(value));
  } else if constexpr (Attribute<Target> && std::is_constructible_v<Target, const T&> &&
                       !std::is_pointer_v<Target>) {
    const auto converted = static_cast<Target>(value);
    TextWriter out;
    out.attribute(converted);
    std::uint64_t bits = 0;
    if constexpr (std::is_enum_v<Target>) std::memcpy(&bits, &converted, sizeof converted);
    return sink.attribute(sort_of<Target>(), out.view(), bits);
  } else {
    return sink.attribute({}, "<literal>", 0);
  }
}

template <class T, std::size_t Index>
TermId describe_head(RuleSink& sink, HeadData<OpHead<T, Index>>, RuleSink::Terms arguments,
                     auto indices) {
  return sink.op(op_descriptor<T>, defaults_of<T>(indices), Index, arguments);
}
template <bool swaps, class Own>
TermId describe_head(RuleSink& sink, const HeadData<PlainHead<swaps, Own>>& head,
                     RuleSink::Terms arguments, auto) {
  return sink.op(*head.descriptor, head.defaults, 0, arguments);
}
template <auto kind>
TermId describe_head(RuleSink& sink, HeadData<Kind<kind>>, RuleSink::Terms arguments, auto) {
  return sink.node(name_of(kind), arguments);
}
template <class Head>
  requires std::is_same_v<Head, SeveralResults> || std::is_same_v<Head, SeveralOperands>
TermId describe_head(RuleSink& sink, HeadData<Head>, RuleSink::Terms arguments, auto) {
  return sink.list(arguments);
}

template <class C, class Subject, class P>
TermId describe_pattern(RuleSink& sink, const P& piece);

template <class C, class Head, class... Arguments, std::size_t... I>
TermId describe_pattern_node(RuleSink& sink, const Node<Head, Arguments...>& node,
                             std::index_sequence<I...> indices) {
  return describe_head(
      sink, node.head,
      {describe_pattern<ConstantInside<C, Head>, typename ArgumentOf<Head, I>::Type>(
          sink, boost::hana::at_c<I>(node.arguments))...},
      indices);
}

template <class Head, class... Arguments>
constexpr auto indices_of(const Node<Head, Arguments...>&) {
  return std::index_sequence_for<Arguments...>{};
}

template <class Name, class Inner>
constexpr int name_in(const Named<Name, Inner>&) {
  return Name::id;
}

template <class C, class Subject, class P>
TermId describe_pattern(RuleSink& sink, [[maybe_unused]] const P& piece) {
  if constexpr (is_node<P>) {
    return describe_pattern_node<C>(sink, piece, indices_of(piece));
  } else if constexpr (P::computed && std::is_same_v<Subject, Value>) {
    return sink.constant(describe_pattern<C, typename ValueOfConstant<C>::Type>(sink, piece),
                         no_term);
  } else if constexpr (requires { P::id; }) {
    return sink.variable(P::id, sort_of<Subject>(), std::is_arithmetic_v<Subject>);
  } else if constexpr (requires { piece.value; }) {
    return describe_literal<Subject>(sink, piece.value);
  } else if constexpr (requires { name_in(piece); }) {
    return sink.named(
        {sink.variable(name_in(piece), sort_of<Subject>(), std::is_arithmetic_v<Subject>),
         describe_pattern<C, Subject>(sink, piece.inner)});
  } else if constexpr (requires { piece.inner; }) {
    return describe_pattern<C, Subject>(sink, piece.inner);
  } else {
    return sink.wildcard();
  }
}

/// Describes a piece of a replacement or a condition. `Target` is the type of the field that it
/// goes into: Value for an operand, and void in a computation.
template <class S, class Target, class P>
TermId describe_piece(RuleSink& sink, const P& piece);

template <class S, class Head, class... Arguments, std::size_t... I>
TermId describe_node(RuleSink& sink, const Node<Head, Arguments...>& node,
                     std::index_sequence<I...> indices) {
  return describe_head(sink, node.head,
                       {describe_piece<S, typename ArgumentOf<Head, I>::Type>(
                           sink, boost::hana::at_c<I>(node.arguments))...},
                       indices);
}

template <class S, class F, class... Arguments, std::size_t... I>
TermId describe_call(RuleSink& sink, const Computation<F, Arguments...>& call,
                     std::index_sequence<I...> indices) {
  const RuleSink::Terms arguments{
      describe_piece<S, void>(sink, boost::hana::at_c<I>(call.arguments))...};
  constexpr bool is_operator = builtin_of<F> && requires { F::is_operator; };
  constexpr bool is_exact =
      !is_operator || (computes_alike<typename ValueType<S, Arguments>::Type, Arguments> && ...);
  if constexpr (builtin_of<F> && is_exact) {
    return sink.builtin(*builtin_of<F>, nullptr, arguments);
  } else {
    const RuleFunction function =
        Callable<F, typename ValueType<S, Arguments>::Type...>::of(call.function, indices);
    return builtin_of<F> ? sink.builtin(*builtin_of<F>, &function, arguments)
                         : sink.call(function, arguments);
  }
}
template <class S, class F, class... Arguments>
TermId describe_call(RuleSink& sink, const Computation<F, Arguments...>& call) {
  return describe_call<S>(sink, call, std::index_sequence_for<Arguments...>{});
}

template <class S, class Target, class P>
TermId describe_piece(RuleSink& sink, [[maybe_unused]] const P& piece) {
  if constexpr (is_node<P>) {
    return describe_node<S>(sink, piece, indices_of(piece));
  } else if constexpr (is_computation<P>) {
    return describe_call<S>(sink, piece);
  } else if constexpr (requires { P::id; }) {
    return sink.variable(P::id, {}, false);
  } else if constexpr (requires { piece.like; }) {
    const TermId value = describe_piece<S, void>(sink, piece.value);
    return sink.constant(value, describe_piece<S, Value>(sink, piece.like));
  } else if constexpr (requires { piece.inner; }) {
    return describe_piece<S, Target>(sink, piece.inner);
  } else {
    constexpr bool is_field = !std::is_void_v<Target> && !std::is_same_v<Target, Value>;
    return describe_literal<std::conditional_t<is_field, Target, decltype(P::value)>>(sink,
                                                                                      piece.value);
  }
}

/// Describes the whole rule. `C` is a TreeConstant for a rule on trees, and void for a rule on ops.
template <class C, class R>
void describe_rule(const void* erased, RuleSink& sink) {
  const R& rule = *static_cast<const R*>(erased);
  using S = Scope<C, decltype(R::from)>;
  const TermId pattern = describe_pattern<C, Value>(sink, rule.from);
  const TermId replacement = describe_piece<S, Value>(sink, rule.to);
  sink.finish(pattern, replacement, describe_piece<S, void>(sink, rule.condition));
}

}  // namespace syntax

using DescribeRule = void (*)(const void* rule, RuleSink&);

/// The function that describes the rule `P`. It is null for a C++ pattern and for a rule on trees.
template <class P>
inline constexpr DescribeRule describer_of = nullptr;
template <class From, class To, class Condition>
  requires(!syntax::is_tree_node<From>)
inline constexpr DescribeRule describer_of<Rule<From, To, Condition>> =
    syntax::describe_rule<void, Rule<From, To, Condition>>;

}  // namespace graft::detail
