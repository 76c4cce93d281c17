// The subcommands of `graft`. Each returns the exit status. An exception makes the status 1.
#pragma once

#include <graft/runtime/model.hpp>
#include <optional>

namespace graft::tool {

/// A result is right if `|actual - expected| <= absolute + relative * |expected|`. A bound that is
/// not set has a default for each element type.
struct Tolerance {
  std::optional<double> relative, absolute;
};

struct Settings {
  std::string model;
  std::vector<std::string> inputs;  ///< `[NAME=]FILE`
  std::vector<std::string> rules;   ///< Files of rules, which `main` loads into `compile`.
  LoadOptions load;
  CompileOptions compile;
  Tolerance tolerance;
  std::string html;

  // The flags of `compile`.
  std::optional<Artifact> artifact;  ///< Nothing if only the page is wanted.
  bool for_gpu = false;
  std::vector<int> architectures;
  std::string cpu = "native";
  std::string output;

  // The flags of `run`.
  std::string output_dir, report;
  bool check = false, check_each = false, profile = false;
  int repeat = 1;

  // The flags of `reduce`, which also takes `output`.
  std::vector<std::string> command;
  std::string match;
  bool generic = false;

  // The flags of `test`.
  std::vector<std::string> folders;
};

int compile_command(const Settings& settings);
int run_command(const Settings& settings);
int test_command(const Settings& settings);
int reduce_command(const Settings& settings);
int ops_command(const Settings& settings);
/// This one parses its own arguments; `argv[0]` is its name.
int opt_command(int argc, const char* const* argv);

std::shared_ptr<const PatternSet> load_tensor_rules(const std::vector<std::string>& paths);

}  // namespace graft::tool
