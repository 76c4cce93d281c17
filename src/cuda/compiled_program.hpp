// The output of NVRTC for some kernels.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>

namespace graft::cuda {

struct KernelResources {
  int registers = 0;
  int stack_bytes = 0;
  int spill_bytes = 0;  ///< Spill stores plus spill loads.
};

struct CompiledProgram {
  std::string ptx;
  std::string cubin;  ///< Empty for a `compute_` architecture.
  std::string log;

  /// Returns the resources that the assembler reported for a kernel, or zeros if there is no CUBIN.
  KernelResources resources(std::string_view symbol) const;

  /// Returns the number of parameters of each kernel, keyed by symbol.
  std::map<std::string, std::size_t> parameter_counts() const;

  /// `pack` serialises the program for the cache and for modules, and `unpack` reverses that.
  std::string pack() const;
  static CompiledProgram unpack(std::string_view bytes);
};

/// Returns the compute capability in an architecture's name: 90 for `sm_90` and for `compute_90`.
int capability_of(std::string_view architecture);

}  // namespace graft::cuda
