// Evaluates a Space at the few adjacent points that one GPU thread computes together.
//
// Arithmetic stays scalar, as a GPU thread's is. Only memory accesses are vectorised: if the
// points' elements are contiguous and provably aligned, one access serves them all.
#pragma once

#include <graft/loop/space.hpp>

namespace graft::loop::detail {

inline constexpr int widest_gpu_access = 16;  // In bytes.

class Points {
 public:
  Points(Pool& pool, int width)
      : lane_(make_axis("lane", index(pool, width))), active_(truth(pool, true)), known_(width) {}

  int width() const { return static_cast<int>(known_.size()); }

  /// Puts every point at the same flat row-major `position` within `axes`.
  void place(const Exprs& axes, Expr position) {
    Exprs extents;
    for (const Expr axis : axes) extents.push_back(in_any_lane_(axis.extent()));
    const Exprs indices = delinearize(position, extents);
    for (std::size_t i = 0; i < axes.size(); ++i) in_any_lane_.add(axes[i], indices[i]);
    for (int k = 0; k < width(); ++k) {
      Substitution in_lane(lane_, index(lane_.pool(), k));
      for (std::size_t i = 0; i < axes.size(); ++i) known_[k][axes[i]] = in_lane(indices[i]);
    }
  }

  /// Puts the points at consecutive positions from `first` on.
  void spread(const Exprs& axes, Expr first) { place(axes, width() == 1 ? first : first + lane_); }

  /// Makes the points active only where `active` holds. Elsewhere nothing is stored, and nothing
  /// that depends on `axes` is loaded.
  void guard(const Exprs& axes, Expr active) {
    guarded_axes_ = axes;
    active_ = active;
  }
  Expr active() const { return active_; }

  /// Replaces `e` by `value` in all later expressions at point `k`.
  void set(Expr e, int k, Expr value) { known_[k][e] = value; }

  /// Returns the value of `e` at point `k`.
  Expr operator()(Expr e, int k) {
    return transform(e, known_[k], [&](Expr node, Exprs x) {
      const bool is_load = node.kind() == Kind::load;
      if ((is_load || node.kind() == Kind::checked) && uses_any(node, guarded_axes_)) {
        x[2] = both(x[2], active_);
      }
      if (!is_load || !is_one_access(node[0], node[1], node[2])) return with_operands(node, x);
      return lane(load(x[0], x[1] - k, x[2], width()), k);
    });
  }

  /// Whether one aligned vector access serves all the points.
  bool is_one_access(Expr buffer, Expr at, Expr condition = {}) {
    if (width() == 1 || width() * size_of(buffer.type().element) > widest_gpu_access) return false;
    const Expr position = in_any_lane_(at);
    return is_contiguous(position, lane_) && ((position - lane_) % width()).as_integer() == 0 &&
           !(condition && in_any_lane_(condition).uses(lane_));
  }

  /// Appends the store `s` for each active point, guarded by `condition`.
  void store(Block& block, const Store& s, Expr condition) {
    const Expr guard = both(condition, active_);
    Exprs values;
    for (int k = 0; k < width(); ++k) values.push_back((*this)(s.value, k));
    if (is_one_access(s.buffer, s.index)) {
      return loop::store(block, s.buffer, (*this)(s.index, 0), pack(values, width()), guard);
    }
    for (int k = 0; k < width(); ++k) {
      loop::store(block, s.buffer, (*this)(s.index, k), values[k], guard);
    }
  }

 private:
  Expr lane_;
  Expr active_;
  Exprs guarded_axes_;
  // Maps the axes in terms of `lane_`, to show what varies between points.
  Substitution in_any_lane_;
  std::vector<ExprMap<Expr>> known_;
};

/// Returns how many consecutive positions within `axes` a thread should take: the largest width at
/// which nearly all contiguous accesses are aligned vectors. Scalar accesses at that spacing would
/// waste memory sectors. If `must_divide` is given, the result provably divides it.
inline int access_width(const Space& space, const Exprs& axes, Expr must_divide = {}) {
  constexpr int most_points = 8;
  if (axes.empty()) return 1;
  std::vector<Access> accesses = accesses_of(space);
  std::erase_if(accesses, [&](const Access& a) { return !is_contiguous(a.index, axes.back()); });
  if (accesses.empty()) return 1;

  Pool& pool = axes.back().pool();
  const Expr count = point_count(pool, axes);
  for (int width = most_points; width > 1; width /= 2) {
    if (must_divide && (must_divide % width).as_integer() != 0) continue;
    if (range_of(count).high < width) continue;
    Points trial(pool, width);
    trial.spread(axes, make_axis("vector", count / width) * width);
    double vector_bytes = 0, scalar_bytes = 0;
    for (const Access& a : accesses) {
      const bool whole = trial.is_one_access(a.buffer, a.index, a.load ? a.load[2] : Expr());
      // Even a small broadcast operand costs its memory requests, so each access counts in full.
      const double weight = uses_any(a.index, space.reduced) || space.reduced.empty() ? 1 : 0.01;
      (whole ? vector_bytes : scalar_bytes) +=
          weight * static_cast<double>(size_of(a.buffer.type().element));
    }
    if (scalar_bytes * 4 < vector_bytes) return width;
  }
  return 1;
}

}  // namespace graft::loop::detail
