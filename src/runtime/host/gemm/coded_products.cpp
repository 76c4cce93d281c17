// Chooses how to multiply by narrow weights, and prepares the left operand for the kernels.
#include "runtime/host/gemm/coded_products.hpp"

#include "runtime/host/gemm/block.hpp"

namespace graft::runtime::gemm {

CodedProducts::CodedProducts(const Product& product)
    : call_(product.call),
      layout_(*call_.coding, call_.k, product.vector_bytes),
      kernels_(coded_kernels(layout_.coding, product.vector_bytes, product.has_vnni)),
      tiles_(tile_kernels<float>(product.vector_bytes)) {}

void CodedProducts::multiply(const float* a, float* c, Span rows, Span columns,
                             float* scratch) const {
  // The two methods round differently, so the choice must not depend on a thread's share.
  if (!layout_.coding.rounds_lhs && call_.m > CodedKernels::most_rows)
    return multiply_widened(a, c, rows, columns, scratch);
  for (std::int64_t i = 0; i < rows.count; i += rows_at_once) {
    multiply_in_registers(a, c + i * call_.c.row_stride,
                          {rows.first + i, std::min(rows_at_once, rows.count - i)}, columns,
                          scratch);
  }
}

void CodedProducts::multiply_in_registers(const float* a, float* c, Span rows, Span columns,
                                          float* scratch) const {
  const std::int64_t depth = layout_.padded_depth();
  const bool rounds = layout_.coding.rounds_lhs;
  const std::int64_t pitch = rounds ? depth + layout_.blocks * sizeof(RoundedBlock) : 4 * depth;
  auto* const left = reinterpret_cast<std::byte*>(scratch + depth);
  for (std::int64_t i = 0; i < rows.count; ++i) {
    float* const row = rounds ? scratch : reinterpret_cast<float*>(left + i * pitch);
    tiles_.copy(row, depth, a + (rows.first + i) * call_.a.row_stride, 0, call_.a.column_stride, 1,
                call_.k);
    std::fill(row + call_.k, row + depth, 0.0F);
    if (rounds) kernels_.round(left + i * pitch, row, layout_);
  }

  const auto most_rows = std::ranges::find(kernels_.multiply, nullptr) - kernels_.multiply.begin();
  alignas(64) std::array<float, CodedKernels::most_rows * tile_width(64)> sums;
  for (std::int64_t j = columns.first; j < columns.end(); j += layout_.width) {
    for (std::int64_t i = 0; i < rows.count; i += most_rows) {
      const std::int64_t height = std::min(most_rows, rows.count - i);
      kernels_.multiply[height - 1](
          {&layout_, left + i * pitch, panel_of(j), sums.data(), pitch, layout_.width});
      tiles_.copy(c + i * call_.c.row_stride + j, call_.c.row_stride, sums.data(), layout_.width, 1,
                  height, std::min(layout_.width, columns.end() - j));
    }
  }
}

void CodedProducts::multiply_widened(const float* a, float* c, Span rows, Span columns,
                                     float* scratch) const {
  const Blocks<float> blocks(tiles_, call_.k, call_.n);
  const auto left = [&](Span these, Span depths, float* room) {
    return blocks.contiguous({a, call_.a.row_stride, call_.a.column_stride}, these, depths, room);
  };
  const auto right = [&](Span depths, Span these, float* room) -> Panels<float> {
    if (!is_half(layout_.coding.type)) depths.count = round_up(depths.count, 8);
    for (std::int64_t j = 0; j < these.count; j += layout_.width)
      kernels_.widen(room + j * depths.count, panel_of(these.first + j), layout_, depths);
    return {room, layout_.width, depths.count * layout_.width};
  };
  blocks.multiply(left, right, false, c, call_.c.row_stride, rows, columns, scratch);
}

}  // namespace graft::runtime::gemm
