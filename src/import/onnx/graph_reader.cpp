// Resolves the names in an ONNX graph, imports its nodes in dependency order, and inlines its
// functions.
#include "import/onnx/graph_reader.hpp"

#include <unordered_set>

#include "import/onnx/narrowing.hpp"

namespace graft::import::onnx {
namespace {

constexpr std::int64_t oldest_opset = 7;

/// Appends the names that `node` reads, including those that its subgraphs capture.
void collect_reads(const Node& node, std::vector<std::string_view>& names) {
  names.insert(names.end(), node.inputs.begin(), node.inputs.end());
  for (const Attribute& attribute : node.attributes) {
    for (const Graph& graph : attribute.graphs) {
      std::vector<std::string_view> inside;
      std::unordered_set<std::string_view> local;
      for (const ValueInfo& input : graph.inputs) local.insert(input.name);
      for (const TensorProto& tensor : graph.initializers) local.insert(tensor.name);
      std::ranges::transform(graph.outputs, std::back_inserter(inside), &ValueInfo::name);
      for (const Node& inner : graph.nodes) {
        collect_reads(inner, inside);
        local.insert(inner.outputs.begin(), inner.outputs.end());
      }
      std::ranges::copy_if(inside, std::back_inserter(names),
                           [&](auto name) { return !local.contains(name); });
    }
  }
}

std::string describe(const Node& node) {
  const std::string op = printable(qualified_name(node));
  if (!node.name.empty()) return op + " node " + in_quotes(node.name);
  return op + " node for " + in_quotes(node.outputs.empty() ? "" : node.outputs[0]);
}

Item value_named(const Scope& scope, std::string_view name) {
  const std::optional<Item>* value = scope.find(name);
  if (value == nullptr || !*value) refuse("nothing computes the output {}", in_quotes(name));
  return **value;
}

/// Converts an input that is declared with a narrow type to that type. The caller may have passed
/// any value of the wider type that holds it.
Item as_declared(Item input, const ValueInfo& declared) {
  const NarrowType* narrow = narrow_type(declared.data_type);
  if (narrow == nullptr || input.tensor() == nullptr) return input;
  return {narrowed(*input.tensor(), *narrow, {.saturates = false}), narrow};
}

/// Returns whether the operator only copies elements of its first input, and so works on any type.
bool only_moves_elements(const Node& node) {
  constexpr auto names =
      std::to_array<std::string_view>({"Expand", "Flatten", "Gather", "Reshape", "Slice", "Squeeze",
                                       "Tile", "Transpose", "Unsqueeze"});
  return node.domain.empty() && std::ranges::count(names, node.op_type) != 0;
}

Exprs values_in(const Items& items) {
  Exprs values;
  for (const Item& item : items) {
    for (const Expr value :
         item.tensor() != nullptr ? Exprs(*item.tensor()) : item.sequence()->values())
      values.push_back(value);
  }
  return values;
}

/// Refuses a node with the legacy attributes of an old opset. Old opsets are accepted for operators
/// that have not changed since.
void check_opset(const NodeState& state) {
  const bool legacy =
      state.attributes.contains("broadcast") || state.attributes.contains("is_test");
  if (state.node.domain.empty() && state.opset < oldest_opset && legacy) {
    refuse("opset {} is older than {}; update the model with onnx.version_converter", state.opset,
           oldest_opset);
  }
}

}  // namespace

std::string qualified_name(const Node& node) {
  return fmt::format("{}{}{}", node.domain, node.domain.empty() ? "" : ".", node.op_type);
}

Callees::Callees(const Model& model, const LoadOptions& options) : options_(options) {
  for (const Function& function : model.functions) {
    functions_[{function.domain, function.name, function.overload}] = &function;
  }
  for (const auto add :
       {add_elementwise_operators, add_reduction_operators, add_normalisation_operators,
        add_shape_operators, add_indexing_operators, add_matrix_operators, add_image_operators,
        add_control_operators, add_quantization_operators, add_attention_operators,
        add_recurrent_operators, add_signal_operators, add_random_operators, add_sampling_operators,
        add_selection_operators, add_sequence_operators, add_optimizer_operators,
        add_fused_operators, add_fused_attention_operators}) {
    add(standard_);
  }
}

const Function* Callees::function(const Node& node) const {
  const auto found = functions_.find({node.domain, node.op_type, node.overload});
  if (found == functions_.end() || options_.onnx_operators.contains(qualified_name(node)))
    return nullptr;
  return found->second;
}

OperatorTable::Reader Callees::importer(const Node& node) const {
  const auto custom = options_.onnx_operators.find(qualified_name(node));
  if (custom != options_.onnx_operators.end()) return custom->second;
  const auto standard = standard_.readers.find(qualified_name(node));
  return standard != standard_.readers.end() ? standard->second : nullptr;
}

std::vector<std::string> Callees::standard_names() const {
  std::vector<std::string> names;
  names.reserve(standard_.readers.size());
  for (const auto& [name, reader] : standard_.readers) names.emplace_back(name);
  return names;
}

const std::optional<Item>* Scope::find(std::string_view name) const {
  for (const Scope* scope = this; scope != nullptr; scope = scope->outer) {
    if (const auto found = scope->values.find(name); found != scope->values.end())
      return &found->second;
  }
  return nullptr;
}

std::vector<const ValueInfo*> required_inputs(const Graph& graph) {
  std::unordered_set<std::string_view> initialized;
  for (const TensorProto& tensor : graph.initializers) initialized.insert(tensor.name);
  std::vector<const ValueInfo*> inputs;
  for (const ValueInfo& input : graph.inputs) {
    if (!initialized.contains(input.name)) inputs.push_back(&input);
  }
  return inputs;
}

Item GraphReader::constant(const TensorProto& tensor) const {
  const StoredTensor stored = tensors.decode_stored(tensor.message);
  return {constant_of(builder, stored), stored.narrow};
}

Items GraphReader::read(const Graph& graph, const Items& inputs, const Scope& outer,
                        std::span<const std::string> overrides) {
  if (graph.has_sparse_initializers) refuse("sparse initializers are not supported");
  Scope scope{outer.opsets, &outer, outer.arguments};
  auto declared = required_inputs(graph);
  for (const std::string_view name : overrides)
    declared.push_back(&*std::ranges::find(graph.inputs, name, &ValueInfo::name));
  if (declared.size() != inputs.size()) {
    refuse("its graph takes {} inputs, but is given {}", declared.size(), inputs.size());
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    // Some exporters declare a loop's counter and condition as vectors of one element.
    const auto& shape = declared[i]->shape;
    const Expr* tensor = inputs[i].tensor();
    const bool as_vector =
        tensor != nullptr && tensor->rank() == 0 && shape && shape->size() == 1 && i < 2;
    scope.values[declared[i]->name] =
        as_declared(as_vector ? Item{unsqueeze(*tensor, {0})} : inputs[i], *declared[i]);
  }
  for (const TensorProto& tensor : graph.initializers) {
    if (std::ranges::count(overrides, tensor.name) != 0) continue;
    builder.at("initializer " + in_quotes(tensor.name),
               [&] { scope.values[tensor.name] = constant(tensor); });
  }
  read_nodes(graph.nodes, scope);
  Items outputs;
  for (const ValueInfo& output : graph.outputs) outputs.push_back(value_named(scope, output.name));
  return outputs;
}

/// Imports each node once its inputs are defined. Nodes should be in topological order, but editing
/// tools do not always leave them so.
void GraphReader::read_nodes(const std::vector<Node>& nodes, Scope& scope) {
  struct Pending {
    const Node* node;
    std::vector<std::string_view> reads{};
  };
  std::map<std::string_view, std::vector<Pending>> waiting;
  for (const Node& next : nodes) {
    std::vector<Pending> ready{{&next}};
    collect_reads(next, ready[0].reads);
    while (!ready.empty()) {
      Pending pending = std::move(ready.back());
      ready.pop_back();
      auto& reads = pending.reads;
      while (!reads.empty() && (reads.back().empty() || scope.find(reads.back()) != nullptr))
        reads.pop_back();
      if (!reads.empty()) {
        auto& others = waiting[reads.back()];
        others.push_back(std::move(pending));
        continue;
      }
      builder.at(describe(*pending.node), [&] { read_node(*pending.node, scope); });
      for (const std::string_view output : pending.node->outputs) {
        if (auto woken = waiting.extract(output))
          std::ranges::move(woken.mapped(), std::back_inserter(ready));
      }
    }
  }
  if (waiting.empty()) return;
  std::set<std::string_view> blocked;
  for (const auto& [name, readers] : waiting) {
    for (const Pending& reader : readers)
      blocked.insert(reader.node->outputs.begin(), reader.node->outputs.end());
  }
  for (const auto& [name, readers] : waiting) {
    if (!blocked.contains(name))
      refuse("{}: nothing computes its input {}", describe(*readers[0].node), in_quotes(name));
  }
  refuse("{}: it depends on a cycle of nodes", describe(*waiting.begin()->second[0].node));
}

void GraphReader::read_node(const Node& node, Scope& scope) {
  NodeState state{*this, node, scope};
  const auto opset = scope.opsets.find(node.domain);
  if (opset == scope.opsets.end() && node.domain.empty())
    refuse("the model does not say which opset it uses");
  state.opset = opset == scope.opsets.end() ? 1 : opset->second;
  for (const std::string_view name : node.inputs) {
    const auto& input = state.inputs.emplace_back(name.empty() ? std::nullopt : *scope.find(name));
    if (input && input->narrow != nullptr) state.narrow_inputs.insert(state.inputs.size() - 1);
  }
  for (const Attribute& attribute : node.attributes) {
    if (attribute.reference.empty()) {
      state.attributes[attribute.name] = &attribute;
    } else if (const auto given = scope.arguments.find(attribute.reference);
               given != scope.arguments.end()) {
      state.attributes[attribute.name] = given->second;
    }
  }
  check_opset(state);

  Items outputs;
  if (const Function* function = callees_.function(node)) {
    outputs = call(*function, state);
    state.narrow_inputs.clear();
  } else {
    state.unread = state.attributes;
    OnnxNode view(state);
    view.ignore({"consumed_inputs"});
    builder.in_order([&] {
      outputs = callees_.importer(node)(view);
      return values_in(outputs);
    });
    if (only_moves_elements(node) && !outputs.empty())
      outputs[0].narrow = state.take_narrow_input(0);
    if (!state.unread.empty())
      refuse("the attribute {} is not supported", in_quotes(state.unread.begin()->first));
  }
  if (!state.narrow_inputs.empty()) {
    const std::size_t input = *state.narrow_inputs.begin();
    refuse("its input {} is of {}, which must first be cast or dequantised",
           in_quotes(node.inputs[input]), state.inputs[input]->narrow->name);
  }
  for (std::size_t i = 0; i < node.outputs.size(); ++i) {
    if (node.outputs[i].empty()) continue;
    if (i >= outputs.size()) refuse("output {} is not supported", i);
    scope.values[node.outputs[i]] = outputs[i];
  }
}

Items GraphReader::call(const Function& function, const NodeState& state) {
  Opsets opsets = function.opsets;
  opsets.insert(state.scope.opsets.begin(), state.scope.opsets.end());
  Scope scope{opsets, nullptr, state.attributes};
  for (const Attribute& fallback : function.defaults)
    scope.arguments.emplace(fallback.name, &fallback);
  if (state.inputs.size() > function.inputs.size())
    refuse("the function takes {} inputs", function.inputs.size());
  for (std::size_t i = 0; i < function.inputs.size(); ++i) {
    scope.values[function.inputs[i]] = i < state.inputs.size() ? state.inputs[i] : std::nullopt;
  }
  read_nodes(function.nodes, scope);
  Items outputs;
  for (const std::string_view name : function.outputs) outputs.push_back(value_named(scope, name));
  return outputs;
}

}  // namespace graft::import::onnx
