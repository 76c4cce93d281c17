// Tiles a row reduction and a column reduction of the same matrix together, so that the matrix is
// read from memory once. Each task runs both on one block of rows. A final Space combines the
// blocks' partial column results.
//
//   rows[i] = sum(x[i, :])            parallel b { rows[i] = sum(x[i, :]) for i in block b
//   columns[j] = sum(x[:, j])    =>                partial[b, j] = sum(x[block b, j]) }
//                                     columns[j] = sum(partial[:, j])
#pragma once

#include <graft/loop/split_reduction.hpp>

namespace graft::loop::detail {

struct BlockedSpaces {
  For tasks;  ///< One task for each block of rows. Its body is the two Spaces.
  Space combine;
};

/// Tiles the row reduction `rows` and the column reduction `columns` together. Returns nothing if
/// their row counts differ, `rows` does not reduce along contiguous memory, `columns` is not a
/// single stage of reductions, or the matrix is smaller than four blocks.
inline std::optional<BlockedSpaces> tile_together(Func& func, Space rows, const Space& columns) {
  constexpr std::int64_t block_points = 32 << 10;  // Blocks of two inputs fit in the L2 cache.
  constexpr std::int64_t least_rows = 16, most_rows = 256;
  if (rows.parallel.empty() || rows.reduced.empty() || columns.reduced.empty() ||
      rows.parallel[0].extent() != columns.reduced[0].extent() ||
      std::ranges::count(rows.reduced, contiguous_axis(rows)) == 0 ||
      stages_of(columns).size() != 1) {
    return std::nullopt;
  }
  Pool& pool = *func.pool;
  const Exprs inner(rows.parallel.begin() + 1, rows.parallel.end());
  const std::int64_t row_points =
      estimate(point_count(pool, inner) * point_count(pool, rows.reduced));
  const std::int64_t length =
      std::clamp(block_points / std::max<std::int64_t>(row_points, 1), least_rows, most_rows);
  if (range_of(rows.parallel[0].extent()).high < 4 * length ||
      stages_of(columns)[0].reductions.empty())
    return std::nullopt;

  std::vector<Space> parts = split_reduction(func, columns, index(pool, length));
  const Expr block = parts[0].parallel[0];
  parts[0].parallel.erase(parts[0].parallel.begin());
  const Expr within = make_axis("i", parts[0].reduced[0].extent());
  Substitution in_block(rows.parallel[0], block * length + within);
  substitute(rows, in_block);
  rows.parallel[0] = within;
  return BlockedSpaces{For(block, block.extent(), {std::move(rows), std::move(parts[0])}, true),
                       std::move(parts[1])};
}

}  // namespace graft::loop::detail
