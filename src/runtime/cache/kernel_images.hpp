// From kernel sources to compiled images, by way of the disk cache. The host and CUDA share this.
//
// Starting a compiler costs more than a small kernel does, so kernels are built in batches. The
// cache holds each batch's image, and for each kernel the key of an image that has it: a model
// that shares some kernels with an earlier one builds only the others.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/cache/disk_cache.hpp"

namespace graft::runtime {

/// One `extern "C"` function. Kernels that differ only in their names are the same kernel.
struct KernelSource {
  std::string name;
  /// The first `name(` in it is the function's head. It defines nothing else at namespace scope.
  std::string text;
};

struct Toolchain {
  /// All that an image depends on besides its source: compiler, version, options, processor.
  std::string identity;
  /// Source to image. Throws `Error`. It is called from up to `jobs` threads at once.
  std::function<std::string(const std::string& source)> build;
  int jobs = 1;
};

struct KernelImages {
  struct Image {
    std::string key;  ///< In the cache.
    std::string bytes;
  };
  struct Place {
    std::size_t image;
    std::string symbol;
  };
  std::vector<Image> images;
  std::vector<Place> kernels;  ///< One for each source, in order.
  int compilations = 0;        ///< Distinct kernels that were not found in the cache.
};

/// `prelude` goes before the kernels of each batch.
KernelImages find_or_build(const DiskCache& cache, const Toolchain& toolchain,
                           std::string_view prelude, std::span<const KernelSource> kernels);

}  // namespace graft::runtime
