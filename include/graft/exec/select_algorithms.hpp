// Chooses the algorithm for each library convolution.
//
//   jit.conv %x, %w {winograd = false}   =>   jit.conv %x, %w {winograd = true}
//
// The default gathers the windows of a tile of pixels and multiplies them (im2col). Winograd's
// algorithm needs fewer multiplies for 3x3 filters. The direct algorithm reads the input in place,
// which is quicker if each window feeds only a few output channels.
#pragma once

#include <graft/exec/steps.hpp>

namespace graft::detail {

/// Whether Winograd's algorithm pays. The filter must be constant, so that it is transformed once,
/// and there must be enough channels to amortise transforming each pixel.
inline bool prefers_winograd(const LibraryConvOp& conv) {
  const Shape& dims = conv.filter.typed().dims;
  return conv.allows_winograd() && constant_behind(conv.filter) &&
         (dims[0] * dims[1] - 12 * (dims[0] + dims[1])).value() >= 0;
}

/// Whether the direct algorithm pays. With many output channels, im2col is quicker because it
/// reuses each gathered window.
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
