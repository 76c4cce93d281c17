// Reads the ops of one block into an e-graph, and writes the extracted program back. An op that has
// effects, or that no rule names, stays where it is: its results are leaves, and its operands are
// roots.
#pragma once

#include <graft/egraph/extract.hpp>
#include <unordered_set>

namespace graft::detail {

class BlockEGraph {
 public:
  /// `ops` holds the ids of the ops that the e-graph models.
  BlockEGraph(Block block, const std::unordered_set<std::uint64_t>& ops, NodeKinds& kinds,
              bool keeps_history)
      : equalities(keeps_history), block_(block), known_ops_(ops), kinds_(kinds) {}

  Equalities equalities;

  /// Adds the block's ops to the e-graph. Returns false if there is no root, or if a value is used
  /// before it is defined, as it may be in a graph region or an unreachable block.
  [[gnu::noinline]] bool read() {
    std::uint32_t place = 0;
    for (const Operation op : block_.ops()) {
      places_[op] = ++place;
      if (!is_modelled(op)) continue;
      Children children{};
      for (std::size_t i = 0; i < op.num_operands(); ++i) {
        const Operation source = op.operand(i).defining_op();
        if (source && source.block() == block_ && (source == op || !places_.contains(source)))
          return false;
        children[i] = node_of(op.operand(i));
      }
      const std::uint32_t kind = kinds_.of(op);
      const NodeId id = nodes_[op.result()] = equalities.add({kind, children});
      ops_.push_back({op, id, kind});
    }
    for (const auto& [op, id, kind] : ops_) {
      std::uint32_t uses = 0;
      bool is_root = false;
      for (const Use use : op.result().uses()) {
        ++uses;
        is_root |= use.user().block() != block_ || !is_modelled(use.user());
      }
      originals_.push_back({id, uses, 0});
      if (is_root) roots_.push_back({op, id, kind});
    }
    return !roots_.empty();
  }

  std::size_t num_ops() const { return ops_.size(); }
  /// Returns the cost of the block as it was read.
  double cost(std::span<const double> cost_of_kind) const {
    double total = 0;
    for (const Member& member : ops_) total += cost_of_kind[member.kind & ~ENode::commutes];
    for (const auto& [id, value] : outer_)
      total += cost_of_kind[equalities.graph[id].kind & ~ENode::commutes];
    return total;
  }
  double extract(Extractor& extractor) const {
    std::vector<NodeId> roots(roots_.size());
    std::ranges::transform(roots_, roots.begin(), &Member::node);
    return extractor.run(originals_, roots);
  }

  /// Reports, for each root that changes, the rules that lead to its new form.
  [[gnu::noinline]] void explain(const Extractor& extractor) {
    MergeHistory& history = *equalities.history;
    std::unordered_set<NodeId> seen;
    for (const Member& root : roots_) {
      for (std::vector<NodeId> pending{root.node}; !pending.empty();) {
        const NodeId id = pending.back();
        pending.pop_back();
        if (id == 0 || !seen.insert(id).second) continue;
        const Extractor::Option& chosen = extractor.choice(equalities.graph.find(id));
        history.ask(id, chosen.node);
        if (chosen.refinement != nullptr) history.ask_reason(chosen.refinement->reason);
        const Children below = chosen.refinement != nullptr ? Children{chosen.refinement->to}
                                                            : history.children_of(chosen.node);
        pending.insert(pending.end(), below.begin(), below.end());
      }
      if (const std::vector<std::string_view> rules = history.answer(); !rules.empty()) {
        root.op.context().report({Severity::remark, root.op.location(),
                                  concat("'saturate' rewrites '", root.op.name(), "' by ",
                                         TextWriter().list(rules).view())});
      }
    }
  }

  /// Rewrites the block to the extractor's choices. Each class is computed where the block first
  /// computed it, so nothing is hoisted to where it might be unsafe.
  [[gnu::noinline]] void write(const Extractor& extractor) {
    std::vector<Value> values(equalities.graph.end());
    for (const auto& [id, value] : outer_) {
      const NodeId owner = equalities.graph.find(id);
      if (extractor.choice(owner).node == id && extractor.choice(owner).refinement == nullptr)
        values[owner] = value;
    }
    for (const Member& member : ops_) {
      const NodeId id = equalities.graph.find(member.node);
      if (!extractor.is_needed(id)) continue;
      compute(extractor, id, member, values);
      if (values[id] != member.op.result()) member.op.result().replace_all_uses_with(values[id]);
    }
    for (std::size_t i = ops_.size(); i-- > 0;) {
      if (is_dead(ops_[i].op)) ops_[i].op.erase();
    }
  }

 private:
  struct Member {
    Operation op;
    NodeId node;
    std::uint32_t kind;
  };

  bool is_modelled(Operation op) const {
    const OpInfo& info = *op.impl()->info;
    return known_ops_.contains(info.id) && fits_egraph(*info.descriptor) &&
           extras_key(op.impl()) == 0;
  }

  /// Returns the node of an operand. A value that is not modelled becomes a leaf, except that a
  /// constant of another block is modelled, and is reused where it is.
  NodeId node_of(Value value) {
    if (const NodeId* known = nodes_.find(value)) return *known;
    const Operation op = value.defining_op();
    const bool is_constant = op && op.num_operands() == 0 && is_modelled(op);
    const NodeId id = is_constant ? equalities.add({kinds_.of(op)})
                                  : equalities.add_leaf(kinds_.leaf(value.type()));
    const std::uint32_t* place = op ? places_.find(op) : nullptr;
    originals_.push_back({id, 1, place != nullptr ? *place : 0});
    outer_.emplace_back(id, value);
    return nodes_[value] = id;
  }

  /// Builds the class `top` and its operands before `at`, which is reused if it is already the
  /// chosen op.
  void compute(const Extractor& extractor, NodeId top, const Member& at,
               std::vector<Value>& values) {
    Builder builder = Builder::before(at.op);
    for (std::vector<NodeId> pending{top}; !pending.empty();) {
      const NodeId id = pending.back();
      const Extractor::Option& chosen = extractor.choice(id);
      const auto* missing = std::ranges::find_if(
          chosen.children, [&](NodeId child) { return child != 0 && !values[child]; });
      if (!values[id] && missing != chosen.children.end()) {
        pending.push_back(*missing);
        continue;
      }
      pending.pop_back();
      if (values[id]) continue;
      const std::uint32_t kind = equalities.graph[chosen.node].kind;
      std::vector<Value> operands;
      for (const NodeId child : chosen.children) {
        if (child != 0) operands.push_back(values[child]);
      }
      if (chosen.refinement != nullptr) {
        values[id] = operands[0];
      } else if (id == top && kind == at.kind &&
                 has_operands(at.op, operands, (kind & ENode::commutes) != 0)) {
        values[id] = at.op.result();
      } else {
        values[id] = instantiate(builder, kinds_[kind].prototype, operands);
      }
    }
  }

  static bool has_operands(Operation op, const std::vector<Value>& operands, bool commutes) {
    return op.operands().to_vector() == operands ||
           (commutes && op.operand(0) == operands[1] && op.operand(1) == operands[0]);
  }

  static Value instantiate(Builder& builder, Operation prototype, std::vector<Value> operands) {
    // A constant goes on the right, as people write it.
    const auto is_constant = [](Value value) {
      return value.defining_op() && value.defining_op().num_operands() == 0;
    };
    if (prototype.has(commutative) && operands.size() == 2 &&
        operands[0].type() == operands[1].type() && is_constant(operands[0]) &&
        !is_constant(operands[1])) {
      std::swap(operands[0], operands[1]);
    }
    ValueMap map;
    map.map(prototype.operands(), operands);
    const Operation op = builder.clone(prototype, map);
    op.set_location(builder.location());
    return op.result();
  }

  Block block_;
  const std::unordered_set<std::uint64_t>& known_ops_;
  NodeKinds& kinds_;
  std::vector<Member> ops_, roots_;
  std::vector<std::pair<NodeId, Value>> outer_;  // The leaves, and the constants of other blocks.
  std::vector<Extractor::Original> originals_;
  SideTable<Value, NodeId> nodes_;
  SideTable<Operation, std::uint32_t> places_;
};

}  // namespace graft::detail
