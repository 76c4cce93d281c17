// Hoists loop-invariant, speculatable ops out of loops: both `loop_like` ops and loops in a CFG.
//
//   scf.for %i ... { %k = muli %a, %b ... }   =>   %k = muli %a, %b
//                                                  scf.for %i ... { ... }
//
// A pure op that is not speculatable is hoisted out of a CFG loop if every iteration starts with
// it. Invariant loads are left to `gvn`.
#pragma once

#include <functional>
#include <graft/analysis/loops.hpp>
#include <graft/ir/variables.hpp>
#include <graft/transform/cfg_edits.hpp>
#include <unordered_map>

namespace graft {

/// Says whether to hoist an invariant op out of a `loop_like` op. The ops that it depends on are
/// hoisted with it.
using HoistingPolicy = std::function<bool(Operation)>;

namespace detail {

/// Hoists ops out of `loop_like` ops. One walk finds how far out each op can go, so that none is
/// moved twice. An op's level is the number of ops around it. A variable is a name in a type or an
/// attribute (see ir/variables.hpp), and an op cannot move above the place that binds it.
class RegionHoister {
 public:
  explicit RegionHoister(const HoistingPolicy& policy) : policy_(policy) {}

  [[gnu::noinline]] std::size_t run(Operation root) {
    root.walk_preorder([&](Operation op) {
      if (op != root) visit(op);
      if (op.num_regions() == 0) return;
      const bool is_loop = op != root && op.has(loop_like) && !op.has(isolated);
      scopes_.push_back(
          {op, is_loop ? scopes_.back().least_level : scopes_.size() + 1, variables_.size()});
      levels_of_inside_[op] = scopes_.size();
    });
    return move();
  }

 private:
  struct Scope {
    Operation op;
    std::size_t least_level;  // The outermost level that is reached by leaving only loops.
    std::size_t variables_before;
    Block block{};
  };
  struct Move {
    Operation op, loop;
  };

  void forget_variables(std::size_t kept) {
    for (; variables_.size() > kept; variables_.pop_back())
      levels_of_variables_.erase(variables_.back());
  }
  /// Returns the level at which `variable` is bound. A new variable is bound at the current level.
  std::size_t level_of(std::string_view variable) {
    const auto [entry, is_new] = levels_of_variables_.try_emplace(variable, scopes_.size());
    if (is_new) variables_.push_back(variable);
    return entry->second;
  }
  std::size_t level_of(Value value) const {
    if (const std::size_t* planned = planned_.find(value.defining_op())) return *planned;
    const std::size_t* level = levels_of_inside_.find(value.block().parent_op());
    return level != nullptr ? *level : 0;
  }

  void visit(Operation op) {
    for (; scopes_.back().op != op.parent_op(); scopes_.pop_back())
      forget_variables(scopes_.back().variables_before);
    Scope& scope = scopes_.back();
    if (std::exchange(scope.block, op.block()) != op.block()) {
      forget_variables(scope.variables_before);
      for_each_variable(op.block().arguments(), [&](std::string_view name) { level_of(name); });
    }
    std::size_t level = scope.least_level;
    // An op with regions binds its variables only after them, since they may bind the same names.
    if (op.previous() && op.previous().num_regions() > 0)
      for_each_variable(op.previous(), [&](std::string_view name) { level_of(name); });
    if (op.num_regions() > 0) return;
    for_each_variable(op, [&](std::string_view name) { level = std::max(level, level_of(name)); });
    if (level == scopes_.size() || !is_speculatable(op)) return;
    for (const Value operand : op.operands()) level = std::max(level, level_of(operand));
    if (level >= scopes_.size()) return;
    planned_[op] = level;
    moves_.push_back({op, scopes_[level].op});
  }

  /// Makes the planned moves that the policy accepts, and those that they depend on.
  std::size_t move() {
    SideTable<Operation, bool> is_needed;
    for (auto move = moves_.rbegin(); policy_ && move != moves_.rend(); ++move) {
      if (!is_needed.contains(move->op) && !policy_(move->op)) {
        move->loop = {};
        continue;
      }
      for (const Value operand : move->op.operands()) {
        if (operand.defining_op()) is_needed[operand.defining_op()] = true;
      }
    }
    std::erase_if(moves_, [](const Move& move) { return !move.loop; });
    for (const Move& move : moves_) move.op.move_before(move.loop);
    return moves_.size();
  }

  const HoistingPolicy& policy_;
  std::vector<Scope> scopes_;
  SideTable<Operation, std::size_t> levels_of_inside_, planned_;
  std::vector<std::string_view> variables_;
  std::unordered_map<std::string_view, std::size_t> levels_of_variables_;
  std::vector<Move> moves_;
};

/// Hoists ops out of the natural loops of a CFG, into their preheaders.
class BlockHoister {
 public:
  explicit BlockHoister(Region region)
      : dominators_(region), loops_(dominators_), preheaders_(loops_.size()) {}

  [[gnu::noinline]] std::size_t run() {
    erase_unreachable_blocks(dominators_.cfg());
    for (const Block block : dominators_.cfg().blocks()) {
      const LoopInfo::Loop loop = loops_.loop_of(block);
      if (loop == 0) continue;
      bool runs_first = loops_.is_header(block);
      for (const Operation op : block.ops()) {
        runs_first &= always_returns(op);
        const bool is_movable = op.has(pure) && !op.has(terminator) && op.num_regions() == 0;
        if (is_movable && (runs_first || is_speculatable(op))) hoist(op, loop);
      }
    }
    return hoisted_;
  }

 private:
  static bool always_returns(Operation op) {
    return op.num_regions() == 0 && (op.has(pure) || Effects::of(op).access() != nullptr);
  }

  bool is_invariant(Operation op, LoopInfo::Loop loop) const {
    return loop != 0 && std::ranges::none_of(op.operands(), [&](Value operand) {
             const LoopInfo::Loop* moved_to = loops_of_preheaders_.find(operand.block());
             return loops_.tree().contains(
                 loop, moved_to != nullptr ? *moved_to : loops_.loop_of(operand.block()));
           });
  }

  void hoist(Operation op, LoopInfo::Loop loop) {
    if (!is_invariant(op, loop) || mentions_variables(op)) return;
    if (is_speculatable(op))
      loop = loops_.tree().highest(loop,
                                   [&](LoopInfo::Loop outer) { return is_invariant(op, outer); });
    if (const Block block = preheader(loop)) {
      op.move_before(block.back());
      ++hoisted_;
    }
  }

  /// Returns the loop's preheader, and creates it if need be: a block that only jumps to the
  /// header, and is the only way into the loop. Null if there can be none.
  Block preheader(LoopInfo::Loop loop) {
    if (preheaders_[loop]) return *preheaders_[loop];
    const std::vector<Edge> entries = loops_.entries(loop);
    Block block;
    if (entries.size() == 1 && is_jump(entries[0].branch())) {
      block = entries[0].source();
    } else if (std::ranges::all_of(
                   entries, [](Edge edge) { return as_plain_branch(edge.branch()) != nullptr; })) {
      block = insert_block_on(entries);
      loops_of_preheaders_[block] = loops_.parent(loop);
    }
    return *(preheaders_[loop] = block);
  }

  DominatorTree dominators_;
  LoopInfo loops_;
  std::vector<std::optional<Block>> preheaders_;
  SideTable<Block, LoopInfo::Loop> loops_of_preheaders_;
  std::size_t hoisted_ = 0;
};

}  // namespace detail

/// Hoists the loop-invariant ops inside `root`, and returns their number. With no policy, it hoists
/// every op that it can.
inline std::size_t hoist_invariants(Operation root, const HoistingPolicy& policy = {}) {
  bool has_loop = false;
  detail::for_each_region(root,
                          [&](Region region) { has_loop |= region.parent_op().has(loop_like); });
  const std::size_t from_regions = has_loop ? detail::RegionHoister(policy).run(root) : 0;
  return from_regions +
         for_each_cfg(root, [](Region region) { return detail::BlockHoister(region).run(); });
}

/// `hoist_invariants` as the pass `licm`.
class Licm : public Pass {
 public:
  explicit Licm(HoistingPolicy policy = {}) : Pass("licm", 2), policy_(std::move(policy)) {}

  LogicalResult run(Operation op, PassState& state) const override {
    state.count("hoisted", hoist_invariants(op, policy_));
    return success();
  }

 private:
  HoistingPolicy policy_;
};

}  // namespace graft
