// Generates the statements with which one thread sorts i64 positions stably: a merge sort, and a
// heap for the top k.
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

/// Builds the bool that says whether key `a` sorts strictly before `b`. NaN is the greatest.
inline Expr sorts_before(Expr a, Expr b, bool descending) {
  if (descending) std::swap(a, b);
  if (!is_float(a.type().element)) return less(a, b);
  return either(less(a, b), both(equal(a, a), apply(ScalarOp::ne, {b, b})));
}

/// Returns the bit width of the greatest possible `length`, which bounds how often it can be
/// halved.
inline std::int64_t most_bits(Expr length) {
  return static_cast<std::int64_t>(
      std::bit_width(static_cast<std::uint64_t>(range_of(length).high)));
}

/// Appends one round of a merge sort, which merges pairs of sorted runs of `width` positions from
/// `from` into `to`.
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

/// Appends a merge sort that fills the line of `order` with all positions, sorted. `spare` is
/// scratch space.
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

/// Returns how often `length` can be halved before it is 1: the depth of a heap of that size.
inline Expr heap_depth(Block& block, Expr length) {
  const Expr most = index(length.pool(), most_bits(length) - 1);
  if (length.as_integer()) return most;
  const Expr levels = declare_state(block, index(length.pool(), 0), "levels");
  const Expr rest = declare_state(block, length, "rest");
  for_range(block, "i", most, [&](Block& step, Expr) {
    step.emplace_back(Assign{levels, select(less(1, rest), levels + 1, levels)});
    step.emplace_back(Assign{rest, rest / 2});
  });
  return let(block, levels);
}

/// Appends a top-k selection, which fills the line of `order` with those of the `count` positions
/// whose keys sort first. The best so far form a heap with the worst of them on top, so most
/// elements take one comparison. `keys` is a local buffer, as long as the line, for the heap's
/// keys.
inline void select_top_k(Block& block, const Line& line, Expr order, Expr keys, Expr count,
                         FunctionRef<Expr(Expr position)> key_at, bool descending) {
  struct Item {
    Expr position, key;
  };
  const Expr top = index(order.pool(), 0), levels = heap_depth(block, line.length);
  const auto element = [&](Expr i) { return Item{cast(i, order.type()), key_at(i)}; };
  const auto get = [&](Block& into, Expr place) {
    return Item{let(into, load(order, line.at(place))), let(into, load(keys, place))};
  };
  const auto put = [&](Block& into, Expr place, Item item) {
    store(into, order, line.at(place), item.position);
    store(into, keys, place, item.key);
  };
  // Returns an index, 0 or 1, because a branch on the comparison could not be predicted.
  const auto sorts_after = [&](Block& into, Item a, Item b) {
    const Expr is_not_before = apply(ScalarOp::bit_not, {sorts_before(a.key, b.key, descending)});
    const Expr is_after = either(sorts_before(b.key, a.key, descending),
                                 both(is_not_before, less(b.position, a.position)));
    return let(into, cast(cast(is_after, order.type()), index_type));
  };
  // Sifts `item` down from `start`, in a heap of `size`.
  const auto sift_down = [&](Block& into, Item item, Expr start, Expr size) {
    const Expr hole = declare_state(into, start, "hole");
    for_range(into, "level", levels, [&](Block& step, Expr) {
      const Expr left = let(step, hole * 2 + 1);
      If descends{less(left, size)};
      Block& then = descends.then;
      const Expr right = let(then, min(left + 1, size - 1));
      const Item a = get(then, left), b = get(then, right);
      const Expr later = let(then, left + sorts_after(then, b, a));
      const Item child = get(then, later);
      put(then, hole, child);  // If it does not rise, `item` is put over it.
      const Expr rises = sorts_after(then, child, item);
      then.emplace_back(Assign{hole, select(less(0, rises), later, hole)});
      step.emplace_back(std::move(descends));
    });
    put(into, hole, item);
  };
  for_range(block, "i", line.length, [&](Block& step, Expr i) {
    const Expr place = line.length - 1 - i;
    sift_down(step, element(place), place, line.length);
  });
  If chooses{less(top, min(line.length, count - line.length))};
  const Expr worst = declare_state(chooses.then, get(chooses.then, top).key, "worst");
  for_range(chooses.then, "i", count - line.length, [&](Block& step, Expr i) {
    const Item item = element(line.length + i);
    // One comparison rules out all but the better ones and NaN.
    const Expr is_worse =
        apply(ScalarOp::le, {descending ? item.key : worst, descending ? worst : item.key});
    If may_be_better{apply(ScalarOp::bit_not, {is_worse})};
    If better{sorts_before(item.key, worst, descending)};
    sift_down(better.then, item, top, line.length);
    const Expr next_worst = get(better.then, top).key;
    better.then.emplace_back(Assign{worst, next_worst});
    may_be_better.then.emplace_back(std::move(better));
    step.emplace_back(std::move(may_be_better));
  });
  block.emplace_back(std::move(chooses));
  for_range(block, "i", max(line.length - 1, top), [&](Block& step, Expr i) {
    const Expr last = line.length - 1 - i;
    const Item item = get(step, last);
    put(step, last, get(step, top));
    sift_down(step, item, top, last);
  });
}

}  // namespace graft::loop::detail
