// The command's inputs and outputs. Every failure is thrown as an `Error`.
#pragma once

#include <graft/runtime/model.hpp>

namespace graft::tool {

/// Reads a tensor for `input`. Another element type is converted, with a note.
Tensor read_input(const ModelInput& input, const std::filesystem::path& path);

/// Matches arguments of the form `[NAME=]FILE` with the inputs; those without a name fill the gaps
/// in order. The arrays of an `.npz` file bring their own names.
std::vector<Tensor> read_inputs(const std::vector<ModelInput>& inputs,
                                const std::vector<std::string>& arguments);

/// The same values on every run: floats are normal, and integers 0 or 1, which suits both indices
/// and masks.
std::vector<Tensor> random_inputs(const std::vector<ModelInput>& inputs);

/// Writes all or nothing. An empty path or `-` is the standard output.
void write_output(const std::string& path, std::string_view bytes);

}  // namespace graft::tool
