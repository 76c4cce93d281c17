// A swizzled matrix in shared memory, which is written and read in 16-byte chunks without bank
// conflicts.
//
// Eight chunks cover the 32 banks. The matrix is divided into panels that are 2, 4 or 8 chunks
// wide, and within a panel the chunks of a row are permuted by an xor with the row's number. So the
// same chunk of eight consecutive rows falls in eight different groups of banks.
#pragma once

#include <graft/support/function_ref.hpp>
#include <graft/target/cuda/launch.hpp>
#include <graft/target/cuda/points.hpp>
#include <numeric>

namespace graft::loop::detail {

/// A matrix in global memory: `element` is a load in terms of the two axes.
struct MatrixSource {
  Expr element, row, column;
};

class SharedTile {
 public:
  /// `columns` must fill an even number of chunks. The buffer holds one matrix for each of the
  /// `stages` of a software pipeline.
  SharedTile(Func& func, ElementType type, int rows, int columns, int stages = 1)
      : rows_(rows),
        per_chunk_(widest_gpu_access / static_cast<int>(size_of(type))),
        chunks_(columns / per_chunk_),
        panel_(std::gcd(chunks_, 8)),
        buffer_(func.add_buffer(Role::shared, type,
                                index(*func.pool, std::int64_t{stages} * rows * columns))),
        start_(index(*func.pool, 0)) {}

  SharedTile stage(Expr number) const {
    SharedTile other = *this;
    other.start_ = number * rows_ * chunks_;
    return other;
  }

  /// Starts to copy `source` from `first_column` on, with zeros beyond its edges. `row_of` maps a
  /// row of the tile to a row of the source. `placed` fixes the source's other axes.
  void copy(Block& block, Expr thread, int threads, const MatrixSource& source,
            const Points& placed, FunctionRef<Expr(Expr)> row_of, Expr first_column) const {
    for (int first = 0; first < rows_ * chunks_; first += threads) {
      const Expr number = thread + first;
      const Expr row = number / panel_ % rows_;
      const Expr chunk = number / (panel_ * rows_) * panel_ + number % panel_;
      add_if(block, less(number, std::int64_t{rows_} * chunks_), [&](Block& then) {
        copy_chunk(then, at(row, chunk), source, placed, row_of(row),
                   first_column + chunk * per_chunk_);
      });
    }
  }

  /// Returns Points as wide as one chunk, to pass to `copy` as `placed`.
  Points chunk_points() const { return {buffer_.pool(), per_chunk_}; }

  Expr read_chunk(Block& block, Expr row, Expr chunk) const {
    return let(block, load(buffer_, at(row, chunk), {}, per_chunk_));
  }

  // These load a 16 by 16 fragment for `mma`. `lane` is the thread's number in its warp.

  Expr left_fragment(Block& block, Expr lane, Expr row, int column) const {
    return fragment(block, Intrinsic::ldmatrix, row + lane % 16, lane / 16 + column / 8);
  }
  Expr right_fragment(Block& block, Expr lane, Expr row, int column) const {
    return fragment(block, Intrinsic::ldmatrix_trans, row + lane % 16, lane / 16 + column / 8);
  }
  /// Like `right_fragment`, for a tile that holds the transpose of the right operand.
  Expr transposed_right_fragment(Block& block, Expr lane, Expr row, int column) const {
    return fragment(block, Intrinsic::ldmatrix, row + lane / 16 * 8 + lane % 8,
                    lane / 8 % 2 + column / 8);
  }

 private:
  Expr at(Expr row, Expr chunk) const {
    const Expr swizzled = apply(ScalarOp::bit_xor, {chunk % panel_, row / (8 / panel_) % panel_});
    return (start_ + (chunk / panel_ * rows_ + row) * panel_ + swizzled) * per_chunk_;
  }

  Expr fragment(Block& block, Intrinsic which, Expr row, Expr chunk) const {
    return let(block, intrinsic(which, {buffer_, at(row, chunk)}), "fragment");
  }

  /// Copies one chunk: asynchronously if it is aligned and whole, and otherwise element by element.
  void copy_chunk(Block& block, Expr to, const MatrixSource& source, Points points, Expr row,
                  Expr column) const {
    const Expr from = source.element, columns = source.column.extent();
    if (from.kind() != Kind::load) return store(block, buffer_, to, splat(from, per_chunk_));
    points.place({source.row}, row);
    points.spread({source.column}, column);
    const auto guard = [&](int k) {
      return both(both(less(row, source.row.extent()), less(column + k, columns)),
                  points(from[2], k));
    };
    if ((columns % per_chunk_).as_integer() == 0 &&
        points.is_one_access(from[0], from[1], from[2])) {
      block.emplace_back(
          Call{std::string(copy_routine), {buffer_, to, from[0], points(from[1], 0), guard(0)}});
      return;
    }
    Exprs elements;
    for (int k = 0; k < per_chunk_; ++k)
      elements.push_back(load(from[0], points(from[1], k), guard(k)));
    store(block, buffer_, to, pack(elements, per_chunk_));
  }

  int rows_, per_chunk_, chunks_, panel_;
  Expr buffer_, start_;
};

inline void commit_copies(Block& block) { block.emplace_back(Call{std::string(commit_routine)}); }

/// Appends a wait and a barrier, after which the whole block sees all its groups of copies but the
/// last `pending`.
inline void await_copies(Block& block, Pool& pool, int pending) {
  block.emplace_back(Call{std::string(wait_routine), {index(pool, pending)}});
  add_barrier(block);
}

}  // namespace graft::loop::detail
