#include <doctest/doctest.h>

#include <graft/check/rules.hpp>
#include <graft/check/term_rules.hpp>
#include <graft/dialect/arith_rules.hpp>

namespace checked {
namespace {
using namespace graft;
using namespace graft::arith;
using namespace graft::variables;

const ByFolding<Constant> integers{{Integer<8>::get, I1::get, I32::get, I64::get}};

struct DropSubtrahend : OpRewritePattern<SubI> {
  LogicalResult match_and_rewrite(Op<SubI> op, PatternRewriter& rewriter) const {
    return rewriter.replace(op, op->lhs);
  }
};

/// Unlike `arith.constant`, it keeps whatever number it is given.
struct Plain {
  static constexpr OpSpec spec{"plain.const", pure | constant_like};
  std::int64_t value;
  Result<IntegerType> result{};
  GRAFT_FIELDS(Plain, value, result);
};
struct Equal {
  static constexpr OpSpec spec{"plain.equal", pure};
  using Constant = Plain;
  Operand<IntegerType> lhs, rhs;
  Result<I1> result{};
  GRAFT_FIELDS(Equal, lhs, rhs, result);

  std::int64_t evaluate(std::int64_t a, std::int64_t b) const { return a == b ? 1 : 0; }
};

/// Terms that are their own values, and say how they were made.
struct Numbers {
  struct Term {
    std::int64_t value = 0;
    bool is_constant = false;
    Operator kind{};
    std::vector<Term> operands{};
    bool operator==(const Term&) const = default;
  };
  static bool is(const Term& term, Operator kind) {
    return !term.operands.empty() && term.kind == kind;
  }
  static Term operand(const Term& term, std::size_t i) { return term.operands[i]; }
  static std::optional<std::int64_t> constant(const Term& term) {
    return term.is_constant ? std::optional(term.value) : std::nullopt;
  }
  static Term make(Operator kind, std::span<const Term> parts) {
    const std::uint64_t a = parts[0].value, b = parts[1].value;
    const std::uint64_t value = kind == Operator::add   ? a + b
                                : kind == Operator::mul ? a * b
                                                        : a == b;
    return {static_cast<std::int64_t>(value), false, kind, {parts.begin(), parts.end()}};
  }
  static Term make_constant(const Term&, std::int64_t value) { return {value, true}; }
  static constexpr bool commutative(Operator) { return false; }
};
struct NumberSemantics {
  Choices& choices;
  explicit NumberSemantics(Choices& choices) : choices(choices) {}
  Numbers::Term variable() { return {choices.edge_value<std::int64_t>()}; }
  static std::optional<std::string> evaluate(const Numbers::Term& term) {
    return std::to_string(term.value);
  }
  static std::string describe(const Numbers::Term&) { return "term"; }
};

constexpr auto equal(auto a, auto b) { return op<CmpI>(Predicate::eq, a, b); }

/// The last line of each counter-example.
std::vector<std::string> verdicts(const RuleReport& report) {
  std::vector<std::string> lines;
  for (const auto& [rule, text] : report.wrong) {
    const std::size_t start = text.rfind('\n', text.size() - 2) + 1;
    lines.push_back(text.substr(start, text.find(" the first", start) - start));
  }
  return lines;
}

}  // namespace

TEST_CASE("the rules of arith pass their check") {
  CHECK(
      check_rules(arith::detail::equations, integers, {}, {.instances = 100, .exhaustive_bits = 8})
          .str() == "");
}

TEST_CASE("a wrong rule gets a smallest counter-example") {
  // clang-format off
  const RuleReport report = check_rules(patterns(
      rule("only-without-overflow", op<CmpI>(Predicate::slt, x, op<AddI>(x, 1)), 1),
      rule("any-predicate",         op<CmpI>(c, x, x),                           1),
      rule("wrong-type",            op<CmpI>(_, x, _),                           x),
      rule("never",                 op<AddI>(x, c),                              x).when(c != c),
      rule("into-poison",           op<AndI>(x, 0),                              op<ShLI>(0, x))),
      integers);
  // clang-format on
  CAPTURE(report.str());
  REQUIRE(report.wrong.size() == 4);
  CHECK(report.wrong[0].rule == "only-without-overflow");
  CHECK(report.wrong[0].text.ends_with("for (2147483647) the first gives 0, and the second -1\n"));
  CHECK(report.wrong[1].text.find("cmpi ne") != std::string::npos);
  CHECK(report.wrong[2].text.find("the function's type says (i1)") != std::string::npos);
  CHECK(report.wrong[3].text.ends_with("for (1) the first gives 0, and the second nothing\n"));
  CHECK(report.unchecked == std::vector<std::string>{"never"});
}

TEST_CASE("a pattern in C++ is checked on examples, and is otherwise reported") {
  const auto table = patterns(DropSubtrahend{});
  CHECK(check_rules(table, integers).str() ==
        "'DropSubtrahend' applied to no instance that could be evaluated\n");
  const auto difference = [](Instance& instance) -> std::vector<Value> {
    const Type type = instance.type();
    return {instance.builder.create(SubI{instance.input(type), instance.input(type)})};
  };
  CHECK(check_rules(table, integers, {difference})
            .str()
            .ends_with("for (0, 1) the first gives -1, and the second 0\n"));
}

TEST_CASE("a rule that is wrong at one value is found from its own constants") {
  const RuleReport report = check_rules(
      patterns(
          rule("pattern", equal(x, 1000), 0),
          rule("neighbour", op<CmpI>(Predicate::slt, x, 5000), op<CmpI>(Predicate::slt, x, 4999)),
          rule("replacement", op<CmpI>(Predicate::ne, x, x), equal(x, 123456)),
          rule("two-steps", equal(op<AddI>(op<MulI>(x, 6), 7), 60007), 0),
          rule("two-inputs", op<AndI>(equal(x, 1000), equal(y, 7777)), 0),
          rule("condition", equal(x, c), 0).when(c == 31337),
          rule("computed", op<CmpI>(Predicate::ne, op<AddI>(x, c), op<AddI>(x, c)),
               equal(x, compute([](std::int64_t) { return 424242; }, c)))),
      ByFolding<Constant>{{I64::get}});
  CHECK(verdicts(report) == std::vector<std::string>{"for (1000)", "for (4999)", "for (123456)",
                                                     "for (10000)", "for (1000, 7777)",
                                                     "for (31337)", "for (424242)"});
}

TEST_CASE("narrow types are tried in full") {
  // No constant of these rules leads to the value.
  const auto odd_one_out = [](std::int64_t value) { return value == 0 || value == -83; };
  const auto squares = rule("squares", equal(op<MulI>(x, op<MulI>(x, x)), 45), 0);
  const RuleReport report =
      check_rules(patterns(rule("opaque", op<AddI>(x, c), x).when(odd_one_out, c), squares),
                  ByFolding<Constant>{{Integer<8>::get}});
  REQUIRE(report.wrong.size() == 2);
  CHECK(report.wrong[0].text.find("constant -83") != std::string::npos);
  std::int8_t root = 0;
  while (static_cast<std::int8_t>(root * root * root) != 45) ++root;
  CHECK(verdicts(report)[1] == "for (" + std::to_string(root) + ")");

  const auto one_pair = [](std::int64_t a, std::int64_t b) {
    return a == b || (a == 11 && b == -13);
  };
  const auto pair = rule("pair", op<SubI>(c1, c2), 0).when(one_pair, c1, c2);
  CHECK(check_rules(patterns(pair), ByFolding<Constant>{{Integer<5>::get}}).wrong.size() == 1);
}

TEST_CASE("an i1 is 0 or 1") {
  // clang-format off
  const auto table = patterns(
      rule("is-true",          op<Equal>(x, 1), x),
      rule("constant-is-true", op<Equal>(c, 1), c));
  // clang-format on
  CHECK(check_rules(table, ByFolding<Plain>{{I1::get}}).str() == "");
}

TEST_CASE("rules on trees get their own constants too") {
  // clang-format off
  const RuleReport report = check_term_rules<NumberSemantics>(patterns(
      rule("right",   x * 1,              x),
      rule("pattern", x == 1000,          0),
      rule("derived", x * 6 + 7 == 60007, 0)),
      Numbers{});
  // clang-format on
  REQUIRE(report.wrong.size() == 2);
  CHECK(report.wrong[0].text.ends_with("= 1000\n"));
  CHECK(report.wrong[1].text.ends_with("= 10000\n"));
}

}  // namespace checked
