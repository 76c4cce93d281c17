// How a matmul's weights of f16, bf16 or small integers lie in memory, and how they get there.
// Module files hold weights in this layout.
//
// There is a panel for each tile's width of columns, and it goes down the whole depth. A panel of
// halves is their rows, one after another. A panel of integers is a run of blocks, each with a row
// of scales, perhaps a row of zero points, and rows of 32-bit words. A word holds the codes of 8 or
// 4 neighbours along the depth, the first in its lowest bits. Codes are unsigned, and a zero point
// is stored less half their range, so that for most models it is 0 and is left out.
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

/// A matrix where a model has it. Positions count fields of `bits` bits.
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

/// The smallest coding that holds them exactly.
WeightCoding coding_for(const StoredWeights& weights);
/// Writes all the panels, with zeros for padding.
void pack(const StoredWeights& weights, const CodedLayout& layout, std::byte* to, int threads);

}  // namespace graft::runtime::gemm
