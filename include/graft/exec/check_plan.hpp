// Verifies a planned program: tiling and buffer reuse must give the same results as running each
// step alone, with its own memory. A pass, or an edit of the text, may have changed the steps since
// they were planned.
#pragma once

#include <graft/exec/plan_buffers.hpp>

namespace graft::detail {

inline LogicalResult check_tiled(Op<exec::Tiled> tiled) {
  const Block body = tiled->body.front();
  for (const Operation op : body.ops()) {
    if (op.is<AliasOp>() || op.is<exec::Assign>() || op == body.back()) continue;
    if (rows_of(op) != tiled->rows)
      return op.error("cannot run on tiles of ", tiled->rows, " rows");
    for (std::size_t i = 0; i < op.num_operands(); ++i) {
      const Value source = unaliased(op.operand(i));
      if (source.block() == body && !(is_read_by_rows(op, i) && is_written_by_rows(source)))
        return op.error("needs more of operand #", i, " than one tile makes");
    }
  }
  return success();
}

inline LogicalResult check_buffers(Block block) {
  const SideTable<Value, std::int64_t> outputs = outputs_of(block);
  SideTable<Value, exec::LiveRange> last_occupants;
  for (const exec::LiveRange& range : exec::live_ranges(block)) {
    Op<exec::Assign> assign;
    for (const Use use : range.tensor.uses()) {
      if (!use.user().is<exec::Assign>()) continue;
      if (std::exchange(assign, use.user().cast<exec::Assign>()))
        return use.user().error("gives a tensor a second buffer");
    }
    if (!assign) return range.tensor.defining_op().error("has a result with no 'exec.assign'");
    if (assign->tile_local && !range.is_tile_local)
      return assign.error("is 'tile_local', but all of the tensor is needed");
    const auto alloc = assign->buffer.defining_op<exec::Alloc>();
    if (alloc.block() != block) return assign.error("takes a buffer of another block");
    const std::int64_t* output = outputs.find(range.tensor);
    if (alloc->output && (output == nullptr || *output != *alloc->output))
      return assign.error("takes output ", *alloc->output, " for a tensor that is not that output");
    const exec::LiveRange* occupant = last_occupants.find(assign->buffer);
    if (occupant != nullptr &&
        (occupant->segment != range.segment || occupant->last >= range.first))
      return assign.error("takes a buffer that is still in use");
    last_occupants[assign->buffer] = range;
  }
  return success();
}

/// Checks the tiled sequences, buffers and in-place loop values under `root`, which must already
/// pass the verifier.
inline LogicalResult check_plan(Operation root) {
  const auto is_right = [](Operation op) {
    if (const auto tiled = op.as<exec::Tiled>()) return succeeded(check_tiled(tiled));
    const auto loop = op.as<flow::While>();
    const auto marked = loop ? op.attribute<Axes>(exec::grows_in_place) : std::nullopt;
    return !marked || marked->to_vector() == appended_values(loop) ||
           succeeded(op.error("does not grow in place what '", exec::grows_in_place, "' says"));
  };
  const WalkResult result = root.walk(
      [&](Operation op) { return is_right(op) ? WalkResult::advance : WalkResult::interrupt; });
  return success(result != WalkResult::interrupt &&
                 std::ranges::all_of(exec::blocks_of_steps(root),
                                     [](Block block) { return succeeded(check_buffers(block)); }));
}

}  // namespace graft::detail
