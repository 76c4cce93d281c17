// Decides who does each matmul: a library, or a generated kernel.
#pragma once

#include <graft/lower/matmul_layout.hpp>
#include <graft/rewrite.hpp>
#include <graft/target.hpp>
#include <graft/tensor/prim.hpp>

namespace graft::detail {

struct MatmulToLibraryCall : OpRewritePattern<prim::Matmul> {
  Target target;

  LogicalResult match_and_rewrite(Op<prim::Matmul> op, PatternRewriter& rewriter) const {
    const ElementType type = op->lhs.typed().element;
    if (!is_float(type) ||
        !(is_half(type) ? target.kind.has_half_matmul : target.kind.has_matmul)) {
      return rewriter.decline("no library multiplies ", type);
    }
    // With a depth of 1 it is elementwise, and better fused.
    if (op->lhs.typed().element_count() == 0 || op->rhs.typed().element_count() == 0 ||
        op->lhs.typed().dims.back() == 1) {
      return rewriter.decline("there is nothing to sum");
    }
    const MatmulLayouts layouts(op);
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
      const bool converts =
          is_float(type) && type != ElementType::f64 && tensor_type(x).element != to;
      return converts ? rewriter.create(prim::Cast{.input = x, .to = to}) : x;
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

}  // namespace graft::detail
