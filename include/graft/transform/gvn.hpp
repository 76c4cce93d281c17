// Global value numbering with memory: runs `cse`, merges equal block arguments, forwards loads, and
// erases dead stores and unread allocations.
//
//   store %a, %p; %x = load %p; store %b, %p; use %x    =>   store %b, %p; use %a
#pragma once

#include <graft/transform/block_arguments.hpp>
#include <graft/transform/cse.hpp>
#include <graft/transform/dead_stores.hpp>
#include <graft/transform/forward_loads.hpp>

namespace graft {
namespace detail {

inline std::size_t optimize_memory(Region region, AliasAnalysis& aliases) {
  std::size_t accesses = 0, stores = 0;
  for (const Block block : region.blocks()) {
    for (const Operation op : block.ops()) {
      if (!op.has(reads | writes) || op.interface<MemoryEffects>() == nullptr) continue;
      ++accesses;
      stores += op.has(writes) ? 1 : 0;
    }
  }
  std::size_t removed = 0;
  if (accesses > 0) removed += LoadForwarder(aliases).run(DominatorTree(region).cfg());
  if (stores > 1) removed += erase_dead_stores(region, aliases);
  return removed;
}

inline std::size_t erase_unread_allocations(Operation root) {
  std::vector<Operation> allocations;
  root.walk([&](Operation op) {
    if (op != root && op.has(allocates) && op.num_regions() == 0 &&
        has_control_flow(op.parent_op()))
      allocations.push_back(op);
  });
  std::size_t erased = 0;
  for (const Operation allocation : allocations) {
    for (const Operation op : ops_of_unread_allocation(allocation)) {
      op.erase();
      ++erased;
    }
  }
  return erased;
}

}  // namespace detail

/// Runs global value numbering inside `root`. Returns the number of ops and arguments removed.
[[gnu::noinline]] inline std::size_t number_values(Operation root) {
  std::size_t removed = eliminate_common_subexpressions(root);
  std::size_t more = for_each_cfg(root, [](Region region) {
    const DominatorTree dominators(region);
    erase_unreachable_blocks(dominators.cfg());
    return detail::merge_congruent_arguments(dominators.cfg());
  });
  AliasAnalysis aliases;
  detail::for_each_region(root, [&](Region region) {
    if (detail::has_control_flow(region.parent_op()))
      more += detail::optimize_memory(region, aliases);
  });
  more += detail::erase_unread_allocations(root);
  if (more != 0) removed += more + eliminate_common_subexpressions(root);
  return removed;
}

/// `number_values` as the pass `gvn`.
struct Gvn : detail::CountingPass {
  Gvn() : CountingPass("gvn", 2, "removed", number_values) {}
};

}  // namespace graft
