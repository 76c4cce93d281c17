// Edits of `scf` ops that their patterns and their lowering share.
#pragma once

#include <graft/dialect/scf.hpp>
#include <graft/ir/unreachable.hpp>

namespace graft::scf::detail {

/// A choice among the results of an op, or among the values that it carries.
using Mask = std::vector<bool>;

inline std::vector<Value> kept(ValueRange values, const Mask& goes) {
  std::vector<Value> rest;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!goes[i]) rest.push_back(values[i]);
  }
  return rest;
}

inline bool has_any(const Mask& mask) { return std::ranges::count(mask, true) != 0; }

/// For a value that a region of `op` uses.
inline bool is_from_outside(Operation op, Value value) { return value.block().parent_op() != op; }

/// Whether a result may be used inside the op or before it, as only a graph region allows. Moving
/// values across the op could then make one its own definition.
inline bool may_be_on_cycle(Operation op) {
  if (!graft::detail::is_graph(op.block().region())) return false;
  return std::ranges::any_of(op.results(), [&](Value result) {
    return std::ranges::any_of(result.uses(), [&](Use use) {
      return use.user().block() != op.block() || !op.is_before(use.user());
    });
  });
}
inline constexpr std::string_view on_cycle = "it may use its own results";

/// Whether it has no op but its terminator.
inline bool does_nothing(Region region) { return region.empty() || !region.front().front().next(); }

/// Moves the region's ops before `before`, and gives its terminator's operands.
inline std::vector<Value> inline_region(Region region, Operation before,
                                        ValueRange arguments = {}) {
  if (region.empty()) return {};
  const Operation last = region.front().back();
  region.front().inline_at(InsertionPoint::before(before), arguments);
  std::vector<Value> values = last.operands().to_vector();
  last.erase();
  return values;
}

/// `fresh` takes the extra attributes of `old`, and stands for those of its results that do not go.
inline void replace_op(Operation old, Operation fresh, const Mask& goes) {
  graft::detail::side_of(fresh.impl()).extras = graft::detail::side_of(old.impl()).extras;
  const std::vector<Value> results = kept(old.results(), goes);
  for (std::size_t i = 0; i < results.size(); ++i)
    results[i].replace_all_uses_with(fresh.result(i));
  old.erase();
}

/// Calls `visit` on the first ops inside a region. The limit keeps deep nests linear.
inline void visit_near_ops(Region region, FunctionRef<void(Operation)> visit) {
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

/// Inside the region, `condition` is known to be `truth`. Gives whether that changed anything.
inline bool assume_inside(Region region, Value condition, bool truth) {
  if (integer_value(condition)) return false;
  Value constant;
  visit_near_ops(region, [&](Operation op) {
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
