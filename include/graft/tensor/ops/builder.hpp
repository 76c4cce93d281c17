// `ops::Expr` and `ops::Builder`, on which the rest of `graft::ops` is built. See tensor/ops.hpp.
#pragma once

#include <graft/tensor/prim.hpp>
#include <graft/tensor/shape_analysis.hpp>
#include <stdexcept>

namespace graft::ops {

/// Thrown by `graft::ops` on invalid operands. The caller of a decomposition or an importer catches
/// it, and reports it against the op or the model's node.
class BuildError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Throws a BuildError.
[[noreturn, gnu::noinline, gnu::cold]] inline void fail(const std::string& message) {
  throw BuildError(message);
}

/// Returns `axis` normalised to [0, rank), where a negative one counts from the end. Throws if it
/// is out of range.
inline std::int64_t checked_axis(std::int64_t axis, std::int64_t rank) {
  if (axis < -rank || axis >= rank)
    fail(detail::concat("there is no axis ", axis, " in a tensor of rank ", rank));
  return axis < 0 ? axis + rank : axis;
}

/// Normalises each axis with `checked_axis`, and sorts them. Throws if an axis appears twice.
inline Ints sorted_axes(Ints axes, std::int64_t rank) {
  for (std::int64_t& axis : axes) axis = checked_axis(axis, rank);
  std::ranges::sort(axes);
  if (std::ranges::adjacent_find(axes) != axes.end()) fail("an axis is named twice");
  return axes;
}

/// A tensor value, with the builder that creates further ops on it.
class Expr : public Value {
 public:
  Expr(Builder& builder, Value value) : Value(value), builder_(&builder) {}

  Builder& builder() const { return *builder_; }
  ElementType element() const { return tensor_type(*this).element; }
  std::int64_t rank() const { return tensor_type(*this).rank(); }
  std::int64_t axis(std::int64_t axis) const { return checked_axis(axis, rank()); }
  DimExpr dim(std::int64_t axis) const { return tensor_type(*this).dims[this->axis(axis)]; }
  Dims dims() const { return tensor_type(*this).dims.to_vector(); }
  /// Returns the extents of the axes [first, last).
  Dims dims(std::int64_t first, std::int64_t last) const {
    if (first < 0 || last > rank()) fail(detail::concat("the rank of ", type(), " is too low"));
    return detail::pick(tensor_type(*this).dims, axis_range(first, last));
  }
  /// Returns `value` as a tensor of rank 0 with this tensor's element type.
  Expr like(double value) const;

 private:
  Builder* builder_;
};

/// A list of tensors. A single Expr converts to it.
class Exprs : public std::vector<Expr> {
 public:
  using std::vector<Expr>::vector;
  Exprs(Expr only) : std::vector<Expr>{only} {}
  std::vector<Value> values() const { return {begin(), end()}; }
};

/// Creates `prim` ops. It must outlive its Exprs, which refer to it.
class Builder {
 public:
  /// Creates ops at the insertion point of `ir`.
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

  /// Creates any op. Throws a BuildError if the op is invalid.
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

  /// Creates the elementwise op for any `op` but `cast`. The operands must have one shape.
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

  /// Creates a constant that refers to the tensor's elements, or a splat if the tensor is small and
  /// its elements are all the same.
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

  /// Returns a size as a tensor of rank 0.
  Expr scalar(ElementType type, DimExpr size) {
    if (size.is_constant())
      return create(prim::Splat{.value = {type, from_integer(type, size.value())}});
    const Expr exact = create(
        prim::GenerateShape{.type = is_float(type) ? ElementType::i64 : type, .contents = {size}});
    return is_float(type) ? create(prim::Cast{.input = exact, .to = type}) : exact;
  }
  /// Returns sizes as a vector of i64.
  Expr sizes(const Dims& contents) {
    return create(prim::GenerateShape{
        .type = ElementType::i64, .contents = contents, .shape = {std::ssize(contents)}});
  }

  /// Returns the elements of a small integer tensor as sizes. Each that the shape analysis does not
  /// know becomes a symbol, bound at run time. A negative value then fails the run, unless
  /// `may_be_negative` is set.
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
    // Known elements are bound too, to symbols of any sign, which are then not used.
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

  /// Runs `build`, then erases the new ops that its results do not need and sorts the rest in the
  /// order of their use. C++ may evaluate the operands of `+` in either order, and the IR must not
  /// depend on that.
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

  /// Requires a relation between sizes: throws if it is disproved, and creates a `prim.require`
  /// unless it is proved. `what` starts the error message.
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

  /// Wraps a new result as an Expr. Throws if its element count, multiplied out, may have too many
  /// terms.
  [[gnu::noinline]] Expr checked(Value result) {
    constexpr std::size_t most_terms = 4096;
    std::size_t terms = 1;
    for (const DimExpr dim : tensor_type(result).dims) {
      if (dim.kind() == DimKind::polynomial) terms *= dim.polynomial().terms().size();
      if (terms > most_terms) fail("the formulas of its result's extents are too long");
    }
    // The op's contents may end up used only in types. The op is then erased, so its assumptions
    // are required here.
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

  /// Returns the symbols that an earlier op of this block has bound to the elements of `x`, if any.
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
