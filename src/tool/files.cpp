#include "tool/files.hpp"

#include <graft/tensor/scalar_eval.hpp>
#include <iostream>
#include <random>

#include "import/mapped_file.hpp"
#include "import/refuse.hpp"
#include "system/output.hpp"

namespace graft::tool {
namespace {
using import::in_quotes;
using import::refuse;

std::string list_names(const std::vector<ModelInput>& inputs) {
  std::string names;
  for (const ModelInput& input : inputs)
    names += (names.empty() ? "" : ", ") + in_quotes(input.name);
  return names.empty() ? "none" : names;
}

/// Includes the inputs that have an initializer.
std::vector<std::string> all_input_names(const Model& model) {
  std::vector<std::string> names = model.optional_inputs();
  for (const ModelInput& input : model.inputs()) names.push_back(input.name);
  return names;
}

/// Returns the longest input name for which `argument` starts with `NAME=`.
std::optional<std::string> named_input(const Model& model, const std::string& argument) {
  std::optional<std::string> found;
  for (const std::string& name : all_input_names(model)) {
    if ((!found || name.size() > found->size()) && argument.starts_with(name + '=')) found = name;
  }
  std::error_code ignored;
  if (const std::size_t equals = argument.find('=');
      !found && equals != argument.npos && !std::filesystem::exists(argument, ignored)) {
    refuse("the model has no input {}; it has {}", in_quotes(argument.substr(0, equals)),
           list_names(model.inputs()));
  }
  return found;
}

Tensor as_input(const ModelInput& input, const GivenInput& given) {
  const auto& [unused, tensor, source] = given;
  if (tensor.type() == input.type) return tensor;
  try {
    if (is_float(tensor.type()) && !is_float(input.type))
      refuse("it holds {}, but must hold {}", name_of(tensor.type()), name_of(input.type));
    Tensor converted = convert(tensor, input.type);
    std::cerr << fmt::format("note: {}: converted from {} to {} for input {}\n", source,
                             name_of(tensor.type()), name_of(input.type), in_quotes(input.name));
    return converted;
  } catch (const Error& error) {
    refuse("{}: for input {}: {}", source, in_quotes(input.name), error.what());
  }
}

}  // namespace

std::vector<GivenInput> read_input_file(const Model& model, const std::string& path) {
  const std::vector<std::string> known = all_input_names(model);
  std::vector<GivenInput> given;
  for (const auto& [name, tensor] : read_tensors(path)) {
    GivenInput& input = given.emplace_back(GivenInput{std::nullopt, tensor, path});
    if (!name.empty() && std::ranges::count(known, name) != 0) {
      input.name = name;
    } else if (name.empty() || name.starts_with("arr_")) {  // As NumPy calls an unnamed array.
      continue;
    } else if (import::suffix_of(path) == ".pb") {  // Test data is often named for another model.
      std::cerr << fmt::format("note: {}: the model has no input {}, so it goes by its position\n",
                               path, in_quotes(name));
    } else {
      refuse("{}: the model has no input {}; it has {}", path, in_quotes(name),
             list_names(model.inputs()));
    }
  }
  return given;
}

std::vector<GivenInput> read_input_arguments(const Model& model,
                                             const std::vector<std::string>& arguments) {
  std::vector<GivenInput> given;
  for (const std::string& argument : arguments) {
    if (const auto name = named_input(model, argument)) {
      const std::string path = argument.substr(name->size() + 1);
      given.push_back({name, read_tensor(path), path});
    } else {
      std::ranges::move(read_input_file(model, argument), std::back_inserter(given));
    }
  }
  return given;
}

std::optional<Model> overridden_by(const Model& model, const std::vector<GivenInput>& given) {
  std::vector<std::string> names = model.optional_inputs();
  std::erase_if(names, [&](const std::string& name) {
    return std::ranges::none_of(given, [&](const GivenInput& input) { return input.name == name; });
  });
  if (names.empty()) return std::nullopt;
  return model.overriding(names);
}

std::vector<Tensor> arrange(const Model& model, const std::vector<GivenInput>& given) {
  const std::vector<ModelInput>& inputs = model.inputs();
  std::vector<const GivenInput*> chosen(inputs.size());
  for (const GivenInput& input : given) {
    if (!input.name) continue;
    const auto i = std::ranges::find(inputs, *input.name, &ModelInput::name) - inputs.begin();
    if (std::exchange(chosen.at(i), &input) != nullptr)
      refuse("input {} is given twice", in_quotes(*input.name));
  }
  if (given.size() > inputs.size()) {
    refuse("{} inputs are given, but the model has {}: {}", given.size(), inputs.size(),
           list_names(inputs));
  }
  for (const GivenInput& input : given) {
    if (!input.name) *std::ranges::find(chosen, nullptr) = &input;
  }
  std::vector<Tensor> tensors;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (chosen[i] == nullptr)
      refuse("input {} is not given; the model has {}", in_quotes(inputs[i].name),
             list_names(inputs));
    tensors.push_back(as_input(inputs[i], *chosen[i]));
  }
  return tensors;
}

std::vector<Tensor> random_inputs(const std::vector<ModelInput>& inputs,
                                  const std::map<std::string, std::int64_t>& given_sizes) {
  constexpr std::int64_t default_size = 8;
  std::mt19937_64 random(1);
  std::normal_distribution<float> normal;
  DimBindings sizes;
  std::vector<Tensor> tensors;
  for (const auto& [name, type, dims] : inputs) {
    if (!dims) refuse("input {} has no rank, so it must be given with --input", in_quotes(name));
    for (const DimExpr dim : *dims) {
      for (const DimExpr symbol : dim.symbols()) {
        if (sizes.find(symbol)) continue;
        const auto given = given_sizes.find(std::string(symbol.name()));
        sizes.bind(symbol, given != given_sizes.end() ? given->second : default_size);
        if (given != given_sizes.end()) continue;
        std::cerr << fmt::format("note: taking {} for the dimension {}; --dim sets it\n",
                                 default_size, in_quotes(symbol.name()));
      }
    }
    const Ints shape = evaluate(*dims, sizes);
    constexpr std::int64_t most_bytes = std::int64_t{1} << 34;
    if (detail::checked_element_count(shape).value_or(most_bytes) >=
        most_bytes / static_cast<std::int64_t>(size_of(type))) {
      refuse("input {} would take 16 GiB or more, so it must be given with --input",
             in_quotes(name));
    }
    Tensor& tensor = tensors.emplace_back(type, shape);
    for (std::int64_t i = 0; i < tensor.size(); ++i) {
      tensor.set_bits(i, is_float(type) ? from_double(type, normal(random)) : random() & 1);
    }
  }
  return tensors;
}

void write_output(const std::string& path, std::string_view bytes) {
  if (path.empty() || path == "-") {
    std::cout << bytes;
  } else {
    runtime::write_output(path, bytes);
  }
}

void check_outputs(const std::vector<std::string>& outputs, const std::string& path,
                   const Model& model, const std::vector<GivenInput>& given) {
  std::map<std::filesystem::path, std::string> written;
  for (const std::string& output : outputs) {
    if (output.empty() || output == "-") continue;
    runtime::check_not_read(output, path);
    for (const auto& weights : model.weight_files()) runtime::check_not_read(output, weights);
    for (const GivenInput& input : given) runtime::check_not_read(output, input.path);

    std::error_code ignored;
    const auto file =
        std::filesystem::weakly_canonical(std::filesystem::absolute(output, ignored), ignored);
    const auto [other, is_new] = written.emplace(file, output);
    if (!is_new && !file.empty() && !std::filesystem::is_other(file, ignored))
      refuse("writing {} would replace another output, {}", output, other->second);
  }
}

}  // namespace graft::tool
