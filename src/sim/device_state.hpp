// The state of the simulated device, and the checks that the entry points of the driver and of
// cuBLAS share: contexts, streams, stream capture and faults.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <thread>
#include <utility>

#include "cuda/inspector.hpp"
#include "sim/blas_lt.hpp"
#include "sim/kernel.hpp"

namespace graft::sim {

using cuda::CaptureMode;

/// The base of the classes that hold the entry points. `mutex_` guards all of it.
class DeviceState : public cuda::Inspector {
 public:
  explicit DeviceState(const cuda::SimulatorOptions& options) : memory_(options.memory_bytes) {}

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

 protected:
  using Work = std::vector<std::function<void()>>;
  /// A stream capture in progress.
  struct Capture {
    CaptureMode mode;
    std::thread::id thread = std::this_thread::get_id();
    Work work{};
    /// Set by a forbidden call. The capture then accepts no more work, and yields no graph.
    bool invalidated = false;
  };
  struct Stream {
    std::deque<std::function<void()>> queued;
    std::size_t done = 0;
    std::optional<Capture> capture;
  };
  /// A position in a stream, reached once the stream has run `steps` pieces of work.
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
    int context_depth = 0;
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
    require(this_thread().context_depth > 0, Status::invalid_context, "no context is current");
  }
  /// Throws unless a context is current and no earlier work has faulted.
  void require_no_fault() {
    require_context();
    if (fault_) throw Fault(*fault_);
  }
  /// If `stream` is being captured, invalidates the capture and throws.
  static void refuse_if_capturing(Stream& stream, const char* message) {
    if (!stream.capture) return;
    stream.capture->invalidated = true;
    throw Fault{Status::stream_capture_unsupported, message};
  }
  /// Throws if a capture forbids the calls that cuda.h describes as "potentially unsafe", under
  /// `cuThreadExchangeStreamCaptureMode`.
  void require_no_capture() {
    const CaptureMode mode = this_thread().mode;
    if (mode == CaptureMode::relaxed) return;
    for (const auto& [_, stream] : streams_.all()) {
      if (!stream->capture) continue;
      const Capture& capture = *stream->capture;
      const bool forbids = capture.thread == std::this_thread::get_id()
                               ? capture.mode != CaptureMode::relaxed
                               : capture.mode == CaptureMode::global && mode == capture.mode;
      if (forbids)
        refuse_if_capturing(*stream, "this call is not allowed while a graph is recorded");
    }
  }
  static void require_valid(const Capture& capture) {
    require(!capture.invalidated, Status::stream_capture_invalidated,
            "an earlier call has spoilt the recording of the graph");
  }

  const Kernel& kernel_at(Handle function) const {
    require(kernels_.contains(function), Status::invalid_handle, "the kernel is not loaded");
    return *static_cast<const Kernel*>(function);
  }

  /// Returns the data and the marks of a range. Throws unless it lies within one allocation.
  Range check_range(Address address, std::size_t bytes) try {
    const Window& window = memory_.window_at(address);
    const std::uint64_t offset = window.offset_of(address, bytes);
    return {window.data + offset, window.marks + offset};
  } catch (Fault& fault) {
    fault.status = Status::invalid_value;
    throw;
  }

  /// Queues `step` on a stream, or adds it to the stream's capture.
  void enqueue(Handle handle, std::function<void()> step) {
    require_no_fault();
    Stream& stream = *stream_at(handle);  // The null stream is refused: nothing orders it.
    if (stream.capture) {
      require_valid(*stream.capture);
      stream.capture->work.push_back(std::move(step));
    } else {
      stream.queued.push_back(std::move(step));
    }
  }

  /// Runs queued work until `until` steps are done. After a fault, the work is only discarded.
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
  void wait_for(const Event& event) {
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
  Handles<Handle> blas_handles_;  ///< Each cuBLAS handle holds its stream.
};

}  // namespace graft::sim
