// Checks that rewrites keep the meaning of a program: it builds instances of each rule's pattern,
// rewrites them, and evaluates both sides on edge values. It searches; it does not prove.
//
//   const RuleReport report = check_rules(rules, ByFolding<Const>{{I1::get, I64::get}});
//   if (!report.passed()) std::cerr << report.str();
//
// `Semantics` says what ops mean:
//   using Datum = ...;                                    what a value is at run time
//   std::vector<Type> types(Context&) const               those to try, the simplest first
//   std::vector<Datum> draw(std::span<const Type>, Choices&) const
//   std::optional<std::vector<Datum>> evaluate(Op<func::Func>, std::span<const Datum>) const
//   std::string describe(const Datum&) const              equal data have equal texts
// `evaluate` gives nothing where the result is undefined, and there a rule may do as it likes.
#pragma once

#include <cmath>
#include <functional>
#include <graft/check/instance.hpp>
#include <graft/dialect/func.hpp>
#include <graft/ir/verifier.hpp>
#include <graft/rewrite/greedy.hpp>
#include <graft/text/printer.hpp>

namespace graft {

/// Builds ops for patterns in C++, which have no left side to build from, and gives the values to
/// compare. It may give none, or throw a `std::runtime_error`, where its choices make no sense.
using RuleExample = std::function<std::vector<Value>(Instance&)>;

/// The semantics of a dialect whose ops fold, through `evaluate` or `fold`, to the constant op C.
template <DeclaredOp C>
struct ByFolding {
  using Datum = ConstantValue<C>;
  std::vector<Type (*)(Context&)> type_getters;

  std::vector<Type> types(Context& context) const {
    std::vector<Type> all;
    all.reserve(type_getters.size());
    for (const auto get : type_getters) all.push_back(get(context));
    return all;
  }
  std::vector<Datum> draw(std::span<const Type> types, Choices& choices) const {
    std::vector<Datum> data;
    while (data.size() < types.size()) data.push_back(choices.edge_value<Datum>());
    return data;
  }
  std::optional<std::vector<Datum>> evaluate(Op<func::Func> function,
                                             std::span<const Datum> inputs) const {
    Program scratch(function.context());
    const Operation copy = Builder(scratch.body()).clone(function);
    const Block body = copy.region().front();
    Builder builder(InsertionPoint::at_start(body));
    for (const Value argument : body.arguments()) {
      const Value constant = create_constant<C>(builder, argument.type(), inputs[argument.index()]);
      if (!constant) return std::nullopt;
      argument.replace_all_uses_with(constant);
    }
    if (!apply_greedily(copy, PatternSet())) return std::nullopt;
    std::vector<Datum> results;
    for (const Value result : body.back().operands()) {
      const std::optional<Datum> known = constant_value<C>(result);
      if (!known) return std::nullopt;
      results.push_back(*known);
    }
    return results;
  }
  std::string describe(const Datum& datum) const {
    if constexpr (std::is_floating_point_v<Datum>) {
      if (std::isnan(datum)) return "nan";
    }
    return detail::concat(datum);
  }
};

namespace detail {

/// Stands where an instance is to be built, since only a pattern is given a rewriter.
struct Hole {
  static constexpr OpSpec spec{"check.hole"};
  Result<> result;
  GRAFT_FIELDS(Hole, result);
};

class RuleChecker {
 public:
  using Build = FunctionRef<std::vector<Value>(Instance&, Operation like)>;

  template <class Semantics>
  RuleChecker(const Semantics& semantics, const CheckOptions& options)
      : options_(options), types_(semantics.types(context_)) {
    require(!types_.empty(), "check_rules: the semantics has no type to try");
    compare_ = [&semantics](Op<func::Func> before, Op<func::Func> after, Choices& choices) {
      const auto spell = [&](const auto& data) {
        std::string text;
        for (const auto& datum : data)
          text += (text.empty() ? "" : ", ") + semantics.describe(datum);
        return text;
      };
      const auto inputs = semantics.draw(before->signature().inputs, choices);
      const auto expected = semantics.evaluate(before, inputs);
      if (!expected) return std::optional<std::string>();
      const auto actual = semantics.evaluate(after, inputs);
      if (actual && spell(*actual) == spell(*expected)) return std::optional<std::string>("");
      return std::optional(concat("for (", spell(inputs), ") the first gives ", spell(*expected),
                                  ", and the second ", actual ? spell(*actual) : "nothing"));
    };
    builder_.add<Hole>(
        "build", [this](Op<Hole> hole, PatternRewriter& rewriter) { return fill(hole, rewriter); });
  }

  [[gnu::noinline]] void check(const PatternSet& patterns, Build build, RuleReport& report) {
    build_ = &build;
    search([&](Choices& choices) { return run_trial(patterns, choices); }, options_, report);
  }

  void check(const PatternSet& patterns, const std::vector<RuleExample>& examples,
             RuleReport& report) {
    for (const RuleExample& example : examples)
      check(patterns, [&](Instance& instance, Operation) { return example(instance); }, report);
  }

 private:
  static constexpr int inputs_for_each_instance = 4;

  LogicalResult fill(Op<Hole> hole, PatternRewriter& rewriter) {
    Instance instance(rewriter, *choices_, types_, hole.result().type());
    std::vector<Value> results;
    try {
      results = (*build_)(instance, hole);
    } catch (const std::runtime_error&) {
      results.clear();
    }
    if (!results.empty()) rewriter.create(func::Return{results});
    return rewriter.erase(hole);
  }

  Trial run_trial(const PatternSet& patterns, Choices& choices) {
    DiagnosticCapture diagnostics(context_);
    Program program(context_), original(context_);
    Builder top(program.body());
    const Op<func::Func> after = func::create(top, "f", {}, {});
    const Block body = after->body.front();
    choices_ = &choices;
    Builder(body).create(Hole{choices.one_of(types_)});
    if (!apply_once(after, builder_) || !body.back().is<func::Return>()) return {};
    func::update_type(after);
    if (failed(verify(program))) return {};
    const auto before = Builder(original.body()).clone(after).cast<func::Func>();

    diagnostics.diagnostics().clear();
    RewriteMonitor monitor;
    const bool ended = apply_once(after, patterns, {.monitor = &monitor}).has_value();
    Trial trial;
    for (const auto& [name, count] : monitor.counts()) {
      if (count > 0) trial.applied.push_back(name);
    }
    if (ended && trial.applied.empty()) return {};
    const std::optional<std::string> fault = ended && succeeded(verify(program))
                                                 ? first_difference(before, after, choices)
                                                 : diagnostics.str();
    if (!fault) return {};
    if (fault->empty()) return trial;
    if (trial.applied.empty()) trial.applied.emplace_back("a pattern");
    if (ended) (void)apply_greedily(after, PatternSet(), {.fold = false});
    trial.counter_example = concat(to_string(before), "becomes\n", to_string(after), *fault, '\n');
    return trial;
  }

  /// Empty if there is none, and nothing if no input gave a defined result.
  std::optional<std::string> first_difference(Op<func::Func> before, Op<func::Func> after,
                                              Choices& choices) const {
    std::optional<std::string> found;
    const std::size_t of_instance = choices.impl().size();
    for (int i = 0; i < inputs_for_each_instance && (!found || found->empty()); ++i) {
      choices.impl().resize(of_instance);  // Only the inputs that fail are to be replayed.
      if (auto difference = compare_(before, after, choices)) found = std::move(difference);
    }
    return found;
  }

  Context context_;
  CheckOptions options_;
  std::vector<Type> types_;
  std::function<std::optional<std::string>(Op<func::Func>, Op<func::Func>, Choices&)> compare_;
  PatternSet builder_;
  const Build* build_ = nullptr;
  Choices* choices_ = nullptr;
};

template <class P>
void check_declared([[maybe_unused]] RuleChecker& checker, [[maybe_unused]] const P& pattern,
                    [[maybe_unused]] RuleReport& report) {
  if constexpr (requires { pattern.from; }) {
    const auto build = [&](Instance& instance, Operation like) {
      const Operation root = syntax::Instantiator(instance, like).op<void>(pattern.from);
      return root ? root.results().to_vector() : std::vector<Value>();
    };
    checker.check(patterns(pattern), build, report);
  }
}

inline RuleReport all_unchecked(const PatternSet& patterns) {
  RuleReport report;
  for (const std::string_view name : patterns.names()) report.unchecked.emplace_back(name);
  return report;
}

}  // namespace detail

/// Tries each rule alone on instances of its own pattern, and the whole table on `examples`.
template <class... Patterns, class Semantics>
RuleReport check_rules(const PatternTable<Patterns...>& table, const Semantics& semantics,
                       const std::vector<RuleExample>& examples = {},
                       const CheckOptions& options = {}) {
  const PatternSet all(table);
  RuleReport report = detail::all_unchecked(all);
  detail::RuleChecker checker(semantics, options);
  boost::hana::unpack(table.patterns, [&](const Patterns&... pattern) {
    (detail::check_declared(checker, pattern, report), ...);
  });
  checker.check(all, examples, report);
  return report;
}

/// A set has lost the declarations of its rules, and is tried on `examples` alone.
template <class Semantics>
RuleReport check_rules(const PatternSet& patterns, const Semantics& semantics,
                       const std::vector<RuleExample>& examples, const CheckOptions& options = {}) {
  RuleReport report = detail::all_unchecked(patterns);
  detail::RuleChecker(semantics, options).check(patterns, examples, report);
  return report;
}

}  // namespace graft
