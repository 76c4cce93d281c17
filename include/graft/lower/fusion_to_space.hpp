// Lowers the ops of a FusionOp to a Space, or to one Space for each shape of reduction in it.
//
//   %e = prim.exp %x          =>   space (i < m) reduce (r < n) {
//   %s = prim.reduce %e ...          out[i] = reduce<sum>(exp(in[i * n + r]))
//                                  }
#pragma once

#include <graft/fusion/kernel_shape.hpp>
#include <graft/fusion/ops.hpp>
#include <graft/lower/draft.hpp>

namespace graft::detail {

class SpaceWriter {
 public:
  /// The most ops in a fusion. Lowering recurses on each op, so this bounds the stack depth.
  static constexpr std::size_t most_ops = 1024;

  SpaceWriter(Op<FusionOp> fusion, KernelDraft& draft)
      : fusion_(fusion),
        body_(fusion->body.front()),
        draft_(draft),
        formulas_(draft.formulas),
        shapes_(formulas_) {}

  /// Appends the Spaces to the draft. `results` are distinct values from inside the fusion, and
  /// each becomes an output.
  LogicalResult write(const std::vector<Value>& results) {
    // A value's leader is a reduction that it depends on, and decides which Space computes it.
    SideTable<Value, Operation> leaders;
    std::size_t count = 0;
    for (const Operation op : body_.ops()) {
      if (op.num_results() != 1) continue;
      numbers_[op.result()] = count++;
      Operation leader;
      for (const Value operand : op.operands()) {
        if (const Operation* found = leaders.find(operand); found != nullptr && *found)
          leader = *found;
      }
      leaders[op.result()] = op.interface<Reduction>() != nullptr ? op : leader;
    }
    if (count > most_ops) return fusion_.error("holds more than ", most_ops, " ops");
    for (const Value result : results) {
      if (leaders[result]) part_of(shapes_.of(leaders[result]));
    }
    if (parts_.empty()) part_of(shapes_.of(results.front().defining_op()));

    for (const Value result : results) {
      if (failed(write(result, leaders[result]))) return failure();
    }
    if (misplaced_)
      return misplaced_.error("is not needed row by row, so it cannot be in this kernel");
    for (Part& part : parts_) {
      if (!part.space.stores.empty()) draft_.func().body.emplace_back(std::move(part.space));
    }
    return success();
  }

 private:
  struct Part {
    KernelShape shape;
    loop::Space space{};
  };

  Part& part_of(const KernelShape& shape) {
    if (const auto known = std::ranges::find(parts_, shape, &Part::shape); known != parts_.end())
      return *known;
    Part& part = parts_.emplace_back(Part{shape});
    if (shape.row.kind() == loop::Kind::variable) part.space.parallel = {shape.row};
    if (shape.column.kind() == loop::Kind::variable) part.space.reduced = {shape.column};
    return part;
  }

  LogicalResult write(Value result, Operation leader) {
    const loop::Expr buffer = draft_.output(result);
    if (buffer.extent().as_integer() == 0) return success();
    const auto part = std::ranges::find_if(parts_, [&](const Part& p) {
      return (!leader || p.shape == shapes_.of(leader)) && p.shape.position_for(buffer.extent());
    });
    if (part == parts_.end())
      return fusion_.error("gives ", result.type(),
                           ", which is neither one element a row nor one a point");
    if (std::exchange(shape_, part->shape) != part->shape) elements_.clear();
    const loop::Expr position = shape_.position_for(buffer.extent());
    const loop::Exprs at = loop::detail::delinearize(position, formulas_.extents(result));
    part->space.stores.push_back(
        {buffer, position, element(result, at, formulas_.always()), formulas_.always()});
    return success();
  }

  loop::Expr element(Value value, const loop::Exprs& at, loop::Expr guard) {
    if (guard.as_integer() == 0 || tensor_type(value).element_count() == 0) {
      return loop::constant_bits(formulas_.pool(), {tensor_type(value).element}, 0);
    }
    const Operation op = value.defining_op();
    if (!op || op.block() != body_) return load(value, at, guard);

    const loop::Expr key = Formulas::placeholder(numbers_[value], value, at, guard);
    if (const auto known = elements_.find(key); known != elements_.end()) return known->second;
    const auto fetch = [this](Value operand, const loop::Exprs& from, loop::Expr when) {
      return element(operand, from, when);
    };
    const loop::Expr result = op.interface<Reduction>() != nullptr
                                  ? total(op, at)
                                  : formulas_.element(op, at, guard, fetch);
    elements_[key] = result;
    return result;
  }

  /// Loads an element of an input. A load from a small tensor drops its guard if it is provably in
  /// bounds, so that points can share it.
  loop::Expr load(Value value, const loop::Exprs& at, loop::Expr guard) {
    using loop::detail::estimate, loop::detail::to_poly;
    const loop::Expr buffer = draft_.input(value);
    const loop::Expr position = formulas_.position(value, at);
    const bool is_free =
        guard.as_integer() != 1 && buffer.extent().as_integer() &&
        16 * estimate(buffer.extent()) <= estimate(shape_.rows * shape_.row_length) &&
        loop::detail::lies_below(to_poly(position), to_poly(buffer.extent()));
    return loop::load(buffer, position, is_free ? formulas_.always() : guard);
  }

  /// Returns the result of the reduction `op` for the current row.
  loop::Expr total(Operation op, const loop::Exprs& at) {
    if (shapes_.of(op) != shape_ || !is_this_row(formulas_.position(op.result(), at)))
      misplaced_ = op;
    const Reduced reduced = op.interface<Reduction>()->reduction(op);
    const loop::Expr x =
        element(reduced.input, shapes_.input_point(op, shape_), formulas_.always());
    if (!gives_position(reduced.kind)) return loop::reduce(reduced.kind, x);

    // Argmax and argmin give the first position of the extreme. A NaN counts as the extreme.
    loop::Pool& pool = formulas_.pool();
    const loop::Expr extreme =
        loop::reduce(reduced.kind == ReduceKind::argmax ? ReduceKind::max : ReduceKind::min, x);
    loop::Expr holds = loop::equal(x, extreme);
    if (is_float(x.type().element))
      holds = loop::apply(ScalarOp::bit_or, {holds, loop::apply(ScalarOp::ne, {x, x})});
    const bool is_short =
        loop::detail::range_of(shape_.row_length).high < std::numeric_limits<std::int32_t>::max();
    const loop::Type place{is_short ? ElementType::i32 : ElementType::i64};
    const loop::Expr nowhere = loop::identity(pool, ReduceKind::min, place);
    const loop::Expr first = loop::reduce(
        ReduceKind::min, loop::select(holds, loop::cast(shape_.column, place), nowhere));
    return loop::cast(
        loop::select(loop::equal(first, nowhere), loop::constant(pool, place, 0), first),
        {ElementType::i64});
  }

  /// Whether `position` is the current row. Fusion has proved this, but the simplifier may have
  /// reached another form by another route. So differing forms are only compared at sample points,
  /// to catch a hand-written FusionOp.
  bool is_this_row(loop::Expr position) const {
    if (position == shape_.row) return true;
    bool depends_on_data = false;
    loop::detail::ExprSet seen;
    loop::detail::visit_once(position, seen, [&](loop::Expr e) {
      depends_on_data |= e.kind() == loop::Kind::checked || e.is(ScalarOp::cast);
    });
    for (std::int64_t trial = 1; trial <= 32 && !depends_on_data; ++trial) {
      const auto value_of = [trial](loop::Expr v) {
        if (v.role() == loop::Role::size) return loop::detail::estimate(v);
        const std::int64_t scattered =
            trial * (7919 + static_cast<std::int64_t>(v.bits()) * 104729);
        return scattered % std::max<std::int64_t>(loop::detail::estimate(v.extent()), 1);
      };
      if (loop::detail::evaluate_index(position, value_of) !=
          loop::detail::evaluate_index(shape_.row, value_of))
        return false;
    }
    return !depends_on_data;
  }

  Op<FusionOp> fusion_;
  Block body_;
  KernelDraft& draft_;
  Formulas& formulas_;
  KernelShapes shapes_;
  std::vector<Part> parts_;
  KernelShape shape_;  // The shape of the part that is being written.
  SideTable<Value, std::size_t> numbers_;
  loop::detail::ExprMap<loop::Expr> elements_;
  Operation misplaced_;
};

}  // namespace graft::detail
