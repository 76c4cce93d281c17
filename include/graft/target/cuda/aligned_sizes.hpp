// Finds the symbolic sizes that prevent a Space from using vector accesses, and specialises a copy
// of it for the case that they are multiples of the vector width.
//
//   space (i < m, j < n) {    =>    space (i < m, j < n / 4 * 4) {
//     x[i * n + j]                    x[i * (n / 4 * 4) + j]
//   }                               }
#pragma once

#include <graft/loop/space.hpp>
#include <graft/support/function_ref.hpp>

namespace graft::loop::detail {

struct AlignedSpace {
  Space space;
  Expr when;  ///< The condition under which `space` equals the original.
};

inline AlignedSpace assume_multiples(Pool& pool, Space space, const Exprs& sizes, int factor) {
  Expr when = truth(pool, true);
  Substitution rounded;
  for (const Expr size : sizes) {
    when = both(when, less(size % factor, 1));
    rounded.add(size, size / factor * factor);
  }
  for (Exprs* axes : {&space.parallel, &space.reduced}) {
    for (Expr& axis : *axes) {
      const Expr old = std::exchange(axis, make_axis("i", rounded(axis.extent())));
      rounded.add(old, axis);
    }
  }
  substitute(space, rounded);
  return {std::move(space), when};
}

/// Specialises `space` on the fewest sizes that give the widest accesses. Returns nothing if no
/// assumption increases `width_of`.
inline std::optional<AlignedSpace> align_sizes(Func& func, const Space& space,
                                               FunctionRef<int(Space)> width_of) {
  constexpr int widest = 8;
  // More sizes than this would seldom all be multiples, and would make the search slow.
  constexpr std::size_t most_sizes = 8;
  Pool& pool = *func.pool;
  Exprs sizes(func.sizes.begin(), func.sizes.end());
  if (sizes.empty() || sizes.size() > most_sizes) return std::nullopt;
  const int width = width_of(assume_multiples(pool, space, sizes, widest).space);
  if (width <= width_of(space)) return std::nullopt;
  for (std::size_t i = 0; i < sizes.size();) {
    Exprs fewer = sizes;
    fewer.erase(fewer.begin() + i);
    if (width_of(assume_multiples(pool, space, fewer, width).space) == width) {
      sizes = fewer;
    } else {
      ++i;
    }
  }
  return assume_multiples(pool, space, sizes, width);
}

}  // namespace graft::loop::detail
