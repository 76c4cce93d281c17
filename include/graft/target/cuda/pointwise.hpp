// The GPU's schedule for a Space without reductions. Its points are flattened, each thread takes
// one or a few vectors, and neighbouring threads access neighbouring memory.
//
//   space (i < n) { y[i] = f(x[i]) }   =>   parallel block { parallel thread {
//                                             y[4 * (256 * block + thread)]:4 = ... } }
#pragma once

#include <graft/target.hpp>
#include <graft/target/cuda/launch.hpp>
#include <graft/target/cuda/points.hpp>

namespace graft::loop::detail {

/// The number of threads that keeps one multiprocessor busy.
inline constexpr std::int64_t threads_per_multiprocessor = 1024;

/// Returns how many vectors a thread takes, so that enough loads are in flight to hide latency.
inline int vectors_per_thread(const Space& space, Expr count, int width, const Target& target) {
  constexpr std::int64_t bytes_in_flight = 32;
  std::int64_t bytes = 0;
  for (const Access& access : accesses_of(space)) {
    const auto is_used = [&](Expr axis) { return access.index.uses(axis); };
    if (access.load && std::ranges::all_of(space.parallel, is_used)) {
      bytes += width * static_cast<std::int64_t>(size_of(access.buffer.type().element));
    }
  }
  const bool small =
      range_of(count).high / width < 4 * threads_per_multiprocessor * target.multiprocessors;
  if (small || bytes == 0) return 1;
  return static_cast<int>(std::clamp<std::int64_t>(bytes_in_flight / bytes, 1, width == 1 ? 4 : 2));
}

/// Appends a launch that computes `space` if `when` holds. The last parallel axis must be the
/// contiguous one.
inline void schedule_gpu_pointwise(Pool& pool, const Space& space, const Target& target, Block& out,
                                   Expr when) {
  const Exprs& axes = space.parallel;
  const Expr always = truth(pool, true);
  const Expr count = point_count(pool, axes);
  const int width = access_width(space, axes);
  const int repeats = vectors_per_thread(space, count, width, target);
  const int threads = range_of(count).high <= warp_threads * width ? warp_threads : 256;

  const auto fill = [&](Block& body, Expr block, Expr thread) {
    const Expr first = named_index(body, block * (threads * repeats) + thread, "i");
    for (int repeat = 0; repeat < repeats; ++repeat) {
      const Expr vector = first + repeat * threads;
      Points points(pool, width);
      points.spread(axes, vector * width);
      points.guard(axes, less(vector, count / width));
      for (const Store& s : space.stores) points.store(body, s, always);
    }
    // The first few threads each take one point of the tail.
    If ragged{less(first, count % width)};
    if (ragged.condition.as_integer() == 0) return;
    Points point(pool, 1);
    point.place(axes, count / width * width + first);
    for (const Store& s : space.stores) point.store(ragged.then, s, always);
    body.emplace_back(std::move(ragged));
  };
  add_launch(out, when, ceil_div(count, threads * repeats * width), threads, fill);
}

}  // namespace graft::loop::detail
