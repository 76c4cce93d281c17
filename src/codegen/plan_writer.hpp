// Writes the plan of a lowered function, which is the order of its steps and the buffers that they
// use, as the tables of a module.
#pragma once

#include <graft/dialect/func.hpp>
#include <graft/loop/func.hpp>
#include <graft/target.hpp>

#include "module/module_data.hpp"

namespace graft::codegen {

/// Fills in the tables of `module`, whose `format` and `processor` must be set, and packs its
/// weights on `threads` threads. Returns the kernels that the plan launches, indexed by kernel
/// number. Throws `Error`.
std::vector<const loop::Func*> write_plan(runtime::ModuleData& module, Op<func::Func> entry,
                                          const Target& target, int threads);

}  // namespace graft::codegen
