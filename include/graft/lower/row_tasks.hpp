// Gives a kernel that follows a matmul or a convolution one task for each row of that product, so
// that it can run as the product's epilogue: see exec/fuse_epilogues.hpp. A kernel that computes an
// attention's mask gets the same treatment.
//
//   space (i < m * n) { y[i] = f(p[i]) }   =>   parallel row < m {
//                                                 space (i < n) { y[row * n + i] = ... }
//                                               }
#pragma once

#include <graft/loop/axes.hpp>
#include <graft/lower/draft.hpp>
#include <graft/lower/ops.hpp>

namespace graft::detail {

/// Returns the indices of the buffers that split by row: each task touches only its own contiguous
/// slice, so tasks can run tile by tile.
inline Ints buffers_used_by_rows(const loop::Func& func, const loop::Space& space, loop::Expr row) {
  using loop::detail::to_poly;
  Ints buffers = axis_range(0, std::ssize(func.buffers));
  for (const loop::detail::Access& access : loop::detail::accesses_of(space)) {
    const loop::Expr length = loop::detail::exact_quotient(access.buffer.extent(), row.extent());
    if (!length || !loop::detail::lies_below(to_poly(access.index - row * length), to_poly(length)))
      std::erase(buffers, std::ranges::find(func.buffers, access.buffer) - func.buffers.begin());
  }
  return buffers;
}

/// Whether one row's Space vectorises well: it is long enough to fill a vector, and no access has a
/// large stride.
inline bool vectorises_by_row(const loop::Space& space) {
  constexpr std::int64_t least_lanes = 8;
  const loop::Expr axis = loop::detail::contiguous_axis(space);
  if (!axis || loop::detail::estimate(axis.extent()) < least_lanes) return false;
  return std::ranges::none_of(
      loop::detail::accesses_of(space), [&](const loop::detail::Access& access) {
        const loop::Expr stride = loop::detail::stride_of(access.index, axis);
        return stride && loop::detail::estimate(stride) >= least_lanes;
      });
}

/// Splits the kernel into `rows` tasks, and returns whether it did. Buffer number `product` and all
/// the outputs must split by row, and each row must vectorise well.
inline bool try_split_by_rows(KernelDraft& draft, std::size_t product, DimExpr rows) {
  loop::Func& func = draft.func();
  loop::Space space = *func.body[0].as<loop::Space>();
  const loop::Expr count = draft.formulas.size(rows);
  const loop::Expr each =
      loop::detail::exact_quotient(loop::detail::point_count(*func.pool, space.parallel), count);
  // A kernel that is much larger than the product needs more tasks than the product has rows.
  if (!each ||
      loop::detail::estimate(each * count * loop::detail::point_count(*func.pool, space.reduced)) >
          4 * loop::detail::estimate(func.buffers[product].extent()))
    return false;
  const loop::Expr row = loop::make_axis("row", count);
  const loop::Expr within = loop::make_axis("i", each);
  loop::detail::Substitution split(space.parallel[0], row * each + within);
  loop::detail::substitute(space, split);
  space.parallel = {within};

  loop::Stmt simplest = space;
  loop::detail::simplify_axes(simplest);
  const Ints by_rows = buffers_used_by_rows(func, *simplest.as<loop::Space>(), row);
  const auto is_output = [&](std::int64_t i) { return i >= std::ssize(draft.inputs); };
  if (std::ranges::count(by_rows, static_cast<std::int64_t>(product)) == 0 ||
      std::ranges::count_if(by_rows, is_output) != std::ssize(draft.outputs) ||
      !vectorises_by_row(*simplest.as<loop::Space>())) {
    return false;
  }
  func.body = {loop::For(row, count, {std::move(space)}, true)};
  draft.rows = {rows};
  draft.by_rows = by_rows;
  return true;
}

/// Returns the attention whose mask is the only use of `value`, perhaps through aliases and fusible
/// ops. Returns null if there is none.
inline Op<AttentionOp> attention_masked_by(Value value) {
  while (value.has_one_use()) {
    const Use use = *value.uses().begin();
    if (const auto attention = use.user().as<AttentionOp>())
      return use.index() == 3 ? attention : Op<AttentionOp>();
    if (!use.user().is<AliasOp>() && use.user().interface<Fusible>() == nullptr) break;
    value = use.user().result();
  }
  return {};
}

/// Gives a draft of one Space the same rows as the attention that it masks, or as a step that it
/// reads, if possible. Its inputs must already be lowered. `results` are the values that it
/// replaces.
inline void match_product_rows(KernelDraft& draft, ValueRange results) {
  const loop::Block& body = draft.func().body;
  if (body.size() != 1 || body[0].as<loop::Space>()->parallel.size() != 1) return;
  if (const Operation attention = attention_masked_by(results[0]);
      attention && results.size() == 1 && rows_of(attention)->bounds().high > 1 &&
      try_split_by_rows(draft, draft.inputs.size(), *rows_of(attention)))
    return;
  for (std::size_t i = 0; i < draft.inputs.size(); ++i) {
    const std::optional<DimExpr> rows = rows_of(unaliased(draft.inputs[i]).defining_op());
    if (rows && rows->bounds().high > 1 && try_split_by_rows(draft, i, *rows)) return;
  }
}

}  // namespace graft::detail
