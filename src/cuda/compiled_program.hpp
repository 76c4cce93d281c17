// What NVRTC makes of some kernels.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>

namespace graft::cuda {

struct KernelResources {
  int registers = 0;
  int stack_bytes = 0;
  int spill_bytes = 0;  ///< Stored and loaded.
};

struct CompiledProgram {
  std::string ptx;
  std::string cubin;  ///< Empty for a `compute_` architecture.
  std::string log;

  /// What the assembler reported for a kernel; zeros if there is no CUBIN.
  KernelResources resources(std::string_view symbol) const;

  /// How many parameters each kernel has, by its symbol.
  std::map<std::string, std::size_t> parameter_counts() const;

  /// As one string, for the cache and for modules, and back.
  std::string pack() const;
  static CompiledProgram unpack(std::string_view bytes);
};

/// 90 for `sm_90` and for `compute_90`.
int capability_of(std::string_view architecture);

}  // namespace graft::cuda
