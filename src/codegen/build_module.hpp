// Builds a module from a lowered program. The pipeline has made every decision already, so this
// only writes the plan as tables, packs the weights, and compiles the kernels.
#pragma once

#include "codegen/kernel_images.hpp"

namespace graft {
class Program;
}  // namespace graft

namespace graft::codegen {

struct BuiltModule {
  Module module;
  int compilations;  ///< How many kernels were compiled, as in `Report`.
};

/// Builds the module of `program`, which has been through the pipeline for `target`. `threads` is
/// the number of threads that pack weights. Throws `Error`.
BuiltModule build_module(const Program& program, const Target& target, const std::string& cache_dir,
                         int threads, Sharing sharing);

/// Returns the target's code generator. Throws `Error` if it has none.
const CodeGenerator& generator_of(const Target& target);

}  // namespace graft::codegen
