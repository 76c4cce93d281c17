// A snapshot of an e-graph's nodes, grouped by class. A round of rules matches against the snapshot
// while it adds to the graph.
#pragma once

#include <algorithm>
#include <graft/egraph/kinds.hpp>

namespace graft::detail {

class ClassIndex {
 public:
  struct Entry : ENode {
    std::uint32_t op;
    NodeId id : 31;
    /// Whether it is new, has new children or is in another class, since the last `refresh`.
    NodeId is_fresh : 1;
  };

  /// Takes a new snapshot. The graph must have been rebuilt.
  [[gnu::noinline]] void refresh(EGraph& graph, const NodeKinds& kinds) {
    const NodeId end = graph.end();
    starts_.assign(end + 2, 0);
    classes_.resize(end, 0);
    for (NodeId id = 1; id < end; ++id) starts_[graph.find(id) + 2] += graph.is_copy(id) ? 0 : 1;
    for (NodeId id = 0; id < end; ++id) starts_[id + 2] += starts_[id + 1];
    entries_ = {};
    entries_.resize(graph.size());
    for (NodeId id = 1; id < end; ++id) {
      if (graph.is_copy(id)) continue;
      const NodeId now = graph.find(id);
      const bool has_moved = std::exchange(classes_[id], now) != now;
      const bool is_fresh = graph.take_changed(id) || has_moved;
      entries_[starts_[now + 1]++] = {graph[id], kinds[graph[id].kind].op, id, is_fresh};
    }
    for (NodeId id = 1; id < end; ++id) {
      if (starts_[id + 1] - starts_[id] < 2) continue;
      std::sort(entries_.data() + starts_[id], entries_.data() + starts_[id + 1],
                [](const Entry& a, const Entry& b) {
                  return key_of(a) != key_of(b) ? key_of(a) < key_of(b) : a.id < b.id;
                });
    }
  }

  /// Returns an id above that of every class.
  NodeId end() const { return static_cast<NodeId>(classes_.size()); }
  /// Returns a class's nodes, sorted by op and then by first child. It is empty if `id` does not
  /// represent a class.
  [[gnu::always_inline]] std::span<const Entry> operator[](NodeId id) const {
    return {entries_.data() + starts_[id], entries_.data() + starts_[id + 1]};
  }

  /// Returns a class's nodes of that op. If `first` is not 0, returns only those with that first
  /// child.
  [[gnu::always_inline]] std::span<const Entry> with(NodeId id, std::uint32_t op,
                                                     NodeId first) const {
    constexpr std::size_t few = 8;
    const std::span<const Entry> all = (*this)[id];
    const std::uint64_t low = std::uint64_t{op} << 32 | first, high = first != 0 ? low : low | ~0U;
    const Entry *begin = all.data(), *const last = begin + all.size();
    if (all.size() > few)
      begin = std::partition_point(begin, last, [&](const Entry& e) { return key_of(e) < low; });
    while (begin != last && key_of(*begin) < low) ++begin;
    const Entry* stop = begin;
    while (stop != last && key_of(*stop) <= high) ++stop;
    return {begin, stop};
  }

 private:
  [[gnu::always_inline]] static std::uint64_t key_of(const Entry& entry) {
    return std::uint64_t{entry.op} << 32 | entry.children[0];
  }

  std::vector<Entry> entries_;
  std::vector<std::uint32_t> starts_;
  std::vector<NodeId> classes_;  // The class of each node at the last `refresh`.
};

}  // namespace graft::detail
