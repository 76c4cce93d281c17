// The part of a target that takes scheduled loop functions to code that a device can load. Link
// `graft::codegen`. Every failure is thrown as an `Error`.
#pragma once

#include <functional>
#include <graft/runtime/stream.hpp>
#include <graft/target.hpp>

namespace graft {
namespace loop {
struct Func;
}  // namespace loop

/// One function with C linkage. Those that differ only in their names are compiled once.
struct KernelSource {
  std::string name;
  /// The first `name(` in it is the function's head. It defines nothing else at file scope.
  std::string text;
  // As in an EntryPoint.
  std::uint32_t threads = 0;
  std::vector<runtime::Argument> arguments{};
};

struct Compiler {
  std::string version;
  /// Source to image. It is called from up to `Toolchain::jobs` threads at once.
  std::function<std::string(const std::string& source)> build;
};

/// How to compile for one architecture.
struct Toolchain {
  std::string architecture;
  /// All that an image depends on besides its source and the compiler's version.
  std::string settings;
  /// If it throws, the cache's kernels from the last compiler that it found still serve.
  std::function<Compiler()> find_compiler;
  int jobs = 1;
};

/// Makes shared objects for `Device::host` with the first of `programs` that runs. The source goes
/// into a file whose name ends in `suffix`.
Toolchain system_toolchain(std::vector<std::string> programs, std::vector<std::string> flags,
                           std::string suffix);

struct CodeGenerator {
  /// Where its code runs, unless the caller names another device that loads the same format.
  Device loader;
  /// The definitions that every kernel needs before it.
  std::string_view prelude;
  std::vector<KernelSource> (*emit)(const loop::Func&);
  /// One for each architecture that a module is to have code for.
  std::vector<Toolchain> (*toolchains)(const Target&);
};

}  // namespace graft
