// Turns a tensor op's `element` formula into a loop expression. Fusion and lowering derive all that
// they know about an op from it: whether it is a view, what it costs, and which elements it reads.
#pragma once

#include <graft/loop/as_dim.hpp>
#include <graft/loop/space.hpp>
#include <graft/tensor/interfaces.hpp>

namespace graft::detail {

/// Whether `op` can be part of a fused kernel.
inline bool is_compilable(Operation op) {
  return op.interface<Fusible>() != nullptr || op.interface<Reduction>() != nullptr;
}

/// Returns the flat row-major position of the index `at` within `extents`.
inline loop::Expr linearize(loop::Pool& pool, const loop::Exprs& at, const loop::Exprs& extents) {
  loop::detail::Poly position;
  for (std::size_t i = 0; i < at.size(); ++i) {
    position = position * loop::detail::to_poly(extents[i]) + loop::detail::to_poly(at[i]);
  }
  return loop::detail::from_poly(pool, std::move(position));
}

/// Builds loop expressions for the sizes and elements of tensors, in the pool of `func`.
class Formulas final : private ElementBuilder {
 public:
  /// Returns the element `at` of an operand. Its value matters only where `guard` holds.
  using Fetch = FunctionRef<loop::Expr(Value operand, const loop::Exprs& at, loop::Expr guard)>;

  loop::Func func;
  std::vector<DimExpr> size_atoms;  ///< The symbolic size that each of `func.sizes` stands for.
  /// The ops that have run-time checks. A check's error code is its op's index here, plus 1.
  std::vector<Operation> checkers;

  loop::Pool& pool() const { return *func.pool; }
  loop::Expr always() const { return loop::truth(pool(), true); }

  /// Converts a symbolic size to an index expression. `is_extent` says that it has been checked to
  /// be non-negative, whatever its bounds say.
  loop::Expr size(DimExpr dim, bool is_extent = false) {
    if (dim.is_constant()) return loop::index(pool(), dim.value());
    loop::detail::Poly total;
    const DimExpr::Polynomial polynomial = dim.polynomial();
    for (const auto& term : polynomial.terms()) {
      loop::detail::Poly product = term.coefficient;
      for (const DimExpr atom : term.factors) {
        const std::size_t at = std::ranges::find(size_atoms, atom) - size_atoms.begin();
        if (at == size_atoms.size()) {
          size_atoms.push_back(atom);
          func.add_size(atom.bounds().low < 0 && !(is_extent && atom == dim));
        }
        product = product * loop::detail::Poly::of(func.sizes[at]);
      }
      total = total + product;
    }
    return loop::detail::intern_sum(pool(), std::move(total));
  }

  /// The inverse of `size`. Returns nothing unless `e` is a polynomial in sizes.
  std::optional<DimExpr> dim(loop::Expr e) const { return as_dim(e, func.sizes, size_atoms); }

  const loop::Exprs& extents(Value value) {
    auto& known = extents_[value.type()];
    if (!known) {
      known = std::make_unique<loop::Exprs>();
      for (const DimExpr dim : tensor_type(value).dims) known->push_back(size(dim, true));
    }
    return *known;
  }
  loop::Expr product(const loop::Exprs& factors) const {
    loop::detail::Poly total = 1;
    for (const loop::Expr factor : factors) total = total * loop::detail::to_poly(factor);
    return loop::detail::intern_sum(pool(), std::move(total));
  }
  loop::Expr count(Value value) { return product(extents(value)); }
  loop::Expr position(Value value, const loop::Exprs& at) {
    return linearize(pool(), at, extents(value));
  }

  /// Returns one index for each axis of `value`, ranging over that axis. Values of the same type
  /// share these indices.
  const loop::Exprs& every_point(Value value) {
    auto& known = points_[value.type()];
    if (!known) {
      known = std::make_unique<loop::Exprs>();
      for (const loop::Expr extent : extents(value)) known->push_back(axis("a", extent));
    }
    return *known;
  }
  /// Returns a new axis, or the constant 0 if `extent` is 1.
  loop::Expr axis(std::string_view stem, loop::Expr extent) const {
    return extent.as_integer() == 1 ? loop::index(pool(), 0) : loop::make_axis(stem, extent);
  }

  /// Returns an opaque expression that stands for the element `at` of tensor `number`.
  static loop::Expr placeholder(std::size_t number, Value value, const loop::Exprs& at,
                                loop::Expr guard) {
    loop::Exprs operands{guard};
    operands.insert(operands.end(), at.begin(), at.end());
    return loop::detail::make(loop::Kind::element, {tensor_type(value).element},
                              std::move(operands), number);
  }
  static loop::Exprs indices_of(loop::Expr placeholder) {
    return {placeholder.operands().begin() + 1, placeholder.operands().end()};
  }

  /// Returns the element `at` of a Fusible op's result. `fetch` may call this recursively.
  loop::Expr element(Operation op, const loop::Exprs& at, loop::Expr guard, Fetch fetch) {
    const Frame outer = std::exchange(frame_, {op, guard, &fetch});
    const std::size_t mark = scalars_.size();
    boost::container::small_vector<Scalar, 6> indices;
    for (const loop::Expr index : at) indices.push_back(keep(index));
    const loop::Expr result =
        scalars_[op.interface<Fusible>()->element(op, *this, {indices.data(), indices.size()}).id];
    scalars_.resize(mark);
    frame_ = outer;
    return result;
  }

 private:
  struct Frame {
    Operation op;
    loop::Expr guard;
    const Fetch* fetch = nullptr;
  };

  Scalar keep(loop::Expr e) {
    scalars_.push_back(e);
    return {static_cast<std::uint32_t>(scalars_.size() - 1)};
  }
  loop::Exprs exprs(std::span<const Scalar> scalars) const {
    loop::Exprs all;
    for (const Scalar scalar : scalars) all.push_back(scalars_[scalar.id]);
    return all;
  }

  Scalar read(Value operand, Indices at) override {
    return keep((*frame_.fetch)(operand, exprs(at), frame_.guard));
  }
  Scalar read_if(Scalar condition, Value operand, Indices at) override {
    return keep((*frame_.fetch)(operand, exprs(at),
                                loop::detail::both(frame_.guard, scalars_[condition.id])));
  }
  Scalar checked_index(Scalar element, DimExpr extent) override {
    const loop::Expr result =
        loop::detail::checked(scalars_[element.id], size(extent), frame_.guard, check_code());
    // An out-of-range index becomes 0, which is itself out of range in an empty tensor.
    frame_.guard =
        loop::detail::both(frame_.guard, loop::less(loop::index(pool(), 0), size(extent)));
    return keep(result);
  }
  Scalar index(std::int64_t value) override { return keep(loop::index(pool(), value)); }
  Scalar index(DimExpr value) override { return keep(size(value)); }
  Scalar constant(ElementType type, double value) override {
    return keep(loop::constant(pool(), {type}, value));
  }
  Scalar constant_bits(ElementType type, std::uint64_t bits) override {
    return keep(loop::constant_bits(pool(), {type}, wrap_to(type, bits)));
  }
  Scalar cast(Scalar value, ElementType type) override {
    return keep(loop::cast(scalars_[value.id], {type}));
  }
  Scalar apply(ScalarOp op, std::span<const Scalar> operands) override {
    loop::Exprs x = exprs(operands);
    const loop::Type type = x.back().type();
    const bool is_safe = x.back().kind() == loop::Kind::constant && x.back().bits() != 0;
    if (!type.is_index && divides_integers(op, type.element) && !is_safe) {
      // The check of a uniform divisor may be hoisted out of a loop that turns out to be empty.
      const loop::Expr has_any = loop::less(loop::index(pool(), 0), count(frame_.op.result()));
      x[1] = loop::detail::checked_divisor(x[1], loop::detail::both(frame_.guard, has_any),
                                           check_code());
    }
    return keep(loop::apply(op, std::move(x)));
  }

  std::uint64_t check_code() {
    if (std::ranges::count(checkers, frame_.op) == 0) checkers.push_back(frame_.op);
    return std::ranges::find(checkers, frame_.op) - checkers.begin() + 1;
  }

  Frame frame_;
  std::vector<loop::Expr> scalars_;
  SideTable<Type, std::unique_ptr<loop::Exprs>> extents_, points_;
};

/// The properties of an op that are derived from its formula.
struct OpCharacter {
  /// It is a view of one operand, or has no operands, so recomputing it costs nothing.
  bool is_free = false;
  /// It only reshapes its operand, and so can share its memory.
  bool is_alias = false;
  /// It is a view of one operand, padded with a value of rank 0.
  bool is_padded_view = false;
  int operations = 1;  ///< Its cost for each element. A math function counts as several.
  /// Its weight toward `FusionPolicy::max_ops`. Compile time grows faster than a kernel's length,
  /// so whatever makes much code weighs more: math functions, guards, checks and run-time strides.
  std::size_t code_size = 1;
};

inline OpCharacter character_of(Formulas& formulas, Operation op) {
  if (op.interface<Fusible>() == nullptr) return {};
  const loop::Exprs& at = formulas.every_point(op.result());
  int reads = 0;
  Value source;
  bool is_guarded = false;
  bool has_run_time_stride = false;
  const auto is_scaled_by_size = [](loop::Expr index) {
    return index.kind() == loop::Kind::sum && index.polynomial().terms().size() == 1 &&
           index.polynomial().terms()[0].factors.size() > 1;
  };
  const loop::Expr element = formulas.element(
      op, at, formulas.always(), [&](Value operand, const loop::Exprs& from, loop::Expr guard) {
        source = operand;
        is_guarded |= guard != formulas.always();
        has_run_time_stride |= std::ranges::any_of(from, is_scaled_by_size);
        return Formulas::placeholder(reads++, operand, from, guard);
      });
  OpCharacter character{.operations = 0};
  character.code_size += (is_guarded ? 15 : 0) + (has_run_time_stride ? 23 : 0);
  loop::detail::ExprSet seen;
  loop::detail::visit_once(element, seen, [&](loop::Expr e) {
    if (e.kind() == loop::Kind::checked) character.code_size += 15;
    if (e.kind() != loop::Kind::apply || e.type().is_index) return;
    if (is_transcendental(e.op())) character.code_size += 11;
    if (element.kind() != loop::Kind::element)
      character.operations += is_transcendental(e.op()) ? math_function_cost : 1;
  });
  const bool is_view =
      reads == 1 && element.kind() == loop::Kind::element && element[0] == formulas.always();
  character.is_padded_view =
      element.is(ScalarOp::select) && reads == 2 && element[1].kind() == loop::Kind::element &&
      element[2].kind() == loop::Kind::element && Formulas::indices_of(element[2]).empty();
  character.is_free = is_view || op.num_operands() == 0;
  character.is_alias = is_view && formulas.count(source) == formulas.count(op.result()) &&
                       formulas.position(source, Formulas::indices_of(element)) ==
                           formulas.position(op.result(), at);
  return character;
}

}  // namespace graft::detail
