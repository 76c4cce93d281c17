// The subcommands of `graft`. Each gives the exit status, or throws what makes it 1.
#pragma once

#include <graft/runtime/model.hpp>
#include <optional>

namespace graft::tool {

/// A result is right if `|actual - expected| <= absolute + relative * |expected|`. What is not set
/// depends on the element type.
struct Tolerance {
  std::optional<double> relative, absolute;
};

struct Settings {
  std::string model;
  std::vector<std::string> inputs;  ///< `[NAME=]FILE`
  std::vector<std::string> rules;   ///< Files, which are loaded into `compile`.
  LoadOptions load;
  CompileOptions compile;
  Tolerance tolerance;

  // Of `compile`.
  Artifact artifact = Artifact::ir;
  bool for_gpu = false;
  std::vector<int> architectures;
  std::string cpu = "native";
  std::string output;

  // Of `run`.
  std::string output_dir, report;
  bool check = false, check_each = false, profile = false;
  int repeat = 1;

  // Of `reduce`, which also has `output`.
  std::vector<std::string> command;
  std::string match;
  bool generic = false;

  // Of `test`.
  std::vector<std::string> folders;
};

int compile_command(const Settings& settings);
int run_command(const Settings& settings);
int test_command(const Settings& settings);
int reduce_command(const Settings& settings);
int ops_command();
/// It parses its own arguments; `argv[0]` is its name.
int opt_command(int argc, const char* const* argv);

std::shared_ptr<const PatternSet> load_tensor_rules(const std::vector<std::string>& paths);

}  // namespace graft::tool
