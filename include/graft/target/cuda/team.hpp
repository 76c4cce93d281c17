// Distributes the threads of a block over the lines of a scan or a sort.
#pragma once

#include <bit>
#include <graft/target/cuda/launch.hpp>

namespace graft::loop::detail {

/// A team is the `size` threads that share one line. `stride` teams are interleaved, so that
/// neighbouring threads take neighbouring lines. Both numbers are powers of two.
struct Team {
  static constexpr int block_threads = 256;
  int size = block_threads;
  int stride = 1;

  /// Returns the smallest team that covers `length` elements with at most `items` for each thread,
  /// or the largest that fits in a block.
  static Team covering(std::int64_t length, int items, int stride = 1) {
    const std::int64_t most = block_threads / stride;
    const std::int64_t wanted = std::clamp<std::int64_t>((length - 1) / items + 1, 1, most);
    return {static_cast<int>(std::bit_ceil(static_cast<std::uint64_t>(wanted))), stride};
  }

  int lines_per_block() const { return block_threads / size; }
  Expr member(Expr thread) const { return thread / stride % size; }
  Expr line_in_block(Expr thread) const {
    return thread / (stride * size) * stride + thread % stride;
  }
};

/// Calls `add(longest, when)` for each version of a kernel that lines of `length` need. Short lines
/// get a version of their own, in which they share a block.
template <class Add>
void for_each_length_bucket(Expr length, Add&& add) {
  constexpr std::int64_t short_line = 128;
  const std::int64_t longest = range_of(length).high;
  const Expr is_short = less(length, short_line + 1);
  if (is_short.as_integer()) return add(longest, truth(length.pool(), true));
  add(short_line, is_short);
  add(longest, negated(is_short));
}

}  // namespace graft::loop::detail
