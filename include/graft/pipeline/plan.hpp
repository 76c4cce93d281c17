// Defines the planning passes that end the `lower` stage. They choose algorithms, tiled sequences,
// packed weights and buffers.
#pragma once

#include <graft/exec/fuse_epilogues.hpp>
#include <graft/exec/pack_weights.hpp>
#include <graft/exec/plan_buffers.hpp>
#include <graft/exec/select_algorithms.hpp>
#include <graft/pass/pipeline.hpp>
#include <graft/pipeline/stages.hpp>

namespace graft::detail {

struct PlanningPass {
  const char* name;
  const char* summary;
  void (*run)(Operation module, const Target& target, bool strict_math);
};

/// The planning passes, in the order in which they run.
inline constexpr auto planning_passes = std::to_array<PlanningPass>({
    {"select-algorithms", "Chooses how each library convolution is computed.",
     [](Operation module, const Target&, bool strict_math) {
       select_algorithms(module, strict_math);
     }},
    {"fuse-epilogues", "Gathers each product and the steps on its rows in an `exec.tiled`.",
     [](Operation module, const Target& target, bool) {
       if (target.kind.runs_tiles) fuse_epilogues(module, target);
     }},
    {"pack-weights", "Has the constant weights of library calls packed once.",
     [](Operation module, const Target& target, bool) {
       if (target.kind.packs_weights) pack_weights(module);
     }},
    {"plan-buffers", "Gives each tensor a buffer, by liveness.",
     [](Operation module, const Target&, bool) { plan_buffers(module); }},
    {"set-target", "Marks the program as ready to be built.",
     [](Operation module, const Target& target, bool) {
       if (exec::target_of(module.program())) return;
       Builder(InsertionPoint::at_start(module.program().body()))
           .create(exec::TargetOp{target.kind.name});
     }},
});

}  // namespace graft::detail

// NOLINTNEXTLINE(misc-definitions-in-headers): see GRAFT_STAGE
GRAFT_STAGE void graft::detail::add_planning(PassPipeline& passes, const PipelineOptions& options) {
  for (const PlanningPass& pass : planning_passes) {
    passes.add(pass.name, [run = pass.run, target = options.target, strict = options.strict_math](
                              Operation module) { run(module, target, strict); });
  }
}

// NOLINTNEXTLINE(misc-definitions-in-headers)
GRAFT_STAGE std::optional<std::string> graft::detail::lowered_for(const Program& program) {
  return exec::target_of(program);
}
