// Decides who does each matmul and convolution: a library, or a generated kernel.
#pragma once

#include <graft/lower/matmul_layout.hpp>
#include <graft/rewrite.hpp>
#include <graft/target.hpp>
#include <graft/tensor/passes/decompose.hpp>
#include <graft/tensor/prim.hpp>

namespace graft {

/// A `prim.conv` that is left after this is a library call.
struct ExpandConvWithoutLibrary : OpRewritePattern<prim::Conv> {
  Target target;

  LogicalResult match_and_rewrite(Op<prim::Conv> op, PatternRewriter& rewriter) const {
    const TensorType& filter = op->filter.typed();
    bool suits =
        target.has_conv_library && filter.element == ElementType::f32 && filter.rank() <= 5;
    for (std::size_t i = 0; suits && i < op->low.size(); ++i) {
      // No window may lie wholly in the padding.
      suits =
          std::max(op->low[i], op->high[i]) <= (filter.dims[i + 2].value() - 1) * op->dilations[i];
    }
    return suits ? rewriter.decline("the library does it")
                 : ExpandConv().match_and_rewrite(op, rewriter);
  }
};

struct MatmulToLibraryCall : OpRewritePattern<prim::Matmul> {
  Target target;

  LogicalResult match_and_rewrite(Op<prim::Matmul> op, PatternRewriter& rewriter) const {
    const ElementType type = op->output.typed().element;
    if (!target.has_matmul_library ||
        !(target.kind == Target::Kind::cuda ? is_float(type) : type == ElementType::f32)) {
      return rewriter.decline("no library multiplies ", type);
    }
    // With a depth of 1 it is elementwise, and better fused.
    if (op->lhs.typed().element_count() == 0 || op->rhs.typed().element_count() == 0 ||
        op->lhs.typed().dims.back() == 1) {
      return rewriter.decline("there is nothing to sum");
    }
    const detail::MatmulLayouts layouts(op);
    if (failed(rewriter.replace(layouts.replaced(), layouts.call()))) return failure();
    return layouts.replaced() == op ? success() : rewriter.erase(op);
  }
};

/// A sum of products, which fuses like any other.
struct MatmulToReduction : OpRewritePattern<prim::Matmul> {
  LogicalResult match_and_rewrite(Op<prim::Matmul> op, PatternRewriter& rewriter) const {
    const ElementType type = op->output.typed().element;
    const std::int64_t rank = op->output.typed().rank();
    Dims space = op->lhs.typed().dims.to_vector();  // [batch..., M, K, N]
    space.push_back(op->rhs.typed().dims.back());
    const auto cast = [&](Value x, ElementType to) {
      return is_half(type) ? rewriter.create(prim::Cast{.input = x, .to = to}) : x;
    };
    const auto spread = [&](Value x, std::int64_t along) -> Value {
      return rewriter.create(prim::Broadcast{.input = cast(x, ElementType::f32),
                                             .axes = other_axes({&along, 1}, rank + 1),
                                             .shape = space});
    };
    const Value products =
        rewriter.create(prim::Mul{spread(op->lhs, rank), spread(op->rhs, rank - 2)});
    const Value sums = rewriter.create(
        prim::Reduce{.input = products, .kind = ReduceKind::sum, .axes = {rank - 1}});
    return rewriter.replace(op, cast(sums, type));
  }
};

}  // namespace graft
