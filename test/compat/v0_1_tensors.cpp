// Shapes, tensor ops, the pipeline and the runtime.
#include <doctest/doctest.h>

#include <graft/check/rules.hpp>
#include <graft/fusion/ops.hpp>
#include <graft/lower/ops.hpp>
#include <graft/pipeline.hpp>
#include <graft/runtime/check_each.hpp>
#include <graft/runtime/model.hpp>
#include <graft/runtime/onnx_node.hpp>
#include <graft/tensor/interpreter.hpp>
#include <graft/tensor/nn.hpp>
#include <graft/tensor/preprocess.hpp>
#include <graft/tensor/semantics.hpp>
#include <graft/tensor/signature.hpp>
#include <sstream>

namespace v0_1_tensors {

using namespace graft;
using enum ElementType;

/// x at the position that `where` gives, plus the position, or 0 from the third on.
struct Lookup {
  static constexpr TensorSpec spec{"u.lookup", pure};
  Operand<TensorType> x, where;
  Result<TensorType> output{};
  GRAFT_FIELDS(Lookup, x, where, output);

  Type infer(InferContext& context) const {
    return context.type(TensorType{f32, where.typed().dims});
  }
  void constrain(Constraints& constraints) const {
    constraints.add(Relation::at_most, where.typed().dims[0], 9, "too many");
  }
  Scalar element(ElementBuilder& b, Indices at) const {
    const Scalar position = b.checked_index(b.read(where, at), x.typed().dims[0]);
    const Scalar early = b.apply(ScalarOp::lt, at[0], b.index(2));
    const Scalar sum =
        b.apply(ScalarOp::add, b.read_if(early, x, {&position, 1}), b.cast(at[0], f32));
    return b.apply(ScalarOp::select, early, sum,
                   b.apply(ScalarOp::mul, b.constant(f32, 1), b.constant(f32, 0)));
  }
};

struct Double {
  static constexpr TensorSpec spec{"u.double", pure | same_types};
  Operand<TensorType> x;
  Result<TensorType> output{};
  GRAFT_FIELDS(Double, x, output);
  ops::Exprs decompose(ops::Builder& b) const { return b(x) * 2; }
};

Tensor floats(Ints shape, const std::vector<float>& values) {
  return Tensor::view(f32, std::move(shape), values.data()).clone();
}
std::vector<float> values_of(const Tensor& tensor) {
  return {tensor.elements<float>().begin(), tensor.elements<float>().end()};
}

struct Building {
  Context context;
  Program program{context};
  Builder top{program.body()};
  Op<func::Func> function = func::create(top, "main", {}, {});
  ops::Builder b{Builder(function->body.front())};

  ops::Expr input(const Dims& dims, ElementType type = f32) {
    return b(function->body.front().add_argument(
        context.type(TensorType{.element = type, .dims = dims})));
  }
  void finish(const ops::Exprs& outputs) {
    b.ir().create(func::Return{outputs.values()});
    func::update_type(function);
  }
  Program copy() {
    Program other(context);
    Builder(other.body()).clone(function);
    return other;
  }
};
using Floats = std::vector<float>;

TEST_CASE_FIXTURE(Building, "0.1: sizes") {
  const DimExpr n = DimExpr::symbol(context, "n");
  CHECK((floor_div(n * 6 + 4, 2) == n * 3 + 2 && floor_mod(n * 4, 2) == 0));
  CHECK((provably_le(min(n, 3), max(n, 3)) && broadcast(n, 1) == n));

  const ops::Expr x = input({n, 3});
  const ops::Expr sizes = b.sizes(x.dims());
  CHECK(ShapeAnalysis::of(program).sizes(sizes) == Dims{n, 3});
  finish(x);
  CHECK((succeeded(fix_sizes(function, {{"n", 2}})) && tensor_type(x).dims == Dims{2, 3}));
}

TEST_CASE("0.1: tensor files") {
  const Tensor tensor = read_tensor(COMPAT_FOLDER "/v0_1_inputs.npz");
  CHECK(values_of(tensor) == Floats{1, 2, 3});
  std::ostringstream bytes;
  write_npy(bytes, tensor);
  CHECK(bytes.str().size() == 128 + 12);
}

TEST_CASE_FIXTURE(Building, "0.1: the pipeline") {
  const ops::Expr x = input({3});
  finish(b.create(Double{b.create(Lookup{x, input({3}, i64)})}));
  std::string explained;
  PipelineOptions options{
      .fusion = FusionPolicy{.enabled = true,
                             .launch_cost = 1024,
                             .operation_cost = 1,
                             .max_tensors = 8,
                             .max_ops = 50,
                             .explain = [&](const std::string& line) { explained += line; }},
      .strict_math = true};
  int groups = 0, fusions = 0, managers = 0;
  options.after(Stage::group, [&](PassManager& manager) {
    manager.add("groups", [&](Operation op) { op.walk<GroupOp>([&](Op<GroupOp>) { ++groups; }); });
  });
  options.before(Stage::lower, [&](PassManager& manager) {
    manager.add("fusions",
                [&](Operation op) { op.walk<FusionOp>([&](Op<FusionOp>) { ++fusions; }); });
  });
  Program lowered = copy();
  const auto factory = [&] { return ++managers, PassManager(); };
  REQUIRE(succeeded(apply_pipeline(lowered, options, factory)));
  CHECK((groups == 1 && fusions == 1 && managers == 4 && explained.starts_with("kernel")));
  int launches = 0;
  lowered.walk<JitKernelOp>([&](Op<JitKernelOp> op) { launches += op->inputs.size() == 2; });
  CHECK(launches == 1);

  Program staged = copy();
  PassRegistry registry;
  register_tensor_passes(registry);
  PassManager manager;
  REQUIRE(succeeded(registry.parse(context, "preprocess,check-shapes", manager)));
  CHECK((succeeded(manager.run(staged)) && succeeded(apply_stage(staged, Stage::group, {}))));

  const std::array<std::int64_t, 3> where{-1, 0, 1};
  const std::vector inputs{floats({3}, {1, 2, 3}), Tensor::view(i64, {3}, where.data())};
  const CompileOptions on_host{.target = Device::host, .threads = 1, .max_trips = 9};
  const Executable executable = compile(copy(), on_host);
  std::vector<Tensor> outputs;
  executable.run(inputs, outputs);
  CHECK(values_of(outputs.at(0)) == Floats{6, 4, 0});
  const Report report = executable.report();
  CHECK((name_of(report.target) == "host" && report.kernels == 1 && report.compilations <= 1 &&
         report.passes_ms > 0));
  CHECK((report.library_calls + report.interpreted_ops + report.spill_bytes == 0 &&
         report.run_ms >= 0));
  const DeviceTensor uploaded = executable.upload(inputs[0]);
  std::vector<DeviceTensor> results;
  executable.run_on_device(
      std::vector{DeviceTensor(uploaded.type(), uploaded.shape(), uploaded.data()),
                  executable.upload(inputs[1])},
      results);
  CHECK(values_of(executable.download(results.at(0))) == Floats{6, 4, 0});
  const auto differs = [](const Tensor& a, const Tensor& b) {
    return TensorSemantics::describe(a) == TensorSemantics::describe(b)
               ? std::nullopt
               : std::optional<std::string>("differs");
  };
  CHECK(!check_each(program, inputs, on_host, differs));
  CHECK_THROWS_AS(executable.run({}), Error);
}

TEST_CASE("0.1: checking tensor rules") {
  using namespace variables;
  const auto rules = patterns(rule("twice", op<prim::Neg>(op<prim::Neg>(x)), x));
  CHECK(check_rules(rules, TensorSemantics{}, {}, {.instances = 20}).str() == "");
}

TEST_CASE("0.1: models") {
  const OnnxImporter mix = [](OnnxNode& node) -> ops::Exprs {
    node.ignore({"extra"});
    CHECK((node.integer("count") == 2 && node.text("mode", "") == "b" &&
           node.choice("mode", {"a", "b"}) == 1));
    CHECK((node.integers("axes") == Ints{0} && node.numbers("weights") == Floats{0.5} &&
           node.element_type("to", i8) == f32));
    return node[0] * node.number("factor", 1) + node.builder().constant(node.tensor("offset"));
  };
  const LoadOptions options{
      .dims = {{"n", 3}}, .symbolic = false, .onnx_operators = {{"u.Mix", mix}}};
  const Model model(COMPAT_FOLDER "/v0_1_custom.onnx", options, {.target = Device::interp});
  const std::vector inputs{floats({3}, {1, 2, 3})};
  CHECK(values_of(model.run(inputs).at(0)) == Floats{13, 16, 19});

  Context context;
  Program program = load_model(context, COMPAT_FOLDER "/v0_1_custom.onnx", options);
  const Executable executable = compile(std::move(program), {.target = Device::interp});
  CHECK(values_of(executable.run(inputs).at(0)) == Floats{13, 16, 19});
}

}  // namespace v0_1_tensors
