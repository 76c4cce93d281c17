#include "tool/arguments.hpp"

#include <unistd.h>

#include <iostream>
#include <limits>

#include "import/mapped_file.hpp"
#include "tool/files.hpp"

namespace graft::tool {
namespace {
using cli::CommandLine;
using cli::UsageError;

/// Takes the name of one of `choices`.
template <class Target, class T>
cli::Value choice(Target& target, const std::vector<std::pair<std::string, T>>& choices) {
  std::vector<std::string> names(choices.size());
  std::ranges::transform(choices, names.begin(), &std::pair<std::string, T>::first);
  return cli::one_of(names, [&target, choices](const std::string& name) {
    target = std::ranges::find(choices, name, &std::pair<std::string, T>::first)->second;
  });
}

cli::Value dimension(std::map<std::string, std::int64_t>& dims) {
  const auto set = [&dims](const std::string& word) {
    const std::size_t equals = word.rfind('=');
    if (equals == word.npos) throw UsageError("expected NAME=N, not '" + word + '\'');
    dims[word.substr(0, equals)] = cli::to_number<std::int64_t>(
        word.substr(equals + 1), 0, std::numeric_limits<std::int64_t>::max());
  };
  return {"NAME=N", set, true};
}

cli::Value architecture(std::vector<int>& architectures) {
  const auto set = [&architectures](const std::string& word) {
    if (!word.starts_with("sm_")) throw UsageError("expected a name such as sm_80, not " + word);
    const int number = cli::to_number(word.substr(3), 50, 999);
    if (std::ranges::count(architectures, number) == 0) architectures.push_back(number);
  };
  return {"sm_NN", set};
}

cli::Value device(Device& target) {
  std::vector<std::pair<std::string, Device>> devices;
  for (const Device each :
       {Device::automatic, Device::cuda, Device::cuda_sim, Device::host, Device::interp}) {
    devices.emplace_back(name_of(each), each);
  }
  return choice(target, devices);
}

void declare_compiling(CommandLine& line, Settings& s) {
  using namespace cli;
  FusionPolicy& fusion = s.compile.pipeline.fusion;
  const Value no_fusion{"", [&](const std::string&) { fusion.enabled = false; }, true};
  const auto print = [](const std::string& reason) { std::cerr << reason << '\n'; };
  const Value explain{"", [&fusion, print](const std::string&) { fusion.explain = print; }, true};
  // clang-format off
  line.option("--dim",         dimension(s.load.dims),               "Fix a symbolic dimension at compile time");
  line.option("--symbolic",    flag(s.load.symbolic),                "Make every dimension of the inputs symbolic");
  line.option("--no-fusion",   no_fusion,                            "Make each op a kernel of its own");
  line.option("--explain",     explain,                              "List the kernels, and say why they were not fused");
  line.option("--strict-math", flag(s.compile.pipeline.strict_math), "Make no inexact rewrites");
  line.option("--rules",       texts("FILE", s.rules),               "Apply these rules on tensor ops too");
  line.option("--cache-dir",   text("DIR", s.compile.cache_dir),     "Where compiled kernels are kept");
  // clang-format on
}

void declare_model(CommandLine& line, Settings& s) {
  line.required(cli::text("MODEL", s.model),
                "An .onnx file, a Paddle .json file, Graft's .mlir text or a .graft module");
  line.option("--input", cli::texts("[NAME=]FILE", s.inputs),
              "A .npy, .npz or ONNX .pb file, by name or in the model's order");
  declare_compiling(line, s);
  line.option("--html", cli::text("FILE", s.html),
              "Write a page with the kernels, their source and the IR after each pass");
}

void declare_running(CommandLine& line, Settings& s) {
  using namespace cli;
  constexpr std::uint64_t zero = 0, any = std::numeric_limits<std::uint64_t>::max();
  constexpr double any_real = std::numeric_limits<double>::max();
  // clang-format off
  line.option("--target",    device(s.compile.target),                    "Where to run; auto takes the GPU if there is one");
  line.option("--threads",   number(s.compile.threads, 1, 1024),          "Threads for host kernels; by default one for each usable core");
  line.option("--gpu",       number(s.compile.gpu, 0, 1024),              "CUDA's number for the GPU; by default 0");
  line.option("--max-trips", number(s.compile.max_trips, zero + 1, any),  "Fail a loop that makes more trips");
  line.option("--seed",      number(s.compile.seed, zero, any),           "For the random numbers that a model draws");
  line.option("--rtol",      number(s.tolerance.relative, 0.0, any_real), "The relative tolerance for floats");
  line.option("--atol",      number(s.tolerance.absolute, 0.0, any_real), "The absolute tolerance for floats");
  // clang-format on
}

/// Lets the output's suffix choose the product, and refuses flags that contradict each other.
void check_compile_flags(Settings& s) {
  const std::string suffix = import::suffix_of(s.output);
  if (suffix == ".html" && !s.artifact && s.html.empty()) s.html = std::exchange(s.output, "");
  if (suffix == ".graft") {
    if (s.artifact.value_or(Artifact::module) != Artifact::module)
      throw UsageError("--emit: only a module can go to a file named *.graft");
    s.artifact = Artifact::module;
  }
  if (!s.artifact && (s.html.empty() || !s.output.empty())) s.artifact = Artifact::ir;

  const bool is_printed = s.output.empty() || is_standard_output(s.output);
  if ((s.artifact == Artifact::module || s.artifact == Artifact::cubin) && is_printed &&
      isatty(STDOUT_FILENO) != 0)
    throw UsageError("--emit: that is no text; give -o FILE");
  if (s.artifact && is_printed && is_standard_output(s.html))
    throw UsageError("--html: the standard output is taken; give -o FILE");
  if (s.artifact == Artifact::dot && !s.html.empty())
    throw UsageError("--html: the page needs the whole pipeline, and --emit dot stops early");
  const bool is_gpu_code = s.artifact == Artifact::ptx || s.artifact == Artifact::cubin;
  if (is_gpu_code && !s.for_gpu) throw UsageError("--emit: ptx and cubin need --target cuda");
  if (is_gpu_code && s.architectures.size() > 1)
    throw UsageError("--arch: ptx and cubin are for one architecture");
  if (s.artifact == Artifact::module && !s.for_gpu && !s.architectures.empty())
    throw UsageError("--arch: it needs --target cuda");
  if (s.for_gpu && s.cpu != "native") throw UsageError("--cpu: it needs --target host");
}

}  // namespace

void declare_compile(CommandLine& line, Settings& s) {
  using namespace cli;
  using enum Artifact;
  const std::vector<std::pair<std::string, Artifact>> artifacts{
      {"ir", ir},       {"loops", loops}, {"source", source},          {"ptx", ptx},
      {"cubin", cubin}, {"dot", dot},     {"module", Artifact::module}};
  const std::vector<std::pair<std::string, bool>> is_gpu{{"host", false}, {"cuda", true}};
  const std::vector<std::string> cpus{"native", "x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4"};
  declare_model(line, s);
  // clang-format off
  line.option("--target",    choice(s.for_gpu, is_gpu),              "By default host");
  line.option("--arch",      list_of(architecture(s.architectures)), "The GPU's architecture, or for a module several; by default sm_90");
  line.option("--cpu",       one_of(cpus, s.cpu),                    "The processor that the host's code needs; by default this one");
  line.option("--emit",      choice(s.artifact, artifacts),          "By default ir, or module for a file named *.graft");
  line.option("-o,--output", text("FILE", s.output),                 "Write there, not to the standard output");
  // clang-format on
  line.finally([&s] { check_compile_flags(s); });
}

void declare_run(CommandLine& line, Settings& s) {
  using namespace cli;
  declare_model(line, s);
  declare_running(line, s);
  // clang-format off
  line.option("--output-dir", text("DIR", s.output_dir),       "Write the outputs there, as 0.npy, 1.npy, ...");
  line.option("--check",      flag(s.check),                   "Compare the outputs with the interpreter's");
  line.option("--check-each", flag(s.check_each),              "Name the first pass, rewrite or kernel that changes the result");
  line.option("--repeat",     number(s.repeat, 1, 10'000'000), "Run this often, and report the median time");
  line.option("--profile",    flag(s.profile),                 "Print the time and bandwidth of each kernel");
  line.option("--report",     text("FILE", s.report),          "Write counts and times as JSON");
  // clang-format on
  line.finally([&s] {
    if (!s.html.empty() && s.compile.target == Device::interp)
      throw UsageError("--html: the interpreter has no kernels to show");
    if (is_standard_output(s.html) && is_standard_output(s.report))
      throw UsageError("--html: the report takes the standard output");
  });
}

void declare_test(CommandLine& line, Settings& s) {
  line.required(cli::texts("DIR", s.folders), "A test, or a folder of tests");
  declare_compiling(line, s);
  declare_running(line, s);
}

void declare_reduce(CommandLine& line, Settings& s) {
  using namespace cli;
  // clang-format off
  line.required(text("MODEL", s.model),      "A model, or any program in text");
  line.required(texts("COMMAND", s.command), "After --. The file takes the place of {}, or comes last");
  line.option("--match",     text("TEXT", s.match),  "The command must also write this");
  line.option("--generic",   flag(s.generic),        "Write the generic form");
  line.option("-o,--output", text("FILE", s.output), "Write there, not to the standard output");
  // clang-format on
}

}  // namespace graft::tool
