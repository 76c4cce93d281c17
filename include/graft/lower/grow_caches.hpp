// Lets a cache grow in place, so that a decoder's step does not copy it. A cache is a result that
// is an argument with more entries appended. Other ops read a prefix of a buffer whose capacity the
// session chooses.
//
//   %all = prim.concat %past, %new          %buffer = jit.append %past, %new
//   ... %all ...                      =>    %all = prim.slice %buffer
//   return %all                             ... %all ...
//                                           %result = jit.cache %buffer, %past
//                                           return %result
#pragma once

#include <graft/dialect/func.hpp>
#include <graft/lower/cache_ops.hpp>
#include <graft/tensor/prim.hpp>

namespace graft::detail {

/// Whether `concat` can grow in place. Its size must follow from the arguments, so that the session
/// knows it before the run. `past` must be an argument with no other use, so that it may have gaps.
inline bool is_cache(Op<prim::Concat> concat, Block body) {
  if (!concat || concat->inputs.size() != 2) return false;
  const Value past = concat->inputs[0];
  const auto is_given = [body](DimExpr symbol) {
    return std::ranges::any_of(body.arguments(), [symbol](Value argument) {
      return std::ranges::count(tensor_type(argument).dims, symbol) != 0;
    });
  };
  const auto is_known = [&](DimExpr dim) { return std::ranges::all_of(dim.symbols(), is_given); };
  return !past.defining_op() && past.has_one_use() &&
         tensor_type(past).dims[concat->axis].is_symbol() &&
         std::ranges::all_of(concat->output.typed().dims, is_known);
}

inline void grow_caches(Operation root) {
  root.walk<func::Return>([](Op<func::Return> end) {
    const auto is_tensor = [](Value value) { return value.type().is<TensorType>(); };
    if (!std::ranges::all_of(end.block().arguments(), is_tensor)) return;
    for (std::size_t i = 0; i < end.num_operands(); ++i) {
      const auto concat = end.operand(i).defining_op<prim::Concat>();
      if (!is_cache(concat, end.block())) continue;
      const prim::Concat joined = *concat;
      const TensorType& type = joined.output.typed();
      const DimExpr copied = fresh_symbol(end.context(), "copied");
      const DimExpr spare = fresh_symbol(end.context(), "spare");
      Dims roomy = type.dims.to_vector();
      roomy[joined.axis] = roomy[joined.axis] + spare;

      Builder b = Builder::before(concat);
      const Value buffer = b.create(AppendOp{joined.inputs[0], joined.inputs[1], joined.axis,
                                             copied, b.type(TensorType{type.element, roomy})});
      end.set_operand(i, Builder::before(end).create(CacheOp{buffer, joined.inputs[0], joined.axis,
                                                             copied, spare, joined.output.type()}));
      concat.replace_with(Value(b.create(prim::Slice{.input = buffer,
                                                     .starts = Dims(roomy.size(), 0),
                                                     .steps = Ints(roomy.size(), 1),
                                                     .shape = type.dims})));
    }
  });
}

}  // namespace graft::detail
