// Group merging: decides which clusters may share a kernel, and when that is profitable.
//
//   {max of each row}, {sum of exp(x - max)}, {exp(x - max) / sum}   =>   one softmax kernel
#pragma once

#include <graft/fusion/clusters.hpp>
#include <graft/fusion/kernel_shape.hpp>
#include <graft/graph/merge_groups.hpp>
#include <map>

namespace graft::detail {

/// A policy for `merge_groups`. The first vertices are the clusters. The rest are the group's
/// inputs, which never merge, but make their readers candidates for horizontal merging.
class KernelMerger {
 public:
  /// `cluster_of` maps the value number of a root to its cluster.
  KernelMerger(const GroupValues& group, const std::vector<Cluster>& clusters,
               const std::vector<std::size_t>& cluster_of, Formulas& formulas,
               const FusionPolicy& policy)
      : group_(group),
        clusters_(clusters),
        cluster_of_(cluster_of),
        formulas_(formulas),
        policy_(policy),
        shapes_(formulas),
        placed_(clusters.size()) {
    for (std::size_t c = 0; c < clusters.size(); ++c) {
      kernels_.push_back(
          {shapes_.of(clusters[c].root), {c}, clusters[c].code_size, clusters[c].tensors + 1});
      kernel_of_.push_back(c);
    }
  }

  bool can_merge(MergeKind kind, std::size_t a, std::size_t b) {
    if (a >= kernels_.size() || b >= kernels_.size()) return false;
    const char* reason = refusal(a, b);
    if (reason != nullptr && kind == MergeKind::vertical) note(a, b, reason);
    return reason == nullptr;
  }

  void merged(std::size_t kept, std::size_t dropped) {
    Kernel& into = kernels_[kept];
    const Kernel& from = kernels_[dropped];
    if (from.shape.reduces) into.shape = from.shape;
    into.clusters.insert(into.clusters.end(), from.clusters.begin(), from.clusters.end());
    into.ops += from.ops;
    into.tensors += from.tensors;
    for (const std::size_t c : from.clusters) kernel_of_[c] = kept;
  }

  void refused(std::size_t a, std::size_t b, std::size_t) {
    note(a, b, "a path through another kernel would form a cycle");
  }

  /// Returns the shape of the kernel that holds `cluster`.
  const KernelShape& shape_of(std::size_t cluster) const {
    return kernels_[kernel_of_[cluster]].shape;
  }

  /// Passes `FusionPolicy::explain` the last reason for each remaining boundary between kernels.
  void explain() const {
    const auto describe = [this](std::size_t kernel) {
      const Operation root = clusters_[std::ranges::max(kernels_[kernel].clusters)].root;
      const std::string_view place = root.location().name();
      return std::string(root.name()) + (place.empty() ? "" : " (" + std::string(place) + ")");
    };
    for (const auto& [pair, reason] : refusals_) {
      if (kernel_of_[pair.first] != pair.first || kernel_of_[pair.second] != pair.second) continue;
      policy_.explain(describe(pair.first) + " is not fused with " + describe(pair.second) + ": " +
                      reason);
    }
  }

 private:
  struct Kernel {
    KernelShape shape;
    std::vector<std::size_t> clusters;
    std::size_t ops, tensors;
  };
  struct Read {
    std::size_t value;
    loop::Expr position;
    bool operator==(const Read&) const = default;
  };
  struct Placed {
    KernelShape shape;
    std::vector<Read> reads;
  };

  void note(std::size_t a, std::size_t b, const char* reason) {
    if (policy_.explain) refusals_[{a, b}] = reason;
  }

  loop::Expr position_of_root(std::size_t c, const KernelShape& shape) {
    return shape.position_for(formulas_.count(clusters_[c].root.result()));
  }

  /// Returns the reads of cluster `c`, in terms of the axes of a kernel of `shape`.
  const std::vector<Read>& reads_of(std::size_t c, const KernelShape& shape) {
    Placed& placed = placed_[c];
    if (placed.shape == shape) return placed.reads;
    const Cluster& cluster = clusters_[c];
    const loop::Exprs at =
        cluster.root.interface<Reduction>() != nullptr
            ? shapes_.input_point(cluster.root, shape)
            : loop::detail::delinearize(position_of_root(c, shape),
                                        formulas_.extents(cluster.root.result()));
    loop::detail::Substitution in_kernel;
    for (std::size_t i = 0; i < at.size(); ++i) {
      if (cluster.point[i].kind() == loop::Kind::variable) in_kernel.add(cluster.point[i], at[i]);
    }
    placed = {shape, {}};
    for (const loop::Expr read : cluster.reads) {
      placed.reads.push_back(
          {read.bits(),
           in_kernel(formulas_.position(group_.values[read.bits()], Formulas::indices_of(read)))});
    }
    return placed.reads;
  }

  /// Returns the reason not to merge kernels `first` and `second`, or null if they should merge.
  const char* refusal(std::size_t first, std::size_t second) {
    if (!policy_.enabled) return "fusion is turned off";
    const Kernel& a = kernels_[first];
    const Kernel& b = kernels_[second];
    const KernelShape& shape = b.shape.reduces ? b.shape : a.shape;
    const KernelShape& other = b.shape.reduces ? a.shape : b.shape;

    // Legality.
    if (other.reduces && other != shape) return "they reduce over different axes";
    if (!other.reduces && !shape.position_for(other.rows))
      return "they have different numbers of elements";
    if (a.ops + b.ops > policy_.max_ops) return "the kernel would have too many ops";
    if (a.tensors + b.tensors > policy_.max_tensors)
      return "the kernel would have too many arguments";
    bool feeds = false;
    for (const std::size_t c : b.clusters) {
      for (const Read& read : reads_of(c, shape)) {
        const std::size_t source = cluster_of_[read.value];
        if (source >= clusters_.size() || kernel_of_[source] != first) continue;
        if (read.position != position_of_root(source, shape))
          return "an element is needed elsewhere than where it is computed";
        feeds = true;
      }
    }

    // Profit.
    const auto points = [](const Kernel& k) {
      return loop::detail::estimate(k.shape.rows * k.shape.row_length);
    };
    const std::int64_t smaller = std::min(points(a), points(b));
    if (feeds || static_cast<double>(smaller) * sizeof(float) <= policy_.launch_cost)
      return nullptr;
    for (const std::size_t c : a.clusters) {
      for (const Read& read : reads_of(c, shape)) {
        const auto also_reads = [&](std::size_t d) {
          return std::ranges::any_of(reads_of(d, shape), [&](const Read& other_read) {
            // Both read the same elements, or elements at a fixed offset from each other.
            return other_read.value == read.value &&
                   (other_read.position - read.position).variables().empty();
          });
        };
        if (4 * loop::detail::estimate(formulas_.count(group_.values[read.value])) >= smaller &&
            std::ranges::any_of(b.clusters, also_reads))
          return nullptr;
      }
    }
    return "they share too little to save a read";
  }

  const GroupValues& group_;
  const std::vector<Cluster>& clusters_;
  const std::vector<std::size_t>& cluster_of_;
  Formulas& formulas_;
  const FusionPolicy& policy_;
  KernelShapes shapes_;
  std::vector<Kernel> kernels_;
  std::vector<std::size_t> kernel_of_;
  std::vector<Placed> placed_;
  std::map<std::pair<std::size_t, std::size_t>, const char*> refusals_;
};

}  // namespace graft::detail
