// Lowers each matmul to a library call, or else to a reduction that fuses into a generated kernel.
//
//   prim.matmul %a, %b   =>   jit.matmul %a, %b {extents = ..., lhs_layout = ...}
//                        or   sum(broadcast(%a) * broadcast(%b))
#pragma once

#include <graft/lower/around_matmuls.hpp>
#include <graft/lower/matmul_layout.hpp>
#include <graft/rewrite.hpp>
#include <graft/target.hpp>
#include <graft/tensor/prim.hpp>

namespace graft::detail {

struct MatmulToLibraryCall : OpRewritePattern<prim::Matmul> {
  Target target;

  LogicalResult match_and_rewrite(Op<prim::Matmul> op, PatternRewriter& rewriter) const {
    const ElementType type = op->lhs.typed().element;
    if (!has_matmul_routine(target, type, op->rhs.typed().element, op->output.typed().element) ||
        (is_half(type) && !target.kind.has_half_matmul && prefers_reduction(op)))
      return rewriter.decline("no library multiplies ", type);
    if (!target.kind.packs_weights && widens_weights_for_few_rows(op))
      return rewriter.decline("a kernel can widen the weights as it reads them");
    // With a depth of 1 the matmul is elementwise, and better fused.
    if (op->lhs.typed().element_count() == 0 || op->rhs.typed().element_count() == 0 ||
        op->lhs.typed().dims.back() == 1) {
      return rewriter.decline("there is nothing to sum");
    }
    const MatmulLayouts layouts(op);
    if (failed(rewriter.replace(layouts.replaced(), layouts.call()))) return failure();
    return layouts.replaced() == op ? success() : rewriter.erase(op);
  }
};

/// Rewrites a matmul as a sum of broadcast products, which fuses like any other reduction.
struct MatmulToReduction : OpRewritePattern<prim::Matmul> {
  LogicalResult match_and_rewrite(Op<prim::Matmul> op, PatternRewriter& rewriter) const {
    const ElementType type = op->output.typed().element;
    const std::int64_t rank = op->output.typed().rank();
    Dims space = op->lhs.typed().dims.to_vector();  // [batch..., M, K, N]
    space.push_back(op->rhs.typed().dims.back());
    const ElementType wide = is_half(type) ? ElementType::f32 : type;
    const auto cast = [&](Value x, ElementType to) {
      return tensor_type(x).element != to ? rewriter.create(prim::Cast{.input = x, .to = to}) : x;
    };
    const auto spread = [&](Value x, std::int64_t along) -> Value {
      return rewriter.create(prim::Broadcast{
          .input = cast(x, wide), .axes = other_axes({&along, 1}, rank + 1), .shape = space});
    };
    const Value products =
        rewriter.create(prim::Mul{spread(op->lhs, rank), spread(op->rhs, rank - 2)});
    const Value sums = rewriter.create(
        prim::Reduce{.input = products, .kind = ReduceKind::sum, .axes = {rank - 1}});
    return rewriter.replace(op, cast(sums, type));
  }
};

}  // namespace graft::detail
