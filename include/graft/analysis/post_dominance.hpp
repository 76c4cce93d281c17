// Post-dominance: the blocks that every path to a region's exit must pass through.
#pragma once

#include <graft/ir/dominance.hpp>

namespace graft {

/// The post-dominator tree of a region, valid until its blocks or edges change. A block with no
/// successors is an exit. One block of each infinite loop counts as an exit too, so that every
/// block has a path to one.
class PostDominatorTree {
 public:
  [[gnu::noinline]] explicit PostDominatorTree(Region region) : cfg_(region) {
    const detail::Digraph graph = reversed();
    vertices_ = detail::reverse_postorder(graph);
    numbers_.resize(vertices_.size());
    for (Cfg::Id i = 0; i < vertices_.size(); ++i) numbers_[vertices_[i]] = i;
    const std::vector<Cfg::Id> dominators = detail::immediate_dominators(graph);
    std::vector<Cfg::Id> parents;
    parents.reserve(vertices_.size());
    for (const Cfg::Id vertex : vertices_) parents.push_back(numbers_[dominators[vertex]]);
    tree_ = detail::Tree(parents);
  }

  /// Whether every path from `b` to an exit passes through `a`. A block post-dominates itself.
  /// Returns false if either block is unreachable.
  bool post_dominates(Block a, Block b) const {
    const Cfg::Id after = cfg_.id(a), before = cfg_.id(b);
    return after != Cfg::none && before != Cfg::none &&
           tree_.contains(numbers_[after + 1], numbers_[before + 1]);
  }

  /// Returns the nearest strict post-dominator of `block`, or null if it has none.
  Block immediate_post_dominator(Block block) const {
    const Cfg::Id id = cfg_.id(block);
    const Cfg::Id parent = id != Cfg::none ? vertices_[tree_.parent(numbers_[id + 1])] : 0;
    return parent != 0 ? cfg_.block(parent - 1) : Block();
  }

 private:
  /// Returns the reversed CFG. Vertex 0 is a virtual exit, and vertex `i + 1` is block `i`.
  detail::Digraph reversed() const {
    detail::Digraph::Edges edges;
    for (Cfg::Id id = 0; id < cfg_.size(); ++id) {
      for (const Cfg::Id next : cfg_.successors(id)) edges.emplace_back(next + 1, id + 1);
    }
    for (const Cfg::Id end : exit_blocks_of(cfg_)) edges.emplace_back(0, end + 1);
    return {cfg_.size() + 1, edges};
  }

  Cfg cfg_;
  std::vector<Cfg::Id> vertices_, numbers_;  // Maps tree numbers to vertices, and back.
  detail::Tree tree_;
};

}  // namespace graft
