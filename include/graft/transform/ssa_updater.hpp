// Builds SSA form for variables that are assigned in several blocks, by adding block arguments.
//
// Cytron's iterated dominance frontier says where an argument may be needed, and one is added only
// when a read asks for it. So the time for a variable depends on its accesses, not on the region's
// size.
#pragma once

#include <graft/analysis/frontiers.hpp>
#include <graft/ir.hpp>

namespace graft {

/// Puts variables into SSA form, one at a time. For each, call `start`, then `define` for each
/// block that assigns it, then `place`, and then `value_at_start` for each read. Call `finish`
/// after the last variable. The CFG must not change meanwhile.
class SsaUpdater {
 public:
  explicit SsaUpdater(const DominatorTree& dominators)
      : cfg_(dominators.cfg()),
        tree_(dominators.tree()),
        frontiers_(dominators),
        marks_(cfg_.size()) {}

  /// Begins a variable. `top` must dominate all its accesses, and no value that it had before `top`
  /// may be read. `initial` creates its value where it is unassigned, and must outlive the reads.
  void start(Type type, Cfg::Id top, FunctionRef<Value()> initial) {
    for (const Cfg::Id id : marked_) marks_[id] = {};
    marked_.clear();
    type_ = type;
    top_ = top;
    initial_ = initial;
  }

  /// Sets the variable's value at the end of `block`. Null stands for the initial value.
  void define(Cfg::Id block, Value value) {
    Mark& mark = mark_of(block);
    mark.is_set = true;
    mark.at_end = value;
  }

  /// Finds the blocks that may need an argument, given the blocks at whose start the variable is
  /// read. Returns false if one of them cannot take an argument.
  [[gnu::noinline]] bool place(std::span<const Cfg::Id> reads) {
    bool is_possible = true;
    for (const Cfg::Id id : find_joins(reads)) {
      mark_of(id).is_join = true;
      bool& can_grow = can_grow_[cfg_.block(id)];
      can_grow = can_grow || has_only_branches_to(cfg_.block(id));
      is_possible &= can_grow;
    }
    index_marks();
    return is_possible;
  }

  /// Returns the variable's value on entry to `block`, and adds the block arguments that this
  /// needs.
  [[gnu::noinline]] Value value_at_start(Cfg::Id block) {
    const Value value = marks_[block].is_join ? argument_of(block)
                        : block == 0          ? (*initial_)()
                                              : value_at_end(tree_.parent(block));
    for (std::size_t i = 0; i < unfilled_.size(); ++i) {
      for (const Edge edge : cfg_.block(unfilled_[i]).incoming()) {
        const Cfg::Id source = cfg_.id(edge.source());
        if (source == Cfg::none) continue;
        const Value passed = value_at_end(source);
        if (!std::exchange(is_listed_[edge.branch()], true)) branches_.push_back(edge.branch());
        added_[edge].push_back(passed);
      }
    }
    unfilled_.clear();
    return value;
  }

  /// Appends the new operands to the branches. Branches in unreachable blocks get none, so the
  /// caller must erase those blocks.
  void finish() {
    for (const Operation branch : branches_) {
      branch.edit_successors([&](std::size_t index, Block&, std::vector<Value>& operands) {
        if (const std::vector<Value>* added = added_.find(branch.edge(index)))
          operands.insert(operands.end(), added->begin(), added->end());
      });
    }
  }

 private:
  struct Mark {
    bool is_set = false, is_join = false;
    Value at_end, argument;
  };
  // From position `begin` in the dominator tree's preorder up to the next entry, `nearest` is the
  // closest marked dominator.
  struct Segment {
    std::uint32_t begin;
    Cfg::Id nearest;
  };

  // Returns the join points. Only the part of the iterated frontier where the variable is live
  // matters. Either set can be far larger than the other, so the two searches take turns, with a
  // growing budget.
  std::vector<Cfg::Id> find_joins(std::span<const Cfg::Id> reads) {
    const std::uint32_t depth = tree_.depth(top_) + 1;
    for (std::size_t budget = 32;; budget *= 4) {
      std::size_t seen = 0;
      std::vector<Cfg::Id> joins =
          frontiers_.find(marked_, true, depth, [&](Cfg::Id) { return ++seen <= budget; });
      if (seen <= budget) return joins;
      if (find_live_blocks(reads, 4 * budget))
        return frontiers_.find(marked_, true, depth, [&](Cfg::Id id) { return is_live(id); });
    }
  }

  /// Marks the blocks where the variable is live on entry. Returns false if that would follow more
  /// than `budget` edges.
  bool find_live_blocks(std::span<const Cfg::Id> reads, std::size_t budget) {
    live_in_search_.resize(cfg_.size());
    ++search_;
    for (std::vector<Cfg::Id> pending(reads.begin(), reads.end()); !pending.empty();) {
      const Cfg::Id id = pending.back();
      pending.pop_back();
      if (std::exchange(live_in_search_[id], search_) == search_) continue;
      for (const Cfg::Id source : cfg_.predecessors(id)) {
        if (budget-- == 0) return false;
        if (!marks_[source].is_set) pending.push_back(source);
      }
    }
    return true;
  }
  bool is_live(Cfg::Id block) const { return live_in_search_[block] == search_; }

  Mark& mark_of(Cfg::Id block) {
    if (!marks_[block].is_set && !marks_[block].is_join) marked_.push_back(block);
    return marks_[block];
  }

  void index_marks() {
    std::ranges::sort(marked_, {}, [&](Cfg::Id id) { return tree_.begin(id); });
    segments_ = {{0, Cfg::none}};
    const auto close_before = [&](std::uint32_t place) {
      while (!open_.empty() && tree_.end(open_.back()) <= place) {
        const std::uint32_t end = tree_.end(open_.back());
        open_.pop_back();
        segments_.push_back({end, open_.empty() ? Cfg::none : open_.back()});
      }
    };
    for (const Cfg::Id id : marked_) {
      close_before(tree_.begin(id));
      open_.push_back(id);
      segments_.push_back({tree_.begin(id), id});
    }
    close_before(Cfg::none);
  }

  Value value_at_end(Cfg::Id block) {
    const Cfg::Id nearest =
        std::ranges::upper_bound(segments_, tree_.begin(block), {}, &Segment::begin)[-1].nearest;
    if (nearest != Cfg::none && !marks_[nearest].is_set) return argument_of(nearest);
    return nearest != Cfg::none && marks_[nearest].at_end ? marks_[nearest].at_end : (*initial_)();
  }

  Value argument_of(Cfg::Id block) {
    if (!marks_[block].argument) {
      marks_[block].argument = cfg_.block(block).add_argument(type_);
      unfilled_.push_back(block);
    }
    return marks_[block].argument;
  }

  const Cfg& cfg_;
  const detail::Tree& tree_;
  DominanceFrontiers frontiers_;

  Type type_;
  Cfg::Id top_ = 0;
  std::optional<FunctionRef<Value()>> initial_;
  std::vector<Mark> marks_;
  std::vector<Cfg::Id> marked_, open_, unfilled_;
  std::vector<Segment> segments_;
  std::vector<std::uint32_t> live_in_search_;  // By block: the last search that found it live.
  std::uint32_t search_ = 0;

  SideTable<Block, bool> can_grow_;
  SideTable<Edge, std::vector<Value>> added_;
  SideTable<Operation, bool> is_listed_;
  std::vector<Operation> branches_;
};

}  // namespace graft
