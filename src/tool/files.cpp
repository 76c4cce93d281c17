#include "tool/files.hpp"

#include <fstream>
#include <graft/tensor/scalar_eval.hpp>
#include <iostream>
#include <random>

#include "import/refuse.hpp"
#include "runtime/system/file.hpp"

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

/// The input with the longest name that, with `=`, starts `argument`.
std::optional<std::size_t> named_input(const std::vector<ModelInput>& inputs,
                                       const std::string& argument) {
  std::optional<std::size_t> found;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const bool is_longer = !found || inputs[i].name.size() > inputs[*found].name.size();
    if (is_longer && argument.starts_with(inputs[i].name + '=')) found = i;
  }
  std::error_code ignored;
  if (const std::size_t equals = argument.find('=');
      !found && equals != argument.npos && !std::filesystem::exists(argument, ignored)) {
    refuse("the model has no input {}; it has {}", in_quotes(argument.substr(0, equals)),
           list_names(inputs));
  }
  return found;
}

/// A tensor, and where it came from.
struct Given {
  Tensor tensor;
  std::string source;
};

Tensor as_input(const ModelInput& input, const Given& given) {
  const auto& [tensor, source] = given;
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

Tensor read_input(const ModelInput& input, const std::filesystem::path& path) {
  return as_input(input, {read_tensor(path), path});
}

std::vector<Tensor> read_inputs(const std::vector<ModelInput>& inputs,
                                const std::vector<std::string>& arguments) {
  std::vector<std::optional<Given>> named(inputs.size());
  std::vector<Given> unnamed;
  std::size_t count = 0;
  const auto give = [&](std::optional<std::size_t> i, Given given) {
    if (i && named[*i]) refuse("input {} is given twice", in_quotes(inputs[*i].name));
    i ? void(named[*i] = std::move(given)) : unnamed.push_back(std::move(given));
    ++count;
  };
  for (const std::string& argument : arguments) {
    if (const auto i = named_input(inputs, argument)) {
      const std::string path = argument.substr(inputs[*i].name.size() + 1);
      give(i, {read_tensor(path), path});
      continue;
    }
    for (const auto& [name, tensor] : read_tensors(argument)) {
      const auto input = std::ranges::find(inputs, name, &ModelInput::name);
      if (!name.empty() && input != inputs.end()) {
        give(input - inputs.begin(), {tensor, argument});
      } else if (name.empty() || name.starts_with("arr_")) {  // As NumPy calls an unnamed array.
        give(std::nullopt, {tensor, argument});
      } else {
        refuse("{}: the model has no input {}; it has {}", argument, in_quotes(name),
               list_names(inputs));
      }
    }
  }
  if (count > inputs.size()) {
    refuse("{} inputs are given, but the model has {}: {}", count, inputs.size(),
           list_names(inputs));
  }
  std::vector<Tensor> tensors;
  for (std::size_t i = 0, next = 0; i < inputs.size(); ++i) {
    if (!named[i] && next == unnamed.size())
      refuse("input {} is not given; the model has {}", in_quotes(inputs[i].name),
             list_names(inputs));
    tensors.push_back(as_input(inputs[i], named[i] ? *named[i] : unnamed[next++]));
  }
  return tensors;
}

std::vector<Tensor> random_inputs(const std::vector<ModelInput>& inputs) {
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
        sizes.bind(symbol, default_size);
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
  if (path.empty() || path == "-") return void(std::cout << bytes);
  std::error_code ignored;
  const auto status = std::filesystem::status(path, ignored);
  if (!std::filesystem::is_other(status)) {
    // A link keeps pointing at the file.
    const bool is_link =
        std::filesystem::is_symlink(path, ignored) && std::filesystem::exists(status);
    return runtime::write_file_atomically(
        is_link ? std::filesystem::canonical(path).string() : path, bytes);
  }
  // A device or a pipe must not be replaced by a file.
  if (!(std::ofstream(path, std::ios::binary) << bytes << std::flush))
    refuse("cannot write {}", path);
}

}  // namespace graft::tool
