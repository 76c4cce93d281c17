// Walks an ONNX graph, and has the importer of each node build its part of the program.
#pragma once

#include <graft/runtime/model.hpp>
#include <set>
#include <unordered_map>

#include "import/onnx/operators.hpp"
#include "import/onnx/proto.hpp"

namespace graft::import::onnx {

/// What the nodes of a model can call: the user's importers, the model's functions and the
/// standard operators, in that order.
class Callees {
 public:
  Callees(const Model& model, const LoadOptions& options);

  const Function* function(const Node& node) const;
  /// Empty if there is none.
  OperatorTable::Reader importer(const Node& node) const;
  std::vector<std::string> standard_names() const;

 private:
  const LoadOptions& options_;
  std::map<std::array<std::string_view, 3>, const Function*> functions_;
  OperatorTable standard_;
};

/// `Add`, or `com.example.Scale` outside the default domain.
std::string qualified_name(const Node& node);

/// The names that a node can see.
struct Scope {
  const Opsets& opsets;
  const Scope* outer = nullptr;
  /// Inside a function, the attributes of the call.
  std::map<std::string_view, const Attribute*> arguments{};
  /// Nothing stands for an optional input that a call left out.
  std::unordered_map<std::string_view, std::optional<Item>> values{};

  const std::optional<Item>* find(std::string_view name) const;
};

class GraphReader {
 public:
  GraphReader(ModelBuilder& builder, const Callees& callees, const TensorDecoder& tensors)
      : builder(builder), tensors(tensors), callees_(callees) {}

  /// The outputs of `graph`, given those of its inputs that have no initializer, and then those
  /// named in `overrides`.
  Items read(const Graph& graph, const Items& inputs, const Scope& outer,
             std::span<const std::string> overrides = {});
  Item constant(const TensorProto& tensor) const;

  ModelBuilder& builder;
  const TensorDecoder& tensors;
  /// What is being read will be thrown away: it only shows how a loop changes its sequences.
  bool is_probing = false;

 private:
  void read_nodes(const std::vector<Node>& nodes, Scope& scope);
  void read_node(const Node& node, Scope& scope);
  Items call(const Function& function, const NodeState& state);

  const Callees& callees_;
};

/// The inputs of `graph` that have no initializer.
std::vector<const ValueInfo*> required_inputs(const Graph& graph);

/// What an OnnxNode refers to.
struct NodeState {
  GraphReader& reader;
  const Node& node;
  const Scope& scope;
  std::int64_t opset = 0;
  std::vector<std::optional<Item>> inputs{};
  std::map<std::string_view, const Attribute*> attributes{};
  std::map<std::string_view, const Attribute*> unread{};
  /// The inputs of a narrow type that the importer has not yet said it takes as such.
  std::set<std::size_t> narrow_inputs{};

  /// Null if absent. Otherwise it counts as read.
  const Attribute* take_attribute(std::string_view name);
  /// The type of that input if it is narrow, and else null.
  const NarrowType* take_narrow_input(std::size_t index);
  /// That input, whatever it is.
  const Item& take_item(std::size_t index);
  /// Reads the graph in that attribute at the builder's insertion point.
  Items read_graph(std::string_view attribute, const Items& arguments);
  /// The same for a graph that must give tensors.
  Exprs read_tensor_graph(std::string_view attribute, const Exprs& arguments);
};

}  // namespace graft::import::onnx
