#include "runtime/cache/kernel_images.hpp"

#include <algorithm>
#include <future>
#include <graft/runtime/error.hpp>
#include <map>
#include <optional>

namespace graft::runtime {
namespace {

/// Less source than this builds in about the time that another compiler takes to start.
constexpr std::size_t least_batch_bytes = 2000;

struct DistinctKernel {
  std::string key;
  std::string symbol;
  std::string text;  ///< With `symbol` for its name.
  std::size_t image = 0;
};

using Batch = std::vector<DistinctKernel*>;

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

/// Batches of about equal length: the longest kernel left goes to the shortest batch.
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

/// Adds to `images` those that the cache has for `kernels`, and returns the kernels without one.
Batch find_images(const DiskCache& cache, std::vector<DistinctKernel>& kernels,
                  std::vector<KernelImages::Image>& images) {
  Batch missing;
  for (DistinctKernel& kernel : kernels) {
    if (const std::optional<std::string> key = cache.find(kernel.key)) {
      kernel.image = std::ranges::find(images, *key, &KernelImages::Image::key) - images.begin();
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

}  // namespace

KernelImages find_or_build(const DiskCache& cache, const Toolchain& toolchain,
                           std::string_view prelude, std::span<const KernelSource> kernels) {
  const std::string environment = digest({toolchain.identity, prelude});
  std::vector<DistinctKernel> distinct;
  std::map<std::string, std::size_t> by_key;
  std::vector<std::size_t> positions;
  for (const KernelSource& source : kernels) {
    DistinctKernel kernel = name_by_contents(environment, source);
    const auto [at, is_new] = by_key.emplace(kernel.key, distinct.size());
    if (is_new) distinct.push_back(std::move(kernel));
    positions.push_back(at->second);
  }

  KernelImages result;
  const Batch missing = find_images(cache, distinct, result.images);
  result.compilations = static_cast<int>(missing.size());

  const auto build = [&](const Batch& batch) {
    std::string source(prelude);
    for (const DistinctKernel* kernel : batch) source += "\n" + kernel->text;
    KernelImages::Image image{digest({environment, source}), toolchain.build(source)};
    cache.store(image.key, image.bytes);
    for (const DistinctKernel* kernel : batch) cache.store(kernel->key, image.key);
    return image;
  };
  const std::vector<Batch> batches = divide(missing, toolchain.jobs);
  std::vector<std::future<KernelImages::Image>> builds;
  for (const Batch& batch : batches) {
    const std::launch policy = builds.empty() ? std::launch::deferred : std::launch::async;
    builds.push_back(std::async(policy, build, std::cref(batch)));
  }
  for (std::size_t i = 0; i < batches.size(); ++i) {
    for (DistinctKernel* kernel : batches[i]) kernel->image = result.images.size();
    result.images.push_back(builds[i].get());
  }
  if (!batches.empty()) cache.trim();

  for (const std::size_t position : positions) {
    result.kernels.push_back({distinct[position].image, distinct[position].symbol});
  }
  return result;
}

}  // namespace graft::runtime
