// Implements `Stream` for the host. Kernels are functions in shared objects, and their tasks are
// divided among threads.
#include <graft/runtime/stream.hpp>

#include "runtime/host/attention/attention.hpp"
#include "runtime/host/gemm/products.hpp"
#include "system/cores.hpp"
#include "system/library.hpp"
#include "system/printable.hpp"
#include "system/processor.hpp"
#include "system/stopwatch.hpp"
#include "system/threads.hpp"

namespace graft::runtime {
namespace {

/// The signature of a kernel. A call runs tasks [first, last) of one phase. `locals` belong to the
/// calling thread. Streaming stores bypass the caches only if `is_large` is set.
using HostFunction = void(int phase, std::int64_t first, std::int64_t last, void* const* buffers,
                          const std::int64_t* sizes, void* const* locals, CheckFailure* failure,
                          bool is_large);

struct HostCode : LoadedCode {
  const Processor* processor = nullptr;
  bool has_vnni = false;  ///< Whether VNNI is available at the module's vector width.
  std::vector<Library> libraries;
  std::vector<HostFunction*> functions;
};

void check_processor(const Code& code, const Processor& processor) {
  if (code.architecture != processor_architecture()) {
    throw Error("the module is built for " + printable(code.architecture) +
                ", and this processor is " + processor_architecture());
  }
  const std::vector<std::string> present = processor_features();
  std::string missing;
  for (const std::string& feature : processor.features) {
    if (std::ranges::count(present, feature) == 0) missing += ", " + printable(feature);
  }
  if (!missing.empty()) {
    throw Error("this processor lacks " + missing.substr(2) +
                ", which the module needs; build it for a lower level of x86-64");
  }
}

class HostStream final : public Stream {
 public:
  explicit HostStream(int threads) : threads_(threads), scratch_(threads), workers_(threads) {}

  std::shared_ptr<Stream> sibling() const override {
    return std::make_shared<HostStream>(threads_);
  }
  bool uses_host_memory() const override { return true; }

  std::shared_ptr<void> allocate(std::size_t bytes) override {
    return detail::allocate_tensor_memory(bytes);
  }
  void upload(void* to, const void* host, std::size_t bytes) override { copy(to, host, bytes); }
  void download(void* host, const void* from, std::size_t bytes) override {
    copy(host, from, bytes);
  }
  void copy(void* to, const void* from, std::size_t bytes) override {
    if (bytes != 0) std::memcpy(to, from, bytes);
  }
  void clear(void* to, std::size_t bytes) override {
    if (bytes != 0) std::memset(to, 0, bytes);
  }
  void synchronize() override {}

  std::unique_ptr<LoadedCode> load(std::span<const Code> choices,
                                   const Processor& processor) override {
    if (choices.size() != 1) throw Error("the module must have code for one processor");
    check_processor(choices[0], processor);
    auto code = std::make_unique<HostCode>();
    code->processor = &processor;
    code->has_vnni =
        processor.vector_bytes >= 32 &&
        std::ranges::count(processor.features,
                           processor.vector_bytes >= 64 ? "avx512vnni" : "avxvnni") != 0;
    for (const Image& image : choices[0].images) {
      // Load from the cache's file if possible, so that a profiler can find the code.
      const auto in_place = image.cached_at.empty()
                                ? std::nullopt
                                : Library::open(image.cached_at, Library::Lifetime::last_copy);
      code->libraries.push_back(in_place ? *in_place : Library::from_memory(image.bytes.bytes()));
    }
    for (const CompiledKernel& kernel : choices[0].kernels) {
      if (kernel.entries.size() != 1) throw Error("a host kernel must be one function");
      const EntryPoint& entry = kernel.entries[0];
      if (!code->libraries[entry.image].bind(code->functions.emplace_back(), entry.symbol.c_str()))
        throw Error("kernel '" + printable(entry.name) + "' is not a function with C linkage");
    }
    return code;
  }

  int run(const LoadedCode& code, const Call& call) override {
    scratch_.give_back();
    const Prepared prepared = prepare(static_cast<const HostCode&>(code), call);
    if (const auto* product = std::get_if<gemm::Product>(&prepared)) {
      gemm::run(*product, scratch_);
      return 1;
    }
    if (const auto* heads = std::get_if<attention::Attention>(&prepared)) {
      attention::run(*heads, scratch_);
      return 1;
    }
    const auto& kernel = std::get<PreparedKernel>(prepared);
    for (std::size_t phase = 0; phase < kernel.call->tasks.size(); ++phase)
      run_phase(kernel, phase);
    return kernel.call->tasks.empty() ? 0 : 1;
  }

  std::int64_t rows_in_flight(const Tiling& tiling) const override {
    const RowTiles tiles(tiling, threads_);
    // With too few rows, run untiled, so that the threads can split each step by columns.
    return tiles.is_even() && tiles.count() > 1 ? tiles.longest() * tiles.workers() : 0;
  }

  void run_tiled(const LoadedCode& code, const Tiling& tiling, std::span<const TileBuffer> buffers,
                 std::span<const Call> calls, std::span<double> times) override {
    scratch_.give_back();
    steps_.clear();
    for (const Call& call : calls)
      steps_.push_back(prepare(static_cast<const HostCode&>(code), call));
    const RowTiles tiles(tiling, threads_);
    parallel_for(tiles.workers(), tiles.count(), [&](int thread, std::int64_t i) {
      const Span rows = tiles[i];
      const Shift shift{buffers, thread * tiles.longest() - rows.first};
      for (std::size_t step = 0; step < steps_.size(); ++step) {
        const Stopwatch stopwatch;
        std::visit([&](const auto& each) { run_rows(each, thread, rows, shift); }, steps_[step]);
        // The threads finish together, so thread 0's times represent them all.
        if (thread == 0 && !times.empty()) times[step] += stopwatch.milliseconds();
      }
    });
  }

 private:
  // Below both thresholds, waking the other threads costs more than it saves.
  static constexpr std::size_t least_threaded_bytes = 128 << 10;
  static constexpr std::int64_t least_threaded_tasks = 16;
  // The preferred size of a piece of a phase, and the bounds on the number of pieces per thread.
  static constexpr std::int64_t tasks_to_a_piece = 64, least_pieces = 16, most_pieces = 256;

  struct PreparedKernel {
    HostFunction* function;
    const KernelCall* call;
    std::size_t bytes;
    bool is_large;
  };
  using Prepared = std::variant<PreparedKernel, gemm::Product, attention::Attention>;

  /// Rebases a pointer into a tile buffer, so that a kernel that indexes it as the whole tensor
  /// finds the current tile in this thread's part of the buffer. Other pointers are unchanged.
  struct Shift {
    std::span<const TileBuffer> buffers{};
    std::int64_t rows = 0;

    void* operator()(const void* data) const {
      const auto address = reinterpret_cast<std::uintptr_t>(data);
      for (const auto& [start, row_bytes] : buffers) {
        if (address - reinterpret_cast<std::uintptr_t>(start) < row_bytes)
          // NOLINTNEXTLINE(performance-no-int-to-ptr): it lies outside any object
          return reinterpret_cast<void*>(address + rows * row_bytes);
      }
      return const_cast<void*>(data);
    }
  };

  /// One thread's storage. It is kept between launches, so that they allocate nothing.
  struct alignas(64) Worker {
    std::vector<void*> pointers;
    std::shared_ptr<void> scratch;
    std::size_t scratch_bytes = 0;
  };

  Prepared prepare(const HostCode& code, const Call& any) {
    const int width = code.processor->vector_bytes;
    if (const auto* heads = std::get_if<AttentionCall>(&any))
      return attention::prepare(*heads, width, scratch_);
    if (!std::holds_alternative<KernelCall>(any))
      return gemm::prepare(gemm::describe(any, width, code.has_vnni), scratch_);
    const auto& call = std::get<KernelCall>(any);
    std::size_t bytes = 0, local_bytes = 0;
    for (const KernelBuffer& buffer : call.buffers) bytes += buffer.bytes;
    for (const std::int64_t each : call.local_bytes) local_bytes += round_up(each, 64);
    for (Worker& worker : workers_) {
      worker.pointers.reserve(call.buffers.size() + call.local_bytes.size());
      if (local_bytes <= worker.scratch_bytes) continue;
      worker.scratch = allocate(local_bytes);
      worker.scratch_bytes = local_bytes;
    }
    return PreparedKernel{code.functions[call.kernel], &call, bytes,
                          std::cmp_greater_equal(bytes, code.processor->cache_bytes / 4 * 3)};
  }

  void run_rows(const PreparedKernel& kernel, int thread, Span rows, const Shift& shift) {
    call_kernel(kernel, 0, thread, rows, shift);
  }
  void run_rows(gemm::Product product, int thread, Span rows, const Shift& shift) const {
    product.call.a.data = shift(product.call.a.data);
    product.call.c.data = shift(product.call.c.data);
    gemm::run_rows(product, scratch_, thread, rows);
  }
  void run_rows(attention::Attention heads, int thread, Span rows, const Shift& shift) const {
    heads.call.mask.data = shift(heads.call.mask.data);
    heads.call.output = static_cast<float*>(shift(heads.call.output));
    attention::run_rows(heads, scratch_, thread, rows);
  }

  void run_phase(const PreparedKernel& kernel, std::size_t phase) {
    const std::int64_t tasks = kernel.call->tasks[phase];
    const bool worth_threads =
        kernel.bytes >= least_threaded_bytes || tasks >= least_threaded_tasks;
    const int threads = worth_threads ? threads_ : 1;
    // Several pieces per thread balance the load, and let an interrupt be noticed between pieces.
    const std::int64_t each =
        std::clamp(tasks / threads / tasks_to_a_piece, least_pieces, most_pieces);
    const std::int64_t pieces = std::min(tasks, worth_threads ? threads * each : 1);
    const auto edge = [&](std::int64_t i) {
      return tasks / pieces * i + std::min(i, tasks % pieces);
    };
    parallel_for(threads, pieces, [&](int thread, std::int64_t i) {
      call_kernel(kernel, phase, thread, {edge(i), edge(i + 1) - edge(i)}, Shift{{}, 0});
    });
  }

  void call_kernel(const PreparedKernel& kernel, std::size_t phase, int thread, Span tasks,
                   const Shift& shift) {
    const KernelCall& call = *kernel.call;
    std::vector<void*>& pointers = workers_[thread].pointers;
    pointers.clear();
    for (const KernelBuffer& buffer : call.buffers) pointers.push_back(shift(buffer.data));
    auto* next = static_cast<std::byte*>(workers_[thread].scratch.get());
    for (const std::int64_t bytes : call.local_bytes)
      pointers.push_back(std::exchange(next, next + round_up(bytes, 64)));
    kernel.function(static_cast<int>(phase), tasks.first, tasks.end(), pointers.data(),
                    call.sizes.data(), pointers.data() + call.buffers.size(), call.failure,
                    kernel.is_large);
  }

  int threads_;
  Scratch scratch_;
  std::vector<Worker> workers_;
  std::vector<Prepared> steps_;
};

std::shared_ptr<Stream> open_host(const RunOptions& options) {
  return std::make_shared<HostStream>(options.threads > 0 ? options.threads
                                                          : default_thread_count());
}

}  // namespace

constinit const Driver host_driver{"host", "host", open_host};

}  // namespace graft::runtime
