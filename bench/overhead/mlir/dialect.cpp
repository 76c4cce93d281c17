#include "dialect.hpp"

#include <mlir/IR/Builders.h>
#include <mlir/IR/OpImplementation.h>

#include "dialect.cpp.inc"
#define GET_OP_CLASSES
#include "ops.cpp.inc"

void mlir::peephole::PeepholeDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "ops.cpp.inc"
      >();
}
