// A custom loop pass in the tensor pipeline. It makes every kernel clamp the floats that it stores,
// as a simple stand-in for saturating hardware.
//
//   loop_pass MODEL     runs a model of static f32 inputs with and without the pass
#include <cmath>
#include <graft/loop/pass.hpp>
#include <graft/runtime/model.hpp>
#include <iostream>

namespace {
using namespace graft;

constexpr float limit = 2;

struct ClampStores : loop::StmtPass {
  LogicalResult run(loop::Stmt& stmt) override {
    loop::Space* space = stmt.as<loop::Space>();
    if (space == nullptr) return success();
    for (loop::Store& store : space->stores) {
      if (!is_float(store.value.type().element)) continue;
      const loop::Expr most = loop::constant(store.value.pool(), store.value.type(), limit);
      store.value = loop::min(store.value, most);
    }
    return success();
  }
};

float largest_result(const char* path, const CompileOptions& options) {
  const Model model(path, {}, options);
  std::vector<Tensor> inputs;
  for (const ModelInput& input : model.inputs()) {
    Tensor& tensor =
        inputs.emplace_back(ElementType::f32, as_constants(input.dims.value()).value());
    std::ranges::fill(tensor.elements<float>(), 3);
  }
  return std::ranges::max(model.run(inputs).at(0).elements<float>());
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw Error("usage: loop_pass MODEL");
  CompileOptions options{.target = Device::host};
  const float before = largest_result(argv[1], options);
  options.pipeline.before("schedule", loop::named_pass("clamp-stores", ClampStores{}));
  const float after = largest_result(argv[1], options);
  std::cout << "the largest result was " << before << ", and is now " << after << '\n';
  return before > limit && after == limit ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
