// Descriptors, proofs and saturation, as a C++ program uses them on ops of its own.
#include <doctest/doctest.h>

#include <graft/check/prove.hpp>
#include <graft/dialect/func.hpp>
#include <graft/egraph/saturate.hpp>
#include <graft/rewrite/conversion.hpp>
#include <graft/rewrite/greedy.hpp>
#include <graft/rewrite/parse_rules.hpp>

namespace toy {
using namespace graft;
using namespace graft::variables;

struct Const {
  static constexpr OpSpec spec{"toy.const", pure | constant_like};
  std::int64_t value;
  Result<IntegerType> result{};
  GRAFT_FIELDS(Const, value, result);
};

template <Name name, Traits traits, class Function>
struct Binary {
  static constexpr OpSpec spec{name, pure | same_types | traits};
  using Constant = Const;
  Operand<IntegerType> lhs, rhs;
  Result<IntegerType> result{};
  GRAFT_FIELDS(Binary, lhs, rhs, result);

  Numeric meaning(Numeric a, Numeric b) const { return Function{}(a, b); }
};
using Add = Binary<"toy.add", commutative, std::plus<>>;
using Mul = Binary<"toy.mul", commutative, std::multiplies<>>;

struct Div {
  static constexpr OpSpec spec{"toy.div", pure | same_types};
  using Constant = Const;
  Operand<IntegerType> lhs, rhs;
  Result<IntegerType> result{};
  GRAFT_FIELDS(Div, lhs, rhs, result);

  Numeric meaning(MeaningContext& context, Numeric a, Numeric b) const {
    context.undefined_if(b == 0);
    return a / b;
  }
};

struct Scale {
  static constexpr OpSpec spec{"toy.scale", pure | same_types};
  using Constant = Const;
  Operand<IntegerType> input;
  std::int64_t factor = 2;
  Result<IntegerType> result{};
  GRAFT_FIELDS(Scale, input, factor, result);

  Numeric meaning(Numeric a) const { return a * factor; }
};

struct Sum {
  static constexpr OpSpec spec{"toy.sum", pure | same_types};
  using Constant = Const;
  Operands<IntegerType> terms;
  Result<IntegerType> result{};
  GRAFT_FIELDS(Sum, terms, result);
};

struct Toy {
  Context context;
  DiagnosticCapture diagnostics{context};
  Program program{context};
  Builder builder{program.body()};
  Type i32 = I32::get(context);
  Op<func::Func> function = func::create(builder, "f", {i32, i32}, {i32});
  Block body = function->body.front();
  Value a = body.argument(0), b = body.argument(1);

  Toy() {
    context.load<Const, Add, Mul, Div, Scale, Sum>();
    builder.set_insertion_point(InsertionPoint::at_end(body));
  }
  Value number(std::int64_t value) { return builder.create(Const{value, i32}); }
  void finish(Value result) { builder.create(func::Return{{result}}); }
  Operation result() const { return body.back().operand(0).defining_op(); }
  PatternSet read(std::string_view text, const PatternSet& functions = {}) {
    return parse_rules(context, text, {.functions_from = functions}).value();
  }
  std::string verdicts(const PatternSet& rules) {
    std::string text;
    const std::vector<Proof> proofs = prove(context, rules, {.widths = {8, 64}}).value();
    for (const Proof& proof : proofs) text += proof.str() + '\n';
    return text;
  }
};

constexpr auto is_even = named_function("is_even", [](std::int64_t n) { return n % 2 == 0; });

TEST_CASE_FIXTURE(Toy, "rules print as text that says what C++ computes") {
  const PatternSet rules = patterns(
      rule("fold", op<Add>(op<Add>(x, c1), c2), op<Add>(x, c1 + c2)).when(c1 + c2 > 0).benefit(3),
      rule("half", op<Div>(op<Mul>(x, c), 2), op<Mul>(x, c / 2)).when(is_even(c) && !one_use(x)),
      rule("odd name", op<Sum>(variadic(x, _, 0)), op<Sum>(variadic(constant(1, x), x))),
      rule("scale", op<Mul>(x, c), op<Scale>(x, c & (c - 1))));
  const std::string text =
      "rule fold: toy.add(toy.add(x, c1), c2) => toy.add(x, c1 + c2) when wide(c1) + wide(c2) > 0 "
      "benefit 3\n"
      "rule half: toy.div(toy.mul(x, c), 2) => toy.mul(x, floor_div(wide(c), 2)) when is_even(c) "
      "&& !one_use(x)\n"
      "rule \"odd name\": toy.sum([x, _, 0]) => toy.sum([1: type(x), x])\n"
      "rule scale: toy.mul(x, c) => toy.scale(x, factor = wide(c) & (wide(c) - 1))\n";
  CHECK(print_rules(rules) == text);
  CHECK(print_rules(read(text, rules)) == text);
  CHECK(print_rules(
            patterns(rule("r", op<Add>(x, c), x).when([](std::int64_t) { return true; }, c))) ==
        "rule r: toy.add(x, c) => x when <function>(c)\n");
}

TEST_CASE_FIXTURE(Toy, "variadic operands and attributes match alike, compiled and from text") {
  const PatternSet compiled =
      patterns(rule("pair", op<Sum>(variadic(x, c)), op<Scale>(x, c + 1)).when(is_even(c)));
  PatternSet rules = compiled;
  SUBCASE("text") { rules = read(print_rules(compiled), compiled); }
  SUBCASE("compiled") {}
  const Value odd = builder.create(Sum{{a, number(3)}}),
              three = builder.create(Sum{{odd, number(4), b}});
  finish(builder.create(Sum{{three, number(4)}}));
  CHECK(apply_greedily(function, rules).value() == 1);
  CHECK(result().cast<Scale>()->factor == 5);
  CHECK(result().operand(0) == three);
}

TEST_CASE("rules from text outlive their context, and convert types") {
  const PatternSet rules = Toy().read("rule widen: toy.div(x, y) => toy.add(x, toy.mul(y, 3))");
  Toy other;
  other.finish(other.builder.create(Div{other.a, other.b}));
  TypeConverter types;
  types.add([](Type type) { return I64::get(type.context()); });
  const LogicalResult converted =
      apply_partial_conversion(other.function, ConversionTarget().illegal<Div>(), rules, types);
  REQUIRE_MESSAGE(succeeded(converted), other.diagnostics.str());
  CHECK(succeeded(verify(other.program)));
  CHECK(I64::accepts(other.result().operand(0).defining_op<Add>()->rhs.type()));
}

TEST_CASE_FIXTURE(Toy, "a rule that asks for a width leaves a type that has none alone") {
  const Value wide = body.add_argument(context.type(IntegerType{128}));
  const PatternSet rules = patterns(rule("r", op<Add>(x, x), op<Scale>(x)).when(width(x) < 64));
  const Value sum = builder.create(Add{wide, wide});
  builder.create(func::Return{{sum, builder.create(Add{a, a})}});
  CHECK(apply_greedily(function, rules).value() == 1);
  CHECK(result().is<Add>());
}

TEST_CASE_FIXTURE(Toy, "an op folds by its meaning, where that is defined") {
  finish(builder.create(
      Add{builder.create(Div{number(7), number(0)}),
          builder.create(Mul{builder.create(Div{number(-7), number(2)}), number(1 << 30)})}));
  REQUIRE(apply_greedily(function, {}));
  CHECK(result().operand(0).defining_op<Div>());
  CHECK(constant_value<Const>(result().operand(1)) == 1 << 30);
}

TEST_CASE_FIXTURE(Toy, "rules in C++ are proved and refuted") {
  const auto any_value = [](Value) { return true; };
  CHECK(verdicts(patterns(
            rule("twice", op<Add>(x, x), op<Scale>(x)),
            rule("self", op<Div>(x, x), 1).when(any_value, x),
            rule("zero", op<Mul>(x, 0), op<Div>(0, x)),
            rule("wraps", op<Div>(c1, c2), c1).when(c1 == 1 && c2 * c2 == 1 && c2 > 0),
            rule("opaque", op<Add>(x, c), x).when([](std::int64_t n) { return n == 0; }, c),
            rule("attribute", op<Scale>(x, c), op<Mul>(x, c)))) ==
        "proved twice for i8, i64\n"
        "proved self for i8, i64\n"
        "refuted zero at x: i8 = 0: the pattern gives 0, but the replacement is undefined\n"
        "refuted wraps at c1: i64 = 1, c2: i64 = 9223372036854775807: the pattern gives 0, but the "
        "replacement gives 1\n"
        "unknown opaque because it rests on a function that proofs cannot look into, for i8\n"
        "unknown attribute because an attribute that is a number was tried at a few values only\n");
}

TEST_CASE_FIXTURE(Toy, "the cost decides what saturation picks") {
  const PatternSet rules = patterns(rule("twice", op<Add>(x, x), op<Scale>(x)),
                                    rule("to-mul", op<Scale>(x, c), op<Mul>(x, c)));
  finish(builder.create(Add{a, a}));
  CHECK(saturate(function, rules).value().cost_after == 1);
  CHECK(result().is<Add>());

  const auto cost = [](Operation op) { return op.is<Add>() ? 9 : (op.is<Scale>() ? 5 : 1); };
  const SaturateResult done = saturate(function, rules, {.explain = true}, cost).value();
  CHECK((done.cost_before == 9 && done.cost_after == 2 && done.stopped_early == 0));
  CHECK(constant_value<Const>(result().cast<Mul>()->rhs) == 2);
  CHECK(diagnostics.str() == "remark: 'saturate' rewrites 'toy.add' by twice, to-mul");
  CHECK(!saturate(function, rules, {}, [](Operation) { return -1; }));
}

TEST_CASE_FIXTURE(Toy, "no cost makes saturation pick the less defined side of a rule") {
  const PatternSet rules = read("rule self: toy.div(x, x) => 1  rule zero: toy.mul(x, 0) => 0");
  const Value one = number(1);
  const Value first =
      builder.create(Sum{{builder.create(Div{a, a}), builder.create(Mul{b, number(0)})}});
  finish(builder.create(Sum{{first, one, number(0)}}));
  const auto dear_constants = [](Operation op) { return op.is<Const>() ? 100 : 1; };
  REQUIRE(saturate(function, rules, {}, dear_constants));
  CHECK(constant_value<Const>(result().operand(1)) == 1);
  CHECK(constant_value<Const>(result().operand(2)) == 0);
}

}  // namespace toy
