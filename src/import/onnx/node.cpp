// Implements `OnnxNode`, through which an importer reads a node's inputs and attributes.
#include "import/onnx/graph_reader.hpp"

namespace graft {
namespace {
using import::in_quotes;
using import::refuse;
using import::onnx::NodeState;

template <class T>
const T& only_value(const std::vector<T>& values, std::string_view name, std::string_view kind) {
  if (values.size() != 1) refuse("the attribute '{}' must be {}", name, kind);
  return values[0];
}

}  // namespace

ops::Builder& OnnxNode::builder() const { return state_->reader.builder; }
std::int64_t OnnxNode::opset() const { return state_->opset; }
std::size_t OnnxNode::input_count() const { return state_->inputs.size(); }
bool OnnxNode::has_input(std::size_t index) const {
  return index < input_count() && state_->inputs[index].has_value();
}

std::optional<ops::Expr> OnnxNode::optional_input(std::size_t index) const {
  return has_input(index) ? std::optional((*this)[index]) : std::nullopt;
}

ops::Expr OnnxNode::operator[](std::size_t input) const {
  if (!has_input(input)) refuse("input {} is missing", input);
  const ops::Expr* tensor = state_->inputs[input]->tensor();
  if (tensor == nullptr)
    refuse("input {} must be a tensor, not a sequence or an optional value", input);
  return *tensor;
}

ops::Exprs OnnxNode::inputs() const {
  ops::Exprs all;
  for (std::size_t i = 0; i < input_count(); ++i) all.push_back((*this)[i]);
  return all;
}

std::size_t OnnxNode::output_count() const { return state_->node.outputs.size(); }
bool OnnxNode::wants_output(std::size_t index) const {
  return index < output_count() && !state_->node.outputs[index].empty();
}

bool OnnxNode::has_attribute(std::string_view name) const {
  return state_->attributes.contains(name);
}

void OnnxNode::ignore(std::initializer_list<std::string_view> attributes) {
  for (const std::string_view name : attributes) state_->unread.erase(name);
}

std::int64_t OnnxNode::integer(std::string_view name, std::optional<std::int64_t> fallback) {
  const auto* attribute = state_->take_attribute(name);
  if (attribute == nullptr && !fallback) refuse("the attribute '{}' is missing", name);
  return attribute != nullptr ? only_value(attribute->integers, name, "an integer") : *fallback;
}

double OnnxNode::number(std::string_view name, double fallback) {
  const auto* attribute = state_->take_attribute(name);
  return attribute != nullptr ? only_value(attribute->floats, name, "a float") : fallback;
}

std::string_view OnnxNode::text(std::string_view name, std::string_view fallback) {
  const auto* attribute = state_->take_attribute(name);
  return attribute != nullptr ? only_value(attribute->strings, name, "a string") : fallback;
}

std::size_t OnnxNode::choice(std::string_view name,
                             std::initializer_list<std::string_view> options) {
  const std::string_view given = text(name, *options.begin());
  const auto* const found = std::ranges::find(options, given);
  if (found == options.end() && !given.empty())
    refuse("{}={} is not supported", name, in_quotes(given));
  return given.empty() ? 0 : static_cast<std::size_t>(found - options.begin());
}

ElementType OnnxNode::element_type(std::string_view name, ElementType fallback) {
  return has_attribute(name) ? import::onnx::element_type(integer(name)) : fallback;
}

Ints OnnxNode::integers(std::string_view name) {
  const auto* attribute = state_->take_attribute(name);
  if (attribute != nullptr && !attribute->floats.empty())
    refuse("the attribute '{}' must hold integers", name);
  return attribute != nullptr ? attribute->integers : Ints{};
}

std::vector<float> OnnxNode::numbers(std::string_view name) {
  const auto* attribute = state_->take_attribute(name);
  if (attribute != nullptr && !attribute->integers.empty())
    refuse("the attribute '{}' must hold floats", name);
  return attribute != nullptr ? attribute->floats : std::vector<float>{};
}

Tensor OnnxNode::tensor(std::string_view name) {
  const auto* attribute = state_->take_attribute(name);
  if (attribute == nullptr || !attribute->tensor)
    refuse("the attribute '{}' must be a tensor", name);
  return state_->reader.tensors.decode(attribute->tensor->message);
}

const import::onnx::Attribute* NodeState::take_attribute(std::string_view name) {
  unread.erase(name);
  const auto found = attributes.find(name);
  return found == attributes.end() ? nullptr : found->second;
}

const import::onnx::NarrowType* NodeState::take_narrow_input(std::size_t index) {
  return OnnxNode(*this).has_input(index) ? take_item(index).narrow : nullptr;
}

const import::onnx::Item& NodeState::take_item(std::size_t index) {
  if (!OnnxNode(*this).has_input(index)) refuse("input {} is missing", index);
  narrow_inputs.erase(index);
  return *inputs[index];
}

import::onnx::Items NodeState::read_graph(std::string_view attribute, const Items& arguments) {
  const auto* found = take_attribute(attribute);
  if (found == nullptr) refuse("the attribute '{}' is missing", attribute);
  return reader.read(only_value(found->graphs, attribute, "a graph"), arguments, scope);
}

ops::Exprs NodeState::read_tensor_graph(std::string_view attribute, const Exprs& arguments) {
  Exprs tensors;
  for (const Item& output : read_graph(attribute, arguments)) {
    if (output.tensor() == nullptr || output.narrow != nullptr)
      refuse("the graph '{}' must give tensors of ordinary types", attribute);
    tensors.push_back(*output.tensor());
  }
  return tensors;
}

}  // namespace graft
