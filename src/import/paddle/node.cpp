// Reads the operands, attributes and types of a Paddle op from its JSON.
#include "import/paddle/node.hpp"

namespace graft::import::paddle {
namespace {

[[noreturn]] void refuse_malformed(std::string_view expected) {
  refuse("it is not a Paddle program: expected {}", expected);
}

/// Returns the contents of a tagged value. A scalar may be stored as [dtype, value].
const Json& payload(const Json& value) {
  const Json& data = member(value, value.get_object().contains("VD") ? "VD" : "D");
  const bool is_pair = member(value, "#") == "1.a_scalar" && elements(data).size() == 2;
  return is_pair ? elements(data)[1] : data;
}

double number_of(const Json& number) {
  if (number == "NaN" || number == "NAN") return std::nan("");
  if (number == "INF" || number == "-INF") return number == "INF" ? infinity : -infinity;
  return number.is_double() ? number.get_double() : static_cast<double>(integer_of(number));
}

}  // namespace

const Json& member(const Json& object, std::string_view key) {
  const Json* found = object.is_object() ? object.get_object().if_contains(key) : nullptr;
  if (found == nullptr) refuse_malformed(fmt::format("an object with the key \"{}\"", key));
  return *found;
}

const boost::json::array& elements(const Json& array) {
  if (!array.is_array()) refuse_malformed("an array");
  return array.get_array();
}

std::string_view text_of(const Json& string) {
  if (!string.is_string()) refuse_malformed("a string");
  return string.get_string();
}

std::int64_t integer_of(const Json& number) {
  if (number.is_bool()) return number.get_bool() ? 1 : 0;
  if (!number.is_int64()) refuse_malformed("an integer");
  return number.get_int64();
}

std::optional<DeclaredType> declared_type(const Json& value) {
  const Json& type = member(value, "TT");
  if (member(type, "#") != "0.t_dtensor") return std::nullopt;
  const auto& parts = elements(member(type, "D"));
  if (parts.size() < 2) refuse_malformed("a tensor type");
  std::string_view name = text_of(member(parts[0], "#"));
  name.remove_prefix(name.starts_with("0.t_") ? 4 : 0);
  const auto element = element_type_named(name == "ui8" ? "u8" : name == "index" ? "i64" : name);
  if (!element) refuse("element type {} is not supported", printable(name));
  DeclaredType declared{*element, {}};
  for (const Json& extent : elements(parts[1])) declared.shape.push_back(integer_of(extent));
  return declared;
}

const Exprs& Node::list(std::size_t index) const {
  if (!has_operand(index)) refuse("operand {} is missing", index);
  return operands_[index];
}

Expr Node::operator[](std::size_t index) const { return list(index)[0]; }

Dims Node::sizes(std::size_t index) const {
  Dims all;
  for (const Expr part : has_operand(index) ? list(index) : Exprs())
    all = detail::joined(all, integers_in(cast(part, ElementType::i64)));
  return all;
}

Ints Node::axes(std::size_t index) const {
  Ints all;
  for (const Expr part : has_operand(index) ? list(index) : Exprs())
    all = detail::joined(all, constant_integers(cast(part, ElementType::i64)));
  return all;
}

std::int64_t Node::axis(std::size_t index) const {
  return constant_integers(scalar(index, ElementType::i64))[0];
}

DeclaredType Node::result() const {
  const auto& results = elements(member(op_, "O"));
  const auto type = results.empty() ? std::nullopt : declared_type(results[0]);
  if (!type) refuse_malformed("a result that is a tensor");
  return *type;
}

const Json* Node::attribute(std::string_view name) const {
  for (const Json& entry : elements(member(op_, "A"))) {
    if (text_of(member(entry, "N")) == name) return &payload(member(entry, "AT"));
  }
  return nullptr;
}

double Node::number(std::string_view name, std::optional<double> fallback) const {
  const Json* value = attribute(name);
  if (value == nullptr && !fallback) refuse("the attribute '{}' is missing", name);
  return value != nullptr ? number_of(*value) : *fallback;
}

std::int64_t Node::integer(std::string_view name, std::optional<std::int64_t> fallback) const {
  const Json* value = attribute(name);
  if (value == nullptr && !fallback) refuse("the attribute '{}' is missing", name);
  return value != nullptr ? integer_of(*value) : *fallback;
}

std::string_view Node::text(std::string_view name, std::string_view fallback) const {
  const Json* value = attribute(name);
  return value != nullptr ? text_of(*value) : fallback;
}

Tensor Node::tensor(std::string_view name, ElementType type) const {
  const Json* value = attribute(name);
  const boost::json::array items = value == nullptr    ? boost::json::array()
                                   : value->is_array() ? value->get_array()
                                                       : boost::json::array(1, *value);
  Tensor tensor(type, {std::ssize(items)});
  for (std::int64_t i = 0; i < tensor.size(); ++i) {
    const Json& item = items[i].is_object() ? payload(items[i]) : items[i];
    tensor.set_bits(i, item.is_int64() ? from_integer(type, item.get_int64())
                                       : from_double(type, number_of(item)));
  }
  return tensor;
}

Ints Node::integers(std::string_view name) const {
  const Tensor values = tensor(name, ElementType::i64);
  return {values.elements<std::int64_t>().begin(), values.elements<std::int64_t>().end()};
}

std::vector<double> Node::numbers(std::string_view name) const {
  const Tensor values = tensor(name, ElementType::f64);
  return {values.elements<double>().begin(), values.elements<double>().end()};
}

}  // namespace graft::import::paddle
