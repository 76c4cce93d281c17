// Compiles a program and runs it. Link `graft::runtime`. Every failure is thrown as an `Error`.
//
//   Context context;
//   Executable model = compile(load_model(context, "model.onnx"));
//   std::vector<Tensor> outputs = model.run(inputs);
#pragma once

#include <graft/pipeline/options.hpp>
#include <graft/runtime/error.hpp>
#include <graft/tensor/tensor.hpp>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace graft {

class Program;

/// Where a program runs.
enum class Device : std::uint8_t {
  automatic,  ///< The GPU if there is one, else the host.
  cuda,
  cuda_sim,  ///< The CUDA path on a simulated GPU.
  host,
  interp,  ///< The reference interpreter.
};

/// As the command spells it: `auto`, `cuda`, `cuda-sim`, `host` or `interp`.
std::string_view name_of(Device device);

/// They have the names of the command's flags.
struct CompileOptions {
  Device target = Device::automatic;
  PipelineOptions pipeline{};   ///< `compile` fills in its `target` from the device.
  int threads = 0;              ///< For host kernels; 0 for one on each core that it may use.
  std::string cache_dir{};      ///< Empty for GRAFT_CACHE_DIR, else the user's cache folder.
  std::uint64_t max_trips = 0;  ///< A loop that would make more fails the run; 0 is no limit.
};

/// What compiling took, and what the last run did, by the names of the command's `--report`.
struct Report {
  Device target = Device::host;  ///< Never `automatic`.
  int compilations = 0;          ///< Kernels that were not found in the cache.
  double passes_ms = 0;

  // Of the last run.
  std::int64_t kernels = 0;
  std::int64_t library_calls = 0;
  std::int64_t interpreted_ops = 0;
  double run_ms = 0;  ///< Without copies between host and device.

  // On `cuda_sim` only.
  struct Traffic {
    std::uint64_t sectors = 0;      ///< Of 32 bytes, summed over warp-level accesses.
    std::uint64_t min_sectors = 0;  ///< The tensor's bytes over 32.
  };
  int spill_bytes = 0;
  std::map<std::string, Traffic> tensors{};
};

/// One launch or library call of a profiled run.
struct ProfileEntry {
  std::string
      name;  ///< It starts with `+ ` if the step took turns with the one before, on blocks of rows.
  std::uint64_t bytes;  ///< Of its operands and results.
  double ms;
};

/// A dense, row-major tensor in the memory of an executable's device. Copies share the elements.
class DeviceTensor {
 public:
  /// Holds no elements.
  DeviceTensor() = default;
  /// Refers to your own memory, aligned to 16 bytes, and keeps `owner` alive. On a GPU it must
  /// belong to the primary context, as that of cudaMalloc does.
  DeviceTensor(ElementType type, std::vector<std::int64_t> shape, void* data,
               std::shared_ptr<const void> owner = nullptr)
      : view_(Tensor::view(type, std::move(shape), data, std::move(owner))) {}

  ElementType type() const { return view_.type(); }
  const std::vector<std::int64_t>& shape() const { return view_.shape(); }
  void* data() const { return const_cast<std::byte*>(view_.data()); }

 private:
  friend class Executable;
  Tensor view_;
};

/// Owns the program, its kernels and its memory. The program's context must outlive it. Any thread
/// may call it, and on the host so may a forked child; runs take turns.
class Executable {
 public:
  Executable(Executable&&) noexcept;
  Executable& operator=(Executable&&) noexcept;
  ~Executable();

  /// `inputs` are in the order of the program's arguments, and are checked against their types.
  std::vector<Tensor> run(std::span<const Tensor> inputs) const;
  /// Writes into those of `outputs` that already have the right type and shape, and replaces the
  /// others, so a repeated run allocates nothing. They must not overlap the inputs or each other.
  void run(std::span<const Tensor> inputs, std::vector<Tensor>& outputs) const;
  /// The same with no copy to or from the host. On a GPU the work is queued on `stream`, a CUstream
  /// of the primary context; without one the inputs must be complete before the call. The outputs
  /// are complete when it returns. The interpreter has no device.
  void run_on_device(std::span<const DeviceTensor> inputs, std::vector<DeviceTensor>& outputs,
                     void* stream = nullptr) const;
  /// The result may outlive this executable, and serve others on the same real GPU.
  DeviceTensor upload(const Tensor& tensor) const;
  Tensor download(const DeviceTensor& tensor) const;

  /// Runs once, waiting for each step and timing it.
  std::vector<ProfileEntry> profile(std::span<const Tensor> inputs) const;

  Report report() const;
  /// As the pipeline left it.
  const Program& program() const;

 private:
  struct State;
  friend Executable compile(Program program, const CompileOptions& options);
  explicit Executable(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

/// Applies the pipeline to the program's entry function, and builds and loads its kernels.
Executable compile(Program program, const CompileOptions& options = {});

/// What `emit` can give, as `--emit` names it.
enum class Artifact : std::uint8_t {
  ir,
  loops,
  source,
  ptx,
  cubin,
  dot,  ///< The kernels' ops, before they are lowered, for Graphviz.
};

/// Applies the pipeline, and gives one of its products. This needs no GPU; `ptx` and `cubin` need
/// NVRTC.
std::string emit(Program& program, Artifact artifact, const PipelineOptions& options = {});

/// This processor.
Target host_target();

}  // namespace graft
