// Chooses how each library convolution is computed.
//
//   jit.conv %x, %w {winograd = false}   =>   jit.conv %x, %w {winograd = true}
//
// The plain way gathers the windows of a tile of pixels and multiplies them (im2col). Winograd's
// form needs fewer multiplies for 3x3 filters. The direct way reads the input in place, which is
// quicker where each window meets only a few output channels.
#pragma once

#include <graft/exec/steps.hpp>
#include <graft/target.hpp>

namespace graft::detail {

/// Transforming a filter pays only if it is done once, and a pixel only if it is used often.
inline bool prefers_winograd(const LibraryConvOp& conv) {
  const Shape& dims = conv.filter.typed().dims;
  return conv.allows_winograd() && constant_behind(conv.filter) &&
         (dims[0] * dims[1] - 12 * (dims[0] + dims[1])).value() >= 0;
}

/// Each tile reads all the packed weights, so they must stay in the second cache.
inline bool prefers_direct(const LibraryConvOp& conv, const Target& target) {
  constexpr std::int64_t most_outputs = 64, most_bytes = 384 << 10;
  if (!conv.allows_direct()) return false;
  if (conv.is_depthwise()) return true;
  const TensorType& filter = conv.filter.typed();
  const std::int64_t outputs = filter.dims[0].value() / conv.groups;
  const std::int64_t tile_bytes =
      std::int64_t{target.vector_bytes} * (target.vector_bytes >= 64 ? 4 : 2);
  const std::int64_t row_bytes = outputs * static_cast<std::int64_t>(size_of(filter.element));
  const std::int64_t padded = (row_bytes + tile_bytes - 1) / tile_bytes * tile_bytes;
  return outputs <= most_outputs && conv.depth().value() * padded <= most_bytes / conv.groups;
}

inline void select_algorithms(Operation root, const Target& target, bool strict_math) {
  root.walk<LibraryConvOp>([&](Op<LibraryConvOp> op) {
    if (op->winograd || op->direct) return;
    if (!strict_math && prefers_winograd(*op)) {
      op.set(&LibraryConvOp::winograd, true);
    } else if (prefers_direct(*op, target)) {
      op.set(&LibraryConvOp::direct, {true});
    }
  });
}

}  // namespace graft::detail
