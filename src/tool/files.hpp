// The command's inputs and outputs. Every failure is thrown as an `Error`.
#pragma once

#include <graft/runtime/model.hpp>

namespace graft::tool {

/// A tensor from a file. If it has no name, it goes to the first input that is still free.
struct GivenInput {
  std::optional<std::string> name;
  Tensor tensor;
  std::string path;
};

/// Reads the tensors of a file. The arrays of an `.npz` file and the tensor of a `.pb` file are
/// matched to inputs by their own names.
std::vector<GivenInput> read_input_file(const Model& model, const std::string& path);

/// Reads arguments of the form `[NAME=]FILE`.
std::vector<GivenInput> read_input_arguments(const Model& model,
                                             const std::vector<std::string>& arguments);

/// If `given` overrides initializers, returns a model that takes those as inputs.
std::optional<Model> overridden_by(const Model& model, const std::vector<GivenInput>& given);

/// Puts the tensors in the model's order. Another element type is converted, with a note.
std::vector<Tensor> arrange(const Model& model, const std::vector<GivenInput>& given);

/// Makes seeded inputs. Floats are normally distributed. Integers are 0 or 1, which is valid both
/// as an index and in a mask.
std::vector<Tensor> random_inputs(const std::vector<ModelInput>& inputs,
                                  const std::map<std::string, std::int64_t>& given_sizes);

inline bool is_standard_output(std::string_view path) {
  return path == "-" || path == "/dev/stdout";
}

/// Writes all or nothing. An empty path or `-` is the standard output.
void write_output(const std::string& path, std::string_view bytes);

/// Throws if writing one of `outputs` would destroy the model at `path`, its weights, an input or
/// another of them. Call it before any work is done.
void check_outputs(const std::vector<std::string>& outputs, const std::string& path,
                   const Model& model, const std::vector<GivenInput>& given);

}  // namespace graft::tool
