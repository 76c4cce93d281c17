#include "codegen/weights.hpp"

#include "runtime/host/gemm/pack.hpp"
#include "system/mapping.hpp"

namespace graft::codegen {

Buffer WeightPacker::pack(const runtime::Call& call, const Buffer& weights) {
  const auto* matmul = std::get_if<runtime::MatmulCall>(&call);
  const runtime::gemm::Product product =
      matmul != nullptr ? runtime::gemm::describe(*matmul, vector_bytes_)
                        : runtime::gemm::describe(std::get<runtime::ConvCall>(call), vector_bytes_);
  const std::size_t bytes = runtime::gemm::packed_bytes(product);
  const std::shared_ptr<std::byte> memory = allocate(bytes);
  // Padding goes into the module's file too, and must not carry what the heap held before.
  if (product.call.n % runtime::gemm::column_grain != 0) std::memset(memory.get(), 0, bytes);
  runtime::gemm::pack(product, memory.get(), threads_);
  runtime::drop_mapped_pages(weights.bytes(), weights.owner());
  return {{memory.get(), bytes}, memory};
}

/// Weights share slabs that are large enough for huge pages.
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
