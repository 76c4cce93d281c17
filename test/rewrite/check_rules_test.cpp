#include <doctest/doctest.h>

#include <graft/check/rules.hpp>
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

}  // namespace

TEST_CASE("the rules of arith pass their check") {
  CHECK(check_rules(canonicalization, integers, {}, {.instances = 200}).str() == "");
}

TEST_CASE("a wrong rule gets a smallest counter-example") {
  const RuleReport report = check_rules(
      patterns(rule("only-without-overflow", op<CmpI>(Predicate::slt, x, op<AddI>(x, 1)), 1),
               rule("any-predicate", op<CmpI>(c, x, x), 1),
               rule("wrong-type", op<CmpI>(_, x, _), x),
               rule("never", op<AddI>(x, c), x).when(c != c),
               rule("into-poison", op<AndI>(x, 0), op<ShLI>(0, x))),
      integers);
  CAPTURE(report.str());
  REQUIRE(report.wrong.size() == 4);
  CHECK(report.wrong[0].rule == "only-without-overflow");
  CHECK(report.wrong[0].text.ends_with(
      "for (9223372036854775807) the first gives 0, and the second -1\n"));
  CHECK(report.wrong[1].text.find("{predicate = ne}") != std::string::npos);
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

}  // namespace checked
