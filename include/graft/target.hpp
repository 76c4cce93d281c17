// What a device offers, as plain data. Schedules read it; nothing here touches a device.
#pragma once

#include <cstdint>

namespace graft {

struct Target {
  enum class Kind : std::uint8_t { host, cuda };
  Kind kind = Kind::host;

  /// A library multiplies matrices: of f32 on the host, of any float on CUDA.
  bool has_matmul_library = true;
  /// A library does f32 convolutions.
  bool has_conv_library = false;

  // Host.
  int vector_bytes = 16;
  std::int64_t cache_bytes = std::int64_t{16} << 20;  ///< The last level.

  // CUDA.
  int architecture = 90;  ///< 90 stands for sm_90.
  int multiprocessors = 132;
};

}  // namespace graft
