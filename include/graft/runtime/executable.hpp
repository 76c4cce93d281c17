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

/// They have the names of the command's flags.
struct CompileOptions {
  Device target = Device::automatic;
  PipelineOptions pipeline{};   ///< `compile` fills in its `target`.
  int threads = 0;              ///< For host kernels; 0 for one on each core that it may use.
  std::string cache_dir{};      ///< Empty for GRAFT_CACHE_DIR, else the user's cache folder.
  std::uint64_t max_trips = 0;  ///< A loop that would make more fails the run; 0 is no limit.
  /// In place of the device's own: another processor, or a kind of your own.
  std::optional<Target> build_for{};
  /// Takes the device, threads, arenas and streams of this executable, which need not outlive the
  /// new one. Models that run one after another then need the memory of only the largest.
  const Executable* share_with = nullptr;
  std::uint64_t seed = 0;  ///< Of the random numbers that the model draws.
  int gpu = 0;             ///< CUDA's number for the GPU.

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

  // As in a Session. The interpreter has only `run`.
  std::vector<Tensor> run(std::span<const Tensor> inputs) const;
  void run(std::span<const Tensor> inputs, std::vector<Tensor>& outputs) const;
  void run_on_device(std::span<const DeviceTensor> inputs, std::vector<DeviceTensor>& outputs,
                     void* stream = nullptr) const;
  /// Null stands for CUDA's default stream. Wait for the stream yourself, before `download` too.
  void enqueue(std::span<const DeviceTensor> inputs, std::vector<DeviceTensor>& outputs,
               void* stream) const;
  DeviceTensor upload(const Tensor& tensor) const;
  Tensor download(const DeviceTensor& tensor) const;
  std::vector<ProfileEntry> profile(std::span<const Tensor> inputs) const;

  /// A session of the caller's own, which shares the code and the weights, and may outlive this.
  Session session(const StatePairs& state = {}) const;

  /// Of the run that ended last.
  Report report() const;
  /// As the pipeline left it. Its context must outlive the executable. One that was made from a
  /// module has none.
  const Program& program() const;
  /// The interpreter has none.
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
/// need not be able to run. `cache_dir` is as in CompileOptions.
Module build(Program& program, const PipelineOptions& options, const std::string& cache_dir = {});

/// What `emit` can give, as `--emit` names it.
enum class Artifact : std::uint8_t {
  ir,
  loops,
  source,
  ptx,
  cubin,
  dot,     ///< The kernels' ops, before they are lowered, for Graphviz.
  module,  ///< The bytes of a module file.
};

/// Applies the pipeline, and gives one of its products. This needs no GPU; `ptx`, `cubin` and a
/// module for CUDA need NVRTC.
std::string emit(Program& program, Artifact artifact, const PipelineOptions& options = {});

/// `cpu` is `native` for this processor, or a level: `x86-64`, `x86-64-v2`, `x86-64-v3` or
/// `x86-64-v4`.
Target host_target(std::string_view cpu = "native");

}  // namespace graft
