// The GPU's schedule for a Space whose loads and stores are contiguous along different axes. A
// block stages a square tile in shared memory, so that both are coalesced.
//
//   y[i, j] = x[j, i]   =>   tile[j, i] = x[j, i]    neighbouring threads along i
//                            barrier
//                            y[i, j] = tile[j, i]    neighbouring threads along j
#pragma once

#include <graft/target/cuda/launch.hpp>
#include <graft/target/cuda/points.hpp>

namespace graft::loop::detail {

class TransposeSchedule {
 public:
  /// The stores must be contiguous along the last parallel axis.
  TransposeSchedule(Func& func, const Space& space) : func_(func), space_(space) {
    if (space.parallel.size() < 2 || !is_long(space.parallel.back())) return;
    written_ = space.parallel.back();
    std::size_t widest = 1;
    for (const Access& access : accesses_of(space)) {
      if (!access.load || !access.index.uses(written_) || is_contiguous(access.index, written_) ||
          staged_.size() == most_tiles) {
        continue;
      }
      const auto can_tile = [&](Expr axis) {
        return (!read_ || axis == read_) && is_long(axis) && is_contiguous(access.index, axis);
      };
      const auto axis = std::ranges::find_if(space.parallel, can_tile);
      if (axis == space.parallel.end()) continue;
      read_ = *axis;
      staged_.push_back(access.load);
      widest = std::max(widest, size_of(access.buffer.type().element));
    }
    side_ = widest < 4 ? 64 : 32;
  }

  bool applies() const { return !staged_.empty(); }

  /// Returns the vector width of its narrowest access to global memory.
  int width() const { return std::min(width_along(read_), width_along(written_)); }

  void run(Block& out, Expr when) {
    Exprs others;
    std::ranges::remove_copy_if(space_.parallel, std::back_inserter(others),
                                [&](Expr axis) { return axis == read_ || axis == written_; });
    const Exprs tiles{point_count(*func_.pool, others), ceil_div(read_.extent(), side_),
                      ceil_div(written_.extent(), side_)};
    const auto fill = [&](Block& body, Expr block, Expr thread) {
      const Exprs tile = delinearize(block, tiles);
      const Corner corner{others, named_index(body, tile[0], "i"),
                          named_index(body, tile[1], "tile") * side_,
                          named_index(body, tile[2], "tile") * side_};
      for (const Expr load : staged_) {
        const ElementType type = load.type().element;
        tiles_.push_back(
            func_.add_buffer(Role::shared, type, index(*func_.pool, side_ * pitch(load))));
      }
      sweep(body, corner, thread, read_);
      add_barrier(body);
      sweep(body, corner, thread, written_);
    };
    add_launch(out, when, tiles[0] * tiles[1] * tiles[2], threads, fill);
  }

 private:
  static constexpr int threads = 128;
  static constexpr std::size_t most_tiles = 4;  // This many fit in 48 KiB for any element type.

  struct Corner {
    Exprs other_axes;
    Expr other, read, written;
  };

  /// Whether `axis` is long enough to tile. Along a shorter one, most of a tile would be empty.
  static bool is_long(Expr axis) { return estimate(axis.extent()) >= 16; }

  /// Returns a tile's row pitch. It is padded by one bank, so that a column has no bank conflicts.
  int pitch(Expr load) const {
    return side_ + std::max(4 / static_cast<int>(size_of(load.type().element)), 1);
  }

  /// Returns the vector width along `axis`. It leaves at least eight threads to a row, so that a
  /// warp's four rows fall in different banks in both directions.
  int width_along(Expr axis) const {
    return std::min(access_width(space_, {axis}, axis.extent()), side_ / 8);
  }

  /// Emits one pass over the tile, with neighbouring threads along `along`. Along `read_` it loads
  /// the tile, and along `written_` it stores the results.
  void sweep(Block& body, const Corner& corner, Expr thread, Expr along) {
    Pool& pool = *func_.pool;
    const bool loading = along == read_;
    const int width = width_along(along);
    const int per_row = side_ / width;
    const Expr x = named_index(body, thread % per_row, "x") * width;
    const Expr y = named_index(body, thread / per_row, "y");
    for (int row = 0; row < side_; row += threads / per_row) {
      const Expr r = loading ? x : y + row;
      const Expr w = loading ? y + row : x;
      Points points(pool, width);
      points.place(corner.other_axes, corner.other);
      points.spread({along}, (loading ? corner.read : corner.written) + x);
      points.place({loading ? written_ : read_}, loading ? corner.written + w : corner.read + r);
      points.guard({read_, written_}, both(less(corner.read + r, read_.extent()),
                                           less(corner.written + w, written_.extent())));
      for (std::size_t i = 0; i < staged_.size(); ++i) {
        const int row_length = pitch(staged_[i]);
        for (int k = 0; k < width; ++k) {
          if (loading) {
            store(body, tiles_[i], w * row_length + r + k, points(staged_[i], k));
          } else {
            points.set(staged_[i], k, let(body, load(tiles_[i], (w + k) * row_length + r)));
          }
        }
      }
      if (loading) continue;
      for (const Store& s : space_.stores) points.store(body, s, truth(pool, true));
    }
  }

  Func& func_;
  const Space& space_;
  Expr read_, written_;       // The two axes of the tile.
  std::vector<Expr> staged_;  // The loads that go through shared memory.
  std::vector<Expr> tiles_;   // The shared buffer for each of those.
  int side_ = 0;
};

}  // namespace graft::loop::detail
