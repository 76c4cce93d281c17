// Which blocks every path from a region's entry must pass through.
#pragma once

#include <graft/ir/side_table.hpp>
#include <utility>
#include <vector>

namespace graft {

/// The dominator tree of one region, by the iteration of Cooper, Harvey and Kennedy. It holds until
/// the region's blocks or edges change.
class DominatorTree {
 public:
  [[gnu::noinline]] explicit DominatorTree(Region region) {
    if (region.empty()) return;
    number_in_postorder(region.front());
    find_parents();
    // A parent comes after its children in postorder, so two sweeps lay the subtrees out.
    const std::uint32_t root = static_cast<std::uint32_t>(nodes_.size()) - 1;
    for (std::uint32_t i = 0; i < root; ++i) nodes_[nodes_[i].parent].size += nodes_[i].size;
    preorder_.assign(nodes_.size(), nodes_[root].block);
    for (std::uint32_t i = root; i-- > 0;) {
      Node& parent = nodes_[nodes_[i].parent];
      nodes_[i].begin = parent.begin + parent.placed;
      parent.placed += nodes_[i].size;
      preorder_[nodes_[i].begin] = nodes_[i].block;
    }
  }

  bool is_reachable(Block block) const { return index_.contains(block); }

  /// A block dominates itself, and every block dominates one that cannot be reached.
  bool dominates(Block a, Block b) const {
    const std::uint32_t *above = index_.find(a), *below = index_.find(b);
    if (below == nullptr || above == nullptr) return below == nullptr;
    return nodes_[*below].begin - nodes_[*above].begin < nodes_[*above].size;
  }

  /// The reachable blocks, each followed by those that it dominates.
  const std::vector<Block>& preorder() const { return preorder_; }

 private:
  static constexpr std::uint32_t none = ~0U;
  struct Node {
    Block block;
    std::uint32_t parent = none, size = 1, begin = 0, placed = 1;
  };

  void number_in_postorder(Block entry) {
    std::vector<std::pair<Block, std::size_t>> path{{entry, 0}};
    index_[entry] = none;
    while (!path.empty()) {
      const auto [block, edge] = path.back();
      if (block.empty() || edge == block.back().num_successors()) {
        index_[block] = static_cast<std::uint32_t>(nodes_.size());
        nodes_.push_back({block});
        path.pop_back();
        continue;
      }
      ++path.back().second;
      const Block next = block.back().successor(edge);
      if (index_.contains(next) || next.region() != entry.region()) continue;
      index_[next] = none;
      path.emplace_back(next, 0);
    }
  }

  void find_parents() {
    const std::uint32_t root = static_cast<std::uint32_t>(nodes_.size()) - 1;
    nodes_[root].parent = root;
    // Nodes known to lie below the parent found so far: many predecessors then stay linear.
    std::vector<std::uint32_t> passed;
    for (bool changed = true; std::exchange(changed, false);) {
      passed.assign(nodes_.size(), none);
      for (std::uint32_t i = root; i-- > 0;) {
        std::uint32_t parent = none;
        for (const Block predecessor : nodes_[i].block.predecessors()) {
          const std::uint32_t* found = index_.find(predecessor);
          if (found == nullptr || nodes_[*found].parent == none) continue;
          std::uint32_t other = *found;
          if (parent == none) parent = other;
          while (other != parent && passed[other] != i) {
            if (other > parent) {
              parent = nodes_[parent].parent;
            } else {
              passed[other] = i;
              other = nodes_[other].parent;
            }
          }
        }
        changed |= std::exchange(nodes_[i].parent, parent) != parent;
      }
    }
  }

  SideTable<Block, std::uint32_t> index_;
  std::vector<Node> nodes_;
  std::vector<Block> preorder_;
};

}  // namespace graft
