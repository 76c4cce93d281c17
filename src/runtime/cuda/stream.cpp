// Implements `Stream` for a GPU. It launches kernels, and replays repeated runs as CUDA graphs.
#include "runtime/cuda/stream.hpp"

#include <set>

#include "cuda/compiled_program.hpp"
#include "cuda/inspector.hpp"
#include "runtime/cuda/matmul.hpp"
#include "system/printable.hpp"

namespace graft::cuda {
namespace {
using runtime::Argument;
using runtime::EntryPoint;
using runtime::KernelCall;

Address device_address(const void* pointer) { return reinterpret_cast<Address>(pointer); }

struct GpuCode : runtime::LoadedCode {
  const runtime::Code* code = nullptr;
  std::vector<std::vector<Kernel>> kernels;  // Indexed by kernel, then by phase.
  int spill_bytes = 0;
};

/// Returns the code for the newest architecture that is not newer than the GPU.
const runtime::Code& choose_code(std::span<const runtime::Code> choices, int capability) {
  const runtime::Code* best = nullptr;
  std::string all;
  for (const runtime::Code& code : choices) {
    const int number = capability_of(code.architecture);
    if (number <= capability && (best == nullptr || number > capability_of(best->architecture)))
      best = &code;
    all += ' ' + runtime::printable(code.architecture);
  }
  if (best != nullptr) return *best;
  throw Error("this GPU is sm_" + std::to_string(capability) +
              ", and the module has code only for" + all + "; build it again with that --arch");
}

class GpuStream final : public runtime::Stream {
 public:
  GpuStream(DriverApi api, int gpu)
      : device_(Device::open(std::move(api), gpu)), matmuls_(*device_) {}

  std::shared_ptr<Stream> sibling() const override {
    return open_stream(device_->api(), device_->ordinal());
  }
  bool uses_host_memory() const override { return false; }
  int architecture() const override { return device_->capability(); }
  int multiprocessors() const override { return device_->multiprocessors(); }

  std::shared_ptr<void> allocate(std::size_t bytes) override {
    return device_->allocate(bytes).owner;
  }
  runtime::MappedMemory allocate_mapped(std::size_t bytes) override {
    const auto [host, address] = device_->allocate_mapped(bytes);
    return {host, reinterpret_cast<void*>(address)};
  }
  void upload(void* to, const void* host, std::size_t bytes) override {
    device_->upload(device_address(to), host, bytes);
  }
  void download(void* host, const void* from, std::size_t bytes) override {
    device_->download(host, device_address(from), bytes);
  }
  void copy(void* to, const void* from, std::size_t bytes) override {
    if (to != from) device_->copy(device_address(to), device_address(from), bytes);
  }
  void clear(void* to, std::size_t bytes) override { device_->clear(device_address(to), bytes); }
  void synchronize() override { device_->synchronize(); }
  void use_stream(void* stream) noexcept override { device_->use_stream(stream); }

  std::unique_ptr<runtime::LoadedCode> load(std::span<const runtime::Code> choices,
                                            const runtime::Processor& /*processor*/) override {
    auto loaded = std::make_unique<GpuCode>();
    const runtime::Code& code = choose_code(choices, architecture());
    loaded->code = &code;
    std::vector<CompiledProgram> programs;
    std::vector<Module> modules;
    for (const runtime::Image& image : code.images) {
      CompiledProgram& program = programs.emplace_back(CompiledProgram::unpack(
          {reinterpret_cast<const char*>(image.bytes.data()), image.bytes.size()}));
      // Machine code runs only within its major version. For a newer GPU the driver compiles PTX.
      if (capability_of(code.architecture) / 10 != architecture() / 10) program.cubin.clear();
      modules.push_back(device_->load(program));
    }
    std::set<std::string> counted;
    for (const runtime::CompiledKernel& kernel : code.kernels) {
      std::vector<Kernel>& phases = loaded->kernels.emplace_back();
      for (const EntryPoint& entry : kernel.entries) {
        phases.push_back(device_->find(modules[entry.image], entry.symbol, entry.name));
        if (device_->inspector() != nullptr && counted.insert(entry.symbol).second)
          loaded->spill_bytes += programs[entry.image].resources(entry.symbol).spill_bytes;
      }
    }
    return loaded;
  }

  int run(const runtime::LoadedCode& code, const runtime::Call& call) override {
    if (const auto* matmul = std::get_if<runtime::MatmulCall>(&call)) {
      // Control flow and profiles make their calls outside `submit`.
      if (!submitting_ && matmuls_.trim_tables()) ++epoch_;
      return matmuls_.run(*matmul);
    }
    const auto* kernel = std::get_if<KernelCall>(&call);
    if (kernel == nullptr) throw Error("a GPU has no routine for convolution or attention");
    int launches = 0;
    for (std::size_t phase = 0; phase < kernel->tasks.size(); ++phase) {
      if (kernel->tasks[phase] <= 0) continue;
      launch(static_cast<const GpuCode&>(code), *kernel, phase);
      ++launches;
    }
    return launches;
  }

  // The second run is captured, because the first may allocate and open cuBLAS, which is forbidden
  // during a capture.
  void submit(std::shared_ptr<void>& kept, bool repeats, FunctionRef<void()> work) override {
    if (Inspector* inspector = device_->inspector()) inspector->take_counters();
    if (!kept) kept = std::make_shared<Recording>();
    Recording& recording = *static_cast<Recording*>(kept.get());
    if (!repeats || recording.epoch != epoch_) {
      recording = {};
      if (matmuls_.trim_tables()) ++epoch_;
    }
    submitting_ = true;
    const std::unique_ptr<bool, void (*)(bool*)> reset(&submitting_, [](bool* on) { *on = false; });
    if (recording.runs++ == 1 && !device_->waits_after_launch())
      recording.graph = try_to_record(work);
    if (recording.graph.handle) {
      device_->replay(recording.graph);
    } else {
      work();
    }
    recording.epoch = epoch_;
  }

  void add_to(Report& report, const runtime::LoadedCode& code) override {
    Inspector* inspector = device_->inspector();
    if (inspector == nullptr) return;
    device_->synchronize();
    report.spill_bytes = static_cast<const GpuCode&>(code).spill_bytes;
    report.tensors.clear();
    const Counters counters = inspector->take_counters();
    report.instructions = counters.instructions;
    report.mma_instructions = counters.matrix_instructions;
    report.bank_conflicts = counters.bank_conflicts;
    report.busiest_thread_share = 0;
    for (const auto& [total, busiest_thread] : counters.work) {
      if (busiest_thread <= 100) continue;
      report.busiest_thread_share =
          std::max(report.busiest_thread_share,
                   static_cast<double>(busiest_thread) / static_cast<double>(total));
    }
    for (const auto& [name, traffic] : counters.tensors)
      report.tensors[name] = {traffic.sectors, (traffic.bytes + 31) / 32};
  }

 private:
  struct Recording {
    Graph graph{};
    std::uint64_t runs = 0;  // Counts consecutive runs that made the same calls.
    std::uint64_t epoch = 0;
  };

  Graph try_to_record(FunctionRef<void()> work) {
    try {
      return device_->capture([&] { work(); });
    } catch (const Error&) {
      // Plain launches do the same work, and will hit the error again if they caused it.
      return {};
    }
  }

  void launch(const GpuCode& code, const KernelCall& call, std::size_t phase) {
    const std::vector<EntryPoint>& entries = code.code->kernels[call.kernel].entries;
    const EntryPoint& entry = entries.at(phase);
    const auto blocks = static_cast<std::uint64_t>(call.tasks[phase]);
    // Each size is a multiple of the warp size, so the buffers stay aligned.
    const auto local_bytes = [&](const Argument& argument) -> std::size_t {
      if (argument.kind != Argument::Kind::local) return 0;
      return call.local_bytes[argument.index] * blocks * entry.threads;
    };
    std::size_t scratch_bytes = 0;
    for (const Argument& argument : entry.arguments) scratch_bytes += local_bytes(argument);
    if (scratch_bytes > scratch_bytes_) {
      ++epoch_;
      scratch_ = device_->allocate(scratch_bytes);
      scratch_bytes_ = scratch_bytes;
    }

    arguments_.clear();
    Address scratch = scratch_.address();
    for (const Argument& argument : entry.arguments) {
      switch (argument.kind) {
        case Argument::Kind::local: arguments_.push_back(scratch); break;
        case Argument::Kind::size: arguments_.push_back(call.sizes[argument.index]); break;
        case Argument::Kind::check: arguments_.push_back(device_address(call.failure)); break;
        default: arguments_.push_back(device_address(call.buffers[argument.index].data));
      }
      scratch += local_bytes(argument);
    }
    if (Inspector* inspector = device_->inspector())
      inspector->annotate_launch(notes_for(entries, call, phase));
    device_->launch(code.kernels[call.kernel][phase], {blocks, 1, 1}, {entry.threads, 1, 1},
                    arguments_);
  }

  std::shared_ptr<Device> device_;
  Matmuls matmuls_;
  Buffer scratch_;  // Backs the kernels' local buffers.
  std::size_t scratch_bytes_ = 0;
  std::vector<std::uint64_t> arguments_;
  std::uint64_t epoch_ = 0;  // Counts releases of memory that a graph may use.
  bool submitting_ = false;
};

}  // namespace

std::shared_ptr<runtime::Stream> open_stream(DriverApi api, int gpu) {
  return std::make_shared<GpuStream>(std::move(api), gpu);
}

}  // namespace graft::cuda

constinit const graft::runtime::Driver graft::runtime::cuda_driver{
    "cuda", "cuda",
    [](const RunOptions& options) { return cuda::open_stream(cuda::open_driver(), options.gpu); }};
