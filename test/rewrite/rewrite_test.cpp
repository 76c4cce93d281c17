#include <doctest/doctest.h>

#include <graft/ir/verifier.hpp>
#include <graft/rewrite/conversion.hpp>
#include <graft/rewrite/greedy.hpp>
#include <graft/rewrite/term_rules.hpp>

#include "harness/sample_dialect.hpp"

using namespace sample;
using namespace graft::variables;

namespace {

// clang-format off
constexpr auto algebra = patterns(
    rule("add-zero",        op<Add>(x, constant(0)),               x),
    rule("sub-self",        op<Sub>(x, x),                         0),
    rule("double-negation", op<Neg>(op<Neg>(x)),                   x),
    rule("add-constants",   op<Add>(op<Add>(x, c1), c2),           op<Add>(x, c1 + c2)),
    rule("factor",          op<Add>(op<Mul>(x, y), op<Mul>(x, z)), op<Mul>(x, op<Add>(y, z))),
    rule("sub-positive",    op<Sub>(x, c),                         op<Add>(x, -c)).when(c > 0));
// clang-format on

struct SubToNeg : OpRewritePattern<Sub> {
  LogicalResult match_and_rewrite(Op<Sub> op, PatternRewriter& rewriter) const {
    const Op<Const> zero = op->lhs.defining_op<Const>();
    if (!zero || zero->value != 0) return rewriter.decline("the left operand is not ", 0);
    return rewriter.replace(op, Neg{op->rhs});
  }
};

struct CountCosts : InterfaceRewritePattern<Costed> {
  int* total;
  LogicalResult match_and_rewrite(Operation op, PatternRewriter&) const {
    *total += op.interface<Costed>()->cost(op);
    return failure();
  }
};

struct DivMod {
  static constexpr OpSpec spec{"sample.divmod", pure | same_types};
  using Constant = Const;
  Operand<> lhs, rhs;
  Result<> quotient{}, remainder{};
  GRAFT_FIELDS(DivMod, lhs, rhs, quotient, remainder);
};

// Terms as their own text in prefix form, with one character for each leaf.
struct TextTerms {
  using Term = std::string;
  static constexpr std::string_view symbols = "+-*/%";

  static std::size_t skip(const Term& term, std::size_t at) {
    return symbols.find(term[at]) == symbols.npos ? at + 1 : skip(term, skip(term, at + 1));
  }
  bool is(const Term& term, Operator kind) const {
    return term[0] == symbols[static_cast<int>(kind)];
  }
  Term operand(const Term& term, std::size_t index) const {
    return index == 0 ? term.substr(1, skip(term, 1) - 1) : term.substr(skip(term, 1));
  }
  std::optional<std::int64_t> constant(const Term& term) const {
    return std::isdigit(term[0]) != 0 ? std::optional<std::int64_t>(term[0] - '0') : std::nullopt;
  }
  Term make(Operator kind, std::span<const Term> parts) {
    return symbols[static_cast<int>(kind)] + parts[0] + parts[1];
  }
  Term make_constant(const Term&, std::int64_t value) { return std::to_string(value); }
  static constexpr bool commutative(Operator kind) {
    return kind == Operator::add || kind == Operator::mul;
  }
};

}  // namespace

TEST_CASE_FIXTURE(Fixture, "rules match both ways, compare repeats and compute") {
  const auto number = [&](std::int64_t value) -> Value { return builder.create(Const{value}); };
  const Value same = builder.create(Add{number(0), a});
  const Value shifted = builder.create(Add{number(3), builder.create(Sub{same, number(1)})});
  const Value left = builder.create(Mul{b, a});
  const Value factored = builder.create(Add{left, builder.create(Mul{shifted, a})});
  const Value zero = builder.create(Sub{a, same});
  const Value kept = builder.create(Sub{a, number(-1)});
  finish({shifted, factored, zero, kept});
  REQUIRE(apply_greedily(function, algebra));
  CHECK(succeeded(verify(program)));
  const ValueRange sunk = entry.back().previous().operands();
  CHECK(sunk[0].defining_op<Add>()->lhs == a);
  CHECK(constant_value<Const>(sunk[0].defining_op<Add>()->rhs) == 2);
  CHECK(sunk[1].defining_op<Mul>()->lhs == a);
  CHECK(constant_value<Const>(sunk[2]) == 0);
  CHECK(sunk[3] == kept);
}

TEST_CASE_FIXTURE(Fixture, "rules take attributes, several results and benefits") {
  const Op<DivMod> by_one = builder.create(DivMod{a, builder.create(Const{1})});
  const Op<DivMod> general = builder.create(DivMod{a, b});
  const Value of_remainder = builder.create(Neg{general->remainder});
  const Value of_quotient = builder.create(Neg{general->quotient});
  const Value grid = builder.create(Splat{a, {Extent(context, 2)}});
  finish({by_one->quotient, by_one->remainder, of_remainder, of_quotient, grid});
  const auto twice = [](const Array<Extent>& extents) {
    return Array<Extent>{extents[0], extents[0]};
  };
  const auto is_flat = [](const Array<Extent>& extents) { return extents.size() == 1; };
  REQUIRE(apply_greedily(
      function,
      patterns(
          rule("by-one", op<DivMod>(x, 1), results(x, 0)),
          rule("low", op<Neg>(result<1>(op<DivMod>(x, _))), x),
          rule("high", op<Neg>(named(z, result<1>(op<DivMod>(_, y)))), op<Sub>(y, z)).benefit(2),
          rule("square", op<Splat>(x, c), op<Splat>(x, compute(twice, c))).when(is_flat, c))));
  const ValueRange sunk = entry.back().previous().operands();
  CHECK(sunk[0] == a);
  CHECK(constant_value<Const>(sunk[1]) == 0);
  CHECK(sunk[2].defining_op<Sub>()->rhs == general->remainder);
  CHECK(sunk[3] == of_quotient);
  CHECK(sunk[4].type().str() == "!sample.grid<i64, [2, 2]>");
}

TEST_CASE("the same rules rewrite trees") {
  static constexpr auto rules =
      patterns(rule("mod-drops-multiple", (x * c + y) % c, y % c).when(c > 0),
               rule("merge", x * c1 * c2, x * (c1 * c2)));
  TextTerms terms;
  CHECK(rewrite_term(rules, terms, "%+j*4i4") == "%j4");
  CHECK(rewrite_term(rules, terms, "*2*i3") == "*i6");
  CHECK(!rewrite_term(rules, terms, "%+j*4i2"));
  CHECK(!rewrite_term(rules, terms, "%+j*0i0"));
}

TEST_CASE_FIXTURE(Fixture, "a pattern on a block argument declines, and says why") {
  builder.set_location(context.location("here"));
  finish({builder.create(Sub{a, b}), builder.create(Neg{a})});
  RewriteMonitor monitor;
  monitor.explain = true;
  const PatternSet set = PatternSet(patterns(SubToNeg{})).add(algebra);
  CHECK(apply_greedily(function, set, {}, {&monitor}).value() == 0);
  CHECK(reported(
      "here: remark: 'SubToNeg' does not apply to 'sample.sub': the left operand is not 0"));
  CHECK(reported(
      "'double-negation' does not apply to 'sample.neg': expected a result of sample.neg"));
  CHECK(monitor.report().starts_with("never fired: SubToNeg, add-constants"));
}

TEST_CASE_FIXTURE(Fixture, "ops fold through evaluate, and new ops keep the location") {
  builder.set_location(context.location("here"));
  finish({builder.create(Neg{builder.create(Const{4})})});
  CHECK(apply_greedily(function, {}, {.fold = false}).value() == 0);
  CHECK(apply_greedily(function, {}).value() == 1);
  CHECK(names() == "const sink return");
  CHECK(entry.front().cast<Const>()->value == -4);
  CHECK(entry.front().location().name() == "here");
}

namespace {
struct Real {
  static constexpr OpSpec spec{"real.const", pure | constant_like};
  double value;
  Result<FloatType> result{};
  GRAFT_FIELDS(Real, value, result);
};
struct CheckedReal {
  static constexpr OpSpec spec{"real.checked", pure | constant_like};
  double value;
  Result<> result{};
  GRAFT_FIELDS(CheckedReal, value, result);

  LogicalResult verify(InferContext& context) const {
    return result.type().is<FloatType>() ? success() : context.error("must be a float");
  }
};
template <Name name, class C>
struct Less {
  static constexpr OpSpec spec{name, pure};
  using Constant = C;
  Operand<FloatType> lhs, rhs;
  Result<I1> result{};
  GRAFT_FIELDS(Less, lhs, rhs, result);

  bool evaluate(double a, double b) const { return a < b; }
};
}  // namespace

TEST_CASE_FIXTURE(Fixture, "an op does not fold to a constant that cannot have its type") {
  const Type f64 = context.type(FloatType{64});
  const Value plain = builder.create(Real{1, f64});
  const Value checked = create_constant<CheckedReal>(builder, f64, 1);
  finish({builder.create(Less<"real.less", Real>{plain, plain}),
          builder.create(Less<"real.below", CheckedReal>{checked, checked})});
  CHECK(apply_greedily(function, {}).value() == 0);
  CHECK(names() == "const checked less below sink return");
  CHECK(diagnostics.str() == "");
}

TEST_CASE_FIXTURE(Fixture, "no driver meets a value of an unreachable block that uses itself") {
  finish();
  Builder dead(function->body.add_block());
  const Operation sum = dead.create(Add{a, dead.create(Const{1})});
  sum.set_operand(0, sum.result());
  const Operation user = dead.create(Add{sum.result(), dead.create(Const{5})});
  dead.create(Trap{.inputs = {user.result()}});
  REQUIRE(succeeded(verify(program)));
  const PatternSet set = patterns(rule("join", op<Add>(op<Add>(x, c1), c2), op<Add>(x, c1 + c2)));
  std::string left = "return";
  SUBCASE("greedy") { CHECK(apply_greedily(function, set).value() == 0); }
  SUBCASE("once") { CHECK(apply_once(function, set).value() == 0); }
  SUBCASE("conversion") {
    CHECK(succeeded(apply_partial_conversion(function, ConversionTarget().illegal<Add>(), set)));
  }
  SUBCASE("strict") {
    const GreedyRewriteConfig config{.strictness = Strictness::existing_and_new_ops};
    CHECK(apply_greedily(function, set, config).value() == 0);
    left = "return const add const add trap";
  }
  SUBCASE("seeds") {
    CHECK(apply_greedily(function, {&user, 1}, set).has_value());
    left = "return const add const add trap";
  }
  CHECK(names() == left);
}

TEST_CASE_FIXTURE(Fixture, "patterns that undo each other are named, and a long cascade ends") {
  finish({builder.create(Add{a, builder.create(Const{0})}),
          builder.create(Sub{a, builder.create(Const{20000})})});
  CHECK(
      apply_greedily(function, patterns(rule("down", op<Sub>(x, c), op<Sub>(x, c - 1)).when(c > 0)))
          .value() == 20000);
  // clang-format off
  const auto cycle = patterns(
      rule("once",  op<Sub>(x, 0), x),
      rule("there", op<Add>(x, y), op<Mul>(x, y)),
      rule("back",  op<Mul>(x, y), op<Add>(x, y)));
  // clang-format on
  CHECK(!apply_greedily(function, cycle, {.top_down = false}, {.fuel = 5000}));
  CHECK(reported("does not converge; after 5000 rewrites these patterns still fire: "));
  CHECK(reported("there"));
  CHECK(reported("back"));
  CHECK(!reported("once"));
}

TEST_CASE_FIXTURE(Fixture, "a pattern is judged by its edits") {
  finish({builder.create(Neg{a})});
  PatternSet set;
  set.add<Neg>("boastful", [](Op<Neg>, PatternRewriter&) { return success(); });
  CHECK(apply_greedily(function, set).value() == 0);
  set.add<Neg>("sloppy", [](Op<Neg>, PatternRewriter& rewriter) {
    rewriter.create(Const{1});
    return failure();
  });
  CHECK(!apply_greedily(function, set));
  CHECK(reported("'sloppy' edited the IR and then declined 'sample.neg'"));
}

TEST_CASE_FIXTURE(Fixture, "erasing an op with regions dequeues all inside it") {
  const Op<Group> group = builder.create(Group{});
  Builder inside(group->body.add_block());
  inside.create(
      Sink{.inputs = {inside.create(Neg{inside.create(Neg{builder.create(Sub{a, b})})})}});
  inside.create(Yield{});
  group.move_after(group.next());
  finish();
  int visits = 0;
  PatternSet set;
  set.add<Group>("drop",
                 [](Op<Group> op, PatternRewriter& rewriter) { return rewriter.erase(op); });
  set.add<Neg>("spy", [&](Op<Neg>, PatternRewriter&) {
    ++visits;
    return failure();
  });
  CHECK(apply_greedily(function, set, {.max_sweeps = 1}).value() == 1);
  CHECK(visits == 0);
  CHECK(names() == "return");
}

TEST_CASE_FIXTURE(Fixture, "a pattern can run a driver in a region") {
  const Op<Group> group = builder.create(Group{});
  Builder inside(group->body.add_block());
  inside.create(Sink{.inputs = {inside.create(Neg{inside.create(Neg{a})})}});
  inside.create(Yield{});
  finish();
  PatternSet set;
  set.add<Group>("inner", [](Op<Group> op, PatternRewriter&) -> LogicalResult {
    return apply_greedily(op, algebra);
  });
  CHECK(apply_greedily(function, set).value() == 1);
  CHECK(names() == "group sink yield return");
}

TEST_CASE_FIXTURE(Fixture, "strictness, limits and the single walk bound what is rewritten") {
  const Operation first = builder.create(Sub{a, builder.create(Const{5})});
  const Operation second = builder.create(Sub{b, builder.create(Const{5})});
  finish({first.result(), second.result()});
  const PatternSet down = patterns(rule("down", op<Sub>(x, c), op<Sub>(x, c - 1)).when(c > 0));
  SUBCASE("existing") {
    CHECK(apply_greedily(function, down, {.strictness = Strictness::existing_ops}).value() == 2);
  }
  SUBCASE("seeds") {
    CHECK(apply_greedily(function, {&first, 1}, down,
                         {.strictness = Strictness::existing_and_new_ops})
              .value() == 5);
  }
  SUBCASE("walk") { CHECK(apply_once(function, down).value() == 2); }
  SUBCASE("bisect") {
    RewriteMonitor monitor;
    monitor.max_rewrites = 7;
    CHECK(apply_greedily(function, down, {}, {&monitor}).value() == 7);
    CHECK(reported("'down' was the last rewrite allowed, on 'sample.sub'"));
  }
  SUBCASE("interface") {
    int total = 0;
    CHECK(apply_once(function, patterns(CountCosts{{}, &total})).value() == 0);
    CHECK(total == 2);
  }
}

TEST_CASE_FIXTURE(Fixture, "folded constants that are no longer used are freed") {
  const auto owner = std::make_shared<std::byte>();
  const auto large = [&] {
    return Everything{.data = Buffer({owner.get(), 1}, owner), .outputs = {i64}};
  };
  Value value = builder.create(large()).result();
  for (int i = 0; i < 100; ++i) value = builder.create(Neg{value});
  finish({value});
  long most_alive = 0;
  PatternSet set;
  set.add<Neg>("fold", [&](Op<Neg> op, PatternRewriter& rewriter) {
    most_alive = std::max(most_alive, owner.use_count() - 1);
    return op->input.defining_op<Everything>() ? rewriter.replace(op, large()) : failure();
  });
  CHECK(apply_greedily(function, set).value() == 100);
  CHECK(most_alive <= 2);
  CHECK(owner.use_count() == 2);
}

TEST_CASE_FIXTURE(Fixture, "a partial conversion leaves casts, or what stands for them") {
  finish({builder.create(Add{builder.create(Add{a, b}), b})});
  const Type i32 = I32::get(context);
  TypeConverter types;
  types.add([&](Type type) { return type == i64 ? i32 : Type(); });
  ConversionTarget target;
  target.illegal<Add>().legal<Mul>();
  const PatternSet set = patterns(rule("narrow", op<Add>(x, y), op<Mul>(x, y)));
  SUBCASE("casts") {
    CHECK(succeeded(apply_partial_conversion(function, target, set, types)));
    const std::string cast = "unrealized_conversion_cast ";
    CHECK(names() == cast + cast + "mul " + cast + "mul " + cast + "sink return");
  }
  SUBCASE("materialized") {
    types.on_cast([](Builder& at, Value value, Type type) {
      return at.create(Load{{value}, {type}}).result();
    });
    CHECK(succeeded(apply_partial_conversion(function, target, set, types)));
    CHECK(names() == "load load mul load mul load sink return");
  }
  SUBCASE("no pattern") {
    CHECK(failed(apply_partial_conversion(function, target, {}, types)));
    CHECK(diagnostics.str() ==
          "error: 'sample.add' op is not legal, and no pattern converted it: (i64, i64) -> i64 "
          "(and 1 more)");
  }
  SUBCASE("full") {
    CHECK(failed(apply_full_conversion(function, target, set, types)));
    CHECK(reported("'sample.sink' op is not legal"));
  }
  CHECK(succeeded(verify(program)));
}
