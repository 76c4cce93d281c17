// Graphs and trees whose vertices are numbered from 0, for the analyses of control flow. Nothing
// here recurses.
#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace graft::detail {

using Vertex = std::uint32_t;
inline constexpr Vertex no_vertex = ~0U;

/// An immutable directed graph, in compressed sparse row form. A vertex's neighbours are in the
/// order of the edges.
class Digraph {
 public:
  using Edges = std::vector<std::pair<Vertex, Vertex>>;

  Digraph() = default;
  [[gnu::noinline]] Digraph(std::size_t size, const Edges& edges)
      : size_(size), ends_(2 * size + 2), neighbours_(2 * edges.size()) {
    for (const auto& [from, to] : edges) {
      ++ends_[2 * from + 2];
      ++ends_[2 * to + 3];
    }
    for (std::size_t i = 1; i < ends_.size(); ++i) ends_[i] += ends_[i - 1];
    for (const auto& [from, to] : edges) {
      neighbours_[ends_[2 * from + 1]++] = to;
      neighbours_[ends_[2 * to + 2]++] = from;
    }
  }

  std::size_t size() const { return size_; }
  std::span<const Vertex> successors(Vertex vertex) const { return list(2 * vertex); }
  std::span<const Vertex> predecessors(Vertex vertex) const { return list(2 * vertex + 1); }

 private:
  std::span<const Vertex> list(std::size_t index) const {
    return {neighbours_.data() + ends_[index], neighbours_.data() + ends_[index + 1]};
  }

  std::size_t size_ = 0;
  std::vector<std::uint32_t> ends_;
  std::vector<Vertex> neighbours_;
};

/// A tree whose root is 0, and in which a parent has a lower number than its children. Ancestor
/// queries take logarithmic time, by Myers' skew-binary jump pointers.
class Tree {
 public:
  Tree() = default;
  [[gnu::noinline]] explicit Tree(const std::vector<Vertex>& parents)
      : nodes_(parents.size()), preorder_(parents.size()) {
    for (std::size_t i = parents.size(); i-- > 1;) nodes_[parents[i]].size += nodes_[i].size;
    for (Vertex i = 1; i < parents.size(); ++i) {
      Node &node = nodes_[i], &parent = nodes_[parents[i]];
      const Node& far = nodes_[parent.jump];
      const bool doubles = parent.depth - far.depth == far.depth - nodes_[far.jump].depth;
      node.parent = parents[i];
      node.depth = parent.depth + 1;
      node.jump = doubles ? far.jump : parents[i];
      node.begin = parent.begin + parent.placed;
      parent.placed += node.size;
      preorder_[node.begin] = i;
    }
  }

  std::size_t size() const { return nodes_.size(); }
  /// The root is its own parent.
  Vertex parent(Vertex vertex) const { return nodes_[vertex].parent; }
  std::uint32_t depth(Vertex vertex) const { return nodes_[vertex].depth; }
  const std::vector<Vertex>& preorder() const { return preorder_; }
  /// Where its subtree starts and ends in `preorder`.
  std::uint32_t begin(Vertex vertex) const { return nodes_[vertex].begin; }
  std::uint32_t end(Vertex vertex) const { return nodes_[vertex].begin + nodes_[vertex].size; }

  /// Whether `below` is `above` or one of its descendants.
  bool contains(Vertex above, Vertex below) const {
    return nodes_[below].begin - nodes_[above].begin < nodes_[above].size;
  }

  /// Returns the highest ancestor of `vertex` that satisfies `passes`. `vertex` itself must pass,
  /// and once a vertex fails, all of its ancestors must fail too.
  template <class Test>
  Vertex highest(Vertex vertex, Test passes) const {
    while (vertex != 0 && passes(parent(vertex)))
      vertex = passes(nodes_[vertex].jump) ? nodes_[vertex].jump : parent(vertex);
    return vertex;
  }

  Vertex common_ancestor(Vertex a, Vertex b) const {
    if (contains(a, b)) return a;
    return parent(highest(a, [&](Vertex above) { return !contains(above, b); }));
  }

 private:
  struct Node {
    Vertex parent = 0, jump = 0;
    std::uint32_t depth = 0, begin = 0, size = 1, placed = 1;
  };
  std::vector<Node> nodes_;
  std::vector<Vertex> preorder_;
};

/// Returns the vertices that 0 reaches. Each comes before its successors unless the edge closes a
/// cycle.
[[gnu::noinline]] inline std::vector<Vertex> reverse_postorder(const Digraph& graph) {
  std::vector<Vertex> order;
  std::vector<bool> seen(graph.size());
  std::vector<std::pair<Vertex, std::size_t>> path{{0, graph.successors(0).size()}};
  for (seen[0] = true; !path.empty();) {
    auto& [vertex, left] = path.back();
    if (left == 0) {
      order.push_back(vertex);
      path.pop_back();
    } else if (const Vertex next = graph.successors(vertex)[--left]; !seen[next]) {
      seen[next] = true;
      path.emplace_back(next, graph.successors(next).size());
    }
  }
  return {order.rbegin(), order.rend()};
}

}  // namespace graft::detail
