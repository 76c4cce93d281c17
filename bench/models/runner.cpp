// Graft's side of compare.py: runner THREADS MODEL OUTPUT_FOLDER [DIM=N]... INPUT...
// Writes the outputs once. Then, for each line of its input, runs the model and prints the time.
#include <chrono>
#include <fstream>
#include <graft/runtime/model.hpp>
#include <graft/runtime/tensor.hpp>
#include <iostream>

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  graft::LoadOptions load;
  std::vector<graft::Tensor> inputs, outputs;
  for (std::size_t i = 3; i < words.size(); ++i) {
    if (words[i].ends_with(".npy")) {
      inputs.push_back(graft::read_tensor(words[i]));
    } else {
      const std::size_t sign = words[i].find('=');
      load.dims[words[i].substr(0, sign)] = std::stoll(words[i].substr(sign + 1));
    }
  }
  const graft::Model model(words.at(1), load,
                           {.target = graft::Device::host, .threads = std::stoi(words[0])});
  const auto executable = model.executable_for(inputs);
  executable->run(inputs, outputs);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    std::ofstream file(words.at(2) + "/" + std::to_string(i) + ".npy", std::ios::binary);
    graft::write_npy(file, outputs[i]);
  }
  for (std::string line; std::getline(std::cin, line);) {
    const auto start = std::chrono::steady_clock::now();
    executable->run(inputs, outputs);
    std::cout << std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
                     .count()
              << '\n'
              << std::flush;
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
