#include "runtime/cuda/backend.hpp"

#include <set>

#include "codegen/cuda_source.hpp"
#include "runtime/cuda/device.hpp"
#include "runtime/cuda/inspector.hpp"
#include "runtime/cuda/matmul.hpp"
#include "runtime/cuda/nvrtc.hpp"

namespace graft::cuda {
namespace {

Address device_address(const void* pointer) { return reinterpret_cast<Address>(pointer); }

class CudaBackend final : public runtime::Backend {
 public:
  CudaBackend(DriverApi api, const CompileOptions& options)
      : device_(Device::open(std::move(api))),
        architecture_(nvrtc_.architecture_for(device_->capability())),
        cache_dir_(options.cache_dir),
        matmuls_(*device_) {}

  Target target() const override {
    Target target{.kind = Target::Kind::cuda};
    target.architecture = device_->capability();
    target.multiprocessors = device_->multiprocessors();
    return target;
  }
  bool uses_host_memory() const override { return false; }

  std::shared_ptr<void> allocate(std::size_t bytes) override {
    return device_->allocate(bytes).owner;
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

  int load(std::span<const loop::Func* const> funcs) override {
    std::vector<runtime::KernelSource> sources;
    for (const loop::Func* func : funcs) {
      Function& function = functions_.emplace_back(Function{func});
      for (codegen::CudaKernel& kernel : codegen::cuda_kernels(*func)) {
        sources.push_back({kernel.name, std::move(kernel.source)});
        function.parts.push_back({std::move(kernel.launch)});
      }
    }
    const runtime::KernelImages built =
        find_or_build(runtime::DiskCache(cache_dir_), nvrtc_.toolchain(architecture_),
                      codegen::cuda_prelude(), sources);
    std::vector<CompiledProgram> programs;
    std::vector<Module> modules;
    modules.reserve(built.images.size());
    for (const runtime::KernelImages::Image& image : built.images) {
      modules.push_back(device_->load(programs.emplace_back(CompiledProgram::unpack(image.bytes))));
    }
    std::set<std::string> counted;
    std::size_t next = 0;
    for (Function& function : functions_) {
      for (Part& part : function.parts) {
        const auto& [image, symbol] = built.kernels[next];
        part.kernel = device_->find(modules[image], symbol, sources[next++].name);
        if (device_->inspector() != nullptr && counted.insert(symbol).second) {
          spill_bytes_ += programs[image].resources(symbol).spill_bytes;
        }
      }
    }
    return built.compilations;
  }

  int launch(std::size_t kernel, std::span<const runtime::KernelBuffer> buffers,
             std::span<const std::int64_t> sizes, int* error) override {
    const Call call{functions_[kernel], buffers, sizes, error};
    int launches = 0;
    for (const Part& part : call.function.parts) launches += launch_part(call, part) ? 1 : 0;
    return launches;
  }

  int matmul(const runtime::MatmulCall& call) override {
    // Control flow and profiles make their calls outside `submit`.
    if (!submitting_ && matmuls_.trim_tables()) forget_recording();
    return matmuls_.run(call);
  }

  // A first run may allocate and open cuBLAS, which a recording may not; the second is recorded.
  void submit(bool repeats, FunctionRef<void()> work) override {
    if (Inspector* inspector = device_->inspector()) inspector->take_counters();
    if (!repeats) {
      forget_recording();
      matmuls_.trim_tables();
    }
    submitting_ = true;
    const std::unique_ptr<bool, void (*)(bool*)> reset(&submitting_, [](bool* on) { *on = false; });
    if (runs_++ == 1 && !device_->waits_after_launch()) try_to_record(work);
    if (recording_.handle) {
      device_->replay(recording_);
    } else {
      work();
    }
  }

  void add_to(Report& report) override {
    Inspector* inspector = device_->inspector();
    if (inspector == nullptr) return;
    device_->synchronize();
    const Counters counters = inspector->take_counters();
    report.spill_bytes = spill_bytes_;
    report.tensors.clear();
    for (const auto& [name, traffic] : counters.tensors) {
      report.tensors[name] = {traffic.sectors, (traffic.bytes + 31) / 32};
    }
  }

 private:
  struct Part {
    loop::detail::Launch launch;
    Kernel kernel{};
  };
  struct Function {
    const loop::Func* func;
    std::vector<Part> parts{};
  };
  struct Call {
    const Function& function;
    std::span<const runtime::KernelBuffer> buffers;
    std::span<const std::int64_t> sizes;
    int* error;

    std::int64_t value_of(loop::Expr e) const { return function.func->evaluate(e, sizes); }
    const runtime::KernelBuffer& buffer(loop::Expr variable) const {
      const std::vector<loop::Expr>& all = function.func->buffers;
      return buffers[std::ranges::find(all, variable) - all.begin()];
    }
    std::int64_t blocks(const Part& part) const { return value_of(part.launch.blocks->extent); }
  };

  void forget_recording() {
    recording_ = {};
    runs_ = 0;
  }

  void try_to_record(FunctionRef<void()> work) {
    try {
      recording_ = device_->capture([&] { work(); });
    } catch (const Error&) {
      // Plain launches do the same work, and meet the error again if it is theirs.
      recording_ = {};
    }
  }

  bool launch_part(const Call& call, const Part& part) {
    const loop::detail::Launch& launch = part.launch;
    const std::int64_t blocks = call.blocks(part);
    if (blocks <= 0) return false;
    const auto local_bytes = [&](loop::Expr local) -> std::size_t {
      if (local.role() != loop::Role::local) return 0;
      const std::size_t each = call.value_of(local.extent()) * size_of(local.type().element);
      return each * blocks * launch.thread_count();  // A multiple of a warp, and so aligned.
    };
    std::size_t scratch_bytes = 0;
    for (const auto& buffer : launch.buffers) scratch_bytes += local_bytes(buffer.variable);
    if (scratch_bytes > scratch_bytes_) {
      scratch_ = device_->allocate(scratch_bytes);
      scratch_bytes_ = scratch_bytes;
    }

    arguments_.clear();
    Address scratch = scratch_.address();
    for (const loop::detail::Launch::Buffer& buffer : launch.buffers) {
      const bool is_local = buffer.variable.role() == loop::Role::local;
      arguments_.push_back(is_local ? scratch : device_address(call.buffer(buffer.variable).data));
      scratch += local_bytes(buffer.variable);
    }
    for (const loop::Expr size : launch.sizes) arguments_.push_back(call.value_of(size));
    if (launch.checks_indices) arguments_.push_back(device_address(call.error));

    if (Inspector* inspector = device_->inspector()) inspector->annotate_launch(notes(call, part));
    device_->launch(part.kernel, {static_cast<std::uint64_t>(blocks), 1, 1},
                    {static_cast<std::uint64_t>(launch.thread_count()), 1, 1}, arguments_);
    return true;
  }

  /// A launch must fill a buffer that it alone stores to.
  static TensorArgument::Use use_of(const Call& call, const Part& part,
                                    const loop::detail::Launch::Buffer& buffer) {
    if (!buffer.stored) return TensorArgument::Use::read;
    for (const Part& other : call.function.parts) {
      if (&other == &part || call.blocks(other) <= 0) continue;
      for (const loop::detail::Launch::Buffer& each : other.launch.buffers) {
        if (each.variable == buffer.variable && each.stored) return TensorArgument::Use::update;
      }
    }
    return TensorArgument::Use::write;
  }

  static LaunchNotes notes(const Call& call, const Part& part) {
    LaunchNotes result{part.kernel.name, {}};
    for (std::size_t i = 0; i < part.launch.buffers.size(); ++i) {
      const loop::detail::Launch::Buffer& buffer = part.launch.buffers[i];
      if (buffer.variable.role() == loop::Role::local) continue;
      const runtime::KernelBuffer& given = call.buffer(buffer.variable);
      result.tensors.push_back(
          {i, std::string(given.name), given.bytes, use_of(call, part, buffer)});
    }
    return result;
  }

  std::shared_ptr<Device> device_;
  Nvrtc nvrtc_;
  std::string architecture_;
  std::string cache_dir_;
  std::vector<Function> functions_;
  int spill_bytes_ = 0;

  Buffer scratch_;  // for locals
  std::size_t scratch_bytes_ = 0;
  std::vector<std::uint64_t> arguments_;
  Matmuls matmuls_;
  Graph recording_;
  std::uint64_t runs_ = 0;  // of the same calls, in a row
  bool submitting_ = false;
};

}  // namespace

std::unique_ptr<runtime::Backend> open_backend(DriverApi api, const CompileOptions& options) {
  return std::make_unique<CudaBackend>(std::move(api), options);
}

}  // namespace graft::cuda
