// Evaluates scalar expressions for a vector's worth of consecutive points at once.
#pragma once

#include <graft/loop/space.hpp>

namespace graft::loop::detail {

/// The first i at which `start + step * i > 0` is no longer what it was for all i before.
inline Expr edge_of(Expr start, std::int64_t step) {
  return (step > 0 ? start * -1 / step : (start - 1) / -step) + 1;
}

/// One vector of points along an axis, at one place in a block.
class Lanes {
 public:
  /// `at` maps the other axes. Lane i has `axis` at `first + i`; only those below `count` exist.
  Lanes(Block& block, Substitution at, Expr axis, Expr first, Expr count, int width)
      : block_(block),
        at_(std::move(at)),
        width_(width),
        lane_(make_axis("lane", index(count.pool(), width))),
        count_(count),
        active_(first_lanes(count, width)) {
    if (axis) at_.add(axis, first + lane_);
  }

  /// `e` in each lane. Lanes that do not exist hold anything, and touch no memory.
  Expr operator()(Expr e) { return splat(widen(at_(e)), width_); }

  /// From here on `e` is `value`, a scalar expression of the same axes.
  void read_as(Expr e, Expr value) { at_.add(e, at_(value)); }

  /// Says that a local buffer has room for the lanes that do not exist, so that it needs no mask.
  /// A load has to wait many cycles for a masked store.
  void has_room(Expr buffer) { roomy_.push_back(buffer); }

  /// `value` where the lane exists, else `otherwise`.
  Expr where_active(Expr value, Expr otherwise) const { return select(active_, value, otherwise); }

  /// `value` is a vector, and `index` a scalar expression of the axes.
  void store(Expr buffer, Expr index, Expr value, bool may_stream = false) {
    const Expr at = at_(index);
    const Expr guard = guard_for(truth(index.pool(), true), buffer);
    const bool stream = may_stream && guard.as_integer() == 1 && is_contiguous(at, lane_);
    const Expr where = address(at);
    if (stream) value = let(block_, value);
    block_.emplace_back(Store{buffer, where, value, guard, stream});
  }

  /// Asks for the cache line that holds the first lane's `index`, which need not exist.
  void prefetch(Expr buffer, Expr index) {
    if (active_.as_integer() == 1)
      block_.emplace_back(Call{"prefetch", {buffer, address(at_(index))}});
  }

 private:
  Expr guard_for(Expr guard, Expr buffer = {}) const {
    const bool all = active_.as_integer() == 1 || std::ranges::count(roomy_, buffer) != 0;
    return all ? guard : both(guard, active_);
  }

  /// A scalar where the lanes are consecutive in memory, else a vector.
  Expr address(Expr at) {
    if (width_ == 1) return widen(at);
    const Expr stride = stride_of(at, lane_);
    if (!stride) return splat(widen(at), width_);
    const Expr first = widen(at - stride * lane_);
    return stride.as_integer() == 1 ? first : ramp(first, widen(stride), width_);
  }

  /// The vector of `scalar(e, i)`, where `e` is `root` in lane i.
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

  /// Whether the lanes differ in `e` by their numbers alone or, `with_loads`, by a few integers.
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

  /// An i64 that only adds indices and small numbers, as an index. Otherwise null.
  static Expr as_index(Expr e, int depth = 0) {
    if (e.type() != Type{ElementType::i64} || depth > 4) return {};
    if (e.is(ScalarOp::cast)) {
      // An axis is far from where an i64 wraps, and a size that the user gave need not be.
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

  /// A comparison of i64 positions, as in a causal mask or a one-hot, without a vector of i64.
  /// Null for any other.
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

  /// What does not differ between lanes stays a scalar.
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
        // One element for all lanes needs no mask, if it is sure to exist.
        if (!e[1].uses(lane_) && !e.reads_state() &&
            lies_below(to_poly(e[1]), to_poly(e[0].extent()))) {
          return select(x[2], splat(load(x[0], x[1]), width_),
                        constant_bits(e.pool(), e.type().with_lanes(width_), 0));
        }
        // Scalar addresses are quicker than a vector of them that is taken apart again.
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
      // A boundary that crosses the vector needs no arithmetic in the lanes.
      const Expr gap = e[1] - e[0];
      const Expr stride = stride_of(gap, lane_);
      const std::int64_t step = stride ? stride.as_integer().value_or(0) : 0;
      if (step != 0) {
        const Expr first = first_lanes(widen(edge_of(gap - lane_ * step, step)), width_);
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
  Exprs roomy_;
  ExprMap<Expr> widened_;
};

/// Moves the streaming stores to the block's end, each buffer's together. A cache line that is
/// streamed in halves, with other lines between, can take five times as long.
inline void gather_streams(Block& block) {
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

/// A run of points along the axis that is spread over the lanes.
struct Run {
  Expr axis;  ///< Null where the Space has no axes.
  Expr first, count;
  int width = 1;
  bool may_repeat = false;  ///< Doing a point twice does no harm.

  /// Appends loops that call `body(block, lanes, k)` for each vector of the run. The main loop
  /// does `unroll` vectors in turn, and k says which of them this is. A ragged end is masked, or
  /// overlaps the vector before it.
  template <class Body>
  void sweep(Block& block, const Substitution& at, int unroll, Body&& body) const {
    const Expr full = index(count.pool(), width);
    const auto one = [&](Block& into, Expr offset, Expr lanes_left, int k) {
      Lanes lanes(into, at, axis, first + offset, lanes_left, width);
      body(into, lanes, k);
    };
    const Expr zero = index(count.pool(), 0), rest = count % width;
    // Tiles are whole vectors.
    const bool is_whole = rest.as_integer() == 0 || (axis && !first.as_integer() &&
                                                     (axis.extent() % width).as_integer() == 0);
    if (may_repeat && unroll == 1 && !is_whole && range_of(count).low < width &&
        range_of(count).high > width) {
      // Only a run shorter than a vector needs a mask, which not every processor has for stores.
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
      if (unroll > 1) gather_streams(inner);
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
