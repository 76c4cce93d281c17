// Records why the classes of an e-graph were merged, to explain which rules make two nodes equal.
// The merges form a proof forest, in which one path joins any two nodes of a class.
#pragma once

#include <algorithm>
#include <graft/egraph/egraph.hpp>
#include <set>
#include <string_view>

namespace graft::detail {

class MergeHistory {
 public:
  /// States that the children of `node` equal `children`, perhaps with the first two swapped.
  struct Premise {
    NodeId node;
    Children children;
  };
  /// The cause of one merge. `rule` is empty for congruence, where two nodes have equal children.
  struct Reason {
    std::string_view rule;
    std::vector<Premise> premises;
  };

  explicit MergeHistory(EGraph& graph) : graph_(graph) {}

  /// Call this for each node that is added. Only a new node is recorded.
  void added(NodeId id, const Children& children) {
    if (id >= nodes_.size()) nodes_.resize(id + 1, {children});
  }
  /// Returns the children that the node had when it was added.
  const Children& children_of(NodeId id) const { return nodes_[id].children; }

  std::size_t add_reason(Reason reason) {
    reasons_.push_back(std::move(reason));
    is_explained_.push_back(false);
    return reasons_.size() - 1;
  }

  /// Records the merge of `a` and `b`, which must have been in different classes.
  void merged(NodeId a, NodeId b, std::size_t reason) {
    // Reversing the path above `a` makes it the root of its tree.
    for (NodeId above = b; a != 0;) {
      const NodeId next = std::exchange(nodes_[a].parent, above);
      reason = std::exchange(nodes_[a].reason, reason);
      above = std::exchange(a, next);
    }
  }

  /// Asks `answer` to explain why `a` and `b`, which are in one class, are equal.
  void ask(NodeId a, NodeId b) {
    if (a != b && asked_.emplace(std::min(a, b), std::max(a, b)).second)
      pending_.emplace_back(a, b);
  }
  /// Asks `answer` to include this reason, and to explain its premises.
  void ask_reason(std::size_t reason) {
    if (is_explained_[reason]) return;
    is_explained_[reason] = true;
    used_.push_back(reason);
    for (auto [node, wanted] : reasons_[reason].premises) {
      const Children& own = children_of(node);
      if (graph_.find(own[0]) != graph_.find(wanted[0])) std::swap(wanted[0], wanted[1]);
      for (std::size_t i = 0; i < max_children; ++i) ask(own[i], wanted[i]);
    }
  }

  /// Returns the rules behind all that has been asked, in the order in which they were applied. A
  /// step that an earlier answer included is left out.
  std::vector<std::string_view> answer() {
    while (!pending_.empty()) {
      const auto [a, b] = pending_.back();
      pending_.pop_back();
      std::vector<NodeId> from_a = path_to_root(a), from_b = path_to_root(b);
      while (!from_a.empty() && !from_b.empty() && from_a.back() == from_b.back()) {
        from_a.pop_back();
        from_b.pop_back();
      }
      for (const NodeId id : from_a) ask_reason(nodes_[id].reason);
      for (const NodeId id : from_b) ask_reason(nodes_[id].reason);
    }
    std::ranges::sort(used_);
    std::vector<std::string_view> rules;
    for (const std::size_t reason : std::exchange(used_, {})) {
      if (!reasons_[reason].rule.empty()) rules.push_back(reasons_[reason].rule);
    }
    return rules;
  }

 private:
  struct Node {
    Children children{};
    NodeId parent = 0;
    std::size_t reason = 0;  // The reason for the merge with `parent`.
  };

  std::vector<NodeId> path_to_root(NodeId id) const {
    std::vector<NodeId> path;
    for (; id != 0; id = nodes_[id].parent) path.push_back(id);
    return path;
  }

  EGraph& graph_;
  std::vector<Node> nodes_{1};
  std::vector<Reason> reasons_;
  std::vector<bool> is_explained_;
  std::set<std::pair<NodeId, NodeId>> asked_;
  std::vector<std::pair<NodeId, NodeId>> pending_;
  std::vector<std::size_t> used_;
};

}  // namespace graft::detail
