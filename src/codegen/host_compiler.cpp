// Builds host kernels with the system's compiler.
#include <graft/codegen/generator.hpp>

#include "codegen/host_source.hpp"
#include "system/cores.hpp"
#include "system/file.hpp"
#include "system/process.hpp"
#include "system/processor.hpp"

namespace graft {
namespace {
using Words = std::vector<std::string>;

std::string joined(const Words& words, const char* separator) {
  std::string text;
  for (const std::string& word : words) text += (text.empty() ? "" : separator) + word;
  return text;
}

std::string build_shared_object(Words command, const std::string& suffix,
                                const std::string& source) {
  constexpr std::size_t max_log_bytes = 4000;
  const runtime::TemporaryFolder folder;
  const std::string input = folder.path() + "/kernels" + suffix;
  const std::string output = folder.path() + "/kernels.so";
  runtime::write_file_atomically(input, source);
  command.insert(command.begin() + 1, {input, "-fPIC", "-shared", "-o", output});
  const runtime::ProcessResult result = runtime::run_process(command);
  if (result.succeeded()) {
    if (std::optional<std::string> image = runtime::read_file(output)) return std::move(*image);
  }
  throw Error("cannot build host kernels: '" + command[0] + "' " + result.describe_end() +
              (result.succeeded() ? " but wrote nothing" : "") +
              (result.output.empty() ? "" : ":\n" + result.output.substr(0, max_log_bytes)));
}

Compiler find_compiler(const Words& programs, const Words& flags, const std::string& suffix) {
  for (const std::string& program : programs) {
    const runtime::ProcessResult result = runtime::run_process({program, "--version"});
    if (!result.succeeded() && programs.size() == 1)
      throw Error("the compiler '" + program + "' " + result.describe_end());
    if (!result.succeeded()) continue;
    Words command{program};
    command.insert(command.end(), flags.begin(), flags.end());
    // GCC's jump threading duplicates the code between tests that depend on each other. The guards
    // of sixteen lanes make so many paths that it runs out of memory. Clang does not know this
    // flag.
    if (result.output.find("Free Software Foundation") != std::string::npos)
      command.emplace_back("-fno-thread-jumps");
    return {program + '\n' + result.output, [command, suffix](const std::string& source) {
              return build_shared_object(command, suffix, source);
            }};
  }
  throw Error("host kernels need a compiler, and PATH has none of " + joined(programs, ", ") +
              "; install one, or name a C++ compiler in GRAFT_CXX");
}

std::vector<Toolchain> host_toolchains(const Target& target) {
  // Two choices avoid miscompilations by GCC 12, and cost nothing since the kernels' vectors are
  // explicit. The auto-vectoriser is off, because it turns a true `a & b & c & d` into -1.
  // -fno-trapping-math is left out, because it folds a cast from float to integer and back into a
  // truncation, which gives -0 instead of 0.
  Words flags{"-std=c++20",
              "-O2",
              "-ffp-contract=off",
              "-fno-math-errno",
              "-fno-tree-vectorize",
              "-fno-strict-aliasing",
              "-fwrapv",
              "-fno-exceptions",
              "-pipe",
              "-w"};
#if defined(__x86_64__)
  // Features are enabled one by one, so that the module can list all that its code needs.
  flags.emplace_back("-march=x86-64");
  flags.emplace_back(target.features == runtime::processor_features() ? "-mtune=native"
                                                                      : "-mtune=generic");
#endif
  for (const std::string& feature : target.features) flags.push_back("-m" + feature);
  const std::string chosen = runtime::environment("GRAFT_CXX");
  return {system_toolchain(chosen.empty() ? Words{"c++", "g++", "clang++"} : Words{chosen},
                           std::move(flags), ".cpp")};
}

}  // namespace

Toolchain system_toolchain(Words programs, Words flags, std::string suffix) {
  const std::string settings = joined(programs, "\n") + '\n' + joined(flags, "\n") + suffix;
  return {runtime::processor_architecture(), settings,
          [programs = std::move(programs), flags = std::move(flags), suffix = std::move(suffix)] {
            return find_compiler(programs, flags, suffix);
          },
          runtime::available_cores()};
}

namespace detail {
extern constinit const CodeGenerator host_generator{Device::host, codegen::host_prelude,
                                                    codegen::host_kernels, host_toolchains};
}  // namespace detail

}  // namespace graft
