// Rules on SSA ops. `op<T>(...)` takes one argument for each of T's leading fields, in their order:
// every operand, and as many attributes as matter. An attribute that is left out matches anything,
// and is built with its default.
//
//   rule("add-zero", op<Add>(x, 0), x):    %s = add %a, 0; use %s    =>    use %a
#pragma once

#include <graft/rewrite/op_heads.hpp>

namespace graft {
namespace detail::syntax {

template <class P>
inline constexpr bool is_tree_node = false;
template <auto kind, class... Arguments>
inline constexpr bool is_tree_node<Node<Kind<kind>, Arguments...>> = true;

/// The head of `results(...)`. A constant takes the type of the result that it replaces.
struct SeveralResults {
  template <class Terms, class... Parts>
  static auto build(HeadData<SeveralResults>, Terms& terms, const Parts&... parts) {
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
  static Operation build(HeadData<WholeOp>, Terms& terms, const Parts&... parts) {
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

/// Whether the first `arguments` fields include every operand, and only operands and attributes.
constexpr bool covers_operands(const OpDescriptor& op, std::size_t arguments) {
  const std::span<const FieldInfo> fields = op.fields;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const bool operand = fields[i].kind == FieldKind::operand;
    if (i < arguments ? !operand && fields[i].kind != FieldKind::attribute : operand) return false;
  }
  return arguments <= fields.size();
}

}  // namespace detail::syntax

/// In a pattern, matches a T whose leading fields match `arguments`; in a replacement, builds one.
template <class T, class... Arguments>
constexpr auto op(Arguments... arguments) {
  if constexpr (!DeclaredOp<T>) {
    static_assert(DeclaredOp<T>, "graft: op<T> needs a T with `static constexpr OpSpec spec`");
    return detail::syntax::Invalid{};
  } else if constexpr (!detail::check_op<T>()) {
    return detail::syntax::Invalid{};
  } else if constexpr ((detail::syntax::is_tree_node<Arguments> || ...)) {
    static_assert(!DeclaredOp<T>, "graft: among ops, write `op<Add>(x, y)` for `x + y`");
    return detail::syntax::Invalid{};
  } else if constexpr (!detail::syntax::covers_operands(detail::op_descriptor<T>,
                                                        sizeof...(Arguments))) {
    static_assert(!DeclaredOp<T>,
                  "graft: give op<T>(...) one argument for each operand of T, and at most one for "
                  "each attribute");
    return detail::syntax::Invalid{};
  } else {
    constexpr const auto& plain =
        detail::syntax::plain_op<T, std::index_sequence_for<Arguments...>>;
    if constexpr (std::is_same_v<decltype(plain), const detail::syntax::PlainOp&>) {
      using Head = detail::syntax::PlainHead<has_any(T::spec.traits, commutative),
                                             detail::syntax::ConstantOf<T>>;
      return detail::syntax::make_node<Head>({plain}, arguments...);
    } else {
      return detail::syntax::make_node<detail::syntax::OpHead<T>>({}, arguments...);
    }
  }
}

/// Picks result number `Index` of an op that has several.
template <std::size_t Index, class T, class... Arguments>
constexpr auto result(detail::syntax::Node<detail::syntax::OpHead<T>, Arguments...> of) {
  return detail::syntax::Node<detail::syntax::OpHead<T, Index>, Arguments...>{{}, of.arguments};
}

/// Matches a variadic operand that has exactly these values, or builds one from them.
template <class... Arguments>
constexpr auto variadic(Arguments... arguments) {
  return detail::syntax::make_node<detail::syntax::SeveralOperands>({}, arguments...);
}

/// Lists one replacement for each result of the matched op.
template <class... Arguments>
constexpr auto results(Arguments... arguments) {
  return detail::syntax::make_node<detail::syntax::SeveralResults>({}, arguments...);
}

}  // namespace graft
