// Multiplies f32 matrices by weights that are stored as f16, bf16 or small integers.
//
// With few rows, each weight is widened in a register, and the product is memory-bound. With many,
// a block of weights is widened into the cache and multiplied as f32. With `rounds_lhs`, the rows
// are quantised to blocks of i8 and multiplied as integers.
#pragma once

#include "runtime/host/gemm/coded_tile.hpp"
#include "runtime/host/gemm/product.hpp"

namespace graft::runtime::gemm {

class CodedProducts {
 public:
  explicit CodedProducts(const Product& product);

  /// Returns the scratch memory that `multiply` needs, if that is more than `Blocks` needs.
  std::size_t scratch_bytes() const { return (rows_at_once + 1) * 4 * layout_.padded_depth(); }

  /// Computes `rows` and `columns` of one matrix of the batch. `c` points to the first of `rows`.
  void multiply(const float* a, float* c, Span rows, Span columns, float* scratch) const;

 private:
  static constexpr std::int64_t rows_at_once = 48;

  void multiply_in_registers(const float* a, float* c, Span rows, Span columns,
                             float* scratch) const;
  void multiply_widened(const float* a, float* c, Span rows, Span columns, float* scratch) const;
  const std::byte* panel_of(std::int64_t column) const {
    return static_cast<const std::byte*>(call_.packed) +
           column / layout_.width * layout_.panel_bytes();
  }

  const MatmulCall& call_;
  CodedLayout layout_;
  const CodedKernels& kernels_;
  const TileKernels<float>& tiles_;
};

}  // namespace graft::runtime::gemm
