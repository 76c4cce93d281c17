// Checks that rewrites keep the meaning of a program: it builds instances of each rule's pattern,
// rewrites them, and evaluates both sides on the values that search.hpp picks. It does not prove.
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
// `draw` gets its numbers from `Choices::edge_value`, so that the search can vary them. If
// `evaluate` is slow, `static constexpr unsigned exhaustive_bits` lowers the option of that name.
#pragma once

#include <cmath>
#include <functional>
#include <graft/check/instance.hpp>
#include <graft/dialect/func.hpp>
#include <graft/ir/verifier.hpp>
#include <graft/rewrite/derive.hpp>
#include <graft/rewrite/greedy.hpp>
#include <graft/text/printer.hpp>

namespace graft {

/// Builds test ops for patterns in C++, which have no left side to build from, and returns the
/// values to compare. It may return none, or throw a `std::runtime_error`, where its choices make
/// no sense.
using RuleExample = std::function<std::vector<Value>(Instance&)>;

/// The semantics of a dialect whose ops fold, through `evaluate` or `fold`, to the constant op `C`.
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
    data.reserve(types.size());
    for (const Type type : types)
      data.push_back(choices.edge_value<Datum>(detail::scalar_width(type)));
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
    // One fold of each op is mostly enough, and much quicker than the driver.
    for (Operation op = body.front(); op; op = op.next()) {
      if (!op.impl()->info->folds) continue;
      Builder before = Builder::before(op);
      if (const Value folded = op.impl()->info->descriptor->fold(op, op.operands(), before))
        op.result().replace_all_uses_with(folded);
    }
    if (auto results = returned_constants(body)) return results;
    if (!apply_greedily(copy, PatternSet())) return std::nullopt;
    return returned_constants(body);
  }
  static std::optional<std::vector<Datum>> returned_constants(Block body) {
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

/// A placeholder op that a pattern replaces by the instance, since only a pattern gets a rewriter.
struct Hole {
  static constexpr OpSpec spec{"check.hole"};
  Result<> result;
  GRAFT_FIELDS(Hole, result);
};

class RuleChecker {
 public:
  using Build = FunctionRef<std::vector<Value>(Instance&)>;

  template <class Semantics>
  RuleChecker(const Semantics& semantics, const CheckOptions& options)
      : options_(options), types_(semantics.types(context_)) {
    require(!types_.empty(), "check_rules: the semantics has no type to try");
    if constexpr (requires { Semantics::exhaustive_bits; })
      options_.exhaustive_bits = std::min(options.exhaustive_bits, Semantics::exhaustive_bits);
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
      const auto same = [&](const auto& a, const auto& b) {
        return semantics.describe(a) == semantics.describe(b);
      };
      if (actual &&
          std::equal(actual->begin(), actual->end(), expected->begin(), expected->end(), same))
        return std::optional<std::string>("");
      return std::optional(concat("for (", spell(inputs), ") the first gives ", spell(*expected),
                                  ", and the second ", actual ? spell(*actual) : "nothing"));
    };
    builder_.add<Hole>(
        "build", [this](Op<Hole> hole, PatternRewriter& rewriter) { return fill(hole, rewriter); });
  }

  [[gnu::noinline]] void check(const PatternSet& patterns, Build build, RuleReport& report,
                               const Constants& literals = {}) {
    build_ = &build;
    last_.reset();
    const auto run = [&](Choices& choices) { return run_trial(patterns, choices); };
    search(run, options_, report, literals);
  }

  [[gnu::noinline]] RuleReport check_all(const PatternSet& patterns,
                                         const std::vector<RuleExample>& examples) {
    RuleReport report;
    for (const std::string_view name : patterns.names()) report.unchecked.emplace_back(name);
    for (const BoundPattern& pattern : patterns.in_order()) {
      const SharedRule rule = descriptor_of(pattern);
      if (!rule) continue;
      const auto build = [&](Instance& instance) {
        const Operation root = RandomPattern(*rule, instance).build_pattern();
        return root ? root.results().to_vector() : std::vector<Value>();
      };
      check(PatternSet().add(std::vector{pattern}), build, report, literals_of(*rule));
    }
    for (const RuleExample& example : examples) check(patterns, example, report);
    return report;
  }

 private:
  static Constants literals_of(const RuleDescriptor& rule) {
    Constants literals;
    for (const RuleTerm& term : rule.terms) {
      if (term.kind != RuleTerm::Kind::number) continue;
      if (term.number.format().is_float()) {
        literals.add(term.number.to_double());
      } else {
        literals.add(term.number.to_integer());
      }
    }
    return literals;
  }

  static constexpr int inputs_for_each_instance = 4, inputs_for_each_variation = 2;

  LogicalResult fill(Op<Hole> hole, PatternRewriter& rewriter) {
    Instance instance(rewriter, *choices_, types_, hole.result().type());
    std::vector<Value> results;
    try {
      results = (*build_)(instance);
    } catch (const std::runtime_error&) {
      results.clear();
    }
    if (!results.empty()) rewriter.create(func::Return{results});
    return rewriter.erase(hole);
  }

  // An instance, before and after the rewrite.
  struct Rewritten {
    explicit Rewritten(Context& context) : original(context), program(context) {}

    Program original, program;
    Op<func::Func> before, after;
    ChoiceLog choices;  // The choices that built it.
    Trial trial;        // Its `applied` is empty if there is nothing to compare.
    bool ended = false;
    std::string errors;  // Why the rewrite failed, or is invalid.
  };

  void build_and_rewrite(const PatternSet& patterns, Choices& choices, Rewritten& made) {
    DiagnosticCapture diagnostics(context_);
    Builder top(made.program.body());
    made.after = func::create(top, "f", {}, {});
    const Block body = made.after->body.front();
    choices_ = &choices;
    Builder(body).create(Hole{choices.one_of(types_)});
    if (!apply_once(made.after, builder_) || !body.back().is<func::Return>()) return;
    func::update_type(made.after);
    if (failed(verify(made.program))) return;
    made.before = Builder(made.original.body()).clone(made.after).cast<func::Func>();

    diagnostics.diagnostics().clear();
    RewriteMonitor monitor;
    made.ended = apply_once(made.after, patterns, {.monitor = &monitor}).has_value();
    Trial& trial = made.trial;
    for (const auto& [name, count] : monitor.counts()) {
      if (count > 0) trial.applied.push_back(name);
    }
    if (made.ended && trial.applied.empty()) return;
    if (trial.applied.empty()) trial.applied.emplace_back("a pattern");
    if (!made.ended || failed(verify(made.program))) {
      made.errors = diagnostics.str();
    } else if (choices.impl().pinned.empty()) {
      trial.constants = numbers_in(to_string(made.before) + to_string(made.after));
      trial.shape = concat(made.before->function_type, TextWriter().list(trial.applied).view());
    }
  }

  Trial run_trial(const PatternSet& patterns, Choices& choices) {
    // The search often tries one instance on many inputs.
    if (last_ && choices.impl().repeats(last_->choices)) {
      choices.impl().continue_from(last_->choices);
    } else {
      last_.reset();
      build_and_rewrite(patterns, choices, last_.emplace(context_));
      last_->choices = choices.impl();
    }
    if (last_->trial.applied.empty()) return {};
    const DiagnosticCapture quiet(context_);
    const std::optional<std::string> fault =
        last_->errors.empty() ? first_difference(*last_, choices) : last_->errors;
    if (!fault) return {};
    Trial trial = last_->trial;
    if (fault->empty()) return trial;
    if (last_->ended) (void)apply_greedily(last_->after, PatternSet(), {.fold = false});
    trial.counter_example =
        concat(to_string(last_->before), "becomes\n", to_string(last_->after), *fault, '\n');
    last_.reset();
    return trial;
  }

  /// Describes the first input on which the sides differ. Returns an empty string if they agree,
  /// and `nullopt` if no input gave a defined result.
  std::optional<std::string> first_difference(const Rewritten& instance, Choices& choices) const {
    ChoiceLog& log = choices.impl();
    log.favourites.add(instance.trial.constants);
    std::optional<std::string> found;
    const int rounds = log.pinned.empty() ? inputs_for_each_instance : inputs_for_each_variation;
    for (int i = 0; i < rounds && (!found || found->empty()); ++i) {
      // Drops the previous inputs from the log, so that only those that fail are replayed.
      log.made.resize(instance.choices.made.size());
      log.numbers.resize(instance.choices.numbers.size());
      if (auto difference = compare_(instance.before, instance.after, choices))
        found = std::move(difference);
      if (log.pins_all_from(instance.choices.numbers.size())) break;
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
  std::optional<Rewritten> last_;
};

}  // namespace detail

/// Tests each rule alone on instances of its own pattern, and the whole set on `examples`.
template <class Semantics>
RuleReport check_rules(const PatternSet& patterns, const Semantics& semantics,
                       const std::vector<RuleExample>& examples = {},
                       const CheckOptions& options = {}) {
  return detail::RuleChecker(semantics, options).check_all(patterns, examples);
}

}  // namespace graft
