// The `nn` dialect: ops as models have them, with implicit broadcasting and shapes as operands.
// Each says how it decomposes into `prim`, which preprocessing then does.
#pragma once

#include <graft/tensor/nn/layers.hpp>
#include <graft/tensor/nn/structure.hpp>

namespace graft {

namespace nn {
/// All `nn` ops, for `context.load`.
using Dialect = graft::Dialect<Elementwise, AddN, Expand, Reshape, Split, Matmul, Gelu, Softmax,
                               LogSoftmax, Mean, LayerNorm, RmsNorm, BatchNorm>;
}  // namespace nn

/// All the dialects that the text of a tensor program may use.
using TensorDialects = Dialect<func::Dialect, flow::Dialect, prim::Dialect, nn::Dialect>;

}  // namespace graft
