// Sends queries to Z3 and cvc5, which run as subprocesses. Each is strong where the other is weak,
// so every solver gets a short time limit before any gets a long one.
#pragma once

#include <chrono>
#include <graft/check/smt.hpp>
#include <graft/support/function_ref.hpp>
#include <graft/support/lines.hpp>

namespace graft::detail {

/// Runs `command` with a file that holds `script` as its last argument. Returns all its output, or
/// `nullopt` if it cannot be started. It is defined in the library `graft::opt`.
std::optional<std::string> run_solver(std::vector<std::string> command, std::string_view script);

class Solvers {
 public:
  using Clock = std::chrono::steady_clock;
  /// Called with a satisfiable query and its model. Returns true to accept the model and stop.
  using OnModel = FunctionRef<bool(std::size_t query, const std::vector<std::uint64_t>& model)>;
  enum class Outcome : std::uint8_t { none_can_hold, settled, model_rejected, timed_out };

  /// Finds out which solvers are installed.
  Solvers() {
    const auto works = [](SolverMode mode) {
      const auto output = run_solver(command_for(mode, 10'000, 1), "(set-logic QF_BV)(check-sat)");
      return output && output->starts_with("sat");
    };
    if (works(SolverMode::z3)) modes_.push_back(SolverMode::z3);
    if (works(SolverMode::cvc5))
      modes_.insert(modes_.end(), {SolverMode::cvc5, SolverMode::cvc5_other});
  }
  bool empty() const { return modes_.empty(); }

  /// Solves the queries within `seconds`. After `timed_out` or `model_rejected`, `stuck` is the
  /// index of the query responsible.
  Outcome decide(const std::vector<SmtQuery>& queries, double seconds, OnModel on_model,
                 std::size_t& stuck) const {
    Run run{{},
            on_model,
            Clock::now() + std::chrono::duration_cast<Clock::duration>(
                               std::chrono::duration<double>(seconds))};
    for (std::size_t i = 0; i < queries.size(); ++i) run.tasks.push_back({queries[i], i});
    // In each round, a solver takes all open queries in one process, with more time for each than
    // in the round before.
    for (std::int64_t limit = first_limit_ms; run.find(State::open) != nullptr && run.ms_left() > 0;
         limit *= 5) {
      for (const SolverMode mode : modes_) {
        if (try_all(run, mode, limit)) return Outcome::settled;
      }
      if (limit > run.ms_left()) break;
      if (limit == first_limit_ms) split_cases(run);
    }
    const Task* task =
        run.find(State::rejected) != nullptr ? run.find(State::rejected) : run.find(State::open);
    if (task == nullptr) return Outcome::none_can_hold;
    stuck = task->origin;
    return task->state == State::open ? Outcome::timed_out : Outcome::model_rejected;
  }

 private:
  /// `cvc5_other` reads bit vectors as integers, and on integers tries harder at products.
  enum class SolverMode : std::uint8_t { z3, cvc5, cvc5_other };
  enum class State : std::uint8_t { open, cannot_hold, rejected, split };
  static constexpr std::int64_t first_limit_ms = 200;
  static constexpr const char* check_sat = "(check-sat)\n";

  struct Task {
    SmtQuery query;
    std::size_t origin;  // The caller's query, of which this may be one case.
    State state = State::open;
  };
  struct Run {
    std::vector<Task> tasks;
    OnModel on_model;
    Clock::time_point deadline;

    const Task* find(State state) const {
      const auto found = std::ranges::find(tasks, state, &Task::state);
      return found != tasks.end() ? &*found : nullptr;
    }
    std::int64_t ms_left() const {
      return std::chrono::duration_cast<std::chrono::milliseconds>(deadline - Clock::now()).count();
    }
  };

  /// Where a rule's condition restricts a constant to powers of two, makes one query for each
  /// power. Solvers find a division by a known power easy, and one by an unknown power hard.
  void split_cases(Run& run) const {
    for (std::size_t i = 0, count = run.tasks.size(); i < count; ++i) {
      const Task task = run.tasks[i];
      for (const auto& [name, width] : task.query.constants) {
        if (run.tasks[i].state != State::open || run.ms_left() <= 0) break;
        std::vector<Task> cases(width, task);
        std::string others = task.query.script;
        for (unsigned bit = 0; bit < width; ++bit) {
          const std::string is_power =
              concat("(= ", name, " (_ bv", std::uint64_t{1} << bit, ' ', width, "))");
          cases[bit].query.script += concat("(assert ", is_power, ")\n");
          others += concat("(assert (not ", is_power, "))\n");
        }
        const auto answer =
            run_solver(command_for(modes_[0], 5 * first_limit_ms, 1), others + check_sat);
        if (!answer || !answer->starts_with("unsat")) continue;
        run.tasks[i].state = State::split;
        run.tasks.insert(run.tasks.end(), cases.begin(), cases.end());
      }
    }
  }

  /// `each_ms` limits each query. `whole_s` stops a process that overlooks that limit.
  static std::vector<std::string> command_for(SolverMode mode, std::int64_t each_ms,
                                              std::int64_t whole_s) {
    if (mode == SolverMode::z3)
      return {"z3", concat("-t:", each_ms), concat("-T:", whole_s + 1), "-memory:4096", "-smt2"};
    std::vector<std::string> command{"cvc5", "--lang=smt2", "--produce-models",
                                     concat("--tlimit-per=", each_ms),
                                     concat("--tlimit=", 1000 * (whole_s + 1))};
    if (mode == SolverMode::cvc5_other)
      command.insert(command.end(),
                     {"--solve-bv-as-int=sum", "--nl-ext-tplanes", "--nl-ext-factor"});
    return command;
  }
  /// cvc5 calls its support for floats other than f32 and f64 experimental.
  static bool supports_query(SolverMode mode, const SmtQuery& query) {
    if (mode == SolverMode::cvc5_other) return !query.has_floats;
    return mode == SolverMode::z3 || (query.script.find(" 5 11)") == std::string::npos &&
                                      query.script.find(" 8 8)") == std::string::npos);
  }

  /// Runs one solver on all open queries. Returns whether `on_model` accepted a model.
  static bool try_all(Run& run, SolverMode mode, std::int64_t limit_ms) {
    std::vector<Task*> asked;
    std::string script;
    for (Task& task : run.tasks) {
      if (task.state != State::open || !supports_query(mode, task.query)) continue;
      asked.push_back(&task);
      script += task.query.script + check_sat + "(reset)\n";
    }
    const std::int64_t left = run.ms_left();
    if (asked.empty() || left <= 0) return false;
    const std::int64_t each = std::min(limit_ms, left);
    const std::int64_t whole =
        std::min<std::int64_t>(left, (2 * each + 100) * std::ssize(asked)) / 1000;
    const std::string output = run_solver(command_for(mode, each, whole), script).value_or("");

    // After a line that is not an answer, such as an error, the output cannot be trusted.
    std::string_view rest = output;
    for (Task* task : asked) {
      const std::string_view answer = take_line(rest);
      if (answer != "unsat" && answer != "sat" && answer != "unknown") break;
      if (answer == "unsat") task->state = State::cannot_hold;
      if (answer != "sat") continue;
      const SmtQuery& query = task->query;
      const auto model = run_solver(command_for(mode, 5 * each, 5 * each / 1000),
                                    query.script + check_sat + query.get_values);
      if (!model || !model->starts_with("sat")) continue;
      if (run.on_model(task->origin, SmtTerms::read_model(*model))) return true;
      task->state = State::rejected;
    }
    return false;
  }

  std::vector<SolverMode> modes_;
};

}  // namespace graft::detail
