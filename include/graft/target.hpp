// What a program is compiled for. docs/targets.md shows how to add a kind of your own.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// The stock targets and the pipeline's stages are defined in headers, and take a minute to compile.
// With GRAFT_COMPILED_STAGES, which linking `graft::runtime` defines, they come from a library.
#ifdef GRAFT_COMPILED_STAGES
#define GRAFT_STAGE
#else
#define GRAFT_STAGE inline
#endif

namespace graft {

struct CodeGenerator;
namespace loop {
struct NamedPass;
}  // namespace loop

/// The defaults are a plain processor, and for CUDA an H100. `host_target()` describes this
/// machine.
struct Target {
  /// A family of devices. Passes ask what it has, and never which one it is.
  struct Kind {
    std::string_view name;
    /// What takes a kernel from its Spaces to loops that the generator can spell.
    std::vector<loop::NamedPass> (*loop_passes)(const Target&) = nullptr;
    /// The emitter, the compiler and the loader. Passes do not need it.
    const CodeGenerator* generator = nullptr;

    // What the loader has routines for. Any other product becomes a generated kernel.
    bool has_matmul = false;            ///< Of f32 and f64.
    bool has_half_matmul = false;       ///< Of f16 and bf16.
    bool has_matmul_bias = false;       ///< A matmul can add a row to each row.
    bool has_convolution = false;       ///< With the channels last.
    bool has_integer_products = false;  ///< Those two of 8-bit integers.
    bool has_attention = false;
    /// Its routines take constant weights in a layout of their own, and a matmul's in their stored
    /// type.
    bool packs_weights = false;
    /// It can take a tile of rows through a product and its epilogue while the tile is in a cache.
    bool runs_tiles = false;
    /// One task computes on vectors of `vector_bytes`.
    bool has_simd = false;
    /// Its threads work in warps and blocks, as CUDA's do. Scans, sorts, scatters, convolutions and
    /// attention then get kernels that are made for that.
    bool has_warps = false;

    static const Kind host, cuda;
  };
  Kind kind = Kind::host;

  // Of a processor.
  int vector_bytes = 16;
  std::int64_t cache_bytes = std::int64_t{16} << 20;  ///< The last level.
  std::vector<std::string> features{};  ///< Beyond the baseline, by GCC's names, such as `avx2`.

  // Of a GPU.
  std::vector<int> architectures{90};  ///< 90 stands for sm_90. A module has code for each.
  int multiprocessors = 132;

  bool has(std::string_view feature) const { return std::ranges::count(features, feature) != 0; }
  /// Whether its matmul routine takes bf16, and gives f32.
  bool has_bf16_dot_products() const {
    return kind.has_matmul && vector_bytes >= 64 && has("avx512bf16");
  }
  bool has_tensor_cores() const {
    return kind.has_warps &&
           std::ranges::all_of(architectures, [](int each) { return each >= 80; });
  }
  /// Of the registers that its `features` give. `vector_bytes` may differ, at some cost.
  int widest_vector_bytes() const {
    if (!has("avx2") || !has("fma")) return 16;
    return has("avx512f") && has("avx512bw") ? 64 : 32;
  }
};

}  // namespace graft
