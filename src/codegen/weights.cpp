// Packs weights with the host's matmul routines, into memory that the module owns.
#include "codegen/weights.hpp"

#include "runtime/host/gemm/coded_weights.hpp"
#include "runtime/host/gemm/pack.hpp"
#include "system/mapping.hpp"

namespace graft::codegen {

Buffer WeightPacker::pack(const runtime::Call& call, const Buffer& weights) {
  const runtime::gemm::Product product = runtime::gemm::describe(call, vector_bytes_);
  const std::size_t bytes = runtime::gemm::packed_bytes(product);
  const std::shared_ptr<std::byte> memory = allocate(bytes);
  // The padding is written to the module's file too, so it must not hold stale heap data.
  if (product.call.n % runtime::gemm::column_grain != 0) std::memset(memory.get(), 0, bytes);
  runtime::gemm::pack(product, memory.get(), threads_);
  runtime::drop_mapped_pages(weights.bytes(), weights.owner());
  return {{memory.get(), bytes}, memory};
}

WeightPacker::Coded WeightPacker::pack(const detail::CodedWeightsOp& weights) {
  namespace gemm = runtime::gemm;
  const auto data_of = [](Value part) { return part.defining_op<prim::Constant>()->data; };
  const auto matrix = [&](std::size_t i) -> std::optional<gemm::StoredMatrix> {
    if (i >= weights.parts.size()) return std::nullopt;
    const std::span<const std::int64_t> layout = std::span(weights.layouts).subspan(4 * i);
    return gemm::StoredMatrix{data_of(weights.parts[i]).data(),
                              tensor_type(weights.parts[i]).element,
                              layout[0],
                              layout[1],
                              layout[2],
                              layout[3]};
  };
  const Shape& dims = weights.output.typed().dims;
  const gemm::StoredWeights stored{
      dims[0].value(), dims[1].value(),          weights.block, *matrix(0), matrix(1),
      matrix(2),       weights.rounds_lhs.is_set};
  const gemm::CodedLayout layout(gemm::coding_for(stored), stored.depth, vector_bytes_);
  const std::size_t bytes = runtime::ceil_div(stored.columns, layout.width) * layout.panel_bytes();
  const std::shared_ptr<std::byte> memory = allocate(bytes);
  gemm::pack(stored, layout, memory.get(), threads_);
  for (const Value part : weights.parts)
    runtime::drop_mapped_pages(data_of(part).bytes(), data_of(part).owner());
  return {layout.coding, {{memory.get(), bytes}, memory}};
}

/// Allocates memory for packed weights. Those of medium size share slabs, which are large enough
/// for huge pages.
std::shared_ptr<std::byte> WeightPacker::allocate(std::size_t bytes) {
  constexpr std::size_t least_shared = 64 << 10;
  constexpr std::size_t slab_bytes = 8 << 20;
  if (bytes < least_shared || bytes > slab_bytes / 4) return detail::allocate_tensor_memory(bytes);
  bytes = (bytes + 63) / 64 * 64;
  if (!slab_ || slab_bytes - slab_used_ < bytes) {
    slab_ = detail::allocate_tensor_memory(slab_bytes);
    slab_used_ = 0;
  }
  return {slab_, slab_.get() + std::exchange(slab_used_, slab_used_ + bytes)};
}

}  // namespace graft::codegen
