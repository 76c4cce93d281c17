// Compiles CUDA source to PTX and machine code with NVRTC. This needs the toolkit, but no GPU.
#pragma once

#include <graft/codegen/generator.hpp>

#include "cuda/api.hpp"
#include "cuda/compiled_program.hpp"

namespace graft::cuda {

// X(name, parameters...). Each returns an nvrtcResult, which is 0 for success.
#define GRAFT_NVRTC_FUNCTIONS(X)                                                    \
  X(nvrtcVersion, int*, int*)                                                       \
  X(nvrtcGetNumSupportedArchs, int*)                                                \
  X(nvrtcGetSupportedArchs, int*)                                                   \
  X(nvrtcCreateProgram, Handle*, const char*, const char*, int, const char* const*, \
    const char* const*)                                                             \
  X(nvrtcDestroyProgram, Handle*)                                                   \
  X(nvrtcCompileProgram, Handle, int, const char* const*)                           \
  X(nvrtcGetProgramLogSize, Handle, std::size_t*)                                   \
  X(nvrtcGetProgramLog, Handle, char*)                                              \
  X(nvrtcGetPTXSize, Handle, std::size_t*)                                          \
  X(nvrtcGetPTX, Handle, char*)                                                     \
  X(nvrtcGetCUBINSize, Handle, std::size_t*)                                        \
  X(nvrtcGetCUBIN, Handle, char*)

class Nvrtc {
 public:
  /// Throws `Error` if the toolkit is not installed.
  Nvrtc();

  /// Compiles for `architecture`, such as `sm_90` or `compute_80`. Multiplies and adds are not
  /// contracted into FMAs. Throws `Error` with the compiler's message.
  CompiledProgram compile(const std::string& source, const std::string& architecture) const;

  /// Returns the architecture to compile for, given a compute capability (90 for 9.0). That is the
  /// GPU's own, or PTX for the driver to finish if the GPU is newer than the toolkit.
  std::string architecture_for(int capability) const;

  const std::string& version() const { return version_; }

  /// Returns a toolchain whose images are packed `CompiledProgram`s.
  Toolchain toolchain(const std::string& architecture) const;

 private:
#define GRAFT_ENTRY(name, ...) int (*name)(__VA_ARGS__) = nullptr;
  GRAFT_NVRTC_FUNCTIONS(GRAFT_ENTRY)
#undef GRAFT_ENTRY

  std::string version_;
  std::vector<const char*> options_;
  std::vector<int> capabilities_;  ///< Ascending.
};

}  // namespace graft::cuda
