// Dominance frontiers: the blocks where a block's dominance ends, and its definitions meet others.
//
// Stored as sets, frontiers can take quadratic space, so they are computed on demand. Take the
// edges that start in b's dominator subtree: the frontier of b is those of their targets that are
// no deeper in the tree than b. These edges are a contiguous range of one list, and a segment tree
// over their targets' depths finds each in logarithmic time.
#pragma once

#include <bit>
#include <graft/ir/dominance.hpp>

namespace graft {

/// Computes plain and iterated dominance frontiers. The dominator tree must outlive this object.
class DominanceFrontiers {
 public:
  [[gnu::noinline]] explicit DominanceFrontiers(const DominatorTree& dominators)
      : cfg_(dominators.cfg()), tree_(dominators.tree()), found_(cfg_.size()) {
    first_edge_.reserve(cfg_.size() + 1);
    for (const Cfg::Id source : tree_.preorder()) {
      first_edge_.push_back(targets_.size());
      for (const Cfg::Id target : cfg_.successors(source)) {
        if (tree_.parent(target) != source) targets_.push_back(target);
      }
    }
    first_edge_.push_back(targets_.size());
    leaves_ = std::bit_ceil(targets_.size() + 1);
    least_depth_.assign(2 * leaves_, hidden);
    greatest_depth_.assign(2 * leaves_, 0);
    for (std::size_t i = 0; i < targets_.size(); ++i)
      least_depth_[leaves_ + i] = greatest_depth_[leaves_ + i] = tree_.depth(targets_[i]);
    for (std::size_t i = leaves_; i-- > 1;) {
      update(i);
      greatest_depth_[i] = std::max(greatest_depth_[2 * i], greatest_depth_[2 * i + 1]);
    }
  }

  /// Returns the blocks that have a predecessor dominated by `block`, but that `block` does not
  /// strictly dominate.
  std::vector<Block> frontier(Block block) { return of_blocks({&block, 1}, false); }
  /// Returns the closure of `frontier` over `blocks`: the places where a variable that is assigned
  /// in `blocks` may need a block argument.
  std::vector<Block> iterated_frontier(std::span<const Block> blocks) {
    return of_blocks(blocks, true);
  }

  /// Returns the frontier of the blocks in `pending` by block number, iterated if `iterate` is set.
  /// It neither returns nor continues from a block that `accepts` rejects, or whose depth in the
  /// dominator tree is less than `least_depth`.
  [[gnu::noinline]] std::vector<Cfg::Id> find(std::vector<Cfg::Id> pending, bool iterate,
                                              std::uint32_t least_depth,
                                              FunctionRef<bool(Cfg::Id)> accepts) {
    std::vector<Cfg::Id> frontier;
    while (!pending.empty()) {
      const Cfg::Id id = pending.back();
      pending.pop_back();
      const std::size_t before = taken_.size();
      take_edges(
          1, 0, leaves_,
          {first_edge_[tree_.begin(id)], first_edge_[tree_.end(id)], least_depth, tree_.depth(id)});
      for (std::size_t i = before; i < taken_.size(); ++i) {
        const Cfg::Id target = targets_[taken_[i]];
        if (found_[target] || !accepts(target)) continue;
        found_[target] = true;
        frontier.push_back(target);
        if (iterate) pending.push_back(target);
      }
    }
    for (const Cfg::Id id : frontier) found_[id] = false;
    for (; !taken_.empty(); taken_.pop_back()) {
      std::size_t node = leaves_ + taken_.back();
      least_depth_[node] = tree_.depth(targets_[taken_.back()]);
      while ((node /= 2) != 0) update(node);
    }
    return frontier;
  }

 private:
  static constexpr std::uint32_t hidden = ~0U;
  struct Query {
    std::size_t begin, end;
    std::uint32_t least_depth, greatest_depth;
  };

  void update(std::size_t node) {
    least_depth_[node] = std::min(least_depth_[2 * node], least_depth_[2 * node + 1]);
  }

  // Adds the edges that match `query` to `taken_`, and hides them so that a search meets each only
  // once. The recursion depth is logarithmic in the number of edges.
  void take_edges(std::size_t node, std::size_t begin, std::size_t end, const Query& query) {
    if (least_depth_[node] > query.greatest_depth || greatest_depth_[node] < query.least_depth ||
        end <= query.begin || query.end <= begin)
      return;
    if (node >= leaves_) {
      taken_.push_back(begin);
      least_depth_[node] = hidden;
      return;
    }
    take_edges(2 * node, begin, (begin + end) / 2, query);
    take_edges(2 * node + 1, (begin + end) / 2, end, query);
    update(node);
  }

  std::vector<Block> of_blocks(std::span<const Block> blocks, bool iterate) {
    std::vector<Cfg::Id> ids;
    for (const Block block : blocks) {
      if (cfg_.id(block) != Cfg::none) ids.push_back(cfg_.id(block));
    }
    ids = find(std::move(ids), iterate, 0, [](Cfg::Id) { return true; });
    std::ranges::sort(ids);
    std::vector<Block> frontier;
    frontier.reserve(ids.size());
    for (const Cfg::Id id : ids) frontier.push_back(cfg_.block(id));
    return frontier;
  }

  const Cfg& cfg_;
  const detail::Tree& tree_;
  std::vector<Cfg::Id> targets_;         // Edge targets, in the preorder of their sources.
  std::vector<std::size_t> first_edge_;  // Indexed by a source's position in that order.
  std::size_t leaves_ = 0;
  std::vector<std::uint32_t> least_depth_, greatest_depth_;  // A segment tree, rooted at 1.
  std::vector<std::size_t> taken_;
  std::vector<bool> found_;
};

}  // namespace graft
