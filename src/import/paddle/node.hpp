// One op of a Paddle program, and the table of their importers.
#pragma once

#include <boost/json/value.hpp>
#include <map>

#include "import/model_builder.hpp"

namespace graft::import::paddle {

using Json = boost::json::value;

// Accessors for parts of the JSON. Each throws `Error` if the file is not as Paddle writes it.
const Json& member(const Json& object, std::string_view key);
const boost::json::array& elements(const Json& array);
std::string_view text_of(const Json& string);
std::int64_t integer_of(const Json& number);

struct DeclaredType {
  ElementType element;
  Ints shape;  ///< Negative where the extent is not known.
};
/// Returns the tensor type of a value, or nothing if it is a list of tensors or has no type.
std::optional<DeclaredType> declared_type(const Json& value);

class Node {
 public:
  /// A tensor operand is a list of one, and an absent one is empty.
  Node(ModelBuilder& builder, const Json& op, std::vector<Exprs> operands)
      : builder_(builder), op_(op), operands_(std::move(operands)) {}

  ModelBuilder& builder() const { return builder_; }

  std::size_t operand_count() const { return operands_.size(); }
  bool has_operand(std::size_t index) const {
    return index < operands_.size() && !operands_[index].empty();
  }
  Expr operator[](std::size_t index) const;
  const Exprs& list(std::size_t index) const;
  /// These read an operand that is a tensor of integers, or a list of such tensors.
  Dims sizes(std::size_t index) const;
  Ints axes(std::size_t index) const;
  std::int64_t axis(std::size_t index) const;
  /// Returns an operand of one element as a tensor of rank 0.
  Expr scalar(std::size_t index, ElementType type) const {
    return cast(reshape((*this)[index], {}), type);
  }

  void require_inference() const {
    if (!flag("is_test") || flag("trainable_statistics"))
      refuse("it is in training mode; call eval() on the layer before saving it");
  }

  /// Returns the declared type of the first result.
  DeclaredType result() const;

  double number(std::string_view name, std::optional<double> fallback = std::nullopt) const;
  std::int64_t integer(std::string_view name,
                       std::optional<std::int64_t> fallback = std::nullopt) const;
  bool flag(std::string_view name, bool fallback = false) const {
    return integer(name, fallback ? 1 : 0) != 0;
  }
  std::string_view text(std::string_view name, std::string_view fallback = "") const;
  Ints integers(std::string_view name) const;
  std::vector<double> numbers(std::string_view name) const;
  /// Returns an attribute that is a number or a list of numbers as a vector, without losing digits.
  Tensor tensor(std::string_view name, ElementType type) const;

 private:
  const Json* attribute(std::string_view name) const;

  ModelBuilder& builder_;
  const Json& op_;
  std::vector<Exprs> operands_;
};

/// The importers of Paddle ops, by name. An importer returns the op's leading results, or the
/// elements of a first result that is a list. Each is then cast to the element type that the file
/// declares.
class OperatorTable {
 public:
  template <class Read>
  void add(std::string_view name, Read /*read*/) {
    readers[name] = [](Node& node) -> Exprs { return Read{}(node); };
  }
  /// Registers an importer that also takes the first operand, widened from half precision.
  template <class Read>
  void add_widened(std::string_view name, Read /*read*/) {
    readers[name] = [](Node& node) -> Exprs { return Read{}(node, widen(node[0])); };
  }

  std::map<std::string_view, Exprs (*)(Node&)> readers;
};

void add_math_ops(OperatorTable& table);
void add_tensor_ops(OperatorTable& table);
void add_layer_ops(OperatorTable& table);

}  // namespace graft::import::paddle
