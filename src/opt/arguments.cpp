// The command-line options of `opt` and `opt prove`, declared with CLI11.
#include "opt/arguments.hpp"

#include <CLI/CLI.hpp>

namespace graft::opt {
namespace {

template <class T>
std::variant<T, int> parse_into(const T& arguments, CLI::App& app, int argc,
                                const char* const* argv) {
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  return arguments;
}

}  // namespace

std::variant<Arguments, int> read_arguments(int argc, const char* const* argv) {
  Arguments a;
  CLI::App app("Reads IR, runs passes on it and prints it.");
  const auto repeatable = [&](const char* name, std::vector<std::string>& values, const char* help,
                              const char* type) {
    return app.add_option(name, values, help)->allow_extra_args(false)->type_name(type);
  };
  app.add_option("file", a.input, "The input; - or none for stdin");
  repeatable("-p,--passes", a.pipelines,
             "A pipeline, such as 'inline,func.func(canonicalize{fold=false},cse)'", "PIPELINE");
  app.add_option("-o,--output", a.output, "The output; - or none for stdout");
  app.add_option("--emit", a.emit, "What to write")->check(CLI::IsMember({"ir", "dot"}));
  app.add_flag("--generic", a.generic, "Write MLIR's generic syntax");
  app.add_flag("--locations", a.locations, "Write the location of every op");
  app.add_flag("--allow-unregistered", a.allow_unregistered, "Keep unknown ops and types");
  app.add_option("--threads", a.threads, "For nested pipelines on isolated ops")
      ->check(CLI::Range(1, 1024));
  app.add_option("-O,--level", a.level, "Skip the passes of a higher level")
      ->check(CLI::Range(0, 1000));
  app.add_flag("--no-verify", a.no_verify, "Do not verify between passes");
  repeatable("--load", a.plugins, "Load a plugin", "LIBRARY");
  repeatable("--rules", a.rules, "Load rules, for canonicalize, optimize, apply-rules and saturate",
             "FILE");
  app.add_flag("--list-rules", a.list_rules,
               "Write the rules of --rules, or else those that are built in");
  app.add_flag("--list-passes", a.list_passes, "List the passes and their options");
  app.add_option("--reference", a.reference, "Write a dialect's reference page")
      ->type_name("DIALECT");

  app.option_defaults()->group("Debugging");
  app.add_flag("--explain", a.explain, "Say why each pattern does not apply to each op");
  app.add_flag("--stats", a.statistics,
               "Count what passes and patterns did; list those that never fired");
  app.add_option("--max-rewrites", a.max_rewrites,
                 "Make only this many rewrites, and name the last")
      ->check(CLI::Range(0.0, 1e18));
  app.add_flag("--timing", a.timing, "Time the passes");
  repeatable("--print-before", a.print_before, "Print the IR before these passes, or all",
             "PASS,...")
      ->delimiter(',');
  repeatable("--print-after", a.print_after, "Print the IR after these passes, or all", "PASS,...")
      ->delimiter(',');
  app.add_flag("--print-on-change", a.print_on_change,
               "Print after a pass only if it changed the IR");
  app.add_option("--reproducer", a.reproducer,
                 "If a pass fails, write its input and the pipeline here")
      ->type_name("FILE");
  app.add_flag("--replay", a.replay, "Run the pipeline that the input, a reproducer, names");

  app.option_defaults()->group("Testing");
  app.add_flag("--split-input-file", a.split_input,
               "Treat the parts between '// -----' lines separately");
  app.add_flag("--verify-diagnostics", a.verify_diagnostics,
               "Match diagnostics with 'expected-error {{...}}' comments");

  return parse_into(a, app, argc, argv);
}

std::variant<ProveArguments, int> read_prove_arguments(int argc, const char* const* argv) {
  ProveArguments a;
  CLI::App app("Proves rules, and writes a line for each: proved, refuted or unknown.", "prove");
  app.add_option("files", a.files, "Files of rules; with none, the rules that are built in");
  app.add_option("--dialect", a.dialects, "Only the rules that replace its ops")
      ->allow_extra_args(false);
  app.add_option("--rule", a.names, "Only the rule of that name")->allow_extra_args(false);
  app.add_option("--widths", a.widths, "Of the integers to try; by default 1,8,16,32,64")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::Range(1, 64));
  app.add_option("--timeout", a.seconds, "Seconds for each rule; by default 60")
      ->check(CLI::Range(0.001, 1e6));
  app.add_option("--load", a.plugins, "Load a plugin")
      ->allow_extra_args(false)
      ->type_name("LIBRARY");
  return parse_into(a, app, argc, argv);
}

}  // namespace graft::opt
