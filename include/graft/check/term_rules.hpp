// Tests rules on expression trees, as rules.hpp tests rules on ops.
//
//   const RuleReport report = check_term_rules<MySemantics>(rules, adaptor);
//
// A `Semantics` is made for each instance:
//   explicit Semantics(Choices&)
//   Term variable()                              a new one, whose value it draws from
//                                                `Choices::edge_value` and remembers
//   std::optional<std::string> evaluate(Term)    nothing if the term is ill-typed or undefined
//   std::string describe(Term)
#pragma once

#include <graft/check/search.hpp>
#include <graft/rewrite/term_rules.hpp>
#include <map>

namespace graft {
namespace detail::syntax {

/// Adds the literals in a piece of a rule to `constants`.
template <class P>
void add_literals([[maybe_unused]] const P& piece, [[maybe_unused]] Constants& constants) {
  if constexpr (requires { piece.arguments; }) {
    boost::hana::unpack(piece.arguments,
                        [&](const auto&... each) { (add_literals(each, constants), ...); });
  } else if constexpr (requires { piece.inner; }) {
    add_literals(piece.inner, constants);
  } else if constexpr (requires { piece.like; }) {
    add_literals(piece.value, constants);
  } else if constexpr (requires { piece.value; }) {
    constants.add(piece.value);
  }
}

/// Builds one instance of a rule's pattern, rewrites it, and compares the two sides.
template <class Semantics, class Adaptor>
class TermTrial {
  using Term = typename Adaptor::Term;
  using Held =
      typename decltype(std::declval<Adaptor&>().constant(std::declval<Term>()))::value_type;
  using Number = std::conditional_t<std::is_same_v<Held, Numeric>, double, Held>;

 public:
  TermTrial(Adaptor& adaptor, Choices& choices)
      : adaptor_(adaptor), choices_(choices), semantics_(choices) {}

  template <class R>
  Trial run(const R& rule) {
    const Term before = term(rule.from);
    const std::optional<std::string> expected = semantics_.evaluate(before);
    std::optional<Term> after;
    if (!expected || !apply_to_term<R>(&rule, adaptor_, before, after)) return {};
    Trial trial{{std::string(rule.name)}};
    const std::optional<std::string> actual = semantics_.evaluate(*after);
    if (choices_.impl().pinned.empty()) {
      trial.constants = numbers_in(semantics_.describe(before) + ' ' + semantics_.describe(*after));
      for (const auto& [id, number] : numbers_) trial.constants.add(number);
      trial.shape = std::to_string(choices_.impl().shape);
    }
    if (actual == expected) return trial;
    std::string& text = trial.counter_example;
    text = semantics_.describe(before) + " is " + *expected + ", but " +
           semantics_.describe(*after) + " is " + actual.value_or("undefined");
    for (const auto& [id, variable] : variables_)
      text += "; " + semantics_.describe(variable) + " = " +
              semantics_.evaluate(variable).value_or("?");
    text += '\n';
    return trial;
  }

 private:
  template <auto kind, class... Arguments>
  Term term(const Node<Kind<kind>, Arguments...>& node) {
    return boost::hana::unpack(node.arguments, [&](const Arguments&... arguments) {
      const std::array<Term, sizeof...(Arguments)> operands{term(arguments)...};
      return Term(adaptor_.make(kind, std::span<const Term>(operands)));
    });
  }
  template <class Name, class Inner>
  Term term(const Named<Name, Inner>& piece) {
    return named_.insert_or_assign(Name::id, term(piece.inner)).first->second;
  }
  template <class P>
  Term term([[maybe_unused]] const P& piece) {
    if constexpr (P::computed) {
      const Term like = variables_.empty() ? semantics_.variable() : variables_.begin()->second;
      return adaptor_.make_constant(like, number(piece));
    } else if constexpr (requires { P::id; }) {
      return named_.contains(P::id) ? named_.at(P::id) : variable(P::id);
    } else {
      return variable(-1 - static_cast<int>(variables_.size()));
    }
  }

  Term variable(int id) {
    if (!variables_.contains(id)) variables_.emplace(id, semantics_.variable());
    return variables_.at(id);
  }

  template <class P>
  Number number([[maybe_unused]] const P& piece) {
    if constexpr (requires { piece.value; }) {
      return static_cast<Number>(piece.value);
    } else if constexpr (requires { piece.inner; }) {
      return number(piece.inner);
    } else if constexpr (requires { P::id; }) {
      if (!numbers_.contains(P::id)) numbers_.emplace(P::id, choices_.edge_value<Number>());
      return numbers_.at(P::id);
    } else {
      return choices_.edge_value<Number>();
    }
  }

  Adaptor& adaptor_;
  Choices& choices_;
  Semantics semantics_;
  std::map<int, Term> variables_, named_;
  std::map<int, Number> numbers_;
};

}  // namespace detail::syntax

/// Tests each rule alone on instances of its own pattern. `adaptor` is as for `rewrite_term`.
template <class Semantics, class... Rules, class Adaptor>
RuleReport check_term_rules(const PatternTable<Rules...>& table, Adaptor adaptor,
                            const CheckOptions& options = {}) {
  RuleReport report;
  const auto check = [&](const auto& rule) {
    report.unchecked.emplace_back(rule.name);
    const auto run = [&](Choices& choices) {
      return detail::syntax::TermTrial<Semantics, Adaptor>(adaptor, choices).run(rule);
    };
    detail::Constants literals;
    detail::syntax::add_literals(rule.from, literals);
    detail::syntax::add_literals(rule.condition, literals);
    detail::syntax::add_literals(rule.to, literals);
    detail::search(run, options, report, literals);
  };
  boost::hana::unpack(table.patterns, [&](const Rules&... rule) { (check(rule), ...); });
  return report;
}

}  // namespace graft
