// Outlines each kernel: writes its loop function, not yet scheduled, as a `kernel.func`, and puts a
// JitKernelOp in place of its ops.
//
//   %y = fusion.kernel { prim.exp %x ... }   =>   %y = jit.kernel %x {kernel = "fused_exp_0"}
//                                                 kernel.func @fused_exp_0 { space ... }
#pragma once

#include <graft/lower/fusion_to_space.hpp>
#include <graft/lower/gpu_lines.hpp>
#include <graft/lower/kernel_table.hpp>
#include <graft/lower/row_tasks.hpp>
#include <graft/lower/serial.hpp>

namespace graft::detail {

struct LowerFusion : OpRewritePattern<FusionOp> {
  KernelTable* kernels;
  Target target;
  bool strict_math = false;

  LogicalResult match_and_rewrite(Op<FusionOp> op, PatternRewriter& rewriter) const {
    // A value that is yielded twice is computed once. One defined outside the fusion is forwarded.
    const Block body = op->body.front();
    std::vector<Value> results = body.back().operands().to_vector();
    std::vector<Value> computed;
    for (const Value value : results) {
      if (value.block() == body && std::ranges::count(computed, value) == 0)
        computed.push_back(value);
    }
    if (computed.empty()) return rewriter.replace(op, results);

    KernelDraft draft;
    if (failed(SpaceWriter(op, draft).write(computed)))
      return rewriter.fail(op, "cannot be lowered");
    draft.func().strict_math = strict_math;
    if (target.kind.runs_tiles) match_product_rows(draft, op.results());
    const Op<JitKernelOp> launch =
        create_launch(std::array<Operation, 1>{op}, draft, *kernels, rewriter);
    for (Value& value : results) {
      if (value.block() == body)
        value = launch.result(std::ranges::find(computed, value) - computed.begin());
    }
    return rewriter.replace(op, results);
  }
};

/// Outlines an op of type T, one of the `SerialOps`, as a kernel of its own.
template <class T>
struct LowerSerial : OpRewritePattern<T> {
  KernelTable* kernels;
  Target target;

  LogicalResult match_and_rewrite(Op<T> op, PatternRewriter& rewriter) const {
    KernelDraft draft;
    write(*op, draft);
    return rewriter.replace(
        op, create_launch(std::array<Operation, 1>{op}, draft, *kernels, rewriter).result(0));
  }

 private:
  void write(const T& op, KernelDraft& draft) const {
    if constexpr (!std::same_as<T, AppendOp>) {
      if (target.kind.has_warps) return loop::detail::write_gpu_kernel(op, draft, target);
    }
    loop::detail::write_kernel(op, draft, target);
  }
};

/// Replaces a reshaping view that grouping left outside any kernel by a `jit.alias`.
struct ViewToAlias : InterfaceRewritePattern<Fusible> {
  LogicalResult match_and_rewrite(Operation op, PatternRewriter& rewriter) const {
    if (op.parent_op().interface<Transparent>() != nullptr)
      return rewriter.decline("it is part of a kernel");
    Formulas formulas;
    if (op.num_operands() != 1 || !character_of(formulas, op).is_alias)
      return rewriter.decline("it moves or changes elements");
    return rewriter.replace(op, AliasOp{.input = op.operand(0), .output = op.result().type()});
  }
};

template <class... Serial>
PatternSet outlining_patterns(KernelTable& kernels, const Target& target, bool strict_math,
                              Dialect<Serial...>) {
  return patterns(LowerFusion{{}, &kernels, target, strict_math},
                  LowerSerial<Serial>{{}, &kernels, target}..., ViewToAlias{});
}

inline LogicalResult outline_kernels(Operation root, const Target& target, bool strict_math,
                                     const RewriteOptions& options) {
  KernelTable kernels(root.program().body());
  return apply_greedily(root,
                        outlining_patterns(kernels, target, strict_math, loop::detail::SerialOps{}),
                        {.fold = false}, options);
}

}  // namespace graft::detail
