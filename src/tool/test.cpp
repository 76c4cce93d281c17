// A test is a folder with a model and `test_data_set_K/{input,output}_I.{pb,npy}`.
#include <graft/tensor/prim/sizes.hpp>
#include <iostream>
#include <set>

#include "import/mapped_file.hpp"
#include "import/refuse.hpp"
#include "tool/compare.hpp"
#include "tool/files.hpp"

namespace graft::tool {
namespace {
namespace fs = std::filesystem;

std::optional<fs::path> first_existing(const fs::path& stem,
                                       std::initializer_list<const char*> extensions) {
  for (const char* extension : extensions) {
    if (fs::path path = import::in_any_case(stem.string() + extension); fs::exists(path))
      return path;
  }
  return std::nullopt;
}

std::set<fs::path> subfolders(const fs::path& folder, std::string_view prefix) {
  std::set<fs::path> found;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.is_directory() && entry.path().filename().string().starts_with(prefix))
      found.insert(entry);
  }
  return found;
}

std::optional<fs::path> model_in(const fs::path& folder) {
  return first_existing(folder / "model", {".onnx", ".json", ".mlir"});
}

void find_tests(const fs::path& folder, int depth, std::vector<fs::path>& tests) {
  constexpr int max_depth = 8;
  if (model_in(folder) || !subfolders(folder, "test_data_set_").empty())
    return tests.push_back(folder);
  for (const fs::path& inner : depth < max_depth ? subfolders(folder, "") : std::set<fs::path>())
    find_tests(inner, depth + 1, tests);
}

std::vector<fs::path> numbered_files(const fs::path& data_set, std::string_view kind) {
  std::vector<fs::path> paths;
  while (const auto path =
             first_existing(data_set / fmt::format("{}_{}", kind, paths.size()), {".pb", ".npy"}))
    paths.push_back(*path);
  return paths;
}

/// Orders the tensors by `names` if they have exactly those names, and else by their files'
/// numbers.
std::vector<Tensor> read_expected(const fs::path& data_set, const std::vector<std::string>& names) {
  std::vector<NamedTensor> found;
  for (const fs::path& file : numbered_files(data_set, "output"))
    std::ranges::move(read_tensors(file), std::back_inserter(found));
  std::vector<std::string> own_names(found.size());
  std::ranges::transform(found, own_names.begin(), &NamedTensor::name);
  const bool by_name = std::ranges::is_permutation(own_names, names);
  std::vector<Tensor> expected;
  for (std::size_t i = 0; i < found.size(); ++i) {
    const bool moves = by_name && found[i].name != names[i];
    expected.push_back(
        (moves ? *std::ranges::find(found, names[i], &NamedTensor::name) : found[i]).tensor);
  }
  return expected;
}

/// Whether an output shares memory with an input or another output.
bool overlap(const std::vector<Tensor>& inputs, const std::vector<Tensor>& outputs) {
  std::multimap<const std::byte*, std::size_t> extents;
  for (const Tensor& tensor : detail::joined(inputs, outputs)) {
    if (tensor.size() != 0) extents.emplace(tensor.data(), tensor.byte_size());
  }
  const auto runs_into = [](const auto& a, const auto& b) {
    return std::less()(b.first, a.first + a.second);
  };
  return std::ranges::adjacent_find(extents, runs_into) != extents.end();
}

bool draws_random_numbers(const Model& model, std::span<const Tensor> inputs) {
  Context context;
  bool draws = false;
  const Program program = model.program(context, inputs);
  program.body().parent_op().walk([&](Operation op) { draws |= op.is<prim::Draw>(); });
  return draws;
}

/// Describes the first wrong result, if there is one. Throws if there is no result.
std::optional<std::string> run_test(const fs::path& folder, const Settings& settings) {
  const auto path = model_in(folder);
  if (!path) import::refuse("it has no model.onnx");
  const Model model(*path, settings.load, settings.compile);
  const std::set<fs::path> data_sets = subfolders(folder, "test_data_set_");
  if (data_sets.empty()) import::refuse("it has no test_data_set_0");
  for (const fs::path& data_set : data_sets) {
    const std::string name = data_set.filename();
    std::vector<GivenInput> given;
    for (const fs::path& file : numbered_files(data_set, "input"))
      std::ranges::move(read_input_file(model, file), std::back_inserter(given));
    const std::optional<Model> other = overridden_by(model, given);
    const Model& chosen = other ? *other : model;
    if (given.size() != chosen.inputs().size())
      import::refuse("{} has {} inputs, but the model has {}", name, given.size(),
                     chosen.inputs().size());
    const std::vector<Tensor> inputs = arrange(chosen, given);
    const std::vector<Tensor> outputs = chosen.run(inputs);
    const std::vector<Tensor> expected = read_expected(data_set, model.output_names());
    if (const auto why = difference(outputs, expected, model.output_names(), settings.tolerance)) {
      if (std::ranges::equal(outputs, expected, {}, &Tensor::describe, &Tensor::describe) &&
          draws_random_numbers(chosen, inputs))
        import::refuse("it draws random numbers, so another generator's results cannot judge it");
      return name + ": " + *why;
    }
    if (overlap(inputs, outputs)) return name + ": an output shares memory with another tensor";
  }
  return std::nullopt;
}

}  // namespace

int test_command(const Settings& settings) {
  std::vector<fs::path> tests;
  for (const std::string& folder : settings.folders) {
    if (!fs::is_directory(folder)) import::refuse("{}: there is no such folder", folder);
    const std::size_t before = tests.size();
    find_tests(folder, 0, tests);
    if (tests.size() == before)
      import::refuse("{}: there is no model.onnx in it or below it", folder);
  }
  std::size_t failed = 0;
  for (const fs::path& test : tests) {
    std::string fault;
    try {
      if (const auto why = run_test(test, settings)) fault = "wrong: " + *why;
    } catch (const std::exception& error) {
      fault = std::string("refused: ") + error.what();
    }
    failed += fault.empty() ? 0 : 1;
    std::cout << (fault.empty() ? "PASS " : "FAIL ") << test.string() << (fault.empty() ? "" : ": ")
              << fault << '\n'
              << std::flush;
  }
  std::cout << tests.size() - failed << " passed, " << failed << " failed\n";
  return failed == 0 ? 0 : 1;
}

}  // namespace graft::tool
