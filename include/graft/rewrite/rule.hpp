// Rewrites as named equations.
//
//   using namespace graft::variables;
//   rule("add-zero", op<Add>(x, 0), x)
//   rule("add-constants", op<Add>(op<Add>(x, c1), c2), op<Add>(x, c1 + c2))
//   rule("mod-drops-multiple", (x * c + y) % c, y % c).when(c > 0)
//
// The same syntax serves SSA ops (`op<T>`, in pattern.hpp) and expression trees (`node<kind>` and
// the operators, in term_rules.hpp). A repeated variable means equality, and a commutative node
// matches both ways.
#pragma once

#include <cstdint>
#include <graft/support/enums.hpp>
#include <graft/support/fields.hpp>
#include <graft/support/numeric.hpp>
#include <string_view>
#include <type_traits>

namespace graft {

/// The kinds of the nodes that operators make, when an operand is a term and not just a constant.
enum class Operator : std::uint8_t {
  add,
  sub,
  mul,
  div,
  mod,
  negate,
  eq,
  ne,
  lt,
  le,
  gt,
  ge,
  logical_and,
  logical_or,
  logical_not,
  bit_and,
  bit_or,
  bit_xor,
  bit_not
};

/// Returns the enumerator's name.
constexpr std::string_view name_of(Operator kind) {
  return detail::field_name(
      "add, sub, mul, div, mod, negate, eq, ne, lt, le, gt, ge, logical_and, logical_or, "
      "logical_not, bit_and, bit_or, bit_xor, bit_not",
      static_cast<std::size_t>(kind));
}

/// The pieces of a rule. A namespace of their own keeps the operators away from other types.
namespace detail::syntax {

/// The base of every part of a rule's expression. `variables` has a bit for each variable inside
/// it. A `computed` piece is a C++ value, not a term of the IR.
template <std::uint32_t Variables, bool Computed>
struct Piece {
  static constexpr std::uint32_t variables = Variables;
  static constexpr bool computed = Computed;
};

template <class T>
concept IsPiece = requires {
  T::variables;
  T::computed;
};

template <int Id, bool Constant = false>
struct Variable : Piece<1U << Id, Constant> {
  static constexpr int id = Id;
};

struct Wildcard : Piece<1U << 31, false> {};

template <class T>
struct Literal : Piece<0, true> {
  T value;
};

/// The run-time data that distinguishes nodes with the same `Head` type.
template <class Head>
struct HeadData {};

/// An op or a tree node, with its arguments. `Head` says how to match and build it.
template <class Head, class... Arguments>
struct Node : Piece<(0U | ... | Arguments::variables), false> {
  boost::hana::basic_tuple<Arguments...> arguments;
  HeadData<Head> head{};
};

template <class F, class... Arguments>
struct Computation : Piece<(0U | ... | Arguments::variables), true> {
  F function;
  boost::hana::basic_tuple<Arguments...> arguments;
};

template <class Name, class Inner>
struct Named : Piece<Name::variables | Inner::variables, false> {
  Inner inner;
};

template <class Value, class Like>
struct ConstantLike : Piece<Value::variables | Like::variables, false> {
  Value value;
  Like like;
};

template <class Inner>
struct Constant : Piece<Inner::variables, true> {
  Inner inner;
};

/// The result after a `static_assert` has failed. It suppresses follow-on errors.
struct Invalid : Piece<~0U, false> {
  template <class... Arguments>
  constexpr Invalid when(Arguments...) const {
    return {};
  }
  constexpr Invalid benefit(int) const { return {}; }
};

template <class T>
using PieceOf = std::conditional_t<IsPiece<T>, T, Literal<T>>;

template <class T>
constexpr PieceOf<T> piece(T value) {
  if constexpr (IsPiece<T>) {
    return value;
  } else {
    return {{}, value};
  }
}

template <class Head, class... Arguments>
constexpr auto make_node([[maybe_unused]] HeadData<Head> head, Arguments... arguments) {
  if constexpr ((std::is_same_v<Arguments, Invalid> || ...)) {
    return Invalid{};
  } else {
    return Node<Head, PieceOf<Arguments>...>{{}, tuple_of(piece(arguments)...), head};
  }
}

template <auto kind>
struct Kind;

/// Evaluates an operator on constants. On integers, `+ - *` wrap, and `/ %` floor and give 0 for a
/// divisor of 0.
template <Operator kind>
struct Arithmetic {
  static constexpr bool is_operator = true;

  template <class A>
  constexpr auto operator()(const A& a) const {
    if constexpr (kind == Operator::logical_not) {
      return !number_as<bool>(a);
    } else if constexpr (kind == Operator::bit_not) {
      return ~a;
    } else if constexpr (std::is_integral_v<A>) {
      return static_cast<A>(0 - static_cast<std::uint64_t>(a));
    } else {
      return -a;
    }
  }

  template <class A, class B>
  constexpr auto operator()(const A& a, const B& b) const {
    using enum Operator;
    constexpr bool is_arithmetic = is_any_of(kind, add, sub, mul, div, mod);
    if constexpr (is_arithmetic && std::is_integral_v<A> && std::is_integral_v<B>) {
      return static_cast<std::common_type_t<A, B>>(on_integers(a, b));
    } else if constexpr ((kind == div || kind == mod) &&
                         (std::is_same_v<A, Numeric> || std::is_same_v<B, Numeric>)) {
      return kind == div ? floor_div(a, b) : floor_mod(a, b);
    } else {
      if constexpr (kind == add) return a + b;
      if constexpr (kind == sub) return a - b;
      if constexpr (kind == mul) return a * b;
      if constexpr (kind == div) return a / b;
      if constexpr (kind == mod) return a % b;
      if constexpr (kind == eq) return a == b;
      if constexpr (kind == ne) return a != b;
      if constexpr (kind == lt) return a < b;
      if constexpr (kind == le) return a <= b;
      if constexpr (kind == gt) return a > b;
      if constexpr (kind == ge) return a >= b;
      if constexpr (kind == logical_and) return number_as<bool>(a) && number_as<bool>(b);
      if constexpr (kind == logical_or) return number_as<bool>(a) || number_as<bool>(b);
      if constexpr (kind == bit_and) return a & b;
      if constexpr (kind == bit_or) return a | b;
      if constexpr (kind == bit_xor) return a ^ b;
    }
  }

 private:
  static constexpr std::uint64_t on_integers(std::int64_t a, std::int64_t b) {
    const auto left = static_cast<std::uint64_t>(a), right = static_cast<std::uint64_t>(b);
    if (kind == Operator::add) return left + right;
    if (kind == Operator::sub) return left - right;
    if (kind == Operator::mul) return left * right;
    if (b == 0 || b == -1) return kind == Operator::div ? left * right : 0;
    const bool rounded_up = a % b != 0 && (a < 0) != (b < 0);
    return kind == Operator::div ? a / b - (rounded_up ? 1 : 0) : a % b + (rounded_up ? b : 0);
  }
};

template <Operator kind, class... Arguments>
constexpr auto make_operator(Arguments... arguments) {
  if constexpr ((PieceOf<Arguments>::computed && ...)) {
    return Computation<Arithmetic<kind>, PieceOf<Arguments>...>{
        {}, {}, tuple_of(piece(arguments)...)};
  } else {
    return make_node<Kind<kind>>({}, arguments...);
  }
}

#define GRAFT_DETAIL_OPERATOR(symbol, kind)     \
  template <class A, class B>                   \
    requires(IsPiece<A> || IsPiece<B>)          \
  constexpr auto operator symbol(A a, B b) {    \
    return make_operator<Operator::kind>(a, b); \
  }
GRAFT_DETAIL_OPERATOR(+, add)
GRAFT_DETAIL_OPERATOR(-, sub)
GRAFT_DETAIL_OPERATOR(*, mul)
GRAFT_DETAIL_OPERATOR(/, div)
GRAFT_DETAIL_OPERATOR(%, mod)
GRAFT_DETAIL_OPERATOR(==, eq)
GRAFT_DETAIL_OPERATOR(!=, ne)
GRAFT_DETAIL_OPERATOR(<, lt)
GRAFT_DETAIL_OPERATOR(<=, le)
GRAFT_DETAIL_OPERATOR(>, gt)
GRAFT_DETAIL_OPERATOR(>=, ge)
GRAFT_DETAIL_OPERATOR(&&, logical_and)
GRAFT_DETAIL_OPERATOR(||, logical_or)
GRAFT_DETAIL_OPERATOR(&, bit_and)
GRAFT_DETAIL_OPERATOR(|, bit_or)
GRAFT_DETAIL_OPERATOR(^, bit_xor)
#undef GRAFT_DETAIL_OPERATOR

template <IsPiece A>
constexpr auto operator-(A a) {
  return make_operator<Operator::negate>(a);
}
template <IsPiece A>
constexpr auto operator~(A a) {
  return make_operator<Operator::bit_not>(a);
}
template <IsPiece A>
constexpr auto operator!(A a) {
  return make_operator<Operator::logical_not>(a);
}

template <class T>
inline constexpr bool is_node = false;
template <class Head, class... Arguments>
inline constexpr bool is_node<Node<Head, Arguments...>> = true;

/// Whether the piece has a constant for which no enclosing op declares `using Constant`.
template <class P>
inline constexpr bool lacks_constant_op = false;
/// Whether the node is an op that does not declare `using Constant`.
template <class P>
inline constexpr bool names_no_constant_op = false;

}  // namespace detail::syntax

namespace variables {
/// `x` to `v` each bind a term, or an attribute where the op has one.
inline constexpr detail::syntax::Variable<0> x;
inline constexpr detail::syntax::Variable<1> y;
inline constexpr detail::syntax::Variable<2> z;
inline constexpr detail::syntax::Variable<3> w;
inline constexpr detail::syntax::Variable<4> u;
inline constexpr detail::syntax::Variable<5> v;
/// `c` to `c4` each bind the value of a constant, or an attribute. Operators on them compute a
/// value when the rule applies, and build no op.
inline constexpr detail::syntax::Variable<8, true> c;
inline constexpr detail::syntax::Variable<9, true> c1;
inline constexpr detail::syntax::Variable<10, true> c2;
inline constexpr detail::syntax::Variable<11, true> c3;
inline constexpr detail::syntax::Variable<12, true> c4;
/// Matches anything.
inline constexpr detail::syntax::Wildcard _;
}  // namespace variables

/// Matches or builds a constant of that value. Where a term is expected, a bare number or `c` means
/// the same. In a replacement it takes the type of its last sibling term, or else of what is being
/// replaced.
template <class T>
constexpr auto constant(T value) {
  if constexpr (detail::syntax::PieceOf<T>::computed) {
    return detail::syntax::piece(value);
  } else {
    return detail::syntax::Constant<T>{{}, value};
  }
}

/// In a replacement, builds a constant with the type of the term `like`.
template <class T, detail::syntax::IsPiece Like>
constexpr auto constant(T value, Like like) {
  return detail::syntax::ConstantLike<detail::syntax::PieceOf<T>, Like>{
      {}, detail::syntax::piece(value), like};
}

/// In a replacement or a condition, calls `function(arguments...)` on what the variables are bound
/// to.
template <class F, class... Arguments>
constexpr auto compute(F function, Arguments... arguments) {
  return detail::syntax::Computation<F, detail::syntax::PieceOf<Arguments>...>{
      {}, function, detail::tuple_of(detail::syntax::piece(arguments)...)};
}

/// Matches `pattern`, and binds `variable` to the whole of it.
template <int Id, detail::syntax::IsPiece Inner>
constexpr auto named(detail::syntax::Variable<Id> /*variable*/, Inner pattern) {
  return detail::syntax::Named<detail::syntax::Variable<Id>, Inner>{{}, pattern};
}

namespace detail {

template <class From, class To, class Condition = syntax::Literal<std::true_type>>
struct Rule {
  std::string_view name;
  From from;
  To to;
  Condition condition;
  int priority = 1;

  /// Adds a condition: `when(c > 0)`, or `when(function, x, c)`.
  template <class First, class... Arguments>
  constexpr auto when(First first, Arguments... arguments) const {
    if constexpr (!syntax::IsPiece<First>) {
      return when(compute(first, arguments...));
    } else {
      constexpr bool bound = (First::variables & ~From::variables) == 0;
      static_assert(bound, "graft: the condition uses a variable that the pattern never binds");
      static_assert(First::computed, "graft: to test a term, write `when(function, x)`");
      if constexpr (bound && First::computed) {
        const auto both = condition && first;
        return Rule<From, To, std::remove_const_t<decltype(both)>>{name, from, to, both, priority};
      } else {
        return syntax::Invalid{};
      }
    }
  }

  /// Sets the priority. Of the patterns that match, the one of highest benefit is applied, and the
  /// first declared wins a tie.
  constexpr Rule benefit(int value) const { return {name, from, to, condition, value}; }
};

}  // namespace detail

/// Makes a rule that replaces what matches `from` by `to`. On the result, `.when(c > 0)` or
/// `.when(function, x, c)` adds a condition, and `.benefit(2)` raises the priority. `name` must
/// outlive the rule.
template <class From, class To>
constexpr auto rule(std::string_view name, From from, To to) {
  using Replacement = detail::syntax::PieceOf<To>;
  if constexpr (std::is_same_v<From, detail::syntax::Invalid> ||
                std::is_same_v<To, detail::syntax::Invalid>) {
    return detail::syntax::Invalid{};
  } else if constexpr (!detail::syntax::is_node<From>) {
    static_assert(detail::syntax::is_node<From>, "graft: a rule's pattern must be an op or a node");
    return detail::syntax::Invalid{};
  } else {
    constexpr std::uint32_t bound = From::variables & ~detail::syntax::Wildcard::variables;
    constexpr bool closed = (Replacement::variables & ~bound) == 0;
    static_assert(closed, "graft: the replacement uses a variable that the pattern never binds");
    constexpr bool constants_known =
        !detail::syntax::lacks_constant_op<From> &&
        !(detail::syntax::names_no_constant_op<From> &&
          (!detail::syntax::IsPiece<To> || detail::syntax::lacks_constant_op<Replacement>));
    static_assert(constants_known,
                  "graft: for a constant in a rule, give the op `using Constant = ...;`");
    if constexpr (closed && constants_known) {
      return detail::Rule<From, Replacement>{name, from, detail::syntax::piece(to), {}};
    } else {
      return detail::syntax::Invalid{};
    }
  }
}

}  // namespace graft
