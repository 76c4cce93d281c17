// Runs a module with the runtime alone: no importer, compiler or cache.
//
//   run_module MODULE [SIZE]     on inputs of ones, with SIZE for each symbolic extent
#include <cctype>
#include <chrono>
#include <graft/runtime/session.hpp>
#include <graft/tensor/scalar_eval.hpp>
#include <iostream>

using namespace graft;

int main(int argc, char** argv) try {
  if (argc < 2) throw Error("usage: run_module MODULE [SIZE]");
  const auto start = std::chrono::steady_clock::now();
  const Module module = Module::load(argv[1]);
  Session session(module);
  const std::chrono::duration<double, std::milli> ready = std::chrono::steady_clock::now() - start;

  std::vector<Tensor> inputs;
  for (const ModulePort& port : module.inputs()) {
    std::vector<std::int64_t> shape(port.shape.size(), argc > 2 ? std::stoll(argv[2]) : 8);
    for (std::size_t i = 0; i < shape.size(); ++i) {
      if (std::ranges::all_of(port.shape[i], isdigit)) shape[i] = std::stoll(port.shape[i]);
    }
    Tensor& tensor = inputs.emplace_back(port.type, shape);
    for (std::int64_t i = 0; i < tensor.size(); ++i) tensor.set_bits(i, from_double(port.type, 1));
  }
  const std::vector<Tensor> outputs = session.run(inputs);

  std::cout << "ready in " << ready.count() << " ms\n";
  for (const Tensor& output : outputs) {
    std::cout << output.describe();
    if (output.size() != 0)
      std::cout << " starts with " << to_double(output.type(), output.bits(0));
    std::cout << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
