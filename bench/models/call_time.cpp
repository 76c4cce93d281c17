// The C++ side of call_time.py: call_time MODEL CALLS
// Prints the microseconds of a call on two f32[4], with fresh outputs as in Python.
#include <chrono>
#include <graft/runtime/model.hpp>
#include <iostream>

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  graft::Tensor input(graft::ElementType::f32, {4});
  std::ranges::fill(input.elements<float>(), 1.0F);
  const std::vector<graft::Tensor> inputs{input, input};
  const graft::Model model(words.at(0), {}, {.target = graft::Device::host});
  const auto executable = model.executable_for(inputs);
  const int calls = std::stoi(words.at(1));
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < calls; ++i) executable->run(inputs);
  const std::chrono::duration<double, std::micro> taken = std::chrono::steady_clock::now() - start;
  std::cout << taken.count() / calls << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
