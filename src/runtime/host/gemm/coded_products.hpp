// Products of f32 by weights that stay in f16, bf16 or small integers.
//
// A few rows widen each weight in a register, and run at the speed of memory. Many rows widen a
// block of weights into the cache, and multiply that as f32. With `rounds_lhs` the rows are rounded
// to blocks of i8, and multiplied as integers.
#pragma once

#include "runtime/host/gemm/coded_tile.hpp"
#include "runtime/host/gemm/product.hpp"

namespace graft::runtime::gemm {

class CodedProducts {
 public:
  explicit CodedProducts(const Product& product);

  /// What `multiply` needs, if that is more than `Blocks` do.
  std::size_t scratch_bytes() const { return (rows_at_once + 1) * 4 * layout_.padded_depth(); }

  /// One matrix of the batch. `c` points to the first of `rows`.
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
