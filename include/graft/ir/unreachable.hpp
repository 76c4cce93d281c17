// Helpers for the places where dominance does not hold, so that a value may even depend on itself:
// unreachable blocks and graph regions.
#pragma once

#include <algorithm>
#include <array>
#include <graft/ir/dominance.hpp>
#include <graft/ir/edit.hpp>
#include <vector>

namespace graft::detail {

inline bool has_several_blocks(Region region) { return !region.empty() && !region.has_one_block(); }

/// Whether the regions of `op` are known to be control-flow graphs, in which an unreachable block
/// never runs.
inline bool has_control_flow(Operation op) { return op.is_registered() && !op.has(no_terminator); }

/// Whether the region is a graph region: a single block in which a use may precede its definition.
inline bool is_graph(Region region) {
  const Operation owner = region.parent_op();
  return region.has_one_block() && (owner.has(graph_regions) || !owner.is_registered());
}

/// Whether the block may have a use that does not follow its definition. Any use from another
/// block, such as a nested one, counts.
[[gnu::noinline]] inline bool has_forward_use(Block block) {
  if (block.impl()->order_valid == 0) renumber(block.impl());
  for (const Operation op : block.ops()) {
    for (const Value result : op.results()) {
      for (const Use use : result.uses()) {
        if (use.user().block() != block || !op.is_before(use.user())) return true;
      }
    }
  }
  return false;
}

/// Returns the blocks that the entry does not reach, in the region's order.
[[gnu::noinline]] inline std::vector<Block> unreachable_blocks(const Cfg& cfg) {
  std::vector<Block> blocks;
  if (cfg.region().blocks().size() == cfg.size()) return blocks;
  for (const Block block : cfg.region().blocks()) {
    if (cfg.id(block) == Cfg::none) blocks.push_back(block);
  }
  return blocks;
}
inline std::vector<Block> unreachable_blocks(Region region) {
  return unreachable_blocks(DominatorTree(region).cfg());
}

/// Erases blocks of one region. They may use each other, but nothing else may use them.
inline void erase_together(const std::vector<Block>& blocks) {
  if (blocks.empty()) return;
  for (const Block block : blocks) block.move_to(block.region());
  erase_blocks(blocks.front(), {});
}

/// Whether a short search backwards shows that `block` is branched to, but only from unreachable
/// blocks. It takes constant time, and returns false if it cannot tell.
[[gnu::noinline]] inline bool is_known_unreachable(Block block) {
  constexpr std::size_t most_edges = 64;
  std::array<Block, most_edges + 1> seen{block};
  std::size_t count = 1, edges = 0;
  for (std::size_t i = 0; i < count; ++i) {
    if (seen[i].is_entry()) return false;
    for (UseData* edge = seen[i].impl()->first_use.get(); edge != nullptr;
         edge = edge->next.get()) {
      if (++edges > most_edges) return false;
      const Block source(&*edge->owner->block);
      if (std::count(seen.begin(), seen.begin() + count, source) == 0) seen[count++] = source;
    }
  }
  return edges > 0;
}

/// Returns the ops that lie on a cycle of uses, or that depend transitively on one that does. Only
/// cycles among `ops` count.
[[gnu::noinline]] inline std::vector<Operation> ops_downstream_of_cycles(
    std::vector<Operation> ops) {
  // These are exactly the ops that Kahn's topological sort never emits.
  SideTable<Operation, std::size_t> waiting;
  for (const Operation op : ops) waiting[op] = 0;
  std::vector<Operation> ready;
  for (const Operation op : ops) {
    std::size_t& count = *waiting.find(op);
    for (const Value operand : op.operands()) count += waiting.contains(operand.defining_op());
    if (count == 0) ready.push_back(op);
  }
  while (!ready.empty()) {
    const Operation op = ready.back();
    ready.pop_back();
    for (const Value result : op.results()) {
      for (const Use use : result.uses()) {
        std::size_t* count = waiting.find(use.user());
        if (count != nullptr && --*count == 0) ready.push_back(use.user());
      }
    }
  }
  std::erase_if(ops, [&](Operation op) { return *waiting.find(op) == 0; });
  return ops;
}

}  // namespace graft::detail
