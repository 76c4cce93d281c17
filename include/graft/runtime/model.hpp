// Loads models from files: ONNX (`.onnx`), Paddle (`.json`, with its `.pdiparams`) and Graft's text
// (`.mlir`). `Model` also loads a module (`.graft`). Link `graft::import`. Every failure is thrown
// as an `Error`.
//
//   Model model("model.onnx");
//   std::vector<Tensor> outputs = model.run(inputs);
#pragma once

#include <filesystem>
#include <functional>
#include <graft/runtime/executable.hpp>
#include <graft/runtime/tensor.hpp>
#include <graft/shape/dims.hpp>
#include <map>

namespace graft {

class OnnxNode;
namespace ops {
class Exprs;
}  // namespace ops

/// Builds the outputs of one ONNX node. See onnx_node.hpp.
using OnnxImporter = std::function<ops::Exprs(OnnxNode&)>;

/// The options for importing a model file.
struct LoadOptions {
  /// Fixes symbolic dimensions, by name. An unnamed dimension is called `INPUT.AXIS`.
  std::map<std::string, std::int64_t> dims{};
  /// For testing: makes every dimension of an ONNX or Paddle model's inputs symbolic.
  bool symbolic = false;
  /// Custom importers, keyed by `domain.OpType`, or by `OpType` to replace a standard operator.
  std::map<std::string, OnnxImporter> onnx_operators{};
};

/// Imports a model as a verified program, which does not depend on the file. If an input's value
/// decides a rank or an axis, the program is specialised for the value in `examples`, and once
/// compiled it rejects any other. Without examples, such an input is an error.
Program load_model(Context& context, const std::filesystem::path& path,
                   const LoadOptions& options = {}, std::span<const Tensor> examples = {});

/// An input as the file declares it. Its symbols live as long as the `Model`.
struct ModelInput {
  std::string name;
  ElementType type;
  std::optional<Dims> dims;  ///< Nothing if the file does not give the rank.
};

/// A model that is compiled when it first runs, and again only for a new value of an input that
/// decides a rank or an axis. It reads its files only during construction. Any thread may call it.
class Model {
 public:
  explicit Model(const std::filesystem::path& path, LoadOptions load = {},
                 CompileOptions compile = {});
  /// Loads a serialised ONNX model, which must have no external data.
  static Model from_onnx_bytes(std::string bytes, LoadOptions load = {},
                               CompileOptions compile = {});
  Model(Model&&) noexcept;
  Model& operator=(Model&&) noexcept;
  ~Model();

  const std::vector<ModelInput>& inputs() const;
  const std::vector<std::string>& output_names() const;
  /// Returns the other files that were read: ONNX external data, or Paddle's parameters.
  std::vector<std::filesystem::path> weight_files() const;

  /// Returns the inputs that have an initializer. Each is a constant unless it is overridden.
  const std::vector<std::string>& optional_inputs() const;
  /// Returns the same model, with the optional inputs in `names` passed after the other inputs. The
  /// two models share the bytes that were read.
  Model overriding(const std::vector<std::string>& names) const;

  /// Returns the program that `load_model` would.
  Program program(Context& context, std::span<const Tensor> examples = {}) const;

  std::vector<Tensor> run(std::span<const Tensor> inputs) const {
    return executable_for(inputs)->run(inputs);
  }
  /// Returns the executable for these inputs, compiling it if necessary. The 32 most recently used
  /// are cached.
  std::shared_ptr<const Executable> executable_for(std::span<const Tensor> inputs) const;

  /// Computes the reference result, by interpreting the program as it is imported. The run also
  /// checks the shape analysis against the actual values.
  std::vector<Tensor> interpret(std::span<const Tensor> inputs) const;

 private:
  struct State;
  explicit Model(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

/// Returns the sorted names of the standard ONNX operators that Graft imports.
std::vector<std::string> onnx_operators();
/// Returns the sorted names of the Paddle ops that Graft imports.
std::vector<std::string> paddle_operators();

}  // namespace graft
