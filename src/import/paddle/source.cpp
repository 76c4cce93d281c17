// The `Source` for Paddle 3's inference programs. In the JSON, "#" is a name or an id, "I", "O" and
// "A" are an op's operands, results and attributes, and "%" is a value's id.
#include "import/source.hpp"

#include <boost/json/parse.hpp>
#include <unordered_map>

#include "import/control_flow.hpp"
#include "import/mapped_file.hpp"
#include "import/paddle/parameters.hpp"

namespace graft::import::paddle {
namespace {

OperatorTable make_table() {
  OperatorTable table;
  for (const auto add : {add_math_ops, add_tensor_ops, add_layer_ops}) add(table);
  return table;
}

/// Returns an op's name, without the prefix "1." of the main dialect or the trailing underscore of
/// an in-place op.
std::string_view op_name(const Json& op) {
  std::string_view name = text_of(member(op, "#"));
  if (name.starts_with("1.")) name.remove_prefix(2);
  if (name.ends_with('_')) name.remove_suffix(1);
  return name;
}

const Json& block_of(const Json& owner, std::size_t region) {
  const auto& regions = elements(member(owner, "regions"));
  if (region >= regions.size() || elements(member(regions[region], "blocks")).size() != 1) {
    refuse("it is not a Paddle program: expected a region with one block");
  }
  return elements(member(regions[region], "blocks"))[0];
}

std::string_view parameter_name(const Json& op) {
  const auto& attributes = elements(member(op, "A"));
  if (attributes.size() < 4) refuse("it is not a Paddle program: a parameter has no name");
  return text_of(attributes[3]);
}

const Json& named_attribute(const Json& op, std::string_view name) {
  for (const Json& entry : elements(member(op, "A"))) {
    if (text_of(member(entry, "N")) == name) return member(member(entry, "AT"), "D");
  }
  refuse("{} has no attribute '{}'", printable(op_name(op)), name);
}

class BlockReader {
 public:
  BlockReader(ModelBuilder& builder, const OperatorTable& table,
              const std::map<std::string_view, Tensor>& parameters, const Exprs& arguments)
      : builder_(builder), table_(table), parameters_(parameters), arguments_(arguments) {}

  /// Imports a block, and returns the values that it yields or fetches.
  Exprs read(const Json& block, const Exprs& arguments) {
    const auto& declared = elements(member(block, "args"));
    if (declared.size() != arguments.size()) refuse("a block has the wrong number of arguments");
    scopes_.emplace_back();
    for (std::size_t i = 0; i < declared.size(); ++i)
      define(member(declared[i], "#"), arguments[i]);
    Given given;
    for (const Json& op : elements(member(block, "ops"))) {
      if (op_name(op) == "p") {  // A parameter.
        define(member(member(op, "O"), "%"), builder_.constant(parameters_.at(parameter_name(op))));
        continue;
      }
      const auto& results = elements(member(op, "O"));
      const std::int64_t id = results.empty() ? 0 : integer_of(member(results[0], "%"));
      builder_.at(fmt::format("{} op for %{}", printable(op_name(op)), id),
                  [&] { read_op(op, given); });
    }
    scopes_.pop_back();
    Exprs ordered;
    for (const auto& [position, value] : given) ordered.push_back(value);
    return ordered;
  }

 private:
  using Given = std::multimap<std::int64_t, Expr>;

  void read_op(const Json& op, Given& given) {
    const std::string_view name = op_name(op);
    Node node(builder_, op, operands_of(op));
    if (name == "fetch") {
      given.emplace(node.integer("col"), node[0]);
    } else if (name == "2.yield") {
      for (std::size_t i = 0; i < node.operand_count(); ++i) given.emplace(i, node[i]);
    } else {
      const Exprs results = compute(name, op, node);
      if (name.ends_with("_interp") && is_misdeclared(node, results.at(0))) trusts_extents_ = false;
      define_results(elements(member(op, "O")), results);
      const std::size_t target = name == "assign_out" ? 1 : 0;
      if (text_of(member(op, "#")).ends_with('_') && name != "batch_norm" &&
          node.has_operand(target)) {
        overwrite(member(elements(member(op, "I"))[target], "%"),
                  cast(results.at(0), node[target].element()));
      }
    }
  }

  /// Returns whether a resized shape differs from the declared one. Paddle infers the extent in
  /// f32, but its kernel computes it in f64. If they differ, later declared shapes are wrong too.
  static bool is_misdeclared(const Node& node, Expr resized) {
    const auto agree = [](std::int64_t declared, DimExpr extent) {
      return declared < 0 || extent == declared;
    };
    return !std::ranges::equal(node.result().shape, resized.dims(), agree);
  }

  /// Applies an in-place update, which later reads in this block see. After a branch that updates a
  /// value, the IR has no name for it, so reading it there is an error.
  void overwrite(const Json& id, Expr value) {
    const std::size_t home = scope_of(integer_of(id));
    if (home < innermost_loop_) refuse("it changes a value from outside its loop in place");
    if (home + 1 < scopes_.size()) changed_in_branch_.push_back(integer_of(id));
    define(id, value);
  }

  std::size_t scope_of(std::int64_t id) const {
    for (std::size_t depth = scopes_.size(); depth-- > 0;) {
      const auto found = scopes_[depth].find(id);
      if (found == scopes_[depth].end()) continue;
      if (found->second.empty()) break;
      return depth;
    }
    refuse(
        "it uses %{}, which is undefined, is changed in place by a branch, or is a result that "
        "only training has",
        id);
  }

  std::vector<Exprs> operands_of(const Json& op) const {
    std::vector<Exprs> operands;
    for (const Json& operand : elements(member(op, "I"))) {
      const std::int64_t id = integer_of(member(operand, "%"));
      operands.push_back(id == 0 ? Exprs() : scopes_[scope_of(id)].at(id));
    }
    return operands;
  }

  Exprs compute(std::string_view name, const Json& op, Node& node) {
    if (name == "data") return arguments_.at(next_argument_++);
    if (name == "if") return read_branches(op, node);
    if (name == "while") return read_while(op, node);
    return builder_.in_order([&] { return table_.readers.at(name)(node); });
  }

  Exprs read_branches(const Json& op, Node& node) {
    const std::size_t earlier = changed_in_branch_.size();
    Exprs results =
        branch(node[0], [&](bool taken) { return read(block_of(op, taken ? 0 : 1), {}); });
    for (std::size_t i = earlier; i < changed_in_branch_.size(); ++i) {
      // An empty list marks the value as unreadable in the rest of this block, even if an outer
      // block defines it.
      scopes_.back()[changed_in_branch_[i]].clear();
    }
    return results;
  }

  /// Imports `while`. The condition is the first element of the state, but is not an argument of
  /// the body.
  Exprs read_while(const Json& op, Node& node) {
    const auto after_first = [](const Exprs& all) { return Exprs(all.begin() + 1, all.end()); };
    Exprs state = reshape(node[0], {});
    for (std::size_t i = 1; i < node.operand_count(); ++i) state.push_back(node[i]);
    const auto step = [&](const Exprs& now) {
      const std::size_t outer_loop = std::exchange(innermost_loop_, scopes_.size());
      Exprs next = read(block_of(op, 0), after_first(now));
      innermost_loop_ = outer_loop;
      if (next.size() != now.size()) refuse("its body yields the wrong number of values");
      next[0] = reshape(next[0], {});
      return next;
    };
    return after_first(loop(builder_, state, [](const Exprs& now) { return now[0]; }, step));
  }

  void define_results(const boost::json::array& results, const Exprs& computed) {
    if (!results.empty() && member(member(results[0], "TT"), "#") == "0.t_vec")
      return define(member(results[0], "%"), computed);
    for (std::size_t i = 0; i < std::min(results.size(), computed.size()); ++i) {
      const auto type = declared_type(results[i]);
      if (!type) continue;
      Expr value = cast(computed[i], type->element);
      Dims dims(type->shape.begin(), type->shape.end());
      if (element_count(value.dims()) == 1 && value.rank() != std::ssize(dims))
        value = reshape(value, Dims(dims.size(), 1));
      for (std::int64_t axis = 0; axis < std::min(value.rank(), std::ssize(dims)); ++axis) {
        if (type->shape[axis] < 0 || !trusts_extents_) dims[axis] = value.dim(axis);
      }
      define(member(results[i], "%"),
             conform(value, dims, "the result is not of the shape that the file declares"));
    }
  }

  void define(const Json& id, const Exprs& value) { scopes_.back()[integer_of(id)] = value; }

  ModelBuilder& builder_;
  const OperatorTable& table_;
  const std::map<std::string_view, Tensor>& parameters_;
  const Exprs& arguments_;
  std::size_t next_argument_ = 0;
  bool trusts_extents_ = true;
  std::vector<std::unordered_map<std::int64_t, Exprs>> scopes_;  ///< One for each open block.
  std::size_t innermost_loop_ = 0;                               ///< The scope of that loop's body.
  std::vector<std::int64_t> changed_in_branch_;
};

Json parse_program(const std::filesystem::path& path) {
  const MappedFile file = map_file(path);
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  boost::json::parse_options options;
  options.max_depth = 256;
  boost::system::error_code error;
  Json root = boost::json::parse(file.bytes.substr(file.bytes.starts_with(byte_order_mark) ? 3 : 0),
                                 error, {}, options);
  if (error) refuse("it is not valid JSON: {}", error.message());
  if (member(member(root, "base_code"), "magic") != "pir")
    refuse("it is not a Paddle program: its magic is not \"pir\"");
  return root;
}

class PaddleSource : public Source {
 public:
  explicit PaddleSource(const std::filesystem::path& path) : root_(parse_program(path)) {
    Found found;
    survey(block_of(member(root_, "program"), 0), true, found);
    refuse_unsupported(found.unsupported);
    for (const auto& [column, name] : found.outputs) output_names.emplace_back(name);
    weight_files = {in_any_case(std::filesystem::path(path).replace_extension(".pdiparams"))};
    parameters_ = read_parameters(weight_files[0], found.parameters);
  }

  Exprs build(ModelBuilder& builder, const Exprs& arguments,
              std::span<const std::string> /*overrides*/) const override {
    return BlockReader(builder, table_, parameters_, arguments)
        .read(block_of(member(root_, "program"), 0), {});
  }

 private:
  struct Found {
    std::set<std::string> unsupported;
    std::map<std::string_view, DeclaredType> parameters;
    std::multimap<std::int64_t, std::string_view> outputs;
  };

  void survey(const Json& block, bool is_outermost, Found& found) {
    for (const Json& op : elements(member(block, "ops"))) {
      const std::string_view name = op_name(op);
      if (name == "if" || name == "while") {
        for (std::size_t i = 0; i < (name == "if" ? 2 : 1); ++i)
          survey(block_of(op, i), false, found);
      } else if (name == "p") {
        found.parameters[parameter_name(op)] = tensor_declared(member(op, "O"));
      } else if (name == "data" && is_outermost && !elements(member(op, "O")).empty()) {
        const DeclaredType type = tensor_declared(elements(member(op, "O"))[0]);
        inputs.push_back({std::string(text_of(named_attribute(op, "name"))), type.element, {}});
        auto& dims = inputs.back().dims.emplace();
        for (const std::int64_t extent : type.shape)
          dims.push_back({extent < 0 ? std::nullopt : std::optional(extent), ""});
      } else if (name == "fetch" && is_outermost) {
        found.outputs.emplace(integer_of(named_attribute(op, "col")),
                              text_of(named_attribute(op, "name")));
      } else if ((name != "2.yield" || is_outermost) && !table_.readers.contains(name)) {
        found.unsupported.insert(printable(name));
      }
    }
  }

  static DeclaredType tensor_declared(const Json& value) {
    const auto type = declared_type(value);
    if (!type) refuse("inputs and parameters must be dense tensors");
    return *type;
  }

  Json root_;
  OperatorTable table_ = make_table();
  std::map<std::string_view, Tensor> parameters_;
};

}  // namespace

std::unique_ptr<Source> open(const std::filesystem::path& path) {
  return std::make_unique<PaddleSource>(path);
}

}  // namespace graft::import::paddle

std::vector<std::string> graft::paddle_operators() {
  std::set<std::string> names{"if", "while"};
  for (const auto& [name, reader] : import::paddle::make_table().readers) {
    if (name.find('.') == name.npos) names.emplace(name);
  }
  return {names.begin(), names.end()};
}
