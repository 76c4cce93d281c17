#include <doctest/doctest.h>

#include <graft/pass/pass_manager.hpp>
#include <graft/pass/registry.hpp>
#include <graft/transform/canonicalize.hpp>
#include <graft/transform/cse.hpp>
#include <graft/transform/dce.hpp>

#include "harness/sample_dialect.hpp"

using namespace sample;

namespace {

struct OpCount {
  explicit OpCount(Operation root) {
    root.walk([&](Operation) { ++ops; });
  }
  int ops = 0;
};
struct Doubled {
  Doubled(Operation, AnalysisCache& cache) : ops(2 * cache.get<OpCount>().ops) {}
  int ops;
};

struct OnGroups : Pass {
  explicit OnGroups(std::vector<Operation>& seen) : Pass("on-groups"), seen(&seen) {}
  bool can_apply_on(Operation op) const override { return op.is<Group>(); }
  LogicalResult run(Operation op, PassState&) const override {
    seen->push_back(op);
    return success();
  }
  std::vector<Operation>* seen;
};

void add_constant(Operation function) {
  Builder(InsertionPoint::at_start(function.region().front())).create(Const{1});
}

Op<Group> nest_groups(Builder builder, Value sunk, int depth) {
  Op<Group> outermost;
  for (int i = 0; i < depth; ++i) {
    const Op<Group> group = builder.create(Group{.outputs = {sunk.type()}});
    if (i == 0) outermost = group;
    if (i > 0) builder.create(Yield{.inputs = {group.result()}});
    builder = Builder(group->body.add_block());
  }
  builder.create(Yield{.inputs = {sunk}});
  return outermost;
}

}  // namespace

TEST_CASE_FIXTURE(Fixture, "the hook hears of every kind of replacement, in every run") {
  finish();
  PatternSet set;
  set.add<Neg>("drop", [](Op<Neg> op, PatternRewriter& rewriter) {
    return rewriter.replace(op, op->input);
  });
  PassManager manager;
  manager.add("edit", [&](Operation) {
    Builder at(InsertionPoint::at_start(entry));
    const Value sum = at.create(Add{a, b});
    const Value product = at.create(Mul{a, b});
    const Operation sink = at.create(Sink{.inputs = {sum, sum, product, at.create(Neg{a})}});
    sum.replace_uses_if(a, [](Use use) { return use.index() == 0; });
    sink.set_operand(1, b);
    product.replace_all_uses_with(b);
  });
  manager.add(PatternRewritePass("patterns", set));
  std::string log;
  int calls = 0;
  manager.on_value_replaced([&](const Replacement& event) {
    CHECK(event.from.is_used());
    log += std::string(event.from.defining_op().name()) + (event.all_uses ? " all" : " some") +
           (event.user ? " direct;" : ";");
  });
  manager.on_value_replaced([&](const Replacement&) { ++calls; });
  REQUIRE(succeeded(manager.run(program)));
  CHECK(log == "sample.add some;sample.add all direct;sample.mul all;sample.neg all;");
  REQUIRE(succeeded(manager.run(program)));
  CHECK(calls == 8);
}

TEST_CASE_FIXTURE(Fixture, "a pass that fails or breaks the IR stops the manager and is named") {
  finish();
  bool ran = false;
  PassManager manager;
  std::string expected;
  SUBCASE("fails") {
    manager.nest<func::Func>().add("bad", [](Operation op) { return op.error("is unwelcome"); });
    expected = "pass 'bad' failed";
  }
  SUBCASE("breaks") {
    manager.add("bad", [&](Operation) { entry.back().erase(); });
    expected = "pass 'bad' left the IR invalid";
  }
  SUBCASE("breaks a reference") {
    manager.nest<func::Func>().add(
        "bad", [&](Operation) { Builder::before(entry.back()).create(func::Call{{"g"}}); });
    expected = "left the IR invalid";
  }
  manager.add("later", [&](Operation) { ran = true; });
  CHECK(failed(manager.run(program)));
  CHECK(reported(expected));
  CHECK(!ran);
}

TEST_CASE_FIXTURE(Fixture, "analyses are dropped by edits unless they are preserved") {
  finish();
  std::vector<int> seen;
  const auto look = [&](Operation, PassState& state) {
    seen.push_back(state.analysis<Doubled>().ops);
  };
  PassManager manager;
  manager.nest<func::Func>().add("look", look).add("keep", [](Operation op, PassState& state) {
    add_constant(op);
    state.preserve<OpCount, Doubled>();
  });
  manager.nest<func::Func>()
      .add("look", look)
      .add("keep-half",
           [](Operation op, PassState& state) {
             add_constant(op);
             state.preserve<Doubled>();
           })
      .add("look", look);
  manager.add("outer", [&](Operation) { add_constant(function); });
  manager.nest<func::Func>().add("look", look);
  REQUIRE(succeeded(manager.run(program)));
  CHECK(seen == std::vector{4, 4, 8, 10});
}

TEST_CASE_FIXTURE(Fixture, "a pass runs at any depth, innermost first, and levels skip passes") {
  const Op<Group> outer = nest_groups(builder, a, 2);
  finish();
  std::vector<Operation> seen;
  PassManager manager({.level = 0});
  manager.add(Dce()).add(OnGroups(seen));
  REQUIRE(succeeded(manager.run(program)));
  CHECK(seen == std::vector<Operation>{outer->body.front().front(), outer});
}

TEST_CASE_FIXTURE(Fixture, "CSE and DCE honour effects, scopes and dominance") {
  const auto load = [&] { return builder.create(Load{{a}, {i64}}).result(); };
  const auto alloc = [&] { return builder.create(Alloc{{}, {i64}}).result(); };
  SUBCASE("effects") {
    builder.create(Sink{.inputs = {load(), alloc(), alloc(), load()}});
    alloc();
    finish({load(), builder.create(Add{a, b}), builder.create(Add{b, a}), builder.create(Sub{a, b}),
            builder.create(Sub{b, a})});
    eliminate_common_subexpressions(function);
    eliminate_dead_code(function);
    CHECK(names() == "load alloc alloc sink load add sub sub sink return");
  }
  SUBCASE("attributes") {
    const auto make = [&](double scale, std::byte byte) {
      return builder
          .create(Everything{.scale = scale, .data = Buffer::copy({&byte, 1}), .outputs = {i64}})
          .result();
    };
    finish({make(0.0, std::byte{1}), make(0.0, std::byte{1}), make(-0.0, std::byte{1}),
            make(0.0, std::byte{2})});
    CHECK(eliminate_common_subexpressions(function) == 1);
  }
  SUBCASE("blocks") {
    const Block left = function->body.add_block(), right = function->body.add_block(),
                lost = function->body.add_block();
    builder.create(Sink{.inputs = {builder.create(Neg{a})}});
    builder.create(Branch{left, right});
    for (const Block block : {left, right, lost}) {
      builder = Builder(block);
      finish({builder.create(Neg{a}), builder.create(Neg{b})});
    }
    eliminate_common_subexpressions(function);
    eliminate_dead_code(function);
    CHECK(names() == "neg sink branch neg sink return neg sink return");
  }
  CHECK(succeeded(verify(program)));
}

TEST_CASE_FIXTURE(Fixture, "threads give the IR and the diagnostics of one thread") {
  finish({builder.create(Neg{builder.create(Const{1})}), builder.create(Const{-1})});
  std::string expected;
  for (int i = 0; i < 200; ++i) {
    const Op<func::Func> copy = Builder(program.body()).clone(function).cast<func::Func>();
    copy.set(&func::Func::sym_name, std::to_string(i));
    if (i <= 150) expected += "\nremark: " + std::to_string(i);
  }
  PassManager manager({.threads = 4});
  int replacements = 0;
  manager.on_value_replaced([&](const Replacement&) { ++replacements; });
  manager.nest<func::Func>().add(Canonicalize()).add(Cse());
  manager.nest<func::Func>().add("tell", [](Operation op) {
    op.context().report({Severity::remark, {}, std::string(symbol_name(op))});
    return success(symbol_name(op) != "150");
  });
  CHECK(failed(manager.run(program)));
  CHECK(diagnostics.str() == "remark: f" + expected + "\nerror: pass 'tell' failed");
  CHECK(replacements == 2 * 201);
  CHECK(OpCount(program.module()).ops == 1 + 4 * 201);
}

TEST_CASE_FIXTURE(Fixture, "pipelines are read from text, with typed options") {
  finish({builder.create(Neg{builder.create(Const{1})})});
  PassRegistry registry;
  registry.add(Dce());
  registry.add<GreedyRewriteConfig>("canonicalize", "",
                                    [](PassPipeline& pipeline, const GreedyRewriteConfig& config) {
                                      pipeline.add(Canonicalize({}, config));
                                    });
  const auto run = [&](std::string_view text) {
    PassManager manager;
    return succeeded(registry.parse(context, text, manager)) && succeeded(manager.run(program));
  };
  CHECK(run("builtin.module(func.func(canonicalize{fold=false top-down}), dce)"));
  CHECK(names() == "const neg sink return");
  CHECK(run("canonicalize"));
  CHECK(names() == "const sink return");
  CHECK(!run("dce,cse"));
  CHECK(reported("unknown pass 'cse'; there are dce, canonicalize\n  dce,cse\n      ^"));
  CHECK(!run("canonicalize{max-sweeps=many}"));
  CHECK(reported("expected an integer"));
  CHECK(!run("canonicalize{speed=1}"));
  CHECK(reported("unknown option 'speed'; there are top-down=true fold=true max-sweeps=0"));
}

TEST_CASE_FIXTURE(Fixture, "20,000 nested regions crash nothing") {
  finish({nest_groups(builder, builder.create(Neg{a}), 20000).result()});
  Builder::after(function).clone(function).erase();
  PassManager manager;
  manager.add(Canonicalize()).add(Cse()).add(Dce());
  CHECK(succeeded(verify(program)));
  CHECK(succeeded(manager.run(program)));
  CHECK(OpCount(function).ops == 4 + 2 * 20000);
}
