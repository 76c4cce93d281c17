// Rules on expression trees that are not SSA ops. An adaptor describes the tree, and nothing from
// ir/ is needed.
//
//   struct MyTerms {
//     using Term = Expr;                                   // cheap to copy, and == is equality
//     bool is(Expr, Operator) const;                       // one overload per enum used as a kind
//     Expr operand(Expr, std::size_t) const;
//     std::optional<std::int64_t> constant(Expr) const;    // any value type
//     Expr make(Operator, std::span<const Expr>);
//     Expr make_constant(Expr like, std::int64_t);
//     static constexpr bool commutative(Operator);
//   };
//   constexpr auto rules = patterns(rule("add-zero", x + 0, x),
//                                   rule("max-self", node<Kind::max>(x, x), x));
//   if (std::optional<Expr> simpler = rewrite_term(rules, terms, expr)) ...
#pragma once

#include <graft/rewrite/functions.hpp>
#include <graft/rewrite/match.hpp>
#include <graft/rewrite/table.hpp>
#include <optional>
#include <span>

namespace graft {
namespace detail::syntax {

/// Adapts match.hpp to the user's expression trees.
template <class Adaptor>
struct TreeTerms {
  using Term = typename Adaptor::Term;
  Adaptor& adaptor;
  const Term& root;

  auto constant(const Term& term) const { return adaptor.constant(term); }
  template <class T>
  Term make_constant(const Term& like, const T& value) const {
    return adaptor.make_constant(like, value);
  }
  Term use(const Term& term) const { return term; }
  bool refuse(std::string_view) const { return false; }
};

template <auto kind>
struct Kind {
  template <class Terms, class Term, std::size_t... I, class Then>
  static bool take_apart(HeadData<Kind>, Terms& terms, const Term& term, std::index_sequence<I...>,
                         const Then& then) {
    static_assert(
        requires { terms.adaptor; }, "graft: among ops, write `op<Add>(x, y)` for `x + y`");
    auto& adaptor = terms.adaptor;
    if (!adaptor.is(term, kind)) return false;
    constexpr bool swaps =
        sizeof...(I) == 2 && std::remove_reference_t<decltype(adaptor)>::commutative(kind);
    for (std::size_t flip = 0; flip <= (swaps ? 1 : 0); ++flip) {
      if (then(terms, Term(adaptor.operand(term, I ^ flip))...)) return true;
    }
    return false;
  }

  template <class Terms, class... Parts>
  static auto build(HeadData<Kind>, Terms& terms, const Parts&... parts) {
    using Term = typename Terms::Term;
    const Term like = last_term<Terms>(terms.root, parts...);
    const std::array<Term, sizeof...(Parts)> operands{as_term(terms, parts, like)...};
    return Term(terms.adaptor.make(kind, std::span<const Term>(operands)));
  }

  // All rules share the root 0, since only the adaptor can tell a term's kind.
  template <class R>
  static constexpr PatternEntry entry(const R& rule) {
    return {rule.name, rule.priority};
  }
};

template <class R, class Adaptor>
bool apply_to_term(const void* erased, Adaptor& adaptor, const typename Adaptor::Term& term,
                   std::optional<typename Adaptor::Term>& result) {
  const R& rule = *static_cast<const R*>(erased);
  TreeTerms<Adaptor> terms{adaptor, term};
  return match(terms, rule.from, term, NoBindings{}, [&](const auto& env) {
    if (!holds(rule.condition, env)) return false;
    result = as_term(terms, build(terms, rule.to, env), term);
    return true;
  });
}

}  // namespace detail::syntax

/// Matches or builds a node of a kind that has no C++ operator. `kind` is a value of any enum.
template <auto kind, class... Arguments>
constexpr auto node(Arguments... arguments) {
  return detail::syntax::make_node<detail::syntax::Kind<kind>>({}, arguments...);
}

/// Applies the rule of highest benefit that matches at the root of `term`, and stores its name in
/// `applied`. Returns the new term, or `nullopt` if no rule matches.
template <class... Rules, class Adaptor>
std::optional<typename Adaptor::Term> rewrite_term(const PatternTable<Rules...>& table,
                                                   Adaptor& adaptor,
                                                   const typename Adaptor::Term& term,
                                                   std::string_view* applied = nullptr) {
  static constexpr std::array apply{&detail::syntax::apply_to_term<Rules, Adaptor>...};
  const auto rules = boost::hana::unpack(table.patterns, [](const Rules&... rule) {
    return std::array<const void*, sizeof...(Rules)>{&rule...};
  });
  std::optional<typename Adaptor::Term> result;
  for (const detail::PatternEntry& entry : table.entries) {
    if (!apply[entry.index](rules[entry.index], adaptor, term, result)) continue;
    if (applied != nullptr) *applied = entry.name;
    break;
  }
  return result;
}

}  // namespace graft
