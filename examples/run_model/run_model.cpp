// Runs a model that has one input, of shape [rows, 8], in three ways.
//
//   run_model MODEL
#include <algorithm>
#include <graft/ir.hpp>
#include <graft/runtime/model.hpp>
#include <iostream>

using namespace graft;

int main(int argc, char** argv) try {
  if (argc != 2) throw Error("usage: run_model MODEL");
  const std::filesystem::path path = argv[1];

  const Model model(path);
  Tensor x(ElementType::f32, {2, 8});
  std::ranges::fill(x.elements<float>(), 1);
  const std::vector<Tensor> outputs = model.run(std::vector{x});

  // Run it with the tensors kept on the device.
  Context context;
  const Executable executable = compile(load_model(context, path), {.target = Device::automatic});
  const std::vector<DeviceTensor> inputs{executable.upload(x)};
  std::vector<DeviceTensor> results;
  executable.run_on_device(inputs, results);  // Later calls write into the same results.
  const Tensor y = executable.download(results[0]);

  // Run it with the reference interpreter.
  const Tensor expected = model.interpret(std::vector{x})[0];
  for (const Tensor& each : {outputs[0], y, expected})
    std::cout << each.describe() << ' ' << each.elements<float>()[0] << '\n';
} catch (const Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
