// Turns kernel sources into compiled images, through the disk cache. All targets share this.
//
// Starting a compiler costs more than a small kernel does, so kernels are built in batches. The
// cache holds each batch's image, and for each kernel the key of an image that contains it. A model
// that shares some kernels with an earlier one therefore builds only the others.
#pragma once

#include <graft/codegen/generator.hpp>

#include "codegen/disk_cache.hpp"

namespace graft::codegen {

/// Says whether a cached image may be used that also holds kernels of other models.
enum class Sharing : std::uint8_t { allowed, none };

/// Returns the compiled code of `kernels`, each element of which lists the functions emitted for
/// one loop function. `prelude` is prepended to each batch. Adds to `compilations` the number of
/// distinct functions that were not found in the cache.
runtime::Code find_or_build(const DiskCache& cache, const Toolchain& toolchain,
                            std::string_view prelude,
                            std::span<const std::vector<KernelSource>> kernels, Sharing sharing,
                            int& compilations);

}  // namespace graft::codegen
