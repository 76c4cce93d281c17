// Computes the live ranges of the tensors that a block's steps produce.
//
// Sizes can change only at control flow and at `prim.bind_dims`. A segment is a run of ops with
// neither. Its sizes are known before it starts, so its tensors can share buffers.
#pragma once

#include <graft/exec/ops.hpp>
#include <graft/tensor/prim/sizes.hpp>

namespace graft::exec {

/// Whether `op` may change sizes, and so separates two segments.
inline bool ends_segment(Operation op) {
  return !detail::is_step(op) && !op.is<Tiled>() && !op.is<detail::AliasOp>() && !op.is<Pack>() &&
         !op.is<Alloc>() && !op.is<Assign>() && !detail::is_data(op) && !op.is<detail::CacheOp>() &&
         !op.is<prim::Require>();
}

/// The part of a block in which a tensor needs its buffer.
struct LiveRange {
  /// The value of `last` for a tensor that is used outside its segment.
  static constexpr std::size_t beyond_segment = std::numeric_limits<std::size_t>::max();
  Value tensor;
  std::size_t segment;
  /// Inclusive positions in the block. The steps of a tiled sequence overlap in time, so they share
  /// one position.
  std::size_t first, last;
  /// The tensor is written by rows in a tiled sequence, and is not read outside it.
  bool is_tile_local;
};

/// Returns a live range for each result of a step in `block` or its tiled sequences, in order.
inline std::vector<LiveRange> live_ranges(Block block) {
  struct Place {
    std::size_t segment, position;
  };
  std::vector<LiveRange> ranges;
  SideTable<Operation, Place> places;
  SideTable<Value, std::size_t> range_of;
  std::vector<Value> names;  // The tensors, and their aliases.
  Place here{0, 0};
  const auto name = [&](Value value, std::size_t range) {
    range_of[value] = range;
    names.push_back(value);
  };
  const auto alias = [&](Value value, Value original) {
    if (const std::size_t* range = range_of.find(original)) name(value, *range);
  };
  const auto visit = [&](Operation op) {
    places[op] = here;
    if (op.is<detail::AliasOp>() || op.is<detail::CacheOp>()) alias(op.result(), op.operand(0));
    for (const Value result : detail::is_step(op) ? op.results() : ValueRange()) {
      name(result, ranges.size());
      ranges.push_back({result, here.segment, here.position, here.position,
                        op.block() != block && detail::is_written_by_rows(result)});
    }
  };
  for (const Operation op : block.ops()) {
    ++here.position;
    if (ends_segment(op)) {
      ++here.segment;
    } else if (op.is<Tiled>()) {
      const Block body = op.region().front();
      for (const Operation inner : body.ops()) visit(inner);
      for (const Value result : op.results()) alias(result, body.back().operand(result.index()));
    } else {
      visit(op);
    }
  }
  for (const Value value : names) {
    LiveRange& range = ranges[range_of[value]];
    for (const Use use : value.uses()) {
      if (use.user().is<Assign>()) continue;
      const Place* place = places.find(use.user());
      const bool is_near = place != nullptr && place->segment == range.segment;
      range.last = std::max(range.last, is_near ? place->position : LiveRange::beyond_segment);
      if (use.user().is<Yield>()) range.is_tile_local = false;
    }
  }
  return ranges;
}

}  // namespace graft::exec
