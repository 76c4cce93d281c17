#include <graft/lower/kernel_pass.hpp>
#include <graft/pass/registry.hpp>
#include <graft/pipeline/plan.hpp>

#include "compile/loop_text.hpp"
#include "compile/stages/tensor_passes.hpp"

void graft::runtime::register_lowering(Context& context, PassRegistry& passes) {
  context.load<JitDialect, kernel::Dialect, exec::Dialect>();
  passes.add("outline-kernels", "Makes each kernel's ops a `kernel.func` and a launch.",
             [](PassPipeline& pipeline) { detail::add_outlining(pipeline, {}); });
  for (const loop::NamedPass& pass : stock_loop_passes({}))
    passes.add(kernel::KernelPass(pass), "A loop pass, on each `kernel.func`.");
  for (const detail::PlanningPass& pass : detail::planning_passes) {
    passes.add(pass.name, pass.summary, [&pass](PassPipeline& pipeline) {
      pipeline.add(pass.name, [&pass](Operation root) { pass.run(root, {}, false); });
    });
  }
}
