// Puts variables that are set in several blocks into SSA form, adding block arguments where needed.
//
// Cytron's iterated dominance frontier says where an argument may be needed, and one is added only
// when a read asks for it. So a variable costs time in its own accesses, not in the region's size.
#pragma once

#include <graft/analysis/frontiers.hpp>
#include <graft/ir.hpp>

namespace graft {

/// For each variable: `start`, `define` for each block that sets it, `place`, and then the reads.
/// After the last variable, `finish`. The graph must not change meanwhile.
class SsaUpdater {
 public:
  explicit SsaUpdater(const DominatorTree& dominators)
      : cfg_(dominators.cfg()),
        tree_(dominators.tree()),
        frontiers_(dominators),
        marks_(cfg_.size()) {}

  /// `top` dominates all accesses, and no value that the variable had before `top` is ever read.
  /// `initial` makes the value that it has where it is not set; it must outlive the reads.
  void start(Type type, Cfg::Id top, FunctionRef<Value()> initial) {
    for (const Cfg::Id id : marked_) marks_[id] = {};
    marked_.clear();
    type_ = type;
    top_ = top;
    initial_ = initial;
  }

  /// Its value at the end of the block, or null for the initial one.
  void define(Cfg::Id block, Value value) {
    Mark& mark = mark_of(block);
    mark.is_set = true;
    mark.at_end = value;
  }

  /// `reads` are the blocks at whose start it will be read. False if it may need an argument in a
  /// block that cannot be given one.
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

  /// Gives the branches their new operands. Those of unreachable blocks get none, so erase those.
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
  // From this place in the dominator tree's preorder on, `nearest` is the closest marked dominator.
  struct Stretch {
    std::uint32_t begin;
    Cfg::Id nearest;
  };

  // Only the part of the frontier where the variable is live matters. Either can be far larger than
  // the other, so the two searches take turns, with a growing budget.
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

  /// False if it would have to follow more than `budget` edges.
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
    stretches_ = {{0, Cfg::none}};
    const auto close_before = [&](std::uint32_t place) {
      while (!open_.empty() && tree_.end(open_.back()) <= place) {
        const std::uint32_t end = tree_.end(open_.back());
        open_.pop_back();
        stretches_.push_back({end, open_.empty() ? Cfg::none : open_.back()});
      }
    };
    for (const Cfg::Id id : marked_) {
      close_before(tree_.begin(id));
      open_.push_back(id);
      stretches_.push_back({tree_.begin(id), id});
    }
    close_before(Cfg::none);
  }

  Value value_at_end(Cfg::Id block) {
    const Cfg::Id nearest =
        std::ranges::upper_bound(stretches_, tree_.begin(block), {}, &Stretch::begin)[-1].nearest;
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
  std::vector<Stretch> stretches_;
  std::vector<std::uint32_t> live_in_search_;  // The last search that found it live on entry.
  std::uint32_t search_ = 0;

  SideTable<Block, bool> can_grow_;
  SideTable<Edge, std::vector<Value>> added_;
  SideTable<Operation, bool> is_listed_;
  std::vector<Operation> branches_;
};

}  // namespace graft
