// Divides a Space's parallel axes into tasks for the host's threads.
#pragma once

#include <graft/loop/space.hpp>

namespace graft::loop::detail {

/// A task computes about this many points, which amortises the cost of decoding its task number.
inline constexpr std::int64_t points_per_task = 4096;

/// An axis that is tiled among the tasks.
struct Tile {
  Expr axis;
  std::int64_t length;    ///< The tile size, or 0 if one tile covers the axis.
  Expr first{}, count{};  ///< The current task's range, which `take` sets.

  Expr pieces() const {
    return length == 0 ? index(axis.pool(), 1) : ceil_div(axis.extent(), length);
  }
  std::int64_t typical_count() const {
    const std::int64_t extent = std::max<std::int64_t>(estimate(axis.extent()), 1);
    return length == 0 ? extent : std::min(length, extent);
  }
  void take(Expr piece) {
    first = piece * length;
    const bool even = pieces() * length == axis.extent();
    count = length == 0 ? axis.extent()
            : even      ? index(axis.pool(), length)
                        : min(axis.extent() - first, length);
  }
};

inline Tile tile_of(Expr axis, std::int64_t length) {
  return {axis, range_of(axis.extent()).high <= length ? 0 : length};
}

/// Appends a parallel loop over `axes`, and calls `body(block, at, tiles)` inside it. `at` maps
/// each axis that is not in `tiles` to its current index; the body must loop over the tiles itself.
/// `work` is the number of points that the body computes for each point of the axes.
template <class Body>
void for_tasks(Block& block, Pool& pool, const Exprs& axes, std::vector<Tile> tiles,
               std::int64_t work, Body&& body) {
  const std::size_t given = tiles.size();
  work = std::max<std::int64_t>(work, 1);
  for (const Tile& tile : tiles) work *= tile.typical_count();
  // Tile the other axes, innermost first, until a task has enough work.
  for (std::size_t i = axes.size(); i-- > 0;) {
    const auto same = [&](const Tile& tile) { return tile.axis == axes[i]; };
    if (std::ranges::any_of(tiles, same)) continue;
    tiles.push_back(tile_of(axes[i], std::max<std::int64_t>(points_per_task / work, 1)));
    work *= tiles.back().typical_count();
  }

  Exprs pieces;
  Expr count = index(pool, 1);
  for (std::size_t i = tiles.size(); i-- > 0;)
    count = count * pieces.emplace_back(tiles[i].pieces());
  For tasks{make_axis("task", count), count, {}, true};
  const Exprs place = delinearize(count.as_integer() == 1 ? index(pool, 0) : tasks.axis, pieces);
  for (std::size_t i = 0; i < tiles.size(); ++i) tiles[i].take(place[tiles.size() - 1 - i]);

  Substitution at;
  const auto nest = [&](const auto& self, Block& into, std::size_t left) -> void {
    if (left == given) return body(into, at, std::span<const Tile>(tiles.data(), given));
    const Tile& tile = tiles[left - 1];
    for_range(into, "i", tile.count, [&](Block& inner, Expr i) {
      at.add(tile.axis, tile.first + i);
      self(self, inner, left - 1);
    });
  };
  nest(nest, tasks.body, tiles.size());
  block.emplace_back(std::move(tasks));
}

/// Appends serial loops over `axes`, and calls `body(block, at)` in the innermost.
template <class Body>
void for_axes(Block& block, std::span<const Expr> axes, Substitution at, Body&& body) {
  if (axes.empty()) return body(block, at);
  for_range(block, "r", at(axes[0].extent()), [&](Block& inner, Expr r) {
    at.add(axes[0], r);
    for_axes(inner, axes.subspan(1), std::move(at), body);
  });
}

/// A Space, with the decisions that all its host schedules share.
struct HostPlan {
  Func& func;
  const Space& space;
  Expr axis;  ///< The vector axis, which is spread over the SIMD lanes.
  int width;
  bool stream;  ///< The kernel moves more data than the caches hold, so stores may bypass them.

  Pool& pool() const { return *func.pool; }
  /// Returns how many vectors of 4-byte lanes fit in a 64-byte cache line.
  int vectors_per_line() const { return std::max(16 / width, 1); }
  /// Returns the smallest unroll factor. Streaming stores should write a cache line at a time.
  int least_unroll() const { return stream ? std::min(vectors_per_line(), 2) : 1; }
  /// Whether `s` becomes a streaming (non-temporal) store. It must write whole cache lines: a line
  /// that also gets ordinary stores costs twenty times as much.
  bool streams(const Store& s) const {
    if (!stream || !axis || s.buffer.role() != Role::output || !is_contiguous(s.index, axis))
      return false;
    const auto line = static_cast<std::int64_t>(64 / size_of(s.buffer.type().element));
    return (axis.extent() % line).as_integer() == 0 && ((s.index - axis) % line).as_integer() == 0;
  }
};

}  // namespace graft::loop::detail
