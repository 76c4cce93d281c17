// Edits of `scf` ops that their patterns and their lowering share.
#pragma once

#include <graft/dialect/scf.hpp>
#include <graft/ir/unreachable.hpp>

namespace graft::scf::detail {

/// One flag for each result of an op, or for each of its loop-carried values.
using Mask = std::vector<bool>;

/// Returns the values whose flags in `dropped` are not set.
inline std::vector<Value> kept(ValueRange values, const Mask& dropped) {
  std::vector<Value> rest;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!dropped[i]) rest.push_back(values[i]);
  }
  return rest;
}

inline bool has_any(const Mask& mask) { return std::ranges::count(mask, true) != 0; }

/// Whether `value`, which a region of `op` uses directly, is defined outside `op`.
inline bool is_from_outside(Operation op, Value value) { return value.block().parent_op() != op; }

/// Whether a result may be used inside the op or before it, which only a graph region allows.
/// Moving values across the op could then make a value its own definition.
inline bool may_be_on_cycle(Operation op) {
  if (!graft::detail::is_graph(op.block().region())) return false;
  return std::ranges::any_of(op.results(), [&](Value result) {
    return std::ranges::any_of(result.uses(), [&](Use use) {
      return use.user().block() != op.block() || !op.is_before(use.user());
    });
  });
}
inline constexpr std::string_view on_cycle = "it may use its own results";

/// Whether the region is empty, or has only its terminator.
inline bool does_nothing(Region region) { return region.empty() || !region.front().front().next(); }

/// Moves the region's ops in front of `before`, and erases its terminator. Returns the terminator's
/// operands.
inline std::vector<Value> inline_region(Region region, Operation before,
                                        ValueRange arguments = {}) {
  if (region.empty()) return {};
  const Operation last = region.front().back();
  region.front().inline_at(InsertionPoint::before(before), arguments);
  std::vector<Value> values = last.operands().to_vector();
  last.erase();
  return values;
}

/// Replaces `old` by `fresh`, which lacks the results flagged in `dropped`. It keeps the extra
/// attributes of `old`.
inline void replace_op(Operation old, Operation fresh, const Mask& dropped) {
  graft::detail::side_of(fresh.impl()).extras = graft::detail::side_of(old.impl()).extras;
  const std::vector<Value> results = kept(old.results(), dropped);
  for (std::size_t i = 0; i < results.size(); ++i)
    results[i].replace_all_uses_with(fresh.result(i));
  old.erase();
}

/// Calls `visit` on the first 256 ops inside a region. The limit keeps the time linear in deep
/// nests.
inline void visit_first_ops(Region region, FunctionRef<void(Operation)> visit) {
  int left = 256;
  for (const Block block : region.blocks()) {
    for (const Operation outer : block.ops()) {
      const WalkResult result = outer.walk_preorder([&](Operation op) {
        visit(op);
        return --left == 0 ? WalkResult::interrupt : WalkResult::advance;
      });
      if (result == WalkResult::interrupt) return;
    }
  }
}

/// Replaces the uses of `condition` near the start of the region by the constant `truth`. Returns
/// whether there were any.
inline bool assume_inside(Region region, Value condition, bool truth) {
  if (integer_value(condition)) return false;
  Value constant;
  visit_first_ops(region, [&](Operation op) {
    for (std::size_t i = 0; i < op.num_operands(); ++i) {
      if (op.operand(i) != condition) continue;
      Builder builder = Builder::before(region.parent_op());
      if (!constant)
        constant = builder.create(arith::Constant::of(condition.type(), truth ? 1 : 0));
      op.set_operand(i, constant);
    }
  });
  return static_cast<bool>(constant);
}

}  // namespace graft::scf::detail
