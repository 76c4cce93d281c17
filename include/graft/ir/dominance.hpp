// Dominance: a block dominates another if every path from the region's entry to the other passes
// through it.
#pragma once

#include <graft/ir/cfg.hpp>
#include <graft/support/dominators.hpp>

namespace graft {

/// The dominator tree of one region. It is valid until the region's blocks or edges change.
///
/// The verifier and successive passes ask about the same region, usually with its graph unchanged.
/// So each thread caches the last tree, and reuses it if the graph is the same.
class DominatorTree {
 public:
  [[gnu::noinline]] explicit DominatorTree(Region region) {
    std::shared_ptr<const void>& last = detail::lane_of(region.impl()).last_dominators;
    if (!last || !static_cast<const Data*>(last.get())->cfg.describes(region))
      last = std::make_shared<Data>(region);
    data_ = std::static_pointer_cast<const Data>(last);
  }

  bool is_reachable(Block block) const { return cfg().id(block) != Cfg::none; }

  /// A block dominates itself, and every block dominates one that cannot be reached.
  bool dominates(Block a, Block b) const {
    const Cfg::Id above = cfg().id(a), below = cfg().id(b);
    if (below == Cfg::none || above == Cfg::none) return below == Cfg::none;
    return tree().contains(above, below);
  }

  /// Returns null for the entry, and for an unreachable block.
  Block immediate_dominator(Block block) const {
    const Cfg::Id id = cfg().id(block);
    return id == 0 || id == Cfg::none ? Block() : cfg().block(tree().parent(id));
  }

  /// The reachable blocks, each followed by those that it dominates.
  const std::vector<Block>& preorder() const { return data_->preorder; }

  const Cfg& cfg() const { return data_->cfg; }
  /// The tree, whose vertices are the block numbers of `cfg`.
  const detail::Tree& tree() const { return data_->tree; }

 private:
  struct Data {
    explicit Data(Region region) : cfg(region), tree(detail::immediate_dominators(cfg.graph())) {
      preorder.reserve(cfg.size());
      for (const Cfg::Id id : tree.preorder()) preorder.push_back(cfg.block(id));
    }
    Cfg cfg;
    detail::Tree tree;
    std::vector<Block> preorder;
  };
  std::shared_ptr<const Data> data_;
};

namespace detail {

/// Like `walk_preorder`, but each block comes before those that it dominates, whatever their order
/// in the region. So definitions come before their uses. `visit` must not edit.
[[gnu::noinline]] inline void walk_in_dominance_order(Operation root,
                                                      FunctionRef<void(Operation)> visit) {
  std::vector<Operation> resume;  // In each unfinished block, the next op.
  const auto enter = [&](Operation op) {
    visit(op);
    for (std::size_t i = op.num_regions(); i-- > 0;) {
      const Region region = op.region(i);
      if (region.has_one_block()) {
        resume.push_back(region.front().front());
        continue;
      }
      const DominatorTree tree(region);
      for (Block block = region.back(); block; block = block.previous()) {
        if (!tree.is_reachable(block)) resume.push_back(block.front());
      }
      for (std::size_t k = tree.preorder().size(); k-- > 0;)
        resume.push_back(tree.preorder()[k].front());
    }
  };
  enter(root);
  while (!resume.empty()) {
    const Operation op = resume.back();
    if (op) {
      resume.back() = op.next();
      enter(op);
    } else {
      resume.pop_back();
    }
  }
}

}  // namespace detail

}  // namespace graft
