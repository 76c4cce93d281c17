// The packed layout of matmul weights that are f16, bf16 or small integers. Module files hold
// weights in this layout.
//
// Each panel is one tile wide, and spans the whole depth. A panel of halves (f16 or bf16) holds
// their rows consecutively. A panel of integers is a sequence of blocks, each with a row of scales,
// an optional row of zero points, and rows of 32-bit words. A word holds 8 or 4 codes that are
// consecutive along the depth, the first in its lowest bits. Codes are unsigned. A zero point is
// stored minus half their range, so that for most models it is 0 and is omitted.
#pragma once

#include <graft/runtime/stream.hpp>

#include "runtime/host/gemm/row_tiles.hpp"
#include "runtime/host/gemm/tile.hpp"

namespace graft::runtime::gemm {

struct CodedLayout {
  CodedLayout(const WeightCoding& coding, std::int64_t depth, int vector_bytes)
      : coding(coding),
        width(tile_width(vector_bytes)),
        blocks(ceil_div(depth, coding.block)),
        zero_points_at(is_half(coding.type) ? 0 : width * bytes_of(coding.scale_type)),
        codes_at(zero_points_at + (coding.zero_type ? width * bytes_of(*coding.zero_type) : 0)),
        block_bytes(codes_at + width * coding.block * coding.bits / 8) {}

  std::int64_t panel_bytes() const { return blocks * block_bytes; }
  std::int64_t padded_depth() const { return blocks * coding.block; }

  WeightCoding coding;
  std::int64_t width, blocks;
  std::int64_t zero_points_at, codes_at, block_bytes;  ///< Within a block, in bytes.

 private:
  static std::int64_t bytes_of(ElementType type) {
    return static_cast<std::int64_t>(size_of(type));
  }
};

/// A matrix in the model's own layout. The offset and the strides count fields of `bits` bits.
struct StoredMatrix {
  const std::byte* data;
  ElementType type;
  std::int64_t bits, offset, row_stride, column_stride;
};

/// weight[k, n] = (codes[k, n] - zero_points[k / block, n]) * scales[k / block, n]
struct StoredWeights {
  std::int64_t depth, columns, block;
  StoredMatrix codes;
  std::optional<StoredMatrix> scales{}, zero_points{};  ///< Halves have neither.
  bool rounds_lhs = false;
};

/// Returns the smallest coding that represents the weights exactly.
WeightCoding coding_for(const StoredWeights& weights);
/// Writes all the panels, with zeros for padding.
void pack(const StoredWeights& weights, const CodedLayout& layout, std::byte* to, int threads);

}  // namespace graft::runtime::gemm
