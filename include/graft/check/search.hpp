// The search behind `check_rules`: random instances, and the shrinking of one that fails.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <graft/support/function_ref.hpp>
#include <graft/support/hash.hpp>
#include <limits>
#include <optional>
#include <string>
#include <vector>

namespace graft {

/// Where an instance gets all its choices. A failing one is made again from smaller choices, so let
/// 0 stand for the simplest.
class Choices {
 public:
  static Choices random(std::uint64_t seed) { return {seed, std::nullopt}; }
  /// Makes these choices, and then 0.
  static Choices replay(std::vector<std::size_t> script) { return {0, std::move(script)}; }

  /// One of 0 to `count - 1`.
  std::size_t below(std::size_t count) {
    state_ = detail::hash_combine(state_, ++drawn_);
    const std::size_t wanted = !script_                    ? state_ >> 16
                               : drawn_ <= script_->size() ? (*script_)[drawn_ - 1]
                                                           : 0;
    return made_.emplace_back(wanted % count);
  }
  template <class List>
  auto one_of(const List& list) {
    return std::data(list)[below(std::size(list))];
  }
  template <class T>
  T one_of(std::initializer_list<T> list) {
    return list.begin()[below(list.size())];
  }

  /// A number at which rules tend to be wrong, or any value of a bool or of an enum with names. Of
  /// other types, the default.
  template <class T>
  T edge_value() {
    if constexpr (std::is_floating_point_v<T>) {
      using Double = std::numeric_limits<double>;
      const double value = one_of<double>({0.0,
                                           1,
                                           -1,
                                           -0.0,
                                           2,
                                           0.5,
                                           3,
                                           0.1,
                                           Double::infinity(),
                                           -Double::infinity(),
                                           Double::quiet_NaN(),
                                           65504,
                                           0x1p-14,
                                           0x1p-24,
                                           0x1.000001p24,
                                           0x1p127,
                                           0x1.fffffep127,
                                           0x1p-126,
                                           0x1p-149,
                                           0x1p1023,
                                           Double::max(),
                                           Double::denorm_min()});
      return static_cast<T>(value);
    } else if constexpr (std::is_same_v<T, bool>) {
      return below(2) != 0;
    } else if constexpr (std::is_integral_v<T>) {
      using Limits = std::numeric_limits<std::int64_t>;
      return static_cast<T>(one_of<std::int64_t>({0,
                                                  1,
                                                  -1,
                                                  2,
                                                  3,
                                                  -2,
                                                  7,
                                                  8,
                                                  31,
                                                  32,
                                                  63,
                                                  64,
                                                  127,
                                                  -128,
                                                  255,
                                                  0x7fff,
                                                  0x7fffffff,
                                                  -0x80000000LL,
                                                  0xffffffff,
                                                  Limits::max(),
                                                  Limits::min()}));
    } else if constexpr (requires { enum_names(T{}); }) {
      return static_cast<T>(below(enum_names(T{}).size()));
    } else {
      return T{};
    }
  }

  /// For Graft's own headers. It is no part of the API.
  std::vector<std::size_t>& impl() { return made_; }

 private:
  Choices(std::uint64_t seed, std::optional<std::vector<std::size_t>> script)
      : state_(seed), script_(std::move(script)) {}

  std::uint64_t state_;
  std::size_t drawn_ = 0;
  std::optional<std::vector<std::size_t>> script_;
  std::vector<std::size_t> made_;
};

/// The same options try the same instances.
struct CheckOptions {
  /// How many instances are made of each rule and of each example.
  std::size_t instances = 500;
  std::uint64_t seed = 1;
};

/// For each rule that is wrong, the smallest instance that was found.
struct RuleReport {
  struct CounterExample {
    std::string rule, text;
  };
  std::vector<CounterExample> wrong;
  /// The rules and patterns that applied to no instance that could be evaluated.
  std::vector<std::string> unchecked;

  bool passed() const { return wrong.empty() && unchecked.empty(); }
  /// Empty if it passed.
  std::string str() const {
    std::string text;
    for (const CounterExample& each : wrong) text += "'" + each.rule + "' is wrong:\n" + each.text;
    for (const std::string& rule : unchecked)
      text += "'" + rule + "' applied to no instance that could be evaluated\n";
    return text;
  }
};

namespace detail {

/// What one instance showed. Nothing is in `applied` unless both sides were compared.
struct Trial {
  std::vector<std::string> applied{};
  std::string counter_example{};
};
using RunTrial = FunctionRef<Trial(Choices&)>;

/// Drops and lowers choices for as long as the trial still fails.
inline Trial shrink(RunTrial run, std::vector<std::size_t> best, Trial failure) {
  const auto improves = [&](std::vector<std::size_t> script) {
    Choices choices = Choices::replay(std::move(script));
    Trial trial = run(choices);
    const std::vector<std::size_t>& made = choices.impl();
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
      for (std::size_t lower = 0; i < best.size() && lower < best[i]; ++lower) {
        std::vector<std::size_t> simpler = best;
        simpler[i] = lower;
        improved |= improves(std::move(simpler));
      }
    }
  }
  return failure;
}

/// Takes each rule that applies off the report's `unchecked`, and stops at the first failure.
inline void search(RunTrial run, const CheckOptions& options, RuleReport& report) {
  for (std::size_t i = 0; i < options.instances; ++i) {
    Choices choices = Choices::random(hash_combine(hash_combine(1, options.seed), i));
    Trial trial = run(choices);
    for (const std::string& name : trial.applied) std::erase(report.unchecked, name);
    if (trial.counter_example.empty()) continue;
    trial = shrink(run, choices.impl(), std::move(trial));
    std::string names;
    for (const std::string& name : trial.applied) names += (names.empty() ? "" : "' or '") + name;
    return report.wrong.push_back({names, trial.counter_example});
  }
}

}  // namespace detail
}  // namespace graft
