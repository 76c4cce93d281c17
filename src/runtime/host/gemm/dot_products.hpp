// Multiplies matrices of 8-bit integers or bf16 with dot-product instructions, which sum a few
// products into each lane.
//
// Consecutive elements along the depth share a 32-bit word: four bytes, or two bf16. The product is
// then blocked like one of f32, with a word for each element. Without VNNI the bytes are first
// widened to pairs of i16, because AVX2's byte multiply-add saturates.
#pragma once

#include "runtime/host/gemm/product.hpp"
#include "runtime/host/gemm/tile.hpp"

namespace graft::runtime::gemm {

/// The right operand is packed into panels that are one tile wide and span the whole depth.
class DotProducts {
 public:
  explicit DotProducts(const Product& product);

  std::size_t packed_bytes() const { return panels_size_ * product_.groups() * sizeof(Word); }
  /// Packs `columns` of one group. They start at a multiple of the tile width.
  void pack(std::byte* packed, std::int64_t group, Span columns) const;

  /// Computes `rows` and `columns` of one matrix of the batch. `c` points to the first of `rows`.
  /// `scratch` is as for `Blocks`.
  void multiply(const std::byte* a, const std::byte* b, std::byte* c, Span rows, Span columns,
                std::byte* scratch) const;

 private:
  using Word = std::uint32_t;

  /// Packs one panel from `words` of the depth and `columns` of `b`.
  void pack_panel(Word* to, const std::byte* b, Span words, Span columns) const;
  void copy_rows(Word* to, std::int64_t pitch, const std::byte* a, Span rows, Span words) const;
  template <class T>
  void multiply_group(const TileKernels<T>& tiles, const std::byte* a, const std::byte* b,
                      const Word* panels, T* c, Span rows, Span columns, T* scratch) const;

  const Product& product_;
  const MatmulCall& call_;
  std::int64_t element_bytes_, per_word_;
  std::int64_t words_, width_, panels_size_;
};

}  // namespace graft::runtime::gemm
