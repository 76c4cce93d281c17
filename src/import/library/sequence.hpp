// A list of tensors of one element type and rank. The IR has no type for this.
//
// While its length is known, a sequence is "listed": it is only a list of values, and costs
// nothing. Otherwise it is "packed" into two tensors: a vector of all the elements, and a table
// with each tensor's offset and extents.
#pragma once

#include "import/library/library.hpp"

namespace graft::import {

class Sequence {
 public:
  /// What is known of the tensors in a packed sequence.
  struct Form {
    ElementType element;
    /// Unset if there are no tensors. An extent is unset if the tensors may differ in it.
    std::optional<std::vector<std::optional<DimExpr>>> dims{};

    /// Loosens the form to cover the tensors of `other` too.
    void admit(const Form& other);
    /// Drops the symbolic extents, whose symbols may go out of scope with a branch or a loop body.
    Form without_symbols() const;
    bool operator==(const Form&) const = default;
  };

  Sequence(ops::Builder& builder, ElementType element, Exprs tensors = {});
  /// Rebuilds a sequence from the tensors that `packed` returned.
  Sequence(Form form, Expr elements, Expr table);
  /// Splits `axis` into pieces of `lengths`, a vector of i64. Unless `keeps_axis` is set, the axis
  /// is dropped, and each length must be 1.
  static Sequence split(Expr x, std::int64_t axis, Expr lengths, bool keeps_axis);

  Form form() const;
  /// Returns the elements, and the table flattened to a vector.
  std::array<Expr, 2> packed() const;
  /// Returns the tensors, or nothing if the sequence is packed.
  const std::optional<Exprs>& listed() const { return listed_; }
  /// Returns all the IR values that make up the sequence.
  Exprs values() const;

  DimExpr length() const;
  // A position is an integer of rank 0, and counts from the end if it is negative. The run fails if
  // it is out of range.
  Expr at(Expr position) const;
  Sequence inserted(Expr position, Expr tensor) const;
  Sequence erased(Expr position) const;
  /// Concatenates the tensors along `axis`, or stacks them if `is_new_axis` is set.
  Expr joined(std::int64_t axis, bool is_new_axis) const;

 private:
  /// Returns the table with the shape [length, 1 + rank].
  Expr rows() const;

  ops::Builder* builder_;
  Form form_;
  std::optional<Exprs> listed_;
  Exprs packed_;
};

}  // namespace graft::import
