// Reads a command's arguments from a table of its options, and writes its help.
//
//   CommandLine line("graft run", "Runs a model");
//   line.option("--repeat", number(repeat, 1, 1000), "Run this often");
//   if (const auto status = line.parse(argc, argv)) return *status;
#pragma once

#include <charconv>
#include <functional>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace graft::cli {

/// The exit status for wrong usage.
inline constexpr int wrong_usage = 2;

struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// What an option or a positional argument takes.
struct Value {
  std::string name;                             ///< For the help. A flag has none.
  std::function<void(const std::string&)> set;  ///< It may throw `UsageError`.
  bool repeats = false;
};

Value flag(bool& target);
Value text(std::string name, std::string& target);
/// The option may be given many times.
Value texts(std::string name, std::vector<std::string>& target);
/// The option may be given many times, each with a list that has commas between its items.
Value list_of(Value item);

/// Throws `UsageError` unless all of `word` is a number from `least` to `most`.
template <class T>
T to_number(std::string_view word, T least, T most) {
  if (word.starts_with('+')) word.remove_prefix(1);
  T value{};
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  if (error == std::errc() && end == word.data() + word.size() && value >= least && value <= most)
    return value;
  std::ostringstream message;
  message << "expected a number from " << least << " to " << most << ", not '" << word << '\'';
  throw UsageError(message.str());
}

template <class Target, class T>
Value number(Target& target, T least, T most) {
  return {std::is_integral_v<T> ? "N" : "X",
          [=, &target](const std::string& word) { target = to_number(word, least, most); }};
}

Value one_of(const std::vector<std::string>& words, std::function<void(const std::string&)> set);
Value one_of(const std::vector<std::string>& words, std::string& target);

class CommandLine {
 public:
  CommandLine(std::string command, std::string summary)
      : command_(std::move(command)), summary_(std::move(summary)) {}

  /// `names` is like `--output` or `-o,--output`.
  void option(std::string names, Value value, std::string help);
  /// Positional arguments are filled in order. Only the last may repeat.
  void required(Value value, std::string help);
  void optional(Value value, std::string help);
  /// Starts a section of the help.
  void heading(std::string title) { heading_ = std::move(title); }
  /// `check` runs once all arguments are read, and may throw `UsageError`.
  void finally(std::function<void()> check) { check_ = std::move(check); }

  /// Reads what follows `argv[0]`. Returns an exit status if it printed the help or an error.
  std::optional<int> parse(int argc, const char* const* argv);

 private:
  struct Entry {
    std::string names;
    Value value;
    std::string help, heading;
    bool is_required = false, is_given = false;
  };
  static void give(Entry& entry, const std::string& word);
  Entry& option_named(const std::string& name);
  bool read(const std::vector<std::string>& words);
  void print_help() const;

  std::string command_, summary_, heading_ = "Options";
  std::vector<Entry> options_, positionals_;
  std::function<void()> check_;
};

}  // namespace graft::cli
