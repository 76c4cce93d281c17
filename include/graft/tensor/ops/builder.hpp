// The tensors and the builder of `graft::ops`; see tensor/ops.hpp.
#pragma once

#include <graft/tensor/prim.hpp>
#include <graft/tensor/shape_analysis.hpp>
#include <stdexcept>

namespace graft::ops {

/// Thrown by `graft::ops` on operands that make no sense. Whoever calls a decomposition or an
/// importer catches it, and reports it with the op or the node.
class BuildError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Throws a BuildError.
[[noreturn, gnu::noinline, gnu::cold]] inline void fail(const std::string& message) {
  throw BuildError(message);
}

/// `axis` in [0, rank); a negative one counts from the end.
inline std::int64_t checked_axis(std::int64_t axis, std::int64_t rank) {
  if (axis < -rank || axis >= rank)
    fail(detail::concat("there is no axis ", axis, " in a tensor of rank ", rank));
  return axis < 0 ? axis + rank : axis;
}

/// Each by `checked_axis`, ascending. One that is there twice is an error.
inline Ints sorted_axes(Ints axes, std::int64_t rank) {
  for (std::int64_t& axis : axes) axis = checked_axis(axis, rank);
  std::ranges::sort(axes);
  if (std::ranges::adjacent_find(axes) != axes.end()) fail("an axis is named twice");
  return axes;
}

/// A tensor value, and the builder with which more is made of it.
class Expr : public Value {
 public:
  Expr(Builder& builder, Value value) : Value(value), builder_(&builder) {}

  Builder& builder() const { return *builder_; }
  ElementType element() const { return tensor_type(*this).element; }
  std::int64_t rank() const { return tensor_type(*this).rank(); }
  std::int64_t axis(std::int64_t axis) const { return checked_axis(axis, rank()); }
  DimExpr dim(std::int64_t axis) const { return tensor_type(*this).dims[this->axis(axis)]; }
  Dims dims() const { return tensor_type(*this).dims.to_vector(); }
  /// Those of the axes [first, last).
  Dims dims(std::int64_t first, std::int64_t last) const {
    if (first < 0 || last > rank()) fail(detail::concat("the rank of ", type(), " is too low"));
    return detail::pick(tensor_type(*this).dims, axis_range(first, last));
  }
  /// `value` as a tensor of rank 0 and of this element type.
  Expr like(double value) const;

 private:
  Builder* builder_;
};

/// A list of tensors; one converts to it.
class Exprs : public std::vector<Expr> {
 public:
  using std::vector<Expr>::vector;
  Exprs(Expr only) : std::vector<Expr>{only} {}
  std::vector<Value> values() const { return {begin(), end()}; }
};

/// Creates `prim` ops. It must outlive its Exprs, which refer to it.
class Builder {
 public:
  /// It creates ops where `ir` does.
  explicit Builder(graft::Builder ir)
      : ir_(ir), shapes_(&ShapeAnalysis::of(ir.insertion_point().block.parent_op().program())) {}
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;

  graft::Builder& ir() { return ir_; }
  ShapeAnalysis& shapes() const { return *shapes_; }

  Expr operator()(Value value) { return {*this, value}; }
  Exprs operator()(ValueRange values) {
    Exprs all;
    for (const Value value : values) all.emplace_back(*this, value);
    return all;
  }

  /// Creates any op.
  template <DeclaredOp T>
  Op<T> create_op(const T& fields) {
    DiagnosticCapture errors(ir_.context());
    const Op<T> op = ir_.create(fields);
    if (!op) fail_with(errors);
    return op;
  }
  /// Creates an op that has one result.
  template <DeclaredOp T>
  [[gnu::noinline]] Expr create(const T& fields) {
    return checked(create_op(fields).result());
  }

  /// Any op but `cast`, on operands of one shape.
  Expr create_elementwise(ScalarOp op, std::span<const Value> operands) {
    if (op == ScalarOp::cast || std::ssize(operands) != arity(op)) {
      fail(detail::concat("'", op, "' cannot be applied to ", operands.size(), " operands"));
    }
    return elementwise_creator(op, std::make_index_sequence<detail::scalar_op_names.size()>{})(
        *this, operands);
  }

  Expr splat(ElementType type, double value, const Dims& dims = {}) {
    return create(prim::Splat{.value = prim::Number::of(type, value), .shape = dims});
  }
  Expr iota(ElementType type, DimExpr size) {
    return create(prim::Iota{.type = type, .size = size});
  }

  /// Refers to the tensor's elements; a small one whose elements are all the same becomes a splat.
  Expr constant(const Tensor& tensor) {
    constexpr std::int64_t largest_splat = 4096;
    const Dims dims(tensor.shape().begin(), tensor.shape().end());
    if (std::ssize(dims) > max_rank) fail(detail::concat("its rank is above ", max_rank));
    bool uniform = tensor.size() <= largest_splat;
    for (std::int64_t i = 1; uniform && i < tensor.size(); ++i)
      uniform = tensor.bits(i) == tensor.bits(0);
    if (!uniform) return create(prim::Constant::of(ir_.context(), tensor));
    return create(prim::Splat{.value = {tensor.type(), tensor.size() == 0 ? 0 : tensor.bits(0)},
                              .shape = dims});
  }

  /// A size as a tensor of rank 0.
  Expr scalar(ElementType type, DimExpr size) {
    if (size.is_constant())
      return create(prim::Splat{.value = {type, from_integer(type, size.value())}});
    const Expr exact = create(
        prim::GenerateShape{.type = is_float(type) ? ElementType::i64 : type, .contents = {size}});
    return is_float(type) ? create(prim::Cast{.input = exact, .to = type}) : exact;
  }
  /// Sizes as a vector of i64.
  Expr sizes(const Dims& contents) {
    return create(prim::GenerateShape{
        .type = ElementType::i64, .contents = contents, .shape = {std::ssize(contents)}});
  }

  /// The elements of a small tensor of integers. Each that the analysis does not know becomes a
  /// symbol that is bound at run time; unless `may_be_negative`, a negative one then fails the run.
  Dims contents(Expr x, bool may_be_negative) {
    if (!ShapeAnalysis::tracks(x) || x.element() == ElementType::boolean) {
      fail(detail::concat("sizes must be a few integers in a tensor of constant shape, not ",
                          x.type()));
    }
    const ShapeAnalysis::Contents known = shapes_->contents(x);
    // An extent that does not fit i64 is an error in any case.
    Constraints not_wrapped;
    for (const auto& size : known) {
      if (size && (may_be_negative || x.element() != ElementType::i64))
        detail::add_fits(not_wrapped, *size, x.element());
    }
    require_all(not_wrapped);
    if (const auto all = shapes_->sizes(x)) return *all;
    // Those that are known are bound too, whatever their sign, and then not used.
    const auto is_signed = [&](std::size_t i) { return may_be_negative || known[i]; };
    Dims symbols = bound_symbols(x, may_be_negative);
    if (symbols.empty()) {
      for (std::size_t i = 0; i < known.size(); ++i)
        symbols.push_back(fresh_symbol(ir_.context(), is_signed(i) ? "$v" : "v"));
      create_op(prim::BindDims{.input = x, .symbols = symbols});
    }
    for (std::size_t i = 0; i < known.size(); ++i) symbols[i] = known[i].value_or(symbols[i]);
    return symbols;
  }

  /// Runs `build`, then drops the ops that its results do not need and puts the others in the order
  /// of their use. C++ leaves open which operand of `+` is made first; the IR must not.
  Exprs in_order(FunctionRef<Exprs()> build) {
    const InsertionPoint here = ir_.insertion_point();
    const Operation before = here.next ? here.next.previous() : here.block.back();
    Exprs results = build();
    std::vector<Operation> made;
    SideTable<Operation, bool> unplaced;
    for (Operation op = before ? before.next() : here.block.front(); op != here.next;
         op = op.next()) {
      unplaced[made.emplace_back(op)] = true;
    }
    const auto place = [&](Operation root) {
      for (std::vector<Operation> pending{root}; !pending.empty();) {
        const Operation op = pending.back();
        const std::size_t depth = pending.size();
        const auto add_operands = [&](Operation user) {
          for (std::size_t i = user.num_operands(); i-- > 0;) {
            if (unplaced.contains(user.operand(i).defining_op()))
              pending.push_back(user.operand(i).defining_op());
          }
        };
        if (unplaced.contains(op)) op.walk(add_operands);  // Its regions may capture values.
        if (pending.size() > depth) continue;
        if (unplaced.contains(op)) op.move_to(here);
        unplaced.erase(op);
        pending.pop_back();
      }
    };
    for (const Operation op : made) {
      if (!op.has(pure) || op.num_regions() > 0) place(op);
    }
    for (const Expr result : results) place(result.defining_op());
    for (; !made.empty(); made.pop_back()) {
      if (unplaced.contains(made.back())) made.back().erase();
    }
    return results;
  }

  /// Checks now what it can, and leaves the rest to the run. `what` starts the error.
  void require(Relation relation, DimExpr lhs, DimExpr rhs, std::string_view what) {
    const Constraint constraint{relation, lhs, rhs, what};
    if (constraint.is_proved()) return;
    if (constraint.is_disproved()) fail(constraint.explain());
    create_op(prim::Require{.relation = relation, .lhs = lhs, .rhs = rhs, .what = what});
  }

 private:
  [[noreturn, gnu::noinline, gnu::cold]] static void fail_with(DiagnosticCapture& errors) {
    const std::string message =
        errors.diagnostics().empty() ? "an operand is missing" : errors.diagnostics()[0].message;
    const std::size_t reason = message.find("' op fails: ");
    fail(reason == message.npos ? message : message.substr(reason + 12));
  }

  /// The number of elements is the product of the extents, multiplied out; it must stay short.
  [[gnu::noinline]] Expr checked(Value result) {
    constexpr std::size_t most_terms = 4096;
    std::size_t terms = 1;
    for (const DimExpr dim : tensor_type(result).dims) {
      if (dim.kind() == DimKind::polynomial) terms *= dim.polynomial().terms().size();
      if (terms > most_terms) fail("the formulas of its result's extents are too long");
    }
    // What is known of it may end up only in types. The op is then dropped, but its checks stay.
    const Operation op = result.defining_op();
    if ((op.interface<Elementwise>() != nullptr || op.is<prim::Cast>()) &&
        ShapeAnalysis::tracks(result)) {
      require_all(shapes_->assumptions(result));
    }
    return {*this, result};
  }

  void require_all(const Constraints& constraints) {
    for (const auto& [relation, lhs, rhs, what] : constraints) require(relation, lhs, rhs, what);
  }

  /// The symbols that an earlier op of this block has bound to the elements of `x`, if any.
  Dims bound_symbols(Value x, bool may_be_negative) const {
    const InsertionPoint here = ir_.insertion_point();
    for (const Use use : x.uses()) {
      const auto bind = use.user().as<prim::BindDims>();
      if (!bind || bind.block() != here.block || (here.next && !bind.is_before(here.next)))
        continue;
      const auto is_size = [](DimExpr symbol) { return symbol.bounds().low >= 0; };
      if (may_be_negative || std::ranges::any_of(bind->symbols, is_size))
        return bind->symbols.to_vector();
    }
    return {};
  }

  template <ScalarOp Kind>
  static Expr create_for(Builder& builder, std::span<const Value> operands) {
    if constexpr (Kind == ScalarOp::cast) {
      return builder(operands[0]);
    } else if constexpr (arity(Kind) == 3) {
      return builder.create(prim::Select{operands[0], operands[1], operands[2]});
    } else if constexpr (arity(Kind) == 2) {
      return builder.create(prim::Binary<Kind>{operands[0], operands[1]});
    } else {
      return builder.create(prim::Unary<Kind>{operands[0]});
    }
  }
  using Creator = Expr (*)(Builder&, std::span<const Value>);
  template <std::size_t... I>
  static Creator elementwise_creator(ScalarOp op, std::index_sequence<I...> /*all*/) {
    static constexpr std::array<Creator, sizeof...(I)> creators{
        create_for<static_cast<ScalarOp>(I)>...};
    return creators[static_cast<std::size_t>(op)];
  }

  graft::Builder ir_;
  ShapeAnalysis* shapes_;
};

inline Expr Expr::like(double value) const { return builder_->splat(element(), value); }

}  // namespace graft::ops
