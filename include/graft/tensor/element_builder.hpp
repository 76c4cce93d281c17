// How a tensor op tells the compiler what one element of its result is. An op that does so fuses
// with its neighbours and runs on every target:
//
//   Scalar element(ElementBuilder& b, Indices at) const {       // a ReLU
//     return b.apply(ScalarOp::max, b.read(input, at), b.constant(input.typed().element, 0));
//   }
//
// Nothing is converted implicitly. A formula whose types do not fit is an error that names the op.
#pragma once

#include <array>
#include <cstdint>
#include <graft/shape/element_type.hpp>
#include <graft/tensor/scalar_op.hpp>
#include <span>

namespace graft {

class DimExpr;
class Value;
namespace detail {
class ElementEvaluator;
class FormulaChecker;
class Formulas;
class SizeEvaluator;
}  // namespace detail

/// A handle to an element or an index inside a kernel. Only the builder that made it can use it.
struct Scalar {
  std::uint32_t id;
};

/// One index for each axis of a tensor.
using Indices = std::span<const Scalar>;

/// Builds the expression for one element. Indices are a type of their own: they take `add`, `sub`,
/// `mul`, `min`, `max`, the comparisons and `select`; `div` and `rem` of indices floor; and `cast`
/// turns one into an element.
class ElementBuilder {
 public:
  virtual ~ElementBuilder() = default;

  /// Reads an element of one of the op's operands. `at` must be in range: `interp` and `cuda-sim`
  /// check that, and a real device does not.
  virtual Scalar read(Value operand, Indices at) = 0;
  /// Like `read` where the bool `condition` holds. Elsewhere `at` may be anything, no memory is
  /// touched and the result is arbitrary: `select` something else there.
  virtual Scalar read_if(Scalar condition, Value operand, Indices at) = 0;
  /// Turns an integer element into an index in [0, extent); a negative one counts from the end.
  /// If it is out of range the run fails with an error that names the op.
  virtual Scalar checked_index(Scalar element, DimExpr extent) = 0;

  /// `index` returns a number or a symbolic size as an index.
  virtual Scalar index(std::int64_t value) = 0;
  virtual Scalar index(DimExpr value) = 0;
  /// Returns `value`, converted to `type` as `cast` would.
  virtual Scalar constant(ElementType type, double value) = 0;
  /// Returns the element whose bytes are the low bytes of `bits`.
  virtual Scalar constant_bits(ElementType type, std::uint64_t bits) = 0;

  virtual Scalar cast(Scalar value, ElementType type) = 0;
  /// Applies any operation but `cast`.
  virtual Scalar apply(ScalarOp op, std::span<const Scalar> operands) = 0;
  template <class... More>
  Scalar apply(ScalarOp op, Scalar first, More... more) {
    return apply(op, std::array<Scalar, 1 + sizeof...(More)>{first, more...});
  }

 private:
  // The constructor is private so that only Graft derives from this class, and may add virtual
  // functions to it.
  ElementBuilder() = default;
  friend class detail::ElementEvaluator;
  friend class detail::FormulaChecker;
  friend class detail::Formulas;
  friend class detail::SizeEvaluator;
};

}  // namespace graft
