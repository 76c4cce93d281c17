// The command's inputs and outputs. Every failure is thrown as an `Error`.
#pragma once

#include <graft/runtime/model.hpp>

namespace graft::tool {

/// A tensor from a file, and the input that it is for. Without one, it fills a gap in order.
struct GivenInput {
  std::optional<std::string> name;
  Tensor tensor;
  std::string path;
};

/// The tensors of a file. The arrays of an `.npz` file and the tensor of a `.pb` file go by their
/// own names.
std::vector<GivenInput> read_input_file(const Model& model, const std::string& path);

/// Reads arguments of the form `[NAME=]FILE`.
std::vector<GivenInput> read_input_arguments(const Model& model,
                                             const std::vector<std::string>& arguments);

/// The model that takes `given`, if that overrides an initializer.
std::optional<Model> overridden_by(const Model& model, const std::vector<GivenInput>& given);

/// In the model's order. Another element type is converted, with a note.
std::vector<Tensor> arrange(const Model& model, const std::vector<GivenInput>& given);

/// The same values on every run: floats are normal, and integers 0 or 1, which suits both indices
/// and masks.
std::vector<Tensor> random_inputs(const std::vector<ModelInput>& inputs,
                                  const std::map<std::string, std::int64_t>& given_sizes);

/// Writes all or nothing. An empty path or `-` is the standard output.
void write_output(const std::string& path, std::string_view bytes);

/// Throws if writing `output` would destroy the model at `path`, its weights, or an input.
void check_not_read(const std::string& output, const std::string& path, const Model& model,
                    const std::vector<GivenInput>& given);

}  // namespace graft::tool
