// Lengauer and Tarjan's algorithm for dominators, which is nearly linear on any graph.
#pragma once

#include <graft/support/digraph.hpp>

namespace graft::detail {

class LengauerTarjan {
 public:
  explicit LengauerTarjan(const Digraph& graph) : graph_(graph), numbers_(graph.size(), none) {}

  std::vector<Vertex> run() {
    search();
    find_dominators();
    std::vector<Vertex> dominators(graph_.size(), none);
    for (const Node& node : nodes_) dominators[node.vertex] = nodes_[node.dominator].vertex;
    return dominators;
  }

 private:
  static constexpr Vertex none = no_vertex;

  // Nodes are numbered in depth-first preorder.
  struct Node {
    Vertex vertex, found_from, semidominator;
    Vertex best;             // The node with the least semidominator on the path to `ancestor`.
    Vertex ancestor = none;  // Its parent in the forest of processed nodes.
    // `bucket` heads the list of the nodes whose semidominator is this node.
    Vertex bucket = none, next_in_bucket = none;
    Vertex dominator = 0;
    std::uint32_t next_edge = 0;
  };

  void search() {
    nodes_.reserve(graph_.size());
    const auto enter = [&](Vertex vertex, Vertex from) {
      const auto number = static_cast<Vertex>(nodes_.size());
      nodes_.push_back({vertex, from, number, number});
      return numbers_[vertex] = number;
    };
    for (Vertex at = enter(0, none); at != none;) {
      const std::span<const Vertex> successors = graph_.successors(nodes_[at].vertex);
      if (nodes_[at].next_edge == successors.size()) {
        at = nodes_[at].found_from;
      } else if (const Vertex next = successors[nodes_[at].next_edge++]; numbers_[next] == none) {
        at = enter(next, at);
      }
    }
  }

  /// Returns the node with the least semidominator on the forest path from `start`, and compresses
  /// that path. This is the algorithm's `eval`.
  Vertex best_above(Vertex start) {
    if (nodes_[start].ancestor == none) return start;
    for (Vertex i = start; nodes_[nodes_[i].ancestor].ancestor != none; i = nodes_[i].ancestor)
      path_.push_back(i);
    for (; !path_.empty(); path_.pop_back()) {
      Node& node = nodes_[path_.back()];
      const Node& above = nodes_[node.ancestor];
      if (nodes_[above.best].semidominator < nodes_[node.best].semidominator)
        node.best = above.best;
      node.ancestor = above.ancestor;
    }
    return nodes_[start].best;
  }

  void find_dominators() {
    const auto count = static_cast<Vertex>(nodes_.size());
    for (Vertex i = count; i-- > 1;) {
      Node& node = nodes_[i];
      for (const Vertex source : graph_.predecessors(node.vertex)) {
        if (numbers_[source] == none) continue;
        const Node& best = nodes_[best_above(numbers_[source])];
        if (best.semidominator < node.semidominator) node.semidominator = best.semidominator;
      }
      node.next_in_bucket = std::exchange(nodes_[node.semidominator].bucket, i);
      node.ancestor = node.found_from;
      for (Vertex waiting = std::exchange(nodes_[node.found_from].bucket, none); waiting != none;
           waiting = nodes_[waiting].next_in_bucket) {
        const Vertex best = best_above(waiting);
        const bool is_higher = nodes_[best].semidominator < nodes_[waiting].semidominator;
        nodes_[waiting].dominator = is_higher ? best : node.found_from;
      }
    }
    // Where the dominator is not the semidominator, it equals the dominator of the node that was
    // recorded above.
    for (Vertex i = 1; i < count; ++i) {
      if (nodes_[i].dominator != nodes_[i].semidominator)
        nodes_[i].dominator = nodes_[nodes_[i].dominator].dominator;
    }
  }

  const Digraph& graph_;
  std::vector<Vertex> numbers_, path_;
  std::vector<Node> nodes_;
};

/// Returns each vertex's immediate dominator: the nearest other vertex on every path from 0 to it.
/// The entry for 0 is 0, and the entry for an unreachable vertex is `no_vertex`.
[[gnu::noinline]] inline std::vector<Vertex> immediate_dominators(const Digraph& graph) {
  if (graph.size() <= 1) return std::vector<Vertex>(graph.size(), 0);
  return LengauerTarjan(graph).run();
}

}  // namespace graft::detail
