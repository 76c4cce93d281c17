// Loop functions for the ops whose elements depend on one another: one task does a whole line.
#pragma once

#include <graft/lower/draft.hpp>
#include <graft/tensor/prim/compute.hpp>

namespace graft::loop::detail {

using graft::detail::KernelDraft;

/// Each has a `write_kernel` below.
using SerialOps = Dialect<prim::Scan, prim::Argsort, prim::Scatter>;

/// The elements of a tensor along one axis.
struct Line {
  Expr first, stride, length;
  Expr at(Expr i) const { return first + i * stride; }
};

/// Appends a parallel loop over the lines of `value` along `axis`.
template <class Fill>
void for_lines(KernelDraft& draft, Value value, std::int64_t axis, Fill&& fill) {
  const Exprs& extents = draft.formulas.extents(value);
  const Expr outer = draft.formulas.product({extents.begin(), extents.begin() + axis});
  const Expr inner = draft.formulas.product({extents.begin() + axis + 1, extents.end()});
  For lines{make_axis("line", outer * inner), outer * inner, {}, true};
  fill(lines.body,
       Line{lines.axis / inner * inner * extents[axis] + lines.axis % inner, inner, extents[axis]});
  draft.func().body.emplace_back(std::move(lines));
}

inline void write_kernel(const prim::Scan& op, KernelDraft& draft) {
  const Expr in = draft.input(op.input);
  const Expr out = draft.output(op.output);
  // An f64 total keeps a long sum accurate, as blocks do elsewhere.
  const Type wide = is_float(in.type().element) ? Type{ElementType::f64} : in.type();
  for_lines(draft, op.input, op.axis, [&](Block& task, const Line& line) {
    const Expr total = declare_state(task, constant(in.pool(), wide, -0.0), "total");
    for_range(task, "i", line.length, [&](Block& step, Expr i) {
      step.emplace_back(Assign{total, total + cast(load(in, line.at(i)), wide)});
      store(step, out, line.at(i), cast(total, out.type()));
    });
  });
}

/// One round of a merge sort: sorted runs of `width` positions in `from` become longer ones in
/// `to`.
template <class Before>
void merge_runs(Block& block, const Line& line, Expr from, Expr to, Expr width,
                const Before& before) {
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

/// Its second output is working space.
inline void write_kernel(const prim::Argsort& op, KernelDraft& draft) {
  const Expr in = draft.input(op.input);
  const Expr order = draft.output(op.output);
  const Expr spare = draft.output(op.output);
  Pool& pool = in.pool();
  for_lines(draft, op.input, op.axis, [&](Block& task, const Line& line) {
    const auto before = [&](Expr first, Expr second) {
      if (op.descending) std::swap(first, second);
      const Expr a = load(in, line.at(cast(first, index_type)));
      const Expr b = load(in, line.at(cast(second, index_type)));
      const Expr only_b_is_nan = both(equal(a, a), apply(ScalarOp::ne, {b, b}));
      return is_float(a.type().element) ? apply(ScalarOp::bit_or, {less(a, b), only_b_is_nan})
                                        : less(a, b);
    };
    for_range(task, "i", line.length, [&](Block& step, Expr i) {
      for (const Expr buffer : {order, spare})
        store(step, buffer, line.at(i), cast(i, order.type()));
    });
    const Expr width = declare_state(task, index(pool, 1), "width");
    const auto bits = std::bit_width(static_cast<std::uint64_t>(range_of(line.length).high));
    for_range(task, "round", index(pool, static_cast<std::int64_t>(bits + 1) / 2),
              [&](Block& round, Expr) {
                If unsorted{less(width, line.length)};
                merge_runs(unsorted.then, line, order, spare, width, before);
                merge_runs(unsorted.then, line, spare, order, width * 2, before);
                unsorted.then.emplace_back(Assign{width, width * 4});
                round.emplace_back(std::move(unsorted));
              });
  });
}

inline void write_kernel(const prim::Scatter& op, KernelDraft& draft) {
  const Expr in = draft.input(op.input);
  const Expr positions = draft.input(op.positions);
  const Expr updates = draft.input(op.updates);
  const Expr out = draft.output(op.output);
  const Expr always = draft.formulas.always();
  const Expr each = make_axis("i", out.extent());
  if (out.extent().as_integer() != 0)
    draft.func().body.emplace_back(Space{{each}, {}, {{out, each, load(in, each), always}}});

  draft.formulas.checkers.push_back(op.output.defining_op());
  for_lines(draft, op.positions, 0, [&](Block& task, const Line& line) {
    for_range(task, "i", line.length, [&](Block& step, Expr i) {
      const Expr at = let(step, checked(load(positions, i), out.extent(), always, 1), "at");
      const Expr exists = less(index(out.pool(), 0), out.extent());
      const auto combiner = graft::detail::scalar_op_of(op.combiner);
      const Expr update = load(updates, i);
      store(step, out, at, combiner ? apply(*combiner, {load(out, at, exists), update}) : update,
            exists);
    });
  });
}

}  // namespace graft::loop::detail
