// The worklist solver behind all dataflow analyses. It keeps a state for each point, which only
// rises in the lattice, and a queue of the points whose states have changed. sparse_dataflow.hpp
// and dense_dataflow.hpp say how states flow.
//
// An analysis is a class with a lattice:
//   using State = ...;
//   bool join(State& into, const State& other)     returns whether `into` changed
//   void widen(State&, Point)                      optional, for tall lattices: jumps to the top
#pragma once

#include <graft/ir/side_table.hpp>

namespace graft::detail {

/// A point with no state is at the bottom of the lattice.
template <class Point, class Analysis>
class Solver {
 public:
  using State = typename Analysis::State;

  explicit Solver(Analysis analysis) : analysis(std::move(analysis)) {}

  /// Returns the point's state, or null at the bottom. The pointer is valid until the next `join`.
  const State* find(Point point) const {
    const std::uint32_t* index = indices_.find(point);
    return index != nullptr ? &entries_[*index - 1].state : nullptr;
  }

  void join(Point point, State state) {
    std::uint32_t& index = indices_[point];
    if (index == 0) {
      entries_.push_back({point, std::move(state)});
      index = static_cast<std::uint32_t>(entries_.size());
    } else if (!analysis.join(entries_[index - 1].state, state)) {
      return;
    }
    Entry& entry = entries_[index - 1];
    if constexpr (requires { analysis.widen(entry.state, point); }) {
      if (++entry.changes > changes_before_widening) analysis.widen(entry.state, point);
    }
    if (!std::exchange(entry.is_queued, true)) changed_.push_back(index - 1);
  }

  /// Pops the point that has waited longest on the worklist. Returns null if there is none.
  Point next_changed() {
    if (next_ == changed_.size()) {
      changed_.clear();
      next_ = 0;
      return {};
    }
    Entry& entry = entries_[changed_[next_++]];
    entry.is_queued = false;
    return entry.point;
  }

  Analysis analysis;

 private:
  static constexpr std::uint8_t changes_before_widening = 6;

  struct Entry {
    Point point;
    State state;
    std::uint8_t changes = 0;
    bool is_queued = false;
  };

  SideTable<Point, std::uint32_t> indices_;  // Into `entries_`, counted from 1.
  std::vector<Entry> entries_;
  std::vector<std::uint32_t> changed_;
  std::size_t next_ = 0;
};

}  // namespace graft::detail
