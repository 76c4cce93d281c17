// A list of tensors of one element type and rank, which the IR has no type for.
//
// While its length is known, it is only a list of values, and costs nothing. Otherwise it is packed
// into two tensors: a vector of all the elements, and a table with each tensor's offset and
// extents.
#pragma once

#include "import/library/library.hpp"

namespace graft::import {

class Sequence {
 public:
  /// What is known of the tensors in a packed sequence.
  struct Form {
    ElementType element;
    /// Nothing if there are no tensors. An extent is nothing where they may differ.
    std::optional<std::vector<std::optional<DimExpr>>> dims{};

    /// Loosens it to fit the tensors of `other` too.
    void admit(const Form& other);
    /// Without its symbolic extents, whose symbols may end with a branch or a loop's body.
    Form without_symbols() const;
    bool operator==(const Form&) const = default;
  };

  Sequence(ops::Builder& builder, ElementType element, Exprs tensors = {});
  /// From what `packed` gave.
  Sequence(Form form, Expr elements, Expr table);
  /// Cuts `axis` into pieces of `lengths`, a vector of i64. `axis` is dropped unless it is kept,
  /// and each length must then be 1.
  static Sequence split(Expr x, std::int64_t axis, Expr lengths, bool keeps_axis);

  Form form() const;
  /// The elements, and the table as a vector.
  std::array<Expr, 2> packed() const;
  /// Nothing if it is packed.
  const std::optional<Exprs>& listed() const { return listed_; }
  /// All the values that it is made of.
  Exprs values() const;

  DimExpr length() const;
  // A position is an integer of rank 0, which may count from the end. One out of range fails the
  // run.
  Expr at(Expr position) const;
  Sequence inserted(Expr position, Expr tensor) const;
  Sequence erased(Expr position) const;
  /// The tensors concatenated along `axis`, or stacked if that is a new one.
  Expr joined(std::int64_t axis, bool is_new_axis) const;

 private:
  /// [length, 1 + rank]
  Expr rows() const;

  ops::Builder* builder_;
  Form form_;
  std::optional<Exprs> listed_;
  Exprs packed_;
};

}  // namespace graft::import
