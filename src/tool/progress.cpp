#include "tool/progress.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <condition_variable>
#include <graft/pass/pass_manager.hpp>
#include <iostream>
#include <mutex>

namespace graft::tool {

Progress::Progress(PipelineOptions& pipeline) {
  if (isatty(STDERR_FILENO) == 0 || pipeline.fusion.explain) return;
  const auto doing = std::make_shared<std::atomic<const char*>>("reading the model");
  const auto say = [doing](const char* what) {
    return [doing, what](PassManager& manager) {
      manager.add("show-progress", [doing, what](Operation) { *doing = what; });
    };
  };
  pipeline.before(Stage::preprocess, say("simplifying"));
  pipeline.before(Stage::group, say("fusing"));
  pipeline.before(Stage::lower, say("scheduling kernels"));
  pipeline.after(Stage::lower, say("building kernels"));

  shower_ = std::jthread([doing](const std::stop_token& stop) {
    using namespace std::chrono_literals;
    constexpr const char* clear_line = "\r\x1b[K";
    const auto start = std::chrono::steady_clock::now();
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any stopped;
    bool shown = false;
    while (!stopped.wait_for(lock, stop, shown ? 200ms : 2000ms,
                             [&] { return stop.stop_requested(); })) {
      const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
      std::cerr << fmt::format("{}graft: {}, {:.1f} s", clear_line, doing->load(), time.count());
      shown = true;
    }
    if (shown) std::cerr << clear_line;
  });
}

}  // namespace graft::tool
