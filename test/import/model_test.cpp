#include <doctest/doctest.h>

#include <graft/runtime/model.hpp>

namespace {
using namespace graft;

const std::filesystem::path data = GRAFT_TEST_DATA;

/// A tensor whose elements all have these bits.
Tensor filled(ElementType type, const Ints& shape, std::uint64_t bits) {
  Tensor tensor(type, shape);
  for (std::int64_t i = 0; i < tensor.size(); ++i) tensor.set_bits(i, bits);
  return tensor;
}
}  // namespace

TEST_CASE("one executable serves every size") {
  const Model model(data / "workloads/bert/model.onnx", {}, {.target = Device::interp});
  const auto ones = [](const Ints& shape) {
    return std::vector(2, filled(ElementType::i64, shape, 1));
  };
  CHECK((model.executable_for(ones({1, 1})) == model.executable_for(ones({3, 9}))));
  CHECK(model.run(ones({3, 9}))[0].describe() == "f32[3,9,32]");
  CHECK_THROWS_WITH_AS(model.run(ones({1, 600})), doctest::Contains("seq = 600"), Error);
}

TEST_CASE("a model is compiled once for each value of an input that decides an axis") {
  std::optional<Model> model;
  model.emplace(data / "operators/inputs_decide_ranks/model.onnx", LoadOptions{},
                CompileOptions{.target = Device::interp});
  const auto inputs = [](std::uint64_t axis, std::uint64_t contents) {
    return std::vector{filled(ElementType::f32, {4, 2, 3}, contents),
                       filled(ElementType::i64, {1}, axis)};
  };
  const auto first = model->executable_for(inputs(0, 0));
  CHECK((model->executable_for(inputs(2, 0)) != first));
  CHECK((model->executable_for(inputs(0, 1)) == first));
  CHECK(model->run(inputs(2, 0))[0].describe() == "f32[4,2]");

  model.reset();  // The executable keeps what it needs.
  CHECK(first->run(inputs(0, 0))[0].describe() == "f32[2,3]");
}
