// Finds the steps that the host can take a block of rows through, one after another, while the
// block is in its cache: a matmul and its bias and activation, or the three steps of an attention
// head.
//
// A chain starts with a matmul or a convolution. All its steps have the same rows, and a step needs
// only its own rows of what earlier ones make.
#pragma once

#include <graft/lower/ops.hpp>

namespace graft::runtime {

/// Ops that run together: a chain with the aliases between its steps, or any one op.
struct OpRun {
  std::vector<Operation> ops;
  // Of a chain.
  DimExpr rows = 0;
  DimExpr height = 0;  ///< Of its matrices, if they are a stack. Otherwise `rows`.
};

/// The ops of a lowered block, in an order in which they can run.
std::vector<OpRun> order_in_chains(Block block, std::int64_t cache_bytes);

/// Whether each row of a step makes one stretch of its result, and those lie in order.
bool is_made_by_rows(Value result);

}  // namespace graft::runtime
