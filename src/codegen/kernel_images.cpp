// Looks kernels up in the cache, and compiles the missing ones in parallel batches.
#include "codegen/kernel_images.hpp"

#include <algorithm>
#include <future>
#include <graft/runtime/error.hpp>
#include <map>
#include <numeric>
#include <optional>
#include <ranges>

namespace graft::codegen {
namespace {

/// A batch smaller than this compiles in about the time that another compiler takes to start.
constexpr std::size_t least_batch_bytes = 2000;

struct DistinctKernel {
  std::string key;
  std::string symbol;
  std::string text;  ///< The source, with the function renamed to `symbol`.
  std::size_t image = 0;
};

struct CachedImage {
  std::string key;
  std::string bytes;
  bool is_in_cache = true, is_new = false;
};

using Batch = std::vector<DistinctKernel*>;

/// Renames a kernel after a hash of its source, so that equal kernels get the same symbol.
DistinctKernel name_by_contents(std::string_view environment, const KernelSource& kernel) {
  const std::size_t head = kernel.text.find(kernel.name + "(");
  if (kernel.name.empty() || head == std::string::npos) {
    throw Error("the source of kernel '" + kernel.name + "' does not define it");
  }
  const std::string before = kernel.text.substr(0, head);
  const std::string after = kernel.text.substr(head + kernel.name.size());
  const std::string key = digest({environment, before, after});
  const std::string symbol = "graft_" + key;
  return {key, symbol, before + symbol + after};
}

/// Divides the kernels into batches of about equal source length, by repeatedly giving the longest
/// remaining kernel to the shortest batch.
std::vector<Batch> divide(Batch kernels, int jobs) {
  if (kernels.empty()) return {};
  std::ranges::sort(kernels, std::greater{}, [](auto* k) { return std::pair(k->text.size(), k); });
  std::size_t total = 0;
  for (const DistinctKernel* kernel : kernels) total += kernel->text.size();
  const std::size_t count = std::min(
      {static_cast<std::size_t>(std::max(jobs, 1)), kernels.size(), total / least_batch_bytes + 1});
  std::vector<Batch> batches(count);
  std::vector<std::size_t> lengths(count);
  for (DistinctKernel* kernel : kernels) {
    const auto shortest = std::ranges::min_element(lengths);
    *shortest += kernel->text.size();
    batches[shortest - lengths.begin()].push_back(kernel);
  }
  return batches;
}

/// Adds the cached images of `kernels` to `images`, and returns the kernels that have none.
Batch find_images(const DiskCache& cache, std::vector<DistinctKernel>& kernels,
                  std::vector<CachedImage>& images) {
  Batch missing;
  for (DistinctKernel& kernel : kernels) {
    if (const std::optional<std::string> key = cache.find(kernel.key)) {
      kernel.image = std::ranges::find(images, *key, &CachedImage::key) - images.begin();
      if (kernel.image < images.size()) continue;
      if (std::optional<std::string> bytes = cache.find(*key)) {
        images.push_back({*key, std::move(*bytes)});
        continue;
      }
    }
    missing.push_back(&kernel);
  }
  return missing;
}

/// Finds the toolchain's compiler. If there is none, returns a stand-in with the version of the
/// last one found, which matches cached kernels but throws if it has to build.
Compiler find_compiler(const DiskCache& cache, const Toolchain& toolchain) {
  const std::string key = digest({"compiler", toolchain.architecture, toolchain.settings});
  const std::optional<std::string> last = cache.find(key);
  try {
    Compiler compiler = toolchain.find_compiler();
    if (last != compiler.version) cache.store(key, compiler.version);
    return compiler;
  } catch (const Error& error) {
    if (!last) throw;
    return {*last, [why = std::string(error.what())](const std::string&) -> std::string {
              throw Error(why);
            }};
  }
}

/// Builds and caches the `missing` kernels. Returns how many were compiled.
int build_images(const DiskCache& cache, const Compiler& compiler, int jobs,
                 std::string_view environment, std::string_view prelude, const Batch& missing,
                 std::vector<CachedImage>& images) {
  const auto build = [&](const Batch& batch) {
    std::string source(prelude);
    for (const DistinctKernel* kernel : batch) source += "\n" + kernel->text;
    const std::string key = digest({environment, source});
    if (std::optional<std::string> bytes = cache.find(key))
      return CachedImage{key, std::move(*bytes)};
    CachedImage image{key, compiler.build(source)};
    image.is_new = true;
    cache.store(image.key, image.bytes);
    // The store may have failed, and left a damaged entry there.
    image.is_in_cache = cache.find(image.key).has_value();
    for (const DistinctKernel* kernel : batch) cache.store(kernel->key, image.key);
    return image;
  };
  const std::vector<Batch> batches = divide(missing, jobs);
  std::vector<std::future<CachedImage>> builds;
  for (const Batch& batch : batches) {
    const std::launch policy = builds.empty() ? std::launch::deferred : std::launch::async;
    builds.push_back(std::async(policy, build, std::cref(batch)));
  }
  int compiled = 0;
  for (std::size_t i = 0; i < batches.size(); ++i) {
    for (DistinctKernel* kernel : batches[i]) kernel->image = images.size();
    if (images.emplace_back(builds[i].get()).is_new)
      compiled += static_cast<int>(batches[i].size());
  }
  if (compiled != 0) cache.trim();
  return compiled;
}

}  // namespace

runtime::Code find_or_build(const DiskCache& cache, const Toolchain& toolchain,
                            std::string_view prelude,
                            std::span<const std::vector<KernelSource>> kernels, Sharing sharing,
                            int& compilations) {
  runtime::Code code{toolchain.architecture};
  if (kernels.empty()) return code;
  const Compiler compiler = find_compiler(cache, toolchain);
  const std::string environment =
      digest({toolchain.architecture, toolchain.settings, compiler.version, prelude});
  std::vector<DistinctKernel> distinct;
  std::map<std::string, std::size_t> by_key;
  std::vector<std::size_t> positions;
  for (const KernelSource& source : std::views::join(kernels)) {
    DistinctKernel kernel = name_by_contents(environment, source);
    const auto [at, is_new] = by_key.emplace(kernel.key, distinct.size());
    if (is_new) distinct.push_back(std::move(kernel));
    positions.push_back(at->second);
  }

  std::vector<CachedImage> images;
  Batch missing(distinct.size());
  std::iota(missing.begin(), missing.end(), distinct.data());
  if (sharing == Sharing::allowed) missing = find_images(cache, distinct, images);
  compilations +=
      build_images(cache, compiler, toolchain.jobs, environment, prelude, missing, images);

  for (const CachedImage& image : images) {
    code.images.push_back({Buffer::copy(std::as_bytes(std::span(image.bytes))),
                           image.is_in_cache ? cache.path(image.key) : ""});
  }
  auto position = positions.begin();
  for (const std::vector<KernelSource>& sources : kernels) {
    runtime::CompiledKernel& compiled = code.kernels.emplace_back();
    for (const KernelSource& source : sources) {
      const DistinctKernel& kernel = distinct[*position++];
      compiled.entries.push_back({source.name, static_cast<std::uint32_t>(kernel.image),
                                  kernel.symbol, source.threads, source.arguments});
    }
  }
  return code;
}

}  // namespace graft::codegen
