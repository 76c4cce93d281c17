#include <unistd.h>

#include <cstring>

#include "codegen/host_source.hpp"
#include "runtime/backend.hpp"
#include "runtime/host/compiler.hpp"
#include "runtime/host/onednn.hpp"
#include "runtime/host/threads.hpp"
#include "runtime/system/file.hpp"
#include "runtime/system/process.hpp"

namespace graft::runtime {
namespace {

class HostBackend final : public Backend {
 public:
  explicit HostBackend(const CompileOptions& options)
      : threads_(options.threads > 0 ? options.threads : available_cores()),
        cache_dir_(options.cache_dir),
        onednn_(OneDnn::open()) {}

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
    const loop::Func& func = *functions_[kernel];
    std::size_t bytes = 0;
    pointers_.clear();
    for (const KernelBuffer& buffer : buffers) {
      pointers_.push_back(buffer.data);
      bytes += buffer.bytes;
    }
    place_locals(func, sizes);

    auto* const function = loaded_.kernels[kernel].as<codegen::HostFunction>();
    for (std::size_t phase = 0; phase < func.body.size(); ++phase) {
      const std::int64_t tasks = func.evaluate(func.body[phase].as<loop::For>()->extent, sizes);
      const bool worth_threads = bytes >= least_threaded_bytes || tasks >= least_threaded_tasks;
      parallel_for(worth_threads ? threads_ : 1, tasks,
                   [&](int thread, std::int64_t first, std::int64_t last) {
                     function(static_cast<int>(phase), first, last, pointers_.data(), sizes.data(),
                              locals_.data() + thread * func.locals.size(), error);
                   });
    }
    return 1;
  }

  int matmul(const MatmulCall& call) override {
    const LibraryThreads library_threads(threads_);
    onednn_->matmul(call, threads_);
    return 1;
  }

  void convolve(const ConvCall& call) override {
    const LibraryThreads library_threads(threads_);
    onednn_->convolutions()->run(call);
  }

 private:
  // Below both, waking the other threads takes longer than they save.
  static constexpr std::size_t least_threaded_bytes = 128 << 10;
  static constexpr std::int64_t least_threaded_tasks = 16;

  void place_locals(const loop::Func& func, std::span<const std::int64_t> sizes) {
    const auto room = [&](loop::Expr local) {
      return (static_cast<std::size_t>(func.evaluate(local.extent(), sizes)) *
                  size_of(local.type().element) +
              63) /
             64 * 64;
    };
    std::size_t bytes = 0;
    for (const loop::Expr local : func.locals) bytes += room(local) * threads_;
    if (bytes > scratch_bytes_) {
      scratch_ = allocate(bytes);
      scratch_bytes_ = bytes;
    }
    locals_.clear();
    auto* next = static_cast<std::byte*>(scratch_.get());
    for (int thread = 0; thread < threads_; ++thread) {
      for (const loop::Expr local : func.locals)
        locals_.push_back(std::exchange(next, next + room(local)));
    }
  }

  int threads_;
  std::string cache_dir_;
  std::optional<OneDnn> onednn_;
  std::vector<const loop::Func*> functions_;
  HostKernels loaded_;

  // Kept between launches, which therefore allocate nothing.
  std::vector<void*> pointers_, locals_;
  std::shared_ptr<void> scratch_;
  std::size_t scratch_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Backend> open_host_backend(const CompileOptions& options) {
  return std::make_unique<HostBackend>(options);
}

}  // namespace graft::runtime

graft::Target graft::host_target() {
  const auto onednn = runtime::OneDnn::open();
  Target target{.kind = Target::Kind::host,
                .has_matmul_library = onednn.has_value(),
                .has_conv_library = onednn && onednn->convolutions() != nullptr};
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
