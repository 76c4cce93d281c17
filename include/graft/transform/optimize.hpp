// The scalar pipeline, `-p optimize`. It knows no op by name: the dialects supply the `rules`, and
// their ops declare traits and interfaces.
#pragma once

#include <graft/pass/pipeline.hpp>
#include <graft/rewrite.hpp>
#include <graft/support/precompiled.hpp>

#ifndef GRAFT_PRECOMPILED
#include <graft/transform/canonicalize.hpp>
#include <graft/transform/gvn.hpp>
#include <graft/transform/inline.hpp>
#include <graft/transform/licm.hpp>
#include <graft/transform/mem2reg.hpp>
#include <graft/transform/rotate_loops.hpp>
#include <graft/transform/sccp.hpp>
#include <graft/transform/simplify_cfg.hpp>
#include <graft/transform/sink.hpp>
#include <graft/transform/tail_calls.hpp>
#include <graft/transform/unroll_loops.hpp>
#endif

namespace graft {

/// Appends the scalar pipeline to `pipeline`. Its `canonicalize` passes apply `rules`.
GRAFT_LIBRARY void add_optimize_passes(PassPipeline& pipeline, const PatternSet& rules);

#ifndef GRAFT_PRECOMPILED
inline void add_optimize_passes(PassPipeline& pipeline, const PatternSet& rules) {
  const std::shared_ptr<const Pass> canonicalize = std::make_shared<Canonicalize>(rules);

  // Simplify each function first, so that the inliner sees its true size.
  pipeline.nest_functions().add(Mem2Reg()).add(canonicalize).add(EliminateTailCalls());
  pipeline.add(Inline({.recursion = 2})).add(SymbolDce());

  pipeline.nest_functions()
      .add(Mem2Reg())  // For slots whose addresses were passed to callees.
      .add(Sccp())
      .add(Gvn())
      .add(SimplifyCfg())
      .add(canonicalize)

      // Rotation comes first: it exposes the ops that every iteration is sure to run.
      .add(RotateLoops())
      .add(canonicalize)
      .add(Licm())
      .add(UnrollLoops())
      .add(Sccp())
      .add(Gvn())

      .add(SimplifyCfg())
      .add(FoldComparisons())
      .add(canonicalize)
      .add(Licm())
      .add(Gvn())
      .add(SinkOps())  // Last, since the passes above work best on ops that are placed early.
      .add(canonicalize);
}
#endif

}  // namespace graft
