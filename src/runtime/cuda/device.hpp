// One GPU with one stream, and RAII wrappers for its resources.
//
// Work is queued on the stream in the order of the calls. A kernel's fault is thrown by a later
// call that waits. Every failure is an `Error`. Any thread may call, but only one at a time. The
// device's modules, graphs and buffers may be released by any thread at any time.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <graft/shape/element_type.hpp>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cuda/api.hpp"

namespace graft::cuda {

struct CompiledProgram;
class Device;

// The last copy of a module, a graph or a buffer releases it, and each keeps the device open.

struct Module {
  std::shared_ptr<void> handle;
  std::shared_ptr<const std::map<std::string, std::size_t>> parameter_counts;  ///< By symbol.
};

struct Graph {
  std::shared_ptr<void> handle;
};

/// Device memory, aligned to 256 bytes and not cleared. An empty buffer has address 0.
struct Buffer {
  std::shared_ptr<void> owner;
  Address address() const { return reinterpret_cast<Address>(owner.get()); }
};

struct Kernel {
  Module module;
  Handle function = nullptr;
  std::string name;
  std::size_t parameters = 0;
};

using Extent = std::array<std::uint64_t, 3>;

/// A batch of matrices. Strides count elements, and a batch stride may be 0.
struct Matrices {
  Address address;
  std::int64_t row_stride, column_stride, batch_stride;
};

/// Computes c = a * b for `batch` triples of m x k, k x n and m x n matrices. Each has contiguous
/// rows or columns, and no two overlap. f16 and bf16 accumulate in f32.
struct Gemm {
  enum class Batching : std::uint8_t {
    strides,
    tables,  ///< Each `address` points to a device table of pointers to 16-byte aligned matrices.
  };
  ElementType type;
  std::int64_t batch, m, n, k;
  Matrices a, b, c;
  Batching batching = Batching::strides;
  /// The element type of `c`, by default `type`. For f16 and bf16 it may be f32, and the sums are
  /// then not rounded.
  std::optional<ElementType> result_type{};
  /// If not 0, the address of a vector that is added to each row of `c`. The rows of `c` must then
  /// be contiguous, the batch must be 1, the type must not be f64, and all contiguous rows and
  /// columns must be aligned to 16 bytes.
  Address bias = 0;
};

class Device : public std::enable_shared_from_this<Device> {
 public:
  static std::shared_ptr<Device> open(DriverApi api, int ordinal = 0);
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device();

  const DriverApi& api() const { return api_; }
  const std::string& name() const { return name_; }
  int ordinal() const { return ordinal_; }
  int capability() const { return capability_; }  ///< 90 for 9.0.
  int multiprocessors() const { return multiprocessors_; }
  Inspector* inspector() const { return api_.inspector.get(); }  ///< Null on a real GPU.

  /// True with GRAFT_CUDA_SYNC=1, so that a fault on a real GPU names its kernel.
  bool waits_after_launch() const { return waits_after_launch_; }

  Buffer allocate(std::size_t bytes);
  /// Allocates mapped host memory, and returns it with its device address.
  std::pair<std::shared_ptr<void>, Address> allocate_mapped(std::size_t bytes);
  /// `source` is pageable memory, and may be changed as soon as this returns.
  void upload(Address destination, const void* source, std::size_t bytes);
  /// Waits for the stream.
  void download(void* destination, Address source, std::size_t bytes);
  void copy(Address destination, Address source, std::size_t bytes);
  void clear(Address destination, std::size_t bytes);
  void synchronize();
  /// Switches to the caller's stream, or back to the device's own if `stream` is null. Later work
  /// is ordered after earlier work. A caller's stream is not used after the switch away from it.
  void use_stream(Handle stream) noexcept;

  Module load(const CompiledProgram& program);
  /// `name` is for messages.
  Kernel find(const Module& module, const std::string& symbol, std::string name);
  /// Every parameter is 8 bytes: an address or a size. An empty grid launches nothing.
  void launch(const Kernel& kernel, Extent grid, Extent block,
              std::span<const std::uint64_t> arguments);

  /// `m`, `n` and `batch` may be 0; `k` may not.
  void gemm(const Gemm& gemm);

  /// Captures the work that `queue` submits as a graph, without running it. `queue` may not
  /// allocate, load or wait, nor make the device's first call to `gemm`. The graph does not own
  /// what it uses. Capture fails if another thread waits for the whole GPU; nothing has then been
  /// queued.
  Graph capture(const std::function<void()>& queue);
  void replay(const Graph& graph);

 private:
  class Current;
  explicit Device(DriverApi api);

  void check(Status status, std::string_view doing) const;
  std::shared_ptr<void> own(Handle handle, std::function<void(Handle)> release);
  void release_unless_recording(std::function<void()> release);
  void wait_quietly();
  Handle ready_stream();
  Handle set_capturing(bool capturing, Handle stream);
  void open_blas();
  void move_blas_to_stream();

  DriverApi api_;
  int ordinal_ = 0, device_ = 0;
  std::string name_;
  int capability_ = 0;
  int multiprocessors_ = 0;
  Handle context_ = nullptr;
  Handle own_stream_ = nullptr;
  Handle handover_ = nullptr;  ///< An event that marks the end of the previous stream's work.
  bool own_stream_is_behind_ = false;  ///< `own_stream_` has yet to wait for `handover_`.
  bool waits_after_launch_;

  /// Guards changes to the next three members, which a release on any thread reads.
  std::mutex mutex_;
  Handle stream_ = nullptr;  ///< The current stream.
  bool capturing_ = false;
  std::vector<std::function<void()>> postponed_releases_;  ///< These run when the capture ends.

  BlasApi blas_api_;
  Handle blas_ = nullptr;
  Handle blas_stream_ = nullptr;
  Address blas_workspace_ = 0;
};

/// Makes the device's context and a capture mode current, and restores the caller's on destruction.
/// With `per_thread`, a capture on another thread neither blocks this thread's calls nor is
/// invalidated by them. Throws `Error` in a forked child.
class Device::Current {
 public:
  explicit Current(const Device& device, CaptureMode mode = CaptureMode::per_thread);
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;
  ~Current();

 private:
  const DriverApi& api_;
  CaptureMode mode_;
  bool pushed_ = false;
  bool exchanged_ = false;
};

}  // namespace graft::cuda
