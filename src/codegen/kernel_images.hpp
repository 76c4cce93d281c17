// From kernel sources to compiled images, by way of the disk cache. All targets share this.
//
// Starting a compiler costs more than a small kernel does, so kernels are built in batches. The
// cache holds each batch's image, and for each kernel the key of an image that has it: a model
// that shares some kernels with an earlier one builds only the others.
#pragma once

#include <graft/codegen/generator.hpp>

#include "codegen/disk_cache.hpp"

namespace graft::codegen {

/// Whether an image will do that also has kernels of other models.
enum class Sharing : std::uint8_t { allowed, none };

/// Each of `kernels` is the functions of one loop function. `prelude` goes before those of each
/// batch. Adds to `compilations` the distinct functions that were not found in the cache.
runtime::Code find_or_build(const DiskCache& cache, const Toolchain& toolchain,
                            std::string_view prelude,
                            std::span<const std::vector<KernelSource>> kernels, Sharing sharing,
                            int& compilations);

}  // namespace graft::codegen
