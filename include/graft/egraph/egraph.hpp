// An e-graph: classes of equal terms, in which a node's children are classes. It knows nothing of
// ops.
//
// Nodes are hash-consed, and classes are a union-find over the nodes' ids. A merge leaves the
// parent nodes stale, and `rebuild` restores congruence for all of them at once.
#pragma once

#include <array>
#include <cstdint>
#include <graft/support/function_ref.hpp>
#include <graft/support/hash.hpp>
#include <vector>

namespace graft::detail {

/// Identifies a node, and also the class that it is in. 0 means no node.
using NodeId = std::uint32_t;
inline constexpr std::size_t max_children = 3;
using Children = std::array<NodeId, max_children>;

struct ENode {
  /// A bit of `kind`, set if the first two children commute. They are then kept sorted.
  static constexpr std::uint32_t commutes = 1U << 31;

  std::uint32_t kind = 0;
  Children children{};

  bool operator==(const ENode& other) const {
    return kind == other.kind && children[0] == other.children[0] &&
           children[1] == other.children[1] && children[2] == other.children[2];
  }
};

class EGraph {
 public:
  EGraph() : slots_(64) { append({}); }

  /// Returns the number of nodes, without those that `rebuild` found to be duplicates.
  std::size_t size() const { return nodes_.size() - 1 - copies_; }
  /// Returns one more than the highest id.
  NodeId end() const { return static_cast<NodeId>(nodes_.size()); }
  const ENode& operator[](NodeId id) const { return nodes_[id]; }
  bool is_copy(NodeId id) const { return states_[id] == State::copy || id == 0; }
  /// Returns whether the node is new or has new children since the last call, and clears that mark.
  bool take_changed(NodeId id) { return std::exchange(states_[id], State::seen) == State::changed; }

  /// Returns the id that represents the node's class.
  NodeId find(NodeId id) {
    while (parents_[id] != id) id = parents_[id] = parents_[parents_[id]];
    return id;
  }

  /// Adds a node that is distinct from every other.
  NodeId add_leaf(std::uint32_t kind) { return append({kind}); }

  /// Returns the node that equals `node`, and adds it if there is none.
  [[gnu::always_inline]] NodeId add(ENode node) {
    canonicalize(node);
    const NodeId found = find_or_insert(node, end());
    return found == end() ? append(node) : found;
  }

  /// Merges two classes. Returns false if they were already the same.
  bool merge(NodeId a, NodeId b) {
    a = find(a);
    b = find(b);
    if (a == b) return false;
    // The older class is the representative, since more nodes are likely to refer to it.
    if (b < a) std::swap(a, b);
    parents_[b] = a;
    is_merged_[b / 64] |= std::uint64_t{1} << b % 64;
    needs_rebuild_ = true;
    return true;
  }

  /// Restores congruence: merges the nodes whose children have become equal, and calls `merged` for
  /// each pair.
  [[gnu::noinline]] void rebuild(FunctionRef<void(NodeId, NodeId)> merged) {
    while (std::exchange(needs_rebuild_, false)) {
      for (NodeId id = 1; id < end(); ++id) {
        const auto [a, b, c] = nodes_[id].children;
        if ((is_merged(a) | is_merged(b) | is_merged(c)) == 0 || states_[id] == State::copy)
          continue;
        ENode node = nodes_[id];
        canonicalize(node);
        // The node's old slot stays until the table grows, since its old children are never looked
        // up again.
        const NodeId found = find_or_insert(node, id);
        if (found == id) {
          nodes_[id] = node;
          states_[id] = State::changed;
          continue;
        }
        states_[id] = State::copy;
        ++copies_;
        if (merge(id, found)) merged(id, found);
      }
    }
  }

 private:
  enum class State : std::uint8_t { changed, seen, copy };
  struct Slot {
    std::uint32_t hash = 0;
    NodeId node = 0;
  };

  NodeId append(const ENode& node) {
    const NodeId id = end();
    nodes_.push_back(node);
    parents_.push_back(id);
    states_.push_back(State::changed);
    if (id % 64 == 0) is_merged_.push_back(0);
    return id;
  }

  [[gnu::always_inline]] unsigned is_merged(NodeId id) const {
    return is_merged_[id / 64] >> id % 64 & 1;
  }

  [[gnu::always_inline]] void canonicalize(ENode& node) {
    for (NodeId& child : node.children) {
      if (is_merged(child) != 0) child = find(child);
    }
    if ((node.kind & ENode::commutes) != 0 && node.children[1] < node.children[0])
      std::swap(node.children[0], node.children[1]);
  }

  [[gnu::always_inline]] static std::uint32_t hash_of(const ENode& node) {
    const std::uint64_t first = hash_combine(node.kind, std::uint64_t{node.children[0]} << 32);
    return hash_combine(first, std::uint64_t{node.children[2]} << 32 | node.children[1]);
  }

  /// Returns the node that equals `node`. If there is none, inserts `id` under that key and returns
  /// it.
  [[gnu::always_inline]] NodeId find_or_insert(const ENode& node, NodeId id) {
    if (4 * filled_ >= 3 * slots_.size()) [[unlikely]]
      grow();
    const std::uint32_t hash = hash_of(node);
    for (std::size_t at = hash;; ++at) {
      Slot& slot = slots_[at & (slots_.size() - 1)];
      if (slot.node == 0) {
        slot = {hash, id};
        ++filled_;
        return id;
      }
      if (slot.hash == hash && nodes_[slot.node] == node) return slot.node;
    }
  }

  // Rehashes in the order of the slots, so that both tables are accessed sequentially.
  [[gnu::noinline]] void grow() {
    const std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(2 * slots_.size()));
    filled_ = 0;
    for (const Slot& slot : old) {
      if (is_copy(slot.node)) continue;
      std::size_t at = slot.hash;
      while (slots_[at & (slots_.size() - 1)].node != 0) ++at;
      slots_[at & (slots_.size() - 1)] = slot;
      ++filled_;
    }
  }

  std::vector<ENode> nodes_;
  std::vector<NodeId> parents_;
  std::vector<State> states_;
  std::vector<std::uint64_t> is_merged_;  // A bit for each node that is not a representative.
  std::vector<Slot> slots_;
  std::size_t filled_ = 0, copies_ = 0;
  bool needs_rebuild_ = false;
};

}  // namespace graft::detail
