// The stages of the tensor pipeline, and the options that configure and extend them.
#pragma once

#include <algorithm>
#include <functional>
#include <graft/fusion/options.hpp>
#include <graft/loop/named_pass.hpp>
#include <graft/target.hpp>
#include <memory>
#include <vector>

namespace graft {

class PassManager;
class PatternSet;

/// The stages of the tensor pipeline, in the order in which they run.
enum class Stage : std::uint8_t {
  preprocess,  ///< `nn` to `prim`, with shapes inferred and constants folded.
  group,       ///< Library calls are formed, and the ops between them put in GroupOps.
  fuse,        ///< Each GroupOp becomes FusionOps.
  lower,  ///< Each FusionOp becomes a `kernel.func` and a JitKernelOp; then the run is planned.
};

/// The options of the tensor pipeline. The stages depend on nothing else but the program.
struct PipelineOptions {
  Target target{};
  FusionPolicy fusion{};
  /// Turns off the inexact rewrites, such as Winograd's convolution. docs/numerics.md lists them.
  bool strict_math = false;

  /// Passes of your own, which run before or after the passes of a stage:
  ///
  ///   options.after(Stage::preprocess, [](PassManager& manager) { manager.add(MyPass{}); });
  struct Extension {
    Stage stage;
    bool before;
    std::function<void(PassManager&)> add_passes;
  };
  std::vector<Extension> extensions{};

  /// Loop passes of your own, which run on each kernel before or after the pass called `anchor`:
  ///
  ///   options.before("schedule", loop::named_pass("mine", MyStmtPass{}));
  struct LoopExtension {
    std::string anchor;
    bool before;
    loop::NamedPass pass;
  };
  std::vector<LoopExtension> loop_extensions{};
  /// The names of loop passes to skip.
  std::vector<std::string> skipped_loop_passes{};

  /// Rules and patterns of your own on tensor ops. The first stage tries them before Graft's.
  std::shared_ptr<const PatternSet> rules{};

  void before(Stage stage, std::function<void(PassManager&)> add_passes) {
    extensions.push_back({stage, true, std::move(add_passes)});
  }
  void after(Stage stage, std::function<void(PassManager&)> add_passes) {
    extensions.push_back({stage, false, std::move(add_passes)});
  }
  void before(std::string anchor, loop::NamedPass pass) {
    loop_extensions.push_back({std::move(anchor), true, std::move(pass)});
  }
  void after(std::string anchor, loop::NamedPass pass) {
    loop_extensions.push_back({std::move(anchor), false, std::move(pass)});
  }

  /// Returns the target's loop passes and your own, in order. If an anchor or a skipped name is
  /// unknown, returns none and sets `problem` to the error message.
  std::vector<loop::NamedPass> loop_passes(std::string& problem) const {
    const std::vector<loop::NamedPass> stock = target.kind.loop_passes(target);
    std::vector<loop::NamedPass> passes;
    std::string names;
    for (const loop::NamedPass& pass : stock) {
      add_loop_extensions(passes, pass.name, true);
      passes.push_back(pass);
      add_loop_extensions(passes, pass.name, false);
      names += (names.empty() ? "" : ", ") + pass.name;
    }
    const auto check = [&](const std::vector<loop::NamedPass>& known, const std::string& name) {
      if (std::ranges::count(known, name, &loop::NamedPass::name) == 0)
        problem = "the target has no loop pass '" + name + "'; it has " + names;
    };
    for (const LoopExtension& extension : loop_extensions) check(stock, extension.anchor);
    for (const std::string& name : skipped_loop_passes) check(passes, name);
    std::erase_if(passes, [&](const loop::NamedPass& pass) {
      return !problem.empty() || std::ranges::count(skipped_loop_passes, pass.name) != 0;
    });
    return passes;
  }

 private:
  void add_loop_extensions(std::vector<loop::NamedPass>& passes, const std::string& anchor,
                           bool before) const {
    for (const LoopExtension& extension : loop_extensions) {
      if (extension.anchor == anchor && extension.before == before)
        passes.push_back(extension.pass);
    }
  }
};

}  // namespace graft
