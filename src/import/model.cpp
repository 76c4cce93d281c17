#include <graft/tensor/interpreter.hpp>
#include <list>
#include <mutex>

#include "import/loader.hpp"

namespace graft {

struct Model::State {
  static constexpr std::size_t max_variants = 32;

  /// With a context of its own, since it may outlive the model, or be in use while another
  /// compiles.
  struct Variant {
    Context context;
    import::Specialisation taken;
    std::optional<Executable> executable;
  };

  State(const std::filesystem::path& file, LoadOptions load, CompileOptions compile)
      : path(file),
        load_options(std::move(load)),
        compile_options(std::move(compile)),
        loader(import::open_loader(path, load_options)),
        signature(import::naming(path, [&] { return loader->signature(context); })) {}

  Program load(Context& into, std::span<const Tensor> examples,
               import::Specialisation& taken) const {
    return import::naming(path, [&] { return loader->load(into, examples, taken); });
  }

  std::filesystem::path path;
  LoadOptions load_options;
  CompileOptions compile_options;
  std::unique_ptr<import::Loader> loader;
  Context context;  ///< Of the inputs' symbols.
  import::ModelSignature signature;
  std::mutex mutex;
  std::list<std::shared_ptr<Variant>> variants;  ///< The last to be used is first.
};

Model::Model(const std::filesystem::path& path, LoadOptions load, CompileOptions compile)
    : state_(std::make_unique<State>(path, std::move(load), std::move(compile))) {}
Model::Model(Model&&) noexcept = default;
Model& Model::operator=(Model&&) noexcept = default;
Model::~Model() = default;

const std::vector<ModelInput>& Model::inputs() const { return state_->signature.inputs; }
const std::vector<std::string>& Model::output_names() const { return state_->signature.outputs; }

std::shared_ptr<const Executable> Model::executable_for(std::span<const Tensor> inputs) const {
  const std::lock_guard lock(state_->mutex);
  auto& variants = state_->variants;
  const auto found = std::ranges::find_if(
      variants, [&](const auto& variant) { return variant->taken.fits(inputs); });
  if (found != variants.end()) {
    variants.splice(variants.begin(), variants, found);
  } else {
    const auto variant = std::make_shared<State::Variant>();
    variant->executable =
        compile(state_->load(variant->context, inputs, variant->taken), state_->compile_options);
    variants.push_front(variant);
    if (variants.size() > State::max_variants) variants.pop_back();
  }
  return {variants.front(), &*variants.front()->executable};
}

std::vector<Tensor> Model::interpret(std::span<const Tensor> inputs) const {
  Context context;
  import::Specialisation taken;
  const Program program = state_->load(context, inputs, taken);
  const DiagnosticCapture errors(context);
  auto outputs =
      graft::interpret(entry_function(program), inputs,
                       {.check_contents = true, .max_trips = state_->compile_options.max_trips});
  if (!outputs) throw Error(errors.str());
  return std::move(*outputs);
}

}  // namespace graft
