#include <graft/tensor/interpreter.hpp>
#include <list>
#include <mutex>

#include "import/loader.hpp"
#include "import/refuse.hpp"

namespace graft {
namespace import {
namespace {

/// Calls `work`, and has its errors name the file.
template <class Work>
auto naming(const std::filesystem::path& path, Work work) try {
  return work();
} catch (const NeedsExamples& error) {
  throw NeedsExamples(fmt::format("{}: {}", path.string(), error.what()));
} catch (const std::runtime_error& error) {
  if (std::string_view(error.what()).starts_with(path.string() + ':')) throw;
  refuse("{}: {}", path.string(), error.what());
}

std::unique_ptr<Loader> open_loader(const std::filesystem::path& path, const LoadOptions& options) {
  return naming(path, [&] {
    return (path.extension() == ".mlir" ? open_text : open_foreign)(path, options);
  });
}

}  // namespace

bool Specialisation::fits(std::span<const Tensor> inputs) const {
  const auto same_value = [&](const auto& entry) {
    const auto& [i, value] = entry;
    return i < inputs.size() && inputs[i].type() == value.type() &&
           inputs[i].shape() == value.shape() &&
           std::equal(value.data(), value.data() + value.byte_size(), inputs[i].data());
  };
  const auto same_rank = [&](const auto& entry) {
    return entry.first < inputs.size() && inputs[entry.first].rank() == entry.second;
  };
  const auto same_extent = [&](const auto& entry) {
    const auto [i, axis] = entry.first;
    return i < inputs.size() && axis < inputs[i].rank() && inputs[i].shape()[axis] == entry.second;
  };
  return std::ranges::all_of(values, same_value) && std::ranges::all_of(ranks, same_rank) &&
         std::ranges::all_of(extents, same_extent);
}

void check_fixed_dims(const std::vector<ModelInput>& inputs, const LoadOptions& options) {
  std::set<std::string> known;
  for (const ModelInput& input : inputs) {
    for (const DimExpr dim : input.dims.value_or(Dims())) {
      if (dim.is_symbol()) known.emplace(dim.name());
    }
  }
  for (const auto& [name, size] : options.dims) {
    if (size < 0 || size > detail::max_extent)
      refuse("dimension {} cannot be {}", in_quotes(name), size);
    if (known.contains(name)) continue;
    std::string list;
    for (const std::string& other : known) list += (list.empty() ? "" : ", ") + in_quotes(other);
    refuse("it has no symbolic dimension {}; it has {}", in_quotes(name),
           list.empty() ? "none" : list);
  }
}

}  // namespace import

Program load_model(Context& context, const std::filesystem::path& path, const LoadOptions& options,
                   std::span<const Tensor> examples) {
  const auto loader = import::open_loader(path, options);
  import::Specialisation taken;
  return import::naming(path, [&] { return loader->load(context, examples, taken); });
}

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
  auto outputs = graft::interpret(entry_function(program), inputs, {.check_contents = true});
  if (!outputs) throw Error(errors.str());
  return std::move(*outputs);
}

}  // namespace graft
