// Rules, patterns, drivers, conversion, passes, and checking rules.
#include <graft/check/rules.hpp>
#include <graft/dialect/arith_rules.hpp>
#include <graft/dialect/func_conversion.hpp>
#include <graft/graph/merge_groups.hpp>
#include <graft/graph/op_graph.hpp>
#include <graft/opt.hpp>
#include <graft/pass/instruments.hpp>
#include <graft/pass/pass_manager.hpp>
#include <graft/pass/scope.hpp>
#include <graft/pass/ssa_scopes.hpp>
#include <graft/rewrite/conversion.hpp>
#include <graft/transform/canonicalize.hpp>
#include <graft/transform/cse.hpp>
#include <graft/transform/dce.hpp>
#include <graft/transform/inline.hpp>

#include "v0_1_dialect.hpp"

namespace v0_1 {
namespace {
using namespace variables;

constexpr auto is_even = [](std::int64_t n) { return n % 2 == 0; };
constexpr auto negated = [](std::uint64_t n) { return static_cast<std::int64_t>(0 - n); };

constexpr auto sound = patterns(
    rule("plus-zero", op<Plus>(x, constant(0)), x).benefit(2),
    rule("plus-constants", op<Plus>(op<Plus>(y, c1), c2), op<Plus>(y, c1 + c2)).when(c1 != 0),
    rule("minus-self", op<Minus>(z, z), constant(0, z)),
    rule("minus-constant", op<Minus>(w, c), op<Plus>(w, compute(negated, c))).when(is_even, c));
constexpr auto on_pairs =
    patterns(rule("open", op<Pair>(u, v), results(u, v)),
             rule("second", op<Minus>(named(x, result<1>(op<Pair>(_, c3))), c4), x).when(c4 == 0));

struct OpCount {
  int ops = 0;
  explicit OpCount(Operation root) {
    root.walk([&](Operation) { ++ops; });
  }
};

struct TurnRight : OpRewritePattern<Record> {
  static constexpr std::string_view name = "turn-right";
  static constexpr int benefit = 3;
  LogicalResult match_and_rewrite(Op<Record> op, PatternRewriter& rewriter) const {
    if (rewriter.analysis<OpCount>().ops == 0) return rewriter.fail(op, "is alone");
    if (op->side == Side::right) return rewriter.decline("it is right");
    return rewriter.update(op, &Record::side, Side::right);
  }
};
template <class Base>
struct EraseUnused : Base {
  LogicalResult match_and_rewrite(Operation op, PatternRewriter& rewriter) const {
    return op.has(pure) && !op.has(terminator) && !op.is_used() ? rewriter.erase(op)
                                                                : rewriter.decline("it is needed");
  }
};

constexpr const char* sums = R"(
  func.func private @id(%x: i64) -> i64 { func.return %x }
  func.func @f(%x: i64) -> i64 {
    %zero = u.const 0 : i64
    %a, %b = u.pair %x, %zero : i64, i64
    %s = u.plus %a, %b : i64
    %t = u.plus %a, %b : i64
    %box = u.wrap %s : !u.box<i64>
    %u = u.unwrap %box : i64
    %r = func.call %u {callee = @id} : i64
    u.record (%t), () {span = #u.span<1 to 2>, side = left, label = "", weights = [], payload = "0x"}
    func.return %r
  })";

}  // namespace

TEST_CASE_FIXTURE(Fixture, "0.1: drivers") {
  PatternSet set = sound;
  set.add(on_pairs).add(patterns(TurnRight{}, EraseUnused<AnyOpRewritePattern>{},
                                 EraseUnused<TraitRewritePattern<pure>>{},
                                 EraseUnused<InterfaceRewritePattern<Priced>>{}));
  set.add<Jump>("never", [](Op<Jump>, PatternRewriter& r) { return r.decline("no"); }, 1);

  Program program = read(sums);
  RewriteMonitor monitor;
  monitor.explain = false;
  monitor.max_rewrites = 100;
  const RewriteOptions options{.monitor = &monitor, .fuel = 1000};
  CHECK(apply_once(program.module(), patterns(TurnRight{}), options) == 1U);
  const GreedyRewriteConfig config{
      .top_down = false, .fold = true, .max_sweeps = 5, .strictness = Strictness::any_op};
  const auto rewrites = apply_greedily(program.module(), set, config, options);
  CHECK(rewrites == monitor.rewrites() - 1);
  CHECK(apply_greedily(program.module(), program.body().ops().to_vector(), set) == 0U);
  CHECK(count_of<Plus>(program) + count_of<Pair>(program) + count_of<Wrap>(program) == 0);
  CHECK(monitor.counts().at("turn-right") == 1);
}

TEST_CASE_FIXTURE(Fixture, "0.1: conversion") {
  Program program = read(R"(func.func @f(%x: !u.box<i64>) -> i64 {
    %y = u.unwrap %x : i64
    %z = u.plus %y, %y : i64
    func.return %z
  })");
  TypeConverter types;
  types.add([](Type type) { return type.is<Box>() ? type.cast<Box>().inside : Type(); })
      .on_cast([](Builder&, Value, Type) { return Value(); });

  PatternSet set = func::type_conversion;
  set.add<Unwrap>("unwrap", [](Op<Unwrap> op, PatternRewriter& rewriter) {
    return rewriter.replace(op, rewriter.converted(op->box));
  });
  set.add<Scope>("scope", [](Op<Scope> op, PatternRewriter& rewriter) {
    return rewriter.convert_arguments(op->body), success();
  });
  const auto always = [](Operation) { return true; };
  ConversionTarget target;
  target.legal("func").legal("arith", always).legal<ModuleOp>().illegal<Unwrap>();
  CHECK(succeeded(apply_partial_conversion(program.module(), target, set, types)));
  set.add(patterns(rule("plus", op<Plus>(x, y), op<arith::AddI>(x, y))));
  CHECK(succeeded(apply_full_conversion(program.module(), target.illegal("u"), set, types)));
  CHECK((count_of<arith::AddI>(program) == 1 && !mentions(to_string(program), "conversion_cast")));
}

TEST_CASE_FIXTURE(Fixture, "0.1: passes") {
  struct Counting : Pass {
    Counting() : Pass("counting", 1) {}
    bool can_apply_on(Operation op) const override { return op.is<func::Func>(); }
    LogicalResult run(Operation op, PassState& state) const override {
      state.count("ops", state.analysis<OpCount>().ops);
      state.preserve<OpCount>();
      return apply_once(op, patterns(TurnRight{}), state.rewrite_options());
    }
  };
  struct Watcher : PassInstrumentation {
    int changes = 0;
    void before_pass(const Pass& pass, Operation) override { CHECK(pass.level() <= 2); }
    void after_pass(const PassEvent& e) override {
      CHECK((e.seconds >= 0 && e.op && !e.pass.name().empty() && e.counts.size() < 9));
      changes += e.changed && !e.failed ? 1 : 0;
    }
    bool needs_order() const override { return false; }
  };

  std::string printed, reproducer;
  int replaced = 0;
  const auto watcher = std::make_shared<Watcher>();
  const auto statistics = std::make_shared<PassStatistics>();
  PassManager manager(
      PassManagerOptions{.verify = true, .level = 2, .threads = 2, .monitor = nullptr});
  manager.on_value_replaced([&](const Replacement&) { ++replaced; });
  manager.add_instrumentation(watcher);
  manager.add_instrumentation(statistics);
  manager.add_instrumentation(std::make_shared<IrPrinter>(
      IrPrinting{.before = {},
                 .after = {"cse"},
                 .only_on_change = true,
                 .print = {},
                 .sink = [&](std::string_view text) { printed += text; }}));
  manager.add_instrumentation(
      std::make_shared<Reproducer>("p", [&](std::string_view text) { reproducer = text; }));
  manager.add(Counting()).add(Inline(InlineOptions{.max_ops = 10}));
  PassPipeline& nested = manager.nest<func::Func>();
  nested.add(Cse())
      .add(Canonicalize(arith::canonicalization))
      .add(PatternRewritePass("mine", sound));

  PassRegistry registry;
  registry.add(Dce(), "Erases dead ops.");
  registry.add<InlineOptions>(
      "stop", "Fails.", [](PassPipeline& passes, const InlineOptions& options) {
        passes.add("stop",
                   [options](Operation op) { return op.error("stops at ", options.max_ops); });
      });
  REQUIRE(succeeded(registry.parse(context, "func.func(dce),stop{max-ops=7}", manager)));

  Program program = read(sums);
  const DiagnosticCapture capture(context);
  CHECK((failed(manager.run(program)) && mentions(capture.str(), "stops at 7") &&
         manager.options.level == 2));
  CHECK((replaced > 0 && watcher->changes >= 3 && mentions(printed, "u.plus")));
  CHECK((mentions(statistics->timing_report(), "cse") &&
         mentions(statistics->counts_report(), "ops")));
  CHECK(mentions(reproducer, "u.pair"));

  program = read(sums);
  int statements = 0;
  Operation f = program.body().back();
  CHECK(succeeded(each_stmt([&](Operation) { ++statements; }).run<SsaScopes>(f)));
  CHECK(statements == 9);
}

TEST_CASE("0.1: an opt command") {
  const std::array arguments{"opt",
                             COMPAT_FOLDER "/v0_1_framework.mlir",
                             "-p",
                             "mine,dce",
                             "-o",
                             "/dev/null",
                             "--allow-unregistered"};
  CHECK(opt_main(arguments.size(), arguments.data(), [](OptRegistry& registry) {
          registry.context.load<UserDialect>();
          registry.canonicalization.add(sound);
          registry.add_patterns("mine", "Mine.", sound);
          registry.passes.add(Dce());
        }) == 0);
}

TEST_CASE_FIXTURE(Fixture, "0.1: graphs") {
  struct Always {
    bool can_merge(MergeKind kind, std::size_t, std::size_t) const {
      return kind == MergeKind::vertical;
    }
  };
  const Program program =
      read("%a = u.const 1 : i64\n%b = u.plus %a, %a : i64\n%c = u.const 2 : i64");
  const auto graph = make_op_graph(program.body());
  CHECK(reachable_from(graph, 0) == std::vector{true, true, false});
  CHECK(merge_groups(graph, Always{}).value().size() == 2);
}

TEST_CASE("0.1: checking rules") {
  const ByFolding<Const> semantics{{I64::get}};
  const RuleExample example = [](Instance& instance) -> std::vector<Value> {
    const Value zero =
        instance.builder.create(Const{instance.choices.one_of<std::int64_t>({0, 1})});
    return {instance.builder.create(Plus{instance.input(instance.type()), zero})};
  };
  CHECK(check_rules(sound, semantics, {example}, CheckOptions{.instances = 200, .seed = 2}).str() ==
        "");
  const RuleReport report = check_rules(patterns(rule("bad", op<Minus>(x, y), x)), semantics);
  CHECK((!report.passed() && mentions(report.str(), "'bad' is wrong")));
}

}  // namespace v0_1

GRAFT_PLUGIN(registry) { registry.context.load<v0_1::UserDialect>(); }
