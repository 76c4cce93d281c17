// The signature of a tensor program: its entry function, the names of its inputs and outputs, and
// how the inputs' shapes bind its symbols.
#pragma once

#include <graft/dialect/func.hpp>
#include <graft/shape/tensor_type.hpp>
#include <graft/tensor/tensor.hpp>

namespace graft {

/// Returns the function called `main`, or the only function. Reports an error and returns null if
/// there is none, or unless it has one block and takes and returns only tensors.
inline Op<func::Func> entry_function(const Program& program) {
  std::vector<Op<func::Func>> functions;
  for (const Operation op : program.body().ops()) {
    if (const auto function = op.as<func::Func>()) functions.push_back(function);
  }
  if (functions.size() > 1)
    std::erase_if(functions, [](const auto& function) { return !(function->sym_name == "main"); });
  if (functions.empty()) {
    (void)program.context().error({}, "the program needs a function called 'main', or only one");
    return {};
  }
  const Op<func::Func> entry = functions[0];
  const auto is_tensor = [](Type type) { return type.is<TensorType>(); };
  if (entry->body.has_one_block() && std::ranges::all_of(entry->signature().inputs, is_tensor) &&
      std::ranges::all_of(entry->signature().results, is_tensor)) {
    return entry;
  }
  (void)entry.error("must have one block, and take and give only tensors");
  return {};
}

namespace detail {
inline std::vector<std::string> port_names(Operation function, std::string_view attribute,
                                           std::size_t count) {
  const Array<String> given =
      function.attribute<Array<String>>(attribute).value_or(Array<String>());
  std::vector<std::string> names(count);
  for (std::size_t i = 0; i < count; ++i) {
    names[i] = i < given.size() ? given[i].str() : std::to_string(i);
  }
  return names;
}
}  // namespace detail

/// Returns the names in the attribute `graft.inputs`. They default to "0", "1", ...
inline std::vector<std::string> input_names(Op<func::Func> function) {
  return detail::port_names(function, "graft.inputs", function->signature().inputs.size());
}
/// Returns the names in the attribute `graft.outputs`. They default to "0", "1", ...
inline std::vector<std::string> output_names(Op<func::Func> function) {
  return detail::port_names(function, "graft.outputs", function->signature().results.size());
}

/// Returns, for each input, the bytes of the one value that the function is specialised to, if any.
/// They come from the attribute `graft.assumed`, which holds `=` and the bytes for such an input,
/// and an empty string for any other.
inline std::vector<std::optional<std::string>> assumed_inputs(Op<func::Func> function) {
  const auto given = function.attribute<Array<String>>("graft.assumed").value_or(Array<String>());
  std::vector<std::optional<std::string>> values(function->signature().inputs.size());
  for (std::size_t i = 0; i < std::min(values.size(), given.size()); ++i) {
    if (given[i].view().starts_with('=')) values[i] = given[i].view().substr(1);
  }
  return values;
}

namespace detail {

/// Binds each symbol that stands alone in `dims`, and is not bound yet, to its extent in `shape`.
inline void bind_symbols(std::span<const DimExpr> dims, std::span<const std::int64_t> shape,
                         DimBindings& bindings) {
  for (std::size_t i = 0; i < std::min(dims.size(), shape.size()); ++i) {
    if (dims[i].is_symbol() && !bindings.find(dims[i])) bindings.bind(dims[i], shape[i]);
  }
}

/// Describes how a tensor of `element` and `shape` differs from `type`, or returns nothing if it
/// matches. The text is to follow the tensor's name.
inline std::optional<std::string> mismatch(const TensorType& type, ElementType element,
                                           std::span<const std::int64_t> shape,
                                           const DimBindings& bindings) {
  return explain_mismatch(
      element, shape, type.element, type.dims.size(),
      [&](std::size_t i) { return to_string(type.dims[i]); },
      [&](std::size_t i) { return type.dims[i].evaluate(bindings); });
}

/// Binds the symbols of `types` from `inputs`, which have `type()` and `shape()`. Returns an error
/// message if the inputs do not match.
template <class Inputs>
std::optional<std::string> bind_inputs(std::span<const Type> types,
                                       std::span<const std::string> names, const Inputs& inputs,
                                       DimBindings& bindings) {
  if (inputs.size() != types.size()) {
    return concat("the model takes ", types.size(), " inputs, but is given ", inputs.size());
  }
  for (std::size_t i = 0; i < types.size(); ++i)
    bind_symbols(types[i].cast<TensorType>().dims, inputs[i].shape(), bindings);
  for (std::size_t i = 0; i < types.size(); ++i) {
    if (const auto why =
            mismatch(types[i].cast<TensorType>(), inputs[i].type(), inputs[i].shape(), bindings)) {
      return "input " + TextWriter().quoted(names[i]).take() + ' ' + *why;
    }
  }
  return std::nullopt;
}

}  // namespace detail

}  // namespace graft
