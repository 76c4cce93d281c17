// The interface for importing an ONNX operator. An importer is a function from a node to its
// outputs, written with `graft::ops`. Register one for a custom operator in
// `LoadOptions::onnx_operators`:
//
//   options.onnx_operators["com.example.Scale"] = [](OnnxNode& node) -> ops::Exprs {
//     return node[0] * node.number("factor", 1);
//   };
#pragma once

#include <graft/tensor/ops.hpp>
#include <initializer_list>

namespace graft {

namespace import::onnx {
struct NodeState;
}  // namespace import::onnx

/// A node of the model that is being imported. Asking for an input or attribute that is missing or
/// of the wrong kind throws `Error`. An attribute that the importer neither reads nor ignores is an
/// error too, since it could change the result.
class OnnxNode {
 public:
  explicit OnnxNode(import::onnx::NodeState& state) : state_(&state) {}

  ops::Builder& builder() const;
  /// Returns the opset version of the node's domain.
  std::int64_t opset() const;

  std::size_t input_count() const;
  bool has_input(std::size_t index) const;
  ops::Expr operator[](std::size_t input) const;
  std::optional<ops::Expr> optional_input(std::size_t index) const;
  ops::Exprs inputs() const;
  std::size_t output_count() const;
  bool wants_output(std::size_t index) const;

  bool has_attribute(std::string_view name) const;
  void ignore(std::initializer_list<std::string_view> attributes);
  std::int64_t integer(std::string_view name, std::optional<std::int64_t> fallback = std::nullopt);
  double number(std::string_view name, double fallback);
  std::string_view text(std::string_view name, std::string_view fallback);
  /// Returns the index in `options` of a string attribute's value, or 0 if the attribute is absent.
  std::size_t choice(std::string_view name, std::initializer_list<std::string_view> options);
  ElementType element_type(std::string_view name, ElementType fallback);
  /// A list attribute that is absent reads as empty.
  Ints integers(std::string_view name);
  std::vector<float> numbers(std::string_view name);
  Tensor tensor(std::string_view name);

  /// For Graft's own operators; not part of the API.
  import::onnx::NodeState& impl() const { return *state_; }

 private:
  import::onnx::NodeState* state_;
};

}  // namespace graft
