// When the tensors that a block's steps make are needed.
//
// Sizes can change only at control flow and at `prim.bind_dims`. A stretch of a block without
// either is a segment: its sizes are known before it starts, so its tensors can share buffers.
#pragma once

#include <graft/exec/ops.hpp>
#include <graft/tensor/prim/sizes.hpp>

namespace graft::exec {

inline bool ends_segment(Operation op) {
  return !detail::is_step(op) && !op.is<Tiled>() && !op.is<detail::AliasOp>() && !op.is<Pack>() &&
         !op.is<Alloc>() && !op.is<Assign>() && !detail::is_data(op) && !op.is<detail::CacheOp>() &&
         !op.is<prim::Require>();
}

struct LiveRange {
  static constexpr std::size_t beyond_segment = std::numeric_limits<std::size_t>::max();
  Value tensor;
  std::size_t segment;
  /// Positions in the block, both included. The steps of a tiled sequence overlap, and share one.
  std::size_t first, last;
  /// It is written by rows in a tiled sequence, and only that reads it.
  bool is_tile_local;
};

/// One for each result of a step in the block or its tiled sequences, in order.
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
