#include <benchmark/benchmark.h>

#include <graft/dialect/func.hpp>
#include <graft/pass/pass_manager.hpp>
#include <graft/text/parser.hpp>
#include <graft/text/printer.hpp>
#include <graft/transform/canonicalize.hpp>
#include <graft/transform/cse.hpp>
#include <graft/transform/dce.hpp>

#include "../../examples/peephole/dialect.hpp"
#include "measure.hpp"
#include "side.hpp"
#include "through_text.hpp"

namespace overhead {
namespace {

using namespace peephole;

template <std::int64_t... I>
constexpr auto rare_rules(std::integer_sequence<std::int64_t, I...>) {
  return patterns(rule("rare-add", op<Add>(x, first_rare_constant + I), x)...,
                  rule("rare-mul", op<Mul>(x, first_rare_constant + 50 + I), x)...,
                  rule("rare-neg", op<Neg>(first_rare_constant + 100 + I), 0)...,
                  rule("rare-sub", op<Sub>(x, first_rare_constant + 150 + I), x)...);
}

void must(LogicalResult result) {
  if (failed(result)) throw std::runtime_error("Graft failed");
}

class GraftSide final : public Side {
 public:
  explicit GraftSide(bool reads_rules = false) {
    static constexpr auto rare = rare_rules(std::make_integer_sequence<std::int64_t, 50>{});
    extended_.add(rare);
    PassPipeline& on_functions = idle_.nest<func::Func>();
    for (int i = 0; i < empty_passes; ++i) on_functions.add("empty", [](Operation) {});
    open();
    if (reads_rules) {
      basic_ = through_text(*context_, patterns(rule("neg-neg", op<Neg>(op<Neg>(x)), x)))
                   .add(through_text(*context_, basic_));
      extended_ = PatternSet(basic_).add(through_text(*context_, rare));
    }
  }

  void clear(bool fresh) override {
    program_.reset();
    if (fresh) open();
  }

  void build(const Script& script, int functions) override {
    program_.emplace(*context_);
    values_.resize(std::max(values_.size(), script.size() + 2));
    const Location location = context_->location("workload");
    const Type i64 = I64::get(*context_);
    for (int i = 0; i < functions; ++i) {
      Builder outer(program_->body(), location);
      const Block entry =
          func::create(outer, "f" + std::to_string(i), {i64, i64}, {})->body.front();
      Builder builder(entry, location);
      Value* const v = values_.data();
      v[0] = entry.argument(0);
      v[1] = entry.argument(1);
      Value* next = v + 2;
      for (const auto& [code, at] : script) {
        switch (code) {
          case Code::add: *next = builder.create(Add{v[at[0]], v[at[1]]}); break;
          case Code::sub: *next = builder.create(Sub{v[at[0]], v[at[1]]}); break;
          case Code::mul: *next = builder.create(Mul{v[at[0]], v[at[1]]}); break;
          case Code::bit_xor: *next = builder.create(Xor{v[at[0]], v[at[1]]}); break;
          case Code::shl: *next = builder.create(Shl{v[at[0]], v[at[1]]}); break;
          case Code::select: *next = builder.create(Select{v[at[0]], v[at[1]], v[at[2]]}); break;
          case Code::neg: *next = builder.create(Neg{v[at[0]]}); break;
          case Code::constant: *next = builder.create(Const{at[0], i64}); break;
          case Code::sink: builder.create(Sink{v[at[0]]}); break;
        }
        ++next;
      }
      builder.create(func::Return{});
    }
  }

  std::string listing() override {
    TextWriter out;
    program_->walk<func::Func>([&](Op<func::Func> each) {
      const Block body = each->body.front();
      SideTable<Value, std::size_t> numbers;
      numbers[body.argument(0)] = 0;
      numbers[body.argument(1)] = 1;
      for (const Operation op : body.ops()) {
        out << op.name();
        for (const Value operand : op.operands()) out << " %" << numbers[operand];
        if (const Op<Const> constant = op.as<Const>()) out << ' ' << constant->value;
        if (op.num_results() > 0) numbers[op.result()] = numbers.size();
        out << '\n';
      }
    });
    return out.take();
  }

  std::size_t count_additions() override {
    std::size_t count = 0;
    program_->walk<Add>([&](Op<Add>) { ++count; });
    return count;
  }
  void replace_all_uses() override {
    const Block body = function().region().front();
    const Value argument = body.argument(0);
    for (const Operation op : body.ops()) {
      if (op.num_results() > 0) op.result().replace_all_uses_with(argument);
    }
  }
  void greedy(bool with_extra_patterns) override {
    must(apply_greedily(function(), with_extra_patterns ? extended_ : basic_,
                        {.fold = false, .max_sweeps = 1}));
  }
  void single_walk() override { must(apply_once(function(), basic_)); }
  void cse() override { eliminate_common_subexpressions(function()); }
  void dce() override { eliminate_dead_code(function()); }
  void clone() override { Builder(program_->body()).clone(function()); }
  void verify() override { must(graft::verify(*program_)); }
  std::string print() override { return to_string(*program_, {.generic = true}); }
  void parse(const std::string& text) override {
    program_.emplace(parse_program(*context_, text, {.verify = false}).value());
  }
  void run_empty_passes() override { must(idle_.run(*program_)); }

  void simplify(std::size_t threads) {
    PassManager manager({.verify = false, .threads = threads});
    manager.nest<func::Func>().add(Canonicalize(basic_)).add(Cse());
    must(manager.run(*program_));
  }

 private:
  void open() {
    context_.emplace();
    context_->load<func::Dialect, peephole::Dialect>();
  }
  Operation function() const { return program_->body().front(); }

  std::optional<Context> context_;
  std::optional<Program> program_;
  std::vector<Value> values_;
  PatternSet basic_ = rules, extended_ = rules;
  PassManager idle_{{.verify = false}};
};

// How the cost per op grows, and what a second thread gains: canonicalize and CSE on Graft alone.

/// Each sum folds only once the one before it has.
Script cascade(std::uint32_t ops) {
  Script script{{Code::constant, {1}}};
  while (script.size() < ops) {
    const auto last = static_cast<std::uint32_t>(script.size() + 1);
    script.insert(script.end(), {{Code::constant, {3}}, {Code::add, {last, last + 1}}});
  }
  script.push_back({Code::sink, {static_cast<std::uint32_t>(script.size() + 1)}});
  return script;
}

/// One value that is replaced, with a use in every op; half of those are rewritten in turn.
Script fan(std::uint32_t ops) {
  Script script{{Code::sub, {0, 0}}};
  for (std::uint32_t last = 1; script.size() < ops; last = script.size() + 1) {
    script.push_back({script.size() % 2 == 0 ? Code::add : Code::bit_xor, {last, 2}});
  }
  script.push_back({Code::sink, {static_cast<std::uint32_t>(script.size() + 1)}});
  return script;
}

void time_simplify(benchmark::State& state, const Script& script, int functions,
                   std::size_t threads) {
  GraftSide side;
  for ([[maybe_unused]] auto iteration : state) {
    side.clear(false);
    side.build(script, functions);
    state.SetIterationTime(seconds_per(script.size() * functions, [&] { side.simplify(threads); }));
  }
}

}  // namespace

std::unique_ptr<Side> make_graft_side(bool reads_rules) {
  return std::make_unique<GraftSide>(reads_rules);
}

std::vector<Comparison> register_scaling(std::uint32_t ops) {
  const auto add = [](const std::string& name, const auto& make, int functions = 1,
                      std::size_t threads = 1) {
    register_case(
        name, [=](benchmark::State& state) { time_simplify(state, make(), functions, threads); });
  };
  const auto small = [] { return Generator::make(Flavor::rewritable, 50); };
  for (const std::uint32_t size : {ops, 10 * ops}) {
    const std::string suffix = size == ops ? "/1x" : "/10x";
    add("mixed" + suffix, [=] { return Generator::make(Flavor::rewritable, size); });
    add("cascade" + suffix, [=] { return cascade(size); });
    add("one value with every use" + suffix, [=] { return fan(size); });
    add("small functions" + suffix, small, size / 50);
  }
  add("small functions/10x on two threads", small, 10 * ops / 50, 2);
  std::vector<Comparison> rows;
  for (const std::string name :
       {"mixed", "cascade", "one value with every use", "small functions"}) {
    rows.push_back({name, name + "/1x", name + "/10x"});
  }
  rows.push_back(
      {"two threads, one thread", "small functions/10x on two threads", "small functions/10x"});
  return rows;
}

}  // namespace overhead
