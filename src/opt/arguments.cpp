#include "opt/arguments.hpp"

#include <limits>

#include "system/command_line.hpp"

namespace graft::opt {

std::variant<Arguments, int> read_arguments(int argc, const char* const* argv) {
  using namespace cli;
  Arguments a;
  CommandLine line("opt", "Reads IR, runs passes on it and prints it.");
  // clang-format off
  line.optional(text("FILE", a.input), "The input; - or none for stdin");
  line.option("-p,--passes",          texts("PIPELINE", a.pipelines), "A pipeline, such as 'inline,func.func(canonicalize{fold=false},cse)'");
  line.option("-o,--output",          text("FILE", a.output),         "The output; - or none for stdout");
  line.option("--emit",               one_of({"ir", "dot"}, a.emit),  "What to write");
  line.option("--generic",            flag(a.generic),                "Write MLIR's generic syntax");
  line.option("--locations",          flag(a.locations),              "Write the location of every op");
  line.option("--allow-unregistered", flag(a.allow_unregistered),     "Keep unknown ops and types");
  line.option("--threads",            number(a.threads, 1, 1024),     "For nested pipelines on isolated ops");
  line.option("-O,--level",           number(a.level, 0, 1000),       "Skip the passes of a higher level");
  line.option("--no-verify",          flag(a.no_verify),              "Do not verify between passes");
  line.option("--load",               texts("LIBRARY", a.plugins),    "Load a plugin");
  line.option("--rules",              texts("FILE", a.rules),         "Load rules, for canonicalize, optimize, apply-rules and saturate");
  line.option("--list-rules",         flag(a.list_rules),             "Write the rules of --rules, or else those that are built in");
  line.option("--list-passes",        flag(a.list_passes),            "List the passes and their options");
  line.option("--reference",          text("DIALECT", a.reference),   "Write a dialect's reference page");

  line.heading("Debugging");
  constexpr std::uint64_t none = 0, any = std::numeric_limits<std::int64_t>::max();
  line.option("--explain",            flag(a.explain),                        "Say why each pattern does not apply to each op");
  line.option("--stats",              flag(a.statistics),                     "Count what passes and patterns did; list those that never fired");
  line.option("--max-rewrites",       number(a.max_rewrites, none, any),      "Make only this many rewrites, and name the last");
  line.option("--timing",             flag(a.timing),                         "Time the passes");
  line.option("--print-before",       list_of(texts("PASS", a.print_before)), "Print the IR before these passes, or all");
  line.option("--print-after",        list_of(texts("PASS", a.print_after)),  "Print the IR after these passes, or all");
  line.option("--print-on-change",    flag(a.print_on_change),                "Print after a pass only if it changed the IR");
  line.option("--reproducer",         text("FILE", a.reproducer),             "If a pass fails, write its input and the pipeline here");
  line.option("--replay",             flag(a.replay),                         "Run the pipeline that the input, a reproducer, names");

  line.heading("Testing");
  line.option("--split-input-file",   flag(a.split_input),        "Treat the parts between '// -----' lines separately");
  line.option("--verify-diagnostics", flag(a.verify_diagnostics), "Match diagnostics with 'expected-error {{...}}' comments");
  // clang-format on
  if (const auto status = line.parse(argc, argv)) return *status;
  return a;
}

std::variant<ProveArguments, int> read_prove_arguments(int argc, const char* const* argv) {
  using namespace cli;
  ProveArguments a;
  CommandLine line("prove",
                   "Proves rules, and writes a line for each: proved, refuted or unknown.");
  const Value width{"N",
                    [&](const std::string& word) { a.widths.push_back(to_number(word, 1U, 64U)); }};
  // clang-format off
  line.optional(texts("FILE", a.files), "Files of rules; with none, the rules that are built in");
  line.option("--dialect", texts("NAME", a.dialects),     "Only the rules that replace its ops");
  line.option("--rule",    texts("NAME", a.names),        "Only the rule of that name");
  line.option("--widths",  list_of(width),                "Of the integers to try; by default 1,8,16,32,64");
  line.option("--timeout", number(a.seconds, 0.001, 1e6), "Seconds for each rule; by default 60");
  line.option("--load",    texts("LIBRARY", a.plugins),   "Load a plugin");
  // clang-format on
  if (const auto status = line.parse(argc, argv)) return *status;
  return a;
}

}  // namespace graft::opt
