// Static pipelines of scope passes beside traversals written by hand, on a plain tree.
#include <benchmark/benchmark.h>

#include <graft/pass/scope.hpp>
#include <map>
#include <random>

namespace {

struct Term {
  unsigned kind;
  std::vector<Term> operands{};
};
struct Statement;
using Statements = std::vector<Statement>;
struct Statement {
  unsigned kind;
  std::vector<Term> terms{};
  std::vector<Statements> bodies{};
};

struct Tree {
  using Func = std::vector<Statements>;
  using Block = Statements;
  using Stmt = Statement;
  using Expr = Term;
  static Func& blocks(Func& func) { return func; }
  static Block& statements(Block& block) { return block; }
  static Func& blocks(Stmt& stmt) { return stmt.bodies; }
  static auto& expressions(Stmt& stmt) { return stmt.terms; }
  static auto& operands(Expr& expr) { return expr.operands; }
};

Term make_term(std::mt19937& random, int depth) {
  Term term{static_cast<unsigned>(random() % 16)};
  for (std::size_t n = depth == 0 ? 0 : random() % 3; n > 0; --n)
    term.operands.push_back(make_term(random, depth - 1));
  return term;
}

Statements make_statements(std::mt19937& random, std::int64_t count) {
  Statements block;
  while (count > 0) {
    Statement& stmt =
        block.emplace_back(Statement{static_cast<unsigned>(random() % 16), {make_term(random, 3)}});
    const std::int64_t inside = random() % 8 == 0 ? std::min<std::int64_t>(count - 1, 10) : 0;
    if (inside > 0) stmt.bodies.push_back(make_statements(random, inside));
    count -= 1 + inside;
  }
  return block;
}

template <class Visit>
void visit_statements(Statements& block, const Visit& visit) {
  for (Statement& stmt : block) {
    for (Statements& body : stmt.bodies) visit_statements(body, visit);
    visit(stmt);
  }
}
template <class Visit>
void visit_term(Term& term, const Visit& visit) {
  for (Term& operand : term.operands) visit_term(operand, visit);
  visit(term);
}

/// All cases walk one tree: a second would lie in the heap that the first left scattered.
Tree::Func& tree_of(std::int64_t statements) {
  static std::map<std::int64_t, Tree::Func> trees;
  Tree::Func& func = trees[statements];
  std::mt19937 random(1);
  if (func.empty()) func.push_back(make_statements(random, statements));
  return func;
}

template <class Walk>
void time_walk(benchmark::State& state, const Walk& walk) {
  Tree::Func& func = tree_of(state.range(0));
  std::uint64_t found = 0;
  const auto count = [&found](unsigned kind) {
    return [&found, kind](auto& node) { found += node.kind == kind ? 1 : 0; };
  };
  for ([[maybe_unused]] auto _ : state) walk(func, count);
  benchmark::DoNotOptimize(found);
}

void stmt_by_hand(benchmark::State& state) {
  time_walk(state, [](Tree::Func& func, auto count) { visit_statements(func[0], count(1)); });
}
void stmt_pass(benchmark::State& state) {
  time_walk(state, [](Tree::Func& func, auto count) {
    (void)graft::each_stmt(count(1)).template run<Tree>(func);
  });
}
void expr_by_hand(benchmark::State& state) {
  time_walk(state, [](Tree::Func& func, auto count) {
    visit_statements(func[0], [&](Statement& stmt) {
      for (Term& term : stmt.terms) visit_term(term, count(1));
    });
  });
}
void expr_pass(benchmark::State& state) {
  time_walk(state, [](Tree::Func& func, auto count) {
    (void)graft::each_expr(count(1)).template run<Tree>(func);
  });
}
void eight_expr_by_hand(benchmark::State& state) {
  time_walk(state, [](Tree::Func& func, auto count) {
    const auto together = [](auto... each) { return [=](Term& term) { (each(term), ...); }; };
    const auto all =
        together(count(1), count(2), count(3), count(4), count(5), count(6), count(7), count(8));
    visit_statements(func[0], [&](Statement& stmt) {
      for (Term& term : stmt.terms) visit_term(term, all);
    });
  });
}
void eight_expr_passes(benchmark::State& state) {
  time_walk(state, [](Tree::Func& func, auto count) {
    (void)graft::each_expr(count(1), count(2), count(3), count(4), count(5), count(6), count(7),
                           count(8))
        .template run<Tree>(func);
  });
}

BENCHMARK(stmt_by_hand)->Arg(1000)->Arg(100000);
BENCHMARK(stmt_pass)->Arg(1000)->Arg(100000);
BENCHMARK(expr_by_hand)->Arg(1000)->Arg(100000);
BENCHMARK(expr_pass)->Arg(1000)->Arg(100000);
BENCHMARK(eight_expr_by_hand)->Arg(1000)->Arg(100000);
BENCHMARK(eight_expr_passes)->Arg(1000)->Arg(100000);

}  // namespace
