// Whole models on the simulator: their launches, their memory traffic, and tensors that stay on the
// device.
#include <cmath>
#include <graft/ir.hpp>
#include <graft/runtime/model.hpp>
#include <random>

#include "gpu/space_check.hpp"
#include "sim/rig.hpp"

using namespace graft;

namespace {

struct Subgraph {
  std::string name;
  int most_launches;
};

const std::vector<Subgraph> subgraphs{
    {"bias_gelu", 1},      {"swiglu", 1},     {"residual_layernorm", 1}, {"rmsnorm", 1},
    {"masked_softmax", 1}, {"rope", 1},       {"adam_step", 1},          {"transpose_add", 1},
    {"cross_entropy", 2},  {"column_sum", 2}, {"batchnorm_stats", 2},    {"layernorm_backward", 3}};

std::string path_of(const Subgraph& subgraph) {
  return GRAFT_SUBGRAPHS "/" + subgraph.name + ".onnx";
}

/// Positive numbers that repeat with a prime period, so that no two rows are alike.
Tensor periodic_input(const ModelInput& input, std::mt19937& random) {
  constexpr std::int64_t period = 20011;
  Tensor tensor(input.type, evaluate(*input.dims, {}));
  for (std::int64_t i = 0; i < std::min(period, tensor.size()); ++i) {
    const float number = static_cast<float>(random() % 4000 + 1) / 1000;
    tensor.set_bits(i, is_float(input.type)
                           ? std::bit_cast<std::uint32_t>(number)
                           : random() % (input.type == ElementType::boolean ? 2 : 8192));
  }
  for (std::size_t done = period * size_of(input.type); done < tensor.byte_size(); done *= 2) {
    std::memcpy(tensor.data() + done, tensor.data(), std::min(done, tensor.byte_size() - done));
  }
  return tensor;
}

/// The largest difference, over the largest expected magnitude; NaN if there is one.
float relative_error(const Tensor& got, const Tensor& expected) {
  REQUIRE(got.shape() == expected.shape());
  const float* a = got.elements<float>().data();
  const float* b = expected.elements<float>().data();
  float error = 0, scale = 0;
  for (const float* end = a + got.size(); a != end && error == error; ++a, ++b) {
    const float difference = *a < *b ? *b - *a : *a - *b;
    if (!(difference <= error)) error = difference;
    if (*b > scale || -*b > scale) scale = std::abs(*b);
  }
  return error / scale;
}

std::vector<std::string> kernel_names(const std::string& source) {
  std::vector<std::string> names;
  for (std::size_t at = 0; (at = source.find("__launch_bounds__", at)) != std::string::npos;) {
    at = source.find(' ', at) + 1;
    names.push_back(source.substr(at, source.find('(', at) - at));
  }
  REQUIRE(!names.empty());
  return names;
}

bool runs_on_simulator() {
  return test::gpu_under_test() == Device::cuda_sim && test::can_compile_cuda();
}

}  // namespace

TEST_CASE("the subgraphs take few launches, and touch each byte about once") {
  if (!runs_on_simulator()) return;
  for (const Subgraph& subgraph : subgraphs) {
    INFO(subgraph.name);
    const Model model(path_of(subgraph), {}, {.target = Device::cuda_sim});
    std::mt19937 random(1);
    std::vector<Tensor> inputs;
    for (const ModelInput& input : model.inputs()) inputs.push_back(periodic_input(input, random));
    const std::vector<Tensor> outputs = model.run(inputs);
    const std::vector<Tensor> expected =
        Model(path_of(subgraph), {}, {.target = Device::host}).run(inputs);
    for (std::size_t i = 0; i < outputs.size(); ++i)
      CHECK(relative_error(outputs[i], expected[i]) < 1e-5);

    const Report report = model.executable_for(inputs)->report();
    CHECK(report.kernels <= subgraph.most_launches);
    CHECK(report.library_calls + report.interpreted_ops == 0);
    CHECK(report.spill_bytes == 0);
    if (subgraph.most_launches > 1) continue;
    CHECK(report.tensors.size() == inputs.size() + outputs.size());  // So there is no temporary.
    const std::uint64_t full_size = report.tensors.at(model.output_names()[0]).min_sectors;
    for (const auto& tensor : report.tensors) {
      const std::uint64_t percent = subgraph.name == "rope" && tensor.first == "x" ? 210 : 105;
      CHECK_MESSAGE(tensor.second.sectors * 100 <= full_size * percent, tensor.first);
    }
  }
}

TEST_CASE("the subgraphs and bert compile for older and newer GPUs without spills") {
  if (!runs_on_simulator()) return;
  const auto check = [](const std::string& path, const LoadOptions& load) {
    for (const int architecture : {75, 80, 90, 120}) {
      if (!cuda::Nvrtc().architecture_for(architecture).starts_with("sm_")) continue;  // CUDA 12
      Context context;
      Program program = load_model(context, path, load);
      CompileOptions options;
      options.pipeline.target.kind = Target::Kind::cuda;
      options.pipeline.target.architectures = {architecture};
      const std::string source = emit(program, Artifact::source, options.pipeline);
      const cuda::CompiledProgram compiled =
          cuda::Nvrtc().compile(source, "sm_" + std::to_string(architecture));
      for (const std::string& name : kernel_names(source)) {
        CHECK_MESSAGE(compiled.resources(name).registers > 0, name);
        CHECK_MESSAGE(compiled.resources(name).spill_bytes == 0, path, " ", name, " on sm_",
                      architecture);
      }
    }
  };
  for (const Subgraph& subgraph : subgraphs) check(path_of(subgraph), {});
  check(GRAFT_DATA "/workloads/bert/model.onnx", {.dims = {{"batch", 8}, {"seq", 128}}});
}

TEST_CASE("a bert layer is five launches and six library calls") {
  if (!runs_on_simulator()) return;
  const Model model(GRAFT_DATA "/workloads/bert/model.onnx", {}, {.target = Device::cuda_sim});
  std::vector<Tensor> inputs(2, Tensor(ElementType::i64, {2, 8}));
  std::ranges::fill(inputs[0].elements<std::int64_t>(), 1);
  model.run(inputs);
  const Report report = model.executable_for(inputs)->report();
  constexpr int layers = 2, embeddings_and_mask = 3;
  CHECK(report.kernels <= 5 * layers + embeddings_and_mask);
  CHECK(report.library_calls == 6 * layers);
}

TEST_CASE("tensors can stay on the device") {
  if (!runs_on_simulator()) return;
  for (const Device device : {Device::cuda_sim, Device::host}) {
    const std::string folder = GRAFT_DATA "/workloads/swiglu/";
    Context context;
    const Executable model =
        compile(load_model(context, folder + "model.onnx"), {.target = device});
    const std::vector on_host{read_tensor(folder + "test_data_set_0/input_0.pb").clone(),
                              read_tensor(folder + "test_data_set_0/input_1.pb").clone()};
    const Tensor once = model.run(on_host)[0];
    const Tensor twice = model.run(std::vector{once, on_host[1]})[0];

    std::vector inputs{model.upload(on_host[0]), model.upload(on_host[1])};
    std::vector<DeviceTensor> first, second;
    model.run_on_device(inputs, first);
    const void* address = first.at(0).data();
    for (int run = 0; run < 3; ++run) model.run_on_device(inputs, first);
    CHECK(first[0].data() == address);
    CHECK(model.report().kernels == 1);
    inputs[0] = DeviceTensor(once.type(), once.shape(), first[0].data());
    model.run_on_device(inputs, second);
    CHECK(relative_error(model.download(first[0]), once) == 0);
    CHECK(relative_error(model.download(second[0]), twice) == 0);
    CHECK(relative_error(model.run(on_host)[0], once) == 0);

    if (device == Device::cuda_sim) {
      int no_stream = 0;
      CHECK_SAYS(test::error_of([&] { model.run_on_device(inputs, second, &no_stream); }),
                 "handle");
      CHECK(relative_error(model.run(on_host)[0], once) == 0);
    }

    inputs[1] = DeviceTensor(once.type(), once.shape(), static_cast<char*>(first[0].data()) + 4);
    CHECK_SAYS(test::error_of([&] { model.run_on_device(inputs, second); }),
               "input 1 needs device memory that is aligned");
    inputs[1] = model.upload(Tensor(ElementType::f32, {0}));
    CHECK_SAYS(test::error_of([&] { model.run_on_device(inputs, second); }), "has the shape");
  }
}
