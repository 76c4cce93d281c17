// Divides a GroupOp into one FusionOp for each kernel: first op fusion (clusters.hpp), then group
// merging (merge_policy.hpp and pair_policy.hpp).
//
//   fusion.group { %a = ...; %b = ...; %c = ... }   =>   fusion.kernel { %a = ...; %b = ... }
//                                                        fusion.kernel { %c = ... }
#pragma once

#include <graft/fusion/merge_policy.hpp>
#include <graft/fusion/ops.hpp>
#include <graft/fusion/pair_policy.hpp>
#include <graft/graph/op_graph.hpp>

namespace graft::detail {

class GroupDivider {
 public:
  GroupDivider(Op<GroupOp> op, const FusionPolicy& policy, const Target& target)
      : op_(op),
        group_(op->body.front()),
        clusters_(ClusterBuilder(group_, formulas_, policy, target).run()),
        policy_(policy) {
    std::size_t inputs = clusters_.size();
    vertex_of_.resize(group_.values.size(), std::numeric_limits<std::size_t>::max());
    for (std::size_t c = 0; c < clusters_.size(); ++c) vertex_of_[clusters_[c].ops.front()] = c;
    for (std::size_t v = group_.op_count; v < group_.values.size(); ++v) vertex_of_[v] = inputs++;
    vertex_count_ = inputs;
  }

  void run() {
    Graph graph(vertex_count_);
    std::vector<std::size_t> last_reader(vertex_count_, vertex_count_);
    for (std::size_t c = 0; c < clusters_.size(); ++c) {
      for (const loop::Expr read : clusters_[c].reads) {
        if (const std::size_t source = vertex_of_[read.bits()];
            std::exchange(last_reader[source], c) != c)
          add_edge(source, c, graph);
      }
    }
    KernelMerger merger(group_, clusters_, vertex_of_, formulas_, policy_);
    const Kernels kernels = paired(*merge_groups(graph, merger), merger);
    if (policy_.explain) merger.explain();

    const std::vector<std::size_t> kernel_of = places_in(kernels);
    stored_ = group_.is_output;
    for (std::size_t c = 0; c < clusters_.size(); ++c) {
      for (const loop::Expr read : clusters_[c].reads) {
        if (kernel_of[vertex_of_[read.bits()]] != kernel_of[c]) stored_[read.bits()] = true;
      }
    }
    for (const auto& members : kernels) {
      if (members.front() < clusters_.size()) create_fusion(members);
    }
    std::vector<Value> results = op_->body.front().back().operands().to_vector();
    for (Value& result : results) result = outside_.lookup(result);
    op_.replace_with(results);
  }

 private:
  using Graph = boost::adjacency_list<boost::vecS, boost::vecS, boost::directedS>;
  // Each kernel's vertices, with the kernels in topological order.
  using Kernels = std::vector<std::vector<std::size_t>>;

  /// Returns the index of the kernel that holds each vertex.
  std::vector<std::size_t> places_in(const Kernels& kernels) const {
    std::vector<std::size_t> kernel_of(vertex_count_);
    for (std::size_t k = 0; k < kernels.size(); ++k) {
      for (const std::size_t vertex : kernels[k]) kernel_of[vertex] = k;
    }
    return kernel_of;
  }

  /// Merges row reductions with column reductions of the same matrix: see pair_policy.hpp.
  Kernels paired(const Kernels& kernels, const KernelMerger& merger) {
    const std::vector<std::size_t> kernel_of = places_in(kernels);
    Graph graph(kernels.size());
    std::vector<KernelPairer::Kernel> facts(kernels.size());
    for (std::size_t c = 0; c < clusters_.size(); ++c) {
      KernelPairer::Kernel& kernel = facts[kernel_of[c]];
      kernel.shape = merger.shape_of(c);
      kernel.ops += clusters_[c].code_size;
      kernel.tensors += clusters_[c].tensors + 1;
      const loop::Expr points = kernel.shape.rows * kernel.shape.row_length;
      for (const loop::Expr read : clusters_[c].reads) {
        if (formulas_.count(group_.values[read.bits()]) == points)
          kernel.swept.push_back(read.bits());
        const std::size_t source = kernel_of[vertex_of_[read.bits()]];
        if (source == kernel_of[c] || std::ranges::count(kernel.sources, source) != 0) continue;
        kernel.sources.push_back(source);
        add_edge(source, kernel_of[c], graph);
      }
    }
    Kernels pairs = *merge_groups(graph, KernelPairer(std::move(facts), policy_));
    for (auto& pair : pairs) {
      for (const std::size_t k : std::exchange(pair, {}))
        pair.insert(pair.end(), kernels[k].begin(), kernels[k].end());
    }
    return pairs;
  }

  void create_fusion(const std::vector<std::size_t>& members) {
    std::vector<std::size_t> ops;
    std::vector<Value> outputs;
    for (const std::size_t c : members) {
      ops.insert(ops.end(), clusters_[c].ops.begin(), clusters_[c].ops.end());
      if (stored_[clusters_[c].ops.front()]) outputs.push_back(clusters_[c].root.result());
    }
    std::ranges::sort(ops);
    ops.erase(std::unique(ops.begin(), ops.end()), ops.end());

    Builder builder(InsertionPoint::before(op_), clusters_[members.back()].root.location());
    const Op<FusionOp> fusion = builder.create(FusionOp{.results = ValueRange(outputs).types()});
    builder.set_insertion_point(InsertionPoint::at_end(fusion->body.add_block()));
    ValueMap inside;
    for (const std::size_t v : ops) {
      const Operation op = group_.values[v].defining_op();
      for (const Value operand : op.operands()) {
        if (!inside.contains(operand)) inside.map(operand, outside_.lookup(operand));
      }
      builder.clone(op, inside);
    }
    outside_.map(outputs, fusion.results());
    for (Value& output : outputs) output = inside.lookup(output);
    builder.create(FusionYield{outputs});
  }

  Op<GroupOp> op_;
  GroupValues group_;
  Formulas formulas_;
  std::vector<Cluster> clusters_;
  const FusionPolicy& policy_;
  std::vector<std::size_t> vertex_of_;  // Indexed by value number.
  std::size_t vertex_count_;
  std::vector<bool> stored_;  // Indexed by value number.
  ValueMap outside_;          // Maps a root to the result of its FusionOp.
};

/// Replaces `group` by one FusionOp for each kernel, in an order in which they can run.
inline void fuse(Op<GroupOp> group, const FusionPolicy& policy, const Target& target) {
  GroupDivider(group, policy, target).run();
}

}  // namespace graft::detail
