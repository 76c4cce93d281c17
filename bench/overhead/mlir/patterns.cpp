// Unlike Graft's rules these try one order of the operands only, which is all the workload needs.
#include "dialect.hpp"

namespace mlir::peephole {
namespace {

Value make_constant(PatternRewriter& rewriter, Operation* at, std::int64_t value) {
  const Type type = at->getResult(0).getType();
  return ConstOp::create(rewriter, at->getLoc(), type, rewriter.getIntegerAttr(type, value));
}

template <class T, std::int64_t identity>
LogicalResult drop_identity(T op, PatternRewriter& rewriter) {
  if (constant_of(op.getRhs()) != identity) return failure();
  rewriter.replaceOp(op, op.getLhs());
  return success();
}

LogicalResult double_negation(NegOp op, PatternRewriter& rewriter) {
  auto inner = op.getInput().getDefiningOp<NegOp>();
  if (!inner) return failure();
  rewriter.replaceOp(op, inner.getInput());
  return success();
}

LogicalResult sub_self(SubOp op, PatternRewriter& rewriter) {
  if (op.getLhs() != op.getRhs()) return failure();
  rewriter.replaceOp(op, make_constant(rewriter, op, 0));
  return success();
}

LogicalResult mul_two(MulOp op, PatternRewriter& rewriter) {
  if (constant_of(op.getRhs()) != 2) return failure();
  rewriter.replaceOpWithNewOp<ShlOp>(op, op.getType(), op.getLhs(), make_constant(rewriter, op, 1));
  return success();
}

LogicalResult add_constants(AddOp op, PatternRewriter& rewriter) {
  const auto a = constant_of(op.getLhs());
  const auto b = a ? constant_of(op.getRhs()) : std::nullopt;
  if (!b) return failure();
  rewriter.replaceOp(op, make_constant(rewriter, op, static_cast<std::uint64_t>(*a) + *b));
  return success();
}

}  // namespace

void populate_patterns(RewritePatternSet& patterns) {
  patterns.add(drop_identity<AddOp, 0>).add(drop_identity<MulOp, 1>).add(double_negation);
  patterns.add(sub_self).add(mul_two).add(add_constants);
}

}  // namespace mlir::peephole
