// Packs a product's right operand in the order in which its routine reads it. Module files hold
// weights in this layout, so changing it needs a new version of their format.
#pragma once

#include "runtime/host/gemm/product.hpp"

namespace graft::runtime::gemm {

/// Threads split columns at multiples of this, which is a multiple of every tile width.
inline constexpr std::int64_t column_grain = 64;

// The packed layout depends neither on the product's rows, nor on whether this processor supports
// the product's vector width.
std::size_t packed_bytes(const Product& product);
/// Writes the packed operand to `to`. Some padding is left uninitialised.
void pack(const Product& product, std::byte* to, int threads);

}  // namespace graft::runtime::gemm
