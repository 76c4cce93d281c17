// The simulated CUDA driver's entry points: one device, with the rules of the real one enforced
// strictly.
//
// Work is queued on its stream and runs only when a caller waits for it, which exposes a missing
// wait. A fault is reported by that wait, and by every later call.
#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

#include "cuda/inspector.hpp"
#include "sim/blas_entry_points.hpp"
#include "sim/launch.hpp"

namespace graft::sim {
namespace {

using cuda::BlasStatus;

class Simulator final : public BlasEntryPoints {
 public:
  explicit Simulator(const cuda::SimulatorOptions& options) : BlasEntryPoints(options) {}

  /// Runs one entry point, and turns what it throws into its status.
  template <class Owner, class... Parameters>
  Status enter(void (Owner::*function)(Parameters...), Parameters... arguments) {
    const std::lock_guard lock(mutex_);
    try {
      (this->*function)(arguments...);
      return Status::success;
    } catch (const Fault& fault) {
      ++failed_calls_;
      this_thread().last_error = fault.message;
      return fault.status;
    } catch (const std::bad_alloc&) {
      ++failed_calls_;
      this_thread().last_error = "the simulator is out of memory";
      return Status::out_of_memory;
    }
  }

  void cuInit(unsigned /*flags*/) {}
  void cuDriverGetVersion(int* version) { *version = 13000; }
  void cuGetErrorString(Status /*status*/, const char** text) {
    *text = this_thread().last_error.c_str();
  }
  void cuDeviceGet(int* device, int ordinal) {
    require(ordinal >= 0 && ordinal < 8, Status::invalid_device, "the simulator has eight GPUs");
    *device = ordinal;
  }
  void cuDeviceGetName(char* name, int length, int /*device*/) {
    std::snprintf(name, length, "Graft PTX simulator");
  }
  void cuDeviceGetAttribute(int* value, cuda::Attribute attribute, int /*device*/) {
    switch (attribute) {
      case cuda::Attribute::multiprocessor_count: *value = 132; return;
      case cuda::Attribute::compute_capability_major: *value = 9; return;
      case cuda::Attribute::compute_capability_minor: *value = 0; return;
    }
    throw Fault{Status::invalid_value, "the simulator does not know this attribute"};
  }

  void cuDevicePrimaryCtxRetain(Handle* context, int /*device*/) {
    ++retained_;
    *context = this;
  }
  void cuDevicePrimaryCtxRelease(int /*device*/) {
    require(retained_ > 0, Status::invalid_context, "the context is not retained");
    --retained_;
  }
  void cuCtxPushCurrent(Handle context) {
    require(context == this && retained_ > 0, Status::invalid_context, "invalid context");
    ++this_thread().context_depth;
  }
  void cuCtxPopCurrent(Handle* context) {
    require_context();
    --this_thread().context_depth;
    *context = this;
  }

  void cuStreamCreate(Handle* stream, unsigned /*flags*/) {
    require_no_fault();
    *stream = streams_.add();
  }
  void cuStreamDestroy(Handle stream) {
    require_context();
    drain(*stream_at(stream));
    streams_.remove(stream);
  }
  void cuStreamSynchronize(Handle stream) {
    require_context();
    refuse_if_capturing(*stream_at(stream), "a wait for a stream that records a graph");
    require_no_capture();
    drain(*stream_at(stream));
    require_no_fault();
  }

  void cuEventCreate(Handle* event, unsigned /*flags*/) {
    require_no_fault();
    *event = events_.add();
  }
  void cuEventDestroy(Handle event) { events_.remove(event); }
  void cuEventRecord(Handle event, Handle stream) {
    require_no_fault();
    refuse_if_capturing(*stream_at(stream), "the simulator records no events in a graph");
    *events_.at(event) = {stream_at(stream),
                          stream_at(stream)->done + stream_at(stream)->queued.size()};
  }
  void cuStreamWaitEvent(Handle stream, Handle event, unsigned /*flags*/) {
    refuse_if_capturing(*stream_at(stream), "a graph cannot wait for work outside it");
    enqueue(stream, [this, awaited = *events_.at(event)] { wait_for(awaited); });
  }
  void cuEventSynchronize(Handle event) {
    require_context();
    require_no_capture();
    wait_for(*events_.at(event));
    require_no_fault();
  }

  void cuMemHostAlloc(void** host, std::size_t bytes, unsigned flags) {
    require(flags == cuda::host_memory_is_mapped, Status::invalid_value, "it must be mapped");
    Address address = 0;
    cuMemAlloc(&address, bytes);
    const Range range = check_range(address, bytes);
    set_marks(range.marks, bytes, Mark::written);
    *host = range.data;
    mapped_[*host] = address;
  }
  void cuMemHostGetDevicePointer(Address* address, void* host, unsigned /*flags*/) {
    require(mapped_.contains(host), Status::invalid_value, "the memory is not mapped");
    *address = mapped_[host];
  }
  void cuMemFreeHost(void* host) {
    Address address = 0;
    cuMemHostGetDevicePointer(&address, host, 0);
    cuMemFree(address);
    mapped_.erase(host);
  }

  void cuMemAlloc(Address* address, std::size_t bytes) {
    require_no_fault();
    require_no_capture();
    require(bytes > 0, Status::invalid_value, "an allocation of 0 bytes");
    *address = memory_.allocate(bytes, "an allocation").address;
  }
  void cuMemFree(Address address) {
    require_context();
    require_no_capture();
    memory_.release(address);  // Queued work that still uses it will fault.
  }
  void cuMemcpyHtoDAsync(Address to, const void* from, std::size_t bytes, Handle stream) {
    // The driver stages pageable memory before it returns. A graph would read it at each replay.
    refuse_if_capturing(*stream_at(stream), "a copy from pageable memory into a graph");
    const auto* first = static_cast<const std::byte*>(from);
    check_range(to, bytes);
    enqueue(stream, [this, to, staged = std::vector(first, first + bytes)] {
      const Range range = check_range(to, staged.size());
      std::ranges::copy(staged, range.data);
      set_marks(range.marks, staged.size(), Mark::written);
    });
  }
  void cuMemcpyDtoHAsync(void* to, Address from, std::size_t bytes, Handle stream) {
    refuse_if_capturing(*stream_at(stream), "a copy to pageable memory in a graph");
    check_range(from, bytes);
    enqueue(stream, [this, to, from, bytes] {
      const Range range = check_range(from, bytes);
      if (const void* hole = std::memchr(range.marks, 0, bytes)) {
        throw Fault{
            Status::launch_failed,
            fmt::format("output left unwritten: offset {} of the {} bytes copied to the host",
                        static_cast<const Mark*>(hole) - range.marks, bytes)};
      }
      std::memcpy(to, range.data, bytes);
    });
  }
  void cuMemcpyDtoDAsync(Address to, Address from, std::size_t bytes, Handle stream) {
    check_range(to, bytes);
    check_range(from, bytes);
    require(to >= from + bytes || from >= to + bytes, Status::invalid_value, "the ranges overlap");
    enqueue(stream, [this, to, from, bytes] {
      const Range source = check_range(from, bytes);
      const Range destination = check_range(to, bytes);
      std::copy_n(source.data, bytes, destination.data);
      std::copy_n(source.marks, bytes, destination.marks);
    });
  }
  void cuMemsetD8Async(Address to, unsigned char value, std::size_t bytes, Handle stream) {
    check_range(to, bytes);
    enqueue(stream, [this, to, value, bytes] {
      const Range range = check_range(to, bytes);
      std::fill_n(range.data, bytes, std::byte{value});
      set_marks(range.marks, bytes, Mark::written);
    });
  }

  void cuModuleLoadData(Handle* handle, const void* image) {
    require_no_fault();
    require_no_capture();
    Handle added = modules_.add({.ptx = static_cast<const char*>(image)});
    Module& module = *modules_.at(added);
    try {
      module.kernels = decode_module(module.ptx, [&](const Variable& variable) {
        Window& window = memory_.allocate(variable.bytes, std::string(variable.name));
        std::memcpy(window.data, variable.initial.data(), variable.initial.size());
        set_marks(window.marks, window.bytes, Mark::written);
        return module.variables.emplace_back(window.address);
      });
    } catch (...) {
      cuModuleUnload(added);
      throw;
    }
    for (Kernel& kernel : module.kernels) kernels_.insert(&kernel);
    *handle = added;
  }
  void cuModuleUnload(Handle handle) {
    require_context();
    require_no_capture();
    for (const Address address : modules_.at(handle)->variables) memory_.release(address);
    for (Kernel& kernel : modules_.at(handle)->kernels) kernels_.erase(&kernel);
    modules_.remove(handle);
  }
  void cuModuleGetFunction(Handle* function, Handle module, const char* name) {
    require_no_fault();
    std::vector<Kernel>& kernels = modules_.at(module)->kernels;
    const auto found = std::ranges::find(kernels, name, &Kernel::name);
    require(found != kernels.end(), Status::not_found, "the module has no such kernel");
    *function = &*found;
  }
  void cuLaunchKernel(Handle function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                      unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                      Handle stream, void** arguments, void** extra) {
    const Kernel& kernel = kernel_at(function);
    Launch launch{&kernel,
                  {grid_x, grid_y, grid_z},
                  {block_x, block_y, block_z},
                  shared_bytes,
                  std::vector<std::byte>(kernel.parameter_bytes),
                  std::exchange(this_thread().notes, {})};
    check_limits(launch);
    require(extra == nullptr && (arguments != nullptr || kernel.parameters.empty()),
            Status::invalid_value, "arguments must be given as an array of pointers");
    for (const auto& [offset, bytes] : kernel.parameters) {
      std::memcpy(launch.parameters.data() + offset, *arguments++, bytes);
    }
    enqueue(stream, [this, function, launch = std::move(launch)] {
      kernel_at(function);  // Its module may have been unloaded since.
      run_launch(launch, memory_, counters_);
    });
  }

  void cuThreadExchangeStreamCaptureMode(CaptureMode* mode) {
    std::swap(*mode, this_thread().mode);
  }
  void cuStreamBeginCapture(Handle stream, CaptureMode mode) {
    require_no_fault();
    require(!stream_at(stream)->capture, Status::illegal_state, "the stream already records");
    stream_at(stream)->capture = Capture{mode};
  }
  void cuStreamEndCapture(Handle stream, Handle* graph) {
    require_context();
    *graph = nullptr;
    std::optional<Capture> ended = std::exchange(stream_at(stream)->capture, std::nullopt);
    require(ended.has_value(), Status::illegal_state, "the stream does not record");
    require(ended->mode == CaptureMode::relaxed || ended->thread == std::this_thread::get_id(),
            Status::stream_capture_wrong_thread, "another thread began the recording");
    require_valid(*ended);
    *graph = graphs_.add(std::move(ended->work));
  }
  void cuGraphInstantiateWithFlags(Handle* executable, Handle graph, unsigned long long /*flags*/) {
    require_no_fault();
    *executable = executables_.add(*graphs_.at(graph));
  }
  void cuGraphLaunch(Handle executable, Handle stream) {
    enqueue(stream, [this, work = executables_.at(executable)] {
      ++counters_.graph_launches;
      for (const auto& step : *work) step();
    });
  }
  void cuGraphDestroy(Handle graph) { graphs_.remove(graph); }
  void cuGraphExecDestroy(Handle executable) { executables_.remove(executable); }
};

BlasStatus as_blas_status(Status status) {
  switch (status) {
    case Status::success: return BlasStatus::success;
    case Status::invalid_value: return BlasStatus::invalid_value;
    case Status::out_of_memory: return BlasStatus::alloc_failed;
    case Status::invalid_context:
    case Status::invalid_handle: return BlasStatus::not_initialized;
    default: return BlasStatus::execution_failed;
  }
}

}  // namespace
}  // namespace graft::sim

graft::cuda::DriverApi graft::cuda::open_simulator(const SimulatorOptions& options) {
  using sim::Simulator;
  const auto self = std::make_shared<Simulator>(options);
  DriverApi api;
#define GRAFT_ENTRY(name, ...) \
  api.name = [self](auto... arguments) { return self->enter(&Simulator::name, arguments...); };
  GRAFT_CUDA_DRIVER_FUNCTIONS(GRAFT_ENTRY)
#undef GRAFT_ENTRY
  BlasApi blas;
#define GRAFT_ENTRY(name, ...)                                               \
  blas.name = [self](auto... arguments) {                                    \
    return sim::as_blas_status(self->enter(&Simulator::name, arguments...)); \
  };
  GRAFT_CUBLAS_FUNCTIONS(GRAFT_ENTRY)
  GRAFT_CUBLASLT_FUNCTIONS(GRAFT_ENTRY)
#undef GRAFT_ENTRY
  api.open_blas = [blas] { return blas; };
  api.inspector = self;
  return api;
}
