// The value of a name in an ONNX graph: a tensor, a sequence or an optional.
#pragma once

#include <variant>

#include "import/library/sequence.hpp"
#include "import/onnx/narrow_types.hpp"

namespace graft::import::onnx {

struct Item {
  std::variant<Expr, Sequence> value;
  /// The tensor's type in the model, if that is narrower than the one that holds it.
  const NarrowType* narrow = nullptr;
  /// An optional tensor is a sequence of at most one. An optional sequence is just the sequence.
  bool is_optional_tensor = false;

  /// Each of these returns null if the item is of the other kind.
  const Expr* tensor() const { return std::get_if<Expr>(&value); }
  const Sequence* sequence() const { return std::get_if<Sequence>(&value); }
};

/// A list of items, to which tensors convert implicitly.
class Items : public std::vector<Item> {
 public:
  using std::vector<Item>::vector;
  Items(const Exprs& tensors) {
    for (const Expr tensor : tensors) push_back({tensor});
  }
  Items(Expr only) : Items(Exprs{only}) {}
  Items(const Item& only) : std::vector<Item>{only} {}
};

}  // namespace graft::import::onnx
