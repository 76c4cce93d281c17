// Runs a module. Link `graft::runtime`. Every failure is thrown as an `Error`.
//
//   Session session(Module::load("model.graft"));
//   std::vector<Tensor> outputs = session.run(inputs);
#pragma once

#include <graft/runtime/device.hpp>
#include <graft/runtime/module.hpp>
#include <map>
#include <optional>
#include <span>

namespace graft {

/// The options for opening a device and running a module on it.
struct RunOptions {
  Device target = Device::automatic;
  /// The number of threads for host kernels; 0 means one for each available core.
  int threads = 0;
  /// A loop that exceeds this trip count fails the run; 0 means no limit.
  std::uint64_t max_trips = 0;
  std::uint64_t seed = 0;  ///< Seeds the random numbers that the model draws.
  int gpu = 0;             ///< The CUDA device ordinal.
};

/// Statistics of the compilation and of the last run, named as in the command's `--report`.
struct Report {
  Device target = Device::host;  ///< Never `automatic`.
  int gpu = 0;
  int compilations = 0;  ///< Kernels that were not found in the cache.
  double passes_ms = 0;

  // These describe the last run.
  std::int64_t kernels = 0;
  std::int64_t library_calls = 0;
  std::int64_t interpreted_ops = 0;
  double run_ms = 0;  ///< Excludes copies between host and device.
  /// The memory planned for all tensors except inputs, outputs and constants.
  std::uint64_t arena_bytes = 0;

  // These are set on `cuda_sim` only.
  struct Traffic {
    std::uint64_t sectors = 0;      ///< 32-byte sectors, summed over warp-level accesses.
    std::uint64_t min_sectors = 0;  ///< The tensor's size in sectors.
  };
  int spill_bytes = 0;
  std::uint64_t instructions = 0;  ///< Counted once for each warp that executes one.
  std::uint64_t mma_instructions = 0;
  std::uint64_t bank_conflicts = 0;  ///< Shared-memory passes beyond the minimum.
  /// The largest fraction of a launch's instructions that one thread ran, among threads that ran
  /// more than 100.
  double busiest_thread_share = 0;
  std::map<std::string, Traffic> tensors{};
};

/// One launch or library call of a profiled run.
struct ProfileEntry {
  /// The name starts with `+ ` if the step is in the same tiled sequence as the previous one.
  std::string name;
  std::uint64_t bytes;  ///< The total size of its operands and results.
  double ms;
  /// Its position among the launches and library calls of the lowered program's text.
  std::uint32_t step = 0;
};

/// Maps an input's name to the output that supplies it in the next run, as for a decoder's KV
/// cache. A session keeps these tensors on its device, and neither takes nor returns them.
using StatePairs = std::map<std::string, std::string>;

/// Runs a module for one caller. It owns an arena, any state, and on a GPU a stream. Only one
/// thread at a time may use it.
class Session {
 public:
  /// Opens the device, and loads the module's code and weights.
  explicit Session(const Module& module, const RunOptions& options = {},
                   const StatePairs& state = {});
  Session(Session&&) noexcept;
  Session& operator=(Session&&) noexcept;
  ~Session();

  /// Returns a session for another thread, which shares the code and the weights. Any thread may
  /// call this.
  Session sibling(const StatePairs& state = {}) const;

  // State starts as zeros. It takes its extents from the first run's inputs, and an extent that
  // they do not determine is 0. A run that fails leaves the state unchanged.

  /// Returns a sibling with a copy of the state, so that a sequence can be continued in two ways.
  Session copy() const;
  void reset();
  /// Returns a copy of the state for `input`, or nothing until `set_state` or a run has set it.
  std::optional<Tensor> state(std::string_view input);
  void set_state(std::string_view input, const Tensor& tensor);

  /// Runs the module. `inputs` are in the order of the module's inputs, and are checked against
  /// their types.
  std::vector<Tensor> run(std::span<const Tensor> inputs);
  /// Reuses each tensor of `outputs` that already has the right type and shape, and replaces the
  /// others, so a repeated run allocates nothing. They must not overlap the inputs or each other.
  void run(std::span<const Tensor> inputs, std::vector<Tensor>& outputs);
  /// Like `run`, with no copy to or from the host. On a GPU the work is queued on `stream`, a
  /// `CUstream` of the primary context; without one, the inputs must be complete before the call.
  /// The outputs are complete when it returns.
  void run_on_device(std::span<const DeviceTensor> inputs, std::vector<DeviceTensor>& outputs,
                     void* stream = nullptr);
  /// Like `run_on_device`, but returns once the work is queued. The tensors must live until the
  /// work is done. The next wait reports a bad index. With your own `stream` that wait may be
  /// yours, so the kernel traps, and the process loses the GPU as after a failed device-side
  /// assert.
  void enqueue(std::span<const DeviceTensor> inputs, std::vector<DeviceTensor>& outputs,
               void* stream = nullptr);
  /// Waits for the queued runs, as every other call does first. If a run failed, resets the state.
  void wait();
  /// Copies a tensor to the device. The result may outlive this session, and other sessions on the
  /// same real GPU may use it.
  DeviceTensor upload(const Tensor& tensor);
  Tensor download(const DeviceTensor& tensor);

  /// Runs the module, waiting for each step and timing it. The state does not change.
  std::vector<ProfileEntry> profile(std::span<const Tensor> inputs);
  Report report() const;

 private:
  friend class Executable;
  explicit Session(std::unique_ptr<runtime::Executor> executor);
  std::unique_ptr<runtime::Executor> executor_;
};

}  // namespace graft
