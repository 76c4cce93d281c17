// The search for counter-examples behind `check_rules`. Random instances come first. Then one
// instance of each shape is tried again with other numbers: the rule's own constants, values
// derived from them, and every value of narrow types. A failing instance is shrunk.
#pragma once

#include <algorithm>
#include <cstdint>
#include <graft/check/candidates.hpp>
#include <graft/support/function_ref.hpp>
#include <set>
#include <string>
#include <tuple>
#include <vector>

namespace graft {

/// The options of `check_rules` and `check_term_rules`. The same options try the same instances.
struct CheckOptions {
  /// How many random instances are made of each rule and of each example.
  std::size_t instances = 500;
  std::uint64_t seed = 1;
  /// An instance whose inputs and constants total at most this many bits is tried exhaustively.
  unsigned exhaustive_bits = 16;
};

/// The outcome of a check. For each rule that is wrong, it has the smallest failing instance found.
struct RuleReport {
  struct CounterExample {
    std::string rule, text;
  };
  std::vector<CounterExample> wrong;
  /// The rules and patterns that applied to no instance that could be evaluated.
  std::vector<std::string> unchecked;

  bool passed() const { return wrong.empty() && unchecked.empty(); }
  /// Returns the report as text, which is empty if the check passed.
  std::string str() const {
    std::string text;
    for (const CounterExample& each : wrong) text += "'" + each.rule + "' is wrong:\n" + each.text;
    for (const std::string& rule : unchecked)
      text += "'" + rule + "' applied to no instance that could be evaluated\n";
    return text;
  }
};

namespace detail {

/// The outcome of one instance. `applied` is empty unless both sides were compared.
struct Trial {
  std::vector<std::string> applied{};
  std::string counter_example{};
  Constants constants{};  ///< The numbers that occur in either side.
  std::string shape{};    ///< Equal for instances that differ in their numbers alone.
};
using RunTrial = FunctionRef<Trial(Choices&)>;

/// Minimises a failure: drops and lowers choices for as long as the trial still fails.
inline Trial shrink(RunTrial run, std::vector<std::size_t> best, Trial failure) {
  const auto improves = [&](std::vector<std::size_t> script) {
    Choices choices = Choices::replay(std::move(script));
    Trial trial = run(choices);
    const std::vector<std::size_t>& made = choices.impl().made;
    if (trial.counter_example.empty() || made.size() > best.size() ||
        (made.size() == best.size() && made >= best)) {
      return false;
    }
    best = made;
    failure = std::move(trial);
    return true;
  };
  for (bool improved = true; improved;) {
    improved = false;
    for (std::size_t i = 0; i < best.size(); ++i) {
      for (std::size_t count = 4; count > 0; --count) {
        if (i + count > best.size()) continue;
        std::vector<std::size_t> shorter(best.data(), best.data() + i);
        shorter.insert(shorter.end(), best.data() + i + count, best.data() + best.size());
        improved |= improves(std::move(shorter));
      }
      // An entry may hold all the bits of a number, so only the lowest values are tried.
      constexpr std::size_t most_tries = 256;
      for (std::size_t lower = 0; i < best.size() && lower < std::min(best[i], most_tries);
           ++lower) {
        std::vector<std::size_t> simpler = best;
        simpler[i] = lower;
        improved |= improves(std::move(simpler));
      }
    }
  }
  return failure;
}

/// The stages of the search. Each returns false once a trial has failed.
class Search {
 public:
  Search(RunTrial run, const CheckOptions& options, RuleReport& report, Constants literals)
      : run_(run), options_(options), report_(report), literals_(std::move(literals)) {}

  bool try_random() {
    std::set<std::string> shapes;
    for (std::size_t i = 0; i < options_.instances; ++i) {
      Choices choices = start(hash_combine(hash_combine(1, options_.seed), i));
      const Trial trial = run_(choices);
      if (!accept(trial, choices)) return false;
      const ChoiceLog& log = choices.impl();
      if (trial.applied.empty() || log.numbers.empty() || !shapes.insert(trial.shape).second)
        continue;
      samples_.push_back({log.seed, log.numbers, literals_});
      samples_.back().constants.add(trial.constants);
    }
    std::ranges::sort(samples_, {}, [](const Sample& sample) {
      return std::tuple(sample.numbers.size(), sample.bits(), sample.seed);
    });
    return true;
  }

  /// Tries every assignment of the constants to the numbers, to reach cases such as
  /// `x == 1000 && y == 77`.
  bool try_constants_together() {
    budget_ = most_variations() / 4;
    for (const Sample& sample : samples_) {
      std::vector<Values> lists;
      lists.reserve(sample.numbers.size());
      for (const ChoiceLog::Number& number : sample.numbers) {
        Values& list = lists.emplace_back();
        if (number.domain.is_float) {
          for (const double value : sample.constants.floats)
            list.push_back(std::bit_cast<std::uint64_t>(value));
        } else {
          list.assign(sample.constants.integers.begin(), sample.constants.integers.end());
        }
      }
      if (!try_product(sample, lists)) return false;
    }
    return true;
  }

  /// Varies one number at a time through its Candidates. All numbers get their likeliest values
  /// before any gets the rest.
  bool try_candidates() {
    constexpr std::size_t most_numbers = 64, batch = 16;
    struct Sweep {
      const Sample* sample;
      std::size_t number;
      Values values;
    };
    std::vector<Sweep> sweeps;
    for (const Sample& sample : samples_) {
      if (sample.bits() <= options_.exhaustive_bits) continue;
      for (std::size_t i = 0; i < sample.numbers.size() && sweeps.size() < most_numbers; ++i) {
        const Domain domain = sample.numbers[i].domain;
        if (bits_of(domain) > narrow_bits)
          sweeps.push_back({&sample, i, Candidates(domain, sample.constants).values()});
      }
    }
    budget_ = most_variations();
    for (std::size_t first = 0; !sweeps.empty() && budget_ > 0; first += batch) {
      std::erase_if(sweeps, [&](const Sweep& sweep) { return sweep.values.size() <= first; });
      for (const auto& [sample, number, values] : sweeps) {
        const std::size_t end = std::min(first + batch, values.size());
        if (!try_each(*sample, number, Values(values.data() + first, values.data() + end)))
          return false;
      }
    }
    return true;
  }

  /// Tries a small instance exhaustively. In a larger one, tries all values of each narrow number
  /// in turn.
  bool try_narrow_types() {
    constexpr unsigned most_bits = 32;
    const unsigned bits = std::min(options_.exhaustive_bits, most_bits);
    // The budget covers the largest such instance, and the smaller ones.
    budget_ = (std::size_t{3} << bits) / 2 + 2048;
    for (const Sample& sample : samples_) {
      if (sample.bits() <= bits && std::size_t{1} << sample.bits() <= budget_) {
        std::vector<Values> lists;
        lists.reserve(sample.numbers.size());
        for (const ChoiceLog::Number& number : sample.numbers) lists.push_back(all(number.domain));
        if (!try_product(sample, lists)) return false;
        continue;
      }
      for (std::size_t i = 0; i < sample.numbers.size(); ++i) {
        const Domain domain = sample.numbers[i].domain;
        if (bits_of(domain) <= narrow_bits && !try_each(sample, i, all(domain))) return false;
      }
    }
    return true;
  }

 private:
  using Values = std::vector<std::uint64_t>;
  using Pins = std::vector<std::optional<std::uint64_t>>;
  static constexpr unsigned narrow_bits = 8;

  static unsigned bits_of(Domain domain) {
    return domain.is_float || domain.width == 0 ? 64 : domain.width;
  }
  static Values all(Domain domain) {
    Values values(std::size_t{1} << domain.width);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = domain.narrow(i);
    return values;
  }

  // An instance to which the rule applied.
  struct Sample {
    std::uint64_t seed;
    std::vector<ChoiceLog::Number> numbers;
    Constants constants;

    std::size_t bits() const {
      std::size_t total = 0;
      for (const ChoiceLog::Number& number : numbers) total += bits_of(number.domain);
      return total;
    }
  };

  std::size_t most_variations() const {
    return std::min<std::size_t>(8 * options_.instances, 4000);
  }

  Choices start(std::uint64_t seed) const {
    Choices choices = Choices::random(seed);
    choices.impl().favourites = literals_;
    return choices;
  }

  bool try_pinned(const Sample& sample, const Pins& pins) {
    if (budget_ == 0) return true;
    --budget_;
    Choices choices = start(sample.seed);
    choices.impl().pinned = pins;
    return accept(run_(choices), choices);
  }

  bool try_each(const Sample& sample, std::size_t number, const Values& values) {
    Pins pins(number + 1);
    for (const std::uint64_t value : values) {
      pins.back() = value;
      if (!try_pinned(sample, pins)) return false;
    }
    return true;
  }

  // Tries the Cartesian product of `lists`, if the budget covers all of it. The last number changes
  // fastest, since inputs are drawn last.
  bool try_product(const Sample& sample, const std::vector<Values>& lists) {
    std::size_t count = 1;
    for (const Values& list : lists) count = std::min(count * list.size(), budget_ + 1);
    if (count > budget_) return true;
    Pins pins(lists.size());
    for (std::size_t i = 0; i < count; ++i) {
      std::size_t rest = i;
      for (std::size_t k = lists.size(); k-- > 0; rest /= lists[k].size())
        pins[k] = sample.numbers[k].domain.narrow(lists[k][rest % lists[k].size()]);
      if (!try_pinned(sample, pins)) return false;
    }
    return true;
  }

  bool accept(const Trial& trial, Choices& choices) {
    for (const std::string& name : trial.applied) std::erase(report_.unchecked, name);
    if (trial.counter_example.empty()) return true;
    const Trial smallest = shrink(run_, choices.impl().made, trial);
    std::string names;
    for (const std::string& name : smallest.applied)
      names += (names.empty() ? "" : "' or '") + name;
    report_.wrong.push_back({names, smallest.counter_example});
    return false;
  }

  RunTrial run_;
  CheckOptions options_;
  RuleReport& report_;
  Constants literals_;
  std::vector<Sample> samples_;
  std::size_t budget_ = 0;  // The trials that the current stage has left.
};

/// Runs the stages, and stops at the first failure. Removes each rule that applies from the
/// report's `unchecked`.
inline void search(RunTrial run, const CheckOptions& options, RuleReport& report,
                   Constants literals = {}) {
  Search stages(run, options, report, std::move(literals));
  if (stages.try_random() && stages.try_constants_together() && stages.try_candidates())
    stages.try_narrow_types();
}

}  // namespace detail
}  // namespace graft
