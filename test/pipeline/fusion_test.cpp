// What fuses, what must not, and how the pipeline and the executable behave.
#include <graft/dialect/flow.hpp>
#include <graft/fusion/ops.hpp>
#include <graft/lower/kernels.hpp>
#include <graft/lower/ops.hpp>
#include <graft/pipeline.hpp>
#include <thread>

#include "pipeline/fused.hpp"

using namespace graft;
using ops::Expr;
using test::Fused;

namespace {

Expr row_max(Expr x) { return reduce(ReduceKind::max, x, {-1}, true); }

}  // namespace

TEST_CASE_FIXTURE(Fused, "dependent reductions share a kernel, through reshapes") {
  const Expr x = input({6, 40});
  const Expr centred = x - row_max(x);
  const Expr other = reshape(centred, {2, 3, 5, 8});
  finish({other - sum(other, {2, 3}, true), row_max(x)});
  CHECK(run().kernels == 1);
}

TEST_CASE_FIXTURE(Fused, "a total that other rows need ends the kernel") {
  const Expr x = input({16, 16});
  finish({x - transpose(row_max(x), {1, 0})});
  CHECK(run().kernels == 2);
  CHECK(explanations().find("an element is needed elsewhere than where it is computed") !=
        std::string::npos);
}

TEST_CASE_FIXTURE(Fused, "ops are not merged around another kernel") {
  const Expr x = input({300, 200});
  const Expr rows = x - row_max(x);
  const Expr columns = sum(rows, {0}, true);
  finish({rows, rows - columns});
  CHECK(run().kernels == 2);
  CHECK(explanations().find("not fused") != std::string::npos);
}

TEST_CASE_FIXTURE(Fused, "readers of one large input merge, and strangers do not") {
  const Expr x = input({300, 200});
  const Expr bias = input({200});
  finish({x + bias, x * 3, input({300, 200}) - bias});
  CHECK(run().kernels == 2);
}

TEST_CASE_FIXTURE(Fused, "a cheap value is recomputed, and a costly one kept") {
  const Expr x = input({300, 200});
  const Expr cheap = x * 2;
  Expr costly = x;
  for (int i = 0; i < 3; ++i) costly = costly + input({300, 200});
  finish({sum(cheap, {0}), sum(cheap, {1}), sum(costly, {0}), sum(costly, {1})});
  run();
  const Executable host = compile_for(Device::host);
  int full_size_outputs = 0;
  host.program().walk<JitKernelOp>([&](Op<JitKernelOp> op) {
    for (const Value output : op->outputs)
      full_size_outputs += tensor_type(output).rank() == 2 ? 1 : 0;
  });
  CHECK(full_size_outputs == 1);
}

TEST_CASE_FIXTURE(Fused, "two unknown dims are never taken as equal") {
  const DimExpr m = symbol("m");
  const DimExpr n = symbol("n");
  const Expr scale = input({});
  finish(
      {input({m}) * scale, input({n}) + scale, input({m, n}) - transpose(input({n, m}), {1, 0})});
  CHECK(run(bind({{m, 3}, {n, 50}})).kernels == 3);
}

TEST_CASE_FIXTURE(Fused, "element counts do not overflow 32 bits") {
  // 2^16 rows of 2^16 points: in 32 bits, as many as the empty tensor's.
  const Expr x = input({65536, 1}, ElementType::i64);
  finish({sum(x * transpose(x, {1, 0}), {1}), -input({0}, ElementType::i64)});
  Program other = copy();
  const std::string loops = emit(other, Artifact::loops);
  CHECK(loops.find("i64[65536]") != std::string::npos);

  Fused big;
  big.finish({-big.input({65536, 65537})});
  Program source = big.copy();
  CHECK(emit(source, Artifact::source, {.target = {.kind = Target::Kind::cuda}}).find("i64(i0)") !=
        std::string::npos);
}

TEST_CASE_FIXTURE(Fused, "the limit on arguments holds for every kind of merge") {
  const Expr shared = input({4});
  Expr chain = shared;
  ops::Exprs outputs;
  for (int i = 0; i < 30; ++i) {
    chain = chain + input({4});
    outputs.push_back(shared * input({4}));
    if (i % 3 == 0) outputs.push_back(chain);
  }
  finish(outputs);
  const PipelineOptions options{.fusion = {.max_tensors = 8}};
  run({}, options);
  const Executable host = compile_for(Device::host, options);
  host.program().walk<JitKernelOp>(
      [](Op<JitKernelOp> op) { CHECK(op.num_operands() + op.num_results() <= 8); });
}

TEST_CASE_FIXTURE(Fused, "fusion is deterministic") {
  const Expr x = input({symbol("m"), 64});
  finish({softmax(x * x, {-1}), sum(x, {0}), erf(x)});
  const auto source = [&] {
    Program other = copy();
    return emit(other, Artifact::source);
  };
  const std::string first = source();
  CHECK(source() == first);
}

TEST_CASE_FIXTURE(Fused, "a group may yield one value twice, and one from outside") {
  const Expr x = input({5});
  const auto gather_in = [&]<class T>(const T& fields) {
    const Op<T> op = b.create_op(fields);
    ops::Builder inside{Builder(op->body.add_block())};
    const Expr y = -inside(x);
    inside.ir().create(FusionYield{{y, x, y}});
    return b(op.results());
  };
  const std::vector<Type> types(3, x.type());
  ops::Exprs outputs = gather_in(GroupOp{.results = types});
  for (const Expr result : gather_in(FusionOp{.results = types})) outputs.push_back(result);
  finish(outputs);
  CHECK(run().kernels == 2);
}

TEST_CASE_FIXTURE(Fused, "groups inside if and while are fused, at sizes that change there") {
  const DimExpr n = symbol("n");
  const DimExpr grown = symbol("grown");
  const Expr x = input({n, 4});
  const Expr two = b.splat(ElementType::f32, 2);
  const auto rows = [&](DimExpr count) {
    return context.type(TensorType{ElementType::f32, {count, 4}});
  };

  const Op<flow::While> loop =
      b.create_op(flow::While{.initial = {x}, .final = {rows(symbol("last"))}});
  ops::Builder test{Builder(loop->condition.add_block({rows(grown)}))};
  test.ir().create(flow::Yield{{test.scalar(ElementType::i64, grown) < 10}});
  ops::Builder body{Builder(loop->body.add_block({rows(grown)}))};
  const Expr carried = body(loop->body.front().argument(0));
  const Op<flow::If> choice = body.create_op(
      flow::If{.condition = body.scalar(ElementType::i64, grown) < 5, .results = {rows(grown)}});
  for (const Region region : choice.regions()) {
    ops::Builder branch{Builder(region.add_block())};
    const Expr y = branch(carried) * branch(two);
    branch.ir().create(flow::Yield{{region == choice->then_branch ? y - row_max(y) : y + 1}});
  }
  body.ir().create(flow::Yield{{ops::concat({body(choice.result()), body(x)}, 0)}});
  finish({b(loop.result()) + 1});

  // Three turns of two conditions, a branch and a concat; the last condition; the final add.
  CHECK(run(bind({{n, 3}})).kernels == 3 * 4 + 2);
  CHECK(run(bind({{n, 11}})).kernels == 2);
}

TEST_CASE_FIXTURE(
    Fused, "an index out of range is an error that names the op, and the next run is clean") {
  const Expr table = input({4, 3});
  const Expr at = input({2}, ElementType::i64);
  b.ir().set_location(context.location("lookup"));
  finish({take(table, at, 0)});
  const Executable host = compile_for(Device::host);
  std::mt19937 random(1);
  std::vector<Tensor> data = inputs(random);
  data[1].set_bits(1, 4);
  CHECK_THROWS_WITH_AS(
      host.run(data),
      "lookup: 'prim.gather' op has the index 4, which is out of range for an extent of 4", Error);
  data[1].set_bits(0, -4);
  data[1].set_bits(1, 3);
  CHECK(test::difference(host.run(data), compile_for(Device::interp).run(data)) == "");
}

TEST_CASE_FIXTURE(Fused, "a failed pass stops the pipeline, and reaches the caller") {
  finish({-input({4})});
  PipelineOptions options;
  options.before(Stage::fuse, [](PassManager& manager) {
    manager.add("refuse", [](Operation op) { return op.error("is refused"); });
  });
  bool lowered = false;
  options.after(Stage::lower, [&](PassManager&) { lowered = true; });
  int managers = 0;
  Program other = copy();
  const DiagnosticCapture errors(context);
  const auto make_manager = [&] {
    ++managers;
    return PassManager();
  };
  CHECK(failed(apply_pipeline(other, options, make_manager)));
  CHECK(managers == 3);
  CHECK(!lowered);
  CHECK_THROWS_WITH_AS(compile_for(Device::host, options),
                       doctest::Contains("pass 'refuse' failed"), Error);
}

TEST_CASE_FIXTURE(Fused, "a long sum stays accurate, and is the same at any thread count") {
  const Expr x = input({symbol("n")});
  finish({sum(x, {0}), sum(broadcast_along(x, {0}, {x.dim(0), 8}) * input({8}), {0})});
  std::vector<Tensor> data{Tensor(ElementType::f32, {5000003}), Tensor(ElementType::f32, {8})};
  std::ranges::fill(data[0].elements<float>(), 0.1F);
  std::ranges::fill(data[1].elements<float>(), 1.0F);
  const std::vector<Tensor> one = compile(copy(), {.target = Device::host, .threads = 1}).run(data);
  for (const Tensor& total : one)
    CHECK(total.elements<float>()[0] == doctest::Approx(500000.3).epsilon(5e-6));
  CHECK(test::difference(compile(copy(), {.target = Device::host, .threads = 3}).run(data), one) ==
        "");
}

TEST_CASE_FIXTURE(Fused,
                  "outputs are reused, kernels outlive their twins, and threads may share them") {
  const Expr x = input({100});
  finish({x * x, x * x, x});
  std::mt19937 random(1);
  const std::vector<Tensor> data = inputs(random);
  std::optional<Executable> twin = compile_for(Device::host);
  const Executable host = compile_for(Device::host);
  CHECK(host.report().compilations == 0);
  const std::vector<Tensor> expected = twin->run(data);
  twin.reset();

  std::vector<Tensor> outputs;
  host.run(data, outputs);
  const std::byte* first = outputs[0].data();
  CHECK(outputs[1].data() != first);
  CHECK(outputs[2].data() != data[0].data());
  std::string from_other;
  std::thread other([&] {
    for (int i = 0; i < 200; ++i) from_other += test::difference(host.run(data), expected);
  });
  for (int i = 0; i < 200; ++i) host.run(data, outputs);
  other.join();
  CHECK(outputs[0].data() == first);
  CHECK(test::difference(outputs, expected) + from_other == "");
}

TEST_CASE_FIXTURE(Fused, "a kernel's ninth axis does not hide the type i8") {
  const Expr x = input(Dims(12, 2), ElementType::i8);
  finish({cast(transpose(x, {11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0}), ElementType::f32)});
  Program other = copy();
  REQUIRE(emit(other, Artifact::source).find("i8_") != std::string::npos);
  CHECK(run().kernels == 1);
  compiles_for_gpu();
}

TEST_CASE_FIXTURE(Fused, "a reduction of nothing gives its identity, for every type and kind") {
  const DimExpr n = symbol("n");
  ops::Exprs outputs;
  for (int type = 0; type <= static_cast<int>(ElementType::f64); ++type) {
    const Expr x = input({n}, static_cast<ElementType>(type));
    for (const ReduceKind kind : {ReduceKind::max, ReduceKind::min, ReduceKind::argmax})
      outputs.push_back(reduce(kind, x, {0}));
    if (type == 0) continue;  // A bool has no sum.
    outputs.push_back(sum(x, {0}));
    outputs.push_back(reduce(ReduceKind::product, x, {0}));
  }
  finish(outputs);
  std::mt19937 random(1);
  const std::vector<Tensor> data = inputs(random, bind({{n, 0}}));
  const std::vector<Tensor> expected = compile_for(Device::interp).run(data);
  CHECK((expected[0].bits(0) == 0 && expected[1].bits(0) == 1));
  CHECK(test::difference(compile_for(Device::host).run(data), expected) == "");
  if (compiles_for_gpu())
    CHECK(test::difference(compile_for(Device::cuda_sim).run(data), expected) == "");
}

TEST_CASE_FIXTURE(Fused, "a float that was an integer is never -0") {
  const Expr x = input({});
  finish({cast(cast(round(x), ElementType::i32), ElementType::f32)});
  const float small = -0.25F;
  const std::vector data{Tensor::view(ElementType::f32, {}, &small)};
  CHECK(compile_for(Device::host).run(data)[0].bits(0) == 0);
}

TEST_CASE_FIXTURE(Fused, "that four numbers are all true is 1 as an integer") {
  const Expr all = reduce(ReduceKind::min, cast(input({4}), ElementType::boolean), {0});
  finish({cast(all, ElementType::u64), cast(all, ElementType::f32)});
  const std::array<float, 4> numbers{1, 2, 3, 4};
  const std::vector data{Tensor::view(ElementType::f32, {4}, numbers.data())};
  CHECK(compile_for(Device::host).run(data)[0].bits(0) == 1);
}

TEST_CASE_FIXTURE(Fused, "rows and columns of one matrix are reduced in one pass on the host") {
  const DimExpr rows = symbol("rows");
  const Expr x = input({rows, 75});
  const Expr y = input({rows, 75});
  finish({x - sum(x * y, {1}, true), sum(x * y, {0}), reduce(ReduceKind::max, y, {0})});
  for (const int count : {0, 1, 256, 1030}) CHECK(run(bind({{rows, count}})).kernels == 1);
  Program other = copy();
  const std::string source = emit(other, Artifact::source);
  CHECK(source.find("phase == 1") != std::string::npos);  // It combines the blocks.
  CHECK(source.find("phase == 2") == std::string::npos);
}

TEST_CASE("variance and softmax of long rows stay stable in one pass, on the host and the GPU") {
  constexpr std::int64_t length = 3000017;
  Fused fused;
  const Expr x = fused.input({2, length});
  const Expr scores = fused.input({2, length});
  const Expr centred = x - mean(x, {1}, true);
  fused.finish({mean(centred * centred, {1}), sum(exp(scores - row_max(scores)), {1})});
  std::vector<Tensor> data{Tensor(ElementType::f32, {2, length}),
                           Tensor(ElementType::f32, {2, length})};
  std::array<double, 2> variance{}, total{};
  for (std::int64_t row = 0; row < 2; ++row) {
    float* const values = data[0].elements<float>().data() + row * length;
    float* const logits = data[1].elements<float>().data() + row * length;
    double average = 0;
    for (std::int64_t i = 0; i < length; ++i) {
      // A large mean with a small spread and a drift, and whole pieces that are masked.
      average += values[i] = static_cast<float>(1000 + i % 7 + (row * i >> 19));
      logits[i] = i < 200000 ? -INFINITY : static_cast<float>(500 + (i >> 18) - i % 5);
    }
    for (std::int64_t i = 0; i < length; ++i) {
      variance[row] += (values[i] - average / length) * (values[i] - average / length) / length;
      total[row] += std::exp(static_cast<double>(logits[i]) - 511);
    }
  }
  for (const Device device : {Device::host, Device::cuda_sim}) {
    if (device == Device::cuda_sim &&
        (std::getenv("GRAFT_VECTOR_BYTES") != nullptr || !fused.compiles_for_gpu()))
      continue;
    std::array<std::size_t, 2> sweeps{};
    for (const bool strict : {false, true}) {
      const Executable compiled = fused.compile_for(device, {.strict_math = strict});
      for (const loop::Func* func : kernel::functions_of(compiled.program()))
        sweeps[strict] += func->body.size();
      if (strict) continue;
      const std::vector<Tensor> got = compiled.run(data);
      for (int row = 0; row < 2; ++row) {
        CHECK(got[0].elements<float>()[row] == doctest::Approx(variance[row]).epsilon(1e-5));
        CHECK(got[1].elements<float>()[row] == doctest::Approx(total[row]).epsilon(1e-5));
      }
    }
    CHECK(2 * sweeps[0] == sweeps[1]);
  }
}
