// The facts that rules have found about terms: which are equal, and which refine others.
//
// A rule is a refinement: its replacement may be defined where its pattern is not, as 1 is where x
// / x is not. If the two shared a class, a 1 elsewhere could become x / x; and from 0 / 0, which is
// both x / x and 0 / x, it would follow that 1 is 0. So such a pair is not merged, but recorded in
// one direction.
#pragma once

#include <graft/egraph/history.hpp>
#include <optional>

namespace graft::detail {

struct Equalities {
  /// Records that `to` may replace `from`, but not the other way round.
  struct Refinement {
    NodeId from, to;
    std::size_t reason;
  };

  explicit Equalities(bool keeps_history) {
    if (keeps_history) history.emplace(graph);
  }

  [[gnu::always_inline]] NodeId add(const ENode& node) {
    const NodeId id = graph.add(node);
    if (history) [[unlikely]]
      history->added(id, node.children);
    return id;
  }
  NodeId add_leaf(std::uint32_t kind) {
    const NodeId id = graph.add_leaf(kind);
    if (history) history->added(id, {});
    return id;
  }

  /// Records an equality or a refinement, and returns whether it is new. `reason` is called only if
  /// a history is kept.
  template <class MakeReason>
  [[gnu::always_inline]] bool relate(NodeId from, NodeId to, bool are_equal,
                                     const MakeReason& reason) {
    if (are_equal ? !graph.merge(from, to) : !is_new_refinement(from, to)) return false;
    const std::size_t why = history ? history->add_reason(reason()) : 0;
    if (!are_equal) {
      refinements.push_back({from, to, why});
    } else if (history) {
      history->merged(from, to, why);
    }
    return true;
  }

  void rebuild() {
    graph.rebuild([&](NodeId a, NodeId b) {
      if (history) history->merged(a, b, history->add_reason({{}, {{a, history->children_of(b)}}}));
    });
  }

  EGraph graph;
  std::vector<Refinement> refinements;
  std::optional<MergeHistory> history;

 private:
  bool is_new_refinement(NodeId from, NodeId to) {
    return graph.find(from) != graph.find(to) &&
           refined_.emplace(graph.find(from), graph.find(to)).second;
  }
  std::set<std::pair<NodeId, NodeId>> refined_;
};

}  // namespace graft::detail
