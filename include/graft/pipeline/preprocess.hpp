#pragma once

#include <graft/pipeline/stages.hpp>
#include <graft/tensor/preprocess.hpp>

// NOLINTNEXTLINE(misc-definitions-in-headers): see stages.hpp
GRAFT_STAGE void graft::detail::add_preprocess_stage(PassPipeline& passes, const PipelineOptions&) {
  add_preprocess_passes(passes);
}
