// Which blocks every path from a region's entry must pass through.
#pragma once

#include <graft/ir/side_table.hpp>
#include <utility>
#include <vector>

namespace graft {

/// The dominator tree of one region, by Lengauer and Tarjan's algorithm, which is nearly linear
/// on any graph. It holds until the region's blocks or edges change.
class DominatorTree {
 public:
  [[gnu::noinline]] explicit DominatorTree(Region region) {
    if (region.empty()) return;
    std::vector<Vertex> vertices;
    std::vector<Edge> edges;
    std::vector<std::uint32_t> postorder = search(region.front(), vertices, edges);
    find_parents(vertices, edges);
    // A parent comes after its children in postorder, so two sweeps lay the subtrees out.
    postorder.pop_back();
    for (const std::uint32_t i : postorder) nodes_[nodes_[i].parent].size += nodes_[i].size;
    preorder_.assign(nodes_.size(), region.front());
    for (; !postorder.empty(); postorder.pop_back()) {
      const std::uint32_t i = postorder.back();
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

  // What the algorithm keeps for a node. Nodes are numbered as a depth-first search finds them.
  struct Vertex {
    std::uint32_t found_from, semidominator;
    std::uint32_t best;               // Of the least semidominator on the path up to `ancestor`.
    std::uint32_t ancestor = none;    // In the forest of the vertices that are done.
    std::uint32_t first_edge = none;  // Of those that lead here.
    std::uint32_t bucket = none, next_in_bucket = none;  // Whose semidominator it is.
  };
  struct Edge {
    std::uint32_t source, next;
  };

  /// Gives the nodes in postorder.
  std::vector<std::uint32_t> search(Block entry, std::vector<Vertex>& vertices,
                                    std::vector<Edge>& edges) {
    std::vector<std::uint32_t> postorder;
    std::vector<std::pair<std::uint32_t, std::size_t>> path;
    const auto enter = [&](Block block, std::uint32_t from) {
      const auto number = static_cast<std::uint32_t>(nodes_.size());
      nodes_.push_back({block});
      vertices.push_back({from, number, number});
      path.emplace_back(number, 0);
      return index_[block] = number;
    };
    enter(entry, none);
    while (!path.empty()) {
      const auto [source, edge] = path.back();
      const Block block = nodes_[source].block;
      if (block.empty() || edge == block.back().num_successors()) {
        postorder.push_back(source);
        path.pop_back();
        continue;
      }
      ++path.back().second;
      const Block next = block.back().successor(edge);
      if (next.region() != entry.region()) continue;
      const std::uint32_t* known = index_.find(next);
      const std::uint32_t target = known != nullptr ? *known : enter(next, source);
      edges.push_back({source, vertices[target].first_edge});
      vertices[target].first_edge = static_cast<std::uint32_t>(edges.size() - 1);
    }
    return postorder;
  }

  /// The vertex of the least semidominator on the way from `start` up the forest, which it
  /// shortens.
  static std::uint32_t best_above(std::uint32_t start, std::vector<Vertex>& vertices,
                                  std::vector<std::uint32_t>& path) {
    if (vertices[start].ancestor == none) return start;
    for (std::uint32_t i = start; vertices[vertices[i].ancestor].ancestor != none;
         i = vertices[i].ancestor) {
      path.push_back(i);
    }
    for (; !path.empty(); path.pop_back()) {
      Vertex& vertex = vertices[path.back()];
      const Vertex& above = vertices[vertex.ancestor];
      if (vertices[above.best].semidominator < vertices[vertex.best].semidominator)
        vertex.best = above.best;
      vertex.ancestor = above.ancestor;
    }
    return vertices[start].best;
  }

  void find_parents(std::vector<Vertex>& vertices, const std::vector<Edge>& edges) {
    const auto count = static_cast<std::uint32_t>(vertices.size());
    std::vector<std::uint32_t> path;
    for (std::uint32_t i = count; i-- > 1;) {
      Vertex& vertex = vertices[i];
      for (std::uint32_t edge = vertex.first_edge; edge != none; edge = edges[edge].next) {
        const Vertex& best = vertices[best_above(edges[edge].source, vertices, path)];
        if (best.semidominator < vertex.semidominator) vertex.semidominator = best.semidominator;
      }
      vertex.next_in_bucket = std::exchange(vertices[vertex.semidominator].bucket, i);
      vertex.ancestor = vertex.found_from;
      for (std::uint32_t waiting = std::exchange(vertices[vertex.found_from].bucket, none);
           waiting != none; waiting = vertices[waiting].next_in_bucket) {
        const std::uint32_t best = best_above(waiting, vertices, path);
        const bool is_higher = vertices[best].semidominator < vertices[waiting].semidominator;
        nodes_[waiting].parent = is_higher ? best : vertex.found_from;
      }
    }
    // Where the parent is not the semidominator, it is that of the vertex noted above.
    for (std::uint32_t i = 1; i < count; ++i) {
      if (nodes_[i].parent != vertices[i].semidominator)
        nodes_[i].parent = nodes_[nodes_[i].parent].parent;
    }
  }

  SideTable<Block, std::uint32_t> index_;
  std::vector<Node> nodes_;
  std::vector<Block> preorder_;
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
