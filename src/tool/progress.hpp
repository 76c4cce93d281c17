// Shows on a terminal what a long compilation is doing.
#pragma once

#include <graft/pipeline/options.hpp>
#include <memory>
#include <thread>

namespace graft::tool {

/// It writes nothing for the first two seconds, and nothing at all unless the standard error is a
/// terminal.
class Progress {
 public:
  /// Has the pipeline report its stages.
  explicit Progress(PipelineOptions& pipeline);
  /// Clears the line. The destructor does so too.
  void finish() { shower_ = {}; }

 private:
  std::jthread shower_;
};

}  // namespace graft::tool
