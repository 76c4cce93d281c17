// The control-flow graph of one region.
#pragma once

#include <algorithm>
#include <graft/ir/side_table.hpp>
#include <graft/support/digraph.hpp>

namespace graft {

/// Numbers the reachable blocks in reverse postorder. The entry is 0, and every edge leads to a
/// higher number unless it closes a cycle. It is valid until the region's blocks or edges change.
class Cfg {
 public:
  using Id = detail::Vertex;
  static constexpr Id none = detail::no_vertex;

  [[gnu::noinline]] explicit Cfg(Region region) : region_(region) {
    if (region.empty()) return;
    const std::size_t edge_count = search();
    for (Id id = 0; id < blocks_.size(); ++id) *ids_.find(blocks_[id]) = id;
    detail::Digraph::Edges edges;
    edges.reserve(edge_count);
    for (Id id = 0; id < blocks_.size(); ++id) {
      for (std::size_t i = 0; i < count_successors(blocks_[id]); ++i) {
        if (const Id* to = ids_.find(blocks_[id].back().successor(i))) edges.emplace_back(id, *to);
      }
    }
    graph_ = detail::Digraph(blocks_.size(), edges);
  }

  /// Whether a new Cfg of `region` would be equal to this one.
  bool describes(Region region) const {
    if (region != region_ || region.front() != (blocks_.empty() ? Block() : blocks_[0]))
      return false;
    // A block may have been erased, so it is read only after an edge from an earlier block has
    // shown that it still exists.
    for (Id id = 0; id < blocks_.size(); ++id) {
      const std::span<const Id> known = successors(id);
      if (blocks_[id].region() != region || count_successors(blocks_[id]) != known.size())
        return false;
      for (std::size_t i = 0; i < known.size(); ++i) {
        if (blocks_[id].back().successor(i) != blocks_[known[i]]) return false;
      }
    }
    return true;
  }

  Region region() const { return region_; }
  std::size_t size() const { return blocks_.size(); }
  const std::vector<Block>& blocks() const { return blocks_; }
  Block block(Id id) const { return blocks_[id]; }
  /// Returns `none` for a block that is unreachable, or is in another region.
  Id id(Block block) const {
    const Id* found = ids_.find(block);
    return found != nullptr ? *found : none;
  }

  /// These lists have one entry for each edge, and so may repeat a block.
  std::span<const Id> successors(Id id) const { return graph_.successors(id); }
  std::span<const Id> predecessors(Id id) const { return graph_.predecessors(id); }
  const detail::Digraph& graph() const { return graph_; }

 private:
  static std::size_t count_successors(Block block) {
    return block.empty() ? 0 : block.back().num_successors();
  }

  // Fills `blocks_` by depth-first search, and returns the number of edges. The last successor is
  // visited first, so that the first one gets the lowest number.
  std::size_t search() {
    const std::size_t most = region_.blocks().size();
    ids_.reserve(most + 1);
    blocks_.reserve(most);
    std::vector<std::pair<Block, std::size_t>> path;
    path.reserve(most);
    std::size_t edges = 0;
    const auto enter = [&](Block block) {
      ids_[block] = 0;
      edges += path.emplace_back(block, count_successors(block)).second;
    };
    for (enter(region_.front()); !path.empty();) {
      auto& [block, left] = path.back();
      if (left == 0) {
        blocks_.push_back(block);
        path.pop_back();
      } else if (const Block next = block.back().successor(--left);
                 next.region() == region_ && !ids_.contains(next)) {
        enter(next);
      }
    }
    std::reverse(blocks_.begin(), blocks_.end());
    return edges;
  }

  Region region_;
  std::vector<Block> blocks_;
  SideTable<Block, Id> ids_;
  detail::Digraph graph_;
};

/// Returns the exits of the graph: the blocks with no successors, and then one block of each
/// infinite loop. Every block reaches at least one of them.
[[gnu::noinline]] inline std::vector<Cfg::Id> exit_blocks_of(const Cfg& cfg) {
  std::vector<Cfg::Id> ends, pending;
  std::vector<bool> leads_to_end(cfg.size());
  for (const bool endless : {false, true}) {
    for (auto id = static_cast<Cfg::Id>(cfg.size()); id-- > 0;) {
      if (leads_to_end[id] || (!endless && !cfg.successors(id).empty())) continue;
      ends.push_back(id);
      for (pending = {id}; !pending.empty();) {
        const Cfg::Id at = pending.back();
        pending.pop_back();
        if (leads_to_end[at]) continue;
        leads_to_end[at] = true;
        pending.insert(pending.end(), cfg.predecessors(at).begin(), cfg.predecessors(at).end());
      }
    }
  }
  return ends;
}

}  // namespace graft
