// The `graft` command: finds the subcommand, and turns exceptions into the exit status.
#include <fmt/format.h>

#include <csignal>
#include <iostream>

#include "compile/loop_text.hpp"
#include "import/mapped_file.hpp"
#include "system/file.hpp"
#include "system/output.hpp"
#include "tool/arguments.hpp"
#include "tool/files.hpp"

namespace graft::tool {
namespace {

constexpr int refused = 1;

struct Subcommand {
  std::string_view name, summary;
  // These are null if `opt_command` reads the arguments.
  void (*declare)(cli::CommandLine&, Settings&) = nullptr;
  int (*run)(const Settings&) = nullptr;
};

// clang-format off
constexpr auto subcommands = std::to_array<Subcommand>({
    {"opt",     "Run passes on a program in text"},
    {"prove",   "Prove rules, or find values that refute them"},
    {"compile", "Compile a model, and print a product of the pipeline",         declare_compile, compile_command},
    {"run",     "Compile a model and run it, on given or seeded random inputs", declare_run,     run_command},
    {"test",    "Run folders in the ONNX backend-test layout",                  declare_test,    test_command},
    {"reduce",  "Shrink a program while a command fails on it",                 declare_reduce,  reduce_command},
    {"ops",     "List the ONNX operators and Paddle ops that can be imported",  [](auto&, auto&) {}, ops_command},
});
// clang-format on

void print_usage(std::ostream& out) {
  out << "Graft, a pass framework and a fusing tensor compiler.\n"
         "Usage: graft COMMAND [ARGUMENTS], graft COMMAND --help, or graft --version\n\n";
  for (const Subcommand& command : subcommands)
    out << fmt::format("  {:9}{}\n", command.name, command.summary);
}

/// `graft opt` on a file of loop functions.
int loop_opt_command(int argc, char** argv) {
  std::string file, output, kind = "host";
  std::vector<std::string> passes;
  cli::CommandLine line("graft opt", "Run loop passes on loop functions in text");
  line.required(cli::text("FILE", file), "A .loops file");
  line.option("-p,--passes", cli::list_of(cli::texts("PASS", passes)), "The passes");
  line.option("--target", cli::one_of({"cuda", "host"}, kind), "What to schedule for");
  line.option("-o,--output", cli::text("FILE", output), "Write there, not to the standard output");
  if (const auto status = line.parse(argc, argv)) return *status;
  const auto text = runtime::read_file(file);
  if (!text) throw Error(file + ": cannot be read");
  const std::string result = runtime::run_loop_passes(
      file, *text, passes, kind == "cuda" ? Target{.kind = Target::Kind::cuda} : host_target());
  write_output(output, result);
  return 0;
}

int run_subcommand(const Subcommand& command, int argc, char** argv) {
  Settings settings;
  cli::CommandLine line(fmt::format("graft {}", command.name), std::string(command.summary));
  command.declare(line, settings);
  if (const auto status = line.parse(argc, argv)) return *status;
  for (const std::string& path : settings.rules) {
    for (const std::string& output : {settings.output, settings.report, settings.html})
      runtime::check_not_read(output, path);
  }
  if (!settings.rules.empty()) settings.compile.pipeline.rules = load_tensor_rules(settings.rules);
  return command.run(settings);
}

int dispatch(int argc, char** argv) {
  if (argc < 2) {
    print_usage(std::cerr);
    return cli::wrong_usage;
  }
  const std::string_view name = argv[1];
  if (name == "-h" || name == "--help") {
    print_usage(std::cout);
    return 0;
  }
  if (name == "--version") {
    std::cout << "graft " GRAFT_VERSION "\n";
    return 0;
  }
  if (name == "prove") return opt_command(argc, argv);
  if (name == "opt") {
    const bool loops = std::any_of(argv + 2, argv + argc, [](std::string_view word) {
      return import::suffix_of(word) == ".loops";
    });
    return loops ? loop_opt_command(argc - 1, argv + 1) : opt_command(argc - 1, argv + 1);
  }
  const auto* command = std::ranges::find(subcommands, name, &Subcommand::name);
  if (command != subcommands.end()) return run_subcommand(*command, argc - 1, argv + 1);
  std::cerr << "graft: there is no command '" << name
            << "'\nRun with --help for more information.\n";
  return cli::wrong_usage;
}

}  // namespace
}  // namespace graft::tool

int main(int argc, char** argv) {
  // A closed pipe or a full quota then makes a write fail, which is reported.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    const int status = graft::tool::dispatch(argc, argv);
    if (!std::cout.flush()) throw graft::Error("cannot write to the standard output");
    return status;
  } catch (const std::bad_alloc&) {
    std::cerr << "graft: there is not enough memory\n";
  } catch (const std::exception& error) {
    std::cerr << "graft: " << error.what() << '\n';
  }
  return graft::tool::refused;
}
