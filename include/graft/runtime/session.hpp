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

struct RunOptions {
  Device target = Device::automatic;
  int threads = 0;              ///< For host kernels; 0 for one on each core that it may use.
  std::uint64_t max_trips = 0;  ///< A loop that would make more fails the run; 0 is no limit.
  std::uint64_t seed = 0;       ///< Of the random numbers that the model draws.
  int gpu = 0;                  ///< CUDA's number for the GPU.
};

/// What compiling took, and what the last run did, by the names of the command's `--report`.
struct Report {
  Device target = Device::host;  ///< Never `automatic`.
  int gpu = 0;
  int compilations = 0;  ///< Kernels that were not found in the cache.
  double passes_ms = 0;

  // Of the last run.
  std::int64_t kernels = 0;
  std::int64_t library_calls = 0;
  std::int64_t interpreted_ops = 0;
  double run_ms = 0;              ///< Without copies between host and device.
  std::uint64_t arena_bytes = 0;  ///< Planned for all tensors but inputs, outputs and constants.

  // On `cuda_sim` only.
  struct Traffic {
    std::uint64_t sectors = 0;      ///< Of 32 bytes, summed over warp-level accesses.
    std::uint64_t min_sectors = 0;  ///< The tensor's bytes over 32.
  };
  int spill_bytes = 0;
  std::uint64_t instructions = 0;  ///< One for each warp that runs one.
  std::uint64_t mma_instructions = 0;
  std::uint64_t bank_conflicts = 0;  ///< Passes over shared memory beyond the least possible.
  /// The largest part of a launch's instructions that one thread ran, if that was over 100.
  double busiest_thread_share = 0;
  std::map<std::string, Traffic> tensors{};
};

/// One launch or library call of a profiled run.
struct ProfileEntry {
  /// It starts with `+ ` if the step is in a tiled sequence with the one before.
  std::string name;
  std::uint64_t bytes;  ///< Of its operands and results.
  double ms;
};

/// Names inputs, each with the output that becomes it in the next run, such as a decoder's cache. A
/// session keeps these on its device, and neither takes nor returns them.
using StatePairs = std::map<std::string, std::string>;

/// What belongs to one caller: an arena, any state, and on a GPU a stream. One thread at a time may
/// use it.
class Session {
 public:
  /// Opens the device, and loads the module's code and weights.
  explicit Session(const Module& module, const RunOptions& options = {},
                   const StatePairs& state = {});
  Session(Session&&) noexcept;
  Session& operator=(Session&&) noexcept;
  ~Session();

  /// A session for another thread, which shares the code and the weights. Any thread may call this.
  Session sibling(const StatePairs& state = {}) const;

  // State starts as zeros, with the extents that the first run's inputs give it, and else empty. A
  // run that fails leaves it as it was.

  /// A sibling with a copy of the state, for a second continuation.
  Session copy() const;
  void reset();
  /// A copy of the state that `input` will be. There is none until it is set, or a run has made it.
  std::optional<Tensor> state(std::string_view input);
  void set_state(std::string_view input, const Tensor& tensor);

  /// `inputs` are in the order of the module's, and are checked against their types.
  std::vector<Tensor> run(std::span<const Tensor> inputs);
  /// Writes into those of `outputs` that already have the right type and shape, and replaces the
  /// others, so a repeated run allocates nothing. They must not overlap the inputs or each other.
  void run(std::span<const Tensor> inputs, std::vector<Tensor>& outputs);
  /// The same with no copy to or from the host. On a GPU the work is queued on `stream`, a CUstream
  /// of the primary context; without one the inputs must be complete before the call. The outputs
  /// are complete when it returns.
  void run_on_device(std::span<const DeviceTensor> inputs, std::vector<DeviceTensor>& outputs,
                     void* stream = nullptr);
  /// The same, but it returns once the work is queued. The tensors must live until that is done.
  /// A bad index is reported by the next wait. On your own `stream` that wait may be yours, so the
  /// kernel traps, and as after a failed device-side assert the process loses the GPU.
  void enqueue(std::span<const DeviceTensor> inputs, std::vector<DeviceTensor>& outputs,
               void* stream = nullptr);
  /// Waits for the queued runs, as every other call does first. If one failed, it resets the state.
  void wait();
  /// The result may outlive this session, and serve others on the same real GPU.
  DeviceTensor upload(const Tensor& tensor);
  Tensor download(const DeviceTensor& tensor);

  /// Runs once, waiting for each step and timing it. The state stays as it is.
  std::vector<ProfileEntry> profile(std::span<const Tensor> inputs);
  Report report() const;

 private:
  friend class Executable;
  explicit Session(std::unique_ptr<runtime::Executor> executor);
  std::unique_ptr<runtime::Executor> executor_;
};

}  // namespace graft
