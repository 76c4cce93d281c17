// What a name in an ONNX graph stands for.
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

  /// Null if it is the other.
  const Expr* tensor() const { return std::get_if<Expr>(&value); }
  const Sequence* sequence() const { return std::get_if<Sequence>(&value); }
};

/// Tensors convert to it.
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
