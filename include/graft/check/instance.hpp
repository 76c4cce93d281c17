// A function under construction, on which `check_rules` will try a rewrite; and how a rule's
// pattern becomes one.
#pragma once

#include <graft/check/search.hpp>
#include <graft/rewrite.hpp>
#include <map>

namespace graft {

/// What a RuleExample builds with. Its ops go at `builder`, and all that varies comes from
/// `choices`.
class Instance {
 public:
  Instance(PatternRewriter& builder, Choices& choices, std::span<const Type> types, Type usual)
      : builder(builder), choices(choices), types_(types), usual_(usual) {}

  PatternRewriter& builder;
  Choices& choices;

  /// One of the semantics' types: mostly the same throughout the instance, so that ops fit.
  Type type() { return choices.below(5) < 4 ? usual_ : choices.one_of(types_); }
  /// A new argument of the function.
  Value input(Type type) { return builder.insertion_point().block.add_argument(type); }

 private:
  std::span<const Type> types_;
  Type usual_;
};

namespace detail {
/// 0 unless it is a built-in integer or float.
inline unsigned scalar_width(Type type) {
  if (const auto* integer = type.as<IntegerType>()) return integer->width;
  if (const auto* real = type.as<FloatType>()) return real->width;
  return 0;
}
}  // namespace detail

namespace detail::syntax {

/// Builds ops that a pattern may match. A part that cannot be built is null, and so is all above
/// it.
class Instantiator {
 public:
  /// Results that nothing else gives a type take that of `like`.
  Instantiator(Instance& instance, Operation like) : instance_(instance), like_(like) {}

  /// C is the constant op in force.
  template <class C, bool swaps, class Own, class... Arguments>
  Operation op(const Node<PlainHead<swaps, Own>, Arguments...>& node) {
    return boost::hana::unpack(node.arguments, [&](const Arguments&... arguments) {
      Value operands[]{term<Nearest<C, Own>>(arguments)...};
      if (swaps && instance_.choices.below(2) == 1)
        std::reverse(std::begin(operands), std::end(operands));
      const Value result = node.head.create(instance_.builder, like_, operands);
      return result ? result.defining_op() : Operation();
    });
  }
  template <class C, class T, std::size_t Index, class... Arguments>
  Operation op(const Node<OpHead<T, Index>, Arguments...>& node) {
    return fields<Nearest<C, ConstantOf<T>>, T>(node, std::index_sequence_for<Arguments...>{});
  }

 private:
  template <class Outer, class Own>
  using Nearest = std::conditional_t<std::is_void_v<Own>, Outer, Own>;

  template <class Head>
  static constexpr std::size_t result_index(HeadData<Head>) {
    return 0;
  }
  template <class T, std::size_t Index>
  static constexpr std::size_t result_index(HeadData<OpHead<T, Index>>) {
    return Index;
  }

  template <class C, class T, class N, std::size_t... I>
  Operation fields(const N& node, std::index_sequence<I...> indices) {
    const boost::hana::basic_tuple<decltype(field<C, FieldAt<T, I>>(
        boost::hana::at_c<I>(node.arguments)))...>
        parts{field<C, FieldAt<T, I>>(boost::hana::at_c<I>(node.arguments))...};
    OpTerms<C> terms{instance_.builder, like_};
    return OpHead<T>::create(terms, indices, boost::hana::at_c<I>(parts)...);
  }

  template <class C, class F, class P>
  auto field(const P& piece) {
    if constexpr (std::is_base_of_v<Value, F>) {
      return term<C>(piece);
    } else if constexpr (std::is_base_of_v<ValueRange, F>) {
      std::vector<Value> values(1 + instance_.choices.below(3));
      for (Value& value : values) value = instance_.input(instance_.type());
      return Operands<>(values);
    } else {
      return number<F>(piece);
    }
  }

  template <class V, class P>
  V number([[maybe_unused]] const P& piece, [[maybe_unused]] unsigned width = 0) {
    if constexpr (requires { piece.value; }) {
      return static_cast<V>(piece.value);
    } else if constexpr (requires { piece.inner; }) {
      return number<V>(piece.inner, width);
    } else if constexpr (requires { P::id; }) {
      return repeatable<V>(P::id, width);
    } else {
      return instance_.choices.edge_value<V>(width);
    }
  }

  /// The same choices are made again for a variable that comes a second time.
  template <class V>
  V repeatable(int id, unsigned width) {
    const auto [known, is_new] = numbers_.try_emplace(id);
    if (!is_new) return Choices::replay(known->second).template edge_value<V>(width);
    const std::vector<std::size_t>& made = instance_.choices.impl().made;
    const std::size_t before = made.size();
    V value = instance_.choices.edge_value<V>(width);
    known->second.assign(made.data() + before, made.data() + made.size());
    return value;
  }

  template <class C, class P>
  Value term(const P& piece) {
    if constexpr (is_node<P>) {
      const Operation made = op<C>(piece);
      const std::size_t index = result_index(piece.head);
      return made && index < made.num_results() ? made.result(index) : Value();
    } else if constexpr (P::computed) {
      const Type type = instance_.type();
      const auto value = number<ConstantValue<C>>(piece, scalar_width(type));
      return create_constant<C>(instance_.builder, type, value);
    } else if constexpr (std::is_same_v<P, Wildcard>) {
      return instance_.input(instance_.type());
    } else if constexpr (requires { P::id; }) {
      Value& value = values_[P::id];
      return value = value ? value : instance_.input(instance_.type());
    } else {
      return named_term<C>(piece);
    }
  }
  template <class C, class Name, class Inner>
  Value named_term(const Named<Name, Inner>& piece) {
    return values_[Name::id] = term<C>(piece.inner);
  }

  Instance& instance_;
  Operation like_;
  std::array<Value, 32> values_{};
  std::map<int, std::vector<std::size_t>> numbers_;
};

}  // namespace detail::syntax
}  // namespace graft
