// The `Source` for ONNX models. It parses and checks the file, and reads any external data.
#include <set>

#include "import/onnx/graph_reader.hpp"
#include "import/source.hpp"

namespace graft::import::onnx {
namespace {

/// Visits every reachable node before any is imported, to list all the unsupported operators at
/// once, and to limit nesting and inlining.
class Survey {
 public:
  explicit Survey(const Callees& callees) : callees_(callees) {}

  void check(const Graph& graph) {
    size_of(graph.nodes, 0);
    refuse_unsupported(unsupported_);
  }

 private:
  static constexpr int max_depth = 64;
  static constexpr std::size_t max_inlined_nodes = 1'000'000;

  struct Size {
    std::size_t inlined = 0;  ///< The nodes that calls expand to.
    int depth = 0;
  };

  Size size_of(const std::vector<Node>& nodes, int depth) {
    Size size;
    const auto include = [&](Size inner) {
      size = {size.inlined + inner.inlined, std::max(size.depth, inner.depth + 1)};
      if (size.inlined > max_inlined_nodes)
        refuse("its functions expand to over {} nodes", max_inlined_nodes);
    };
    for (const Node& node : nodes) {
      if (std::max(depth, size.depth) > max_depth)
        refuse("its functions and graphs nest more than {} deep", max_depth);
      for (const Attribute& attribute : node.attributes) {
        for (const Graph& graph : attribute.graphs) include(size_of(graph.nodes, depth + 1));
      }
      if (const Function* function = callees_.function(node)) {
        if (!sizes_.contains(function))
          sizes_.emplace(function, size_of(function->nodes, depth + 1));
        include({sizes_[function].inlined + function->nodes.size(), sizes_[function].depth});
      } else if (!callees_.importer(node)) {
        unsupported_.insert(printable(qualified_name(node)));
      }
    }
    return size;
  }

  const Callees& callees_;
  std::map<const Function*, Size> sizes_;
  std::set<std::string> unsupported_;
};

DeclaredInput declared_input(const ValueInfo& info) try {
  if (info.kind != "tensor") refuse("it is {}, and only tensors are supported", info.kind);
  DeclaredInput input{std::string(info.name), stored_type(info.data_type).element, std::nullopt};
  if (!info.shape) return input;
  input.dims.emplace();
  for (const auto& [size, name] : *info.shape) {
    // Exporters use these names for unrelated sizes, so they must not become one symbol.
    const bool anonymous = name == "?" || name == "None" || name == "-1" || name == "*";
    input.dims->push_back({size >= 0 ? size : std::nullopt, std::string(anonymous ? "" : name)});
  }
  return input;
} catch (const Error& error) {
  refuse("input {}: {}", in_quotes(info.name), error.what());
}

class OnnxSource : public Source {
 public:
  OnnxSource(MappedFile file, const std::filesystem::path& path, const LoadOptions& options)
      : file_(std::move(file)),
        model_(parse_model(file_.bytes)),
        callees_(model_, options),
        tensors_(file_.owner, path) {
    Survey(callees_).check(model_.graph);
    std::set<std::string_view> seen;
    for (const ValueInfo* input : required_inputs(model_.graph)) {
      inputs.push_back(declared_input(*input));
      seen.insert(input->name);
    }
    for (const ValueInfo& input : model_.graph.inputs) {
      if (seen.insert(input.name).second) optional_names.emplace_back(input.name);
    }
    for (const ValueInfo& output : model_.graph.outputs) output_names.emplace_back(output.name);

    // All external files are read here, so that a later compilation sees the same weights.
    fetch_tensors(model_.graph);
    for (const Function& function : model_.functions) {
      fetch_tensors(function.defaults);
      for (const Node& node : function.nodes) fetch_tensors(node.attributes);
    }
    weight_files = tensors_.external_files();
  }

  Exprs build(ModelBuilder& builder, const Exprs& arguments,
              std::span<const std::string> overrides) const override {
    const Items outputs = GraphReader(builder, callees_, tensors_)
                              .read(model_.graph, arguments, Scope{model_.opsets}, overrides);
    Exprs tensors;
    for (const Item& output : outputs) {
      if (output.tensor() == nullptr) {
        refuse("output {}: it is {}, and only tensors are supported",
               in_quotes(output_names[tensors.size()]),
               output.is_optional_tensor ? "an optional value" : "a sequence");
      }
      tensors.push_back(*output.tensor());
    }
    return tensors;
  }

  DeclaredInput optional_input(const std::string& name) const override {
    if (std::ranges::count(optional_names, name) == 0) return Source::optional_input(name);
    return declared_input(*std::ranges::find(model_.graph.inputs, name, &ValueInfo::name));
  }

 private:
  void fetch_tensors(const Graph& graph) {
    for (const TensorProto& tensor : graph.initializers) tensors_.fetch(tensor.message);
    for (const Node& node : graph.nodes) fetch_tensors(node.attributes);
  }
  void fetch_tensors(const std::vector<Attribute>& attributes) {
    for (const Attribute& attribute : attributes) {
      if (attribute.tensor) tensors_.fetch(attribute.tensor->message);
      for (const Graph& graph : attribute.graphs) fetch_tensors(graph);
    }
  }

  MappedFile file_;
  Model model_;
  Callees callees_;
  TensorDecoder tensors_;
};

}  // namespace

std::unique_ptr<Source> open(MappedFile file, const std::filesystem::path& path,
                             const LoadOptions& options) {
  return std::make_unique<OnnxSource>(std::move(file), path, options);
}

}  // namespace graft::import::onnx

std::vector<std::string> graft::onnx_operators() {
  const LoadOptions options;
  return import::onnx::Callees(import::onnx::Model{}, options).standard_names();
}
