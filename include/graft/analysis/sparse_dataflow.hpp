// Sparse dataflow analysis: one state for each SSA value inside an op. States flow along the edges
// of `branch_like` ops and of ops that have `region_edges`.
#pragma once

#include <graft/analysis/solver.hpp>
#include <graft/ir.hpp>

namespace graft {

namespace detail {

/// A multimap between values that control flow connects, in the direction of the analysis.
class ValueLinks {
 public:
  void add(Value from, Value to) {
    std::uint32_t& first = first_[from];
    links_.push_back({to, first});
    first = static_cast<std::uint32_t>(links_.size());
  }
  template <class Visit>
  void for_each(Value from, Visit visit) const {
    const std::uint32_t* first = first_.find(from);
    for (std::uint32_t i = first != nullptr ? *first : 0; i != 0; i = links_[i - 1].next)
      visit(links_[i - 1].to);
  }

 private:
  struct Link {
    Value to;
    std::uint32_t next;
  };
  SideTable<Value, std::uint32_t> first_;
  std::vector<Link> links_;
};

}  // namespace detail

/// Propagates states from definitions to uses, along only those edges that the states so far allow.
/// Besides the lattice of solver.hpp, the analysis has:
///
///   State unknown(Value)       the top of the lattice, as for a function's argument
///   void transfer(Operation, std::span<const State> operands, std::span<State> results)
///                              `results` start as unknown
///   Value constant(const State&)      optional: the constant that the state stands for, or null
template <class Analysis>
class ForwardDataflow {
 public:
  using State = typename Analysis::State;

  explicit ForwardDataflow(Operation root, Analysis analysis = {})
      : root_(root), solver_(std::move(analysis)) {
    enter_all_regions(root);
    // States settle before more code is entered, so that changes do not ripple far.
    for (;;) {
      if (const Value value = solver_.next_changed()) {
        propagate(value);
      } else if (!stale_.empty()) {
        revisit(take_last(stale_));
      } else if (!starts_.empty()) {
        run_from(take_last(starts_));
      } else {
        return;
      }
    }
  }

  /// Returns the state of `value`, or null if its definition never runs.
  const State* state(Value value) const { return solver_.find(value); }
  bool is_reachable(Block block) const { return entered_.contains(block); }
  bool is_reachable(Edge edge) const { return taken_.contains(edge); }

 private:
  static Operation take_last(std::vector<Operation>& ops) {
    const Operation op = ops.back();
    ops.pop_back();
    return op;
  }

  void set_unknown(ValueRange values) {
    for (const Value value : values) solver_.join(value, solver_.analysis.unknown(value));
  }
  // A value from outside the root, or one in a graph region that is defined later, is unknown.
  State state_of(Value value) {
    if (solver_.find(value) == nullptr) set_unknown({value});
    return *solver_.find(value);
  }

  // Marks the block reachable and queues its ops. Arguments that no edge has set become unknown.
  void enter(Block block) {
    if (std::exchange(entered_[block], true)) return;
    for (const Value argument : block.arguments()) state_of(argument);
    if (!block.empty()) starts_.push_back(block.front());
  }
  void enter_all_regions(Operation op) {
    for (const Region region : op.regions()) {
      for (const Block block : region.blocks()) {
        if (!block.is_entry() && op.is_registered() && !op.has(no_terminator)) break;
        enter(block);
      }
    }
  }

  void pass(ValueRange passed, ValueRange received) {
    for (std::size_t i = 0; i < received.size(); ++i) {
      if (i >= passed.size() || passed[i].type() != received[i].type()) {
        set_unknown({received[i]});
        continue;
      }
      links_.add(passed[i], received[i]);
      solver_.join(received[i], state_of(passed[i]));
    }
  }

  void propagate(Value value) {
    links_.for_each(value, [&](Value to) { solver_.join(to, *solver_.find(value)); });
    for (const Use use : value.uses()) {
      bool* is_stale = is_stale_.find(use.user());
      if (is_stale == nullptr || use.index() >= use.user().impl()->num_own_operands()) continue;
      if (!std::exchange(*is_stale, true)) stale_.push_back(use.user());
    }
  }

  // Evaluates ops up to the block's end, or up to an op whose regions must run first.
  void run_from(Operation op) {
    for (; op; op = op.next()) {
      if (op.num_regions() > 0 && op.interface<RegionBranch>() == nullptr) enter_all_regions(op);
      if (op.num_operands() > 0 && op.num_results() + op.num_successors() + op.num_regions() > 0)
        is_stale_[op] = false;
      const bool goes_on = evaluate(op);
      if (!op.next() && op.num_successors() == 0) leave(op.block().region());
      // Drain the worklist before the next op is reached. That op will read these states anyway,
      // and so need not be revisited for them.
      while (const Value value = solver_.next_changed()) propagate(value);
      if (!goes_on) break;
    }
  }
  void revisit(Operation op) {
    *is_stale_.find(op) = false;
    evaluate(op);
  }

  /// Runs the op's transfer function and follows its edges. Returns false if its regions decide
  /// when control reaches the next op.
  bool evaluate(Operation op) {
    if (op.num_regions() > 0 && op.interface<RegionBranch>() != nullptr) {
      follow_region_edges(op);
      return false;
    }
    if (op.num_results() > 0) {
      operands_.clear();
      results_.clear();
      for (const Value operand : op.operands()) operands_.push_back(state_of(operand));
      for (const Value result : op.results()) results_.push_back(solver_.analysis.unknown(result));
      solver_.analysis.transfer(op, std::span<const State>(operands_), std::span<State>(results_));
      for (std::size_t i = 0; i < results_.size(); ++i) solver_.join(op.result(i), results_[i]);
    }
    if (op.num_successors() > 0) follow_successors(op);
    return true;
  }

  /// Returns the operands, with each known one replaced by its constant.
  std::vector<Value> assumed(ValueRange operands) {
    std::vector<Value> values = operands.to_vector();
    if constexpr (requires(const State& state) { solver_.analysis.constant(state); }) {
      for (Value& value : values) {
        if (const Value constant = solver_.analysis.constant(state_of(value))) value = constant;
      }
    }
    return values;
  }

  void follow_successors(Operation op) {
    const BranchLike* branch = op.num_successors() > 1 ? op.interface<BranchLike>() : nullptr;
    const auto only =
        branch != nullptr ? branch->taken(op, assumed(op.own_operands())) : std::nullopt;
    for (std::size_t i = only.value_or(0); i < (only ? *only + 1 : op.num_successors()); ++i) {
      if (std::exchange(taken_[op.edge(i)], true)) continue;
      pass(op.successor_operands(i), op.successor(i).arguments());
      enter(op.successor(i));
    }
  }

  void leave(Region region) {
    const Operation op = region.parent_op();
    if (op == root_ || op.interface<RegionBranch>() == nullptr) return;
    left_[region] = true;
    follow_region_edges(op);
  }

  void follow_region_edges(Operation op) {
    const RegionBranch* branch = op.interface<RegionBranch>();
    const std::vector<RegionEdge> possible = branch->edges(op, assumed(op.operands()));
    const std::vector<RegionEdge> all = branch->edges(op, op.operands());
    std::vector<bool>& followed = followed_[op];
    followed.resize(all.size());
    for (std::size_t i = 0; i < all.size(); ++i) {
      const RegionEdge& edge = all[i];
      const auto is_same = [&](const RegionEdge& other) {
        return other.from == edge.from && other.to == edge.to;
      };
      if (followed[i] || (edge.from && !left_.contains(edge.from)) ||
          std::ranges::none_of(possible, is_same)) {
        continue;
      }
      followed[i] = true;
      pass(edge.passed, edge.received);
      if (edge.to) {
        enter(edge.to.front());
      } else if (!std::exchange(continued_[op], true)) {
        for (const Value result : op.results()) state_of(result);
        if (op.next()) starts_.push_back(op.next());
      }
    }
  }

  Operation root_;
  detail::Solver<Value, Analysis> solver_;
  detail::ValueLinks links_;
  SideTable<Block, bool> entered_;
  SideTable<Edge, bool> taken_;
  SideTable<Region, bool> left_;
  SideTable<Operation, bool> is_stale_;  // Has an entry only for ops that have been reached.
  SideTable<Operation, bool> continued_;
  SideTable<Operation, std::vector<bool>> followed_;
  std::vector<Operation> starts_, stale_;
  std::vector<State> operands_, results_;
};

/// Propagates states from uses to definitions. Besides the lattice of solver.hpp, the analysis has:
///
///   State bottom()
///   void transfer(Operation, std::span<const State> results, std::span<State> operands)
///                              `operands` start as `bottom`
///
/// An operand that is passed along an edge also gets the state of the value that receives it.
/// `transfer` is not asked about the operands of successors.
template <class Analysis>
class BackwardDataflow {
 public:
  using State = typename Analysis::State;

  explicit BackwardDataflow(Operation root, Analysis analysis = {}) : solver_(std::move(analysis)) {
    root.walk([&](Operation op) {
      if (op == root) return;
      link(op);
      evaluate(op);
    });
    while (const Value value = solver_.next_changed()) {
      links_.for_each(value, [&](Value from) { solver_.join(from, *solver_.find(value)); });
      const Operation op = value.defining_op();
      if (op && inside_.contains(op)) evaluate(op);
    }
  }

  State state(Value value) {
    const State* found = solver_.find(value);
    return found != nullptr ? *found : solver_.analysis.bottom();
  }

 private:
  void link(ValueRange passed, ValueRange received) {
    for (std::size_t i = 0; i < std::min(passed.size(), received.size()); ++i)
      links_.add(received[i], passed[i]);
  }
  void link(Operation op) {
    inside_[op] = true;
    for (std::size_t i = 0; i < op.num_successors(); ++i)
      link(op.successor_operands(i), op.successor(i).arguments());
    if (const RegionBranch* branch =
            op.num_regions() > 0 ? op.interface<RegionBranch>() : nullptr) {
      for (const RegionEdge& edge : branch->edges(op, op.operands()))
        link(edge.passed, edge.received);
    }
  }

  void evaluate(Operation op) {
    const ValueRange operands = op.own_operands();
    if (operands.empty()) return;
    results_.clear();
    for (const Value result : op.results()) results_.push_back(state(result));
    operands_.assign(operands.size(), solver_.analysis.bottom());
    solver_.analysis.transfer(op, std::span<const State>(results_), std::span<State>(operands_));
    for (std::size_t i = 0; i < operands.size(); ++i) solver_.join(operands[i], operands_[i]);
  }

  detail::Solver<Value, Analysis> solver_;
  detail::ValueLinks links_;
  SideTable<Operation, bool> inside_;
  std::vector<State> operands_, results_;
};

}  // namespace graft
