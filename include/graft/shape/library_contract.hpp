// What the compiler's passes and the runtime's routines for matmuls, convolutions and attention
// must agree on.
#pragma once

#include <cstdint>

namespace graft::detail {

/// The height of the micro-kernel's tile.
inline constexpr std::int64_t tile_grain = 6;
/// With fewer rows, a tile would not reuse each weight enough to amortise loading it.
inline constexpr std::int64_t least_tile_rows = 48;
/// A direct convolution's tiles hold whole lines of the image, unless they are longer than this.
inline constexpr std::int64_t longest_whole_line = 64;

/// What attention does with a query whose softmax is NaN. `nan` propagates it. `zero_if_masked`
/// uses weights of 0 if all its scores are minus infinity. `zero` uses weights of 0 whatever the
/// cause. Module files store these numbers.
enum class UndefinedRows : std::uint8_t { nan = 0, zero_if_masked = 1, zero = 2 };

}  // namespace graft::detail
