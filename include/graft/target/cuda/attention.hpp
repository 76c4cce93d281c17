// Schedules attention in f16 or bf16 on tensor cores, with an online softmax.
//
//   softmax(q k^T) v   =>   for each tile of keys {
//                             scores = q k^T; update each row's peak (maximum) and norm (sum)
//                             sums = sums * decay + exp(scores - peak) v
//                           }
//                           result = sums / norm
//
// A warp takes 16 rows of queries, and its block iterates over the keys a tile at a time. The
// scores stay in registers. A tile's values are copied while its scores are computed, and the next
// tile's keys while the values are multiplied.
//
// With few queries the GPU would be idle, so the keys are then split among blocks. Each block
// stores its sums with its own maximum, and a second launch rescales and adds them.
#pragma once

#include <graft/target.hpp>
#include <graft/target/cuda/epilogue.hpp>
#include <graft/target/cuda/narrow_indices.hpp>
#include <graft/target/cuda/shared_tile.hpp>
#include <numbers>

namespace graft::loop::detail {

/// Describes an attention. Each matrix of the result belongs to one key/value head, and its rows
/// are the queries of all the heads that share it. The depth and the result's column count are
/// constants of at most 256.
struct AttentionProblem {
  Expr key, depth;             ///< The axes that the result does not have.
  Expr queries, keys, values;  ///< A load of one element of each.
  Expr query_count;            ///< The number of queries in one head.
  double scale;
  Expr mask;           ///< An f32 for each row and key, or null.
  bool mask_replaces;  ///< These three flags mean the same as in `jit.attention`.
  bool zeroes_masked_rows, zeroes_nan_rows;
  Epilogue result;
};

class AttentionSchedule {
 public:
  AttentionSchedule(Func& func, const AttentionProblem& problem, const Target& target)
      : func_(func),
        pool_(*func.pool),
        problem_(problem),
        result_(problem.result),
        type_(problem.queries.type().element),
        depth_(padded(problem.depth)),
        width_(padded(result_.column)),
        scales_late_(!problem.mask && problem.scale > 0) {
    constexpr int shared_elements = (48 << 10) / 2;
    while (rows * depth_ + tile_ * (depth_ + width_) > shared_elements) tile_ /= 2;
    if (width_ > 128) tile_ = 16;  // The accumulators already take half the registers.

    constexpr std::int64_t few_queries = 4, shortest_split = 256;
    const Expr keys = problem.key.extent();
    groups_ = result_.matrix.extent() * ceil_div(result_.row.extent(), rows);
    const Expr most =
        min(number(4 * target.multiprocessors) / max(groups_, 1), ceil_div(keys, shortest_split));
    splits_ = select(less(problem.query_count, few_queries + 1), max(most, 1), number(1));
    trips_ = ceil_div(ceil_div(keys, tile_), splits_);
  }

  /// Appends the launches to the function.
  void run() {
    const Expr is_split = less(1, splits_);
    const Expr all_rows =
        select(is_split, result_.matrix.extent() * result_.row.extent(), number(0));
    if (is_split.as_integer() != 0) {
      const Expr count = all_rows * splits_;
      split_peaks_ = func_.add_buffer(Role::temporary, f32.element, count);
      split_norms_ = func_.add_buffer(Role::temporary, f32.element, count);
      split_sums_ = func_.add_buffer(Role::temporary, f32.element, count * width_);
    }
    add_launch(func_.body, truth(pool_, true), groups_ * splits_, threads,
               std::bind_front(&AttentionSchedule::fill, this));
    add_32_bit_version(func_);
    if (is_split.as_integer() == 0) return;
    add_launch(func_.body, is_split, all_rows, width_,
               std::bind_front(&AttentionSchedule::join_splits, this));
  }

 private:
  static constexpr int threads = 128, rows = 64, side = 16;
  static constexpr Type f32{ElementType::f32}, sums_fragment = f32.with_lanes(8);
  static constexpr double infinity = std::numeric_limits<double>::infinity();

  static int padded(Expr axis) {
    return static_cast<int>((*axis.extent().as_integer() + side - 1) / side * side);
  }
  Expr number(std::int64_t n) const { return index(pool_, n); }
  Expr real(double x) const { return constant(pool_, f32, x); }

  // A thread holds elements of two rows of each fragment (see `Intrinsic`). This says which of the
  // two holds element `e`.
  static int half_of(int e) { return e / 2 % 2; }
  Expr row(int half) const { return first_row_ + warp_row() + lane_ / 4 + half * 8; }
  Expr column(int fragment, int e) const { return lane_ % 4 * 2 + (fragment * side + e / 4 * 8); }
  Expr warp_row() const { return thread_ / warp_threads * side; }

  /// Returns exp(score - peak), applying the scale if the scores have not been scaled yet.
  Expr weight(Expr score, Expr peak) const {
    const double factor = (scales_late_ ? problem_.scale : 1) * std::numbers::log2e;
    return intrinsic(Intrinsic::exp2_approx, {(score - peak) * real(factor)});
  }
  /// Replaces a peak of minus infinity by 0, so that a fully masked row has weights of 0, not NaN.
  Expr finite(Expr peak) const { return select(equal(peak, real(-infinity)), real(0), peak); }

  void fill(Block& body, Expr block, Expr thread) {
    const Exprs place = delinearize(
        block, {result_.matrix.extent(), splits_, ceil_div(result_.row.extent(), rows)});
    thread_ = thread;
    lane_ = thread % warp_threads;
    matrix_ = named_index(body, place[0], "matrix");
    split_ = named_index(body, place[1], "split");
    first_row_ = named_index(body, place[2], "tile") * rows;
    const Expr first_tile = named_index(body, split_ * trips_, "first");
    const Expr has_rows = less(first_row_ + warp_row(), result_.row.extent());

    const SharedTile queries(func_, type_, rows, depth_), keys(func_, type_, tile_, depth_),
        values(func_, type_, tile_, width_);
    const MatrixSource key_source{problem_.keys, problem_.key, problem_.depth};
    copy(body, queries, {problem_.queries, result_.row, problem_.depth}, first_row_);
    copy(body, keys, key_source, first_tile * tile_);
    declare_states(body);
    await_copies(body, pool_, 0);
    // The queries stay in registers if there is room.
    Exprs held;
    for (int k = 0; k < depth_ && depth_ + width_ <= 256; k += side)
      held.push_back(queries.left_fragment(body, lane_, warp_row(), k));

    for_range(body, "tile", trips_, [&](Block& step, Expr trip) {
      const Expr first_key = named_index(step, first_tile + trip, "at") * tile_;
      copy(step, values, {problem_.values, problem_.key, result_.column}, first_key);
      Exprs weights;
      for (int j = 0; j < tile_; j += side)
        weights.push_back(declare_state(step, constant(pool_, Type{type_}.with_lanes(8), 0), "p"));
      add_if(step, has_rows, [&](Block& then) {
        update_softmax(then, masked(then, multiply_keys(then, queries, held, keys), first_key),
                       weights);
      });
      await_copies(step, pool_, 0);
      add_if(step, less(trip + 1, trips_),
             [&](Block& then) { copy(then, keys, key_source, first_key + tile_); });
      add_if(step, has_rows, [&](Block& then) { multiply_values(then, weights, values); });
      await_copies(step, pool_, 0);
    });
    finish(body);
  }

  void copy(Block& block, const SharedTile& tile, const MatrixSource& source, Expr first) const {
    Points placed = tile.chunk_points();
    placed.place({result_.matrix}, matrix_);
    tile.copy(
        block, thread_, threads, source, placed, [&](Expr r) { return first + r; }, number(0));
    commit_copies(block);
  }

  void declare_states(Block& body) {
    for (int half = 0; half < 2; ++half) {
      peaks_.push_back(declare_state(body, real(-infinity), "peak"));
      norms_.push_back(declare_state(body, real(0), "norm"));
    }
    for (int j = 0; j < width_; j += side)
      sums_.push_back(declare_state(body, constant(pool_, sums_fragment, 0), "sum"));
  }

  /// Multiplies the queries by a tile of keys. Returns one fragment for each 16 keys.
  Exprs multiply_keys(Block& block, const SharedTile& queries, const Exprs& held,
                      const SharedTile& keys) const {
    Exprs products(tile_ / side, constant(pool_, sums_fragment, 0));
    for (int k = 0; k < depth_; k += side) {
      const Expr a =
          held.empty() ? queries.left_fragment(block, lane_, warp_row(), k) : held[k / side];
      for (int j = 0; j < tile_ / side; ++j) {
        const Expr b = keys.transposed_right_fragment(block, lane_, number(j * side), k);
        products[j] = let(block, intrinsic(Intrinsic::mma, {a, b, products[j]}), "product");
      }
    }
    return products;
  }

  /// Returns the scores, eight for each fragment, with the mask applied. Keys beyond the end score
  /// minus infinity.
  Exprs masked(Block& block, const Exprs& products, Expr first_key) const {
    const Expr count = problem_.key.extent();
    const int width = (count % 2).as_integer() == 0 ? 2 : 1;
    const bool is_whole = splits_.as_integer() == 1 && (count % tile_).as_integer() == 0;
    // Count from the thread's first key, so that each bounds test compares with a constant.
    const Expr own = lane_ % 4 * 2;
    const Expr left =
        is_whole ? number(tile_) : let(block, max(min(count - first_key - own, tile_), 0), "left");
    Exprs scores;
    for (int i = 0; i < 8 * std::ssize(products); i += width) {
      const Expr place = column(i / 8, i % 8) + i % 2;
      Points points(pool_, width);
      points.place({result_.matrix}, matrix_);
      points.place({result_.row}, min(row(half_of(i)), result_.row.extent() - 1));
      points.spread({problem_.key}, first_key + place);
      points.guard({problem_.key}, less(place - own, left));
      for (int k = 0; k < width; ++k) {
        Expr score = lane(products[i / 8], i % 8 + k);
        if (!scales_late_) score = score * real(problem_.scale);
        if (problem_.mask) {
          const Expr mask = points(problem_.mask, k);
          score = problem_.mask_replaces ? select(equal(mask, real(0)), score, mask) : score + mask;
        }
        scores.push_back(select(points.active(), score, real(-infinity)));
      }
    }
    return scores;
  }

  /// Does one step of the online softmax: raises each row's peak to cover `scores`, rescales the
  /// sums so far, and assigns `weights`.
  void update_softmax(Block& block, Exprs scores, const Exprs& weights) const {
    const auto of_half = [&](int half) {
      Exprs own;
      for (int i = 0; i < std::ssize(scores); ++i) {
        if (half_of(i) == half) own.push_back(scores[i]);
      }
      return own;
    };
    for (Expr& score : scores) score = let(block, score, "score");
    Exprs shifts, decays;
    for (int half = 0; half < 2; ++half) {
      const Expr own = combine_pairwise(ReduceKind::max, of_half(half));
      const Expr peak = let(block, max(peaks_[half], across_threads(ReduceKind::max, own, 3)));
      shifts.push_back(let(block, finite(peak), "shift"));
      decays.push_back(let(block, weight(peaks_[half], shifts[half]), "decay"));
      block.emplace_back(Assign{peaks_[half], peak});
    }
    for (int i = 0; i < std::ssize(scores); ++i) scores[i] = weight(scores[i], shifts[half_of(i)]);
    for (int half = 0; half < 2; ++half) {
      const Expr own = combine_pairwise(ReduceKind::sum, of_half(half));
      block.emplace_back(
          Assign{norms_[half], intrinsic(Intrinsic::fma, {norms_[half], decays[half], own})});
    }
    auto first = scores.begin();
    for (const Expr each : weights) {
      block.emplace_back(Assign{each, cast(pack({first, first + 8}, 8), each.type())});
      first += 8;
    }
    for (const Expr sum : sums_) {
      Exprs decayed;
      for (int e = 0; e < 8; ++e) decayed.push_back(lane(sum, e) * decays[half_of(e)]);
      block.emplace_back(Assign{sum, pack(decayed, 8)});
    }
  }

  void multiply_values(Block& block, const Exprs& weights, const SharedTile& values) const {
    for (int k = 0; k < tile_ / side; ++k) {
      for (int j = 0; j < width_ / side; ++j) {
        const Expr b = values.right_fragment(block, lane_, number(k * side), j * side);
        block.emplace_back(Assign{sums_[j], intrinsic(Intrinsic::mma, {weights[k], b, sums_[j]})});
      }
    }
  }

  /// Returns an element of the result, given its weighted sum and the sum of its row's weights.
  Expr normalised(Expr sum, Expr norm) const {
    const Expr is_empty =
        problem_.zeroes_masked_rows ? equal(norm, real(0)) : less(problem_.key.extent(), 1);
    const Expr value = sum * select(is_empty, real(0), real(1) / norm);
    return problem_.zeroes_nan_rows ? select(equal(norm, norm), value, real(0)) : value;
  }

  void finish(Block& body) {
    for (Expr& sum : sums_) sum = let(body, sum);
    for (Expr& norm : norms_) norm = let(body, across_threads(ReduceKind::sum, norm, 3));
    const auto for_each_pair = [&](auto visit) {
      for (int j = 0; j < width_ / side; ++j) {
        for (int e = 0; e < 8; e += 2)
          visit(half_of(e), column(j, e), lane(sums_[j], e), lane(sums_[j], e + 1));
      }
    };
    add_if(body, less(splits_, 2), [&](Block& then) {
      for_each_pair([&](int half, Expr at, Expr a, Expr b) {
        result_.apply(then, matrix_, row(half), at,
                      {normalised(a, norms_[half]), normalised(b, norms_[half])});
      });
    });
    for (int half = 0; half < 2; ++half) {
      add_if(body, both(less(1, splits_), less(row(half), result_.row.extent())), [&](Block& then) {
        const Expr slot = (matrix_ * result_.row.extent() + row(half)) * splits_ + split_;
        store(then, split_peaks_, slot, peaks_[half], less(lane_ % 4, 1));
        store(then, split_norms_, slot, norms_[half], less(lane_ % 4, 1));
        for_each_pair([&](int its_half, Expr at, Expr a, Expr b) {
          if (its_half == half) store(then, split_sums_, slot * width_ + at, pack({a, b}, 2));
        });
      });
    }
  }

  /// Emits the second launch, which combines the splits. A block takes a row, and a thread one of
  /// its columns.
  void join_splits(Block& body, Expr block, Expr thread) const {
    const Expr peak = declare_state(body, real(-infinity), "peak");
    for_range(body, "split", splits_, [&](Block& step, Expr split) {
      step.emplace_back(Assign{peak, max(peak, load(split_peaks_, block * splits_ + split))});
    });
    const Expr shift = let(body, finite(peak), "shift");
    const Expr norm = declare_state(body, real(0), "norm"),
               sum = declare_state(body, real(0), "sum");
    for_range(body, "split", splits_, [&](Block& step, Expr split) {
      const Expr slot = block * splits_ + split;
      const Expr decay = weight(load(split_peaks_, slot), shift);
      step.emplace_back(Assign{norm, norm + decay * load(split_norms_, slot)});
      step.emplace_back(Assign{sum, sum + decay * load(split_sums_, slot * width_ + thread)});
    });
    const Expr count = result_.row.extent();
    result_.apply(body, block / count, block % count, thread, {let(body, normalised(sum, norm))});
  }

  Func& func_;
  Pool& pool_;
  const AttentionProblem& problem_;
  const Epilogue& result_;
  ElementType type_;
  int depth_, width_;  // Both are padded to whole fragments.
  int tile_ = 64;      // The number of keys in a tile.
  bool scales_late_;   // Without a mask, the scale is folded into the exponent's factor.
  Expr groups_, splits_, trips_;
  Expr split_peaks_, split_norms_, split_sums_;

  Expr thread_, lane_, matrix_, split_, first_row_;
  // One for each of the thread's two rows. A norm sums only this thread's weights.
  Exprs peaks_, norms_;
  Exprs sums_;
};

}  // namespace graft::loop::detail
