// The loader for ONNX and Paddle models. It builds the program from a `Source`, and builds it again
// with values from the example inputs whenever an importer throws `NeedsConstants`.
#include <graft/ir/verifier.hpp>
#include <graft/tensor/signature.hpp>

#include "import/loader.hpp"
#include "import/source.hpp"

namespace graft::import {
namespace {

class ForeignLoader : public Loader {
 public:
  ForeignLoader(std::shared_ptr<const Source> source, const LoadOptions& options,
                std::vector<std::string> overrides = {})
      : source_(std::move(source)),
        options_(options),
        overrides_(std::move(overrides)),
        inputs_(source_->inputs) {
    for (const std::string& name : overrides_) {
      if (std::ranges::count(overrides_, name) > 1)
        refuse("{} is overridden twice", in_quotes(name));
      inputs_.push_back(source_->optional_input(name));
    }
    Context context;
    check_fixed_dims(declare(context, {}, {}), options);
  }

  ModelSignature signature(Context& context) const override {
    return {declare(context, options_.dims, {}), source_->output_names, source_->optional_names};
  }
  std::unique_ptr<Loader> overriding(const std::vector<std::string>& names) const override {
    return std::make_unique<ForeignLoader>(source_, options_, names);
  }
  std::vector<std::filesystem::path> weight_files() const override { return source_->weight_files; }

  Program load(Context& context, std::span<const Tensor> examples,
               Specialisation& taken) const override {
    if (!examples.empty() && examples.size() != inputs_.size()) {
      refuse("the model takes {} inputs, but is given {}", inputs_.size(), examples.size());
    }
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      if (inputs_[i].dims) continue;
      if (examples.empty())
        throw NeedsExamples(
            fmt::format("input {} has no rank, so the model can be compiled only for given inputs",
                        in_quotes(inputs_[i].name)));
      taken.ranks[i] = examples[i].rank();
    }
    for (std::map<std::string, std::int64_t> sizes = options_.dims;;) {
      const std::vector<ModelInput> declared = declare(context, sizes, taken);
      try {
        return build(context, declared, taken);
      } catch (const NeedsConstants& needs) {
        take(context, needs, declared, examples, taken, sizes);
      }
    }
  }

 private:
  /// Returns the inputs' types, with the symbols in `sizes` and the ranks in `taken` fixed.
  std::vector<ModelInput> declare(Context& context,
                                  const std::map<std::string, std::int64_t>& sizes,
                                  const Specialisation& taken) const {
    std::vector<ModelInput> inputs;
    for (auto [name, type, dims] : inputs_) {
      if (const auto rank = taken.ranks.find(inputs.size()); rank != taken.ranks.end())
        dims.emplace(rank->second);
      ModelInput& input = inputs.emplace_back(ModelInput{name, type, std::nullopt});
      if (!dims) continue;
      if (std::ssize(*dims) > max_rank)
        refuse("input {} has a rank above {}", in_quotes(name), max_rank);
      Ints least;
      input.dims.emplace();
      for (auto& [size, symbol] : *dims) {
        if (symbol.empty()) symbol = fmt::format("{}.{}", name, input.dims->size());
        // A leading $ would mark a signed symbol.
        if (symbol.starts_with('$')) symbol.insert(0, "_");
        if (options_.symbolic) size.reset();
        if (!size && sizes.contains(symbol)) size = sizes.at(symbol);
        input.dims->push_back(size ? DimExpr(*size) : DimExpr::symbol(context, symbol));
        least.push_back(size.value_or(1));
      }
      if (!detail::checked_element_count(least))
        refuse("input {} has too many elements", in_quotes(name));
    }
    return inputs;
  }

  static std::vector<Type> types_of(Context& context, const std::vector<ModelInput>& inputs) {
    std::vector<Type> types;
    types.reserve(inputs.size());
    for (const ModelInput& input : inputs)
      types.push_back(context.type(TensorType{input.type, *input.dims}));
    return types;
  }
  std::vector<std::string> names() const {
    std::vector<std::string> names;
    names.reserve(inputs_.size());
    for (const DeclaredInput& input : inputs_) names.push_back(input.name);
    return names;
  }

  Program build(Context& context, const std::vector<ModelInput>& inputs,
                const Specialisation& taken) const {
    Program program(context);
    graft::Builder top(program.body());
    const auto function = func::create(top, "main", types_of(context, inputs), {});
    function.set_attribute("graft.inputs", Array<String>(names()));
    function.set_attribute("graft.outputs", Array<String>(source_->output_names));

    ModelBuilder builder(graft::Builder(function->body.front()));
    Exprs arguments = builder(function->body.front().arguments());
    std::vector<std::string> assumed(inputs.size());
    for (const auto& [position, value] : taken.values) {
      arguments[position] = builder.constant(value);
      assumed[position] = '=';
      assumed[position].append(reinterpret_cast<const char*>(value.data()), value.byte_size());
    }
    if (!taken.values.empty()) function.set_attribute("graft.assumed", Array<String>(assumed));
    try {
      builder.create_op(func::Return{source_->build(builder, arguments, overrides_).values()});
    } catch (NeedsConstants& needs) {
      trace_to_inputs(function, needs);
      throw;
    }
    func::update_type(function);

    const DiagnosticCapture errors(context);
    if (failed(verify(program))) throw Error(errors.str());
    return program;
  }

  /// Copies the values and extents that `needs` asks for from `examples` into `taken` and `sizes`.
  void take(Context& context, const NeedsConstants& needs, const std::vector<ModelInput>& inputs,
            std::span<const Tensor> examples, Specialisation& taken,
            std::map<std::string, std::int64_t>& sizes) const {
    const auto place_of = [&](const std::string& name) -> std::pair<std::size_t, std::size_t> {
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        const auto at = std::ranges::find(*inputs[i].dims, DimExpr::symbol(context, name));
        if (at != inputs[i].dims->end()) return {i, at - inputs[i].dims->begin()};
      }
      refuse("{}: a size that decides a rank or a mode must not depend on the model's data",
             needs.where);
    };
    for (const std::string& name : needs.symbols) place_of(name);
    if (examples.empty() && needs.inputs.empty()) {
      throw NeedsExamples(
          fmt::format("{}: it needs the size {} at compile time; fix that dimension", needs.where,
                      in_quotes(*needs.symbols.begin())));
    }
    if (examples.empty()) {
      throw NeedsExamples(
          fmt::format("{}: it needs the value of input {} at compile time; give the inputs",
                      needs.where, in_quotes(inputs[*needs.inputs.begin()].name)));
    }
    DimBindings bindings;
    if (const auto why =
            detail::bind_inputs(types_of(context, inputs), names(), examples, bindings))
      throw Error(*why);

    constexpr std::int64_t largest_value = 4096;  // The most elements of an input to specialise on.
    for (const std::size_t i : needs.inputs) {
      if (examples[i].size() > largest_value)
        refuse("{}: a rank or a mode depends on the large input {}", needs.where,
               in_quotes(inputs[i].name));
      taken.values[i] = examples[i].clone();
    }
    for (const std::string& name : needs.symbols) {
      const auto [input, axis] = place_of(name);
      sizes[name] = taken.extents[{input, axis}] = examples[input].shape()[axis];
    }
  }

  std::shared_ptr<const Source> source_;
  const LoadOptions& options_;
  std::vector<std::string> overrides_;
  std::vector<DeclaredInput> inputs_;
};

}  // namespace

std::unique_ptr<Loader> open_foreign(const std::filesystem::path& path,
                                     const LoadOptions& options) {
  const std::string suffix = suffix_of(path);
  if (suffix == ".pdmodel" || suffix == ".pdiparams") {
    refuse("give the .json file that Paddle 3's paddle.jit.save writes");
  }
  return std::make_unique<ForeignLoader>(
      suffix == ".json" ? paddle::open(path)
                        : onnx::open(refuse_if_module(map_file(path)), path, options),
      options);
}

std::unique_ptr<Loader> open_onnx_bytes(std::string bytes, const LoadOptions& options) {
  const auto owner = std::make_shared<const std::string>(std::move(bytes));
  return std::make_unique<ForeignLoader>(onnx::open(refuse_if_module({*owner, owner}), {}, options),
                                         options);
}

}  // namespace graft::import
