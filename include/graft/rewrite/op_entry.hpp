// Makes the table entry of a rule on SSA ops: the function that applies the rule, and the guard
// that lets a driver skip it.
#pragma once

#include <graft/rewrite/match.hpp>
#include <graft/rewrite/rewriter.hpp>
#include <graft/rewrite/table.hpp>

namespace graft::detail::syntax {

/// Adapts match.hpp to SSA values. `C` is the constant op that the nearest enclosing op declares
/// with `using Constant`, or void.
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
  /// Creates a constant with the type of `like`, or of the root's result if `like` is null.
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

template <class... Arguments>
inline constexpr bool starts_with_repeat = false;
template <int Id, class... Rest>
inline constexpr bool starts_with_repeat<Variable<Id>, Variable<Id>, Rest...> = true;

template <class R, class Terms, class Env>
LogicalResult replace_root(const R& rule, Terms& terms, const Env& env);

/// Matches the rule `R` at `root`, checks its condition, and replaces the op.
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

/// Reads the integer that a constant holds. Returns false if `value` is not a constant.
template <class C>
bool read_key(Value value, std::int64_t& key) {
  const std::optional<std::int64_t> read = constant_value<C>(value);
  key = read.value_or(0);
  return read.has_value();
}

/// Returns the id of the op that the node matches, or 0 if its head has none.
template <class Head, class... Arguments>
constexpr std::uint64_t id_in(const Node<Head, Arguments...>& node) {
  if constexpr (requires { Head::id(node.head); }) return Head::id(node.head);
  return 0;
}

// Offers one argument of the root as the entry's guard. An integer literal is the most selective
// test, so it is preferred.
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

/// Makes a rule's table entry. It has a guard only if the operands' positions are `fixed`.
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

}  // namespace graft::detail::syntax
