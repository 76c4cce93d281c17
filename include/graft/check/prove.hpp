// Proves that rules refine: wherever the pattern is defined, the replacement is defined and equal.
// It needs Z3 or cvc5 on the PATH, and the library `graft::opt`, which starts them.
//
//   const FailureOr<std::vector<Proof>> proofs = prove(context, rules);
//
// Each way to give the pattern types and attributes is one instance. Its inputs and constants are
// unknowns, and a solver looks for values on which the two sides differ. What it finds is
// evaluated again without it, so a refutation does not rest on the solver.
#pragma once

#include <graft/check/choices.hpp>
#include <graft/check/rule_instance.hpp>
#include <graft/check/solvers.hpp>

namespace graft {

/// The options of `prove`.
struct ProveOptions {
  /// The integer widths to try, besides `index` and the types that a rule names.
  std::vector<unsigned> widths{8, 32, 64, 16, 1};
  /// The time limit for each rule, after which its verdict is `unknown`.
  double seconds = 60;
};

/// The outcome for one rule.
struct Proof {
  enum class Verdict : std::uint8_t { proved, refuted, unknown };

  std::string rule;
  Verdict verdict;
  /// The types for which it is proved, the values that refute it, or why neither was found.
  std::string detail;

  bool is_proved() const { return verdict == Verdict::proved; }
  std::string_view verdict_name() const {
    return std::array{"proved", "refuted", "unknown"}[static_cast<int>(verdict)];
  }
  /// Returns the line that `graft prove` prints.
  std::string str() const {
    return detail::concat(verdict_name(), ' ', detail::spell_rule_name(rule), ' ', this->detail);
  }
};

namespace detail {

class RuleProver {
 public:
  using Verdict = Proof::Verdict;
  using Status = RuleInstance::Status;

  RuleProver(Context& context, const RuleDescriptor& rule, const ProveOptions& options,
             const Solvers& solvers)
      : context_(context), rule_(rule), options_(options), solvers_(solvers), scratch_(context) {}

  [[gnu::noinline]] Proof run() {
    if (rule_.is_opaque)
      return conclude(Verdict::unknown, "because it computes with C++ types that no attribute has");
    list_types();
    ChoiceScript script;
    std::size_t tries = 0;
    do {
      if (++tries > most_tries) {
        gap_ = "it has too many combinations of types and attributes";
        break;
      }
      if (!survey(script)) return conclude(Verdict::refuted, counter_example_);
    } while (script.advance());

    std::size_t stuck = 0;
    const auto confirm = [&](std::size_t query, const std::vector<std::uint64_t>& model) {
      Assignment values;
      const Case& found = cases_[case_of_query_[query]];
      for (std::size_t i = 0; i < std::min(model.size(), found.unknowns.size()); ++i)
        values[found.unknowns[i].first] = model[i];
      return refutes(found.script, values);
    };
    const Solvers::Outcome outcome = solvers_.decide(queries_, options_.seconds, confirm, stuck);
    if (outcome == Solvers::Outcome::settled) return conclude(Verdict::refuted, counter_example_);
    if (outcome != Solvers::Outcome::none_can_hold) {
      return conclude(
          Verdict::unknown,
          concat(outcome == Solvers::Outcome::timed_out
                     ? "because no solver finished in time for "
                     : "because it rests on a function that proofs cannot look into, for ",
                 cases_[case_of_query_[stuck]].type));
    }
    if (gap_.empty() && covered_.empty()) {
      if (!ill_typed_.empty())
        return conclude(Verdict::unknown, "because it never applies, as " + ill_typed_);
      gap_ = "it applies to none of the types that were tried";
    }
    if (!gap_.empty()) return conclude(Verdict::unknown, "because " + gap_);
    return conclude(Verdict::proved, concat("for ", TextWriter().list(covered_).view()));
  }

 private:
  static constexpr std::size_t most_tries = 200'000, most_queries = 5000, probes = 24;
  using Assignment = std::map<Unknown, std::uint64_t>;

  struct Case {
    ChoiceScript script;
    std::vector<std::pair<Unknown, NumberFormat>> unknowns;
    Type type;
  };

  Proof conclude(Verdict verdict, std::string detail) const {
    return {rule_.name, verdict, std::move(detail)};
  }

  /// Lists the types to try: the built-in number types, and those of the loaded dialects and of the
  /// rule.
  void list_types() {
    const auto add = [&](Type type) {
      if (type && std::ranges::count(types_, type) == 0) types_.push_back(type);
    };
    for (const unsigned width : options_.widths) add(context_.type(IntegerType{width}));
    add(context_.type(IndexType{}));
    for (const unsigned width : {32, 64, 16}) add(context_.type(FloatType{width}));
    add(context_.type(BFloat16Type{}));
    RuleEvaluator literals(rule_, context_);
    for (TermId id = 0, end = static_cast<TermId>(rule_.terms.size()); id < end; ++id) {
      const RuleTerm& term = rule_[id];
      if (term.kind == RuleTerm::Kind::attribute && term.sort == Sort::type) {
        if (const Datum type = literals.compute(id); type.index() != 0) add(std::get<Type>(type));
      }
      if (term.kind != RuleTerm::Kind::op) continue;
      context_.impl().register_op(*term.op);
      for (const FieldInfo& field : term.op->fields) {
        if (field.constraint == nullptr) continue;
        if (field.constraint->names_one_type) add(field.constraint->build(context_));
        // An op that takes any container would otherwise be tried on every dialect's.
        for (const TypeDescriptor* kind : context_.impl().types()) {
          if (kind->examples == nullptr || kind->spec.name != field.constraint->description)
            continue;
          for (const Type type : kind->examples(context_)) add(type);
        }
      }
    }
  }

  template <class Visit>
  void with_instance(ChoiceScript& script, UnknownValues values, bool is_symbolic,
                     const Visit& visit) {
    const Block block = scratch_.module().region().add_block();
    Builder builder(block);
    RuleInstance instance(rule_, builder, types_, script, values, is_symbolic);
    visit(instance);
    block.erase();
  }

  /// Adds the queries of one instance. Returns false if edge values already refute it.
  bool survey(ChoiceScript& script) {
    SmtTerms terms;
    Case found;
    const auto unknown = [&](Unknown which, NumberFormat format) {
      found.unknowns.emplace_back(which, format);
      return terms.unknown(format, rule_[which.term].sort == Sort::number);
    };
    const std::size_t before = queries_.size();
    with_instance(script, unknown, true, [&](RuleInstance& instance) {
      if (terms.is_incomplete() && instance.status != Status::no_instance)
        instance.gap = "it uses an operation that the solvers lack";
      if (gap_.empty()) gap_ = instance.gap;
      if (instance.status == Status::no_instance || terms.is_incomplete()) return;
      if (instance.status == Status::ill_typed && !rule_.is_compiled) {
        if (ill_typed_.empty()) ill_typed_ = instance.problem();
        return;
      }
      found.type = instance.main_type;
      if (std::ranges::count(covered_, found.type) == 0) covered_.push_back(found.type);
      for (const Numeric& fault : {instance.adds_undefined, instance.changes_result}) {
        if (!fault.is_false()) add_query(terms.query(fault));
      }
    });
    if (queries_.size() == before) return true;
    found.script = script;
    case_of_query_.resize(queries_.size(), cases_.size());
    return !probe(cases_.emplace_back(std::move(found)));
  }

  void add_query(SmtQuery query) {
    if (queries_.size() == most_queries) {
      gap_ = "it has too many combinations of types and attributes";
    } else if (scripts_.insert(query.script).second) {
      queries_.push_back(std::move(query));
    }
  }

  /// Returns whether edge values refute the instance. They find most faults at once, even where a
  /// solver would be slow or cannot see into a function.
  bool probe(const Case& instance) {
    for (std::uint64_t seed = 0; seed < probes; ++seed) {
      Choices choices = Choices::random(seed);
      Assignment values;
      for (const auto& [which, format] : instance.unknowns) {
        if (which.is_poison) continue;
        values[which] = format.is_float()
                            ? encode_float(format, choices.edge_value<double>())
                            : choices.edge_value<std::int64_t>(format.is_unbounded() ? 8 : 0);
      }
      if (refutes(instance.script, values)) return true;
    }
    return false;
  }

  /// Evaluates both sides on `values`, and returns whether they differ. If so, it sets as many
  /// values to 0 as it can, and keeps the counter-example.
  bool refutes(ChoiceScript script, Assignment values) {
    const auto differs = [&] {
      bool found = false;
      const auto known = [&](Unknown which, NumberFormat format) {
        return Numeric::from_bits(format, values.contains(which) ? values.at(which) : 0);
      };
      with_instance(script, known, false, [&](RuleInstance& instance) {
        found = instance.is_counter_example() &&
                (rule_.is_compiled || instance.status == Status::evaluated);
        if (found) counter_example_ = instance.describe();
      });
      return found;
    };
    if (!differs()) return false;
    for (auto& [which, bits] : values) {
      const std::uint64_t old = std::exchange(bits, 0);
      if (old != 0 && !differs()) bits = old;
    }
    return true;
  }

  Context& context_;
  const RuleDescriptor& rule_;
  const ProveOptions& options_;
  const Solvers& solvers_;
  Program scratch_;
  std::vector<Type> types_, covered_;
  std::vector<Case> cases_;
  std::vector<SmtQuery> queries_;
  std::vector<std::size_t> case_of_query_;
  std::set<std::string> scripts_;
  std::string gap_, ill_typed_, counter_example_;
};

}  // namespace detail

/// Returns a Proof for each rule of the set, and passes each to `report` as it is found. Patterns
/// in C++ are left out. Fails, after a diagnostic, if there is no solver or an option is out of
/// range.
[[gnu::noinline]] inline FailureOr<std::vector<Proof>> prove(
    Context& context, const PatternSet& rules, const ProveOptions& options = {},
    const std::function<void(const Proof&)>& report = {}) {
  for (const unsigned width : options.widths) {
    if (width == 0 || width > 64) return context.error({}, "a width is 1 to 64, not ", width);
  }
  if (!(options.seconds > 0 && options.seconds <= 1e6))
    return context.error({}, "the time for a proof must be above 0, and at most a million seconds");
  const detail::Solvers solvers;
  if (solvers.empty()) {
    return context.error({}, "a proof needs an SMT solver, and neither z3 nor cvc5 runs; ",
                         "on Debian and Ubuntu, `apt install z3 cvc5` installs both");
  }
  std::vector<Proof> proofs;
  for (const detail::SharedRule& rule : detail::rules_of(rules)) {
    proofs.push_back(detail::RuleProver(context, *rule, options, solvers).run());
    if (report) report(proofs.back());
  }
  return proofs;
}

}  // namespace graft
