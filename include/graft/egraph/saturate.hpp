// Equality saturation. It applies rules but keeps what they match, until they add nothing new or a
// budget is spent, and then extracts the cheapest program. So the order of the rules does not
// matter, and a rule may make things worse on the way to something better.
//
//   a*b + e + d*a + f + a*c   =>   a*(b + d + c) + e + f      by associativity and factoring
#pragma once

#include <deque>
#include <graft/egraph/block_graph.hpp>
#include <graft/egraph/rule.hpp>
#include <graft/pass/pass.hpp>
#include <graft/rewrite/derive.hpp>
#include <graft/rewrite/monitor.hpp>

namespace graft {

/// The options of `saturate`, in C++ and in a textual pipeline. The budgets are for each block.
struct SaturateOptions {
  /// The most e-nodes. 0 means 500 for each op, but no more than 20,000 plus 10 for each op.
  std::uint32_t nodes = 0;
  /// The most rounds. In a round, every rule is applied to all that the previous round added.
  std::uint32_t rounds = 30;
  /// Treats every rule as an equality. That is correct only if no op is ever undefined or poison.
  bool assume_defined = false;
  /// Reports, as a remark, the rules behind each result.
  bool explain = false;
  GRAFT_FIELDS(SaturateOptions, nodes, rounds, assume_defined, explain);
};

/// Returns an op's cost, which must be finite and not negative. The op has its attributes and
/// types, but placeholders for operands.
using OpCost = std::function<double(Operation)>;

/// Returns the op's `latency`, or an eighth for an op that has no operands, such as a constant.
inline double default_op_cost(Operation op) {
  return op.num_operands() == 0 ? 0.125 : op.impl()->info->descriptor->latency;
}

/// The statistics of `saturate`, summed over the blocks.
struct SaturateResult {
  std::uint64_t nodes = 0, rounds = 0;
  std::uint64_t stopped_early = 0;  ///< How often a budget was spent.
  double cost_before = 0, cost_after = 0;
};

namespace detail {

class Saturator {
 public:
  Saturator(Operation root, const PatternSet& patterns, const SaturateOptions& options)
      : options_(options), lane_(lane_of(root.impl())), kinds_(root) {
    for (SharedRule& rule : rules_of(patterns)) {
      if (!EGraphRule::is_usable(*rule)) continue;
      for (const RuleTerm& term : rule->terms) {
        if (term.kind == RuleTerm::Kind::op) ops_.insert(term.op_id);
        if (term.kind == RuleTerm::Kind::constant) ops_.insert(term.constants->op);
        if (term.kind == RuleTerm::Kind::op && term.op->constants != nullptr)
          ops_.insert(term.op->constants().op);
      }
      EGraphRule& added = rules_.emplace_back(std::move(rule), kinds_, root.context());
      const std::size_t index = NodeKinds::index_of(added.root_op());
      rules_by_op_.resize(std::max(rules_by_op_.size(), index + 1));
      rules_by_op_[index].push_back(&added);
    }
  }

  SaturateResult result;
  const std::deque<EGraphRule>& rules() const { return rules_; }

  BlockEGraph graph_of(Block block) { return {block, ops_, kinds_, options_.explain}; }

  /// Reads the block into its e-graph and applies the rules. Returns false if it has nothing to
  /// work on.
  [[gnu::noinline]] bool grow(BlockEGraph& block) {
    const QuietEdits quiet(lane_);
    if (!block.read()) return false;
    const std::size_t ops = block.num_ops();
    const std::size_t most_nodes =
        options_.nodes != 0 ? options_.nodes : std::min(500 * ops, 20'000 + 10 * ops);
    index_ = {};
    Round round{block.equalities,
                index_,
                kinds_,
                options_.assume_defined,
                std::min<std::size_t>(most_nodes, 1 << 30),
                steps_for_each_node * static_cast<std::int64_t>(most_nodes),
                true};
    for (std::uint32_t i = 0;
         i < options_.rounds && round.made_progress && !round.is_out_of_budget(); ++i) {
      round.made_progress = false;
      index_.refresh(block.equalities.graph, kinds_);
      run_round(round);
      block.equalities.rebuild();
      ++result.rounds;
    }
    result.stopped_early += round.made_progress || round.is_out_of_budget() ? 1 : 0;
    result.nodes += block.equalities.graph.size();
    return true;
  }

  [[gnu::noinline]] LogicalResult optimize(Block block, const OpCost& cost) {
    // Rules do not match through a refinement, so a block that had one is saturated again.
    for (int tries = 0; tries < most_tries; ++tries) {
      BlockEGraph graph = graph_of(block);
      if (!grow(graph)) break;
      for (const EGraphRule& rule : rules_) {
        if (!rule.failed_call().empty())
          return block.parent_op().error("has an op on which the rule '", rule.name(), "' ",
                                         rule.failed_call());
      }
      if (failed(price_new_kinds(cost, block.parent_op()))) return failure();
      index_.refresh(graph.equalities.graph, kinds_);
      Extractor extractor(graph.equalities, index_, costs_);
      const double before = graph.cost(costs_), after = std::min(graph.extract(extractor), before);
      const bool is_better = after < before * (1 - 1e-12);
      result.cost_before += tries == 0 ? before : 0;
      result.cost_after += tries == 0 ? after : after - before;
      if (!is_better) break;
      if (options_.explain) graph.explain(extractor);
      graph.write(extractor);
      if (graph.equalities.refinements.empty()) break;
    }
    return success();
  }

 private:
  /// Matching may take long and add nothing, so it has a budget too.
  static constexpr std::int64_t steps_for_each_node = 200;
  static constexpr int most_tries = 8;

  void run_round(Round& round) {
    for (NodeId id = 1; id < index_.end() && !round.is_out_of_budget(); ++id) {
      for (const ClassIndex::Entry& entry : index_[id]) {
        if (entry.op == NodeKinds::leaf_op || round.is_out_of_budget()) break;
        if (kinds_[entry.kind].prototype.impl()->info->folds && round.constant_in(id) == nullptr)
          fold(round, entry);
        const std::size_t op = NodeKinds::index_of(entry.op);
        for (std::size_t i = 0; op < rules_by_op_.size() && i < rules_by_op_[op].size(); ++i)
          rules_by_op_[op][i]->apply(round, entry);
      }
    }
  }

  /// Constant-folds a node whose children are all constants, and adds the result to the e-graph.
  [[gnu::noinline]] void fold(Round& round, const ClassIndex::Entry& entry) {
    const NodeKind kind = kinds_[entry.kind];
    Children constants{};
    for (std::size_t i = 0; i < kind.arity; ++i) {
      const ClassIndex::Entry* constant = round.constant_in(entry.children[i]);
      if (constant == nullptr) return;
      constants[i] = constant->id;
    }
    const std::array operands = round.constant_children(entry);
    Builder builder = kinds_.builder();
    const TrialEdits trial(builder.insertion_point());
    const Value folded = kind.prototype.impl()->info->descriptor->fold(
        kind.prototype, {operands.data(), kind.arity}, builder);
    const Operation op = folded ? folded.defining_op() : Operation();
    if (!op || op.num_operands() != 0 || folded.type() != kind.type ||
        !fits_egraph(*op.impl()->info->descriptor))
      return;
    const bool is_equal = options_.assume_defined ||
                          kind.prototype.interface<Meaning>() == nullptr || round.is_defined(entry);
    round.made_progress |= round.equalities.relate(
        entry.id, round.equalities.add({kinds_.of(op)}), is_equal,
        [&] { return MergeHistory::Reason{"fold", {{entry.id, constants}}}; });
  }

  LogicalResult price_new_kinds(const OpCost& cost, Operation where) {
    while (costs_.size() < kinds_.size()) {
      const Operation op = kinds_[costs_.size()].prototype;
      const double price = costs_.emplace_back(op ? cost(op) : 0);
      if (!(price >= 0) || std::isinf(price))
        return where.context().error(where.location(), "the cost of '", op.name(), "' is ", price,
                                     ", but must be finite and not negative");
    }
    return success();
  }

  SaturateOptions options_;
  Lane& lane_;
  NodeKinds kinds_;
  std::deque<EGraphRule> rules_;
  std::vector<std::vector<EGraphRule*>> rules_by_op_;
  std::unordered_set<std::uint64_t> ops_;
  ClassIndex index_;
  std::vector<double> costs_;
};

}  // namespace detail

/// Saturates each block inside `root` with `rules`, and rewrites the blocks that get cheaper.
/// Patterns in C++ are ignored.
[[gnu::noinline]] inline FailureOr<SaturateResult> saturate(Operation root, const PatternSet& rules,
                                                            const SaturateOptions& options = {},
                                                            const OpCost& cost = default_op_cost,
                                                            RewriteMonitor* monitor = nullptr) {
  std::vector<Block> blocks;
  root.walk_preorder([&](Operation op) {
    for (const Region region : op.regions()) {
      for (const Block block : region.blocks()) blocks.push_back(block);
    }
  });
  detail::Saturator saturator(root, rules, options);
  for (const Block block : blocks) {
    if (failed(saturator.optimize(block, cost))) return failure();
  }
  for (const detail::EGraphRule& rule : saturator.rules()) {
    if (monitor != nullptr) monitor->record(rule.name(), rule.applications);
  }
  return saturator.result;
}

/// Runs `saturate` as a pass. A monitor's `explain` turns on the option of that name.
class Saturate : public Pass {
 public:
  explicit Saturate(PatternSet rules, SaturateOptions options = {}, OpCost cost = default_op_cost)
      : Pass("saturate", 2), rules_(std::move(rules)), options_(options), cost_(std::move(cost)) {}

  LogicalResult run(Operation op, PassState& state) const override {
    RewriteMonitor* monitor = state.rewrite_options().monitor;
    SaturateOptions options = options_;
    options.explain |= monitor != nullptr && monitor->explain;
    const FailureOr<SaturateResult> result = saturate(op, rules_, options, cost_, monitor);
    if (!result) return failure();
    state.count("nodes", result->nodes);
    state.count("rounds", result->rounds);
    state.count("stopped early", result->stopped_early);
    return success();
  }

 private:
  PatternSet rules_;
  SaturateOptions options_;
  OpCost cost_;
};

}  // namespace graft
