// The compile-time matcher and builder behind rules in C++, for both SSA ops and expression trees.
//
// Matching passes continuations, so a commutative node can try its other order when anything after
// it fails. The bindings are a type that grows, so whether a variable binds or compares is settled
// at compile time, and each keeps its own C++ type.
//
// The parameter `Terms` adapts the IR. It has `Term`, `constant(term)`,
// `make_constant(like, value)`, `use(term)` and `refuse(why)`. A node's `Head` has `take_apart` and
// `build`.
#pragma once

#include <graft/rewrite/rule.hpp>
#include <utility>

namespace graft::detail::syntax {

struct NoBindings {
  static constexpr std::uint32_t variables = 0;
};

template <int Id, class T, class Rest>
struct Bindings {
  static constexpr std::uint32_t variables = Rest::variables | 1U << Id;
  const T& value;
  const Rest& rest;

  template <int Wanted>
  [[gnu::always_inline]] const auto& get() const {
    if constexpr (Wanted == Id) {
      return value;
    } else {
      return rest.template get<Wanted>();
    }
  }
};

template <class Terms, class T>
inline constexpr bool is_term = std::is_same_v<T, typename Terms::Term>;

/// Like `==`, but compares floats by identity: -0.0 differs from 0, and a NaN equals a NaN.
template <class A, class B>
[[gnu::always_inline]] inline bool same(const A& a, const B& b) {
  if constexpr (std::is_same_v<A, Numeric> || std::is_same_v<B, Numeric> ||
                (std::is_integral_v<A> && std::is_floating_point_v<B>)) {
    return same_number(a, b).is_true();
  } else if constexpr (std::is_floating_point_v<A>) {
    const auto other = static_cast<double>(b);
    return a != a ? other != other
                  : a == other && !__builtin_signbit(a) == !__builtin_signbit(other);
  } else {
    return a == b;
  }
}

template <class P>
inline constexpr bool is_computation = false;
template <class F, class... Arguments>
inline constexpr bool is_computation<Computation<F, Arguments...>> = true;

template <class Terms, class P, class Subject, class Env, class Then>
bool match(Terms& terms, const P& pattern, const Subject& subject, const Env& env,
           const Then& then);

/// Matches the arguments from the I-th on against `first, rest...`.
template <std::size_t I, class Terms, class Arguments, class Env, class Then>
bool match_each(Terms&, const Arguments&, const Env& env, const Then& then) {
  return then(env);
}
template <std::size_t I, class Terms, class Arguments, class Env, class Then, class First,
          class... Rest>
bool match_each(Terms& terms, const Arguments& arguments, const Env& env, const Then& then,
                const First& first, const Rest&... rest) {
  if constexpr (sizeof...(Rest) == 0) {
    return match(terms, boost::hana::at_c<I>(arguments), first, env, then);
  } else {
    return match(terms, boost::hana::at_c<I>(arguments), first, env, [&](const auto& grown) {
      return match_each<I + 1>(terms, arguments, grown, then, rest...);
    });
  }
}

template <class Terms, class Head, class... Arguments, class Subject, class Env, class Then>
bool match_node(Terms& terms, const Node<Head, Arguments...>& pattern, const Subject& subject,
                const Env& env, const Then& then) {
  return Head::take_apart(pattern.head, terms, subject, std::index_sequence_for<Arguments...>{},
                          [&](auto& inner, const auto&... parts) {
                            return match_each<0>(inner, pattern.arguments, env, then, parts...);
                          });
}

template <class Terms, class Name, class Inner, class Subject, class Env, class Then>
bool match_named(Terms& terms, const Named<Name, Inner>& pattern, const Subject& subject,
                 const Env& env, const Then& then) {
  return match(terms, Name{}, subject, env, [&](const auto& grown) {
    return match(terms, pattern.inner, subject, grown, then);
  });
}

template <class Terms, class P, class Subject, class Env, class Then>
bool match(Terms& terms, const P& pattern, const Subject& subject, const Env& env,
           const Then& then) {
  if constexpr (is_node<P>) {
    return match_node(terms, pattern, subject, env, then);
  } else if constexpr (is_computation<P>) {
    static_assert(!is_computation<P>, "graft: a pattern cannot compute; bind `c`, and use `when`");
    return false;
  } else if constexpr (P::computed && is_term<Terms, Subject>) {
    const auto value = terms.constant(subject);
    return value ? match(terms, pattern, *value, env, then) : terms.refuse("expected a constant");
  } else if constexpr (std::is_same_v<P, Wildcard>) {
    return then(env);
  } else if constexpr (requires { P::id; }) {
    if constexpr ((Env::variables & P::variables) == 0) {
      return then(Bindings<P::id, Subject, Env>{subject, env});
    } else {
      return same(subject, env.template get<P::id>())
                 ? then(env)
                 : terms.refuse("a repeated variable meets two different things");
    }
  } else if constexpr (requires { pattern.value; }) {
    return same(subject, pattern.value)
               ? then(env)
               : terms.refuse("a constant or an attribute has another value");
  } else if constexpr (P::computed) {
    return match(terms, pattern.inner, subject, env, then);
  } else {
    return match_named(terms, pattern, subject, env, then);
  }
}

template <class P, Operator kind>
inline constexpr bool applies = false;
template <Operator kind, class... Arguments>
inline constexpr bool applies<Computation<Arithmetic<kind>, Arguments...>, kind> = true;

template <class P, class Env>
bool holds(const P& condition, const Env& env);

/// Returns the C++ value of a computed piece, or what a variable is bound to.
template <class P, class Env>
auto value_of(const P& piece, const Env& env) {
  if constexpr (requires { P::id; }) {
    return env.template get<P::id>();
  } else if constexpr (applies<P, Operator::logical_and> || applies<P, Operator::logical_or>) {
    const bool first = holds(boost::hana::at_c<0>(piece.arguments), env);
    if (first == applies<P, Operator::logical_or>) return first;
    return holds(boost::hana::at_c<1>(piece.arguments), env);
  } else if constexpr (is_computation<P>) {
    return boost::hana::unpack(piece.arguments, [&](const auto&... arguments) {
      return piece.function(value_of(arguments, env)...);
    });
  } else if constexpr (requires { piece.inner; }) {
    return value_of(piece.inner, env);
  } else {
    static_assert(P::computed, "graft: the arguments of `compute` and `when` cannot be new ops");
    return piece.value;
  }
}

template <class P, class Env>
bool holds(const P& condition, const Env& env) {
  return static_cast<bool>(number_as<bool>(value_of(condition, env)));
}

/// Whether a piece calls a function such as `width`, which has no answer for some types.
template <class P>
inline constexpr bool asks_format = false;
template <class F, class... Arguments>
inline constexpr bool asks_format<Computation<F, Arguments...>> =
    (requires { requires F::takes_format; } || ... || asks_format<Arguments>);
template <class Head, class... Arguments>
inline constexpr bool asks_format<Node<Head, Arguments...>> = (asks_format<Arguments> || ...);
template <class Value, class Like>
inline constexpr bool asks_format<ConstantLike<Value, Like>> = asks_format<Value>;

/// Whether every such call in `piece` has an answer, as its argument has a number format.
template <class P, class Env>
bool has_formats(const P& piece, const Env& env) {
  if constexpr (!asks_format<P>) {
    return true;
  } else if constexpr (requires { piece.like; }) {
    return has_formats(piece.value, env);
  } else if constexpr (requires { requires decltype(P::function)::takes_format; }) {
    const auto& argument = boost::hana::at_c<0>(piece.arguments);
    if constexpr (requires { argument.id; }) {
      return static_cast<bool>(piece.function.format_of(value_of(argument, env)));
    } else {
      return has_formats(argument, env);
    }
  } else {
    return boost::hana::unpack(piece.arguments, [&](const auto&... arguments) {
      return (has_formats(arguments, env) && ...);
    });
  }
}

/// Returns `part` if it is a term. Otherwise makes a constant of it, with the type of `like`.
template <class Terms, class T>
typename Terms::Term as_term(Terms& terms, const T& part, const typename Terms::Term& like) {
  if constexpr (is_term<Terms, T>) {
    return part;
  } else {
    return terms.make_constant(like, part);
  }
}

/// Returns the last of `parts` that is a term, or else `otherwise`.
template <class Terms, class... Parts>
typename Terms::Term last_term(typename Terms::Term otherwise, const Parts&... parts) {
  (
      [&] {
        if constexpr (is_term<Terms, Parts>) otherwise = parts;
      }(),
      ...);
  return otherwise;
}

template <class Terms, class P, class Env>
auto build(Terms& terms, const P& piece, const Env& env);

template <class Terms, class Head, class... Arguments, class Env>
auto build_node(Terms& terms, const Node<Head, Arguments...>& node, const Env& env) {
  return boost::hana::unpack(node.arguments, [&](const auto&... arguments) {
    // Braces fix the order, so that every compiler builds the same IR.
    const boost::hana::basic_tuple<decltype(build(terms, arguments, env))...> parts{
        build(terms, arguments, env)...};
    return boost::hana::unpack(
        parts, [&](const auto&... each) { return Head::build(node.head, terms, each...); });
  });
}

/// Builds a piece of a replacement. Returns a term, or a C++ value that the enclosing node turns
/// into a constant or an attribute.
template <class Terms, class P, class Env>
auto build(Terms& terms, const P& piece, const Env& env) {
  if constexpr (is_node<P>) {
    return build_node(terms, piece, env);
  } else if constexpr (requires { piece.like; }) {
    return terms.make_constant(build(terms, piece.like, env), value_of(piece.value, env));
  } else if constexpr (is_term<Terms, decltype(value_of(piece, env))>) {
    return terms.use(value_of(piece, env));
  } else {
    return value_of(piece, env);
  }
}

}  // namespace graft::detail::syntax
