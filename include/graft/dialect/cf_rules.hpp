// The canonicalization of `cf`. Simplifications that apply to the branches of any dialect are in
// transform/clean_up_cfg.hpp.
//
//   cond_br (xori %c, true), ^a, ^b    =>   cond_br %c, ^b, ^a
//   cond_br %c, ^a(%x), ^a(%y)         =>   br ^a(select %c, %x, %y)
#pragma once

#include <graft/dialect/arith.hpp>
#include <graft/dialect/cf.hpp>
#include <graft/dialect/ub.hpp>
#include <graft/rewrite.hpp>
#include <unordered_set>

namespace graft::cf {

/// Returns `x` if `condition` is `xor x, true`, or else null.
inline Value negated_in(Value condition) {
  const Operation op = condition.defining_op<arith::XOrI>();
  if (op && integer_value(op.operand(1)) == -1) return op.operand(0);
  return op && integer_value(op.operand(0)) == -1 ? op.operand(1) : Value();
}

namespace detail {

inline bool is_undefined(Block block) { return block.front().is<ub::Unreachable>(); }

/// Drops an edge to `ub.unreachable`, absorbs a negated condition, or turns the branch into a
/// select.
struct SimplifyCondBr : OpRewritePattern<CondBr> {
  LogicalResult match_and_rewrite(Op<CondBr> op, PatternRewriter& rewriter) const {
    const CondBr branch = *op;
    if (is_undefined(branch.on_true)) return rewriter.replace(op, Br{branch.on_false});
    if (is_undefined(branch.on_false)) return rewriter.replace(op, Br{branch.on_true});
    if (const Value plain = negated_in(branch.condition); plain && !branch.branch_weights)
      return rewriter.replace(op, CondBr{plain, branch.on_false, branch.on_true});

    // If both edges go to one block and differ in just one operand, a select replaces the branch.
    std::vector<Value> passed = branch.on_true.operands.to_vector();
    std::vector<std::size_t> differing;
    for (std::size_t i = 0; branch.on_true == branch.on_false && i < passed.size(); ++i) {
      if (passed[i] != branch.on_false.operands[i]) differing.push_back(i);
    }
    if (differing.size() != 1) return rewriter.decline("both ways are needed");
    const std::size_t i = differing[0];
    passed[i] =
        rewriter.create(arith::Select{branch.condition, passed[i], branch.on_false.operands[i]});
    return rewriter.replace(op, Br{{branch.on_true, passed}});
  }
};

/// Drops the cases of a switch that cannot be taken, equal the default, or lead to
/// `ub.unreachable`.
struct DropNeedlessCases : OpRewritePattern<Switch> {
  LogicalResult match_and_rewrite(Op<Switch> op, PatternRewriter& rewriter) const {
    const Switch branch = *op;
    const Array<std::int64_t> all = branch.values();
    std::vector<Successor> cases;
    std::vector<std::int64_t> values;
    std::unordered_set<std::int64_t> seen;
    // If this block is reached only as the default of a switch on the same flag, that switch's
    // cases cannot occur here.
    const Edge edge = op.block().only_incoming();
    const Op<Switch> earlier =
        edge && edge.index() == 0 ? edge.branch().as<Switch>() : Op<Switch>();
    if (earlier && earlier != op && earlier->flag == branch.flag) {
      for (const std::int64_t value : earlier->values()) seen.insert(value);
    }
    for (std::size_t i = 0; i < all.size(); ++i) {
      const Successor target = branch.case_[i];
      const bool is_default = target == branch.default_ &&
                              std::ranges::equal(target.operands, branch.default_.operands);
      if (!seen.insert(all[i]).second || is_default || is_undefined(target)) continue;
      cases.push_back(target);
      values.push_back(all[i]);
    }
    if (cases.size() == all.size()) return rewriter.decline("each case is needed");
    if (cases.empty()) return rewriter.replace(op, Br{branch.default_});
    return rewriter.replace(
        op, Switch{branch.flag, branch.default_, cases, CaseValues{values, branch.flag.type()}});
  }
};

struct DropTrueAssert : OpRewritePattern<Assert> {
  LogicalResult match_and_rewrite(Op<Assert> op, PatternRewriter& rewriter) const {
    return integer_value(op->arg).value_or(0) != 0 ? rewriter.erase(op)
                                                   : rewriter.decline("it may fail");
  }
};

}  // namespace detail

/// All the simplifications of `cf`, for `Canonicalize`.
inline constexpr auto canonicalization =
    patterns(detail::SimplifyCondBr{}, detail::DropNeedlessCases{}, detail::DropTrueAssert{});

}  // namespace graft::cf
