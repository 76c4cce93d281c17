// Seeded random tensor programs. Sums and products only ever see small whole numbers, so every
// result is exact in any order, and the devices must agree bit for bit. A math function, which may
// differ by 4 ulp, is only ever the last op before an output.
#pragma once

#include <graft/dialect/flow.hpp>

#include "pipeline/tensor_program.hpp"

namespace graft::test {

class RandomProgram : public TensorProgram {
 public:
  /// The programs of `count` seeds side by side in one function, so that one compilation serves
  /// all.
  RandomProgram(unsigned first, unsigned count, bool symbolic) : symbolic_(symbolic) {
    ops::Exprs outputs;
    for (unsigned seed = first; seed < first + count; ++seed) {
      random_.seed(seed);
      values_.clear();
      for (int inputs = 1 + below(2); inputs > 0; --inputs)
        values_.push_back(fresh(shape(), element_type()));
      take_steps(4 + below(14));
      outputs.push_back(values_.back());
      for (int more = below(4); more > 0; --more)
        outputs.push_back(values_[below(std::ssize(values_))]);
      origins.resize(outputs.size(), {seed, 0});
      if (below(4) != 0) continue;
      outputs.push_back(math(recent()));
      origins.push_back({seed, 4});
    }
    finish(outputs);
  }

  struct Origin {
    unsigned seed;
    int ulps;
  };
  std::vector<Origin> origins;  ///< Of each output.

  /// Values for the symbols, now and then 0 or 1.
  DimBindings sizes(std::mt19937& random) {
    DimBindings bindings;
    for (const DimExpr s : symbols_)
      bindings.bind(s, std::array{0, 1, 2, 3, 5, 8, 9, 16, 17, 24}[random() % 10]);
    return bindings;
  }

 private:
  using Expr = ops::Expr;
  using enum ElementType;
  static constexpr std::int64_t most_elements = 300000;

  int below(std::int64_t n) { return static_cast<int>(random_() % n); }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(std::ssize(choices))];
  }
  Expr recent() {
    return values_[values_.size() - 1 -
                   below(std::min<std::int64_t>(std::ssize(values_), 1 + below(4)))];
  }
  ElementType element_type() { return below(2) == 0 ? f32 : static_cast<ElementType>(below(13)); }

  std::int64_t typical_count(const Dims& dims) {
    DimBindings largest;
    for (const DimExpr s : symbols_) largest.bind(s, 24);
    return detail::checked_element_count(evaluate(dims, largest)).value_or(most_elements + 1);
  }

  Dims shape() {
    const bool large = below(8) == 0;
    Dims dims;
    for (int rank = one_of({0, 1, 2, 2, 2, 3, 3, 4}); rank > 0; --rank) {
      DimExpr extent = one_of({1, 2, 3, 4, 6, 7, 8, 12, 16, 33, 40, 64});
      if (large && below(2) == 0) extent = one_of({257, 300, 1025, 4100, 70000, 140000});
      if (below(60) == 0) extent = 0;
      if (symbolic_ && below(2) == 0) extent = symbols_[below(std::ssize(symbols_))];
      dims.push_back(extent);
      if (typical_count(dims) > most_elements) dims.pop_back();
    }
    return dims;
  }

  Expr fresh(const Dims& dims, ElementType type) { return input(dims, type); }

  /// Something that broadcasts to `x`: an earlier value if one does, else a new input.
  Expr partner(Expr x) {
    for (int tries = 0; tries < 4; ++tries) {
      const Expr y = values_[below(std::ssize(values_))];
      const auto fits = [&](std::int64_t i) { return y.dim(-i) == 1 || y.dim(-i) == x.dim(-i); };
      if (y.rank() <= x.rank() && std::ranges::all_of(axis_range(1, y.rank() + 1), fits))
        return cast(y, x.element());
    }
    if (x.rank() > 0 && below(8) == 0) return cast(b.iota(i64, x.dim(-1)), x.element());
    Dims dims = x.dims();
    for (DimExpr& dim : dims) dim = below(3) == 0 ? 1 : dim;
    return below(4) == 0 ? x.like(one_of({0.0, 1.0, 2.0, 3.0, -0.5})) : fresh(dims, x.element());
  }

  Expr small_whole(Expr x, double limit) {
    if (x.element() == boolean) x = cast(x, i32);
    return is_float(x.element()) ? clamp(round(x), -limit, limit) : x;
  }

  Expr elementwise(Expr x) {
    using enum ScalarOp;
    const ScalarOp op = one_of({add,     add,    sub,     mul,  mul,   div,  rem,   min,   max,
                                bit_and, bit_or, bit_xor, shl,  shr,   eq,   ne,    lt,    le,
                                neg,     abs,    bit_not, sqrt, floor, ceil, round, select});
    if (!is_float(x.element()) && is_defined_on(pow, x.element()) && below(16) == 0)
      return ops::pow(x, partner(x));
    if (!is_defined_on(op, x.element())) return ops::cast(x, element_type());
    if (op == select) return where(ops::cast(partner(x), boolean), x, partner(x));
    if (arity(op) == 1) return ops::elementwise(op, x);
    Expr y = partner(x);
    if (below(2) != 0) std::swap(x, y);
    if (detail::divides_integers(op, y.element())) y = where(ops::equal(y, 0), 3, y);
    return ops::binary(op, x, y);
  }

  Expr math(Expr x) {
    if (!is_float(x.element())) x = cast(x, one_of({f32, f32, f64, f16, bf16}));
    constexpr int first = static_cast<int>(ScalarOp::exp), last = static_cast<int>(ScalarOp::atanh);
    const int op = first + below(last - first + 2);
    return op > last ? ops::pow(x, partner(x)) : ops::elementwise(static_cast<ScalarOp>(op), x);
  }

  Expr reduction(Expr x) {
    using enum ReduceKind;
    Ints axes{below(2) == 0 ? x.rank() - 1 : below(x.rank())};
    for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
      if (axis != axes[0] && below(4) == 0) axes.push_back(axis);
    }
    const ReduceKind kind = one_of({sum, sum, sum, product, max, min, argmax, argmin});
    const bool keep = below(3) != 0;
    const Expr total =
        reduce(kind, detail::is_sum_or_product(kind) ? small_whole(x, kind == sum ? 8 : 1) : x,
               axes, keep);
    if (!keep || x.element() == boolean || below(3) == 0) return total;
    values_.push_back(total);
    return x - ops::cast(total, x.element());
  }

  Expr view(Expr x, std::int64_t axis) {
    const DimExpr extent = x.dim(axis);
    const int other = below(x.rank());
    switch (below(10)) {
      case 0:
      case 1: return move_axis(x, axis, other);
      case 2:
        return flatten(x, std::min<std::int64_t>(axis, other),
                       std::max<std::int64_t>(axis, other) + 1);
      case 3: {
        const auto rest = divide_exactly(extent, 2 + below(3));
        return rest && extent != 0 ? unflatten(x, axis, {*rest, *divide_exactly(extent, *rest)})
                                   : flip(x, axis);
      }
      case 4: {
        const std::int64_t step = one_of({1, 1, 2, 3});
        const DimExpr start = floor_div(extent, one_of({2, 3, 1000}));
        return slice(x, axis, start, floor_div(extent - start, step), step);
      }
      case 5:
        return ops::concat(
            {x, broadcast_to(partner(x), x.dims()), slice(x, axis, 0, floor_div(extent, 2))}, axis);
      case 6: {
        Dims low(x.rank(), 0);
        Dims high = low;
        low[axis] = below(3);
        high[other] = one_of({0, 1, 8});
        return pad(x, low, high, x.like(1));
      }
      case 7: {
        Dims dims = unsqueeze(x, {axis}).dims();
        dims[axis] = 2 + below(8);
        return broadcast_to(unsqueeze(x, {axis}), dims);
      }
      case 8: {
        Dims dims = x.dims();
        std::swap(dims[axis], dims[other]);
        return reshape(x, dims);
      }
      default:
        return x.dim(-1).as_constant().value_or(0) >= 3
                   ? windows(x, {2}, {1 + below(2)}, {1 + below(2)})
                   : x;
    }
  }

  Expr indexed(Expr x, std::int64_t axis) {
    const DimExpr count = one_of<DimExpr>({1, 3, 9, x.dim(axis)});
    const Expr at = fresh({count}, i64) % b.scalar(i64, graft::max(x.dim(axis), 1));
    if (x.dim(axis).bounds().low <= 0 && count != x.dim(axis)) return x;
    if (x.rank() != 1 || x.element() == boolean) return take(x, at, axis);
    const auto combiner = static_cast<prim::Combiner>(below(5));
    return b.create(prim::Scatter{
        .input = x, .positions = at, .updates = fresh({count}, x.element()), .combiner = combiner});
  }

  Expr sorted(Expr x, std::int64_t axis) {
    prim::Argsort sort{.input = x, .axis = axis, .descending = below(2) == 0};
    if (below(2) == 0) sort.limit = 1 + below(9);
    return b.create(sort);
  }

  Expr product(Expr x) {
    x = small_whole(x, 4);
    Dims dims{x.dim(-1), one_of({1, 3, 8, 20})};
    if (x.rank() > 2 && below(2) == 0) dims = detail::joined(x.dims(0, x.rank() - 2), dims);
    if (typical_count(x.dims()) > most_elements / 20) return x;
    const bool transposed = below(2) == 0;
    if (transposed) std::swap(dims[dims.size() - 1], dims[dims.size() - 2]);
    const Expr y = small_whole(fresh(dims, x.element()), 4);
    if (x.rank() > 2 && dims.size() == 2 && below(2) == 0) x = move_axis(x, 0, -2);
    Expr result = matmul(x, transposed ? move_axis(y, -1, -2) : y);
    if (result.rank() > 2 && below(2) == 0) result = move_axis(result, 0, -2);
    return result + 0;  // The sign of a zero sum is the library's to choose.
  }

  void take_steps(int count) {
    for (; count > 0; --count) {
      const Expr next = step(recent());
      if (typical_count(next.dims()) <= most_elements && next.rank() <= 5) values_.push_back(next);
    }
  }

  static Expr largest(Expr x) { return reduce(ReduceKind::max, x, axis_range(0, x.rank())); }

  /// Fills `block` with random ops on `x` and on outer values. It yields `leading()`, and something
  /// of the type of `x`.
  void fill(Block block, Expr x, FunctionRef<std::vector<Value>()> leading) {
    const InsertionGuard guard(b.ir(), InsertionPoint::at_end(block));
    const ops::Exprs outer = values_;
    ++depth_;
    values_.push_back(x);
    take_steps(below(4));
    const Expr last = values_.back();
    const Expr y = cast(last.dims() == x.dims() ? last : largest(last), x.element());
    std::vector<Value> yielded = leading();
    yielded.push_back(below(8) == 0 ? x : x.element() == boolean ? not_equal(x, y) : y - x);
    b.ir().create(flow::Yield{yielded});
    --depth_;
    values_ = outer;
  }

  Expr branch(Expr x) {
    const Expr condition = symbolic_ && below(2) == 0 ? b.scalar(i64, symbols_[0]) < 4
                                                      : cast(largest(recent()), i64) % 2 > 0;
    const auto choice = b.create_op(flow::If{.condition = condition, .results = {x.type()}});
    for (const Region region : choice.regions())
      fill(region.add_block(), x, [] { return std::vector<Value>(); });
    return b(choice.result());
  }

  Expr loop(Expr x) {
    const Expr trips =
        b.scalar(i64, symbolic_ && below(2) == 0 ? floor_mod(symbols_[1], 3) : DimExpr(below(4)));
    const std::vector<Type> types{trips.type(), x.type()};
    const auto op = b.create_op(flow::While{.initial = {trips, x}, .final = types});
    {
      const Block test = op->condition.add_block(types);
      const InsertionGuard guard(b.ir(), InsertionPoint::at_end(test));
      b.ir().create(flow::Yield{{b(test.argument(0)) > 0}});
    }
    const Block body = op->body.add_block(types);
    fill(body, b(body.argument(1)), [&] { return std::vector<Value>{b(body.argument(0)) - 1}; });
    return b(op.result(1));
  }

  Expr step(Expr x) {
    if (depth_ < 2 && below(24) == 0) return below(2) == 0 ? branch(x) : loop(x);
    const int choice = x.rank() == 0 ? 0 : below(24);
    if (choice < 8) return elementwise(x);
    const std::int64_t axis = below(x.rank());
    if (choice < 13) return reduction(x);
    if (choice < 20) return view(x, axis);
    if (choice == 20) return indexed(x, axis);
    if (choice == 21) return product(x);
    if (choice == 22) return below(2) == 0 ? cumsum(small_whole(x, 8), axis) + 0 : sorted(x, axis);
    return ops::cast(x, element_type());
  }

  std::mt19937 random_;
  bool symbolic_;
  int depth_ = 0;  // Of the control flow being filled.
  Dims symbols_{symbol("m"), symbol("n")};
  // An input of this shape gives the symbols their values.
  Expr binder_ = input(symbolic_ ? symbols_ : Dims{}, boolean);
  ops::Exprs values_;
};

}  // namespace graft::test
