// The patterns that apply a type conversion to signatures, returns, calls and branch operands.
//
//   func @g(%x: !my.int) -> !my.int    =>   func @g(%x: i64) -> i64
#pragma once

#include <graft/dialect/func.hpp>
#include <graft/rewrite.hpp>

namespace graft::func {
namespace detail {

struct ConvertSignature : OpRewritePattern<Func> {
  LogicalResult match_and_rewrite(Op<Func> op, PatternRewriter& rewriter) const {
    rewriter.convert_arguments(op->body);
    return rewriter.update(op, &Func::function_type, rewriter.converted(op->function_type));
  }
};

struct ConvertReturn : OpRewritePattern<Return> {
  LogicalResult match_and_rewrite(Op<Return> op, PatternRewriter& rewriter) const {
    op.set_operands(rewriter.expanded(op.operands()));
    return success();
  }
};

struct ConvertCall : OpRewritePattern<Call> {
  LogicalResult match_and_rewrite(Op<Call> op, PatternRewriter& rewriter) const {
    const std::vector<Value> arguments = rewriter.expanded(op.operands());
    const std::vector<Type> types = rewriter.expanded(op.results().types());
    if (arguments == op.operands().to_vector() && types == op.results().types())
      return rewriter.decline("no type changes");
    return rewriter.replace_expanded(op,
                                     rewriter.create(Call{op->callee, arguments, types}).results());
  }
};

struct ConvertBranch : TraitRewritePattern<branch_like> {
  LogicalResult match_and_rewrite(Operation op, PatternRewriter& rewriter) const {
    op.edit_successors([&](std::size_t, Block&, std::vector<Value>& operands) {
      operands = rewriter.expanded(operands);
    });
    return success();
  }
};

}  // namespace detail

/// Add these patterns to a conversion whose `TypeConverter` changes the types of functions'
/// arguments or results.
inline constexpr auto type_conversion =
    patterns(detail::ConvertSignature{}, detail::ConvertReturn{}, detail::ConvertCall{},
             detail::ConvertBranch{});

}  // namespace graft::func
