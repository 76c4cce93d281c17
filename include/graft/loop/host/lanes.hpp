// Evaluates scalar expressions for a vector's worth of consecutive points at once.
#pragma once

#include <graft/loop/space.hpp>

namespace graft::loop::detail {

/// One vector of points along an axis, at one place in a block.
class Lanes {
 public:
  /// `at` maps the other axes. Lane i has `axis` at `first + i`; only those below `count` exist.
  Lanes(Block& block, Substitution at, Expr axis, Expr first, Expr count, int width)
      : block_(block),
        at_(std::move(at)),
        width_(width),
        lane_(make_axis("lane", index(count.pool(), width))),
        active_(first_lanes(count, width)) {
    if (axis) at_.add(axis, first + lane_);
  }

  /// `e` in each lane. Lanes that do not exist hold anything, and touch no memory.
  Expr operator()(Expr e) { return splat(widen(at_(e)), width_); }

  /// From here on `e` is `value`, a scalar expression of the same axes.
  void read_as(Expr e, Expr value) { at_.add(e, at_(value)); }

  /// `value` where the lane exists, else `otherwise`.
  Expr where_active(Expr value, Expr otherwise) const { return select(active_, value, otherwise); }

  /// `value` is a vector, and `index` a scalar expression of the axes.
  void store(Expr buffer, Expr index, Expr value, bool may_stream = false) {
    const Expr at = at_(index);
    const Expr guard = guard_for(truth(index.pool(), true));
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
  Expr guard_for(Expr guard) const {
    return active_.as_integer() == 1 ? guard : both(guard, active_);
  }

  /// A scalar where the lanes are consecutive in memory, else a vector.
  Expr address(Expr at) {
    if (width_ == 1) return widen(at);
    const Expr stride = stride_of(at, lane_);
    if (!stride) return splat(widen(at), width_);
    const Expr first = widen(at - stride * lane_);
    return stride.as_integer() == 1 ? first : ramp(first, widen(stride), width_);
  }

  Expr lane_numbers() const {
    Exprs numbers;
    for (int i = 0; i < width_; ++i) numbers.push_back(index(lane_.pool(), i));
    return pack(std::move(numbers), width_);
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
      case Kind::variable: return lane_numbers();
      case Kind::sum: return widen_sum(e);
      case Kind::load:
        // One element for all lanes needs no mask, if it is sure to exist.
        if (!e[1].uses(lane_) && !e.reads_state() &&
            lies_below(to_poly(e[1]), to_poly(e[0].extent()))) {
          return select(x[2], splat(load(x[0], x[1]), width_),
                        constant_bits(e.pool(), e.type().with_lanes(width_), 0));
        }
        return load(x[0], address(e[1]), guard_for(x[2]), width_);
      case Kind::checked:
        return checked(splat(x[0], width_), x[1], splat(guard_for(x[2]), width_), e.bits());
      default: break;
    }
    if (e.is(ScalarOp::lt) && e[0].type() == index_type) {
      // A boundary that crosses the vector needs no arithmetic in the lanes.
      const Expr gap = e[1] - e[0];
      const Expr step = stride_of(gap, lane_);
      if (step && step.as_integer() == -1) return first_lanes(widen(gap + lane_), width_);
      if (step && step.as_integer() == 1) {
        return apply(ScalarOp::bit_not, {first_lanes(widen(lane_ - gap + 1), width_)});
      }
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
  Expr active_;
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

  /// Appends loops that call `body(block, lanes, k)` for each vector of the run. The main loop
  /// does `unroll` vectors in turn, and k says which of them this is. A ragged end is masked.
  template <class Body>
  void sweep(Block& block, const Substitution& at, int unroll, Body&& body) const {
    const Expr full = index(count.pool(), width);
    const auto one = [&](Block& into, Expr offset, Expr lanes_left, int k) {
      Lanes lanes(into, at, axis, first + offset, lanes_left, width);
      body(into, lanes, k);
    };
    const std::int64_t step = std::int64_t{width} * unroll;
    for_range(block, "j", count / step, [&](Block& inner, Expr j) {
      for (int k = 0; k < unroll; ++k) one(inner, j * step + k * width, full, k);
      if (unroll > 1) gather_streams(inner);
    });
    for_range(block, "j", count % step / width,
              [&](Block& inner, Expr j) { one(inner, count / step * step + j * width, full, 0); });
    if (axis && first.as_integer() != 0 && (axis.extent() % width).as_integer() == 0) return;
    const Expr rest = count % width;
    if (rest.as_integer() == 0) return;
    If ragged{less(index(count.pool(), 0), rest)};
    one(ragged.then, count / width * width, rest, 0);
    block.emplace_back(std::move(ragged));
  }
};

}  // namespace graft::loop::detail
