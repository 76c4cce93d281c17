// What a device offers, as plain data. Schedules read it; nothing here touches a device.
#pragma once

#include <cstdint>

namespace graft {

/// The defaults are a plain processor, and for CUDA an H100. `host_target()` describes this
/// machine.
struct Target {
  enum class Kind : std::uint8_t { host, cuda };
  Kind kind = Kind::host;

  // Host.
  int vector_bytes = 16;
  std::int64_t cache_bytes = std::int64_t{16} << 20;  ///< The last level.

  // CUDA.
  int architecture = 90;  ///< 90 stands for sm_90.
  int multiprocessors = 132;
  bool has_matmul_library = true;  ///< Without cuBLAS, matmuls are generated kernels.
};

}  // namespace graft
