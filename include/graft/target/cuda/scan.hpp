// Schedules an inclusive scan on a whole GPU, with a fixed order of operations.
//
// A team of threads iterates over a line, a tile at a time, and carries the running total. If there
// are too few lines to fill the GPU, each is split into pieces, and there are two launches:
//
//   y = scan(x)   =>   totals[p] = the reduction of piece p of x
//                      piece p of y = the scan of piece p of x, starting from totals[0 .. p)
#pragma once

#include <graft/support/function_ref.hpp>
#include <graft/target.hpp>
#include <graft/target/cuda/points.hpp>
#include <graft/target/cuda/team.hpp>

namespace graft::loop::detail {

/// Describes a scan. The scanned values are tuples, each held as an `Exprs`.
struct ScanProblem {
  Expr line, step;  ///< The axes. It scans along `step`.
  Expr neighbours;  ///< How many consecutive lines lie side by side in memory.
  Exprs terms, identity;
  FunctionRef<Exprs(const Exprs& earlier, const Exprs& later)> combine;
  Exprs totals;  ///< The variables that stand for the running total at `step` in `result`.
  Store result;
};

class ScanSchedule {
 public:
  ScanSchedule(Func& func, const ScanProblem& problem, Team team)
      : func_(func), pool_(*func.pool), problem_(problem), team_(team) {
    Space accesses{{problem.line}, {problem.step}, {problem.result}};
    accesses.stores[0].value = problem.terms.back();
    if (problem.result.guard.as_integer() == 1)
      width_ = std::min(access_width(accesses, {problem.step}, problem.step.extent()), items);
  }

  static constexpr int items = 4;  ///< How many consecutive elements of a tile one thread takes.

  void run(const Target& target, Expr when) {
    const Expr length = problem_.step.extent();
    const Expr groups = ceil_div(problem_.line.extent(), team_.lines_per_block());
    const Expr tiles = max(ceil_div(length, tile()), 1);
    const Expr wanted = min(index(pool_, 4 * target.multiprocessors) / max(groups, 1), 4 * tile());
    tiles_per_piece_ = ceil_div(tiles, max(wanted, 1));
    pieces_ = ceil_div(tiles, tiles_per_piece_);

    const Expr is_cut = both(when, less(1, pieces_));
    const Expr count = select(is_cut, problem_.line.extent() * pieces_, index(pool_, 0));
    if (is_cut.as_integer() != 0) {
      for (const Expr e : problem_.identity)
        piece_totals_.push_back(func_.add_buffer(Role::temporary, e.type().element, count));
      add_launch(func_.body, is_cut, groups * pieces_, Team::block_threads,
                 std::bind_front(&ScanSchedule::reduce_piece, this));
    }
    add_launch(func_.body, both(when, less(0, length)), groups * pieces_, Team::block_threads,
               std::bind_front(&ScanSchedule::scan_piece, this));
  }

 private:
  using Tuples = std::vector<Exprs>;

  int tile() const { return team_.size * items; }

  static Exprs named(Block& block, Exprs values) {
    for (Expr& value : values) value = let(block, value);
    return values;
  }
  static Exprs selected(Expr condition, Exprs a, const Exprs& b) {
    for (std::size_t i = 0; i < a.size(); ++i) a[i] = select(condition, a[i], b[i]);
    return a;
  }
  Exprs combined(Block& block, const Exprs& earlier, const Exprs& later) const {
    return named(block, problem_.combine(earlier, later));
  }

  void begin(Block& body, Expr block, Expr thread) {
    thread_ = thread;
    member_ = named_index(body, team_.member(thread), "member");
    piece_ = named_index(body, block % pieces_, "piece");
    const Expr wanted = block / pieces_ * team_.lines_per_block() + team_.line_in_block(thread);
    // Threads past the last line repeat it, since all must reach the shuffles and barriers.
    line_exists_ = less(wanted, problem_.line.extent());
    line_ = named_index(body, min(wanted, problem_.line.extent() - 1), "line");
    carry_.clear();
    for (const Expr e : problem_.identity) carry_.push_back(declare_state(body, e, "carry"));
  }

  void reduce_piece(Block& body, Expr block, Expr thread) {
    begin(body, block, thread);
    for_range(body, "tile", tiles_per_piece_, [&](Block& step, Expr number) {
      std::vector<Points> points = points_of(step, number);
      scan_tile(step, terms_at(points));
    });
    for (std::size_t i = 0; i < carry_.size(); ++i) {
      store(body, piece_totals_[i], line_ * pieces_ + piece_, carry_[i],
            both(line_exists_, less(member_, 1)));
    }
  }

  void scan_piece(Block& body, Expr block, Expr thread) {
    begin(body, block, thread);
    if (!piece_totals_.empty()) start_from_earlier_pieces(body);
    for_range(body, "tile", tiles_per_piece_, [&](Block& step, Expr number) {
      std::vector<Points> points = points_of(step, number);
      const Tuples totals = scan_tile(step, terms_at(points));
      for (int k = 0; k < items; ++k) {
        for (std::size_t i = 0; i < carry_.size(); ++i)
          points[k / width_].set(problem_.totals[i], k % width_, totals[k][i]);
      }
      for (Points& each : points)
        each.store(step, problem_.result, both(line_exists_, each(problem_.result.guard, 0)));
    });
  }

  void start_from_earlier_pieces(Block& body) {
    for_range(body, "tile", ceil_div(piece_, tile()), [&](Block& step, Expr number) {
      Tuples terms(items);
      for (int k = 0; k < items; ++k) {
        const Expr at = number * tile() + member_ * items + k;
        for (const Expr totals : piece_totals_)
          terms[k].push_back(load(totals, line_ * pieces_ + at, less(at, piece_)));
        terms[k] = selected(less(at, piece_), terms[k], problem_.identity);
      }
      scan_tile(step, terms);
    });
  }

  /// Returns the thread's points in tile `tile_number` of its piece.
  std::vector<Points> points_of(Block& block, Expr tile_number) const {
    const Expr first =
        named_index(block, (piece_ * tiles_per_piece_ + tile_number) * team_.size + member_, "i");
    std::vector<Points> all;
    for (int k = 0; k < items; k += width_) {
      Points& points = all.emplace_back(pool_, width_);
      points.place({problem_.line}, line_);
      points.spread({problem_.step}, first * items + k);
      points.guard({problem_.step}, less(first * items + k, problem_.step.extent()));
    }
    return all;
  }

  Tuples terms_at(std::vector<Points>& points) const {
    Tuples terms(items);
    for (int k = 0; k < items; ++k) {
      Points& vector = points[k / width_];
      for (const Expr term : problem_.terms) terms[k].push_back(vector(term, k % width_));
      terms[k] = selected(vector.active(), terms[k], problem_.identity);
    }
    return terms;
  }

  /// Returns the running total at each of the thread's terms, and adds the tile to the carry.
  Tuples scan_tile(Block& block, Tuples terms) {
    for (int k = 1; k < items; ++k) terms[k] = problem_.combine(terms[k - 1], terms[k]);
    const Exprs before = scan_team(block, named(block, terms.back()));
    for (Exprs& term : terms) term = problem_.combine(before, term);
    return terms;
  }

  /// Does an exclusive scan across the team: returns the carry combined with the `own` of all
  /// earlier members. It then adds every member's `own` to the carry.
  Exprs scan_team(Block& block, Exprs own) {
    const int stride = team_.stride, in_warp = std::min(team_.size, warp_threads / stride);
    const Expr place = member_ % in_warp;
    const auto from_member = [&](Exprs values, Expr member) {
      for (Expr& value : values)
        value = intrinsic(Intrinsic::shuffle, {value, thread_ + (member - place) * stride});
      return named(block, values);
    };
    for (int gap = 1; gap < in_warp; gap *= 2) {
      const Exprs longer = problem_.combine(from_member(own, place - gap), own);
      own = named(block, selected(less(place, gap), own, longer));
    }
    const Exprs in_own_warp =
        in_warp == 1 ? problem_.identity
                     : selected(less(place, 1), problem_.identity, from_member(own, place - 1));

    const int warps = team_.size / in_warp;
    const Tuples warp_totals = warps > 1     ? exchange_between_warps(block, own, in_warp)
                               : in_warp > 1 ? Tuples{from_member(own, index(pool_, in_warp - 1))}
                                             : Tuples{own};
    Exprs total = named(block, carry_), before = total;
    for (int warp = 0; warp < warps; ++warp) {
      total = combined(block, total, warp_totals[warp]);
      before = selected(less(warp, member_ / in_warp), total, before);
    }
    for (std::size_t i = 0; i < carry_.size(); ++i) block.emplace_back(Assign{carry_[i], total[i]});
    return combined(block, before, in_own_warp);
  }

  /// Returns the `own` of the last member of each of the team's warps, through shared memory.
  Tuples exchange_between_warps(Block& block, const Exprs& own, int in_warp) {
    const int warps = team_.size / in_warp;
    const auto slot = [&](Expr warp) {
      return warp * team_.lines_per_block() + team_.line_in_block(thread_);
    };
    Exprs buffers;
    for (const Expr value : own) {
      buffers.push_back(func_.add_buffer(Role::shared, value.type().element,
                                         index(pool_, warps * team_.lines_per_block())));
      store(block, buffers.back(), slot(member_ / in_warp), value,
            less(in_warp - 2, member_ % in_warp));
    }
    add_barrier(block);
    Tuples totals(warps);
    for (int warp = 0; warp < warps; ++warp) {
      for (const Expr buffer : buffers)
        totals[warp].push_back(let(block, load(buffer, slot(index(pool_, warp)))));
    }
    add_barrier(block);
    return totals;
  }

  Func& func_;
  Pool& pool_;
  const ScanProblem& problem_;
  Team team_;
  int width_ = 1;  // The width of a vector access.
  Expr pieces_, tiles_per_piece_;
  Exprs piece_totals_;

  // The state of the launch that is being emitted.
  Expr thread_, member_, piece_, line_, line_exists_;
  Exprs carry_;
};

/// Appends the launches to `func`.
inline void schedule_gpu_scan(Func& func, const ScanProblem& problem, const Target& target) {
  const auto neighbours = static_cast<std::uint64_t>(estimate(problem.neighbours));
  const int stride = static_cast<int>(std::bit_floor(std::clamp<std::uint64_t>(neighbours, 1, 32)));
  for_each_length_bucket(problem.step.extent(), [&](std::int64_t longest, Expr when) {
    const Team team = Team::covering(longest, ScanSchedule::items, stride);
    ScanSchedule(func, problem, team).run(target, when);
  });
}

}  // namespace graft::loop::detail
