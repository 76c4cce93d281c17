// Describes the device that a program is compiled for. docs/targets.md shows how to add a kind of
// your own.
#pragma once

#include <algorithm>
#include <cstdint>
#include <graft/support/precompiled.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace graft {

struct CodeGenerator;
namespace loop {
struct NamedPass;
}  // namespace loop

/// A kind of device, with the parameters that schedules depend on. The defaults describe a baseline
/// CPU and, for CUDA, an H100. `host_target()` describes this machine.
struct Target {
  /// A family of devices. Passes test its capabilities, and never which family it is.
  struct Kind {
    std::string_view name;
    /// Returns the passes that lower a kernel from Spaces to loops that the generator can emit.
    std::vector<loop::NamedPass> (*loop_passes)(const Target&) = nullptr;
    /// The emitter, the compiler and the loader. Passes do not need it.
    const CodeGenerator* generator = nullptr;

    // The library routines that the loader provides. Any other product becomes a generated kernel.
    bool has_matmul = false;            ///< Matmuls of f32 and f64.
    bool has_half_matmul = false;       ///< Matmuls of f16 and bf16.
    bool has_matmul_bias = false;       ///< A matmul can add a bias vector to each row.
    bool has_convolution = false;       ///< Channels-last (NHWC) convolutions.
    bool has_integer_products = false;  ///< Matmuls and convolutions of 8-bit integers.
    bool has_attention = false;
    /// The routines take constant weights prepacked in their own layout. A matmul's weights may
    /// also stay in their stored type.
    bool packs_weights = false;
    /// The runtime can run a product and its epilogue tile by tile, while each tile is in cache.
    bool runs_tiles = false;
    /// A task computes on SIMD vectors of `vector_bytes`.
    bool has_simd = false;
    /// Threads work in warps and blocks, as in CUDA. Scans, sorts, scatters, convolutions and
    /// attention then get dedicated GPU kernels.
    bool has_warps = false;

    static const Kind host, cuda;
  };
  Kind kind = Kind::host;

  // Parameters of a CPU.
  int vector_bytes = 16;
  std::int64_t cache_bytes = std::int64_t{16} << 20;  ///< The size of the last-level cache.
  /// Instruction set extensions beyond the baseline, by GCC's names, such as `avx2`.
  std::vector<std::string> features{};

  // Parameters of a GPU.
  std::vector<int> architectures{90};  ///< 90 stands for sm_90. A module has code for each.
  int multiprocessors = 132;

  bool has(std::string_view feature) const { return std::ranges::count(features, feature) != 0; }
  /// Whether the matmul routine can multiply bf16 operands into an f32 result.
  bool has_bf16_dot_products() const {
    return kind.has_matmul && vector_bytes >= 64 && has("avx512bf16");
  }
  /// Whether it is a GPU whose `architectures` are all sm_80 or later.
  bool has_tensor_cores() const {
    return kind.has_warps &&
           std::ranges::all_of(architectures, [](int each) { return each >= 80; });
  }
  /// Returns the size of the widest vector registers that `features` provide. `vector_bytes` may
  /// differ from it, at some cost in speed.
  int widest_vector_bytes() const {
    if (!has("avx2") || !has("fma")) return 16;
    return has("avx512f") && has("avx512bw") ? 64 : 32;
  }
};

}  // namespace graft
