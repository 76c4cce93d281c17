// One GPU and one stream on it, with objects that release what they hold.
//
// Work is queued on the stream in the order of the calls. A kernel's fault is thrown by a later
// call that waits. Every failure is an `Error`. Any thread may call, but one at a time; what the
// device made may be released by any thread at any time.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <graft/shape/element_type.hpp>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/cuda/api.hpp"

namespace graft::cuda {

struct CompiledProgram;
class Device;

/// Something that the driver made. The last copy releases it, and each keeps the device open.
template <class Tag>
struct Owned {
  std::shared_ptr<void> handle;
};
using Module = Owned<struct ModuleTag>;
using Graph = Owned<struct GraphTag>;

/// Device memory, aligned to 256 bytes and not cleared. An empty buffer has address 0.
struct Buffer {
  std::shared_ptr<void> owner;
  Address address() const { return reinterpret_cast<Address>(owner.get()); }
};

struct Kernel {
  Module module;
  Handle function = nullptr;
  std::string name;
  std::vector<std::size_t> parameter_sizes;
};

using Extent = std::array<std::uint64_t, 3>;

/// A batch of matrices. Strides count elements, and a batch stride may be 0.
struct Matrices {
  Address address;
  std::int64_t row_stride, column_stride, batch_stride;
};

/// c = a * b for `batch` triples of m x k, k x n and m x n matrices. Each has its
/// rows or its columns contiguous, and no two overlap. f16 and bf16 accumulate in f32.
struct Gemm {
  enum class Batching : std::uint8_t {
    strides,
    tables,  ///< Each `address` is that of a table, on the device, of 16-byte aligned matrices.
  };
  ElementType type;
  std::int64_t batch, m, n, k;
  Matrices a, b, c;
  Batching batching = Batching::strides;
};

class Device : public std::enable_shared_from_this<Device> {
 public:
  static std::shared_ptr<Device> open(DriverApi api, int ordinal = 0);
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device();

  const std::string& name() const { return name_; }
  int capability() const { return capability_; }  ///< 90 for 9.0.
  int multiprocessors() const { return multiprocessors_; }
  Inspector* inspector() const { return api_.inspector.get(); }  ///< Null on a real GPU.

  /// With GRAFT_CUDA_SYNC=1, so that a fault on a real GPU names its kernel.
  bool waits_after_launch() const { return waits_after_launch_; }

  Buffer allocate(std::size_t bytes);
  /// `source` is pageable memory, and may be changed as soon as this returns.
  void upload(Address destination, const void* source, std::size_t bytes);
  /// Waits for the stream.
  void download(void* destination, Address source, std::size_t bytes);
  void copy(Address destination, Address source, std::size_t bytes);
  void clear(Address destination, std::size_t bytes);
  void synchronize();
  /// Waits for the stream, and then changes to the caller's, or if that is null to the device's
  /// own.
  void use_stream(Handle stream) noexcept;

  Module load(const CompiledProgram& program);
  /// `name` is for messages.
  Kernel find(const Module& module, const std::string& symbol, std::string name);
  /// Every parameter is 8 bytes: an address or a size. An empty grid launches nothing.
  void launch(const Kernel& kernel, Extent grid, Extent block,
              std::span<const std::uint64_t> arguments);

  /// `m`, `n` and `batch` may be 0; `k` may not.
  void gemm(const Gemm& gemm);

  /// Records the work that `queue` queues, without running it. `queue` may not allocate, load or
  /// wait, nor make the device's first call to `gemm`. The graph does not own what it uses.
  Graph capture(const std::function<void()>& queue);
  void replay(const Graph& graph);

 private:
  class Current;
  explicit Device(DriverApi api);

  void check(Status status, std::string_view doing) const;
  std::shared_ptr<void> own(Handle handle, std::function<void(Handle)> release);
  void open_blas();
  void move_blas_to_stream();

  DriverApi api_;
  int device_ = 0;
  std::string name_;
  int capability_ = 0;
  int multiprocessors_ = 0;
  Handle context_ = nullptr;
  Handle own_stream_ = nullptr;
  Handle stream_ = nullptr;  ///< The one in use. It changes under `capture_mutex_`.
  bool waits_after_launch_;
  bool capturing_ = false;
  std::recursive_mutex
      capture_mutex_;  ///< A release waits for the stream, which a recording forbids.

  BlasApi blas_api_;
  Handle blas_ = nullptr;
  Handle blas_stream_ = nullptr;
  Address blas_workspace_ = 0;
};

/// Makes the device's context the thread's current one, and then puts the caller's back.
class Device::Current {
 public:
  explicit Current(const Device& device)
      : api_(device.api_), pushed_(api_.cuCtxPushCurrent(device.context_) == Status::success) {}
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;
  ~Current() {
    Handle popped = nullptr;
    if (pushed_) api_.cuCtxPopCurrent(&popped);
  }

 private:
  const DriverApi& api_;
  bool pushed_;
};

}  // namespace graft::cuda
