// The ops that implement a cache, such as a decoder's keys and values: a result that is an argument
// with more entries appended. See grow_caches.hpp.
#pragma once

#include <graft/tensor/prim/common.hpp>

namespace graft::detail {

/// Whether the types differ at most in their extent along `axis`.
inline bool differ_only_along(Value a, Value b, std::int64_t axis) {
  const TensorType& x = tensor_type(a);
  const TensorType& y = tensor_type(b);
  if (x.element != y.element || x.rank() != y.rank() || axis < 0 || axis >= x.rank()) return false;
  const Ints others = other_axes({&axis, 1}, x.rank());
  return pick(x.dims, others) == pick(y.dims, others);
}

struct AppendOp {
  static constexpr TensorSpec spec{
      "jit.append", pure,
      "Starts, along `axis`, with `past` and `fresh`, and may have room after them. It writes only "
      "the first `copied` entries of `past`: the others are in its memory already."};
  Operand<TensorType> past, fresh;
  std::int64_t axis;
  DimExpr copied;
  Result<TensorType> output;
  GRAFT_FIELDS(AppendOp, past, fresh, axis, copied, output);

  LogicalResult verify(InferContext& context) const {
    if (differ_only_along(past, fresh, axis) && differ_only_along(past, output, axis) &&
        provably_le(past.typed().dims[axis] + fresh.typed().dims[axis], output.typed().dims[axis]))
      return success();
    return context.error("cannot join ", past.type(), " and ", fresh.type(), " in ", output.type());
  }
};

struct CacheOp {
  static constexpr TensorSpec spec{
      "jit.cache", pure,
      "The function's result that `buffer` holds, before `spare` entries of room along `axis`. A "
      "session binds two symbols. If it keeps the result as the argument `past`, `copied` is 0. "
      "Otherwise `spare` is 0, and `copied` is all of `past`."};
  Operand<TensorType> buffer, past;
  std::int64_t axis;
  DimExpr copied, spare;
  Result<TensorType> output;
  GRAFT_FIELDS(CacheOp, buffer, past, axis, copied, spare, output);

  LogicalResult verify(InferContext& context) const {
    if (differ_only_along(buffer, output, axis) && differ_only_along(past, output, axis) &&
        copied.is_symbol() && spare.is_symbol() && copied != spare &&
        buffer.typed().dims[axis] == output.typed().dims[axis] + spare && !past.defining_op())
      return success();
    return context.error("needs an argument, two symbols, and a buffer that holds ", output.type());
  }
};

}  // namespace graft::detail
