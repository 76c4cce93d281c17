// The innermost steps of a product of f32 by the panels of coded_weights.hpp.
#pragma once

#include "runtime/host/gemm/coded_weights.hpp"

namespace graft::runtime::gemm {

/// A few rows by one panel, over the whole depth. The rows of `a` are padded with zeros to whole
/// blocks, and those of `c` have room for a whole panel.
struct CodedTile {
  const CodedLayout* layout;
  const std::byte* a;
  const std::byte* panel;
  float* c;
  std::int64_t a_stride, c_stride;  ///< The first counts bytes.
};

/// How a block of the left side starts once it is rounded. Its i8 follow.
struct RoundedBlock {
  float scale;
  std::int32_t sum;  ///< Of its i8.
};

struct CodedKernels {
  static constexpr int most_rows = 4;
  /// By rows - 1. They widen the weights in registers. With `rounds_lhs`, `a` is RoundedBlocks.
  std::array<void (*)(const CodedTile&), most_rows> multiply{};
  /// Writes `depths` of a panel as f32. They start and end at multiples of 8, or at a half's end.
  void (*widen)(float* to, const std::byte* panel, const CodedLayout&, Span depths) = nullptr;
  /// Rounds one padded row.
  void (*round)(std::byte* to, const float* row, const CodedLayout&) = nullptr;
};

const CodedKernels& coded_kernels(const WeightCoding& coding, int vector_bytes, bool has_vnni);

}  // namespace graft::runtime::gemm
