// Implements `Model`, which compiles a variant of the program for each specialisation that its
// inputs need, and keeps the most recently used ones.
#include <graft/tensor/interpreter.hpp>
#include <list>

#include "compile/interpret.hpp"
#include "compile/placement.hpp"
#include "import/loader.hpp"
#include "system/fork_safe_lock.hpp"

namespace graft {
namespace {

/// The loader for a compiled module, which has a signature but no program.
class ModuleLoader : public import::Loader {
 public:
  ModuleLoader(const std::filesystem::path& path, const LoadOptions& options)
      : module_(Module::load(path)) {
    if (!options.dims.empty()) throw import::SizesAreFinal();
    if (options.symbolic) import::refuse("the sizes of a module cannot be made symbolic");
  }

  import::ModelSignature signature(Context& context) const override {
    import::ModelSignature signature;
    for (const auto& [name, type, shape] : module_.inputs()) {
      Dims dims;
      for (const std::string& extent : shape) {
        const std::optional<DimExpr> dim = parse_dim(context, extent);
        if (!dim) import::refuse("it is damaged: {} is no size", import::in_quotes(extent));
        dims.push_back(*dim);
      }
      signature.inputs.push_back({name, type, dims});
    }
    for (const ModulePort& port : module_.outputs()) signature.outputs.push_back(port.name);
    return signature;
  }
  Program load(Context& /*context*/, std::span<const Tensor> /*examples*/,
               import::Specialisation& /*taken*/) const override {
    import::refuse("it is a module, which holds no program to interpret or compile");
  }
  std::unique_ptr<Loader> overriding(const std::vector<std::string>& names) const override {
    if (!names.empty()) import::refuse("it has no optional input {}", import::in_quotes(names[0]));
    return std::make_unique<ModuleLoader>(*this);
  }
  const Module* module() const override { return &module_; }

 private:
  Module module_;
};

}  // namespace

struct Model::State {
  static constexpr std::size_t max_variants = 32;

  /// One specialisation of the model. It has its own context, since it may outlive the model, or be
  /// in use while another variant compiles.
  struct Variant {
    Context context;
    import::Specialisation taken;
    std::optional<Executable> executable;
  };

  using Open = FunctionRef<std::unique_ptr<import::Loader>(const LoadOptions&)>;
  State(std::filesystem::path name, std::shared_ptr<const LoadOptions> load, CompileOptions compile,
        Open open)
      : path(std::move(name)),
        load_options(std::move(load)),
        compile_options(std::move(compile)),
        loader(import::with_path_in_errors(path, [&] { return open(*load_options); })),
        signature(import::with_path_in_errors(path, [&] { return loader->signature(context); })) {}

  Program load(Context& into, std::span<const Tensor> examples,
               import::Specialisation& taken) const {
    return import::with_path_in_errors(path, [&] { return loader->load(into, examples, taken); });
  }

  std::filesystem::path path;
  std::shared_ptr<const LoadOptions> load_options;  ///< The loader refers to them.
  CompileOptions compile_options;
  std::unique_ptr<import::Loader> loader;
  Context context;  ///< Owns the symbols in the inputs' dims.
  import::ModelSignature signature;
  runtime::ForkSafeMutex mutex;
  std::list<std::shared_ptr<Variant>> variants;  ///< The most recently used is first.
  std::uint64_t variants_made = 0;
};

Model::Model(std::unique_ptr<State> state) : state_(std::move(state)) {}

Model::Model(const std::filesystem::path& path, LoadOptions load, CompileOptions compile)
    : Model(std::make_unique<State>(
          path, std::make_shared<LoadOptions>(std::move(load)), std::move(compile),
          [&](const LoadOptions& options) -> std::unique_ptr<import::Loader> {
            if (!import::is_module(path)) return import::open_loader(path, options);
            return std::make_unique<ModuleLoader>(path, options);
          })) {}

Model Model::from_onnx_bytes(std::string bytes, LoadOptions load, CompileOptions compile) {
  return Model(std::make_unique<State>("<bytes>", std::make_shared<LoadOptions>(std::move(load)),
                                       std::move(compile), [&](const LoadOptions& options) {
                                         return import::open_onnx_bytes(std::move(bytes), options);
                                       }));
}

Model Model::overriding(const std::vector<std::string>& names) const {
  return Model(std::make_unique<State>(
      state_->path, state_->load_options, state_->compile_options,
      [&](const LoadOptions&) { return state_->loader->overriding(names); }));
}

Model::Model(Model&&) noexcept = default;
Model& Model::operator=(Model&&) noexcept = default;
Model::~Model() = default;

const std::vector<ModelInput>& Model::inputs() const { return state_->signature.inputs; }
const std::vector<std::string>& Model::output_names() const { return state_->signature.outputs; }

const std::vector<std::string>& Model::optional_inputs() const {
  return state_->signature.optional_inputs;
}
std::vector<std::filesystem::path> Model::weight_files() const {
  return state_->loader->weight_files();
}

Program Model::program(Context& context, std::span<const Tensor> examples) const {
  import::Specialisation taken;
  return state_->load(context, examples, taken);
}

std::shared_ptr<const Executable> Model::executable_for(std::span<const Tensor> inputs) const {
  const runtime::ForkSafeLock lock(state_->mutex);
  auto& variants = state_->variants;
  const auto found = std::ranges::find_if(
      variants, [&](const auto& variant) { return variant->taken.fits(inputs); });
  if (found != variants.end()) {
    variants.splice(variants.begin(), variants, found);
  } else {
    const auto variant = std::make_shared<State::Variant>();
    CompileOptions options = state_->compile_options;
    // Each variant gets its own seed, or all of them would draw the same random numbers.
    options.seed += state_->variants_made << 32;
    if (const Module* module = state_->loader->module()) {
      variant->executable = import::with_path_in_errors(state_->path, [&] {
        codegen::check_no_pass_is_asked(options.pipeline);
        if (options.build_for) import::refuse("it is built already, for its own processor or GPU");
        return Executable(*module, options.run_options());
      });
    } else {
      variant->executable =
          compile(state_->load(variant->context, inputs, variant->taken), options);
    }
    variants.push_front(variant);
    ++state_->variants_made;
    if (variants.size() > State::max_variants) variants.pop_back();
  }
  return {variants.front(), &*variants.front()->executable};
}

std::vector<Tensor> Model::interpret(std::span<const Tensor> inputs) const {
  Context context;
  const Program program = this->program(context, inputs);
  runtime::check_interpretable(program);
  const DiagnosticCapture errors(context);
  const CompileOptions& options = state_->compile_options;
  RandomKeys keys(options.seed);
  auto outputs =
      graft::interpret(entry_function(program), inputs,
                       {.check_contents = true, .max_trips = options.max_trips, .keys = &keys});
  if (!outputs) throw Error(errors.str());
  return std::move(*outputs);
}

}  // namespace graft
