// For a conversion that changes types: the patterns that convert signatures, returns and calls.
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
    for (std::size_t i = 0; i < op.num_operands(); ++i)
      op.set_operand(i, rewriter.converted(op.operand(i)));
    return success();
  }
};

struct ConvertCall : OpRewritePattern<Call> {
  LogicalResult match_and_rewrite(Op<Call> op, PatternRewriter& rewriter) const {
    std::vector<Value> arguments = op.operands().to_vector();
    std::vector<Type> types = op.results().types();
    for (Value& argument : arguments) argument = rewriter.converted(argument);
    for (Type& type : types) type = rewriter.converted(type);
    if (arguments == op.operands().to_vector() && types == op.results().types())
      return rewriter.decline("no type changes");
    return rewriter.replace(op, Call{op->callee, arguments, types});
  }
};

}  // namespace detail

/// Add these to the patterns of a conversion whose TypeConverter changes types that functions take
/// or give.
inline constexpr auto type_conversion =
    patterns(detail::ConvertSignature{}, detail::ConvertReturn{}, detail::ConvertCall{});

}  // namespace graft::func
