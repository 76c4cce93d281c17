// The code generator of a target, which turns scheduled loop functions into code that a device can
// load. Link `graft::codegen`. Every failure is thrown as an `Error`.
#pragma once

#include <functional>
#include <graft/runtime/stream.hpp>
#include <graft/target.hpp>

namespace graft {
namespace loop {
struct Func;
}  // namespace loop

/// The source of one function with C linkage. Functions that differ only in their names are
/// compiled once.
struct KernelSource {
  std::string name;
  /// The function's definition, and nothing else at file scope. The first `name(` in it must be the
  /// function's head.
  std::string text;
  // A GPU kernel's threads per block, and its arguments, as in `runtime::EntryPoint`.
  std::uint32_t threads = 0;
  std::vector<runtime::Argument> arguments{};
};

/// A compiler that has been found. Its `version` is part of the kernel cache's keys.
struct Compiler {
  std::string version;
  /// Compiles source to an image. It is called from up to `Toolchain::jobs` threads at once.
  std::function<std::string(const std::string& source)> build;
};

/// Describes how to compile for one architecture.
struct Toolchain {
  std::string architecture;
  /// Everything that an image depends on besides its source and the compiler's version.
  std::string settings;
  /// Looks for the compiler. If this throws, kernels that the last compiler found has left in the
  /// cache are still used.
  std::function<Compiler()> find_compiler;
  int jobs = 1;
};

/// Returns a toolchain that builds shared objects for `Device::host` with the first of `programs`
/// that runs. The source is written to a file whose name ends in `suffix`.
Toolchain system_toolchain(std::vector<std::string> programs, std::vector<std::string> flags,
                           std::string suffix);

/// Emits source for scheduled loop functions, and says how to compile it.
struct CodeGenerator {
  /// The device that runs the code, unless the caller names another that loads the same format.
  Device loader;
  /// The definitions that are placed before the kernels' source.
  std::string_view prelude;
  /// Returns the source of the functions that implement one loop function.
  std::vector<KernelSource> (*emit)(const loop::Func&);
  /// Returns a toolchain for each architecture that a module must have code for.
  std::vector<Toolchain> (*toolchains)(const Target&);
};

}  // namespace graft
