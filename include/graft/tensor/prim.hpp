// The `prim` dialect: the small, closed set of tensor ops that the compiler lowers. Nothing in it
// broadcasts implicitly, and shapes are attributes. Every other tensor op decomposes into these.
#pragma once

#include <graft/dialect/flow.hpp>
#include <graft/dialect/func.hpp>
#include <graft/tensor/prim/compute.hpp>
#include <graft/tensor/prim/elementwise.hpp>
#include <graft/tensor/prim/joins.hpp>
#include <graft/tensor/prim/sizes.hpp>
#include <graft/tensor/prim/sources.hpp>
#include <graft/tensor/prim/views.hpp>

namespace graft::prim {

/// All `prim` ops and the tensor type, for `context.load`.
using Dialect =
    graft::Dialect<TensorType, detail::ElementwiseOps, Splat, Iota, GenerateShape, Constant,
                   Broadcast, Reshape, Transpose, Slice, Window, Concat, Unpack, Append, Pad,
                   Gather, detail::ComputeOps, Require, BindDims, Draw>;

}  // namespace graft::prim
