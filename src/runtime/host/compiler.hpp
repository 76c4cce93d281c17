// Builds host kernels with the system's C++ compiler, for this very processor, and loads them.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/cache/kernel_images.hpp"
#include "runtime/system/library.hpp"

namespace graft::runtime {

/// A loaded function. Its module stays loaded for as long as any kernel of it exists.
class HostKernel {
 public:
  HostKernel(Library module, void* address) : module_(std::move(module)), address_(address) {}

  /// `kernel.as<void(float*, long)>()(data, size)`.
  template <class Function>
  Function* as() const {
    return reinterpret_cast<Function*>(address_);
  }

 private:
  Library module_;
  void* address_;
};

struct HostCompilerOptions {
  std::string cache_dir{};  ///< Empty for the default: see `DiskCache`.
  std::string compiler{};   ///< Empty for GRAFT_CXX, else the first of c++, g++ and clang++.
  int jobs = 0;             ///< Compilers that may run at once; 0 for one on each core.
};

struct HostKernels {
  std::vector<HostKernel> kernels;  ///< One for each source, in order.
  int compilations = 0;             ///< Distinct kernels that were not found in the cache.
};

/// The source is C++20, built without contraction, errno or floating-point traps. It may call the
/// C library and libm. Throws `Error` if there is no compiler, or with the compiler's message.
HostKernels compile_host_kernels(std::string_view prelude, std::span<const KernelSource> kernels,
                                 const HostCompilerOptions& options = {});

}  // namespace graft::runtime
