// The host's vectoriser. `Lanes` turns a scalar expression into a vector one for consecutive points
// of an axis. `Run` emits the loops that cover a range of that axis, tail included.
//
//   y[i] = x[i] + 1   =>   for j < n / 8 { y[8 * j]:8 = x[8 * j]:8 + 1 }
//                          if 0 < n % 8 { the same, masked }
#pragma once

#include <graft/loop/space.hpp>

namespace graft::loop::detail {

/// Returns the index i at which the test `start + step * i > 0` flips: it has one value below i,
/// and the other from i on. `step` must not be 0.
inline Expr flip_point(Expr start, std::int64_t step) {
  return (step > 0 ? start * -1 / step : (start - 1) / -step) + 1;
}

/// Vectorises expressions and stores for one vector of consecutive points along an axis. Any
/// statements that this needs are appended to the given block.
class Lanes {
 public:
  /// `at` maps the other axes. Lane i has `axis` at `first + i`. Only lanes below `count` are
  /// active.
  Lanes(Block& block, Substitution at, Expr axis, Expr first, Expr count, int width)
      : block_(block),
        at_(std::move(at)),
        width_(width),
        lane_(make_axis("lane", index(count.pool(), width))),
        count_(count),
        active_(first_lanes(count, width)) {
    if (axis) at_.add(axis, first + lane_);
  }

  /// Returns the vector form of `e`. Inactive lanes hold unspecified values, and access no memory.
  Expr operator()(Expr e) { return splat(widen(at_(e)), width_); }

  /// Replaces `e` in all later expressions by `value`, a scalar expression of the same axes.
  void read_as(Expr e, Expr value) { at_.add(e, at_(value)); }

  /// Declares that a local buffer is padded for the inactive lanes, so its accesses need no mask.
  /// This matters because a load stalls for many cycles behind a masked store.
  void mark_padded(Expr buffer) { padded_buffers_.push_back(buffer); }

  /// Returns `value` in the active lanes, and `otherwise` in the rest.
  Expr where_active(Expr value, Expr otherwise) const { return select(active_, value, otherwise); }

  /// Appends a vector store. `value` is a vector, and `index` a scalar expression of the axes.
  void store(Expr buffer, Expr index, Expr value, bool may_stream = false) {
    const Expr at = at_(index);
    const Expr guard = guard_for(truth(index.pool(), true), buffer);
    const bool stream = may_stream && guard.as_integer() == 1 && is_contiguous(at, lane_);
    const Expr where = address(at);
    if (stream) value = let(block_, value);
    block_.emplace_back(Store{buffer, where, value, guard, stream});
  }

  /// Prefetches the cache line that holds `index` for the first lane. It may be out of bounds.
  void prefetch(Expr buffer, Expr index) {
    if (active_.as_integer() == 1)
      block_.emplace_back(Call{"prefetch", {buffer, address(at_(index))}});
  }

 private:
  Expr guard_for(Expr guard, Expr buffer = {}) const {
    const bool all = active_.as_integer() == 1 || std::ranges::count(padded_buffers_, buffer) != 0;
    return all ? guard : both(guard, active_);
  }

  /// Vectorises an index. The result is scalar if the lanes are contiguous in memory.
  Expr address(Expr at) {
    if (width_ == 1) return widen(at);
    const Expr stride = stride_of(at, lane_);
    if (!stride) return splat(widen(at), width_);
    const Expr first = widen(at - stride * lane_);
    return stride.as_integer() == 1 ? first : ramp(first, widen(stride), width_);
  }

  /// Scalarises `root`: packs `scalar(e, i)` into a vector, where `e` is `root` in lane i.
  template <class Scalar>
  Expr lane_by_lane(Expr root, Scalar&& scalar) {
    Exprs parts;
    for (int i = 0; i < width_; ++i) {
      const Expr number = index(root.pool(), i);
      parts.push_back(widen(scalar(Substitution(lane_, number)(root), number)));
    }
    return pack(std::move(parts), width_);
  }
  Expr lane_by_lane(Expr root) {
    return lane_by_lane(root, [](Expr e, Expr) { return e; });
  }

  /// Whether `e` varies between lanes only through index arithmetic on the lane number. With
  /// `with_loads`, it may also depend on a few integer loads and operations.
  bool is_regular(Expr e, bool with_loads = false) const {
    bool regular = true;
    int integers = with_loads ? 12 : 0;
    ExprSet seen;
    visit_once(e, seen, [&](Expr part) {
      const bool needs_mask = part.kind() == Kind::load || part.kind() == Kind::checked;
      const bool is_arithmetic = (part.type().is_index || part.type() == bool_type) && !needs_mask;
      if (is_arithmetic || !part.uses(lane_)) return;
      regular = regular && !is_float(part.type().element) && --integers >= 0;
    });
    return regular;
  }

  /// Converts an i64 sum or difference of indices and 32-bit constants to an index. Returns null
  /// for any other expression.
  static Expr as_index(Expr e, int depth = 0) {
    if (e.type() != Type{ElementType::i64} || depth > 4) return {};
    if (e.is(ScalarOp::cast)) {
      // An axis stays far from i64 overflow, but a size that the user supplies may not.
      const bool is_position = e[0].type().is_index && !e[0].variables().empty();
      return is_position ? e[0] : Expr();
    }
    if (e.kind() == Kind::constant)
      return std::in_range<std::int32_t>(static_cast<std::int64_t>(e.bits())) ? cast(e, index_type)
                                                                              : Expr();
    if (!e.is(ScalarOp::add) && !e.is(ScalarOp::sub)) return {};
    const Expr a = as_index(e[0], depth + 1);
    const Expr b = a ? as_index(e[1], depth + 1) : Expr();
    return b ? apply(e.op(), {a, b}) : Expr();
  }

  /// Vectorises a comparison of i64 positions, as in a causal mask or a one-hot, without a vector
  /// of i64. Returns null for any other comparison.
  Expr compare_positions(Expr e) {
    const std::array sides{as_index(e[0]), as_index(e[1])};
    if (sides[0] && sides[1]) return widen(apply(e.op(), {sides[0], sides[1]}));
    const std::size_t own = sides[0] ? 0 : 1;
    const Expr other = e[1 - own];
    if (!sides[own] || !is_contiguous(sides[own], lane_) || other.uses(lane_)) return {};
    const Expr first = sides[own] - lane_;
    const auto number = [&](Expr at) { return cast(at, other.type()); };
    const Expr near = min(max(other, number(first - 1)), number(first + width_)) - number(first);
    Exprs narrow(2, cast(near, {ElementType::i32}));
    narrow[own] = cast(lane_, {ElementType::i32});
    return widen(apply(e.op(), std::move(narrow)));
  }

  /// Vectorises `root`. Subexpressions that are uniform across the lanes stay scalar.
  Expr widen(Expr root) {
    return transform(root, widened_, [this](Expr e, Exprs x) {
      const Expr result = width_ > 1 && e.uses(lane_) ? widen_varying(e, std::move(x))
                          : e == lane_                ? index(e.pool(), 0)
                                                      : with_operands(e, std::move(x));
      return result.kind() == Kind::load && result.reads_state() ? let(block_, result) : result;
    });
  }

  Expr widen_varying(Expr e, Exprs x) {
    switch (e.kind()) {
      case Kind::variable: return lane_by_lane(e);
      case Kind::sum: return widen_sum(e);
      case Kind::load:
        // A uniform load needs no mask if it is provably in bounds: load once, and broadcast.
        if (!e[1].uses(lane_) && !e.reads_state() &&
            lies_below(to_poly(e[1]), to_poly(e[0].extent()))) {
          return select(x[2], splat(load(x[0], x[1]), width_),
                        constant_bits(e.pool(), e.type().with_lanes(width_), 0));
        }
        // Computing each address as a scalar is quicker than extracting it from a vector.
        if (const bool all = active_.as_integer() == 1;
            !stride_of(e[1], lane_) && is_regular(e[1], all) && is_regular(e[2], all)) {
          return lane_by_lane(e, [this](Expr one, Expr i) {
            return one.kind() == Kind::load ? load(one[0], one[1], both(one[2], less(i, count_)))
                                            : one;
          });
        }
        return load(x[0], address(e[1]), guard_for(x[2], e[0]), width_);
      case Kind::checked:
        return checked(splat(x[0], width_), x[1], splat(guard_for(x[2]), width_), e.bits());
      default: break;
    }
    if (e.is(ScalarOp::lt) && e[0].type() == index_type) {
      // A comparison that is linear in the lane flips at one lane, so it is a prefix mask.
      const Expr gap = e[1] - e[0];
      const Expr stride = stride_of(gap, lane_);
      const std::int64_t step = stride ? stride.as_integer().value_or(0) : 0;
      if (step != 0) {
        const Expr first = first_lanes(widen(flip_point(gap - lane_ * step, step)), width_);
        return step < 0 ? first : apply(ScalarOp::bit_not, {first});
      }
    }
    const bool divides = e.is(ScalarOp::div) || e.is(ScalarOp::rem);
    const bool on_indices = e.kind() == Kind::apply && e[0].type() == index_type;
    if (on_indices && (divides || e.type() == bool_type) && is_regular(e)) return lane_by_lane(e);
    if (on_indices && e.type() == Type{ElementType::i32} && is_contiguous(e[0], lane_)) {
      return splat(widen(cast(e[0] - lane_, e.type())), width_) +
             lane_by_lane(cast(lane_, e.type()));
    }
    if (e.kind() == Kind::apply && graft::detail::is_comparison(e.op())) {
      if (const Expr narrow = compare_positions(e)) return narrow;
    }
    for (std::size_t i = e.is(ScalarOp::select) ? 1 : 0; i < x.size(); ++i)
      x[i] = splat(x[i], width_);
    return with_operands(e, std::move(x));
  }

  Expr widen_sum(Expr e) {
    Pool& pool = e.pool();
    Expr uniform = index(pool, 0);
    Expr total;
    for (const Term& term : e.polynomial().terms()) {
      Expr scale = index(pool, term.coefficient);
      Expr product;
      for (const Expr factor : term.factors) {
        const Expr wide = widened_.at(factor);
        if (wide.type().lanes == 1) {
          scale = scale * wide;
        } else {
          product = product ? product * wide : wide;
        }
      }
      if (!product) {
        uniform = uniform + scale;
        continue;
      }
      if (scale.as_integer() != 1) product = product * splat(scale, width_);
      total = total ? total + product : product;
    }
    return total ? splat(uniform, width_) + total : splat(uniform, width_);
  }

  Block& block_;
  Substitution at_;
  int width_;
  Expr lane_;
  Expr count_, active_;
  Exprs padded_buffers_;
  ExprMap<Expr> widened_;
};

/// Moves the streaming (non-temporal) stores to the end of the block, grouped by buffer. Streaming
/// a cache line in two halves, with other lines between them, can take five times as long.
inline void group_streaming_stores(Block& block) {
  std::vector<Store> streams;
  std::erase_if(block, [&](const Stmt& stmt) {
    const Store* s = stmt.as<Store>();
    if (s == nullptr || !s->streaming) return false;
    streams.insert(std::ranges::upper_bound(streams, s->buffer.bits(), {},
                                            [](const Store& t) { return t.buffer.bits(); }),
                   *s);
    return true;
  });
  block.insert(block.end(), streams.begin(), streams.end());
}

/// A range of `count` points along the vector axis, starting at `first`.
struct Run {
  Expr axis;  ///< Null if the Space has no axes.
  Expr first, count;
  int width = 1;
  bool may_repeat = false;  ///< Computing a point twice is harmless, so vectors may overlap.

  /// Appends loops that call `body(block, lanes, k)` for each vector of the run. The main loop is
  /// unrolled `unroll` times, and k numbers the copies. The tail is masked, or overlaps the
  /// previous vector.
  template <class Body>
  void sweep(Block& block, const Substitution& at, int unroll, Body&& body) const {
    const Expr full = index(count.pool(), width);
    const auto one = [&](Block& into, Expr offset, Expr lanes_left, int k) {
      Lanes lanes(into, at, axis, first + offset, lanes_left, width);
      body(into, lanes, k);
    };
    const Expr zero = index(count.pool(), 0), rest = count % width;
    // Tiles are multiples of the vector, so none has a tail if the whole axis has none.
    const bool is_whole = rest.as_integer() == 0 || (axis && !first.as_integer() &&
                                                     (axis.extent() % width).as_integer() == 0);
    if (may_repeat && unroll == 1 && !is_whole && range_of(count).low < width &&
        range_of(count).high > width) {
      // Mask only a run that is shorter than a vector: not every CPU has masked stores.
      for_range(block, "j", select(less(count, full), zero, ceil_div(count, width)),
                [&](Block& inner, Expr j) { one(inner, min(j * width, count - width), full, 0); });
      If is_short{both(less(zero, count), less(count, full))};
      one(is_short.then, zero, count, 0);
      block.emplace_back(std::move(is_short));
      return;
    }
    const std::int64_t step = std::int64_t{width} * unroll;
    for_range(block, "j", count / step, [&](Block& inner, Expr j) {
      for (int k = 0; k < unroll; ++k) one(inner, j * step + k * width, full, k);
      if (unroll > 1) group_streaming_stores(inner);
    });
    for_range(block, "j", count % step / width,
              [&](Block& inner, Expr j) { one(inner, count / step * step + j * width, full, 0); });
    if (is_whole) return;
    If ragged{less(zero, rest)};
    if (may_repeat && range_of(count).low >= width) {
      one(ragged.then, count - width, full, 0);
    } else {
      one(ragged.then, count / width * width, rest, 0);
    }
    block.emplace_back(std::move(ragged));
  }
};

}  // namespace graft::loop::detail
