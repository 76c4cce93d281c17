// Marks the constant weights of library calls to be packed once, when the module is built.
//
//   jit.matmul %x, %w   =>   %p = exec.pack %w
//                            jit.matmul %x, %p
#pragma once

#include <graft/exec/ops.hpp>

namespace graft::detail {

/// Whether `op` is a matmul by only a few columns, each contiguous in memory. Packed panels of
/// those would be nearly empty.
inline bool is_few_dot_products(Operation op) {
  constexpr std::int64_t few = 3;
  const auto matmul = op.as<LibraryMatmulOp>();
  return matmul && matmul->extents.back().value() <= few &&
         matmul->rhs_layout[matmul->rhs_layout.size() - 2] == 1;
}

inline void pack_weights(Operation root) {
  SideTable<Value, Value> packed;
  root.walk([&](Operation op) {
    if (!can_take_packed_weights(op) || is_few_dot_products(op)) return;
    const Value weights = op.operand(1);
    if (!constant_behind(weights)) return;
    Value& result = packed[weights];
    if (!result) result = Builder::after(weights.defining_op()).create(exec::Pack{weights});
    op.set_operand(1, result);
  });
}

}  // namespace graft::detail
