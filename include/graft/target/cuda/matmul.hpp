// Schedules an implicit GEMM: a matrix product whose operands are loads at computed indices, such
// as a convolution's windows. It needs no global memory other than its result.
//
//   c[m, n] = sum(a[m, :] * b[:, n])   =>   parallel tile of c {
//                                             for slice { copy slice + 2; sums += a_slice b_slice }
//                                             store epilogue(sums)
//                                           }
//
// Slices of both operands are staged in shared memory, and the next two are copied while one is
// multiplied. Halves are multiplied on tensor cores. Otherwise each thread computes a small
// register tile.
#pragma once

#include <graft/target.hpp>
#include <graft/target/cuda/epilogue.hpp>
#include <graft/target/cuda/narrow_indices.hpp>
#include <graft/target/cuda/shared_tile.hpp>

namespace graft::loop::detail {

/// Describes a product: the sum over `depth` of `left * right`, two loads indexed by the axes.
struct MatmulProblem {
  Expr depth, left, right;
  Epilogue result;
};

class MatmulSchedule {
 public:
  MatmulSchedule(Func& func, const MatmulProblem& problem, const Target& target)
      : func_(func),
        pool_(*func.pool),
        problem_(problem),
        result_(problem.result),
        type_(problem.left.type().element),
        per_chunk_(widest_gpu_access / static_cast<int>(size_of(type_))),
        uses_mma_(is_half(type_) && target.has_tensor_cores()) {
    const std::int64_t columns = estimate(result_.column.extent());
    const bool has_registers = uses_mma_ || type_ == ElementType::f32;
    columns_ = columns <= 32 ? 32 : columns <= 64 || !has_registers ? 64 : 128;
    if (estimate(blocks()) < target.multiprocessors && columns_ > 32) rows_ = columns_ = 64;
    if (uses_mma_) {
      warp_rows_ = rows_ == 128 && columns_ > 32 ? 64 : 32;
      threads_ = rows_ / warp_rows_ * (columns_ / warp_columns) * warp_threads;
    }
  }

  /// Appends the launch to the function.
  void run() {
    add_launch(func_.body, truth(pool_, true), blocks(), threads_,
               std::bind_front(&MatmulSchedule::fill, this));
    add_32_bit_version(func_);
  }

 private:
  static constexpr int stages = 3, chunks = 4, warp_columns = 32;

  Exprs tile_counts() const {
    return {result_.matrix.extent(), ceil_div(result_.row.extent(), rows_),
            ceil_div(result_.column.extent(), columns_)};
  }
  Expr blocks() const { return tile_counts()[0] * tile_counts()[1] * tile_counts()[2]; }

  void fill(Block& body, Expr block, Expr thread) {
    const Exprs tile = delinearize(block, tile_counts());
    thread_ = thread;
    matrix_ = named_index(body, tile[0], "matrix");
    first_row_ = named_index(body, tile[1], "tile") * rows_;
    first_column_ = named_index(body, tile[2], "tile") * columns_;
    const int slice = chunks * per_chunk_;
    const SharedTile left(func_, type_, rows_, slice, stages);
    const SharedTile right(func_, type_, columns_, slice, stages);
    const Expr slices = ceil_div(problem_.depth.extent(), slice);

    Points placed = left.chunk_points();
    placed.place({result_.matrix}, matrix_);
    const auto copy = [&](Block& into, Expr number) {
      add_if(into, less(number, slices), [&](Block& then) {
        left.stage(number % stages)
            .copy(
                then, thread, threads_, {problem_.left, result_.row, problem_.depth}, placed,
                [&](Expr row) { return first_row_ + row; }, number * slice);
        right.stage(number % stages)
            .copy(
                then, thread, threads_, {problem_.right, result_.column, problem_.depth}, placed,
                [&](Expr row) { return first_column_ + column_in_row(row); }, number * slice);
      });
      commit_copies(into);
    };

    const Type sum = result_.sum.type().with_lanes(uses_mma_ ? 8 : 1);
    sums_.resize(rows_ * columns_ / threads_ / sum.lanes);
    for (Expr& each : sums_) each = declare_state(body, constant(pool_, sum, 0), "sum");
    for_range(body, "ahead", index(pool_, stages - 1), copy);
    for_range(body, "slice", slices, [&](Block& step, Expr number) {
      await_copies(step, pool_, stages - 2);
      copy(step, number + (stages - 1));
      const Expr stage = named_index(step, number % stages, "stage");
      if (uses_mma_) return multiply_fragments(step, left.stage(stage), right.stage(stage));
      multiply_elements(step, left.stage(stage), right.stage(stage));
    });
    if (uses_mma_) return store_fragments(body);
    store_elements(body);
  }

  /// Returns the result column that a row of the right tile holds. The rows are permuted so that
  /// each thread ends up with consecutive columns, which it can store as a vector.
  Expr column_in_row(Expr row) const {
    if (uses_mma_) return row / 32 * 32 + row % 8 / 2 * 8 + row / 8 % 4 * 2 + row % 2;
    return row / (across() * 4) * (across() * 4) + row % across() * 4 + row / across() % 4;
  }

  // With tensor cores, a warp has `warp_rows_` by `warp_columns` sums, as fragments.

  Expr warp_row() const { return thread_ / warp_threads / (columns_ / warp_columns) * warp_rows_; }
  Expr warp_column() const {
    return thread_ / warp_threads % (columns_ / warp_columns) * warp_columns;
  }

  void multiply_fragments(Block& block, const SharedTile& left, const SharedTile& right) {
    const Expr lane = thread_ % warp_threads;
    for (int k = 0; k < chunks * per_chunk_; k += 16) {
      Exprs b;
      for (int j = 0; j < warp_columns; j += 16)
        b.push_back(right.transposed_right_fragment(block, lane, warp_column() + j, k));
      auto sum = sums_.begin();
      for (int i = 0; i < warp_rows_; i += 16) {
        const Expr a = left.left_fragment(block, lane, warp_row() + i, k);
        for (const Expr each : b) {
          block.emplace_back(Assign{*sum, intrinsic(Intrinsic::mma, {a, each, *sum})});
          ++sum;
        }
      }
    }
  }

  void store_fragments(Block& block) {
    for (Expr& sum : sums_) sum = let(block, sum);
    for (int i = 0; i < warp_rows_; i += 8) {
      Exprs row;
      for (int j = 0; j < 8; ++j)
        row.push_back(lane(sums_[i / 16 * 2 + j / 4], j / 2 % 2 * 4 + i / 8 % 2 * 2 + j % 2));
      result_.apply(block, matrix_, first_row_ + warp_row() + thread_ % warp_threads / 4 + i,
                    first_column_ + warp_column() + thread_ % 4 * 8, row);
    }
  }

  // Without tensor cores, the threads form a `down()` by `across()` grid that repeats over the
  // tile.

  int across() const { return columns_ == 32 ? 8 : 16; }
  int down() const { return threads_ / across(); }

  void multiply_elements(Block& block, const SharedTile& left, const SharedTile& right) {
    for_range(block, "chunk", index(pool_, chunks), [&](Block& step, Expr chunk) {
      Exprs b;
      for (int j = 0; j < columns_; j += across())
        b.push_back(right.read_chunk(step, thread_ % across() + j, chunk));
      auto sum = sums_.begin();
      for (int i = 0; i < rows_; i += down()) {
        const Expr a = left.read_chunk(step, thread_ / across() + i, chunk);
        for (const Expr each : b) {
          Expr total = *sum;
          for (int k = 0; k < per_chunk_; ++k) {
            total = intrinsic(Intrinsic::fma, {cast(lane(a, k), total.type()),
                                               cast(lane(each, k), total.type()), total});
          }
          step.emplace_back(Assign{*sum++, total});
        }
      }
    });
  }

  void store_elements(Block& block) {
    for (Expr& sum : sums_) sum = let(block, sum);
    auto sum = sums_.begin();
    for (int i = 0; i < rows_; i += down()) {
      for (int j = 0; j < columns_; j += across() * 4, sum += 4) {
        result_.apply(block, matrix_, first_row_ + thread_ / across() + i,
                      first_column_ + thread_ % across() * 4 + j, {sum, sum + 4});
      }
    }
  }

  Func& func_;
  Pool& pool_;
  const MatmulProblem& problem_;
  const Epilogue& result_;
  ElementType type_;
  int per_chunk_;
  bool uses_mma_;
  int rows_ = 128, columns_ = 0, warp_rows_ = 0, threads_ = 256;  // These describe a block's tile.
  Expr thread_, matrix_, first_row_, first_column_;
  std::vector<Expr> sums_;  // The thread's accumulators, in row-major order.
};

}  // namespace graft::loop::detail
