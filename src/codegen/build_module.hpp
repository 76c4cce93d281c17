// From a lowered program to a module. Every decision has been made by then: this writes the plan as
// tables, packs the weights, and compiles the kernels.
#pragma once

#include "codegen/kernel_images.hpp"

namespace graft {
class Program;
}  // namespace graft

namespace graft::codegen {

struct BuiltModule {
  Module module;
  int compilations;  ///< As in a Report.
};

/// `program` has been through the pipeline for `target`. `threads` is for packing. Throws `Error`.
BuiltModule build_module(const Program& program, const Target& target, const std::string& cache_dir,
                         int threads, Sharing sharing);

/// Throws `Error` if the target has none.
const CodeGenerator& generator_of(const Target& target);

}  // namespace graft::codegen
