// A DAG whose vertices can be contracted into groups, with a check that no merge forms a cycle.
#pragma once

#include <algorithm>
#include <array>
#include <boost/container/small_vector.hpp>
#include <boost/pending/disjoint_sets.hpp>
#include <graft/graph/order_list.hpp>
#include <optional>
#include <utility>

namespace graft::detail {

/// Keeps the groups in a topological order, so that a path between two of them can only run through
/// the groups that stand between them. The search for a path is bidirectional, takes an edge from
/// each end in turn, and stops when either end is exhausted. So a hub with many edges costs no more
/// than its partner.
class GroupDag {
 public:
  using Id = std::uint32_t;

  /// `order` is a topological order of the vertices under the edges that will be added.
  explicit GroupDag(std::span<const Id> order)
      : order_(order), sets_(order.size()), groups_(order.size()) {}

  void add_edge(Id from, Id to) {
    groups_[from].edges[forward].push_back(to);
    groups_[to].edges[backward].push_back(from);
  }

  /// Returns the vertex that represents the group of `vertex`.
  Id group_of(Id vertex) { return static_cast<Id>(sets_.find_set(vertex)); }
  bool before(Id a, Id b) const { return order_.before(a, b); }
  std::vector<Id> groups_in_order() const { return order_.items(); }

  /// Returns a third group on a path from `first` to `second`, if there is one. `first` must come
  /// before `second` in the order.
  std::optional<Id> find_between(Id first, Id second) {
    const std::array<Id, 2> ends{first, second};
    ++search_;
    for (const int side : {forward, backward}) searches_[side].restart(ends[side]);
    for (int side = forward;; side = 1 - side) {
      Search& search = searches_[side];
      const std::optional<Id> next = next_edge(side);
      if (!next) {
        exhausted_ = side;
        return std::nullopt;
      }
      if (*next == ends[1 - side]) {
        if (search.vertex != 0) return search.found[search.vertex];
      } else if (before(first, *next) && before(*next, second)) {
        auto& seen = groups_[*next].seen;
        if (seen[1 - side] == search_) return next;
        if (std::exchange(seen[side], search_) != search_) search.found.push_back(*next);
      }
    }
  }

  /// Merges the two groups for which `find_between` has just found nothing. Returns the new group.
  Id merge() {
    const std::array<Id, 2> ends{searches_[forward].found[0], searches_[backward].found[0]};
    sets_.link(ends[0], ends[1]);
    const Id merged = group_of(ends[0]);
    Group& other = groups_[merged == ends[0] ? ends[1] : ends[0]];
    for (const int side : {forward, backward}) {
      auto& edges = groups_[merged].edges[side];
      if (edges.size() < other.edges[side].size()) edges.swap(other.edges[side]);
      edges.insert(edges.end(), other.edges[side].begin(), other.edges[side].end());
      other.edges[side] = {};
    }

    // To keep the order topological, the groups that the exhausted search reached move past the
    // other end, and so does its own end.
    std::vector<Id>& moving = searches_[exhausted_].found;
    std::ranges::sort(moving, [this](Id a, Id b) { return before(a, b); });
    for (const Id group : moving) order_.remove(group);
    Id anchor = order_.previous(ends[1 - exhausted_]);
    order_.remove(ends[1 - exhausted_]);
    (exhausted_ == forward ? moving.front() : moving.back()) = merged;
    for (const Id group : moving) order_.insert_after(std::exchange(anchor, group), group);
    return merged;
  }

 private:
  static constexpr int forward = 0;
  static constexpr int backward = 1;

  struct Group {
    std::array<boost::container::small_vector<Id, 2>, 2> edges;  // To vertices; may repeat.
    std::array<std::uint64_t, 2> seen{};
  };
  struct Search {
    std::vector<Id> found;  // In breadth-first order.
    std::size_t vertex = 0, edge = 0;

    void restart(Id from) {
      found.assign(1, from);
      vertex = edge = 0;
    }
  };

  /// Returns the group at the end of the search's next edge. Erases edges inside a group on the
  /// way.
  std::optional<Id> next_edge(int side) {
    for (Search& search = searches_[side]; search.vertex < search.found.size();
         ++search.vertex, search.edge = 0) {
      const Id group = search.found[search.vertex];
      for (auto& edges = groups_[group].edges[side]; search.edge < edges.size(); edges.pop_back()) {
        if (const Id next = group_of(edges[search.edge]); next != group)
          return edges[search.edge++] = next;
        edges[search.edge] = edges.back();
      }
    }
    return std::nullopt;
  }

  OrderList order_;
  boost::disjoint_sets_with_storage<> sets_;
  std::vector<Group> groups_;
  std::array<Search, 2> searches_;
  std::uint64_t search_ = 0;
  int exhausted_ = forward;
};

}  // namespace graft::detail
