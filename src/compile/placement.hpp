// Where a program is to run, and so what it is compiled for.
#pragma once

#include <graft/runtime/executable.hpp>

#include "runtime/session_pool.hpp"

namespace graft::codegen {

struct Placement {
  std::shared_ptr<runtime::Workspaces> device;
  Target target;
};

/// Opens the device that `options` asks for, which is not `interp`, unless it is given as `open`.
/// Throws `Error`.
Placement place(const Program& program, const CompileOptions& options,
                std::shared_ptr<runtime::Workspaces> open = nullptr);

/// Throws `Error` if the options need passes to run, as they cannot on a lowered program or a
/// module.
void check_no_pass_is_asked(const PipelineOptions& options);

}  // namespace graft::codegen
