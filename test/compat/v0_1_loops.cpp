// The scope passes, and rules on expression trees.
#include <doctest/doctest.h>

#include <graft/check/term_rules.hpp>
#include <graft/loop/optimize.hpp>
#include <graft/loop/parse.hpp>

namespace v0_1_loops {

using namespace graft::loop;
using graft::Operator;

TEST_CASE("0.1: scope passes") {
  ParseError error;
  Func func = std::move(parse_funcs(R"(kernel f {
    size n
    output y: i64[n]
    for i < n {
      if lt(i, 3) { y[i] = cast<i64>(i) } else { y[i] = 0:i64 }
    }
  })",
                                    error)
                            .value()
                            .front());

  struct Rename : FuncPass {
    graft::LogicalResult run(Func& f) override { return f.name = "g", graft::success(); }
  };
  int blocks = 0, statements = 0, expressions = 0;
  const auto on_block = [&](Block&) { ++blocks; };
  const auto on_stmt = [&](Stmt&) { ++statements; };
  const auto on_expr = [&](Expr&) { return ++expressions, graft::success(); };
  CHECK(succeeded(FuncPassManager().add(Rename()).run(func)));
  CHECK(succeeded(BlockPassManager().add(on_block).run(func)));
  CHECK(succeeded(StmtPassManager().add(on_stmt).run(func.body)));
  CHECK(succeeded(ExprPassManager().add(on_expr).run(func)));
  auto passes =
      graft::pipeline(graft::each_func([](Func& f) { f.name += "h"; }), graft::each_block(on_block),
                      graft::each_stmt(on_stmt), graft::each_expr(on_expr));
  CHECK(succeeded(passes.run<IR>(func)));
  CHECK((func.name == "gh" && blocks == 8 && statements == 8 && expressions > 0));
}

/// Sums of numbers and variables, as a list in prefix order.
struct Terms {
  struct Token {
    char kind;
    std::int64_t value;
    bool operator==(const Token&) const = default;
  };
  using Term = std::vector<Token>;

  static bool is(const Term& term, Operator kind) {
    return kind == Operator::add && term[0].kind == '+';
  }
  static Term operand(const Term& term, std::size_t i) {
    const auto middle = term.begin() + 1 + term[0].value;
    return i == 0 ? Term(term.begin() + 1, middle) : Term(middle, term.end());
  }
  static std::optional<std::int64_t> constant(const Term& term) {
    return term[0].kind == 'c' ? std::optional(term[0].value) : std::nullopt;
  }
  static Term make(Operator, std::span<const Term> parts) {
    Term term{{'+', std::ssize(parts[0])}};
    for (const Term& part : parts) term.insert(term.end(), part.begin(), part.end());
    return term;
  }
  static Term make_constant(const Term&, std::int64_t value) { return {{'c', value}}; }
  static constexpr bool commutative(Operator) { return true; }
};

struct SumSemantics {
  graft::Choices& choices;
  explicit SumSemantics(graft::Choices& choices) : choices(choices) {}
  Terms::Term variable() { return {{'v', choices.edge_value<std::int64_t>()}}; }
  static std::optional<std::string> evaluate(const Terms::Term& term) { return describe(term); }
  static std::string describe(const Terms::Term& term) {
    std::uint64_t total = 0;
    for (const auto& [kind, value] : term) total += kind == '+' ? 0 : value;
    return std::to_string(total);
  }
};

TEST_CASE("0.1: rules on trees") {
  using namespace graft::variables;
  constexpr auto rules = graft::patterns(graft::rule("zero", x + 0, x),
                                         graft::rule("one", graft::node<Operator::add>(x, 1), x));
  Terms terms;
  const Terms::Term sum{{'+', 1}, {'c', 0}, {'v', 5}};
  CHECK(graft::rewrite_term(rules, terms, sum) == Terms::Term{{'v', 5}});
  CHECK(graft::check_term_rules<SumSemantics>(rules, terms).str().starts_with("'one' is wrong"));
}

}  // namespace v0_1_loops
