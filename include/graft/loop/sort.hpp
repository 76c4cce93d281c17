// Stable sorts of i64 positions, as statements for one thread.
#pragma once

#include <graft/loop/func.hpp>
#include <graft/support/function_ref.hpp>

namespace graft::loop::detail {

/// The elements of a tensor along one axis.
struct Line {
  Expr first, stride, length;
  Expr at(Expr i) const { return first + i * stride; }
};

/// Whether the element at the first position sorts strictly before that at the second.
using Before = FunctionRef<Expr(Expr, Expr)>;

/// Whether the key `a` sorts strictly before `b`. NaN is the greatest.
inline Expr sorts_before(Expr a, Expr b, bool descending) {
  if (descending) std::swap(a, b);
  if (!is_float(a.type().element)) return less(a, b);
  return either(less(a, b), both(equal(a, a), apply(ScalarOp::ne, {b, b})));
}

/// How often a length can be halved, at most.
inline std::int64_t most_bits(Expr length) {
  return static_cast<std::int64_t>(
      std::bit_width(static_cast<std::uint64_t>(range_of(length).high)));
}

/// One round of a merge sort: sorted runs of `width` positions in `from` become longer ones in
/// `to`.
inline void merge_runs(Block& block, const Line& line, Expr from, Expr to, Expr width,
                       Before before) {
  const Expr zero = index(from.pool(), 0);
  const Expr left = declare_state(block, zero, "left");
  const Expr middle = declare_state(block, zero, "middle");
  const Expr right = declare_state(block, zero, "right");
  const Expr end = declare_state(block, zero, "end");
  for_range(block, "k", line.length, [&](Block& step, Expr k) {
    If next_pair{equal(k, end)};
    next_pair.then = {Assign{left, k}, Assign{middle, min(k + width, line.length)},
                      Assign{right, middle}, Assign{end, min(k + width * 2, line.length)}};
    step.emplace_back(std::move(next_pair));
    const Expr has_left = let(step, less(left, middle));
    const Expr has_right = let(step, less(right, end));
    const Expr a = let(step, load(from, line.at(left), has_left));
    const Expr b = let(step, load(from, line.at(right), has_right));
    const Expr takes_right = let(step, select(has_left, both(has_right, before(b, a)), has_right));
    store(step, to, line.at(k), select(takes_right, b, a));
    step.emplace_back(Assign{left, select(takes_right, left, left + 1)});
    step.emplace_back(Assign{right, select(takes_right, right + 1, right)});
  });
}

/// Fills the line of `order` with all positions.
inline void merge_sort(Block& block, const Line& line, Expr order, Expr spare, Before before) {
  Pool& pool = order.pool();
  for_range(block, "i", line.length, [&](Block& step, Expr i) {
    for (const Expr buffer : {order, spare}) store(step, buffer, line.at(i), cast(i, order.type()));
  });
  const Expr width = declare_state(block, index(pool, 1), "width");
  for_range(block, "round", index(pool, (most_bits(line.length) + 1) / 2), [&](Block& round, Expr) {
    If unsorted{less(width, line.length)};
    merge_runs(unsorted.then, line, order, spare, width, before);
    merge_runs(unsorted.then, line, spare, order, width * 2, before);
    unsorted.then.emplace_back(Assign{width, width * 4});
    round.emplace_back(std::move(unsorted));
  });
}

/// Fills the line of `order` with the positions, of `count`, that sort first. The best so far are a
/// heap with the last of them on top, so most elements take one comparison.
inline void keep_first(Block& block, const Line& line, Expr order, Expr count, Before before) {
  Pool& pool = order.pool();
  const Expr top = index(pool, 0);
  const auto sorts_after = [&](Expr a, Expr b) {
    return select(less(b, a), apply(ScalarOp::bit_not, {before(a, b)}), before(b, a));
  };
  // Puts `item` at `start` or below it, in a heap of `size`.
  const auto sink = [&](Block& into, Expr item, Expr start, Expr size) {
    const Expr hole = declare_state(into, start, "hole");
    for_range(into, "level", index(pool, most_bits(line.length) - 1), [&](Block& step, Expr) {
      const Expr left = let(step, hole * 2 + 1);
      If descends{less(left, size)};
      Block& then = descends.then;
      const Expr right = let(then, min(left + 1, size - 1));
      const Expr a = let(then, load(order, line.at(left)));
      const Expr b = let(then, load(order, line.at(right)));
      const Expr takes_right = let(then, sorts_after(b, a));
      const Expr child = let(then, select(takes_right, b, a));
      const Expr rises = let(then, sorts_after(child, item));
      store(then, order, line.at(hole), child, rises);
      then.emplace_back(Assign{hole, select(rises, select(takes_right, right, left), hole)});
      step.emplace_back(std::move(descends));
    });
    store(into, order, line.at(hole), item);
  };
  for_range(block, "i", line.length, [&](Block& step, Expr i) {
    const Expr place = line.length - 1 - i;
    sink(step, cast(place, order.type()), place, line.length);
  });
  for_range(block, "i", count - line.length, [&](Block& step, Expr i) {
    const Expr item = cast(line.length + i, order.type());
    If better{let(step, before(item, let(step, load(order, line.at(top)))))};
    sink(better.then, item, top, line.length);
    step.emplace_back(std::move(better));
  });
  for_range(block, "i", max(line.length - 1, top), [&](Block& step, Expr i) {
    const Expr last = line.length - 1 - i;
    const Expr item = let(step, load(order, line.at(last)));
    store(step, order, line.at(last), let(step, load(order, line.at(top))));
    sink(step, item, top, last);
  });
}

}  // namespace graft::loop::detail
