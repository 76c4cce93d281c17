// Models in files: ONNX (`.onnx`), Paddle (`.json`, with its `.pdiparams`), Graft's text
// (`.mlir`), and for a Model also a module (`.graft`). Link `graft::import`. Every failure is
// thrown as an `Error`.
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

/// See onnx_node.hpp.
using OnnxImporter = std::function<ops::Exprs(OnnxNode&)>;

/// How a file becomes a program.
struct LoadOptions {
  /// Fixes symbolic dimensions. One without a name is called `INPUT.AXIS`.
  std::map<std::string, std::int64_t> dims{};
  /// For testing: makes every dimension of an ONNX or Paddle model's inputs symbolic.
  bool symbolic = false;
  /// By `domain.OpType`, or by `OpType` to replace a standard operator.
  std::map<std::string, OnnxImporter> onnx_operators{};
};

/// A verified program, which no longer depends on the file. Where an input decides a rank or
/// an axis, the program is made for the value in `examples`, and compiled it refuses any other;
/// without examples that is an error.
Program load_model(Context& context, const std::filesystem::path& path,
                   const LoadOptions& options = {}, std::span<const Tensor> examples = {});

/// An input as the file declares it. Its symbols last as long as the Model.
struct ModelInput {
  std::string name;
  ElementType type;
  std::optional<Dims> dims;  ///< Nothing if the file does not give the rank.
};

/// A model that is compiled when it first runs, and again only for a new value of an input that
/// decides a rank or an axis. It reads its files when it is made, and never again. Any thread may
/// call it.
class Model {
 public:
  explicit Model(const std::filesystem::path& path, LoadOptions load = {},
                 CompileOptions compile = {});
  /// From a serialised ONNX model, which can have no external data.
  static Model from_onnx_bytes(std::string bytes, LoadOptions load = {},
                               CompileOptions compile = {});
  Model(Model&&) noexcept;
  Model& operator=(Model&&) noexcept;
  ~Model();

  const std::vector<ModelInput>& inputs() const;
  const std::vector<std::string>& output_names() const;
  /// The files that it read beside its own: external data, or Paddle's parameters.
  std::vector<std::filesystem::path> weight_files() const;

  /// The inputs that have an initializer, which is a constant unless it is overridden.
  const std::vector<std::string>& optional_inputs() const;
  /// The same model, taking those optional inputs after the others. The two share their bytes.
  Model overriding(const std::vector<std::string>& names) const;

  /// What `load_model` would give.
  Program program(Context& context, std::span<const Tensor> examples = {}) const;

  std::vector<Tensor> run(std::span<const Tensor> inputs) const {
    return executable_for(inputs)->run(inputs);
  }
  /// The 32 that were used last are kept.
  std::shared_ptr<const Executable> executable_for(std::span<const Tensor> inputs) const;

  /// The reference result: the interpreter's, on the program as it is imported. The run also checks
  /// the shape analysis against the values that it sees.
  std::vector<Tensor> interpret(std::span<const Tensor> inputs) const;

 private:
  struct State;
  explicit Model(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

/// The standard ONNX operators, and the Paddle ops, that Graft imports; sorted.
std::vector<std::string> onnx_operators();
std::vector<std::string> paddle_operators();

}  // namespace graft
