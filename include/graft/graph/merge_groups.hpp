// Merges the vertices of a DAG into groups, wherever a policy allows it and no cycle forms.
//
//   struct SameColour {
//     bool can_merge(MergeKind, std::size_t a, std::size_t b) { return colour[a] == colour[b]; }
//   };
//   for (const auto& group : *merge_groups(graph, SameColour{})) ...
#pragma once

#include <boost/graph/graph_traits.hpp>
#include <boost/graph/properties.hpp>
#include <boost/range/iterator_range_core.hpp>
#include <graft/graph/group_dag.hpp>
#include <graft/support/result.hpp>
#include <queue>

namespace graft {

/// How the two groups that a policy is asked about are related.
enum class MergeKind : std::uint8_t {
  vertical,    ///< The first group feeds the second.
  horizontal,  ///< Both are fed by one vertex. To merge the readers of an input, make it a vertex.
};

/// Decides which groups `merge_groups` may merge. A group is identified by the index of one of its
/// vertices. A policy may also have `merged(kept, dropped)`, after which group `kept` holds both,
/// and `refused(first, second, between)`, which is called for a merge that would have formed a
/// cycle.
template <class Policy>
concept MergePolicy = requires(Policy& policy, std::size_t group) {
  { policy.can_merge(MergeKind::vertical, group, group) } -> std::convertible_to<bool>;
};

namespace detail {

using Successors = std::vector<boost::container::small_vector<GroupDag::Id, 2>>;

/// Returns the topological order that is nearest to the order of the indices. If there is a cycle,
/// some vertices are missing from it.
inline std::vector<GroupDag::Id> stable_topological_order(const Successors& successors) {
  using Id = GroupDag::Id;
  std::vector<Id> waiting(successors.size()), order;
  for (const auto& targets : successors) {
    for (const Id target : targets) ++waiting[target];
  }
  std::priority_queue<Id, std::vector<Id>, std::greater<>> ready;
  for (Id v = 0; v < successors.size(); ++v) {
    if (waiting[v] == 0) ready.push(v);
  }
  while (!ready.empty()) {
    order.push_back(ready.top());
    ready.pop();
    for (const Id target : successors[order.back()]) {
      if (--waiting[target] == 0) ready.push(target);
    }
  }
  return order;
}

/// A reader of a vertex tries to merge with at most this many earlier readers, which keeps the time
/// linear in a wide fan-out.
inline constexpr std::size_t horizontal_reach = 8;

template <class Policy>
void merge_to_fixed_point(GroupDag& dag, Successors& successors,
                          std::span<const GroupDag::Id> order, Policy& policy) {
  using Id = GroupDag::Id;
  const auto try_merge = [&](MergeKind kind, Id u, Id v) {
    Id a = dag.group_of(u);
    Id b = dag.group_of(v);
    if (dag.before(b, a)) std::swap(a, b);
    if (a == b || !policy.can_merge(kind, a, b)) return false;
    if (const auto between = dag.find_between(a, b)) {
      if constexpr (requires { policy.refused(a, b, a); }) policy.refused(a, b, *between);
      return false;
    }
    const Id kept = dag.merge();
    if constexpr (requires { policy.merged(a, b); }) policy.merged(kept, kept == a ? b : a);
    return true;
  };

  Successors predecessors(successors.size());
  for (const Id v : order) {
    for (const Id target : successors[v]) predecessors[target].push_back(v);
    std::ranges::sort(successors[v], [&dag](Id a, Id b) { return dag.before(a, b); });
  }
  for (bool changed = true; changed;) {
    changed = false;
    // The latest producer goes first, since it may lie between the consumer and the earlier ones.
    for (const Id v : order) {
      for (std::size_t i = predecessors[v].size(); i-- > 0;)
        changed |= try_merge(MergeKind::vertical, predecessors[v][i], v);
    }
    if (changed) continue;
    for (const Id v : order) {
      const auto& readers = successors[v];
      for (std::size_t i = 1; i < readers.size(); ++i) {
        for (std::size_t back = 1; back <= std::min(i, horizontal_reach); ++back) {
          changed |= try_merge(MergeKind::horizontal, readers[i - back], readers[i]);
        }
      }
    }
  }
}

}  // namespace detail

/// Merges the vertices of `graph`, which is any Boost.Graph with a vertex list, out-edges and
/// vertex indices. Returns the groups as lists of vertex indices; groups and their members are in
/// topological order. Vertical merges go before horizontal ones. Fails, with no diagnostic, only if
/// `graph` has a cycle.
template <class Graph, MergePolicy Policy>
FailureOr<std::vector<std::vector<std::size_t>>> merge_groups(const Graph& graph, Policy&& policy) {
  using Id = detail::GroupDag::Id;
  const auto index = [map = get(boost::vertex_index, graph)](auto vertex) {
    return static_cast<Id>(get(map, vertex));
  };
  detail::Successors successors(num_vertices(graph));
  for (const auto vertex : boost::make_iterator_range(vertices(graph))) {
    for (const auto edge : boost::make_iterator_range(out_edges(vertex, graph))) {
      successors[index(vertex)].push_back(index(target(edge, graph)));
    }
  }
  const std::vector<Id> order = detail::stable_topological_order(successors);
  if (order.size() != successors.size()) return failure();

  detail::GroupDag dag(order);
  for (const Id v : order) {
    for (const Id successor : successors[v]) dag.add_edge(v, successor);
  }
  detail::merge_to_fixed_point(dag, successors, order, policy);

  const std::vector<Id> leaders = dag.groups_in_order();
  std::vector<Id> place(order.size());
  for (Id i = 0; i < leaders.size(); ++i) place[leaders[i]] = i;
  std::vector<std::vector<std::size_t>> groups(leaders.size());
  for (const Id v : order) groups[place[dag.group_of(v)]].push_back(v);
  return groups;
}

}  // namespace graft
