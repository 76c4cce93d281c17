// Writes the kernels of ops that do not fuse: scans, sorts, scatters and cache appends. Where
// elements depend on one another, one task computes a whole line. gpu_lines.hpp has the GPU's
// versions.
#pragma once

#include <graft/lower/cache_ops.hpp>
#include <graft/lower/lines.hpp>
#include <graft/target.hpp>
#include <graft/target/host/lanes.hpp>
#include <graft/target/host/tasks.hpp>

namespace graft::loop::detail {

/// The ops that have a `write_kernel` overload below.
using SerialOps = Dialect<prim::Scan, prim::Argsort, prim::Scatter, graft::detail::AppendOp>;

/// Appends a parallel loop that calls `fill(block, number)` for each of the lines.
template <class Fill>
void for_lines(KernelDraft& draft, const Lines& lines, Fill&& fill) {
  const Expr count = lines.count();
  For tasks{make_axis("line", count), count, {}, true};
  fill(tasks.body, tasks.axis);
  draft.func().body.emplace_back(std::move(tasks));
}

/// Writes a vectorised scan. A task takes a strip of adjacent lines, with one line in each lane.
inline void scan_in_strips(Func& func, const Lines& lines, Expr in, Expr out, ScalarOp combiner,
                           Expr identity, int width) {
  constexpr std::int64_t strip_width = 512;
  Pool& pool = in.pool();
  const Type wide = identity.type();
  const Expr matrix = make_axis("i", lines.outer);
  const Expr column = make_axis("i", lines.inner);
  const Expr totals = func.add_buffer(Role::local, wide.element, index(pool, strip_width));
  for_tasks(
      func.body, pool, {matrix, column}, {tile_of(column, strip_width)}, estimate(lines.length),
      [&](Block& task, Substitution& at, std::span<const Tile> tiles) {
        const Run strip{column, tiles[0].first, tiles[0].count, width};
        const Expr own = column - strip.first;
        strip.sweep(task, at, 1, [&](Block&, Lanes& lanes, int) {
          lanes.mark_padded(totals);
          lanes.store(totals, own, lanes(identity));
        });
        for_range(task, "i", lines.length, [&](Block& step, Expr i) {
          const Expr place = (matrix * lines.length + i) * lines.inner + column;
          strip.sweep(step, at, 1, [&](Block&, Lanes& lanes, int) {
            lanes.mark_padded(totals);
            const Expr total = apply(combiner, {load(totals, own), cast(load(in, place), wide)});
            lanes.store(out, place, lanes(cast(total, out.type())));
            lanes.store(totals, own, lanes(total));
          });
        });
      });
}

inline void write_kernel(const prim::Scan& op, KernelDraft& draft, const Target& target) {
  const Expr in = draft.input(op.input);
  const Expr out = draft.output(op.output);
  const Expr identity = scan_identity(op, in);
  const Type wide = identity.type();
  const Lines lines(draft, op.input, op.axis);
  if (const int width = target.vector_bytes / 8;
      target.kind.has_simd && estimate(lines.inner) >= width)
    return scan_in_strips(draft.func(), lines, in, out, op.combiner(), identity, width);
  for_lines(draft, lines, [&](Block& task, Expr number) {
    const Line line = lines[number];
    const Expr total = declare_state(task, identity, "total");
    for_range(task, "i", line.length, [&](Block& step, Expr i) {
      step.emplace_back(
          Assign{total, apply(op.combiner(), {total, cast(load(in, line.at(i)), wide)})});
      store(step, out, line.at(i), cast(total, out.type()));
    });
  });
}

/// Writes an argsort. A full sort gets a second output, which is scratch space.
inline void write_kernel(const prim::Argsort& op, KernelDraft& draft, const Target&) {
  const Expr in = draft.input(op.input);
  const Expr order = draft.output(op.output);
  const Lines from(draft, op.input, op.axis), to(draft, op.output, op.axis);
  const Expr spare = op.limit ? draft.func().add_buffer(Role::local, in.type().element, to.length)
                              : draft.output(op.output);
  for_lines(draft, from, [&](Block& task, Expr number) {
    const auto key = [&, line = from[number]](Expr position) {
      return load(in, line.at(cast(position, index_type)));
    };
    if (op.limit)
      return select_top_k(task, to[number], order, spare, from.length, key, op.descending);
    merge_sort(task, to[number], order, spare,
               [&](Expr a, Expr b) { return sorts_before(key(a), key(b), op.descending); });
  });
}

inline void write_kernel(const prim::Scatter& op, KernelDraft& draft, const Target&) {
  const ScatterParts parts(op, draft);
  const auto combiner = graft::detail::scalar_op_of(op.combiner);
  const Expr exists = less(0, parts.rows);
  for_lines(draft, {draft, op.positions, 0}, [&](Block& task, Expr) {
    for_range(task, "i", parts.positions.extent(), [&](Block& step, Expr i) {
      const Expr row = let(step, parts.row_of(i, draft.formulas.always()), "at");
      for_range(step, "column", parts.width, [&](Block& inner, Expr column) {
        const Expr at = row * parts.width + column;
        const Expr update = load(parts.updates, i * parts.width + column);
        store(inner, parts.out, at,
              combiner ? apply(*combiner, {load(parts.out, at, exists), update}) : update, exists);
      });
    });
  });
}

/// Writes an append as two copies, of `past` and of `fresh`, each into its part of the output.
inline void write_kernel(const graft::detail::AppendOp& op, KernelDraft& draft, const Target&) {
  const Expr past = draft.input(op.past), fresh = draft.input(op.fresh),
             out = draft.output(op.output);
  const Lines to(draft, op.output, op.axis), before(draft, op.past, op.axis),
      after(draft, op.fresh, op.axis);
  const auto copy = [&](Expr from, const Lines& lines, Expr count, Expr first) {
    const Expr line = make_axis("i", to.outer), i = make_axis("i", count * to.inner);
    draft.func().body.emplace_back(
        Space{{line, i},
              {},
              {{out, (line * to.length + first) * to.inner + i,
                load(from, line * lines.length * to.inner + i), draft.formulas.always()}}});
  };
  copy(past, before, draft.formulas.size(op.copied), index(out.pool(), 0));
  copy(fresh, after, after.length, before.length);
}

}  // namespace graft::loop::detail
