// Chooses how each library convolution is computed.
//
//   jit.conv %x, %w {winograd = false}   =>   jit.conv %x, %w {winograd = true}
//
// The plain way gathers the windows of a tile of pixels and multiplies them (im2col). Winograd's
// form needs fewer multiplies for 3x3 filters. The direct way reads the input in place, which is
// quicker where each window meets only a few output channels.
#pragma once

#include <graft/exec/steps.hpp>

namespace graft::detail {

/// Transforming a filter pays only if it is done once, and a pixel only if it is used often.
inline bool prefers_winograd(const LibraryConvOp& conv) {
  const Shape& dims = conv.filter.typed().dims;
  return conv.allows_winograd() && constant_behind(conv.filter) &&
         (dims[0] * dims[1] - 12 * (dims[0] + dims[1])).value() >= 0;
}

/// A plain matrix product is quicker once each gathered window is used for many outputs.
inline bool prefers_direct(const LibraryConvOp& conv) {
  constexpr std::int64_t most_outputs = 64;
  return conv.allows_direct() && conv.filter.typed().dims[0].value() / conv.groups <= most_outputs;
}

inline void select_algorithms(Operation root, bool strict_math) {
  root.walk<LibraryConvOp>([&](Op<LibraryConvOp> op) {
    if (op->winograd || op->direct) return;
    if (!strict_math && prefers_winograd(*op)) {
      op.set(&LibraryConvOp::winograd, true);
    } else if (prefers_direct(*op)) {
      op.set(&LibraryConvOp::direct, {true});
    }
  });
}

}  // namespace graft::detail
