// The loop IR, the scope passes, and rules on expression trees.
#include <doctest/doctest.h>

#include <graft/check/term_rules.hpp>
#include <graft/loop/optimize.hpp>
#include <graft/loop/parse.hpp>

namespace v0_1_loops {

using namespace graft::loop;
using graft::ElementType;
using graft::Operator;
using graft::ReduceKind;
using graft::ScalarOp;

TEST_CASE("0.1: building and scheduling a loop function") {
  Func func{.name = "total", .strict_math = true};
  Pool& pool = *func.pool;
  const Type f32{.element = ElementType::f32, .is_index = false, .lanes = 1};
  const Expr n = func.add_size();
  const Expr x = func.add_buffer(Role::input, ElementType::f32, n);
  const Expr y = func.add_buffer(Role::output, ElementType::f32, index(pool, 1));
  const Expr i = make_axis("i", n);
  const Expr value = max(min(load(x, i), constant(pool, f32, 1)), cast(i, f32));
  const Expr sum = reduce(ReduceKind::sum, apply(ScalarOp::neg, Exprs{value}));
  CHECK((sum.kind() == Kind::reduce && sum.reduce_kind() == ReduceKind::sum &&
         sum[0].is(ScalarOp::neg)));
  CHECK((sum[0].op() == ScalarOp::neg && sum.operands().size() == 1 && &sum.pool() == &pool));
  CHECK(
      (value.uses(i) && value.variables().size() == 1 && !value.reads_state() && i.extent() == n));
  CHECK((i.role() == Role::axis && i.name() == "i0" && i.type() == index_type));
  CHECK((f32.with_lanes(4).scalar() == f32 && to_string(f32) == "f32" && to_string(i) == "i0"));
  CHECK((truth(pool, true) == constant_bits(pool, bool_type, 1) && less(i, n).bits() == 1));
  CHECK(select(equal(i, i), (i * 2 + 1) % 2, n).as_integer() == 1);
  CHECK(func.evaluate(n * 3 / 2 - 1, std::array<std::int64_t, 1>{4}) == 5);
  const Store total{.buffer = y,
                    .index = index(pool, 0),
                    .value = sum,
                    .guard = truth(pool, true),
                    .streaming = false};
  func.body.emplace_back(Space{.parallel = {}, .reduced = {i}, .stores = {total}});
  CHECK((func.buffers.size() == 2 && func.sizes.size() == 1 && func.locals.empty()));

  ParseError error{.offset = 0, .message = {}};
  auto copies = parse_funcs(to_string(func), error);
  schedule(copies.value().at(0), {});
  CHECK(copies->at(0).body.at(0).as<For>()->parallel);
  CHECK(succeeded(optimize(func, {.kind = graft::Target::Kind::cuda})));
  const For& blocks = *func.body.at(0).as<For>();
  CHECK((blocks.axis.role() == Role::axis && blocks.extent.type() == index_type));
}

TEST_CASE("0.1: scope passes") {
  Func func{.name = "f"};
  const Expr n = func.add_size();
  const Expr y = func.add_buffer(Role::output, ElementType::i64, n);
  const Expr state = declare_state(func.body, func.pool->declare("s", Role::size, index_type));
  for_range(func.body, "i", n, [&](Block& body, Expr i) {
    If branch(less(i, state));
    store(branch.then, y, i, let(branch.then, cast(i, y.type())));
    branch.otherwise = {Assign{.state = state, .value = i}, Call{.routine = "r", .arguments = {}}};
    body.emplace_back(std::move(branch));
  });
  CHECK((func.body[0].as<Let>()->variable == state &&
         IR::statements(IR::blocks(func)[0]).size() == 2));

  struct Rename : FuncPass {
    graft::LogicalResult run(Func& f) override { return f.name = "g", graft::success(); }
  };
  static_assert(std::is_same_v<BlockPass, graft::BlockPass<IR>> &&
                std::is_same_v<StmtPass, graft::StmtPass<IR>> &&
                std::is_same_v<ExprPass, graft::ExprPass<IR>>);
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
  CHECK((func.name == "gh" && blocks == 8 && statements == 14 && expressions > 0));
  auto stop = [](Expr&) { return false; };
  CHECK(!IR::rewrite_expressions(func, stop));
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
  std::string_view applied;
  const Terms::Term sum{{'+', 1}, {'c', 0}, {'v', 5}};
  CHECK((graft::rewrite_term(rules, terms, sum, &applied) == Terms::Term{{'v', 5}} &&
         applied == "zero"));
  CHECK(graft::check_term_rules<SumSemantics>(rules, terms).wrong.at(0).rule == "one");
}

}  // namespace v0_1_loops
