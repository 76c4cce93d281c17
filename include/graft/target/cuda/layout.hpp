// Chooses how the rows of a Space with reductions are distributed over a GPU's threads.
#pragma once

#include <bit>
#include <graft/target/cuda/pointwise.hpp>

namespace graft::loop::detail {

/// The direction in which memory is contiguous, and the vector width along it. A thread's vector
/// and its neighbouring threads both follow that direction.
struct Grain {
  bool across_rows;  ///< True for column reductions; false if each row is contiguous.
  int width;
};

/// A team of `team` threads reduces each row. Thread t of a block is member `t / stride % team` of
/// its team. `team`, `stride` and the vector width are powers of two.
struct Layout {
  Grain grain;
  int team = 1;
  int stride = 1;
  /// The number of vectors that a thread handles in straight-line code. If they cover the row
  /// (`held`), values stay in registers from one stage to the next. Otherwise each stage is a loop.
  int steps = 1;
  bool held = false;

  int block_threads() const { return std::max(team * stride, 128); }
  int points_per_step() const { return team * (grain.across_rows ? 1 : grain.width); }
};

class LayoutChooser {
 public:
  LayoutChooser(const Space& space, Grain grain, const Target& target)
      : grain_(grain), target_(target), one_stage_(stages_of(space).size() == 1) {
    for (const Access& access : accesses_of(space)) {
      if (!access.load || !uses_any(access.index, space.reduced)) continue;
      registers_ += size_of(access.buffer.type().element) == 8 ? 2 : 1;
    }
    registers_ = std::max<std::int64_t>(registers_, 1);
    for_each_node(space, [&](Expr e) {
      if (e.kind() == Kind::reduce) total_bytes_ += size_of(e.type().element);
    });
  }

  /// Returns the layout for about `rows` rows of at most `longest` points. `longest` may be
  /// unbounded.
  Layout choose(std::int64_t rows, std::int64_t longest) const {
    constexpr std::int64_t endless = std::int64_t{1} << 40;
    longest = std::clamp<std::int64_t>(longest, 1, endless);
    return grain_.across_rows ? across(std::max<std::int64_t>(rows / grain_.width, 1), longest)
                              : along(rows, longest);
  }

 private:
  static std::int64_t divide_up(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }
  static int power_of_two_from(std::int64_t least, int limit) {
    return static_cast<int>(std::bit_ceil(std::min<std::uint64_t>(least, limit)));
  }

  /// Sets `steps`, and holds the row in registers if they suffice. A block of 1,024 threads has
  /// only 64 registers for each thread.
  Layout finish(Layout layout, std::int64_t longest) const {
    const std::int64_t steps = divide_up(longest, layout.points_per_step());
    const std::int64_t points = steps * grain_.width;
    layout.held = steps == 1 || (points <= (one_stage_ ? 16 : 32) &&
                                 points * registers_ <= (layout.team == 1024 ? 32 : 64));
    const std::int64_t unroll = 32 / (grain_.width * registers_);
    layout.steps = static_cast<int>(layout.held ? steps : std::clamp<std::int64_t>(unroll, 1, 4));
    return layout;
  }

  Layout along(std::int64_t rows, std::int64_t longest) const {
    const std::int64_t vectors = divide_up(longest, grain_.width);
    // Using few registers keeps many warps resident, but a team should cover whole memory sectors.
    const std::int64_t points = std::clamp<std::int64_t>(32 / registers_, grain_.width, 16);
    const int team =
        std::max(power_of_two_from(divide_up(longest, points), 512),
                 power_of_two_from(vectors <= 8 ? vectors : divide_up(vectors, 2), 32));
    // Prefer half as many threads if they divide the row, as for 384 or 768, so that none is idle.
    if (team > warp_threads && vectors % team != 0 && vectors % (team / 2) == 0) {
      if (const Layout layout = finish({grain_, team / 2}, longest); layout.held) return layout;
    }
    if (const Layout layout = finish({grain_, team}, longest); layout.held) return layout;
    if (const Layout layout = finish({grain_, 1024}, longest); layout.held && !one_stage_) {
      return layout;
    }
    // Keep fewer rows in flight if they are read again, so that they are still in the cache.
    const bool many = one_stage_ && rows >= 4 * target_.multiprocessors;
    return finish({grain_, many ? 256 : 512}, longest);
  }

  Layout across(std::int64_t vectors, std::int64_t longest) const {
    constexpr int threads = 256;
    // Neighbouring threads take a warp's width of columns, or 128 bytes if threads are scarce.
    const std::int64_t wanted = threads_per_multiprocessor * target_.multiprocessors / vectors;
    const int team =
        power_of_two_from(std::max<std::int64_t>(wanted, 1), std::min(8 * grain_.width, 32));
    const int stride = power_of_two_from(vectors, std::min(threads / team, warp_threads));
    int most = stride >= vectors ? threads / stride : team;
    // A team of several warps needs shared memory for each warp's totals.
    constexpr std::size_t shared_bytes = 48 << 10;
    if (total_bytes_ * grain_.width * threads > shared_bytes)
      most = std::min(most, warp_threads / stride);
    return finish({grain_, power_of_two_from(divide_up(longest, 4), most), stride}, longest);
  }

  Grain grain_;
  const Target& target_;
  bool one_stage_;
  std::int64_t registers_ = 0;   // The registers that one point's loads fill.
  std::size_t total_bytes_ = 0;  // The size of one row's totals.
};

}  // namespace graft::loop::detail
