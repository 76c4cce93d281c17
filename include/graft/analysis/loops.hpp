// The natural loops of a region. A loop has one header, which dominates all its blocks; a cycle
// that can be entered at two places is not a loop.
#pragma once

#include <graft/ir/dominance.hpp>

namespace graft {

/// The loop nest of a region. Loops are numbered from 1, outer ones first, and loop 0 is the whole
/// region. The dominator tree must outlive this object.
class LoopInfo {
 public:
  using Loop = detail::Vertex;

  [[gnu::noinline]] explicit LoopInfo(const DominatorTree& dominators)
      : cfg_(dominators.cfg()), innermost_(cfg_.size(), 0), headers_{0} {
    for (Cfg::Id id = 0; id < cfg_.size(); ++id) {
      const auto is_latch = [&](Cfg::Id source) { return dominators.tree().contains(id, source); };
      if (std::ranges::any_of(cfg_.predecessors(id), is_latch)) headers_.push_back(id);
    }
    tree_ = detail::Tree(find_bodies(dominators.tree()));
    list_blocks();
  }

  /// The number of loops, including loop 0.
  std::size_t size() const { return headers_.size(); }
  Block header(Loop loop) const { return cfg_.block(headers_[loop]); }
  Loop parent(Loop loop) const { return tree_.parent(loop); }
  std::uint32_t depth(Loop loop) const { return tree_.depth(loop); }
  bool is_innermost(Loop loop) const { return tree_.end(loop) == tree_.begin(loop) + 1; }

  /// Returns the innermost loop that contains `block`, or 0 if the block is unreachable.
  Loop loop_of(Block block) const {
    const Cfg::Id id = cfg_.id(block);
    return id != Cfg::none ? innermost_[id] : 0;
  }
  bool contains(Loop loop, Block block) const { return tree_.contains(loop, loop_of(block)); }
  bool is_header(Block block) const {
    return loop_of(block) != 0 && header(loop_of(block)) == block;
  }

  /// Returns the loop's blocks, with the header first and the blocks of inner loops last.
  std::span<const Block> blocks(Loop loop) const {
    return {blocks_.data() + starts_[tree_.begin(loop)], blocks_.data() + starts_[tree_.end(loop)]};
  }
  /// Returns the edges to the header from outside the loop.
  std::vector<Edge> entries(Loop loop) const { return edges_to_header(loop, false); }
  /// Returns the edges to the header from inside the loop.
  std::vector<Edge> back_edges(Loop loop) const { return edges_to_header(loop, true); }
  /// Whether the block has a successor outside the loop.
  bool exits(Loop loop, Block block) const {
    return std::ranges::any_of(cfg_.successors(cfg_.id(block)), [&](Cfg::Id next) {
      return !tree_.contains(loop, innermost_[next]);
    });
  }

  const detail::Tree& tree() const { return tree_; }

 private:
  // Assigns blocks to loops, and returns each loop's parent. Inner loops go first, each searched
  // backwards from its latches. The union-find forest `outermost` lets a search step over a
  // finished loop at once.
  std::vector<Loop> find_bodies(const detail::Tree& dominators) {
    std::vector<Loop> parents(size(), 0), outermost(size());
    std::vector<Cfg::Id> pending;
    for (auto loop = static_cast<Loop>(size()); loop-- > 1;) {
      innermost_[headers_[loop]] = outermost[loop] = loop;
      for (const Cfg::Id source : cfg_.predecessors(headers_[loop])) {
        if (dominators.contains(headers_[loop], source)) pending.push_back(source);
      }
      while (!pending.empty()) {
        Cfg::Id id = pending.back();
        pending.pop_back();
        if (innermost_[id] == 0) {
          innermost_[id] = loop;
        } else {
          Loop inner = innermost_[id];
          while (outermost[inner] != inner) inner = outermost[inner] = outermost[outermost[inner]];
          if (inner == loop) continue;
          parents[inner] = outermost[inner] = loop;
          id = headers_[inner];
        }
        pending.insert(pending.end(), cfg_.predecessors(id).begin(), cfg_.predecessors(id).end());
      }
    }
    return parents;
  }

  void list_blocks() {
    starts_.assign(size() + 2, 0);
    for (const Loop loop : innermost_) ++starts_[tree_.begin(loop) + 2];
    for (std::size_t i = 1; i < starts_.size(); ++i) starts_[i] += starts_[i - 1];
    blocks_.resize(cfg_.size());
    for (Cfg::Id id = 0; id < cfg_.size(); ++id)
      blocks_[starts_[tree_.begin(innermost_[id]) + 1]++] = cfg_.block(id);
  }

  std::vector<Edge> edges_to_header(Loop loop, bool from_inside) const {
    std::vector<Edge> edges;
    for (const Edge edge : header(loop).incoming()) {
      if (contains(loop, edge.source()) == from_inside) edges.push_back(edge);
    }
    return edges;
  }

  const Cfg& cfg_;
  std::vector<Loop> innermost_;  // Indexed by block.
  std::vector<Cfg::Id> headers_;
  detail::Tree tree_;
  std::vector<Block> blocks_;  // In the preorder of their loops.
  std::vector<std::uint32_t> starts_;
};

}  // namespace graft
