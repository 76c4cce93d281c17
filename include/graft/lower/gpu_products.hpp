// On a target with warps, turns convolutions and attention into generated kernels, and fuses the
// surrounding ops into them where it can.
//
//   %c = jit.conv %x, %w
//   %s = prim.add %c, %bias     =>   %y = jit.kernel %x, %w, %bias {kernel = "conv_0"}
//   %y = prim.max %s, %zero
#pragma once

#include <graft/lower/inlined_ops.hpp>
#include <graft/lower/kernel_table.hpp>
#include <graft/target/cuda/attention.hpp>
#include <graft/target/cuda/matmul.hpp>
#include <ranges>

namespace graft::detail {

/// Transposes a filter to [M, taps..., C], so that the product's reduction axis is contiguous.
inline Value with_channels_last(Builder& b, Value filter) {
  const TensorType& type = tensor_type(filter);
  Ints order = axis_range(0, type.rank());
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  if (element_count(std::span(type.dims).subspan(2)) == 1) return filter;
  const Value view = b.create(prim::Transpose{.input = filter, .permutation = order});
  const auto constant = filter.defining_op<prim::Constant>();
  if (!constant) return view;
  const auto copy = evaluate_tensor_op(view.defining_op(), std::array{constant->tensor()}, {});
  return copy ? b.create(prim::Constant::of(b.context(), *copy)) : view;
}

/// Writes a convolution as an implicit GEMM, with a matrix for each group and a row for each output
/// pixel.
inline void write_product(Op<LibraryConvOp> op, const EpilogueOps& after, KernelDraft& draft,
                          Builder& b, const Target& target) {
  using namespace loop;
  using namespace loop::detail;
  Formulas& formulas = draft.formulas;
  const Exprs& x = formulas.extents(op->input);
  const Exprs& w = formulas.extents(op->filter);
  const Exprs& y = formulas.extents(op->output);
  const Exprs pixels(y.begin(), y.end() - 1);
  Exprs window(w.begin() + 2, w.end());
  window.push_back(w[1]);

  const Expr group = make_axis("group", index(formulas.pool(), op->groups));
  const Expr row = make_axis("pixel", formulas.product(pixels));
  const Expr column = make_axis("channel", w[0] / op->groups);
  const Expr depth = make_axis("k", formulas.product(window));
  const Exprs tap = delinearize(depth, window);
  Exprs to = delinearize(row, pixels), from{to[0]};
  Expr is_inside = formulas.always();
  for (std::size_t i = 1; i < pixels.size(); ++i) {
    from.push_back(to[i] * op->steps[i - 1] + tap[i - 1] * op->dilations[i - 1] - op->low[i - 1]);
    is_inside = both(is_inside, both(less(-1, from[i]), less(from[i], x[i])));
  }
  from.push_back(group * w[1] + tap.back());
  to.push_back(group * column.extent() + column);

  const Expr left = load(draft.input(op->input), formulas.position(op->input, from), is_inside);
  const Expr right =
      load(draft.input(with_channels_last(b, op->filter)), to.back() * depth.extent() + depth);
  const MatmulProblem problem{depth, left, right, after.write(draft, group, row, column, to)};
  MatmulSchedule(draft.func(), problem, target).run();
}

inline void write_product(Op<AttentionOp> op, const EpilogueOps& after, KernelDraft& draft,
                          Builder& /*b*/, const Target& target) {
  using namespace loop;
  using namespace loop::detail;
  Formulas& formulas = draft.formulas;
  Exprs extents;
  for (const DimExpr dim : op->extents) extents.push_back(formulas.size(dim, true));
  const Expr groups = formulas.size(graft::floor_div(op->extents[1], op->group), true);
  const Expr matrix = make_axis("matrix", extents[0] * groups);
  const Expr row = make_axis("row", extents[2] * op->group), key = make_axis("key", extents[3]);
  const Expr depth = make_axis("k", extents[4]), column = make_axis("column", extents[5]);
  const Expr batch = matrix / groups, group = matrix % groups;
  const Expr head = group * op->group + row % op->group, query = row / op->group;

  const auto position = [&](std::size_t operand, const Exprs& at) {
    Expr sum = formulas.size(op->layouts[4 * operand]) + at[3];
    for (std::size_t i = 0; i < 3; ++i)
      sum = sum + at[i] * formulas.size(op->layouts[4 * operand + i + 1]);
    return sum;
  };
  const auto element = [&](std::size_t operand, const Exprs& at) {
    const Expr buffer = draft.input(op.operand(operand));
    return load(buffer, position(operand, at));
  };
  const auto mask = [&] {
    const Expr flat = position(3, {batch, head, query, key});
    const Exprs at = delinearize(flat, formulas.extents(op->mask));
    return InlinedReader(draft, InlinedReader::Computes::arithmetic)(op->mask, at,
                                                                     formulas.always());
  };
  const AttentionProblem problem{
      .key = key,
      .depth = depth,
      .queries = element(0, {batch, head, query, depth}),
      .keys = element(1, {batch, group, key, depth}),
      .values = element(2, {batch, group, key, column}),
      .query_count = extents[2],
      .scale = op->scale,
      .mask = op->mask ? mask() : Expr(),
      .mask_replaces = op->mask_replaces.is_set,
      .zeroes_masked_rows = op->undefined_rows != UndefinedRows::nan,
      .zeroes_nan_rows = op->undefined_rows == UndefinedRows::zero,
      .result = after.write(draft, matrix, row, column, {batch, query, head, column})};
  AttentionSchedule(draft.func(), problem, target).run();
}

/// Whether `write_product` supports `op`. Parsed text may hold unsupported ops, which are refused
/// when the module is built.
inline bool has_gpu_kernel(Op<LibraryConvOp> op, const Target& /*target*/) {
  return is_float(op->input.typed().element);
}
inline bool has_gpu_kernel(Op<AttentionOp> op, const Target& target) {
  const ElementType type = op->query.typed().element;
  return has_attention_kernel(target, type, op->extents[4], op->extents[5]) &&
         op->key.typed().element == type && op->value.typed().element == type;
}

template <class T>
struct GenerateProduct : OpRewritePattern<T> {
  KernelTable* kernels;
  Target target;

  LogicalResult match_and_rewrite(Op<T> op, PatternRewriter& rewriter) const {
    if (!has_gpu_kernel(op, target)) return rewriter.decline("no kernel takes its types");
    if (op->output.typed().element_count() == 0) return replace_with_splat(rewriter, op, 0);
    const EpilogueOps after(op);
    rewriter.set_insertion_point(InsertionPoint::before(after.last()));
    KernelDraft draft;
    write_product(op, after, draft, rewriter, target);
    const Value result = create_launch(after.ops(), draft, *kernels, rewriter).result(0);
    if (failed(rewriter.replace(after.last(), result))) return failure();
    for (const Operation each : after.ops() | std::views::reverse | std::views::drop(1)) {
      if (failed(rewriter.erase(each))) return failure();
    }
    return success();
  }
};

inline LogicalResult generate_products(Operation root, const Target& target,
                                       const RewriteOptions& options) {
  KernelTable kernels(root.program().body());
  return apply_greedily(root,
                        patterns(GenerateProduct<LibraryConvOp>{{}, &kernels, target},
                                 GenerateProduct<AttentionOp>{{}, &kernels, target}),
                        {.fold = false}, options);
}

}  // namespace graft::detail
