// Writes the GPU kernels of scans, sorts and scatters, in which the whole device can work on one
// line. serial.hpp has those for targets without warps.
#pragma once

#include <graft/lower/lines.hpp>
#include <graft/target/cuda/scan.hpp>
#include <graft/target/cuda/sort.hpp>

namespace graft::loop::detail {

/// Casts a half to f32 and a bool to i32, the types in which they are compared and shuffled.
inline Expr widened(Expr x) {
  if (x.type() == bool_type) return cast(x, {ElementType::i32});
  return is_half(x.type().element) ? cast(x, {ElementType::f32}) : x;
}

inline Expr add_placeholder(Pool& pool, Type type) {
  return pool.declare("total", Role::value, type);
}

inline void write_gpu_kernel(const prim::Scan& op, KernelDraft& draft, const Target& target) {
  const Expr in = draft.input(op.input), out = draft.output(op.output);
  const Expr identity = scan_identity(op, in);
  const Lines lines(draft, op.input, op.axis);
  const Expr line = make_axis("line", lines.count()), step = make_axis("i", lines.length);
  const Expr at = lines[line].at(step), total = add_placeholder(in.pool(), identity.type());
  const auto combine = [&](const Exprs& a, const Exprs& b) -> Exprs {
    return {apply(op.combiner(), {a[0], b[0]})};
  };
  schedule_gpu_scan(draft.func(),
                    {line,
                     step,
                     lines.inner,
                     {cast(load(in, at), identity.type())},
                     {identity},
                     combine,
                     {total},
                     {out, at, cast(total, out.type()), draft.formulas.always()}},
                    target);
}

inline void write_gpu_kernel(const prim::Argsort& op, KernelDraft& draft, const Target& target) {
  const Expr in = draft.input(op.input), out = draft.output(op.output);
  const Lines from(draft, op.input, op.axis), to(draft, op.output, op.axis);
  const auto key = [&](Expr line, Expr at, Expr guard) {
    return widened(load(in, from[line].at(at), guard));
  };
  const auto sink = [&](Block& block, Expr line, Expr rank, Entry entry, Expr guard) {
    store(block, out, to[line].at(rank), cast(entry.position, out.type()), guard);
  };
  const SortProblem problem{from.count(), from.length, key, op.descending, op.limit, sink};
  SortSchedule(draft.func(), problem, target).run();
}

/// Writes a deterministic scatter. A stable sort orders the updates by destination row. A segmented
/// scan then combines each row's updates, and the thread at the end of a segment writes the row. It
/// needs no atomics, so every run gives the same bits.
class GpuScatter {
 public:
  GpuScatter(const prim::Scatter& op, KernelDraft& draft)
      : func_(draft.func()),
        parts_(op, draft),
        combiner_(graft::detail::scalar_op_of(op.combiner)),
        count_(parts_.positions.extent()),
        column_(make_axis("column", parts_.width)),
        step_(make_axis("i", count_)) {}

  void write(const Target& target) {
    sort(target);
    const Expr row = load(sorted_.key, step_);
    const auto differs_at = [&](Expr other, Expr exists) {
      return either(negated(exists), apply(ScalarOp::ne, {load(sorted_.key, other, exists), row}));
    };
    const Expr is_first = differs_at(step_ - 1, less(0, step_));
    const Expr is_last = both(differs_at(step_ + 1, less(step_ + 1, count_)), less(0, parts_.rows));
    const auto in_row = [&](Expr number) {
      return cast(number, index_type) * parts_.width + column_;
    };
    const Expr update = load(parts_.updates, in_row(load(sorted_.position, step_)));
    const Store result{parts_.out, in_row(row), update, is_last};
    if (combiner_) return combine_segments(result, is_first, target);

    const Expr count = count_ * parts_.width;
    const auto fill = [&](Block& body, Expr block, Expr thread) {
      const Expr at = named_index(body, block * Team::block_threads + thread, "i");
      Points point(*func_.pool, 1);
      point.place({step_, column_}, at);
      point.guard({step_, column_}, less(at, count));
      point.store(body, result, point(is_last, 0));
    };
    add_launch(func_.body, truth(*func_.pool, true), ceil_div(count, Team::block_threads),
               Team::block_threads, fill);
  }

 private:
  void sort(const Target& target) {
    const Type row = position_type(parts_.rows);
    sorted_.key = func_.add_buffer(Role::temporary, row.element, count_);
    sorted_.position = func_.add_buffer(Role::temporary, position_type(count_).element, count_);
    const auto key = [&](Expr, Expr at, Expr guard) { return cast(parts_.row_of(at, guard), row); };
    const auto sink = [&](Block& block, Expr, Expr rank, Entry entry, Expr guard) {
      sorted_.store(block, rank, entry, guard);
    };
    const SortProblem problem{index(*func_.pool, 1), count_, key, false, std::nullopt, sink};
    SortSchedule(func_, problem, target).run();
  }

  /// Schedules the segmented scan. On entry, `result.value` is a single update.
  void combine_segments(Store result, Expr is_first, const Target& target) {
    Pool& pool = *func_.pool;
    const bool accumulates = combiner_ == ScalarOp::add || combiner_ == ScalarOp::mul;
    const Type wide = accumulates && is_float(result.value.type().element)
                          ? Type{ElementType::f64}
                          : widened(result.value).type();
    const Expr update = cast(result.value, wide), total = add_placeholder(pool, wide);
    const Expr old = cast(load(parts_.in, result.index, result.guard), wide);
    result.value = cast(apply(*combiner_, {old, total}), result.buffer.type());
    // The scanned tuple is (whether a segment starts in this range, the total since the last
    // start).
    const auto combine = [&](const Exprs& a, const Exprs& b) -> Exprs {
      return {either(a[0], b[0]), select(b[0], b[1], apply(*combiner_, {a[1], b[1]}))};
    };
    const Expr start =
        accumulates
            ? constant(pool, wide, combiner_ == ScalarOp::add ? -0.0 : 1)
            : identity(pool, combiner_ == ScalarOp::min ? ReduceKind::min : ReduceKind::max, wide);
    schedule_gpu_scan(func_,
                      {column_,
                       step_,
                       parts_.width,
                       {is_first, update},
                       {truth(pool, false), start},
                       combine,
                       {add_placeholder(pool, bool_type), total},
                       result},
                      target);
  }

  Func& func_;
  ScatterParts parts_;
  std::optional<ScalarOp> combiner_;
  Expr count_, column_, step_;
  Entry sorted_;  // The updates in sorted order: each one's destination row and original position.
};

inline void write_gpu_kernel(const prim::Scatter& op, KernelDraft& draft, const Target& target) {
  GpuScatter(op, draft).write(target);
}

}  // namespace graft::loop::detail
