// The epilogue of a generated matmul, convolution or attention: the elementwise work that is
// applied to each sum as it is stored.
#pragma once

#include <graft/target/cuda/points.hpp>

namespace graft::loop::detail {

/// The result of a product, as a batch of matrices. `store` transforms and writes each element.
struct Epilogue {
  Expr matrix, row, column;  ///< The axes.
  Expr sum;                  ///< The variable that stands for the element in `store`.
  Store store;

  /// Stores `sums`, the elements of one row from `first_column` on, with vector accesses if
  /// possible. `first_column` must be a multiple of `sums.size()`.
  void apply(Block& block, Expr at_matrix, Expr at_row, Expr first_column,
             const Exprs& sums) const {
    Pool& pool = sum.pool();
    const int count = static_cast<int>(sums.size());
    const int width = std::min(
        access_width({{matrix, row, column}, {}, {store}}, {column}, column.extent()), count);
    for (int first = 0; first < count; first += width) {
      Points points(pool, width);
      points.place({matrix}, at_matrix);
      points.place({row}, at_row);
      points.spread({column}, first_column + first);
      points.guard({row, column},
                   both(less(at_row, row.extent()), less(first_column + first, column.extent())));
      for (int k = 0; k < width; ++k) points.set(sum, k, sums[first + k]);
      points.store(block, store, truth(pool, true));
    }
  }
};

}  // namespace graft::loop::detail
