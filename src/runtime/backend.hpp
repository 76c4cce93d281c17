// What the executor needs of a device. Pointers are in the device's memory unless a name says host.
// Work may be queued; it is done in the order of the calls. Failures are thrown as `Error`.
#pragma once

#include <graft/loop/func.hpp>
#include <graft/runtime/executable.hpp>
#include <graft/support/function_ref.hpp>

#include "runtime/row_blocks.hpp"

namespace graft::runtime {

struct KernelBuffer {
  void* data;
  std::size_t bytes;
  std::string_view name;  ///< The model's name for an input or output, else one made up.
};

/// What a kernel's first failed check leaves. The kernels' preludes declare it too.
struct CheckFailure {
  int code;  ///< 0 if none has failed.
  std::int64_t index, extent;
};

/// Strides count elements. Rows or columns are contiguous, and the other stride is at least the
/// length of one, so each is a matrix as BLAS knows it. A batch stride may be 0, except in `c`.
struct MatrixBatch {
  void* data;
  std::int64_t row_stride, column_stride;
  std::span<const std::int64_t> batch_strides;
};

/// c = a * b at each point of `batch`, which has as few axes as the strides allow, maybe none. No
/// extent is 0, and the rows of `c` are contiguous.
struct MatmulCall {
  ElementType type;
  std::span<const std::int64_t> batch;
  std::int64_t m, n, k;
  MatrixBatch a, b, c;
  bool constant_b = false;  ///< It stays where it is, and as it is, for as long as the backend.
  /// Of `c`. On a GPU it may be f32 where `type` is f16 or bf16.
  ElementType result_type = type;
};

/// A `jit.conv` of dense tensors, none of them empty.
struct ConvCall {
  struct Dense {
    void* data;
    std::span<const std::int64_t> shape;
  };
  ElementType type;
  Dense input, filter, output;
  bool constant_filter;
  std::int64_t groups;
  std::span<const std::int64_t> steps, dilations, low;
  bool winograd;
};

/// Steps that each work row by row, on the same rows: see chains.hpp.
struct ChainCall {
  /// A tensor that only the chain uses. It has room for one block of rows for each worker.
  struct Passed {
    const void* data;
    std::size_t row_bytes;
  };
  RowBlocks blocks;
  std::span<const Passed> passed;
  std::span<double> step_ms;  ///< If it is not empty, it gets the time of each step.
};

class Backend {
 public:
  virtual ~Backend() = default;

  virtual Target target() const = 0;
  /// If so, tensors in host memory are used where they lie.
  virtual bool uses_host_memory() const = 0;

  /// Aligned to 64 bytes or more, and not cleared. Releasing it waits for the work that uses it.
  virtual std::shared_ptr<void> allocate(std::size_t bytes) = 0;
  virtual void upload(void* to, const void* host, std::size_t bytes) = 0;
  /// Waits for the data.
  virtual void download(void* host, const void* from, std::size_t bytes) = 0;
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
  virtual void clear(void* to, std::size_t bytes) = 0;
  virtual void synchronize() = 0;
  /// Later work goes on that CUstream, or if it is null on the backend's own.
  virtual void use_stream(void* /*stream*/) noexcept {}

  /// Called once. The functions are scheduled for `target()` and outlive this. Gives the number of
  /// kernels that were not in the cache.
  virtual int load(std::span<const loop::Func* const> kernels) = 0;

  /// `buffers` and `sizes` match the function's; the executor provides the temporaries too. A
  /// failed check fills in the CheckFailure at `error`, which is null for a function without
  /// checks. Gives the number of launches that it took.
  virtual int launch(std::size_t kernel, std::span<const KernelBuffer> buffers,
                     std::span<const std::int64_t> sizes, int* error) = 0;
  /// Gives the number of library calls that it took.
  virtual int matmul(const MatmulCall& call) = 0;
  /// Called only on the host.
  virtual void convolve(const ConvCall&) { throw Error("this device has no convolution routine"); }

  /// Tells of a constant right side or filter that later calls will have; the rest of the call
  /// means nothing. Gives true if the backend has made its own copy, and so will not read it for
  /// them.
  virtual bool lay_out(const MatmulCall&) { return false; }
  virtual bool lay_out(const ConvCall&) { return false; }

  /// How many threads a chain may be divided between; 0 if this device runs none.
  virtual int chain_workers() const { return 0; }
  /// `steps` calls `launch`, `matmul` or `convolve` once for each step.
  virtual void run_chain(const ChainCall&, FunctionRef<void()> steps) { steps(); }

  /// Does `work`, which is a whole run and calls only `launch`, `matmul`, `copy` and `clear`. With
  /// `repeats` it makes the very same calls as it did last time, so a recording may stand in for
  /// it.
  virtual void submit([[maybe_unused]] bool repeats, FunctionRef<void()> work) { work(); }

  /// Adds what only this device knows about the run that has just ended.
  virtual void add_to(Report&) {}
};

std::unique_ptr<Backend> open_host_backend(const CompileOptions& options);

}  // namespace graft::runtime
