// What a session needs of a device: the interface that a loader of your own implements.
//
// Pointers are in the device's memory unless a name says host. Work may be queued; it is done in
// the order of the calls. Failures are thrown as `Error`.
#pragma once

#include <graft/runtime/session.hpp>
#include <graft/support/buffer.hpp>
#include <graft/support/fields.hpp>
#include <graft/support/function_ref.hpp>
#include <optional>
#include <variant>

namespace graft::runtime {

// A module's code. Module files number these fields by position: see src/module/module_data.hpp.

/// One parameter of an entry point, which is passed the call's buffer, local or size `index`.
struct Argument {
  enum class Kind : std::uint8_t { read = 0, written = 1, local = 2, size = 3, check = 4 };
  Kind kind = Kind::read;
  std::uint32_t index = 0;
  GRAFT_FIELDS(Argument, kind, index);
};

/// A function of an image. A host kernel has one, which takes all of a KernelCall. A GPU kernel has
/// one for each phase, with `threads` to a block and the `arguments` that it uses.
struct EntryPoint {
  std::string name{};  ///< For messages.
  std::uint32_t image = 0;
  std::string symbol{};
  std::uint32_t threads = 0;
  std::vector<Argument> arguments{};
  GRAFT_FIELDS(EntryPoint, name, image, symbol, threads, arguments);
};

struct CompiledKernel {
  std::vector<EntryPoint> entries{};
  GRAFT_FIELDS(CompiledKernel, entries);
};

/// What a compiler made of some kernels.
struct Image {
  Buffer bytes{};
  std::string cached_at{};  ///< A file that starts with those bytes, if there is one. Never stored.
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
  int vector_bytes = 16;  ///< Of the matmul and convolution routines.
  std::int64_t cache_bytes = 0;
  GRAFT_FIELDS(Processor, features, vector_bytes, cache_bytes);
};

/// What `Stream::load` makes of the code.
struct LoadedCode {
  virtual ~LoadedCode() = default;
};

// Calls.

struct KernelBuffer {
  void* data;
  std::size_t bytes;
  std::string_view name;  ///< The model's name for an input or output, else one made up.
  bool is_cache = false;  ///< A kernel that appends to it writes only a part.
};

/// What a kernel's first failed check leaves. The kernels' preludes declare it too.
struct CheckFailure {
  int code;   ///< 0 if none has failed.
  int traps;  ///< The caller sets it if a GPU's kernel is to trap too.
  std::int64_t index, extent;
};

struct KernelCall {
  std::size_t kernel;
  std::span<const KernelBuffer> buffers;  ///< Inputs, outputs and temporaries.
  std::span<const std::int64_t> sizes;
  std::span<const std::int64_t> tasks;        ///< For each phase: a top-level parallel loop.
  std::span<const std::int64_t> local_bytes;  ///< For each local buffer of one thread.
  CheckFailure* failure = nullptr;            ///< Null for a kernel without checks.
};

/// Strides count elements. Rows or columns are contiguous, and the other stride is at least the
/// length of one, so each is a matrix as BLAS knows it. A batch stride may be 0, except in `c`.
struct MatrixBatch {
  void* data;
  std::int64_t row_stride, column_stride;
  std::span<const std::int64_t> batch_strides;
};

/// How weights are packed that stay narrower than the f32 that they stand for.
struct WeightCoding {
  static constexpr std::int64_t shortest_block = 16, longest_block = 128;
  ElementType type = ElementType::f16;  ///< f16, bf16, or u8 for integer codes.
  int bits = 16;

  // Of integer codes.
  std::int64_t block = 1;  ///< How many neighbours along the depth share a scale: a power of two.
  ElementType scale_type = ElementType::f32;  ///< These two are f16 or f32.
  std::optional<ElementType> zero_type{};
  bool rounds_lhs = false;  ///< To i8, with a scale for each block.
  GRAFT_FIELDS(WeightCoding, type, bits, block, scale_type, zero_type, rounds_lhs);
};

/// c = a * b at each point of `batch`, which has as few axes as the strides allow, maybe none. No
/// extent is 0, and the rows of `c` are contiguous.
struct MatmulCall {
  ElementType type;
  std::span<const std::int64_t> batch;
  std::int64_t m, n, k;
  MatrixBatch a, b, c;
  const void* packed = nullptr;  ///< If it is set, it takes the place of `b`.
  /// Of `c`. It may be f32 where `type` is f16 or bf16, and is i32 for 8-bit integers.
  ElementType result_type = type;
  ElementType rhs_type = type;  ///< Of 8-bit integers, one side is signed and the other is not.
  const WeightCoding* coding = nullptr;  ///< Of `packed`, unless that is of `rhs_type`.
  const void* bias = nullptr;  ///< Is added to each row, if the target has `has_matmul_bias`.
};

enum class ConvAlgorithm : std::uint8_t { im2col = 0, direct = 1, winograd = 2 };

/// A `jit.conv` of dense tensors, none of them empty.
struct ConvCall {
  struct Dense {
    void* data;
    std::span<const std::int64_t> shape;
  };
  ElementType type;
  Dense input, filter, output;
  const void* packed;  ///< If it is set, only Winograd's form reads the filter too.
  std::int64_t groups;
  std::span<const std::int64_t> steps, dilations, low;
  ConvAlgorithm algorithm;
  ElementType filter_type = type;  ///< As a matmul's `rhs_type`.
};

/// What attention gives for a query whose softmax is NaN.
enum class UndefinedRows : std::uint8_t { nan = 0, zero_if_masked = 1, zero = 2 };

/// A `jit.attention`. The output is dense, [batch, queries, heads, width], and not empty.
struct AttentionCall {
  /// A matrix for each head, whose rows are contiguous. Strides count elements.
  struct Heads {
    const void* data;
    ElementType type;
    std::int64_t batch_stride, head_stride, row_stride;
  };
  std::int64_t batch, heads, queries, keys, depth, width;
  std::int64_t group;  ///< How many heads of queries share one of keys and values.
  Heads query, key, value;
  Heads mask;  ///< Its data may be null.
  float* output;
  float scale;
  bool mask_replaces;
  UndefinedRows undefined_rows;
};

using Call = std::variant<KernelCall, MatmulCall, ConvCall, AttentionCall>;

/// An `exec.tiled`, in this run. No size is 0.
struct Tiling {
  std::int64_t rows, height, grain, least_rows;
  double multiplies;
};

/// A tensor with room for only `Stream::rows_in_flight` rows.
struct TileBuffer {
  const void* data;
  std::size_t row_bytes;
};

/// Memory that both the host and the device can use, each at its own address.
struct MappedMemory {
  std::shared_ptr<void> host;
  void* device = nullptr;
};

/// One caller's queue on an open device. Several modules may use it in turn.
class Stream {
 public:
  virtual ~Stream() = default;

  /// Another on the same device, which can use this one's code and memory. Any thread may call it.
  virtual std::shared_ptr<Stream> sibling() const = 0;
  /// If so, tensors in host memory are used where they lie.
  virtual bool uses_host_memory() const = 0;
  /// Of a GPU: as in `Target`.
  virtual int architecture() const { return 0; }
  virtual int multiprocessors() const { return 0; }

  /// Aligned to 64 bytes or more, and not cleared. Releasing it waits for the work that uses it.
  virtual std::shared_ptr<void> allocate(std::size_t bytes) = 0;
  /// The default suits a device that uses host memory.
  virtual MappedMemory allocate_mapped(std::size_t bytes) {
    const std::shared_ptr<void> memory = allocate(bytes);
    return {memory, memory.get()};
  }
  virtual void upload(void* to, const void* host, std::size_t bytes) = 0;
  /// Waits for the data.
  virtual void download(void* host, const void* from, std::size_t bytes) = 0;
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
  virtual void clear(void* to, std::size_t bytes) = 0;
  virtual void synchronize() = 0;
  /// Later work goes on that CUstream, or if it is null on this one's own. It follows the
  /// earlier work, and nobody waits.
  virtual void use_stream(void* /*stream*/) noexcept {}

  /// Takes the one of `choices` that suits the device best, or throws why none can run. They
  /// outlive the result.
  virtual std::unique_ptr<LoadedCode> load(std::span<const Code> choices,
                                           const Processor& processor) = 0;
  /// Gives the number of launches or library calls that it took.
  virtual int run(const LoadedCode& code, const Call& call) = 0;

  /// The rows of all threads' tiles together; 0 if the steps had better run one by one.
  virtual std::int64_t rows_in_flight(const Tiling& /*tiling*/) const { return 0; }
  /// Takes each tile through all the calls. `times`, if not empty, gets the milliseconds of each.
  virtual void run_tiled(const LoadedCode& /*code*/, const Tiling& /*tiling*/,
                         std::span<const TileBuffer> /*buffers*/, std::span<const Call> /*calls*/,
                         std::span<double> /*times*/) {}

  /// Does `work`, which is a whole run and neither allocates nor waits. With `repeats` it makes the
  /// very same calls as it did last time, so what the stream has kept in `recording` may stand in.
  virtual void submit(std::shared_ptr<void>& /*recording*/, bool /*repeats*/,
                      FunctionRef<void()> work) {
    work();
  }
  /// Adds what only this device knows about the run that has just ended.
  virtual void add_to(Report& /*report*/, const LoadedCode& /*code*/) {}
};

}  // namespace graft::runtime
