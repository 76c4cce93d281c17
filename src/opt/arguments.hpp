// The parsed command lines of `opt` and `opt prove`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace graft::opt {

struct Arguments {
  std::string input = "-", output = "-";
  std::vector<std::string> pipelines, plugins, rules;
  std::string emit = "ir", reference, reproducer;
  bool generic = false, locations = false, allow_unregistered = false, no_verify = false;
  bool split_input = false, verify_diagnostics = false, list_passes = false, list_rules = false,
       replay = false;
  bool explain = false, statistics = false, timing = false, print_on_change = false;
  std::vector<std::string> print_before, print_after;
  std::optional<std::uint64_t> max_rewrites;
  std::optional<int> level;
  std::size_t threads = 1;
};

struct ProveArguments {
  std::vector<std::string> files, plugins, dialects, names;
  std::vector<unsigned> widths;
  std::optional<double> seconds;
};

/// Each parses a command line. If it prints the help or an error, it returns the exit status
/// instead.
std::variant<Arguments, int> read_arguments(int argc, const char* const* argv);
std::variant<ProveArguments, int> read_prove_arguments(int argc, const char* const* argv);

}  // namespace graft::opt
