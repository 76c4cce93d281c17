// Loop rotation: moves a loop's test from its top to its bottom, and puts a copy before the loop.
// An iteration then needs no jump, the first test often folds, and the ops at the start of the body
// are known to run.
//
//   while (test) body    =>    if (test) do body while (test)
#pragma once

#include <graft/analysis/loops.hpp>
#include <graft/transform/block_copier.hpp>

namespace graft {
namespace detail {

/// Whether the header is a small exit test, and no latch exits the loop already.
inline bool is_worth_rotating(const LoopInfo& loops, LoopInfo::Loop loop) {
  constexpr std::size_t most_ops = 24;  // The largest header that is copied.
  const Block header = loops.header(loop);
  if (header.back().num_successors() != 2 || !loops.exits(loop, header) ||
      !size_within({&header, 1}, most_ops))
    return false;
  return std::ranges::none_of(loops.back_edges(loop),
                              [&](Edge edge) { return loops.exits(loop, edge.source()); });
}

inline std::size_t rotate_loops_of(Region region) {
  if (!BlockCopier::can_work_on(region)) return 0;
  const DominatorTree dominators(region);
  erase_unreachable_blocks(dominators.cfg());
  const LoopInfo loops(dominators);
  std::vector<LoopInfo::Loop> chosen;
  for (LoopInfo::Loop loop = 1; loop < loops.size(); ++loop) {
    if (is_worth_rotating(loops, loop)) chosen.push_back(loop);
  }
  BlockCopier copier(region);
  SideTable<Block, Block> original_of;
  for (const LoopInfo::Loop loop : chosen) {
    const Block header = loops.header(loop);
    const Block guard = copier.copy({&header, 1}, header).lookup(header);
    original_of[guard] = header;
    for (const Edge edge : header.incoming().to_vector()) {
      const Block* original = original_of.find(edge.source());
      if (!loops.contains(loop, original != nullptr ? *original : edge.source()))
        edge.branch().set_successor(edge.index(), guard);
    }
  }
  if (!chosen.empty()) copier.repair();
  return chosen.size();
}

}  // namespace detail

/// Rotates the CFG loops inside `root`, and returns their number.
inline std::size_t rotate_loops(Operation root) {
  return for_each_cfg(root, [](Region region) { return detail::rotate_loops_of(region); });
}

/// `rotate_loops` as the pass `rotate-loops`.
struct RotateLoops : detail::CountingPass {
  RotateLoops() : CountingPass("rotate-loops", 2, "rotated", rotate_loops) {}
};

}  // namespace graft
