// Leaves SSA form: gives each value a variable, and turns block arguments into copies on edges.
// A value shares the variable of the argument that it is passed to, and so needs no copy, unless
// the two are ever live at once.
//
//   ^loop(%i): %j = add %i, %one; jmp ^loop(%j)    =>    .loop: i = add i one; jmp .loop;
#pragma once

#include <graft/analysis/folder.hpp>
#include <graft/analysis/liveness.hpp>
#include <graft/analysis/loops.hpp>
#include <unordered_set>

#include "dialect.hpp"

namespace bril {

/// Whether `value` is a constant that is only passed to blocks. It is then rematerialised on those
/// edges, instead of being copied.
inline bool is_rematerialized(Value value) {
  return is_constant(value) && std::ranges::all_of(value.uses(), [](Use use) {
           return use.index() >= use.user().own_operands().size();
         });
}

/// Returns the smaller loop depth of the edge's two ends, as a guess at how often it is taken.
inline std::uint32_t depth_of(const LoopInfo& loops, Edge edge) {
  return std::min(loops.depth(loops.loop_of(edge.source())),
                  loops.depth(loops.loop_of(edge.target())));
}

/// Copy coalescing: decides which values of a function share a variable.
class Coalescing {
 public:
  Coalescing(const Cfg& cfg, const LoopInfo& loops) {
    std::vector<Affinity> affinities = find_affinities(cfg, loops);
    for (const Affinity& affinity : affinities) {
      for (const Value value : {affinity.argument, affinity.passed})
        nodes_[value].members = {value};
    }
    const Liveness liveness(cfg.region());
    for (const Block block : cfg.blocks()) find_interference(block, liveness);
    std::ranges::sort(affinities, [](const Affinity& a, const Affinity& b) {
      return std::pair(b.priority, a.position) < std::pair(a.priority, b.position);
    });
    for (const Affinity& affinity : affinities)
      try_to_merge(variable(affinity.argument), variable(affinity.passed));
  }

  /// Returns the representative of all the values that share a variable with `value`.
  Value variable(Value value) const {
    const Node* node = nodes_.find(value);
    return node != nullptr && node->leader ? node->leader : value;
  }

 private:
  // A pair of values that need no copy if they share a variable.
  struct Affinity {
    Value argument, passed;
    std::uint32_t priority;
    std::size_t position;  // Breaks ties.
  };
  struct Node {
    Value leader;                  // Null in a leader.
    std::vector<Value> members;    // Only a leader has them.
    std::vector<Value> conflicts;  // The values that it interferes with.
  };

  // Copies in inner loops get the highest priority. Constants get the lowest, since coalescing them
  // would block other copies.
  static std::vector<Affinity> find_affinities(const Cfg& cfg, const LoopInfo& loops) {
    std::vector<Affinity> affinities;
    for (const Block block : cfg.blocks()) {
      for (const Edge edge : block.incoming()) {
        for (const Value argument : block.arguments()) {
          const Value passed = edge.operands()[argument.index()];
          if (is_rematerialized(passed)) continue;
          affinities.push_back({argument, passed,
                                is_constant(passed) ? 0 : 1 + depth_of(loops, edge),
                                affinities.size()});
        }
      }
    }
    return affinities;
  }

  // Two values interfere if one is live where the other is defined.
  void find_interference(Block block, const Liveness& liveness) {
    std::unordered_set<Value> live;
    const auto use = [&](ValueRange values) {
      for (const Value value : values) {
        if (nodes_.contains(value)) live.insert(value);
      }
    };
    const auto define = [&](ValueRange values) {
      use(values);
      for (const Value value : values) {
        if (live.erase(value) == 0) continue;
        for (const Value other : live) {
          nodes_.find(value)->conflicts.push_back(other);
          nodes_.find(other)->conflicts.push_back(value);
        }
      }
    };
    use(liveness.live_out(block));
    for (const Operation op : block.reversed_ops()) {
      define(op.results());
      use(op.operands());
    }
    define(block.arguments());
  }

  void try_to_merge(Value large, Value small) {
    if (large == small) return;
    if (members(large).size() < members(small).size()) std::swap(large, small);
    for (const Value member : members(small)) {
      for (const Value other : nodes_.find(member)->conflicts) {
        if (variable(other) == large) return;
      }
    }
    for (const Value member : std::exchange(members(small), {})) {
      nodes_.find(member)->leader = large;
      members(large).push_back(member);
    }
  }
  std::vector<Value>& members(Value leader) { return nodes_.find(leader)->members; }

  SideTable<Value, Node> nodes_;  // Only for the values that an edge passes or sets.
};

/// A copy between two variables. A null value stands for a temporary.
struct Copy {
  Value to, from;
};

/// Orders a set of parallel copies, so that none overwrites a variable that a later one reads.
inline std::vector<Copy> sequentialize(std::vector<Copy> pending) {
  std::vector<Copy> ordered;
  const auto is_ready = [&](Copy copy) {
    return std::ranges::find(pending, copy.to, &Copy::from) == pending.end();
  };
  while (!pending.empty()) {
    if (const auto ready = std::ranges::find_if(pending, is_ready); ready != pending.end()) {
      ordered.push_back(*ready);
      pending.erase(ready);
    } else {
      // Only cycles are left, as in a swap. Saving one variable in a temporary breaks a cycle.
      ordered.push_back({Value(), pending[0].from});
      pending[0].from = Value();
    }
  }
  return ordered;
}

}  // namespace bril
