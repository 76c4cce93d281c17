#pragma once

#include <graft/pipeline.hpp>

#include "harness/skip.hpp"
#include "pipeline/tensor_program.hpp"

namespace graft::test {

struct Fused : test::TensorProgram {
  /// Checks the host against the interpreter, and gives the report.
  Report run(const DimBindings& sizes = {}, const PipelineOptions& options = {}) {
    std::mt19937 random(1);
    const std::vector<Tensor> data = inputs(random, sizes);
    const Executable host = compile_for(Device::host, options);
    CHECK(test::difference(host.run(data), compile_for(Device::interp).run(data)) == "");
    return host.report();
  }

  DimBindings bind(std::initializer_list<std::pair<DimExpr, std::int64_t>> values) {
    DimBindings sizes;
    for (const auto& [name, value] : values) sizes.bind(name, value);
    return sizes;
  }

  /// If not, the test is recorded as skipped.
  bool compiles_for_gpu() {
    try {
      compile_for(Device::cuda_sim);
    } catch (const Error& error) {
      if (std::string_view(error.what()).find("NVRTC") == std::string_view::npos) throw;
      skip("NVRTC");
      return false;
    }
    return true;
  }

  std::string explanations() {
    std::string text;
    Program other = copy();
    REQUIRE(succeeded(apply_pipeline(
        other, {.fusion = {.explain = [&](const std::string& line) { text += line + '\n'; }}})));
    return text;
  }
};

}  // namespace graft::test
