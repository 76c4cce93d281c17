// Attribute types, limits and inference helpers that the `prim` ops share.
#pragma once

#include <graft/tensor/interfaces.hpp>
#include <graft/tensor/tensor.hpp>

namespace graft {

/// An attribute that lists axes or other integers.
using Axes = Array<std::int64_t>;
/// An attribute that lists extents.
using Shape = Array<DimExpr>;

constexpr const auto& enum_names(ScalarOp /*tag*/) { return detail::scalar_op_names; }
constexpr const auto& enum_names(ReduceKind /*tag*/) { return detail::reduce_kind_names; }

/// The highest rank of a tensor. It exceeds any model's, and keeps work that is quadratic in the
/// rank cheap.
inline constexpr std::int64_t max_rank = 32;

namespace detail {

/// The most atoms that the formula of one extent may have.
inline constexpr std::uint32_t max_dim_complexity = 4096;

/// Returns an op's result type, or an error if a constraint or a limit is certain to be broken.
[[gnu::noinline]] inline FailureOr<Type> result_type(InferContext& context, ElementType element,
                                                     std::span<const DimExpr> dims,
                                                     const Constraints& constraints = {}) {
  for (const Constraint& constraint : constraints) {
    if (constraint.is_disproved()) return context.error("fails: ", constraint.explain());
  }
  if (std::ssize(dims) > max_rank) return context.error("has a rank above ", max_rank);
  Ints least;
  for (const DimExpr dim : dims) {
    if (dim.overflowed()) return context.error("has an extent that does not fit 64 bits");
    if (dim.bounds().high < 0) return context.error("has the negative extent ", dim);
    if (dim.complexity() > max_dim_complexity)
      return context.error("has an extent whose formula is too long");
    least.push_back(std::max<std::int64_t>(dim.bounds().low, 0));
  }
  if (!checked_element_count(least))
    return context.error("has too many elements: ", to_string(dims));
  return context.type(TensorType{element, dims});
}

template <class T>
Constraints constraints_in(const T& op) {
  Constraints constraints;
  op.constrain(constraints);
  return constraints;
}

/// Whether a size may exceed `max_extent` for a reason other than large inputs: it has a large
/// coefficient, or a symbol that can be any integer.
inline bool may_be_huge(DimExpr size) {
  constexpr std::int64_t large = std::int64_t{1} << 32;
  if (size.bounds().low >= -max_extent && size.bounds().high <= max_extent) return false;
  const DimExpr::Polynomial polynomial = size.polynomial();
  return std::ranges::any_of(polynomial.terms(),
                             [](const auto& term) {
                               return term.coefficient >= large || term.coefficient <= -large;
                             }) ||
         std::ranges::any_of(size.symbols(), [](DimExpr s) { return s.bounds().low < 0; });
}

inline bool are_ascending_axes(std::span<const std::int64_t> axes, std::int64_t rank) {
  return axes.empty() || (axes.front() >= 0 && axes.back() < rank &&
                          std::ranges::adjacent_find(axes, std::greater_equal()) == axes.end());
}

/// Whether all `values` are in [least, 2^31), so that sums and products of two cannot overflow.
inline bool are_in_int32_range(std::span<const std::int64_t> values, std::int64_t least) {
  return std::ranges::all_of(values, [&](std::int64_t n) { return n >= least && n >> 31 == 0; });
}

/// Returns how many windows of `size` taps fit in `extent`.
inline DimExpr window_count(DimExpr extent, DimExpr size, std::int64_t step,
                            std::int64_t dilation) {
  return floor_div(extent - (size - 1) * dilation - 1, step) + 1;
}

/// Returns the row-major position of `at`, which must not be empty.
inline Scalar linear_index(ElementBuilder& b, Indices at, std::span<const DimExpr> dims) {
  Scalar position = at[0];
  for (std::size_t i = 1; i < at.size(); ++i) {
    position = b.apply(ScalarOp::add, b.apply(ScalarOp::mul, position, b.index(dims[i])), at[i]);
  }
  return position;
}

}  // namespace detail
}  // namespace graft
