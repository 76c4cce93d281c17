// Packs a product's right side in the order in which its routine reads it. Module files hold
// weights in this layout, so a change to it needs a new version of their format.
#pragma once

#include "runtime/host/gemm/product.hpp"

namespace graft::runtime::gemm {

/// Threads divide columns at multiples of this, which every tile's width divides.
inline constexpr std::int64_t column_grain = 64;

// Neither depends on the product's rows, nor on whether this processor has vectors of its width.
std::size_t packed_bytes(const Product& product);
/// Some padding is left unwritten.
void pack(const Product& product, std::byte* to, int threads);

}  // namespace graft::runtime::gemm
