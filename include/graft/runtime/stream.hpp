// The interface between a session and a device. Implement `Stream` to add a device of your own.
//
// Pointers are in the device's memory unless a name says host. Work may be queued; it is done in
// the order of the calls. Failures are thrown as `Error`.
#pragma once

#include <graft/runtime/session.hpp>
#include <graft/shape/library_contract.hpp>
#include <graft/support/buffer.hpp>
#include <graft/support/fields.hpp>
#include <graft/support/function_ref.hpp>
#include <optional>
#include <variant>

namespace graft::runtime {

// A module's code. Module files number these fields by position: see src/module/module_data.hpp.

/// One parameter of an entry point. It receives the call's buffer, local buffer or size at `index`.
struct Argument {
  enum class Kind : std::uint8_t { read = 0, written = 1, local = 2, size = 3, check = 4 };
  Kind kind = Kind::read;
  std::uint32_t index = 0;
  GRAFT_FIELDS(Argument, kind, index);
};

/// A function in an image. A host kernel has one entry point, which takes the whole `KernelCall`. A
/// GPU kernel has one for each phase, with `threads` per block and only the `arguments` it uses.
struct EntryPoint {
  std::string name{};  ///< For messages.
  std::uint32_t image = 0;
  std::string symbol{};
  std::uint32_t threads = 0;
  std::vector<Argument> arguments{};
  GRAFT_FIELDS(EntryPoint, name, image, symbol, threads, arguments);
};

/// The entry points of one kernel.
struct CompiledKernel {
  std::vector<EntryPoint> entries{};
  GRAFT_FIELDS(CompiledKernel, entries);
};

/// The compiler's output for some kernels: a shared object, or PTX and a CUBIN.
struct Image {
  Buffer bytes{};
  /// The path of a cache file that starts with `bytes`, if there is one. It is not serialised.
  std::string cached_at{};
  GRAFT_FIELDS(Image, bytes);
};

/// All the kernels, compiled for one architecture.
struct Code {
  std::string architecture{};  ///< Such as `x86_64` or `sm_90`.
  std::vector<Image> images{};
  std::vector<CompiledKernel> kernels{};
  GRAFT_FIELDS(Code, architecture, images, kernels);
};

/// The processor that host code and packed weights were made for.
struct Processor {
  std::vector<std::string> features{};
  int vector_bytes = 16;  ///< The vector width of the matmul and convolution routines.
  std::int64_t cache_bytes = 0;
  GRAFT_FIELDS(Processor, features, vector_bytes, cache_bytes);
};

/// The base class of a device's loaded code, which `Stream::load` returns.
struct LoadedCode {
  virtual ~LoadedCode() = default;
};

// Calls.

/// A buffer that is passed to a kernel.
struct KernelBuffer {
  void* data;
  std::size_t bytes;
  std::string_view name;  ///< The model's name for an input or output, else a generated one.
  bool is_cache = false;  ///< A kernel that appends to a cache writes only part of it.
};

/// The record of a kernel's first failed run-time check. The kernels' preludes declare it too.
struct CheckFailure {
  int code;   ///< 0 if none has failed.
  int traps;  ///< The caller sets this if a GPU kernel should also trap.
  std::int64_t index, extent;
};

/// A call of a generated kernel.
struct KernelCall {
  std::size_t kernel;
  std::span<const KernelBuffer> buffers;  ///< Inputs, outputs and temporaries.
  std::span<const std::int64_t> sizes;
  /// The number of tasks in each phase. A phase is a top-level parallel loop.
  std::span<const std::int64_t> tasks;
  std::span<const std::int64_t> local_bytes;  ///< The size of each thread-local buffer.
  CheckFailure* failure = nullptr;            ///< Null for a kernel without checks.
};

/// A batch of matrices in a layout that BLAS accepts: rows or columns are contiguous, and the other
/// stride is at least their length. Strides count elements. A batch stride may be 0, except in the
/// result `c`.
struct MatrixBatch {
  void* data;
  std::int64_t row_stride, column_stride;
  std::span<const std::int64_t> batch_strides;
};

/// The packed format of f32 weights that are stored in a narrower type.
struct WeightCoding {
  static constexpr std::int64_t shortest_block = 16, longest_block = 128;
  ElementType type = ElementType::f16;  ///< f16, bf16, or u8 for integer codes.
  int bits = 16;

  // These apply only to integer codes.
  /// The number of consecutive weights along the depth that share a scale. It is a power of two.
  std::int64_t block = 1;
  ElementType scale_type = ElementType::f32;  ///< This and `zero_type` are f16 or f32.
  std::optional<ElementType> zero_type{};
  bool rounds_lhs = false;  ///< Quantises the left operand to i8, with a scale for each block.
  GRAFT_FIELDS(WeightCoding, type, bits, block, scale_type, zero_type, rounds_lhs);
};

/// Computes `c = a * b` at each point of `batch`, which has as few axes as the strides allow,
/// possibly none. No extent is 0, and the rows of `c` are contiguous.
struct MatmulCall {
  ElementType type;
  std::span<const std::int64_t> batch;
  std::int64_t m, n, k;
  MatrixBatch a, b, c;
  const void* packed = nullptr;  ///< Packed weights, which replace `b` if set.
  /// The element type of `c`. It may be f32 if `type` is f16 or bf16, and is i32 for 8-bit
  /// integers.
  ElementType result_type = type;
  /// The element type of `b`. With 8-bit integers, one operand is signed and the other unsigned.
  ElementType rhs_type = type;
  /// The format of `packed`, or null if its elements are of `rhs_type`.
  const WeightCoding* coding = nullptr;
  /// A vector that is added to each row. It is set only if the target has `has_matmul_bias`.
  const void* bias = nullptr;
};

/// The host's ways to compute a convolution.
enum class ConvAlgorithm : std::uint8_t { im2col = 0, direct = 1, winograd = 2 };

/// A `jit.conv` of dense tensors, none of them empty.
struct ConvCall {
  struct Dense {
    void* data;
    std::span<const std::int64_t> shape;
  };
  ElementType type;
  Dense input, filter, output;
  /// The packed filter, or null. If it is set, only Winograd's algorithm also reads `filter`.
  const void* packed;
  std::int64_t groups;
  std::span<const std::int64_t> steps, dilations, low;
  ConvAlgorithm algorithm;
  ElementType filter_type = type;  ///< Like `MatmulCall::rhs_type`.
};

using graft::detail::UndefinedRows;

/// A `jit.attention`. The output is dense, [batch, queries, heads, width], and not empty.
struct AttentionCall {
  /// A matrix for each head, whose rows are contiguous. Strides count elements.
  struct Heads {
    const void* data;
    ElementType type;
    std::int64_t batch_stride, head_stride, row_stride;
  };
  std::int64_t batch, heads, queries, keys, depth, width;
  std::int64_t group;  ///< The number of query heads that share one key and value head.
  Heads query, key, value;
  Heads mask;  ///< Its `data` is null if there is no mask.
  float* output;
  float scale;
  bool mask_replaces;
  UndefinedRows undefined_rows;
};

/// One step of a run: a kernel launch or a library call.
using Call = std::variant<KernelCall, MatmulCall, ConvCall, AttentionCall>;

/// The sizes of an `exec.tiled` in this run, none of which is 0. There are `rows` in all, `height`
/// to a matrix. `multiplies` is the total work of its library calls.
struct Tiling {
  std::int64_t rows, height, grain, least_rows;
  double multiplies;
};

/// A tensor that is local to a tiled sequence, and has room for only `Stream::rows_in_flight` rows.
struct TileBuffer {
  const void* data;
  std::size_t row_bytes;
};

/// Memory that both the host and the device can use, each at its own address.
struct MappedMemory {
  std::shared_ptr<void> host;
  void* device = nullptr;
};

/// One caller's work queue on an open device. Several modules may use it in turn.
class Stream {
 public:
  virtual ~Stream() = default;

  /// Returns another stream on the same device, which can use this one's code and memory. Any
  /// thread may call this.
  virtual std::shared_ptr<Stream> sibling() const = 0;
  /// Returns whether tensors in host memory can be used in place.
  virtual bool uses_host_memory() const = 0;
  /// This and `multiprocessors` describe a GPU, as in `Target`.
  virtual int architecture() const { return 0; }
  virtual int multiprocessors() const { return 0; }

  /// Allocates uninitialised memory, aligned to at least 64 bytes. Releasing it waits for the work
  /// that uses it.
  virtual std::shared_ptr<void> allocate(std::size_t bytes) = 0;
  /// Allocates memory that the host can access too. The default suits a device that uses host
  /// memory.
  virtual MappedMemory allocate_mapped(std::size_t bytes) {
    const std::shared_ptr<void> memory = allocate(bytes);
    return {memory, memory.get()};
  }
  virtual void upload(void* to, const void* host, std::size_t bytes) = 0;
  /// Returns once the data has arrived.
  virtual void download(void* host, const void* from, std::size_t bytes) = 0;
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
  virtual void clear(void* to, std::size_t bytes) = 0;
  virtual void synchronize() = 0;
  /// Queues later work on the given `CUstream`, or on this object's own if that is null. Later work
  /// is ordered after earlier work, without blocking the host.
  virtual void use_stream(void* /*stream*/) noexcept {}

  /// Loads whichever of `choices` suits the device best, or throws an error that says why none can
  /// run. The arguments outlive the result.
  virtual std::unique_ptr<LoadedCode> load(std::span<const Code> choices,
                                           const Processor& processor) = 0;
  /// Runs one call, and returns the number of launches or library calls that it took.
  virtual int run(const LoadedCode& code, const Call& call) = 0;

  /// Returns the number of rows in all threads' tiles together, or 0 if the steps should run one by
  /// one, untiled.
  virtual std::int64_t rows_in_flight(const Tiling& /*tiling*/) const { return 0; }
  /// Runs all of `calls` on each tile in turn. If `times` is not empty, it receives each call's
  /// time in milliseconds.
  virtual void run_tiled(const LoadedCode& /*code*/, const Tiling& /*tiling*/,
                         std::span<const TileBuffer> /*buffers*/, std::span<const Call> /*calls*/,
                         std::span<double> /*times*/) {}

  /// Executes `work`, a whole run that neither allocates nor waits. If `repeats` is set, it makes
  /// the same calls as last time, so the stream may instead replay what it kept in `recording`.
  virtual void submit(std::shared_ptr<void>& /*recording*/, bool /*repeats*/,
                      FunctionRef<void()> work) {
    work();
  }
  /// Adds device-specific statistics of the run that has just ended to the report.
  virtual void add_to(Report& /*report*/, const LoadedCode& /*code*/) {}
};

}  // namespace graft::runtime
