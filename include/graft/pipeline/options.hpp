#pragma once

#include <functional>
#include <graft/fusion/options.hpp>
#include <graft/target.hpp>
#include <vector>

namespace graft {

class PassManager;

/// In the order in which they run.
enum class Stage : std::uint8_t {
  preprocess,  ///< `nn` to `prim`, with shapes inferred and constants folded.
  group,       ///< Library calls are formed, and the ops between them put in GroupOps.
  fuse,        ///< Each GroupOp becomes FusionOps.
  lower,       ///< Each FusionOp becomes a scheduled loop function and a JitKernelOp.
};

/// All that the stages may depend on, besides the program.
struct PipelineOptions {
  Target target{};
  FusionPolicy fusion{};
  /// Turns off the inexact rewrites: one-pass variance, online softmax and Winograd convolution.
  bool strict_math = false;

  /// Passes of your own, added to a stage's manager before or after the stage's:
  ///
  ///   options.after(Stage::preprocess, [](PassManager& manager) { manager.add(MyPass{}); });
  struct Extension {
    Stage stage;
    bool before;
    std::function<void(PassManager&)> add_passes;
  };
  std::vector<Extension> extensions{};

  void before(Stage stage, std::function<void(PassManager&)> add_passes) {
    extensions.push_back({stage, true, std::move(add_passes)});
  }
  void after(Stage stage, std::function<void(PassManager&)> add_passes) {
    extensions.push_back({stage, false, std::move(add_passes)});
  }
};

}  // namespace graft
