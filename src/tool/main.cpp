#include <unistd.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <csignal>
#include <iostream>

#include "compile/loop_text.hpp"
#include "import/mapped_file.hpp"
#include "system/file.hpp"
#include "system/output.hpp"
#include "tool/commands.hpp"
#include "tool/files.hpp"

namespace graft::tool {
namespace {

constexpr int refused = 1;
constexpr int wrong_usage = 2;

/// An option whose value is one of `choices`, by name.
template <class T>
CLI::Option* add_choice(CLI::App& command, const std::string& flag, T& value,
                        const std::vector<std::pair<std::string, T>>& choices,
                        const std::string& help) {
  std::vector<std::string> names;
  names.reserve(choices.size());
  for (const auto& choice : choices) names.push_back(choice.first);
  const auto choose = [&value, choices](const std::string& name) {
    for (const auto& choice : choices) value = choice.first == name ? choice.second : value;
  };
  return command.add_option_function<std::string>(flag, choose, help)->check(CLI::IsMember(names));
}

/// The number that is all of `text`, if it is not negative.
std::optional<std::int64_t> natural_number(std::string_view text) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() && value >= 0 ? std::optional(value)
                                                                 : std::nullopt;
}

void add_model_options(CLI::App& command, Settings& settings) {
  const auto fix_dims = [&](const std::vector<std::string>& assignments) {
    for (const std::string& text : assignments) {
      const std::size_t equals = text.rfind('=');
      const auto size =
          equals == text.npos ? std::nullopt : natural_number(text.substr(equals + 1));
      if (!size)
        throw CLI::ValidationError("--dim",
                                   "expected NAME=N with a size of 0 or more, not " + text);
      settings.load.dims[text.substr(0, equals)] = *size;
    }
  };
  command
      .add_option_function<std::vector<std::string>>("--dim", fix_dims,
                                                     "Fix a symbolic dimension at compile time")
      ->type_name("NAME=N")
      ->allow_extra_args(false);
  command.add_flag("--symbolic", settings.load.symbolic,
                   "Make every dimension of the inputs symbolic");
  FusionPolicy& fusion = settings.compile.pipeline.fusion;
  command.add_flag_callback(
      "--no-fusion", [&] { fusion.enabled = false; }, "Make each op a kernel of its own");
  command.add_flag_callback(
      "--explain",
      [&] { fusion.explain = [](const std::string& line) { std::cerr << line << '\n'; }; },
      "List the kernels, and say why they were not fused");
  command.add_flag("--strict-math", settings.compile.pipeline.strict_math,
                   "Make no inexact rewrites");
  command.add_option("--rules", settings.rules, "Apply these rules on tensor ops too")
      ->type_name("FILE")
      ->allow_extra_args(false);
}

void add_model_and_inputs(CLI::App& command, Settings& settings) {
  command
      .add_option("MODEL", settings.model,
                  "An .onnx file, a Paddle .json file, Graft's .mlir text or a .graft module")
      ->required();
  command
      .add_option("--input", settings.inputs,
                  "A .npy, .npz or ONNX .pb file, by name or in the model's order")
      ->type_name("[NAME=]FILE")
      ->allow_extra_args(false);
  add_model_options(command, settings);
}

void add_running_options(CLI::App& command, Settings& settings) {
  std::vector<std::pair<std::string, Device>> devices;
  for (const Device device :
       {Device::automatic, Device::cuda, Device::cuda_sim, Device::host, Device::interp}) {
    devices.emplace_back(name_of(device), device);
  }
  add_choice(command, "--target", settings.compile.target, devices,
             "Where to run; auto takes the GPU if there is one");
  command
      .add_option("--threads", settings.compile.threads,
                  "Threads for host kernels; by default one for each usable core")
      ->check(CLI::Range(1, 1024));
  command.add_option("--gpu", settings.compile.gpu, "CUDA's number for the GPU; by default 0")
      ->check(CLI::Range(0, 1024));
  command.add_option("--cache-dir", settings.compile.cache_dir, "Where compiled kernels are kept")
      ->type_name("DIR");
  command
      .add_option("--max-trips", settings.compile.max_trips, "Fail a loop that makes more trips")
      ->check(CLI::PositiveNumber);
  command.add_option("--seed", settings.compile.seed, "For the random numbers that a model draws")
      ->check(CLI::NonNegativeNumber);
  command.add_option("--rtol", settings.tolerance.relative, "The relative tolerance for floats")
      ->check(CLI::NonNegativeNumber);
  command.add_option("--atol", settings.tolerance.absolute, "The absolute tolerance for floats")
      ->check(CLI::NonNegativeNumber);
}

CLI::App* add_compile(CLI::App& app, Settings& settings) {
  CLI::App& command =
      *app.add_subcommand("compile", "Compile a model, and print a product of the pipeline");
  add_model_and_inputs(command, settings);
  add_choice(command, "--target", settings.for_gpu, {{"host", false}, {"cuda", true}},
             "By default host");
  const auto set_architectures = [&](const std::vector<std::string>& names) {
    for (const std::string& name : names) {
      const auto number = name.starts_with("sm_") ? natural_number(name.substr(3)) : std::nullopt;
      if (number < 50 || number > 999)
        throw CLI::ValidationError("--arch", "expected a name such as sm_80, not " + name);
      if (std::ranges::count(settings.architectures, *number) == 0)
        settings.architectures.push_back(static_cast<int>(*number));
    }
  };
  command
      .add_option_function<std::vector<std::string>>(
          "--arch", set_architectures,
          "The GPU's architecture, or for a module several, with commas; by default sm_90")
      ->delimiter(',')
      ->allow_extra_args(false);
  command
      .add_option("--cpu", settings.cpu,
                  "The processor that the host's code needs; by default this one")
      ->check(CLI::IsMember({"native", "x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4"}));
  command.add_option("--cache-dir", settings.compile.cache_dir, "Where compiled kernels are kept")
      ->type_name("DIR");
  add_choice(command, "--emit", settings.artifact,
             {{"ir", Artifact::ir},
              {"loops", Artifact::loops},
              {"source", Artifact::source},
              {"ptx", Artifact::ptx},
              {"cubin", Artifact::cubin},
              {"dot", Artifact::dot},
              {"module", Artifact::module}},
             "By default ir, or module for a file named *.graft");
  command.add_option("-o,--output", settings.output, "Write there, not to the standard output")
      ->type_name("FILE");
  command.callback([&] {
    if (import::suffix_of(settings.output) == ".graft") {
      if (command.count("--emit") != 0 && settings.artifact != Artifact::module)
        throw CLI::ValidationError("--emit", "only a module can go to a file named *.graft");
      settings.artifact = Artifact::module;
    }
    const bool is_printed = settings.output.empty() || settings.output == "-";
    if ((settings.artifact == Artifact::module || settings.artifact == Artifact::cubin) &&
        is_printed && isatty(STDOUT_FILENO) != 0)
      throw CLI::ValidationError("--emit", "that is no text; give -o FILE");
    const bool is_gpu_code =
        settings.artifact == Artifact::ptx || settings.artifact == Artifact::cubin;
    if (is_gpu_code && !settings.for_gpu)
      throw CLI::ValidationError("--emit", "ptx and cubin need --target cuda");
    if (is_gpu_code && settings.architectures.size() > 1)
      throw CLI::ValidationError("--arch", "ptx and cubin are for one architecture");
    if (settings.artifact == Artifact::module && !settings.for_gpu &&
        !settings.architectures.empty())
      throw CLI::ValidationError("--arch", "it needs --target cuda");
    if (settings.for_gpu && settings.cpu != "native")
      throw CLI::ValidationError("--cpu", "it needs --target host");
  });
  return &command;
}

CLI::App* add_run(CLI::App& app, Settings& settings) {
  CLI::App& command =
      *app.add_subcommand("run", "Compile a model and run it, on given or seeded random inputs");
  add_model_and_inputs(command, settings);
  add_running_options(command, settings);
  command
      .add_option("--output-dir", settings.output_dir,
                  "Write the outputs there, as 0.npy, 1.npy, ...")
      ->type_name("DIR");
  command.add_flag("--check", settings.check, "Compare the outputs with the interpreter's");
  command.add_flag("--check-each", settings.check_each,
                   "Name the first pass, rewrite or kernel that changes the result");
  command.add_option("--repeat", settings.repeat, "Run this often, and report the median time")
      ->check(CLI::Range(1, 10'000'000));
  command.add_flag("--profile", settings.profile, "Print the time and bandwidth of each kernel");
  command.add_option("--report", settings.report, "Write counts and times as JSON")
      ->type_name("FILE");
  return &command;
}

CLI::App* add_test(CLI::App& app, Settings& settings) {
  CLI::App& command = *app.add_subcommand("test", "Run folders in the ONNX backend-test layout");
  command.add_option("DIR", settings.folders, "A test, or a folder of tests")->required();
  add_model_options(command, settings);
  add_running_options(command, settings);
  return &command;
}

CLI::App* add_reduce(CLI::App& app, Settings& settings) {
  CLI::App& command = *app.add_subcommand("reduce", "Shrink a program while a command fails on it");
  command.add_option("MODEL", settings.model, "A model, or any program in text")->required();
  command
      .add_option("COMMAND", settings.command,
                  "After --. The file takes the place of {}, or comes last")
      ->required();
  command.add_option("--match", settings.match, "The command must also write this")
      ->type_name("TEXT");
  command.add_flag("--generic", settings.generic, "Write the generic form");
  command.add_option("-o,--output", settings.output, "Write there, not to the standard output")
      ->type_name("FILE");
  return &command;
}

/// `graft opt` on a file of loop functions.
int loop_opt_command(int argc, char** argv) {
  std::string file, output, kind = "host";
  std::vector<std::string> passes;
  CLI::App app("Run loop passes on loop functions in text", "graft opt");
  app.add_option("FILE", file, "A .loops file")->required();
  app.add_option("-p,--passes", passes, "The passes, with commas between")
      ->delimiter(',')
      ->allow_extra_args(false);
  app.add_option("--target", kind, "What to schedule for")->check(CLI::IsMember({"cuda", "host"}));
  app.add_option("-o,--output", output, "Write there, not to the standard output");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : wrong_usage;
  }
  const auto text = runtime::read_file(file);
  if (!text) throw Error(file + ": cannot be read");
  const std::string result = runtime::run_loop_passes(
      file, *text, passes, kind == "cuda" ? Target{.kind = Target::Kind::cuda} : host_target());
  write_output(output, result);
  return 0;
}

int dispatch(int argc, char** argv) {
  if (argc > 1 && std::string_view(argv[1]) == "opt") {
    const bool loops = std::any_of(argv + 2, argv + argc, [](std::string_view word) {
      return import::suffix_of(word) == ".loops";
    });
    return loops ? loop_opt_command(argc - 1, argv + 1) : opt_command(argc - 1, argv + 1);
  }
  if (argc > 1 && std::string_view(argv[1]) == "prove") return opt_command(argc, argv);
  Settings settings;
  CLI::App app("Graft, a pass framework and a fusing tensor compiler.", "graft");
  app.set_version_flag("--version", "graft " GRAFT_VERSION);
  app.require_subcommand(1);
  app.add_subcommand("opt", "Run passes on a program in text");
  app.add_subcommand("prove", "Prove rules, or find values that refute them");
  const CLI::App* compile = add_compile(app, settings);
  const CLI::App* run = add_run(app, settings);
  const CLI::App* test = add_test(app, settings);
  const CLI::App* reduce = add_reduce(app, settings);
  app.add_subcommand("ops", "List the ONNX operators and Paddle ops that can be imported");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    if (argc > 1 && argv[1][0] != '-' && app.get_subcommands().empty()) {
      std::cerr << "graft: there is no command '" << argv[1]
                << "'\nRun with --help for more information.\n";
      return wrong_usage;
    }
    return app.exit(error) == 0 ? 0 : wrong_usage;
  }
  for (const std::string& path : settings.rules) {
    runtime::check_not_read(settings.output, path);
    runtime::check_not_read(settings.report, path);
  }
  if (!settings.rules.empty()) settings.compile.pipeline.rules = load_tensor_rules(settings.rules);
  if (compile->parsed()) return compile_command(settings);
  if (run->parsed()) return run_command(settings);
  if (reduce->parsed()) return reduce_command(settings);
  return test->parsed() ? test_command(settings) : ops_command();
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
