// The interfaces through which the tensor compiler sees an op. An op whose `spec` is a TensorSpec
// implements each interface for which it has the member:
//
//   Scalar element(ElementBuilder&, Indices) const     Fusible: see element_builder.hpp
//   Reduced reduction() const                          Reduction
//   void constrain(Constraints&) const                 Constrained
//   ops::Exprs decompose(ops::Builder&) const          Decomposable: see ops.hpp
//
// Its result types, symbolic extents included, come from its `infer`.
#pragma once

#include <graft/shape/constraint.hpp>
#include <graft/shape/tensor_type.hpp>
#include <graft/tensor/element_builder.hpp>

namespace graft {

namespace ops {
class Builder;
class Exprs;
}  // namespace ops

/// An op whose one result is given, element by element, by a formula in elements of its operands.
struct Fusible {
  static constexpr InterfaceSpec spec{"tensor.fusible"};
  Scalar (*element)(Operation, ElementBuilder&, Indices);

  template <class T>
    requires requires(const T& op, ElementBuilder& builder) { op.element(builder, Indices()); }
  static constexpr Fusible of() {
    return {[](Operation op, ElementBuilder& builder, Indices at) {
      return op.cast<T>()->element(builder, at);
    }};
  }
};

/// What a Reduction reduces, and how.
struct Reduced {
  Value input;
  ReduceKind kind;
  Array<std::int64_t> axes;  ///< Ascending. The result drops them.
};

/// An op whose one result is a reduction of one operand.
struct Reduction {
  static constexpr InterfaceSpec spec{"tensor.reduction"};
  Reduced (*reduction)(Operation);

  template <class T>
    requires requires(const T& op) { op.reduction(); }
  static constexpr Reduction of() {
    return {[](Operation op) { return op.cast<T>()->reduction(); }};
  }
};

/// An op that is defined only for sizes that meet some constraints. Preprocessing inserts a
/// run-time check before the op for each constraint that it cannot prove.
struct Constrained {
  static constexpr InterfaceSpec spec{"tensor.constrained"};
  void (*constrain)(Operation, Constraints&);

  template <class T>
    requires requires(const T& op, Constraints& constraints) { op.constrain(constraints); }
  static constexpr Constrained of() {
    return {[](Operation op, Constraints& constraints) { op.cast<T>()->constrain(constraints); }};
  }
};

/// An op that preprocessing replaces by other ops.
struct Decomposable {
  static constexpr InterfaceSpec spec{"tensor.decomposable"};
  ops::Exprs (*decompose)(Operation, ops::Builder&);

  template <class T, class Results = ops::Exprs>
    requires requires(const T& op, ops::Builder& builder) { op.decompose(builder); }
  static constexpr Decomposable of() {
    return {[](Operation op, ops::Builder& builder) {
      return Results(op.cast<T>()->decompose(builder));
    }};
  }
};

/// An op that runs its one block once, on its operands, and returns the terminator's operands.
struct Transparent {
  static constexpr InterfaceSpec spec{"tensor.transparent"};
};

namespace detail {

/// An op with attributes that are DimExprs, or arrays of them. `map` rewrites each of those sizes.
struct HoldsDims {
  static constexpr InterfaceSpec spec{"tensor.holds_dims"};
  using Map = FunctionRef<DimExpr(DimExpr)>;
  void (*map)(Operation, Map);

  template <class... F>
  static constexpr bool any_in(FieldList<F...> /*fields*/) {
    return ((std::is_same_v<typename F::Type, DimExpr> ||
             std::is_same_v<typename F::Type, Array<DimExpr>>) ||
            ...);
  }
  template <class T, class M>
  static void map_field(Op<T> op, M T::* member, Map map) {
    if constexpr (std::is_same_v<M, DimExpr>) {
      if (const DimExpr dim = map((*op).*member); dim != (*op).*member) op.set(member, dim);
    } else if constexpr (std::is_same_v<M, Array<DimExpr>>) {
      const Array<DimExpr> old = (*op).*member;
      Dims dims;
      for (const DimExpr dim : old) dims.push_back(map(dim));
      if (!std::ranges::equal(dims, old)) op.set(member, dims);
    }
  }
  template <class T, class... F>
  static void map_fields(Op<T> op, Map map, FieldList<F...> /*fields*/) {
    (map_field(op, F::member, map), ...);
  }

  template <class T>
    requires(any_in(FieldsOf<T>{}))
  static constexpr HoldsDims of() {
    return {[](Operation op, Map map) { map_fields(op.cast<T>(), map, FieldsOf<T>{}); }};
  }
};

inline Constraints constraints_of(Operation op);

/// For a tensor op, `speculatable` holds only where no `prim.require` has to guard it.
struct SpeculatableIfProved : Speculatable {
  template <class T>
    requires(has_any(T::spec.traits, speculatable) || requires { &T::is_speculatable; })
  static constexpr SpeculatableIfProved of() {
    return {{[](Operation op) {
      if constexpr (requires { &T::is_speculatable; }) {
        if (!op.cast<T>()->is_speculatable()) return false;
      }
      return constraints_of(op).empty();
    }}};
  }
};

}  // namespace detail

/// The `spec` of a tensor op. It is written like an OpSpec.
using TensorSpec = OpSpecWith<Fusible, Reduction, Constrained, Decomposable, detail::HoldsDims,
                              detail::SpeculatableIfProved>;

namespace detail {

/// Returns the unproved constraints that must hold for `op` to run: its own, and that the extents
/// of its results are not negative.
inline Constraints constraints_of(Operation op) {
  Constraints constraints;
  if (const auto* constrained = op.interface<Constrained>())
    constrained->constrain(op, constraints);
  const auto is_old = [&](DimExpr dim) {
    return std::any_of(op.operands().begin(), op.operands().end(), [&](Value operand) {
      const auto* type = operand.type().as<TensorType>();
      return type != nullptr && std::ranges::count(type->dims, dim) != 0;
    });
  };
  for (const Value result : op.num_regions() == 0 ? op.results() : ValueRange()) {
    const auto* type = result.type().as<TensorType>();
    for (const DimExpr dim : type != nullptr ? std::span(type->dims) : std::span<const DimExpr>()) {
      if (dim.bounds().low < 0 && !is_old(dim))
        constraints.add(Relation::at_most, 0, dim, "an extent is negative");
    }
  }
  return constraints;
}

}  // namespace detail

}  // namespace graft
