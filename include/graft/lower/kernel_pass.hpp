// Runs a loop pass as a pass of the program, so that a PassManager verifies, prints and times it.
#pragma once

#include <graft/loop/named_pass.hpp>
#include <graft/lower/kernels.hpp>
#include <graft/pass/pass.hpp>

namespace graft::kernel {

/// Runs a loop pass on each `kernel.func` of a module in turn.
class KernelPass : public Pass {
 public:
  explicit KernelPass(loop::NamedPass pass) : Pass(pass.name), pass_(std::move(pass)) {}

  bool can_apply_on(Operation op) const override { return op.is<ModuleOp>(); }
  LogicalResult run(Operation module, PassState& state) const override {
    for (const Operation op : module.region().front().ops()) {
      const auto kernel = op.as<Func>();
      if (!kernel) continue;
      loop::Func func = *kernel->body;
      if (failed(pass_.run(func))) return op.error('@', func.name, " is refused by the pass");
      func.name = kernel->sym_name.str();
      if (func == *kernel->body) continue;
      kernel.set(&Func::body, Body(std::move(func)));
      state.count("kernels-changed");
    }
    return success();
  }

 private:
  loop::NamedPass pass_;
};

}  // namespace graft::kernel
