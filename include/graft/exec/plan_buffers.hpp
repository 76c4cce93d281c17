// Assigns a buffer to each tensor that a step produces. Tensors whose live ranges do not overlap
// can share one, and a function's result is written directly to its output.
//
//   %a = jit.kernel %x          %0 = exec.alloc
//   %b = jit.kernel %a    =>    %a = jit.kernel %x
//   return %b                   exec.assign %a to %0
//                               %1 = exec.alloc {output = 0}
//                               %b = jit.kernel %a
//                               exec.assign %b to %1
#pragma once

#include <graft/dialect/flow.hpp>
#include <graft/dialect/func.hpp>
#include <graft/exec/liveness.hpp>
#include <graft/loop/space.hpp>
#include <graft/tensor/prim/joins.hpp>
#include <map>

namespace graft::detail {

/// Maps each tensor that the block returns from a function to the first output that holds it.
inline SideTable<Value, std::int64_t> outputs_of(Block block) {
  SideTable<Value, std::int64_t> outputs;
  if (block.empty() || !block.back().is<func::Return>()) return outputs;
  for (std::size_t i = block.back().num_operands(); i-- > 0;)
    outputs[exec::storage_of(block.back().operand(i))] = static_cast<std::int64_t>(i);
  return outputs;
}

/// Returns the positions of the loop-carried values that the body only appends to.
inline Ints appended_values(Op<flow::While> loop) {
  const Block body = loop->body.front();
  Ints positions;
  for (std::size_t i = 0; i < body.num_arguments(); ++i) {
    const auto append = body.back().operand(i).defining_op<prim::Append>();
    if (append && append->stack == body.argument(i))
      positions.push_back(static_cast<std::int64_t>(i));
  }
  return positions;
}

/// Assigns buffers by a linear scan over one block's live ranges.
class BufferPlanner {
 public:
  explicit BufferPlanner(Block block) : block_(block), outputs_(outputs_of(block)) {}

  void run() {
    std::size_t segment = 0;
    for (const exec::LiveRange& range : exec::live_ranges(block_)) {
      const auto is_assign = [](Use use) { return use.user().is<exec::Assign>(); };
      if (std::ranges::any_of(range.tensor.uses(), is_assign)) continue;
      if (std::exchange(segment, range.segment) != range.segment) {
        free_.clear();
        in_use_.clear();
      }
      while (!in_use_.empty() && in_use_.begin()->first < range.first)
        free_.insert(in_use_.extract(in_use_.begin()).mapped());
      Builder::after(range.tensor.defining_op())
          .create(exec::Assign{range.tensor, buffer_for(range), {range.is_tile_local}});
    }
  }

 private:
  /// Estimates a size, taking each symbol as `typical_size`. This only guides the choice of
  /// buffer: its real size is set for each run.
  static double typical(DimExpr size) {
    DimBindings bindings;
    for (const DimExpr symbol : size.symbols()) bindings.bind(symbol, loop::detail::typical_size);
    return static_cast<double>(size.evaluate(bindings));
  }
  static double typical_bytes(const exec::LiveRange& range) {
    const TensorType& type = tensor_type(range.tensor);
    const double bytes = typical(type.element_count()) * static_cast<double>(size_of(type.element));
    if (!range.is_tile_local) return bytes;
    const auto tiled = range.tensor.defining_op().parent_op().cast<exec::Tiled>();
    const double rows_at_once = 12 * static_cast<double>(tiled->least_rows);
    return bytes * rows_at_once / std::max(typical(tiled->rows), rows_at_once);
  }

  Value allocate(const exec::LiveRange& range, std::optional<std::int64_t> output) const {
    const Operation step = range.tensor.defining_op();
    return Builder::before(step.block() == block_ ? step : step.parent_op())
        .create(exec::Alloc{output});
  }

  Value buffer_for(const exec::LiveRange& range) {
    if (const std::int64_t* output = outputs_.find(range.tensor)) return allocate(range, *output);
    // Take the best fit, but save a buffer that is far too large for a tensor that needs it.
    // Failing that, grow the largest smaller buffer.
    constexpr double most_waste = 4;
    const double bytes = typical_bytes(range);
    auto best = free_.lower_bound(bytes);
    if (best != free_.end() && best->first <= most_waste * bytes) {
      // Among equal sizes, take the most recently freed, which may still be in cache.
      best = free_.upper_bound(best->first);
    }
    std::pair<double, Value> buffer;
    if (best == free_.begin()) {
      buffer = {bytes, allocate(range, std::nullopt)};
    } else {
      --best;
      buffer = {std::max(bytes, best->first), best->second};
      free_.erase(best);
    }
    in_use_.emplace(range.last, buffer);
    return buffer.second;
  }

  Block block_;
  SideTable<Value, std::int64_t> outputs_;
  std::multimap<double, Value> free_;  // Keyed by size.
  // Keyed by the end of the live range.
  std::multimap<std::size_t, std::pair<double, Value>> in_use_;
};

/// Assigns buffers in every block under `root`, and marks the values that a loop can grow in place.
inline void plan_buffers(Operation root) {
  for (const Block block : exec::blocks_of_steps(root)) BufferPlanner(block).run();
  root.walk<flow::While>([](Op<flow::While> loop) {
    if (const Ints positions = appended_values(loop); !positions.empty())
      loop.set_attribute(exec::grows_in_place, Axes(positions));
  });
}

}  // namespace graft::detail
