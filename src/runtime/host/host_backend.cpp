#include <unistd.h>

#include <cstring>
#include <variant>

#include "codegen/host_source.hpp"
#include "runtime/backend.hpp"
#include "runtime/host/compiler.hpp"
#include "runtime/host/gemm/products.hpp"
#include "runtime/host/threads.hpp"
#include "runtime/stopwatch.hpp"
#include "runtime/system/cores.hpp"
#include "runtime/system/file.hpp"

namespace graft::runtime {
namespace {

class HostBackend final : public Backend {
 public:
  explicit HostBackend(const CompileOptions& options)
      : threads_(options.threads > 0 ? options.threads : default_thread_count()),
        cache_dir_(options.cache_dir),
        products_(threads_, host_target().vector_bytes),
        workers_(threads_) {}

  Target target() const override { return host_target(); }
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

  int load(std::span<const loop::Func* const> kernels) override {
    functions_.assign(kernels.begin(), kernels.end());
    std::vector<KernelSource> sources;
    sources.reserve(kernels.size());
    for (const loop::Func* func : kernels)
      sources.push_back({func->name, codegen::host_source(*func)});
    loaded_ = compile_host_kernels(codegen::host_prelude(), sources, {.cache_dir = cache_dir_});
    return loaded_.compilations;
  }

  int launch(std::size_t kernel, std::span<const KernelBuffer> buffers,
             std::span<const std::int64_t> sizes, int* error) override {
    if (chain_ == nullptr) pointers_.clear();
    Launch launch{kernel, sizes, error, pointers_.size()};
    std::size_t bytes = 0;
    for (const KernelBuffer& buffer : buffers) {
      pointers_.push_back(buffer.data);
      bytes += buffer.bytes;
    }
    launch.is_large = bytes >= least_streamed_bytes_;
    reserve_locals(launch);
    if (chain_ != nullptr) return links_.emplace_back(launch), 1;

    const loop::Func& func = *functions_[kernel];
    for (std::size_t phase = 0; phase < func.body.size(); ++phase) {
      const std::int64_t tasks = func.evaluate(func.body[phase].as<loop::For>()->extent, sizes);
      const bool worth_threads = bytes >= least_threaded_bytes || tasks >= least_threaded_tasks;
      const int threads = worth_threads ? threads_ : 1;
      // Several pieces to a thread even out their speeds, and let an interrupt be noticed.
      const std::int64_t each =
          std::clamp(tasks / threads / tasks_to_a_piece, least_pieces, most_pieces);
      const std::int64_t pieces = std::min(tasks, worth_threads ? threads * each : 1);
      const auto edge = [&](std::int64_t i) {
        return tasks / pieces * i + std::min(i, tasks % pieces);
      };
      parallel_for(threads, pieces, [&](int thread, std::int64_t i) {
        call(launch, &pointers_[launch.pointers], phase, thread, {edge(i), edge(i + 1) - edge(i)});
      });
    }
    return 1;
  }

  int matmul(const MatmulCall& call) override { return multiply(products_.prepare(call)), 1; }
  void convolve(const ConvCall& call) override { multiply(products_.prepare(call)); }
  bool lay_out(const MatmulCall& call) override {
    return products_.prepare(call).panels != nullptr;
  }
  bool lay_out(const ConvCall& call) override { return products_.prepare(call).panels != nullptr; }

  int chain_workers() const override { return threads_; }

  void run_chain(const ChainCall& chain, FunctionRef<void()> steps) override {
    chain_ = &chain;
    pointers_.clear();
    const std::unique_ptr<HostBackend, void (*)(HostBackend*)> ending(
        this, [](HostBackend* self) { self->end_chain(); });
    steps();
    parallel_for(chain.blocks.workers(), chain.blocks.count(), [&](int thread, std::int64_t i) {
      const Span rows = chain.blocks[i];
      for (std::size_t step = 0; step < links_.size(); ++step) {
        const Stopwatch stopwatch;
        std::visit([&](const auto& link) { this->run_link(link, thread, rows); }, links_[step]);
        // The threads end together, so the shares of one are those of all.
        if (thread == 0 && !chain.step_ms.empty()) chain.step_ms[step] += stopwatch.milliseconds();
      }
    });
  }

 private:
  // Below both, waking the other threads takes longer than they save.
  static constexpr std::size_t least_threaded_bytes = 128 << 10;
  static constexpr std::int64_t least_threaded_tasks = 16;
  static constexpr std::int64_t tasks_to_a_piece = 64, least_pieces = 16, most_pieces = 256;

  struct Launch {
    std::size_t kernel;
    std::span<const std::int64_t> sizes;
    int* error;
    std::size_t pointers;  // where its buffers start in `pointers_`
    bool is_large = false;
  };

  /// What one thread keeps between launches, which therefore allocate nothing.
  struct alignas(64) Worker {
    std::vector<void*> pointers, locals;
    std::shared_ptr<void> scratch;
    std::size_t scratch_bytes = 0;
  };

  std::size_t room_for(loop::Expr local, const Launch& launch) const {
    const std::int64_t count = functions_[launch.kernel]->evaluate(local.extent(), launch.sizes);
    return round_up(count * static_cast<std::int64_t>(size_of(local.type().element)), 64);
  }

  void reserve_locals(const Launch& launch) {
    const loop::Func& func = *functions_[launch.kernel];
    std::size_t bytes = 0;
    for (const loop::Expr local : func.locals) bytes += room_for(local, launch);
    for (Worker& worker : workers_) {
      worker.locals.reserve(func.locals.size());
      worker.pointers.reserve(func.buffers.size());
      if (bytes <= worker.scratch_bytes) continue;
      worker.scratch = allocate(bytes);
      worker.scratch_bytes = bytes;
    }
  }

  void call(const Launch& launch, void* const* buffers, std::size_t phase, int thread, Span tasks) {
    Worker& worker = workers_[thread];
    worker.locals.clear();
    auto* next = static_cast<std::byte*>(worker.scratch.get());
    for (const loop::Expr local : functions_[launch.kernel]->locals)
      worker.locals.push_back(std::exchange(next, next + room_for(local, launch)));
    loaded_.kernels[launch.kernel].as<codegen::HostFunction>()(
        static_cast<int>(phase), tasks.first, tasks.end(), buffers, launch.sizes.data(),
        worker.locals.data(), launch.error, launch.is_large);
  }

  void multiply(const gemm::Product& product) {
    if (chain_ != nullptr) return void(links_.emplace_back(product));
    products_.run(product);
    products_.forget_prepared();
  }

  /// Where a tensor would have to start for `rows` of it to fall into this thread's block.
  void* placed(void* data, int thread, Span rows) const {
    const auto address = reinterpret_cast<std::uintptr_t>(data);
    for (const auto& [start, row_bytes] : chain_->passed) {
      if (address - reinterpret_cast<std::uintptr_t>(start) >= row_bytes) continue;
      // NOLINTNEXTLINE(performance-no-int-to-ptr): it lies outside any object
      return reinterpret_cast<void*>(address +
                                     (thread * chain_->blocks.longest() - rows.first) * row_bytes);
    }
    return data;
  }

  void run_link(const Launch& launch, int thread, Span rows) {
    std::vector<void*>& pointers = workers_[thread].pointers;
    pointers.clear();
    for (std::size_t i = 0; i < functions_[launch.kernel]->buffers.size(); ++i)
      pointers.push_back(placed(pointers_[launch.pointers + i], thread, rows));
    call(launch, pointers.data(), 0, thread, rows);
  }

  void run_link(gemm::Product product, int thread, Span rows) const {
    product.call.a.data = placed(product.call.a.data, thread, rows);
    product.call.c.data = placed(product.call.c.data, thread, rows);
    products_.run_rows(product, thread, rows);
  }

  void end_chain() {
    chain_ = nullptr;
    links_.clear();
    products_.forget_prepared();
  }

  int threads_;
  std::string cache_dir_;
  std::size_t least_streamed_bytes_ = host_target().cache_bytes / 4 * 3;
  gemm::Products products_;
  std::vector<Worker> workers_;
  std::vector<const loop::Func*> functions_;
  HostKernels loaded_;

  std::vector<void*> pointers_;
  const ChainCall* chain_ = nullptr;  // While it is set, steps are only noted.
  std::vector<std::variant<Launch, gemm::Product>> links_;
};

}  // namespace

std::unique_ptr<Backend> open_host_backend(const CompileOptions& options) {
  return std::make_unique<HostBackend>(options);
}

}  // namespace graft::runtime

graft::Target graft::host_target() {
  Target target{.kind = Target::Kind::host};
#if defined(__x86_64__)
  target.vector_bytes = __builtin_cpu_supports("avx512f") ? 64
                        : __builtin_cpu_supports("avx2")  ? 32
                                                          : 16;
#endif
  // Any width runs on any processor, so this can try another machine's schedules.
  const std::string bytes_wanted = runtime::environment("GRAFT_VECTOR_BYTES");
  if (bytes_wanted == "16" || bytes_wanted == "32" || bytes_wanted == "64")
    target.vector_bytes = std::stoi(bytes_wanted);
#ifdef _SC_LEVEL3_CACHE_SIZE
  // A large server reports the caches of all its dies, of which one thread has the use of one.
  if (const long bytes = sysconf(_SC_LEVEL3_CACHE_SIZE); bytes > 0)
    target.cache_bytes = std::min(bytes, 32L << 20);
#endif
  return target;
}
