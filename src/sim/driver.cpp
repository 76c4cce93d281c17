// The simulated driver: one device, with the rules of the real one enforced strictly.
//
// Work is queued on its stream and runs only when somebody waits for it, so a missing wait shows.
// A fault is reported by that wait, and by every later call.
#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <thread>
#include <utility>

#include "cuda/inspector.hpp"
#include "sim/blas.hpp"
#include "sim/blas_lt.hpp"
#include "sim/launch.hpp"

namespace graft::sim {
namespace {

using cuda::BlasStatus;
using cuda::CaptureMode;
using Work = std::vector<std::function<void()>>;

double read_factor(const void* at, cuda::BlasCompute compute) {
  return compute == cuda::BlasCompute::f64 ? *static_cast<const double*>(at)
                                           : *static_cast<const float*>(at);
}

class Simulator final : public cuda::Inspector {
 public:
  explicit Simulator(const cuda::SimulatorOptions& options) : memory_(options.memory_bytes) {}

  void annotate_launch(cuda::LaunchNotes notes) override {
    const std::lock_guard lock(mutex_);
    this_thread().notes = std::move(notes);
  }
  cuda::Counters take_counters() override {
    const std::lock_guard lock(mutex_);
    return std::exchange(counters_, {});
  }
  std::size_t live_objects() const override {
    const std::lock_guard lock(mutex_);
    return retained_ + memory_.allocations() + streams_.all().size() + modules_.all().size() +
           graphs_.all().size() + executables_.all().size() + blas_handles_.all().size() +
           events_.all().size() + lt_.live_objects();
  }
  std::size_t failed_calls() const override {
    const std::lock_guard lock(mutex_);
    return failed_calls_;
  }

  /// Runs one entry point, and turns what it throws into its status.
  template <class... Parameters>
  Status enter(void (Simulator::*function)(Parameters...), Parameters... arguments) {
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
    ++this_thread().pushes;
  }
  void cuCtxPopCurrent(Handle* context) {
    require_context();
    --this_thread().pushes;
    *context = this;
  }

  void cuStreamCreate(Handle* stream, unsigned /*flags*/) {
    require_health();
    *stream = streams_.add();
  }
  void cuStreamDestroy(Handle stream) {
    require_context();
    drain(*stream_at(stream));
    streams_.remove(stream);
  }
  void cuStreamSynchronize(Handle stream) {
    require_context();
    refuse_if_recording(*stream_at(stream), "a wait for a stream that records a graph");
    require_no_capture();
    drain(*stream_at(stream));
    require_health();
  }

  void cuEventCreate(Handle* event, unsigned /*flags*/) {
    require_health();
    *event = events_.add();
  }
  void cuEventDestroy(Handle event) { events_.remove(event); }
  void cuEventRecord(Handle event, Handle stream) {
    require_health();
    refuse_if_recording(*stream_at(stream), "the simulator records no events in a graph");
    *events_.at(event) = {stream_at(stream),
                          stream_at(stream)->done + stream_at(stream)->queued.size()};
  }
  void cuStreamWaitEvent(Handle stream, Handle event, unsigned /*flags*/) {
    refuse_if_recording(*stream_at(stream), "a graph cannot wait for work outside it");
    enqueue(stream, [this, awaited = *events_.at(event)] { reach(awaited); });
  }
  void cuEventSynchronize(Handle event) {
    require_context();
    require_no_capture();
    reach(*events_.at(event));
    require_health();
  }

  void cuMemHostAlloc(void** host, std::size_t bytes, unsigned flags) {
    require(flags == cuda::host_memory_is_mapped, Status::invalid_value, "it must be mapped");
    Address address = 0;
    cuMemAlloc(&address, bytes);
    const Range range = check_range(address, bytes);
    set_marks(range.marks, bytes, Mark::written);
    mapped_[*host = range.data] = address;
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
    require_health();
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
    refuse_if_recording(*stream_at(stream), "a copy from pageable memory into a graph");
    const auto* first = static_cast<const std::byte*>(from);
    check_range(to, bytes);
    enqueue(stream, [this, to, staged = std::vector(first, first + bytes)] {
      const Range range = check_range(to, staged.size());
      std::ranges::copy(staged, range.data);
      set_marks(range.marks, staged.size(), Mark::written);
    });
  }
  void cuMemcpyDtoHAsync(void* to, Address from, std::size_t bytes, Handle stream) {
    refuse_if_recording(*stream_at(stream), "a copy to pageable memory in a graph");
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
    require_health();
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
    require_health();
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
    require_health();
    require(!stream_at(stream)->recording, Status::illegal_state, "the stream already records");
    stream_at(stream)->recording = Recording{mode};
  }
  void cuStreamEndCapture(Handle stream, Handle* graph) {
    require_context();
    *graph = nullptr;
    std::optional<Recording> ended = std::exchange(stream_at(stream)->recording, std::nullopt);
    require(ended.has_value(), Status::illegal_state, "the stream does not record");
    require(ended->mode == CaptureMode::relaxed || ended->thread == std::this_thread::get_id(),
            Status::stream_capture_wrong_thread, "another thread began the recording");
    require_unspoilt(*ended);
    *graph = graphs_.add(std::move(ended->work));
  }
  void cuGraphInstantiateWithFlags(Handle* executable, Handle graph, unsigned long long /*flags*/) {
    require_health();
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

  void cublasCreate(Handle* handle) {
    require_health();
    require_no_capture();
    *handle = blas_handles_.add();
  }
  void cublasDestroy(Handle handle) {
    // It waits for the whole device, which spoils every thread's recording.
    for (const auto& [_, stream] : streams_.all()) {
      if (stream->recording) stream->recording->spoilt = true;
    }
    blas_handles_.remove(handle);
  }
  void cublasSetStream(Handle handle, Handle stream) { *blas_handles_.at(handle) = stream; }
  void cublasSetWorkspace(Handle /*handle*/, void* workspace, std::size_t bytes) {
    check_range(reinterpret_cast<Address>(workspace), bytes);
  }
  void cublasSetMathMode(Handle /*handle*/, int mode) {
    require((mode & ~cuda::blas_full_precision_reduction) == 0, Status::invalid_value,
            "the simulator multiplies in full precision only");
  }
  void cublasGemmBatchedEx_64(Handle handle, cuda::BlasOperation op_a, cuda::BlasOperation op_b,
                              std::int64_t m, std::int64_t n, std::int64_t k, const void* alpha,
                              const void* const* a, cuda::BlasType type_a, std::int64_t lda,
                              const void* const* b, cuda::BlasType type_b, std::int64_t ldb,
                              const void* beta, void* const* c, cuda::BlasType type_c,
                              std::int64_t ldc, std::int64_t batch, cuda::BlasCompute compute,
                              int /*algorithm*/) {
    const GemmCall call{
        .m = m,
        .n = n,
        .k = k,
        .batch = batch,
        .a = {reinterpret_cast<Address>(a), op_a, type_a, lda, 0},
        .b = {reinterpret_cast<Address>(b), op_b, type_b, ldb, 0},
        .c = {reinterpret_cast<Address>(c), cuda::BlasOperation::none, type_c, ldc, 0},
        .compute = compute,
        .alpha = read_factor(alpha, compute),
        .beta = read_factor(beta, compute),
        .tables = true};
    check_gemm(call);
    enqueue(*blas_handles_.at(handle), [this, call] { run_gemm(call, memory_); });
  }
  void cublasGemmStridedBatchedEx_64(
      Handle handle, cuda::BlasOperation op_a, cuda::BlasOperation op_b, std::int64_t m,
      std::int64_t n, std::int64_t k, const void* alpha, const void* a, cuda::BlasType type_a,
      std::int64_t lda, long long stride_a, const void* b, cuda::BlasType type_b, std::int64_t ldb,
      long long stride_b, const void* beta, void* c, cuda::BlasType type_c, std::int64_t ldc,
      long long stride_c, std::int64_t batch, cuda::BlasCompute compute, int /*algorithm*/) {
    const GemmCall call{
        .m = m,
        .n = n,
        .k = k,
        .batch = batch,
        .a = {reinterpret_cast<Address>(a), op_a, type_a, lda, stride_a},
        .b = {reinterpret_cast<Address>(b), op_b, type_b, ldb, stride_b},
        .c = {reinterpret_cast<Address>(c), cuda::BlasOperation::none, type_c, ldc, stride_c},
        .compute = compute,
        .alpha = read_factor(alpha, compute),
        .beta = read_factor(beta, compute)};
    check_gemm(call);
    enqueue(*blas_handles_.at(handle), [this, call] { run_gemm(call, memory_); });
  }

  void cublasLtMatmulDescCreate(Handle* made, cuda::BlasCompute compute, cuda::BlasType scale) {
    *made = lt_.add_operation(compute, scale);
  }
  void cublasLtMatmulDescDestroy(Handle operation) { lt_.operations.remove(operation); }
  void cublasLtMatmulDescSetAttribute(Handle operation, cuda::LtAttribute which, const void* value,
                                      std::size_t bytes) {
    lt_.set(operation, which, value, bytes);
  }
  void cublasLtMatrixLayoutCreate(Handle* made, cuda::BlasType type, std::uint64_t rows,
                                  std::uint64_t columns, std::int64_t leading) {
    *made = lt_.layouts.add(
        {type, static_cast<std::int64_t>(rows), static_cast<std::int64_t>(columns), leading});
  }
  void cublasLtMatrixLayoutDestroy(Handle layout) { lt_.layouts.remove(layout); }
  void cublasLtMatmulPreferenceCreate(Handle* made) { *made = lt_.preferences.add(); }
  void cublasLtMatmulPreferenceDestroy(Handle preference) { lt_.preferences.remove(preference); }
  void cublasLtMatmulPreferenceSetAttribute(Handle preference, cuda::LtPreference which,
                                            const void* value, std::size_t bytes) {
    lt_.prefer(preference, which, value, bytes);
  }
  void cublasLtMatmulAlgoGetHeuristic(Handle /*handle*/, Handle /*operation*/, Handle /*a*/,
                                      Handle /*b*/, Handle /*c*/, Handle /*d*/, Handle preference,
                                      int /*wanted*/, cuda::LtChoice* choice, int* found) {
    *choice = *lt_.preferences.at(preference);
    *found = 1;
  }
  void cublasLtMatmul(Handle handle, Handle operation, const void* alpha, const void* a,
                      Handle a_layout, const void* b, Handle b_layout, const void* beta,
                      const void* c, Handle c_layout, void* d, Handle d_layout,
                      const cuda::LtChoice* choice, void* workspace, std::size_t bytes,
                      Handle stream) {
    blas_handles_.at(handle);
    require(c == d && c_layout == d_layout, Status::invalid_value, "the simulator needs C to be D");
    check_range(reinterpret_cast<Address>(workspace), bytes);
    GemmCall call = lt_.call(operation, {a, a_layout}, {b, b_layout}, {d, d_layout}, *choice);
    call.alpha = read_factor(alpha, call.compute);
    call.beta = read_factor(beta, call.compute);
    check_gemm(call);
    enqueue(stream, [this, call] { run_gemm(call, memory_); });
  }

 private:
  struct Recording {
    CaptureMode mode;
    std::thread::id thread = std::this_thread::get_id();
    Work work{};
    bool spoilt = false;  ///< By a forbidden call. It then takes no more work, and gives no graph.
  };
  struct Stream {
    std::deque<std::function<void()>> queued;
    std::size_t done = 0;
    std::optional<Recording> recording;
  };
  /// The point at which a stream has done so many steps.
  struct Event {
    std::shared_ptr<Stream> stream;
    std::size_t steps = 0;
  };
  struct Module {
    std::string ptx;
    std::vector<Kernel> kernels{};
    std::vector<Address> variables{};
  };
  struct Thread {
    int pushes = 0;
    CaptureMode mode = CaptureMode::global;
    cuda::LaunchNotes notes;
    std::string last_error;
  };
  struct Range {
    std::byte* data;
    Mark* marks;
  };

  Thread& this_thread() { return threads_[std::this_thread::get_id()]; }

  const std::shared_ptr<Stream>& stream_at(Handle handle) const {
    return handle == cuda::default_stream() ? default_stream_ : streams_.at(handle);
  }

  void require_context() {
    require(this_thread().pushes > 0, Status::invalid_context, "no context is current");
  }
  void require_health() {
    require_context();
    if (fault_) throw Fault(*fault_);
  }
  static void refuse_if_recording(Stream& stream, const char* message) {
    if (!stream.recording) return;
    stream.recording->spoilt = true;
    throw Fault{Status::stream_capture_unsupported, message};
  }
  /// For the calls that cuda.h names "potentially unsafe", at cuThreadExchangeStreamCaptureMode.
  void require_no_capture() {
    const CaptureMode mode = this_thread().mode;
    if (mode == CaptureMode::relaxed) return;
    for (const auto& [_, stream] : streams_.all()) {
      if (!stream->recording) continue;
      const Recording& recording = *stream->recording;
      const bool forbids = recording.thread == std::this_thread::get_id()
                               ? recording.mode != CaptureMode::relaxed
                               : recording.mode == CaptureMode::global && mode == recording.mode;
      if (forbids)
        refuse_if_recording(*stream, "this call is not allowed while a graph is recorded");
    }
  }
  static void require_unspoilt(const Recording& recording) {
    require(!recording.spoilt, Status::stream_capture_invalidated,
            "an earlier call has spoilt the recording of the graph");
  }

  const Kernel& kernel_at(Handle function) const {
    require(kernels_.contains(function), Status::invalid_handle, "the kernel is not loaded");
    return *static_cast<const Kernel*>(function);
  }

  Range check_range(Address address, std::size_t bytes) try {
    const Window& window = memory_.window_at(address);
    const std::uint64_t offset = window.offset_of(address, bytes);
    return {window.data + offset, window.marks + offset};
  } catch (Fault& fault) {
    fault.status = Status::invalid_value;
    throw;
  }

  void enqueue(Handle handle, std::function<void()> step) {
    require_health();
    Stream& stream = *stream_at(handle);  // The null stream is refused: nothing orders it.
    if (stream.recording) require_unspoilt(*stream.recording);
    if (stream.recording) return stream.recording->work.push_back(std::move(step));
    stream.queued.push_back(std::move(step));
  }

  void drain(Stream& stream, std::size_t until = SIZE_MAX) {
    while (stream.done < until && !stream.queued.empty()) {
      const std::function<void()> step = std::move(stream.queued.front());
      stream.queued.pop_front();
      ++stream.done;
      try {
        if (!fault_) step();
      } catch (const Fault& fault) {
        fault_ = fault;
      }
    }
  }
  void reach(const Event& event) {
    if (event.stream) drain(*event.stream, event.steps);
  }

  mutable std::mutex mutex_;
  std::map<std::thread::id, Thread> threads_;
  std::size_t retained_ = 0;
  std::size_t failed_calls_ = 0;
  std::optional<Fault> fault_;
  GlobalMemory memory_;
  cuda::Counters counters_;
  Handles<Stream> streams_;
  std::shared_ptr<Stream> default_stream_ = std::make_shared<Stream>();
  Handles<Event> events_;
  std::map<void*, Address> mapped_;
  LtDescriptors lt_;
  Handles<Module> modules_;
  std::set<Handle> kernels_;
  Handles<Work> graphs_, executables_;
  Handles<Handle> blas_handles_;  ///< Each holds its stream.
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
