#include "runtime/host/compiler.hpp"

#include <array>
#include <fstream>
#include <graft/runtime/error.hpp>

#include "runtime/system/cores.hpp"
#include "runtime/system/file.hpp"
#include "runtime/system/process.hpp"

namespace graft::runtime {
namespace {

// Two settings avoid wrong code from GCC 12, and cost nothing since the kernels' vectors are
// explicit. Its vectoriser makes -1 of a true `a & b & c & d`. With -fno-trapping-math it takes a
// float to an integer and back by truncating, which gives -0 for 0.
constexpr auto host_compiler_flags =
    std::to_array<const char*>({"-std=c++20", "-O2", "-march=native", "-ffp-contract=off",
                                "-fno-math-errno", "-fno-tree-vectorize", "-fno-strict-aliasing",
                                "-fwrapv", "-fno-exceptions", "-fPIC", "-shared", "-pipe", "-w"});

/// How much of a compiler's complaint goes into the error.
constexpr std::size_t longest_complaint = 4000;

struct SystemCompiler {
  std::string program;
  std::string version;

  std::vector<std::string> flags() const {
    std::vector<std::string> all(host_compiler_flags.begin(), host_compiler_flags.end());
    // GCC copies the code between tests that depend on each other. The guards of sixteen lanes
    // make so many paths that it runs out of memory. Clang does not know this flag.
    if (version.find("Free Software Foundation") != std::string::npos)
      all.emplace_back("-fno-thread-jumps");
    return all;
  }
};

SystemCompiler find_system_compiler(std::string chosen) {
  if (chosen.empty()) chosen = environment("GRAFT_CXX");
  if (!chosen.empty()) {
    ProcessResult result = run_process({chosen, "--version"});
    if (result.succeeded()) return {chosen, std::move(result.output)};
    throw Error("the C++ compiler '" + chosen + "' " + result.describe_end());
  }
  for (const char* program : {"c++", "g++", "clang++"}) {
    ProcessResult result = run_process({program, "--version"});
    if (result.succeeded()) return {program, std::move(result.output)};
  }
  throw Error(
      "host kernels need a C++ compiler, and PATH has no c++, g++ or clang++; install one, or "
      "name it in GRAFT_CXX");
}

/// What -march=native depends on. A home folder may be shared by different machines.
std::string describe_processor() {
  std::ifstream file("/proc/cpuinfo");
  std::string description;
  for (std::string line; std::getline(file, line) && !line.empty();) {
    for (const char* field : {"vendor_id", "cpu family", "model", "flags", "Features", "CPU ",
                              "isa", "uarch", "cpu\t"}) {
      if (line.starts_with(field)) description += line + "\n";
    }
  }
  return description;
}

std::string build_shared_object(const SystemCompiler& compiler, const std::string& source) {
  const TemporaryFolder folder;
  const std::string input = folder.path() + "/kernels.cpp";
  const std::string output = folder.path() + "/kernels.so";
  write_file_atomically(input, source);
  std::vector<std::string> command = compiler.flags();
  command.insert(command.begin(), compiler.program);
  command.insert(command.end(), {input, "-o", output});
  const ProcessResult result = run_process(command);
  if (result.succeeded()) {
    if (std::optional<std::string> image = read_file(output)) return std::move(*image);
  }
  throw Error("cannot build host kernels: '" + compiler.program + "' " + result.describe_end() +
              (result.succeeded() ? " but wrote nothing" : "") +
              (result.output.empty() ? "" : ":\n" + result.output.substr(0, longest_complaint)));
}

Library load_shared_object(const DiskCache& cache, const KernelImages::Image& image) {
  constexpr Library::Lifetime lifetime = Library::Lifetime::last_copy;
  // In place if that works, so that a profiler can find the file. A store may have failed and left
  // a damaged entry there, so it is checked first.
  if (cache.find(image.key)) {
    if (auto library = Library::open(cache.path(image.key), lifetime)) return *library;
  }
  const TemporaryFolder folder;
  const std::string path = folder.path() + "/" + image.key;
  write_file_atomically(path, image.bytes);
  std::string reason;
  if (auto library = Library::open(path, lifetime, &reason)) return *library;
  throw Error("cannot load host kernels: " + reason);
}

}  // namespace

HostKernels compile_host_kernels(std::string_view prelude, std::span<const KernelSource> kernels,
                                 const HostCompilerOptions& options) {
  if (kernels.empty()) return {};
  const SystemCompiler compiler = find_system_compiler(options.compiler);
  Toolchain toolchain{
      .identity = compiler.program + "\n" + compiler.version + describe_processor(),
      .build = [&](const std::string& text) { return build_shared_object(compiler, text); },
      .jobs = options.jobs > 0 ? options.jobs : available_cores()};
  for (const std::string& flag : compiler.flags()) toolchain.identity += " " + flag;

  const DiskCache cache(options.cache_dir);
  const KernelImages built = find_or_build(cache, toolchain, prelude, kernels);
  std::vector<Library> modules;
  modules.reserve(built.images.size());
  for (const auto& image : built.images) modules.push_back(load_shared_object(cache, image));

  HostKernels result{.kernels = {}, .compilations = built.compilations};
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    const Library& module = modules[built.kernels[i].image];
    void* address = module.find(built.kernels[i].symbol.c_str());
    if (address == nullptr) {
      throw Error("kernel '" + kernels[i].name + "' is not an extern \"C\" function");
    }
    result.kernels.emplace_back(module, address);
  }
  return result;
}

}  // namespace graft::runtime
