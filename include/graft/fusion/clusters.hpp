// Op fusion: decides which values of a group are inlined into their consumers, and which are roots
// of clusters.
//
//   %e = exp %x
//   %s = reduce_sum %e          =>   cluster %s = {%e, %s}
//   %b = broadcast %s                cluster %y = {%e, %b, %y}, if recomputing %e is cheaper
//   %y = div %e, %b
//
// Walking back from the outputs, each op collects demands: which of its elements are needed, and by
// which cluster. It is then either inlined into those clusters (and so recomputed, if there are
// several), or becomes the root of a new one. A reduction is always a root. Every such choice is
// legal, so the cost model decides.
#pragma once

#include <graft/fusion/formulas.hpp>
#include <graft/fusion/options.hpp>
#include <graft/target.hpp>

namespace graft::detail {

/// One root op, and the ops that are inlined into it.
struct Cluster {
  Operation root;
  /// The indices that range over the root's result, or over a reduction's input.
  loop::Exprs point;
  std::vector<std::size_t> ops{};   ///< The value numbers of its ops, the root first.
  std::vector<loop::Expr> reads{};  ///< Placeholders for elements of other roots and of inputs.
  std::size_t tensors = 0;          ///< How many values it reads, counting those not yet decided.
  std::size_t code_size = 0;        ///< The sum of its ops' `code_size`.
};

/// Numbers a group's values: first the results of its ops, in order, then its inputs.
struct GroupValues {
  std::vector<Value> values;
  std::size_t op_count = 0;
  SideTable<Value, std::size_t> numbers;
  std::vector<bool> is_output;

  explicit GroupValues(Block body) {
    const auto add = [this](Value value) {
      if (numbers.contains(value)) return;
      numbers[value] = values.size();
      values.push_back(value);
    };
    for (const Operation op : body.ops()) std::ranges::for_each(op.results(), add);
    op_count = values.size();
    for (const Operation op : body.ops()) std::ranges::for_each(op.operands(), add);
    is_output.resize(values.size());
    for (const Value value : body.back().operands()) is_output[number(value)] = true;
  }
  std::size_t number(Value value) const { return *numbers.find(value); }
};

class ClusterBuilder {
 public:
  ClusterBuilder(const GroupValues& group, Formulas& formulas, const FusionPolicy& policy,
                 const Target& target)
      : group_(group),
        formulas_(formulas),
        policy_(policy),
        runs_tiles_(target.kind.runs_tiles),
        demands_(group.values.size()) {}

  /// Returns the clusters, in the program order of their roots.
  std::vector<Cluster> run() {
    measure_cones();
    for (std::size_t v = group_.values.size(); v-- > 0;) {
      if (v >= group_.op_count) continue;
      const bool is_inlined = !demands_[v].empty() && should_inline(v);
      for (const Demand& demand : demands_[v]) {
        if (is_inlined) {
          expand(demand.cluster, v, demand.element);
        } else {
          clusters_[demand.cluster].reads.push_back(demand.element);
        }
      }
      if (group_.is_output[v] || (!demands_[v].empty() && !is_inlined)) start_cluster(v);
    }
    for (std::size_t v = group_.op_count; v < group_.values.size(); ++v) {
      for (const Demand& demand : demands_[v])
        clusters_[demand.cluster].reads.push_back(demand.element);
    }
    std::ranges::reverse(clusters_);
    return std::move(clusters_);
  }

 private:
  struct Demand {
    std::size_t cluster;
    loop::Expr element;
    bool operator==(const Demand&) const = default;
  };

  /// The cost of computing a value from its leaves, the values that are in memory anyway. An op
  /// that is reached by several paths counts once for each, so the estimate errs toward storing the
  /// value.
  struct Cone {
    bool is_free = false, is_padded_view = false;
    double operations = 0;  // Summed over all elements.
    double ops = 0;
    std::size_t code_size = 1;  // That of the value's own op.
    boost::container::small_vector<std::size_t, 4> leaves{};
  };

  // These bound the code growth from recomputation.
  static constexpr std::size_t most_copies = 8;
  static constexpr double most_copied_ops = 40;
  /// Work that is invariant in an inner loop of at least this length counts as hoisted out of it.
  static constexpr double hoisting_length = 8;

  double elements(std::size_t v) {
    return static_cast<double>(loop::detail::estimate(formulas_.count(group_.values[v])));
  }
  double bytes(std::size_t v) {
    return elements(v) * static_cast<double>(size_of(tensor_type(group_.values[v]).element));
  }
  Operation op_of(std::size_t v) const { return group_.values[v].defining_op(); }
  bool is_stored(std::size_t v) const {
    return v >= group_.op_count || group_.is_output[v] ||
           op_of(v).interface<Reduction>() != nullptr;
  }

  /// Whether `v` quantises floats to 8-bit codes. The codes are smaller than anything computed from
  /// them, so they are the better value to store.
  bool is_quantized(std::size_t v) const {
    return op_of(v).num_operands() == 1 && is_byte(tensor_type(group_.values[v]).element) &&
           is_float(tensor_type(op_of(v).operand(0)).element);
  }

  void measure_cones() {
    for (std::size_t v = 0; v < group_.op_count; ++v) {
      const OpCharacter character = character_of(formulas_, op_of(v));
      Cone cone{character.is_free, character.is_padded_view, character.operations * elements(v),
                character.is_free ? 0.0 : 1.0, character.code_size};
      const auto add_leaf = [&](std::size_t leaf) {
        if (cone.leaves.size() < most_copied_ops && std::ranges::count(cone.leaves, leaf) == 0)
          cone.leaves.push_back(leaf);
      };
      Value previous;
      for (const Value operand : op_of(v).operands()) {
        const std::size_t u = group_.number(operand);
        if (std::exchange(previous, operand) == operand) continue;
        if (is_stored(u) || is_quantized(u)) {
          add_leaf(u);
          continue;
        }
        cone.operations = std::min(cone.operations + cones_[u].operations, 1e30);
        cone.ops = std::min(cone.ops + cones_[u].ops, 1e30);
        std::ranges::for_each(cones_[u].leaves, add_leaf);
      }
      cones_.push_back(std::move(cone));
    }
  }

  /// Returns how many times the demanded element would be computed.
  double evaluations(const Demand& demand) const {
    double all = 1;
    double unused_inner = 1;
    for (const loop::Expr axis : clusters_[demand.cluster].point) {
      if (axis.kind() != loop::Kind::variable) continue;
      const auto extent = static_cast<double>(loop::detail::estimate(axis.extent()));
      all *= extent;
      unused_inner = demand.element.uses(axis) ? 1 : unused_inner * extent;
    }
    return unused_inner >= hoisting_length ? all / unused_inner : all;
  }

  /// Whether to inline `v` into the clusters that demand it, rather than store it.
  bool should_inline(std::size_t v) {
    const std::vector<Demand>& demands = demands_[v];
    const Operation op = op_of(v);
    const Cone& cone = cones_[v];
    const auto is_full = [&](const Demand& demand) {
      const Cluster& cluster = clusters_[demand.cluster];
      return cluster.code_size + cone.code_size > policy_.max_ops ||
             (op.num_operands() > 1 && cluster.tensors + op.num_operands() > policy_.max_tensors);
    };
    if (op.num_operands() == 0) return true;
    if (std::ranges::any_of(demands, is_full)) return false;
    if (cone.is_free) return true;
    if (is_stored(v) || !policy_.enabled) return false;
    // Inline a pad: if anything is worth storing, it is the pad's input.
    if (cone.is_padded_view && demands.size() == 1) return true;
    if (demands.size() > 1 && (demands.size() > most_copies || cone.ops > most_copied_ops))
      return false;

    double computed = 0;
    double readers = 0;
    for (auto at = demands.begin(); at != demands.end(); ++at) {
      computed += evaluations(*at);
      readers += std::none_of(demands.begin(), at,
                              [&](const Demand& d) { return d.cluster == at->cluster; })
                     ? 1
                     : 0;
    }
    double leaf_bytes = 0;
    for (const std::size_t leaf : cone.leaves) leaf_bytes += bytes(leaf);
    // A few ops on much smaller tensors, as in a causal mask, cost less than reading a byte.
    if (cone.operations * policy_.operation_cost <= elements(v) && 16 * leaf_bytes <= bytes(v))
      return true;
    const double repeats = std::max(computed / std::max(elements(v), 1.0) - 1, 0.0);
    const double recomputing =
        repeats * cone.operations * policy_.operation_cost + (readers - 1) * leaf_bytes;
    // An epilogue reads a library call's result while it is in cache, and its own result is stored
    // in place of that one. So storing it adds no traffic.
    const bool replaces_a_leaf =
        runs_tiles_ && std::ranges::any_of(cone.leaves, [&](std::size_t leaf) {
          const Operation source = op_of(leaf);
          return leaf >= group_.op_count && source && source.num_operands() > 1 &&
                 source.num_regions() == 0 && elements(leaf) == elements(v);
        });
    return recomputing <= (replaces_a_leaf ? 0 : (1 + readers) * bytes(v)) + policy_.launch_cost;
  }

  loop::Expr demand(std::size_t cluster, Value value, const loop::Exprs& at, loop::Expr guard) {
    const std::size_t v = group_.number(value);
    const Demand wanted{cluster, Formulas::placeholder(v, value, at, guard)};
    if (seen_.emplace(cluster, wanted.element).second) demands_[v].push_back(wanted);
    if (touched_.emplace(cluster, v).second) ++clusters_[cluster].tensors;
    return wanted.element;
  }

  /// Adds op `v` to a cluster, and records the demands that `element` makes on its operands.
  void expand(std::size_t cluster, std::size_t v, loop::Expr element) {
    const Operation op = op_of(v);
    Cluster& into = clusters_[cluster];
    if (into.ops.empty() || into.ops.back() != v) {
      into.ops.push_back(v);
      into.code_size += cones_[v].code_size;
      into.tensors -= touched_.count({cluster, v});
    }
    formulas_.element(op, Formulas::indices_of(element), element[0],
                      [&](Value operand, const loop::Exprs& at, loop::Expr guard) {
                        return demand(cluster, operand, at, guard);
                      });
    // An operand that is never read must still be defined in the kernel that gets the op.
    for (const Value operand : op.operands()) {
      if (touched_.contains({cluster, group_.number(operand)})) continue;
      demand(cluster, operand,
             loop::Exprs(tensor_type(operand).dims.size(), loop::index(formulas_.pool(), 0)),
             loop::truth(formulas_.pool(), false));
    }
  }

  void start_cluster(std::size_t v) {
    const Operation op = op_of(v);
    const auto* reduction = op.interface<Reduction>();
    const Value covered = reduction != nullptr ? reduction->reduction(op).input : op.result();
    const std::size_t cluster = clusters_.size();
    const loop::Exprs& point = formulas_.every_point(covered);
    clusters_.push_back({op, point});
    if (reduction == nullptr)
      return expand(cluster, v, Formulas::placeholder(v, covered, point, formulas_.always()));
    clusters_[cluster].ops.push_back(v);
    clusters_[cluster].code_size = cones_[v].code_size;
    demand(cluster, covered, point, formulas_.always());
  }

  const GroupValues& group_;
  Formulas& formulas_;
  const FusionPolicy& policy_;
  bool runs_tiles_;
  std::vector<Cone> cones_;
  std::vector<std::vector<Demand>> demands_;
  boost::unordered_flat_set<std::pair<std::size_t, loop::Expr>> seen_;
  boost::unordered_flat_set<std::pair<std::size_t, std::size_t>> touched_;
  std::vector<Cluster> clusters_;
};

}  // namespace graft::detail
