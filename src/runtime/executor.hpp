// Runs a module's steps on a stream. This is the implementation of `Session`.
#pragma once

#include <graft/tensor/random_keys.hpp>

#include "runtime/check_failures.hpp"
#include "runtime/sizes.hpp"
#include "runtime/state.hpp"
#include "system/fork_safe_lock.hpp"

namespace graft::runtime {

/// A module with its code and its constants on a device. All its sessions share it.
struct LoadedModule {
  LoadedModule(Module given, Stream& stream, const RunOptions& options);

  Module module;
  std::unique_ptr<LoadedCode> code;
  std::vector<std::shared_ptr<const void>> constants;
  std::uint64_t max_trips;  ///< As in RunOptions.
  mutable RandomKeys keys;
};

/// Runs a module for one caller. A run allocates nothing if an earlier run had the same sizes.
class Executor {
 public:
  Executor(std::shared_ptr<const LoadedModule> loaded, std::shared_ptr<Workspace> workspace,
           const StatePairs& pairs = {});

  // These behave as in `Session`.
  std::unique_ptr<Executor> sibling(const StatePairs& pairs) const;
  void run(std::span<const Tensor> inputs, std::vector<Tensor>& outputs);
  void run_on_device(std::span<const DeviceTensor> inputs, std::vector<DeviceTensor>& outputs,
                     void* stream);
  void enqueue(std::span<const DeviceTensor> inputs, std::vector<DeviceTensor>& outputs,
               void* stream);
  void wait();
  DeviceTensor upload(const Tensor& tensor);
  Tensor download(const DeviceTensor& tensor);
  std::vector<ProfileEntry> profile(std::span<const Tensor> inputs);
  const Report& report() const { return report_; }
  /// Several threads may call this at once.
  std::unique_ptr<Executor> copy();
  void reset();
  std::optional<Tensor> state(std::string_view input);
  void set_state(std::string_view input, const Tensor& tensor);

 private:
  using Ints = std::vector<std::int64_t>;

  /// The location of a value in this run.
  struct Slot {
    std::string name;
    void* data = nullptr;
    std::size_t bytes = 0;
    bool is_cache = false;
  };
  /// The sizes and the tile buffers of one tiled sequence in this run.
  struct TiledState {
    Tiling tiling{};
    std::int64_t rows_in_flight = 0;
    std::vector<TileBuffer> buffers{};
  };
  /// A value that is passed through a branch or around a loop.
  struct Carried {
    Ints shape{};
    void* data = nullptr;
    std::size_t bytes = 0;
    std::array<GrowingBuffer, 2> buffers{};  ///< One is read while the other is written.
  };
  /// The data that one part of a block keeps between runs.
  struct PartState {
    GrowingBuffer* arena = nullptr;
    /// The arena's size in the last run, excluding outputs that are staged for download.
    std::size_t bytes = 0;
    std::vector<Ints> sizes{};  ///< The evaluated sizes of each step.
    std::vector<TiledState> tiled{};
    std::vector<Carried> carried{};
  };

  // Inputs and outputs: executor.cpp.
  enum class Mode : std::uint8_t { host_tensors, device_tensors, queued };
  void run_on_stream(std::span<const DeviceTensor> inputs, std::vector<DeviceTensor>& outputs,
                     void* stream, Mode mode);
  /// Runs the function's body. A body that is a single segment goes through `Stream::submit`, so
  /// that the stream can record and replay it.
  void launch();
  /// Waits for the stream, and throws if any work or check failed.
  void finish();
  void run_with(std::span<const Tensor> inputs, std::vector<Tensor>& outputs, Mode mode,
                std::vector<ProfileEntry>* profile = nullptr);
  /// Returns whether kernels use the caller's tensors in place, without staging copies.
  bool in_place() const { return on_device_ || stream_.uses_host_memory(); }
  void take_inputs(std::span<const Tensor> inputs);
  void give_outputs();
  Tensor& prepare_output(std::size_t index);
  bool is_made_in_output(const Assignment& each) const {
    return each.output && (in_place() || kept_outputs_[*each.output] != nullptr);
  }
  void* room_for_output(std::size_t index);
  Slot& slot(ValueId value) { return slots_[module_.values[value].slot]; }
  /// Sets the address and size of a value, and notes whether they changed.
  void set_location(ValueId value, void* data, std::size_t bytes);
  const Ints& shape_of(ValueId value);
  std::size_t bytes_of(ValueId value);
  /// Binds the symbols that `port` defines to the extents in `shape`.
  void bind(const Port& port, const Ints& shape);
  /// Throws unless `type` and `shape` match the value's. The message starts with `label`.
  void check(ValueId value, ElementType type, const Ints& shape, std::string_view label);
  /// Downloads the value's bytes to the host. The result is valid until the next call.
  std::string_view fetch(ValueId value);

  // State: executor_state.cpp.
  void create_state(const StatePairs& pairs);
  StateTensor& state_named(std::string_view input);
  void bind_symbols(ValueId value, const Ints& shape);
  void bind_state(std::span<const Tensor> inputs);
  void bind_caches();
  void advance_state();

  // Control flow: control_flow.cpp.
  void run(BlockId block);
  void run(const BindSymbols& step, PartState& state);
  void run(const Draw& step, PartState& state);
  void run(const Append& step, PartState& state);
  void run(const If& step, PartState& state);
  void run(const While& step, PartState& state);
  /// Binds `ports` to `values`, and checks their shapes and sizes.
  void enter(const std::vector<Port>& ports, const std::vector<Carried>& values);
  bool is_true(ValueId condition);

  // Steps: segments.cpp.
  void run(const Segment& segment, PartState& state);
  /// Checks a segment's requirements, evaluates its sizes, and places its buffers.
  void resolve(const Segment& segment, PartState& state);
  void place_buffers(const Segment& segment, PartState& state);
  void execute(const Segment& segment, const PartState& state);
  void execute(std::span<const Step> steps, const Ints* sizes, const TiledState* tiled);
  Call call_for(const Step& step, const Ints& sizes);
  std::string describe(const Step& step, const Ints& sizes) const;

  std::shared_ptr<const LoadedModule> loaded_;
  std::shared_ptr<Workspace> workspace_;
  const ModuleData& module_;
  const BlockPlan& body_;
  Stream& stream_;
  Report report_;
  Sizes sizes_;
  std::vector<Slot> slots_;
  std::vector<std::vector<PartState>> states_;  // Indexed by block, then by part.
  std::vector<GrowingBuffer> staged_inputs_;
  CheckFailures failures_;
  bool has_queued_runs_ = false;
  ForkSafeMutex copying_;  // Only one of the threads that copy may wait for the queued runs.
  std::shared_ptr<void> recording_;

  StatePairs pairs_;
  std::vector<StateTensor> state_;
  // The state of each of the module's inputs and outputs, or null if the caller passes it.
  std::vector<StateTensor*> kept_inputs_, kept_outputs_;
  std::vector<std::size_t> output_indices_;  // The index of each output in the caller's vector.

  // These describe the run in progress.
  std::vector<Tensor>* outputs_ = nullptr;
  std::vector<ProfileEntry>* profile_ = nullptr;
  bool on_device_ = false;
  bool changed_ = true;  // Some size or address differs from the last run's.

  // Scratch.
  Ints shape_;
  std::string fetched_;
  std::vector<std::size_t> offsets_;
  std::vector<double> times_;
  std::vector<KernelBuffer> buffers_;
  std::vector<Call> calls_;
};

/// Returns the call that a library step makes at these sizes. `data` has each operand's address.
Call product_call(const ModuleData& module, const Step& step, std::span<const std::int64_t> sizes,
                  std::span<void* const> data);

}  // namespace graft::runtime
