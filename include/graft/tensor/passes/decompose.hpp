// Patterns that replace an op by simpler ones.
//
//   nn.mean(x, axes)     =>   reduce(sum, x, axes) / count
//   prim.conv(x, w)      =>   matmul(w, windows(pad(x))), with reshapes
#pragma once

#include <graft/rewrite.hpp>
#include <graft/tensor/ops.hpp>

namespace graft::detail {

/// Replaces an `nn` op, or a user's op that has `decompose`, by its decomposition.
struct DecomposeOp : InterfaceRewritePattern<Decomposable> {
  LogicalResult match_and_rewrite(Operation op, PatternRewriter& rewriter) const {
    const auto why = decompose_one(op);
    return why ? rewriter.fail(op, "cannot be decomposed: ", *why) : success();
  }
};

/// Expands a convolution into a view of its windows and a matmul (im2col), for targets that have no
/// library for it. A depthwise one becomes a multiply and a sum, which fuse into one kernel.
struct ExpandConv : OpRewritePattern<prim::Conv> {
  LogicalResult match_and_rewrite(Op<prim::Conv> op, PatternRewriter& rewriter) const {
    ops::Builder builder(Builder::before(op));
    try {
      return rewriter.replace(
          op, builder.in_order([&] { return ops::Exprs(expand(builder, *op)); }).values());
    } catch (const ops::BuildError& error) {
      return rewriter.fail(op, "cannot be expanded: ", error.what());
    }
  }

  static ops::Expr expand(ops::Builder& b, const prim::Conv& conv) {
    const ops::Expr filter = b(conv.filter);
    const Dims result = b(conv.output).dims();
    const ElementType type = conv.output.typed().element;
    const std::int64_t spatial = filter.rank() - 2;
    const auto amounts = [](const Axes& pads) {
      return joined(Dims(2, 0), Dims(pads.begin(), pads.end()));
    };
    const ops::Expr padded =
        pad(b(conv.input), amounts(conv.low), amounts(conv.high), filter.like(0));
    const Ints sizes = *as_constants(filter.dims(2, filter.rank()));
    // [N, C, windows..., taps...]
    const ops::Expr taps =
        windows(padded, sizes, conv.steps.to_vector(), conv.dilations.to_vector());
    const Ints window_axes = axis_range(2, 2 + spatial);
    const Ints tap_axes = axis_range(2 + spatial, taps.rank());
    const DimExpr per_group = floor_div(filter.dim(0), conv.groups);

    if (conv.groups > 1 && filter.dim(1) == 1) {
      const auto widen = [&](ops::Expr x) { return ops::widen(cast(x, type)); };
      const ops::Expr weights = unsqueeze(widen(squeeze(filter, {1})), axis_range(1, 1 + spatial));
      if (per_group == 1) return cast(sum(widen(taps) * weights, tap_axes), type);
      const ops::Expr products =
          unsqueeze(widen(taps), {2}) * unflatten(weights, 0, {conv.groups, per_group});
      return reshape(cast(sum(products, axis_range(-spatial, 0)), type), result);
    }

    const Dims groups = conv.groups > 1 ? Dims{conv.groups} : Dims{};
    const DimExpr depth = element_count(filter.dims(1, filter.rank()));
    const Dims matrices = joined(groups, {depth, element_count(pick(result, window_axes))});
    const bool is_pointwise = sizes == Ints(spatial, 1) && conv.steps.to_vector() == sizes;
    const ops::Expr columns =
        is_pointwise ? padded : transpose(taps, joined(joined({0, 1}, tap_axes), window_axes));
    const ops::Expr rows = reshape(filter, joined(groups, {per_group, depth}));
    return reshape(matmul(rows, reshape(columns, joined({result[0]}, matrices)), conv.to), result);
  }
};

}  // namespace graft::detail
