// Implements `cuda::Device` with the driver API. Its cuBLAS calls are in gemm.cpp.
#include "runtime/cuda/device.hpp"

#include <algorithm>
#include <graft/runtime/error.hpp>
#include <limits>
#include <utility>

#include "cuda/compiled_program.hpp"
#include "system/file.hpp"

namespace graft::cuda {

Device::Current::Current(const Device& device, CaptureMode mode) : api_(device.api_), mode_(mode) {
  refuse_if_inherited(api_);
  pushed_ = api_.cuCtxPushCurrent(device.context_) == Status::success;
  exchanged_ = api_.cuThreadExchangeStreamCaptureMode(&mode_) == Status::success;
}

Device::Current::~Current() {
  if (exchanged_) api_.cuThreadExchangeStreamCaptureMode(&mode_);
  Handle popped = nullptr;
  if (pushed_) api_.cuCtxPopCurrent(&popped);
}

Device::Device(DriverApi api)
    : api_(std::move(api)), waits_after_launch_(runtime::environment("GRAFT_CUDA_SYNC") == "1") {}

std::shared_ptr<Device> Device::open(DriverApi api, int ordinal) {
  std::shared_ptr<Device> self(new Device(std::move(api)));
  Device& d = *self;
  const std::string doing = "opening GPU " + std::to_string(ordinal);
  d.ordinal_ = ordinal;
  d.check(d.api_.cuDeviceGet(&d.device_, ordinal), doing);
  std::array<char, 256> name{};
  d.check(d.api_.cuDeviceGetName(name.data(), name.size() - 1, d.device_), doing);
  d.name_ = name.data();
  const auto attribute = [&](Attribute which) {
    int value = 0;
    d.check(d.api_.cuDeviceGetAttribute(&value, which, d.device_), doing);
    return value;
  };
  d.capability_ = attribute(Attribute::compute_capability_major) * 10 +
                  attribute(Attribute::compute_capability_minor);
  d.multiprocessors_ = attribute(Attribute::multiprocessor_count);
  d.check(d.api_.cuDevicePrimaryCtxRetain(&d.context_, d.device_), doing);
  const Current current(d);
  d.check(d.api_.cuStreamCreate(&d.own_stream_, stream_non_blocking), doing);
  d.stream_ = d.own_stream_;
  d.check(d.api_.cuEventCreate(&d.handover_, event_without_timing), doing);
  return self;
}

// Errors are ignored here: every call fails after a fault, or late in the process's exit.
Device::~Device() {
  if (context_ == nullptr || api_.is_inherited()) return;
  if (stream_ != nullptr) {
    const Current current(*this, CaptureMode::relaxed);
    wait_quietly();
    if (handover_ != nullptr) api_.cuEventDestroy(handover_);
    if (blas_ != nullptr) blas_api_.cublasDestroy(blas_);
    if (blas_workspace_ != 0) api_.cuMemFree(blas_workspace_);
    api_.cuStreamDestroy(own_stream_);
  }
  api_.cuDevicePrimaryCtxRelease(device_);
}

void Device::check(Status status, std::string_view doing) const {
  if (status == Status::success) return;
  const char* text = nullptr;
  api_.cuGetErrorString(status, &text);
  const int code = static_cast<int>(status);
  std::string message = "CUDA error " + std::to_string(code) + " while " + std::string(doing) +
                        ": " + (text != nullptr ? text : "unknown cause");
  if (is_kernel_fault(status) && !api_.inspector) {
    message += "; the GPU is lost to this process";
    if (!waits_after_launch_) message += ". Run with GRAFT_CUDA_SYNC=1 to learn the kernel";
  }
  throw Error(message);
}

/// Wraps `handle` in a shared pointer that keeps the device open, and finally calls `release`.
std::shared_ptr<void> Device::own(Handle handle, std::function<void(Handle)> release) {
  return {handle, [self = shared_from_this(), release = std::move(release)](Handle owned) {
            self->release_unless_recording([release, owned] { release(owned); });
          }};
}

void Device::release_unless_recording(std::function<void()> release) {
  if (api_.is_inherited()) return;  // The resource belongs to the parent process.
  const std::lock_guard lock(mutex_);
  if (capturing_) {
    postponed_releases_.push_back(std::move(release));
    return;
  }
  // Use the relaxed mode: a garbage collector may call this while its thread is capturing a graph
  // for another library.
  const Current current(*this, CaptureMode::relaxed);
  release();
}

/// Waits for queued work and ignores errors. Call it before releasing what that work may use.
void Device::wait_quietly() {
  if (handover_ != nullptr) api_.cuEventSynchronize(handover_);
  api_.cuStreamSynchronize(stream_);
}

/// Returns the current stream, after ordering it behind all earlier work.
Handle Device::ready_stream() {
  if (stream_ == own_stream_ && !capturing_ && std::exchange(own_stream_is_behind_, false))
    check(api_.cuStreamWaitEvent(stream_, handover_, 0), "changing streams");
  return stream_;
}

Buffer Device::allocate(std::size_t bytes) {
  if (bytes == 0) return {};
  const Current current(*this);
  Address address = 0;
  check(api_.cuMemAlloc(&address, bytes), "allocating " + std::to_string(bytes) + " bytes");
  return {own(reinterpret_cast<Handle>(address), [this](Handle owned) {
    wait_quietly();
    api_.cuMemFree(reinterpret_cast<Address>(owned));
  })};
}

std::pair<std::shared_ptr<void>, Address> Device::allocate_mapped(std::size_t bytes) {
  constexpr std::string_view doing = "allocating host memory for the GPU";
  const Current current(*this);
  void* host = nullptr;
  check(api_.cuMemHostAlloc(&host, bytes, host_memory_is_mapped), doing);
  const std::shared_ptr<void> memory = own(host, [this](Handle owned) {
    wait_quietly();
    api_.cuMemFreeHost(owned);
  });
  Address address = 0;
  check(api_.cuMemHostGetDevicePointer(&address, host, 0), doing);
  return {memory, address};
}

void Device::upload(Address destination, const void* source, std::size_t bytes) {
  if (bytes == 0) return;
  const Current current(*this);
  check(api_.cuMemcpyHtoDAsync(destination, source, bytes, ready_stream()), "copying to the GPU");
}

void Device::download(void* destination, Address source, std::size_t bytes) {
  if (bytes > 0) {
    const Current current(*this);
    check(api_.cuMemcpyDtoHAsync(destination, source, bytes, ready_stream()),
          "copying from the GPU");
  }
  synchronize();
}

void Device::copy(Address destination, Address source, std::size_t bytes) {
  if (bytes == 0) return;
  const Current current(*this);
  check(api_.cuMemcpyDtoDAsync(destination, source, bytes, ready_stream()), "copying on the GPU");
}

void Device::clear(Address destination, std::size_t bytes) {
  if (bytes == 0) return;
  const Current current(*this);
  check(api_.cuMemsetD8Async(destination, 0, bytes, ready_stream()), "clearing memory");
}

void Device::synchronize() {
  const Current current(*this);
  check(api_.cuStreamSynchronize(ready_stream()), "waiting for the GPU");
}

void Device::use_stream(Handle stream) noexcept {
  if (api_.is_inherited()) return;  // The next call reports it.
  const std::lock_guard lock(mutex_);
  if (stream == nullptr) stream = own_stream_;
  if (stream == stream_) return;
  const Current current(*this);
  // These fail only after a fault or on a bad stream. Both persist, so the next call reports them.
  if (stream_ != own_stream_ || !own_stream_is_behind_) api_.cuEventRecord(handover_, stream_);
  if (stream != own_stream_) api_.cuStreamWaitEvent(stream, handover_, 0);
  own_stream_is_behind_ = true;
  stream_ = stream;
}

Module Device::load(const CompiledProgram& program) {
  const Current current(*this);
  // Prefer the CUBIN: a driver may reject PTX from a newer toolkit, but accepts its machine code.
  const std::string& image = api_.inspector || program.cubin.empty() ? program.ptx : program.cubin;
  Handle module = nullptr;
  check(api_.cuModuleLoadData(&module, image.c_str()), "loading kernels");
  return {own(module,
              [this](Handle owned) {
                wait_quietly();
                api_.cuModuleUnload(owned);
              }),
          std::make_shared<std::map<std::string, std::size_t>>(program.parameter_counts())};
}

Kernel Device::find(const Module& module, const std::string& symbol, std::string name) {
  const Current current(*this);
  Kernel kernel{module, nullptr, std::move(name)};
  const std::string doing = "looking for kernel " + kernel.name;
  check(api_.cuModuleGetFunction(&kernel.function, module.handle.get(), symbol.c_str()), doing);
  kernel.parameters = module.parameter_counts->at(symbol);
  return kernel;
}

void Device::launch(const Kernel& kernel, Extent grid, Extent block,
                    std::span<const std::uint64_t> arguments) {
  // The driver reads as many arguments as the kernel declares, however many it is given.
  if (arguments.size() != kernel.parameters) {
    throw Error("kernel " + kernel.name + " does not take " + std::to_string(arguments.size()) +
                " arguments");
  }
  if (std::ranges::count(grid, 0) > 0) return;
  std::vector<void*> pointers(arguments.size());
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    pointers[i] = const_cast<std::uint64_t*>(&arguments[i]);
  }
  // Saturated, so that the driver refuses a size that is too large.
  const auto narrow = [](std::uint64_t size) {
    return static_cast<unsigned>(
        std::min<std::uint64_t>(size, std::numeric_limits<unsigned>::max()));
  };
  const Current current(*this);
  Status status = api_.cuLaunchKernel(
      kernel.function, narrow(grid[0]), narrow(grid[1]), narrow(grid[2]), narrow(block[0]),
      narrow(block[1]), narrow(block[2]), 0, ready_stream(), pointers.data(), nullptr);
  if (status == Status::success && waits_after_launch_ && !capturing_) {
    status = api_.cuStreamSynchronize(stream_);
  }
  if (status != Status::success) check(status, "launching kernel " + kernel.name);
}

/// Switches to `stream`, runs the postponed releases, and returns the previous stream.
Handle Device::set_capturing(bool capturing, Handle stream) {
  const std::lock_guard lock(mutex_);
  capturing_ = capturing;
  Handle const before = std::exchange(stream_, stream);
  for (const auto& release : std::exchange(postponed_releases_, {})) release();
  return before;
}

Graph Device::capture(const std::function<void()>& queue) {
  const Current current(*this);
  // Capture on the device's own stream, because the caller's may be the legacy stream, which cannot
  // be captured. The graph can run on any stream.
  Handle const in_use = set_capturing(true, own_stream_);
  Handle recorded = nullptr;
  std::exception_ptr failure;
  Status status = api_.cuStreamBeginCapture(own_stream_, CaptureMode::per_thread);
  if (status == Status::success) {
    try {
      queue();
    } catch (...) {
      failure = std::current_exception();  // The stream must leave capture first.
    }
    status = api_.cuStreamEndCapture(own_stream_, &recorded);
  }
  set_capturing(false, in_use);

  Handle executable = nullptr;
  if (status == Status::success && !failure) {
    status = api_.cuGraphInstantiateWithFlags(&executable, recorded, 0);
  }
  if (recorded != nullptr) api_.cuGraphDestroy(recorded);
  if (failure) std::rethrow_exception(failure);
  check(status, "recording a graph");
  // The driver keeps a graph until its launches are done, so this need not wait.
  return {own(executable, [this](Handle owned) { api_.cuGraphExecDestroy(owned); })};
}

void Device::replay(const Graph& graph) {
  const Current current(*this);
  check(api_.cuGraphLaunch(graph.handle.get(), ready_stream()), "launching a graph");
}

}  // namespace graft::cuda
