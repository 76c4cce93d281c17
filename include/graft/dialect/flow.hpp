// The `flow` dialect: structured control flow for tensor programs. Regions may use outer values.
//
// A value that crosses a region's boundary keeps its kind of type, and a tensor keeps its element
// type and rank; its extents may get new symbols (see docs/shapes.md). Later ops may depend on
// those symbols alone, so `flow.if` and `flow.while` declare no effects: their effects count as
// unknown, and they are never erased as dead.
#pragma once

#include <graft/ir.hpp>

namespace graft::flow {

/// `flow.yield`: ends a region of `flow.if` or `flow.while`.
struct Yield {
  static constexpr OpSpec spec{"flow.yield", pure | terminator,
                               "Ends a region of `flow.if` or `flow.while`."};
  Operands<> values{};
  GRAFT_FIELDS(Yield, values);
};

namespace detail {
[[gnu::noinline]] inline LogicalResult check_region(InferContext& context, std::string_view name,
                                                    Region region, std::size_t arguments,
                                                    std::size_t yields) {
  const Block block = region.front();
  if (block.num_arguments() != arguments)
    return context.error("needs ", arguments, " arguments in '", name, "'");
  if (block.back().is<Yield>() && block.back().num_operands() == yields) return success();
  return context.error("needs '", name, "' to end with a 'flow.yield' of ", yields, " values");
}
}  // namespace detail

/// `flow.if`: runs one of two regions, and returns what it yields.
struct If {
  static constexpr OpSpec spec{"flow.if", single_block,
                               "Runs one of two regions, and gives what it yields."};
  Operand<> condition;
  RegionField then_branch{}, else_branch{};
  Results<> results{};
  GRAFT_FIELDS(If, condition, then_branch, else_branch, results);

  LogicalResult verify(InferContext& context) const {
    if (failed(detail::check_region(context, "then_branch", then_branch, 0, results.size())))
      return failure();
    return detail::check_region(context, "else_branch", else_branch, 0, results.size());
  }

  std::vector<RegionEdge> region_edges() const {
    return {{{}, then_branch},
            {{}, else_branch},
            {then_branch, {}, then_branch.front().back().operands(), results},
            {else_branch, {}, else_branch.front().back().operands(), results}};
  }
};

/// `flow.while`: runs `body` on the loop-carried values for as long as `condition` yields true.
struct While {
  static constexpr OpSpec spec{"flow.while", single_block | loop_like,
                               "Both regions take the carried values. While `condition` yields "
                               "true, `body` yields their next values."};
  Operands<> initial;
  RegionField condition{}, body{};
  Results<> final{};
  GRAFT_FIELDS(While, initial, condition, body, final);

  LogicalResult verify(InferContext& context) const {
    const std::size_t count = initial.size();
    if (final.size() != count) return context.error("needs one result for each carried value");
    if (failed(detail::check_region(context, "condition", condition, count, 1))) return failure();
    return detail::check_region(context, "body", body, count, count);
  }

  std::vector<RegionEdge> region_edges() const {
    const ValueRange tested = condition.front().arguments();
    return {{{}, condition, initial, tested},
            {condition, body, tested, body.front().arguments()},
            {condition, {}, tested, final},
            {body, condition, body.front().back().operands(), tested}};
  }
};

/// All the ops of `flow`, for `context.load`.
using Dialect = graft::Dialect<If, While, Yield>;

}  // namespace graft::flow
