// Dense dataflow analysis: one state for each program point between the ops of a region.
//
// Besides the lattice of solver.hpp, the analysis has:
//   static constexpr Direction direction
//   State boundary()                      the state at the entry or, going backward, at each exit
//   void transfer(Operation, State&)      carries the state across the op, in that direction
//   void transfer(Block, State&)          optional: carries it across the block's arguments
// An op with regions is one step, like any other.
#pragma once

#include <graft/analysis/solver.hpp>
#include <graft/ir/cfg.hpp>

namespace graft {

enum class Direction : std::uint8_t { forward, backward };

/// Solves a dense `Analysis` on a region. dense_dataflow.hpp lists what the analysis must provide.
template <class Analysis>
class DenseDataflow {
 public:
  using State = typename Analysis::State;

  explicit DenseDataflow(Region region, Analysis analysis = {})
      : solver_(std::move(analysis)), cfg_(region) {
    if (region.empty()) return;
    for (const Cfg::Id id : is_forward ? std::vector<Cfg::Id>{0} : exit_blocks_of(cfg_))
      solver_.join(cfg_.block(id), solver_.analysis.boundary());
    while (const Block block = solver_.next_changed()) {
      const State state = replay(block, [](Operation, const State&) {});
      const Cfg::Id id = cfg_.id(block);
      for (const Cfg::Id next : is_forward ? cfg_.successors(id) : cfg_.predecessors(id))
        solver_.join(cfg_.block(next), state);
    }
  }

  /// Returns the state at the block's start or, going backward, at its end. Null if the block is
  /// unreachable.
  const State* state(Block block) const { return solver_.find(block); }

  /// Calls `visit(op, state)` for each op of a reachable block, in the analysis's direction, with
  /// the state that flows into the op. Returns the state that leaves the block.
  template <class Visit>
  State replay(Block block, Visit visit) {
    detail::require(state(block) != nullptr, "replay: the block cannot be reached");
    State current = *state(block);
    if (is_forward) define_arguments(block, current);
    for (Operation op = is_forward ? block.front() : block.back(); op;
         op = is_forward ? op.next() : op.previous()) {
      visit(op, std::as_const(current));
      solver_.analysis.transfer(op, current);
    }
    if (!is_forward) define_arguments(block, current);
    return current;
  }

  const Cfg& cfg() const { return cfg_; }

 private:
  static constexpr bool is_forward = Analysis::direction == Direction::forward;

  void define_arguments([[maybe_unused]] Block block, [[maybe_unused]] State& state) {
    if constexpr (requires { solver_.analysis.transfer(block, state); })
      solver_.analysis.transfer(block, state);
  }

  detail::Solver<Block, Analysis> solver_;
  Cfg cfg_;
};

}  // namespace graft
