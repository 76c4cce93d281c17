#pragma once

#include <mlir/Bytecode/BytecodeOpInterface.h>
#include <mlir/IR/Dialect.h>
#include <mlir/IR/OpDefinition.h>
#include <mlir/IR/PatternMatch.h>
#include <mlir/Interfaces/SideEffectInterfaces.h>

#include "dialect.h.inc"
#define GET_OP_CLASSES
#include "ops.h.inc"

namespace mlir::peephole {

inline std::optional<std::int64_t> constant_of(Value value) {
  auto op = value.getDefiningOp<ConstOp>();
  return op ? std::optional(op.getValueAttr().getInt()) : std::nullopt;
}

void populate_patterns(RewritePatternSet& patterns);

}  // namespace mlir::peephole
