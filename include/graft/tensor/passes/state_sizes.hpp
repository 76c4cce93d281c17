// The pass `state-sizes`, which turns the ops' unproved constraints on sizes into run-time checks.
//
//   %y = broadcast %x : [n] to [m]   =>   require(n broadcasts to m)
//                                         %y = broadcast %x : [n] to [m]
#pragma once

#include <graft/tensor/prim.hpp>
#include <graft/tensor/shape_analysis.hpp>
#include <map>
#include <set>
#include <unordered_map>

namespace graft::detail {

/// Calls `visit` on each size in the result types and attributes of `op`.
inline void for_each_size(Operation op, FunctionRef<void(DimExpr)> visit) {
  for (const Value result : op.results()) {
    if (const auto* type = result.type().as<TensorType>()) std::ranges::for_each(type->dims, visit);
  }
  if (const auto* holder = op.interface<HoldsDims>()) {
    holder->map(op, [&](DimExpr dim) {
      visit(dim);
      return dim;
    });
  }
}

/// Checks that each symbol is bound before it is used, and that values keep their shapes through
/// control flow. Gives each constraint that is not proved one `prim.require`, as early in its block
/// as its symbols allow.
class RequireInserter {
 public:
  LogicalResult run(Block block, int depth = 0) {
    if (depth > max_depth)
      return block.parent_op().error("is nested more than ", max_depth, " deep");
    RequireInserter inner = *this;
    inner.bound_here_.clear();
    inner.last_of_segment_ = {Operation()};
    inner.bind(block.arguments());
    for (const Value argument : block.arguments()) {
      const auto* type = argument.type().as<TensorType>();
      for (std::int64_t i = 0; type != nullptr && i < type->rank(); ++i) {
        if (failed(inner.check_bound(block.parent_op(), type->dims[i]))) return failure();
      }
    }
    for (const Operation op : block.ops()) {
      if (failed(inner.visit(op, depth))) return failure();
    }
    return success();
  }

 private:
  static constexpr int max_depth = 200;

  LogicalResult visit(Operation op, int depth) {
    for (const Region region : op.regions()) {
      for (const Block block : region.blocks()) {
        if (failed((op.has(isolated) ? RequireInserter() : *this).run(block, depth + 1)))
          return failure();
      }
    }
    if (failed(check_flow(op))) return failure();
    const auto symbols = prim::symbols_defined_by(op);
    if (symbols || op.is<flow::If>() || op.is<flow::While>()) {
      last_of_segment_.push_back(op);
      bind(op.results());
      for (const DimExpr symbol : symbols.value_or(Dims())) {
        if (!bind(symbol)) return op.error("binds ", symbol, " a second time");
        from_data_.insert(symbol);
      }
    }
    LogicalResult bound = success();
    for_each_size(op, [&](DimExpr dim) {
      if (succeeded(bound)) bound = check_bound(op, dim);
    });
    if (failed(bound)) return failure();

    const auto require = op.as<prim::Require>();
    Constraints constraints = constraints_of(op);
    if (require) constraints.add(require->relation, require->lhs, require->rhs, require->what);
    if (op.interface<Fusible>() != nullptr || op.interface<Reduction>() != nullptr)
      add_overflow_checks(op, constraints);
    for (const Constraint& constraint : constraints) {
      if (constraint.overflowed()) return op.error("fails: ", constraint.explain());
      state(constraint, op);
    }
    if (require) op.erase();
    return success();
  }

  /// Adds the constraints that the sizes of `op` do not overflow. A fused op's result takes no
  /// memory, so no allocation would notice that it is too large.
  void add_overflow_checks(Operation op, Constraints& constraints) const {
    const Value result = op.result();
    if (ShapeAnalysis::tracks(result)) {
      for (const Constraint& assumed : ShapeAnalysis::of(op.program()).assumptions(result))
        constraints.push_back(assumed);
    }
    const TensorType& type = tensor_type(result);
    const auto has_same_shape = [&](Value x) {
      return x.type().is<TensorType>() && tensor_type(x).dims == type.dims;
    };
    if (type.is_static() || std::any_of(op.operands().begin(), op.operands().end(), has_same_shape))
      return;
    const auto is_from_data = [&](DimExpr symbol) { return from_data_.contains(symbol); };
    for (const DimExpr size : joined(type.dims.to_vector(), {type.element_count()})) {
      if (may_be_huge(size) || std::ranges::any_of(size.symbols(), is_from_data))
        constraints.add(Relation::at_most, size, max_extent, "a tensor has too many elements");
    }
  }

  bool bind(DimExpr symbol) {
    if (!bound_.insert(symbol).second) return false;
    bound_here_[symbol] = last_of_segment_.size() - 1;
    return true;
  }
  void bind(ValueRange values) {
    for (const Value value : values) {
      const auto* type = value.type().as<TensorType>();
      for (std::int64_t i = 0; type != nullptr && i < type->rank(); ++i) {
        if (type->dims[i].is_symbol()) bind(type->dims[i]);
      }
    }
  }

  LogicalResult check_bound(Operation op, DimExpr dim) const {
    for (const DimExpr symbol : dim.symbols()) {
      if (!bound_.contains(symbol))
        return op.error("uses the size ", symbol, ", which nothing has bound");
    }
    return success();
  }

  /// Inserts a `prim.require` for `constraint` as early as its symbols allow, unless one exists.
  void state(const Constraint& constraint, Operation source) {
    const auto [relation, lhs, rhs, what] = constraint;
    const bool swaps = relation == Relation::equal && rhs < lhs;
    if (!stated_.emplace(relation, swaps ? rhs : lhs, swaps ? lhs : rhs).second) return;
    std::size_t segment = 0;
    for (const DimExpr symbol : joined(lhs.symbols(), rhs.symbols())) {
      if (const auto found = bound_here_.find(symbol); found != bound_here_.end())
        segment = std::max(segment, found->second);
    }
    Operation& last = last_of_segment_[segment];
    Builder builder(last ? InsertionPoint::after(last) : InsertionPoint::at_start(source.block()),
                    source.location());
    last = builder.create(prim::Require{relation, lhs, rhs, what});
  }

  LogicalResult check_flow(Operation op) const {
    if (!op.is<flow::If>() && !op.is<flow::While>()) return success();
    const Block first = op.region(0).front();
    const Block second = op.region(1).front();
    const Value condition = op.is<flow::If>() ? op.operand(0) : first.back().operand(0);
    if (condition.type() != op.context().type(TensorType{ElementType::boolean, {}})) {
      return op.error("needs a tensor<i1> for a condition, not ", condition.type());
    }
    const bool loops = op.is<flow::While>();
    for (const ValueRange from :
         {loops ? op.operands() : first.back().operands(), second.back().operands()}) {
      for (const ValueRange to : {op.results(), first.arguments(), second.arguments()}) {
        if (!to.empty() && failed(check_edge(op, from, to))) return failure();
      }
    }
    return success();
  }

  /// Checks that the types of `to` are those of `from`, except where they bind new symbols.
  LogicalResult check_edge(Operation op, ValueRange from, ValueRange to) const {
    std::map<DimExpr, DimExpr> renamed;
    for (std::size_t i = 0; i < to.size(); ++i) {
      const auto* source = from[i].type().as<TensorType>();
      const auto* target = to[i].type().as<TensorType>();
      bool fits = source != nullptr && target != nullptr && source->element == target->element &&
                  source->rank() == target->rank();
      for (std::int64_t axis = 0; fits && axis < target->rank(); ++axis) {
        DimExpr dim = target->dims[axis];
        const auto is_old = [&](DimExpr symbol) { return bound_.contains(symbol); };
        if (dim.is_symbol() && !is_old(dim)) {
          dim = renamed.emplace(dim, source->dims[axis]).first->second;
        } else {
          fits = std::ranges::all_of(dim.symbols(), is_old);
        }
        fits = fits && dim == source->dims[axis];
      }
      if (!fits) return op.error("passes a ", from[i].type(), " as a ", to[i].type());
    }
    return success();
  }

  std::set<DimExpr> bound_;
  std::set<DimExpr> from_data_;  // The symbols that `prim.bind_dims` or `prim.draw` binds.
  std::set<std::tuple<Relation, DimExpr, DimExpr>> stated_;
  // The ops that bind symbols cut the block into segments. This holds each segment's last
  // `prim.require`, or else the op that starts the segment.
  std::vector<Operation> last_of_segment_;
  std::unordered_map<DimExpr, std::size_t> bound_here_;  // The segment that binds each symbol.
};

}  // namespace graft::detail
