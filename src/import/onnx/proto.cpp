// Parses the protobuf messages of an ONNX model. The case labels are the field numbers of
// onnx.proto.
#include "import/onnx/proto.hpp"

#include <bit>

#include "import/refuse.hpp"
#include "system/protobuf.hpp"

namespace graft::import::onnx {
namespace {

constexpr int max_graph_nesting = 64;

Graph parse_graph(std::string_view message, int depth);
void parse_type(std::string_view message, ValueInfo& info);

std::string_view canonical_domain(std::string_view domain) {
  return domain == "ai.onnx" ? "" : domain;
}

Attribute parse_attribute(std::string_view message, int depth) {
  constexpr std::int64_t float_type = 1;
  constexpr std::int64_t integer_type = 2;
  constexpr std::int64_t string_type = 3;
  Attribute attribute;
  std::int64_t type = 0;
  protobuf::for_each_field(message, [&](const protobuf::Field& field) {
    switch (field.number()) {
      case 1: attribute.name = field.bytes(); break;
      case 2:
      case 7:
        field.for_each_value(protobuf::WireType::fixed32, [&](std::uint32_t bits) {
          attribute.floats.push_back(std::bit_cast<float>(bits));
        });
        break;
      case 3:
      case 8:
        field.for_each_value(protobuf::WireType::varint,
                             [&](std::int64_t value) { attribute.integers.push_back(value); });
        break;
      case 4:
      case 9: attribute.strings.push_back(field.bytes()); break;
      case 5: attribute.tensor = parse_tensor_name(field.bytes()); break;
      case 6: attribute.graphs.push_back(parse_graph(field.bytes(), depth + 1)); break;
      case 14: {
        ValueInfo info;
        parse_type(field.bytes(), info);
        if (info.kind == "tensor") attribute.tensor_type = info.data_type;
        break;
      }
      case 20: type = field.integer(); break;
      case 21: attribute.reference = field.bytes(); break;
      default: break;
    }
  });
  // A proto3 writer leaves out a value of zero.
  if (type == float_type) attribute.floats.resize(1);
  if (type == integer_type) attribute.integers.resize(1);
  if (type == string_type) attribute.strings.resize(1);
  return attribute;
}

Node parse_node(std::string_view message, int depth) {
  Node node;
  protobuf::for_each_field(message, [&](const protobuf::Field& field) {
    switch (field.number()) {
      case 1: node.inputs.push_back(field.bytes()); break;
      case 2: node.outputs.push_back(field.bytes()); break;
      case 3: node.name = field.bytes(); break;
      case 4: node.op_type = field.bytes(); break;
      case 5: node.attributes.push_back(parse_attribute(field.bytes(), depth)); break;
      case 7: node.domain = canonical_domain(field.bytes()); break;
      case 8: node.overload = field.bytes(); break;
      default: break;
    }
  });
  return node;
}

std::vector<Dimension> parse_shape(std::string_view message) {
  std::vector<Dimension> shape;
  protobuf::for_each_field(message, [&](const protobuf::Field& entry) {
    if (entry.number() != 1) return;
    Dimension& dimension = shape.emplace_back();
    protobuf::for_each_field(entry.bytes(), [&](const protobuf::Field& field) {
      if (field.number() == 1) dimension.size = field.integer();
      if (field.number() == 2) dimension.name = field.bytes();
    });
  });
  return shape;
}

void parse_type(std::string_view message, ValueInfo& info) {
  protobuf::for_each_field(message, [&](const protobuf::Field& kind) {
    switch (kind.number()) {
      case 1:
        info.kind = "tensor";
        protobuf::for_each_field(kind.bytes(), [&](const protobuf::Field& field) {
          if (field.number() == 1) info.data_type = static_cast<std::int32_t>(field.integer());
          if (field.number() == 2) info.shape = parse_shape(field.bytes());
        });
        break;
      case 4: info.kind = "a sequence"; break;
      case 5: info.kind = "a map"; break;
      case 8: info.kind = "a sparse tensor"; break;
      case 9: info.kind = "an optional value"; break;
      default: break;
    }
  });
}

ValueInfo parse_value_info(std::string_view message) {
  ValueInfo info;
  protobuf::for_each_field(message, [&](const protobuf::Field& field) {
    if (field.number() == 1) info.name = field.bytes();
    if (field.number() == 2) parse_type(field.bytes(), info);
  });
  return info;
}

Graph parse_graph(std::string_view message, int depth) {
  if (depth > max_graph_nesting) refuse("its graphs nest more than {} deep", max_graph_nesting);
  Graph graph;
  protobuf::for_each_field(message, [&](const protobuf::Field& field) {
    switch (field.number()) {
      case 1: graph.nodes.push_back(parse_node(field.bytes(), depth)); break;
      case 5: graph.initializers.push_back(parse_tensor_name(field.bytes())); break;
      case 11: graph.inputs.push_back(parse_value_info(field.bytes())); break;
      case 12: graph.outputs.push_back(parse_value_info(field.bytes())); break;
      case 15: graph.has_sparse_initializers = true; break;
      default: break;
    }
  });
  return graph;
}

void parse_opset(std::string_view message, Opsets& opsets) {
  std::string_view domain;
  std::int64_t version = 0;
  protobuf::for_each_field(message, [&](const protobuf::Field& field) {
    if (field.number() == 1) domain = canonical_domain(field.bytes());
    if (field.number() == 2) version = field.integer();
  });
  opsets[domain] = std::max(opsets[domain], version);
}

Function parse_function(std::string_view message) {
  Function function;
  protobuf::for_each_field(message, [&](const protobuf::Field& field) {
    switch (field.number()) {
      case 1: function.name = field.bytes(); break;
      case 4: function.inputs.push_back(field.bytes()); break;
      case 5: function.outputs.push_back(field.bytes()); break;
      case 7: function.nodes.push_back(parse_node(field.bytes(), 0)); break;
      case 9: parse_opset(field.bytes(), function.opsets); break;
      case 10: function.domain = canonical_domain(field.bytes()); break;
      case 11: function.defaults.push_back(parse_attribute(field.bytes(), 0)); break;
      case 13: function.overload = field.bytes(); break;
      default: break;
    }
  });
  return function;
}

}  // namespace

TensorProto parse_tensor_name(std::string_view message) {
  TensorProto tensor{.name = {}, .message = message};
  protobuf::for_each_field(message, [&](const protobuf::Field& field) {
    if (field.number() == 8) tensor.name = field.bytes();
  });
  return tensor;
}

Model parse_model(std::string_view bytes) {
  if (bytes.starts_with("version https://git-lfs")) {
    refuse("it is a Git LFS pointer, not the model; fetch that with `git lfs pull`");
  }
  Model model;
  bool has_graph = false;
  protobuf::for_each_field(bytes, [&](const protobuf::Field& field) {
    if (field.number() == 7) model.graph = parse_graph(field.bytes(), 0);
    if (field.number() == 8) parse_opset(field.bytes(), model.opsets);
    if (field.number() == 25) model.functions.push_back(parse_function(field.bytes()));
    has_graph = has_graph || field.number() == 7;
  });
  if (!has_graph) refuse("it is not an ONNX model: it has no graph");
  return model;
}

}  // namespace graft::import::onnx
