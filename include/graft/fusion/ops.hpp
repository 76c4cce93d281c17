// The `fusion` dialect: ops that gather tensor ops into groups, and then into kernels. Their
// regions use outer values directly.
#pragma once

#include <graft/tensor/interfaces.hpp>

namespace graft {

/// Ends the body of a GroupOp or a FusionOp, and gives its results.
struct FusionYield {
  static constexpr OpSpec spec{"fusion.yield", pure | terminator,
                               "Gives the results of a group or a fusion."};
  Operands<TensorType> values{};
  GRAFT_FIELDS(FusionYield, values);
};

namespace detail {
[[gnu::noinline]] inline LogicalResult check_gathered(InferContext& context, Block block,
                                                      ValueRange results) {
  if (block.num_arguments() != 0 || !block.back().is<FusionYield>() ||
      block.back().operands().types() != results.types()) {
    return context.error(
        "needs a block without arguments that ends with a 'fusion.yield' of its result types");
  }
  for (const Operation op : block.ops()) {
    if (op != block.back() && op.interface<Fusible>() == nullptr &&
        op.interface<Reduction>() == nullptr) {
      return op.error("cannot be fused: it has neither `element` nor `reduction`");
    }
  }
  return success();
}
}  // namespace detail

/// Holds all the compilable ops between two library calls. The `fuse` stage divides it into
/// kernels.
struct GroupOp {
  static constexpr OpSpec spec{"fusion.group", effects_of_regions | single_block,
                               "All the compilable ops between two library calls."};
  using Interfaces = Implements<Transparent>;
  RegionField body{};
  Results<TensorType> results{};
  GRAFT_FIELDS(GroupOp, body, results);

  LogicalResult verify(InferContext& context) const {
    return detail::check_gathered(context, body.front(), results);
  }
};

/// Holds the tensor ops that become one kernel.
struct FusionOp {
  static constexpr OpSpec spec{"fusion.kernel", effects_of_regions | single_block,
                               "The ops of one kernel."};
  using Interfaces = Implements<Transparent>;
  RegionField body{};
  Results<TensorType> results{};
  GRAFT_FIELDS(FusionOp, body, results);

  LogicalResult verify(InferContext& context) const {
    return detail::check_gathered(context, body.front(), results);
  }
};

/// The ops of the `fusion` dialect, to pass to `context.load`.
using FusionDialect = Dialect<GroupOp, FusionOp, FusionYield>;

}  // namespace graft
