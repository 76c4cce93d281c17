// Pairs a kernel that reduces the rows of a matrix with one that reduces its columns, so that a
// schedule can do both in one pass over it.
//
//   kernel { sum(x[i, :]) }, kernel { sum(x[:, j]) }   =>   kernel { sum(x[i, :]); sum(x[:, j]) }
#pragma once

#include <graft/fusion/kernel_shape.hpp>
#include <graft/fusion/options.hpp>
#include <graft/graph/merge_groups.hpp>

namespace graft::detail {

/// A policy for `merge_groups`, on the graph of the kernels that `KernelMerger` left.
class KernelPairer {
 public:
  struct Kernel {
    KernelShape shape{};  ///< `shape.reduces` is false for an input of the group.
    std::size_t ops = 0, tensors = 0;
    std::vector<std::size_t> sources{};  ///< The vertices that it reads.
    std::vector<std::size_t> swept{};  ///< The values of which it reads one element at each point.
  };

  KernelPairer(std::vector<Kernel> kernels, const FusionPolicy& policy)
      : kernels_(std::move(kernels)), policy_(policy) {}

  bool can_merge(MergeKind kind, std::size_t first, std::size_t second) const {
    const Kernel& a = kernels_[first];
    const Kernel& b = kernels_[second];
    return kind == MergeKind::horizontal && policy_.enabled &&
           (reduce_rows_and_columns(a.shape, b.shape) ||
            reduce_rows_and_columns(b.shape, a.shape)) &&
           a.ops + b.ops <= policy_.max_ops && a.tensors + b.tensors <= policy_.max_tensors &&
           std::ranges::count(b.sources, first) == 0 &&
           std::ranges::count(a.sources, second) == 0 &&
           std::ranges::find_first_of(a.swept, b.swept) != a.swept.end();
  }

  void merged(std::size_t kept, std::size_t) { kernels_[kept].shape.reduces = false; }

 private:
  /// Whether `rows` reduces the rows of a matrix, and `columns` its columns.
  static bool reduce_rows_and_columns(const KernelShape& rows, const KernelShape& columns) {
    return rows.reduces && columns.reduces && rows != columns && rows.rows == columns.row_length &&
           rows.row_length == columns.rows &&
           rows.point == rows.row * rows.row_length + rows.column &&
           columns.point == columns.column * columns.rows + columns.row;
  }

  std::vector<Kernel> kernels_;
  const FusionPolicy& policy_;
};

}  // namespace graft::detail
