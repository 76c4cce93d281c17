// The micro-kernels that multiply f32 rows by the panels of coded_weights.hpp.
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
  std::int64_t a_stride, c_stride;  ///< `a_stride` counts bytes, and `c_stride` elements.
};

/// The header of a quantised block of the left operand. The block's i8 values follow it.
struct RoundedBlock {
  float scale;
  std::int32_t sum;  ///< The sum of the i8 values.
};

struct CodedKernels {
  static constexpr int most_rows = 4;
  /// Indexed by rows - 1. These widen the weights in registers. With `rounds_lhs`, `a` holds
  /// `RoundedBlock`s.
  std::array<void (*)(const CodedTile&), most_rows> multiply{};
  /// Writes `depths` of a panel as f32. The range starts and ends at multiples of 8, except that it
  /// may end with a panel of f16 or bf16.
  void (*widen)(float* to, const std::byte* panel, const CodedLayout&, Span depths) = nullptr;
  /// Quantises one padded row to `RoundedBlock`s.
  void (*round)(std::byte* to, const float* row, const CodedLayout&) = nullptr;
};

const CodedKernels& coded_kernels(const WeightCoding& coding, int vector_bytes, bool has_vnni);

}  // namespace graft::runtime::gemm
