// Walks an ONNX graph, and has the importer of each node build its part of the program.
#pragma once

#include <graft/runtime/model.hpp>
#include <set>
#include <unordered_map>

#include "import/onnx/operators.hpp"
#include "import/onnx/proto.hpp"

namespace graft::import::onnx {

/// Resolves what a node calls. It tries the user's importers, the model's functions and the
/// standard operators, in that order.
class Callees {
 public:
  Callees(const Model& model, const LoadOptions& options);

  /// Returns the model's function that `node` calls, or null.
  const Function* function(const Node& node) const;
  /// Returns the node's importer, which is empty if there is none.
  OperatorTable::Reader importer(const Node& node) const;
  std::vector<std::string> standard_names() const;

 private:
  const LoadOptions& options_;
  std::map<std::array<std::string_view, 3>, const Function*> functions_;
  OperatorTable standard_;
};

/// Returns a name such as `Add`, or `com.example.Scale` outside the default domain.
std::string qualified_name(const Node& node);

/// The names that a node can see.
struct Scope {
  const Opsets& opsets;
  const Scope* outer = nullptr;
  /// Inside a function, this holds the attributes of the call.
  std::map<std::string_view, const Attribute*> arguments{};
  /// An unset item is an optional input that the call left out.
  std::unordered_map<std::string_view, std::optional<Item>> values{};

  const std::optional<Item>* find(std::string_view name) const;
};

class GraphReader {
 public:
  GraphReader(ModelBuilder& builder, const Callees& callees, const TensorDecoder& tensors)
      : builder(builder), tensors(tensors), callees_(callees) {}

  /// Imports `graph`, and returns its outputs. `inputs` lists the inputs that have no initializer,
  /// followed by those named in `overrides`.
  Items read(const Graph& graph, const Items& inputs, const Scope& outer,
             std::span<const std::string> overrides = {});
  Item constant(const TensorProto& tensor) const;

  ModelBuilder& builder;
  const TensorDecoder& tensors;
  /// Set during a trial import of a loop body. Its ops are discarded: it only shows how the loop
  /// changes its sequences.
  bool is_probing = false;

 private:
  void read_nodes(const std::vector<Node>& nodes, Scope& scope);
  void read_node(const Node& node, Scope& scope);
  Items call(const Function& function, const NodeState& state);

  const Callees& callees_;
};

/// Returns the inputs of `graph` that have no initializer.
std::vector<const ValueInfo*> required_inputs(const Graph& graph);

/// The state behind an `OnnxNode`, while its importer runs.
struct NodeState {
  GraphReader& reader;
  const Node& node;
  const Scope& scope;
  std::int64_t opset = 0;
  std::vector<std::optional<Item>> inputs{};
  std::map<std::string_view, const Attribute*> attributes{};
  /// The attributes that the importer has not read. Any that remain are an error.
  std::map<std::string_view, const Attribute*> unread{};
  /// The inputs of a narrow type that the importer has not accepted. Any that remain are an error.
  std::set<std::size_t> narrow_inputs{};

  /// Returns the attribute and marks it as read, or returns null if it is absent.
  const Attribute* take_attribute(std::string_view name);
  /// Accepts the input even if it is narrow, and returns its narrow type, or null.
  const NarrowType* take_narrow_input(std::size_t index);
  /// Accepts and returns the input, whatever kind of item it is.
  const Item& take_item(std::size_t index);
  /// Imports the subgraph in `attribute` at the builder's insertion point.
  Items read_graph(std::string_view attribute, const Items& arguments);
  /// Like `read_graph`, for a subgraph whose outputs must be tensors.
  Exprs read_tensor_graph(std::string_view attribute, const Exprs& arguments);
};

}  // namespace graft::import::onnx
