#include "import/onnx/graph_reader.hpp"

#include <unordered_set>

#include "import/library/quantization.hpp"

namespace graft::import::onnx {
namespace {

constexpr std::int64_t oldest_opset = 7;

/// The names that `node` reads, those that its graphs capture included.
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

Expr value_named(const Scope& scope, std::string_view name) {
  const std::optional<Expr>* value = scope.find(name);
  if (value == nullptr || !*value) refuse("nothing computes the output {}", in_quotes(name));
  if (const int bits = scope.narrow_bits(name))
    refuse("the output {} has {}-bit integers, which are not supported", in_quotes(name), bits);
  return **value;
}

/// Older opsets are read too where an operator has not changed since.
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
        add_control_operators, add_quantization_operators}) {
    add(standard_);
  }
}

const Function* Callees::function(const Node& node) const {
  const auto found = functions_.find({node.domain, node.op_type, node.overload});
  if (found == functions_.end() || options_.onnx_operators.contains(qualified_name(node)))
    return nullptr;
  return found->second;
}

OnnxImporter Callees::importer(const Node& node) const {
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

const std::optional<Expr>* Scope::find(std::string_view name) const {
  for (const Scope* scope = this; scope != nullptr; scope = scope->outer) {
    if (const auto found = scope->values.find(name); found != scope->values.end())
      return &found->second;
  }
  return nullptr;
}

int Scope::narrow_bits(std::string_view name) const {
  if (!values.contains(name)) return outer != nullptr ? outer->narrow_bits(name) : 0;
  return narrow.contains(name) ? narrow.at(name) : 0;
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

Exprs GraphReader::read(const Graph& graph, const Exprs& inputs, const Scope& outer,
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
    const bool as_vector = inputs[i].rank() == 0 && shape && shape->size() == 1 && i < 2;
    scope.values[declared[i]->name] = as_vector ? unsqueeze(inputs[i], {0}) : inputs[i];
  }
  for (const TensorProto& tensor : graph.initializers) {
    if (std::ranges::count(overrides, tensor.name) != 0) continue;
    builder.at("initializer " + in_quotes(tensor.name), [&] {
      const auto [data, narrow_bits, shape] = tensors.decode_stored(tensor.message);
      Expr value = builder.constant(data);
      if (narrow_bits != 0) {
        const Dims dims(shape.begin(), shape.end());
        value = reshape(slice(unpack_bits(value, narrow_bits), 0, 0, element_count(dims)), dims);
        scope.narrow[tensor.name] = narrow_bits;
      }
      scope.values[tensor.name] = value;
    });
  }
  read_nodes(graph.nodes, scope);
  Exprs outputs;
  for (const ValueInfo& output : graph.outputs) outputs.push_back(value_named(scope, output.name));
  return outputs;
}

/// Nodes should be in topological order, but editing tools do not always leave them so.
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
    if (scope.narrow_bits(name) != 0) state.narrow_inputs.insert(state.inputs.size());
    state.inputs.push_back(name.empty() ? std::nullopt : *scope.find(name));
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

  Exprs outputs;
  if (const Function* function = callees_.function(node)) {
    outputs = call(*function, state);
  } else {
    state.unread = state.attributes;
    OnnxNode view(state);
    view.ignore({"consumed_inputs"});
    outputs = builder.in_order([&] { return callees_.importer(node)(view); });
    if (!state.unread.empty())
      refuse("the attribute {} is not supported", in_quotes(state.unread.begin()->first));
  }
  if (!state.narrow_inputs.empty()) {
    const std::string_view name = node.inputs[*state.narrow_inputs.begin()];
    refuse("its input {} has {}-bit integers, which can only be dequantised", in_quotes(name),
           scope.narrow_bits(name));
  }
  for (std::size_t i = 0; i < node.outputs.size(); ++i) {
    if (node.outputs[i].empty()) continue;
    if (i >= outputs.size()) refuse("output {} is not supported", i);
    scope.values[node.outputs[i]] = outputs[i];
    if (i == 0 && state.narrow_output != 0) scope.narrow[node.outputs[i]] = state.narrow_output;
  }
}

Exprs GraphReader::call(const Function& function, const NodeState& state) {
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
  Exprs outputs;
  for (const std::string_view name : function.outputs) outputs.push_back(value_named(scope, name));
  return outputs;
}

}  // namespace graft::import::onnx
