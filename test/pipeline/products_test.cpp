// Matmuls and convolutions, and what runs with them. The data are small multiples of a half, so
// every sum is exact in any order.
#include "pipeline/fused.hpp"

using namespace graft;
using ops::Expr;
using test::Fused;

namespace {

struct Network : Fused {
  std::mt19937 random{3};

  std::int64_t one_of(std::initializer_list<std::int64_t> choices) {
    return choices.begin()[random() % choices.size()];
  }

  /// Mostly zeros, so that sums stay small through many layers.
  Expr weights(const Ints& shape, ElementType type = ElementType::f32) {
    Tensor tensor(type, shape);
    for (std::int64_t i = 0; i < tensor.size(); ++i)
      tensor.set_bits(i, from_double(type, static_cast<double>(one_of({-1, 0, 0, 0, 1}))));
    return b.constant(tensor);
  }

  Expr conv(Expr x, std::int64_t channels, std::int64_t taps, std::int64_t step = 1,
            std::int64_t groups = 1) {
    const Expr filter = weights({channels, x.dim(1).value() / groups, taps, taps});
    const Ints pads(2, taps / 2);
    const Expr y = b.create(prim::Conv{x, filter, groups, Ints(2, step), Ints(2, 1), pads, pads});
    return clamp(y + weights({channels, 1, 1}), -2, 3);
  }

  /// Checks each size at one thread and at three, and gives the steps of the last, a word each.
  std::string steps_at(const std::vector<DimBindings>& all_sizes) {
    const Executable oracle = compile_for(Device::interp);
    const Executable three = compile(copy(), {.target = Device::host, .threads = 3});
    const Executable one = compile(copy(), {.target = Device::host, .threads = 1});
    std::vector<Tensor> data;
    for (const DimBindings& sizes : all_sizes) {
      data = inputs(random, sizes);
      const std::vector<Tensor> expected = oracle.run(data);
      CHECK(test::difference(one.run(data), expected) == "");
      CHECK(test::difference(three.run(data), expected) == "");
    }
    std::string steps;
    for (const ProfileEntry& entry : one.profile(data)) {
      const bool follows = entry.name.starts_with("+ ");
      const std::string name = entry.name.substr(follows ? 2 : 0);
      steps += (follows         ? "+"
                : steps.empty() ? ""
                                : " ") +
               name.substr(0, name.find_first_of(" _"));
    }
    return steps;
  }
};

}  // namespace

TEST_CASE_FIXTURE(Fused, "views around a matmul become its strides") {
  const DimExpr length = symbol("length");
  const Expr q = transpose(unflatten(input({2, length, 24}), 2, {3, 8}), {0, 2, 1, 3});
  const Expr k = transpose(unflatten(input({2, length, 24}), 2, {3, 8}), {0, 2, 3, 1});
  const Expr mixed = matmul(matmul(flatten(q, 0, 2), flatten(k, 0, 2)), flatten(q, 0, 2));
  finish({matmul(
      flatten(transpose(matmul(unflatten(mixed, 0, {2, 3}), input({8, 8})), {0, 2, 1, 3}), 2, 4),
      input({24, 5}))});
  std::mt19937 random(1);
  std::vector<Tensor> data = inputs(random, bind({{length, 5}}));
  for (Tensor& tensor : data)
    std::ranges::for_each(tensor.elements<float>(), [](float& x) { x = x > 0 ? 2 : 1; });
  const Executable host = compile_for(Device::host);
  CHECK(test::difference(host.run(data), compile_for(Device::interp).run(data)) == "");
  CHECK(host.report().kernels == 0);
}

TEST_CASE_FIXTURE(Network, "random matmuls on the host agree with the interpreter") {
  ops::Exprs outputs;
  for (int round = 0; round < 90; ++round) {
    const ElementType type =
        std::array{ElementType::f32, ElementType::f64, ElementType::f32}[round % 3];
    Ints sizes{one_of({1, 2, 5, 6, 7, 13}), one_of({2, 3, 9, 16, 35}),
               one_of({1, 3, 8, 17, 64, 70})};
    if (round % 4 != 0) sizes[round % 4 - 1] = one_of({150, 301, 400, 777});
    const Ints batch(one_of({0, 0, 1, 2}), 2);
    const auto operand = [&](Ints shape, std::int64_t rows, std::int64_t columns, bool constant) {
      const bool turned = one_of({0, 1}) != 0;
      shape.insert(shape.end(), {turned ? columns : rows, turned ? rows : columns});
      const Expr x =
          constant ? weights(shape, type) : input(Dims(shape.begin(), shape.end()), type);
      return turned ? move_axis(x, -1, -2) : x;
    };
    const Expr left = operand(batch, sizes[0], sizes[1], false);
    const Ints right_batch = one_of({0, 1}) != 0 ? batch : Ints();
    outputs.push_back(matmul(left, operand(right_batch, sizes[1], sizes[2], one_of({0, 1}) != 0)));
  }
  outputs.push_back(
      matmul(input({2, 9, 20}, ElementType::f16), weights({20, 11}, ElementType::f16)));
  outputs.push_back(matmul(input({5, 500}), input({500, 700})));  // Threads share its columns.
  finish(outputs);
  steps_at({{}});
}

TEST_CASE_FIXTURE(Network, "the host takes blocks of rows through a transformer layer") {
  const DimExpr batch = symbol("batch");
  const DimExpr length = symbol("length");
  const Expr x = input({batch, length, 32});
  const Expr mask = input({batch, 1, 1, length}, ElementType::boolean);
  const auto linear = [&](Expr from, std::int64_t columns) {
    return clamp(matmul(from, weights({from.dim(-1).value(), columns})) + weights({columns}), -2,
                 2);
  };
  const auto heads = [&](const Ints& order) {
    return transpose(unflatten(linear(x, 32), 2, {2, 16}), order);
  };
  const Expr q = heads({0, 2, 1, 3}) * 2;
  const Expr k = heads({0, 2, 3, 1}) * 0.5;
  const Expr v = heads({0, 2, 1, 3});
  const Expr scores = where(mask, matmul(q, k), -9);
  const Expr shares = max(scores - reduce(ReduceKind::max, scores, {-1}, true) + 4, 0);
  const Expr mixed = x + linear(flatten(transpose(matmul(shares, v), {0, 2, 1, 3}), 2, 4), 32);
  finish({mixed + linear(linear(mixed, 72), 32)});
  const auto at = [&](std::int64_t a, std::int64_t b) { return bind({{batch, a}, {length, b}}); };
  const std::string steps =
      steps_at({at(1, 1), at(0, 5), at(2, 0), at(1, 290), at(40, 7), at(3, 97)});
  CHECK(steps ==
        "matmul+matmul+matmul+fused+fused+fused matmul+fused+matmul "
        "matmul+fused+matmul+fused+matmul+fused");
}

TEST_CASE_FIXTURE(Network, "a step that needs other rows ends a tiled sequence on the host") {
  const Expr product = matmul(input({300, 24}), weights({24, 40}));
  const Expr next = max(product, 0);
  const Expr square = matmul(next, transpose(next, {1, 0}));
  finish({square + flip(square, 0), next - sum(product, {0}, true),
          matmul(slice(next, 1, 8, 16), weights({16, 9}))});
  CHECK(steps_at({{}}) == "matmul fused matmul+matmul fused");
}

TEST_CASE_FIXTURE(Network, "the host moves a convolution's channels through the ops after it") {
  const DimExpr batch = symbol("batch");
  const Expr stem = conv(input({batch, 3, 23, 21}), 16, 5, 2);
  const Expr padded = pad(stem, {0, 0, 1, 1}, {0, 0, 1, 1}, stem.like(-9));
  const Expr pooled = reduce(ReduceKind::max, windows(padded, {3, 3}, {1, 1}, {1, 1}), {4, 5});
  const Expr block = pooled + conv(conv(pooled, 24, 3, 1, 2), 16, 3);
  const Expr joined = ops::concat({block, conv(conv(block, 16, 3, 1, 16), 8, 1)}, 1);
  const Expr last = conv(joined - reduce(ReduceKind::min, joined, {1}, true), 10, 1, 2);
  finish({sum(last, {2, 3}), reduce(ReduceKind::argmax, last, {2}), sum(block, {0}), stem});
  steps_at({bind({{batch, 0}}), bind({{batch, 1}}), bind({{batch, 5}})});
}

TEST_CASE_FIXTURE(Network, "on the host only a network's input is transposed") {
  const Expr stem = conv(input({2, 3, 20, 20}), 16, 3);
  const Expr block = stem + conv(conv(stem, 16, 3), 16, 3);
  finish({sum(conv(conv(block + conv(block, 16, 3, 1, 16), 24, 1), 8, 3), {2, 3})});
  CHECK(steps_at({{}}) ==
        "copy conv+fused conv+fused conv+fused conv+fused+matmul+fused conv fused");
}

TEST_CASE_FIXTURE(Network, "on the host a convolution's pixels become tokens without a transpose") {
  const Expr tokens = move_axis(flatten(conv(input({1, 3, 20, 20}), 32, 3), 2, 4), 1, 2);
  const Expr x = tokens + weights({400, 32});
  finish({x + matmul(x - reduce(ReduceKind::max, x, {2}, true), weights({32, 32}))});
  CHECK(steps_at({{}}) == "copy conv+fused+matmul+fused");
}

TEST_CASE_FIXTURE(Network,
                  "the host convolves narrow groups and large depthwise windows in place") {
  const DimExpr height = symbol("height"), width = symbol("width");
  const Expr stem = conv(input({2, 3, height, width}), 40, 3);
  const Expr odd = conv(stem, 19, 1);
  finish({conv(stem, 40, 5, 1, 40), conv(odd, 19, 7, 2, 19), conv(stem, 40, 3, 1, 5),
          conv(stem, 30, 3, 2, 10), conv(odd, 1, 3)});
  const auto at = [&](std::int64_t a, std::int64_t b) { return bind({{height, a}, {width, b}}); };
  steps_at({at(1, 1), at(5, 6), at(9, 31)});
  CHECK(to_string(compile_for(Device::host).program()).find("groups = 19") != std::string::npos);
}

TEST_CASE_FIXTURE(Network,
                  "Winograd's form on the host keeps infinities and NaN where they belong") {
  const Expr x = input({symbol("batch"), 32, symbol("height"), symbol("width")});
  const auto plain = [&](std::int64_t channels, const Ints& low, const Ints& high) {
    return b.create(
        prim::Conv{x, weights({channels, 32, 3, 3}) * 2 + 1, 1, Ints(2, 1), Ints(2, 1), low, high});
  };
  finish({plain(72, {1, 1}, {1, 1}), max(plain(24, {0, 3}, {2, 0}), 1)});
  const auto at = [&](std::int64_t batch, std::int64_t height, std::int64_t width) {
    return bind({{symbol("batch"), batch}, {symbol("height"), height}, {symbol("width"), width}});
  };
  steps_at({at(1, 1, 1), at(7, 7, 7), at(1, 3, 181), at(2, 19, 18)});
  const Executable host = compile_for(Device::host);
  CHECK(to_string(host.program()).find("winograd = true") != std::string::npos);
  CHECK(to_string(compile_for(Device::host, {.strict_math = true}).program())
            .find("winograd = true") == std::string::npos);

  std::vector<Tensor> data = inputs(random, at(1, 9, 10));
  data[0].elements<float>()[23] = INFINITY;
  data[0].elements<float>()[99] = -INFINITY;
  data[0].elements<float>()[257] = NAN;
  CHECK(test::difference(host.run(data), compile_for(Device::interp).run(data)) == "");
}

TEST_CASE_FIXTURE(Network, "on a GPU, matmuls of one input are one call") {
  const Expr x = input({2, symbol("length"), 24});
  finish({matmul(x, weights({24, 16})) + 1, matmul(x, transpose(weights({200, 24}), {1, 0})),
          matmul(x, input({24, 16})), matmul(x, weights({24, 16})) * 2});
  if (!compiles_for_gpu()) return;
  const std::vector<Tensor> data = inputs(random, bind({{symbol("length"), 5}}));
  const Executable gpu = compile_for(Device::cuda_sim);
  CHECK(test::difference(gpu.run(data), compile_for(Device::interp).run(data)) == "");
  CHECK(gpu.report().library_calls == 2);
}

TEST_CASE("random convolutions on the host agree with the interpreter") {
  std::mt19937 random(5);
  const auto from = [&](std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(random() % (high - low + 1));
  };
  Fused all;
  ops::Exprs outputs;
  const DimExpr batch = all.symbol("batch");
  for (int round = 0; round < 40; ++round) {
    const std::int64_t groups = std::array{1, 1, 2, 8}[round % 4];
    const std::int64_t channels = std::array{1, 3, 8, 17}[from(0, 3)];
    Dims input{batch, groups * channels};
    Dims filter{groups * (round % 8 == 3 ? 1 : from(1, 18)), channels};
    std::array<Ints, 4> lists;  // steps, dilations, low, high
    for (std::int64_t spatial = from(1, round % 5 == 0 ? 3 : 2); spatial > 0; --spatial) {
      const std::int64_t taps = from(1, 3);
      input.emplace_back(from(5, 9));
      filter.emplace_back(taps);
      for (int i = 0; i < 4; ++i)
        lists[i].push_back(i < 2 ? from(1, 2) : from(0, taps - (round % 10 == 0 ? 0 : 1)));
    }
    Expr weights = all.input(filter);
    if (round % 3 != 0) weights = all.b.constant(all.inputs(random, all.bind({{batch, 0}})).back());
    const Expr x = all.input(input);
    outputs.push_back(
        all.b.create(prim::Conv{x, weights, groups, lists[0], lists[1], lists[2], lists[3]}) + 0);
  }
  all.finish(outputs);
  const Executable host = all.compile_for(Device::host);
  const Executable oracle = all.compile_for(Device::interp);
  for (const int size : {1, 2, 1, 0}) {
    const std::vector<Tensor> data = all.inputs(random, all.bind({{batch, size}}));
    CHECK(test::difference(host.run(data), oracle.run(data)) == "");
  }
}
