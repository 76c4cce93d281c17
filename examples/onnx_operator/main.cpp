// Imports a custom ONNX operator. The importer turns its node into an op of our own, and that op's
// decomposition makes it fuse and run on every target.
#include <graft/runtime/model.hpp>
#include <graft/runtime/onnx_node.hpp>
#include <iostream>

using namespace graft;

struct SoftCap {
  static constexpr TensorSpec spec{"example.soft_cap", pure,
                                   "Squashes values into (-limit, limit)."};
  Operand<TensorType> input;
  double limit;
  Result<TensorType> output{};
  GRAFT_FIELDS(SoftCap, input, limit, output);

  Type infer(InferContext& /*context*/) const { return input.type(); }
  ops::Exprs decompose(ops::Builder& b) const { return limit * tanh(b(input) / limit); }
};

int main(int argc, char** argv) try {
  if (argc != 2) throw Error("usage: onnx_operator MODEL");
  LoadOptions options;
  options.onnx_operators["com.example.SoftCap"] = [](OnnxNode& node) -> ops::Exprs {
    return node.builder().create(SoftCap{.input = node[0], .limit = node.number("limit", 1)});
  };

  // The model is Relu(SoftCap(x, limit = 2)), for a vector x of any length.
  const Model model(argv[1], options);
  const std::vector<float> x{-1, 1, 100};
  const std::vector inputs{Tensor::view(ElementType::f32, {3}, x.data())};
  const std::vector<Tensor> outputs = model.run(inputs);
  for (const float y : outputs[0].elements<float>()) std::cout << y << ' ';
  std::cout << "in " << model.executable_for(inputs)->report().kernels << " kernel\n";
} catch (const Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
