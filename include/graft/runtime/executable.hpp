// Compiles a program and runs it. Link `graft::codegen` or `graft::runtime`. Every failure is
// thrown as an `Error`.
//
//   Context context;
//   Executable model = compile(load_model(context, "model.onnx"));
//   std::vector<Tensor> outputs = model.run(inputs);
#pragma once

#include <graft/pipeline/options.hpp>
#include <graft/runtime/session.hpp>
#include <optional>

namespace graft {

class Executable;
class Program;

/// The options of `compile`. They are named after the flags of the `graft` command.
struct CompileOptions {
  Device target = Device::automatic;
  PipelineOptions pipeline{};  ///< `compile` fills in its `target`.
  /// The number of threads for host kernels; 0 means one for each available core.
  int threads = 0;
  /// The kernel cache's folder. If empty, it is `GRAFT_CACHE_DIR`, or else the user's cache folder.
  std::string cache_dir{};
  /// A loop that exceeds this trip count fails the run; 0 means no limit.
  std::uint64_t max_trips = 0;
  /// Replaces the device's own target, to build for another processor or a target kind of your own.
  std::optional<Target> build_for{};
  /// Shares the device, threads, arenas and streams of this executable, which need not outlive the
  /// new one. Models that run one after another then need only as much memory as the largest.
  const Executable* share_with = nullptr;
  std::uint64_t seed = 0;  ///< Seeds the random numbers that the model draws.
  int gpu = 0;             ///< The CUDA device ordinal.

  RunOptions run_options() const { return {target, threads, max_trips, seed, gpu}; }
};

/// A module, with a session for each call that is in progress. Any thread may call it, and on the
/// host so may a forked child. Calls overlap, except on the interpreter.
class Executable {
 public:
  explicit Executable(const Module& module, const RunOptions& options = {});
  Executable(Executable&&) noexcept;
  Executable& operator=(Executable&&) noexcept;
  ~Executable();

  // These behave as in `Session`. The interpreter supports only `run`.
  std::vector<Tensor> run(std::span<const Tensor> inputs) const;
  void run(std::span<const Tensor> inputs, std::vector<Tensor>& outputs) const;
  void run_on_device(std::span<const DeviceTensor> inputs, std::vector<DeviceTensor>& outputs,
                     void* stream = nullptr) const;
  /// A null `stream` means CUDA's default stream. Synchronise the stream yourself, even before
  /// `download`.
  void enqueue(std::span<const DeviceTensor> inputs, std::vector<DeviceTensor>& outputs,
               void* stream) const;
  DeviceTensor upload(const Tensor& tensor) const;
  Tensor download(const DeviceTensor& tensor) const;
  std::vector<ProfileEntry> profile(std::span<const Tensor> inputs) const;

  /// Returns a separate session that shares the code and the weights, and may outlive this object.
  Session session(const StatePairs& state = {}) const;

  /// Returns the report of the run that ended last.
  Report report() const;
  /// Returns the program as the pipeline left it. Its context must outlive the executable. An
  /// executable that was made from a module has no program.
  const Program& program() const;
  /// Returns the compiled module. An executable for the interpreter has none.
  const Module& module() const;

 private:
  struct State;
  friend Executable compile(Program program, const CompileOptions& options);
  explicit Executable(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

/// Applies the pipeline to the program, builds its entry function, and loads that.
Executable compile(Program program, const CompileOptions& options = {});

/// Applies the pipeline, and builds the entry function for `options.target`, which this machine
/// need not be able to run. `cache_dir` is as in `CompileOptions`.
Module build(Program& program, const PipelineOptions& options, const std::string& cache_dir = {});

/// The outputs of `emit`, named as for `--emit`.
enum class Artifact : std::uint8_t {
  ir,
  loops,
  source,
  ptx,
  cubin,
  dot,     ///< The kernels' ops, before they are lowered, for Graphviz.
  module,  ///< The bytes of a module file.
};

/// Applies the pipeline, and returns the requested artifact. This needs no GPU, but `ptx`, `cubin`
/// and a module for CUDA need NVRTC.
std::string emit(Program& program, Artifact artifact, const PipelineOptions& options = {});

/// Returns the target for a host processor. `cpu` is `native` for this processor, or a level:
/// `x86-64`, `x86-64-v2`, `x86-64-v3` or `x86-64-v4`.
Target host_target(std::string_view cpu = "native");

}  // namespace graft
