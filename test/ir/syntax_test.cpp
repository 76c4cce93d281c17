// Ops of a user's own with formats, `print` and `parse`, and successors that carry operands.
#include <doctest/doctest.h>

#include <graft/text/parser.hpp>
#include <graft/text/printer.hpp>

#include "harness/sample_dialect.hpp"

namespace own_syntax {
namespace {
using namespace sample;

struct Scale {
  static constexpr OpSpec spec{"own.scale", pure | same_types};
  Operand<> input;
  OptionalOperand<> bias{};
  Flag<"saturating"> saturates{};
  std::int64_t factor;
  Result<> result{};
  GRAFT_FIELDS(Scale, input, bias, saturates, factor, result);
  static constexpr Syntax syntax{
      "($saturates)? $factor `times` $input (`plus` $bias)? attr-dict `:` type($result)"};
};

struct Scope {
  static constexpr OpSpec spec{"own.scope", no_terminator};
  Operands<> inputs{};
  RegionField body{}, cleanup{};
  GRAFT_FIELDS(Scope, inputs, body, cleanup);
  static constexpr Syntax syntax{
      "(`(` $inputs `:` type($inputs) `)`)? attr-dict $body (`finally` $cleanup)?"};
};

struct Repeat {
  static constexpr OpSpec spec{"own.repeat", no_terminator};
  Operand<I64> count;
  RegionField body{};
  GRAFT_FIELDS(Repeat, count, body);

  void print(OpWriter& out) const {
    out << ' ' << count << " times ";
    out.region(body);
  }
  static bool parse(OpReader& in) {
    if (in.regions_read() == 1) return true;
    return in.operand(&Repeat::count) && in.text.expect("times") && in.region(&Repeat::body);
  }
};

/// It has no syntax, and so gets the derived one.
struct Table {
  static constexpr OpSpec spec{"own.table", pure | terminator | branch_like};
  Operands<I64> keys;
  Successor otherwise;
  Successors entry;
  GRAFT_FIELDS(Table, keys, otherwise, entry);
};

constexpr std::string_view text = R"(func.func @f(%0: i64) {
  %1 = own.scale saturating 3 times %0 plus %0 {note} : i64
  %2 = own.scale -1 times %1 : i64
  own.scope(%1, %2 : i64, i64) {note = 1} {
    own.repeat %2 times {
      sample.sink %1
    }
  } finally {
  ^bb0(%3: i64):
    own.scope {
      sample.sink %3
    }
  }
  own.table %0, %1 [^bb1(%2 : i64), ^bb2, ^bb1(%0 : i64)]
^bb1(%4: i64):
  return
^bb2:
  return
}
)";

struct Loaded : Fixture {
  Loaded() { context.load<sample::Dialect, Scale, Scope, Repeat, Table>(); }

  std::string reprint(std::string_view source, const PrintOptions& options = {}) {
    const FailureOr<Program> parsed = parse_program(context, source);
    return parsed ? to_string(*parsed, options) : diagnostics.diagnostics().back().str();
  }
  std::string reprint_with(std::string_view old, std::string_view replacement) {
    return reprint(std::string(text).replace(text.find(old), old.size(), replacement));
  }
};

}  // namespace

TEST_CASE_FIXTURE(Loaded, "an op's own syntax reads back, also through the generic form") {
  CHECK(reprint(text) == text);
  const std::string generic = reprint(text, {.generic = true});
  CHECK(
      generic.find(
          "entry_operand_segments = array<i32: 0, 1>, operandSegmentSizes = array<i32: 2, 1, 1>") !=
      generic.npos);
  CHECK(reprint(generic) == text);
}

TEST_CASE_FIXTURE(Loaded, "an op with a syntax is still read in the derived form") {
  CHECK(reprint_with("-1 times %1", "%1 {factor = -1}") == text);
}

TEST_CASE_FIXTURE(Loaded, "a mistake in an op's own syntax is shown where it is") {
  CHECK(reprint_with("-1 times", "-1 by") == "<text>:3:21: error: expected 'times'");
  CHECK(reprint_with("i64, i64)", "i64)").ends_with("has 2 operands for 'inputs', but 1 types"));
  CHECK(reprint_with("^bb2,", "^bb2(%0 : i64),")
            .ends_with("passes (i64) to successor #1, which takes ()"));
}

TEST_CASE_FIXTURE(Fixture, "successors keep their operands through edits and copies") {
  const Block one = function->body.add_block({i64}), two = function->body.add_block({i64, i64});
  for (const Block block : {one, two}) Builder(block).create(func::Return{});
  const Op<Table> table = builder.create(Table{{a}, {one, {b}}, {{two, {a, b}}, {one, {a}}}});
  const auto carried = [](const Successor& successor) { return successor.operands.to_vector(); };
  CHECK((table->keys.size() == 1 && table->entry.size() == 2 &&
         carried(table->entry[0]) == std::vector{a, b}));

  table.set(&Table::keys, {b, b, a});
  table.set(&Table::otherwise, {two, {b, a}});
  CHECK((table.own_operands().size() == 3 && carried(table->otherwise) == std::vector{b, a}));
  CHECK((carried(table->entry[1]) == std::vector{a} && one.only_incoming().index() == 2));
  CHECK(succeeded(verify(program)));

  Builder top(program.body());
  const Op<func::Func> copy = top.create(func::Func{"g", function->function_type});
  ValueMap map;
  clone_region(function->body, copy->body, map);
  CHECK(carried(map.lookup(entry).back().cast<Table>()->entry[0]) ==
        std::vector{map.lookup(a), map.lookup(b)});
  CHECK(succeeded(verify(program)));

  CHECK_THROWS_AS(builder.create(Jump{{}, {one, {a}}}), std::logic_error);
  CHECK_THROWS_AS(table.set_operands({a}), std::logic_error);
}

}  // namespace own_syntax
