// Shapes, tensor ops, the pipeline and the runtime.
#include <doctest/doctest.h>

#include <fstream>
#include <graft/check/rules.hpp>
#include <graft/fusion/ops.hpp>
#include <graft/lower/kernels.hpp>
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
#include <graft/text/parser.hpp>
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
    static_assert(std::is_integral_v<decltype(sum.id)>);
    return b.apply(ScalarOp::select, early, sum,
                   b.apply(ScalarOp::mul, b.constant(f32, 1), b.constant_bits(f32, 0)));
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
  /// The elements of a tensor that is made of constants.
  std::vector<float> run(ops::Expr x) {
    const Operation end = b.ir().create(func::Return{{cast(x, f32)}});
    func::update_type(function);
    const auto outputs = interpret(function, {});
    end.erase();
    return values_of(outputs.value().at(0));
  }
};
using Floats = std::vector<float>;

TEST_CASE_FIXTURE(Building, "0.1: sizes") {
  const DimExpr n = DimExpr::symbol(context, "n"), half = floor_div(n, 2);
  CHECK((n.is_symbol() && n.name() == "n" && half.kind() == DimKind::floor_div && half.lhs() == n));
  CHECK((half.rhs().is_constant() && half.rhs().value() == 2 && !n.as_constant() &&
         half.complexity() > 0));
  const DimBounds bounds = floor_mod(n, 4).bounds();
  CHECK((bounds.low == 0 && bounds.high == 3 && half.symbols() == Dims{n}));
  CHECK(
      (provably_le(min(n, 3), max(n, 3)) && provably_different(n, n + 1) && broadcast(n, 1) == n));
  CHECK((divide_exactly(n * 4, 2) == n * 2 && ceil_div(n * 2 - 1, 2) == n &&
         parse_dim(context, to_string(-half)) == -half));
  CHECK((substitute(n + 1, [](DimExpr) { return 2; }) == 3 && fresh_symbol(context, "n") != n));
  DimBindings bindings;
  bindings.bind(n, 5);
  CHECK((bindings.covers(half) && bindings.find(n) == 5 && half.evaluate(bindings) == 2));
  const Dims dims = broadcast_shapes(Dims{n, 1}, Dims{3});
  CHECK((evaluate(dims, bindings) == Ints{5, 3} && !as_constants(dims) &&
         element_count(dims) == n * 3));
  const Constraint small{.relation = Relation::at_most, .lhs = n, .rhs = 4, .what = "big"};
  CHECK((!small.is_proved() && !small.is_disproved() &&
         small.violation(bindings) == small.explain(bindings)));

  const ops::Expr x = input(dims);
  CHECK((!tensor_type(x).is_static() && tensor_type(x).rank() < max_rank && x.dim(-1) == 3));
  const ops::Expr sizes = b.sizes(x.dims());
  ShapeAnalysis& analysis = b.shapes();
  const ShapeAnalysis::Contents contents = analysis.contents(sizes);
  CHECK((ShapeAnalysis::tracks(sizes) && contents[0] == n &&
         analysis.sizes(sizes) == b.contents(sizes, false)));
  b.require(Relation::at_most, n, 9, "big");
  finish(x);
  CHECK((!analysis.has_conflict() && succeeded(ShapeAnalysis::of(program).check(function))));
  CHECK((succeeded(fix_sizes(function, {{"n", 2}})) && tensor_type(x).element_count() == 6));
  CHECK((input_names(entry_function(program)) == output_names(function)));
}

TEST_CASE("0.1: elements and tensors") {
  CHECK((element_type_named(name_of(bf16)) == bf16 && size_of(f64) == 8 && is_float(f16) &&
         is_half(f16)));
  CHECK((is_integer(u8) && !is_signed_integer(u8) &&
         from_f16(to_f16(1.5)) == from_bf16(to_bf16(1.5))));
  const ElementBits two = from_integer(i8, 2);
  CHECK((is_defined_on(ScalarOp::neg, i8) && arity(ScalarOp::neg) == 1 &&
         name_of(ReduceKind::sum) == "sum"));
  CHECK(to_integer(i8, evaluate(ScalarOp::neg, i8, {&two, 1})) == -2);
  CHECK(to_double(f32, evaluate_cast(f64, f32, from_double(f64, 0.5))) == 0.5);
  Tensor tensor(u8, {2, 1});
  tensor.set_bits(0, 3);
  tensor.data()[1] = std::byte{4};
  CHECK(
      (tensor.byte_size() == 2 && tensor.is_aligned(64) && tensor.owner() && tensor.bits(1) == 4));
  CHECK(convert(tensor.reshaped({2}), f32).describe() == "f32[2]");
  const std::vector<NamedTensor> arrays = read_tensors(COMPAT_FOLDER "/v0_1_inputs.npz");
  CHECK((arrays.at(0).name == "x" &&
         values_of(read_tensor(COMPAT_FOLDER "/v0_1_inputs.npz")) == Floats{1, 2, 3}));
  std::ostringstream bytes;
  write_npy(bytes, arrays[0].tensor);
  CHECK(bytes.str().size() == 128 + 12);
}

TEST_CASE_FIXTURE(Building, "0.1: expressions like NumPy's") {
  using namespace ops;
  const Expr v = b.constant(floats({3}, {3, 1, 2})), i = b.iota(i64, 3), zero = b.splat(f32, 0),
             one = v.like(1);
  const Expr m = reshape(b.iota(f32, 6), {2, 3});
  CHECK(run(-v + Term(1).beside(v) * 2 / 4 - v % 2) == Floats{-3.5, -1.5, -1.5});
  CHECK(run(where((v < 2) | ((v >= 3) & ~equal(v, 0)), pow(v, 2), clamp(v, 0, 1.5))) ==
        Floats{9, 1, 1.5});
  CHECK(run(not_equal(ops::min(v, 2), ops::max(v, 2)) & (v > 1) & (v <= 3)) == Floats{1, 0, 0});
  CHECK(run(abs(floor(-v / 2)) + ceil(v / 2) + round(sqrt(v))) == Floats{6, 3, 3});
  CHECK(run(exp(zero) + expm1(zero) + log(one) + log1p(zero) + tanh(zero) + erf(zero) +
            sigmoid(zero)) == Floats{1.5});
  CHECK(run(binary(ScalarOp::add, elementwise(ScalarOp::cos, zero), widen(b.scalar(f16, 2)))) ==
        Floats{3});
  CHECK(run(sum(m, {1}) + mean(m, {-1}) + reduce(ReduceKind::max, m, {1})) == Floats{6, 21});
  CHECK(run(softmax(zero * v, {0}) * 3 + log_softmax(unsqueeze(v, {1}), {1}).like(0)) ==
        Floats{1, 1, 1});
  const Standardized normal = standardize(slice(v, 0, 0, 2), {0}, 0);
  CHECK(run(normal.values + normal.mean * normal.inverse_deviation) == Floats{3, 1});
  CHECK(run(matmul(m, cumsum(v, 0))) == Floats{16, 55});
  CHECK(run(take_along(v, argsort(v, 0, false), 0) + take(v, flip(i, 0), 0) +
            gather(v, i, 0, {-1})) == Floats{6, 4, 8});
  CHECK(run(flatten(transpose(m, {1, 0}) - move_axis(m, 0, 1) + broadcast_along(v, {0}, {3, 2}))) ==
        Floats{3, 3, 1, 1, 2, 2});
  CHECK(run(select(unflatten(reshape_axes(m, 0, 2, {6}), 0, {3, 2}), 1, 1)) == Floats{1, 3, 5});
  CHECK(run(concat(
            {squeeze(broadcast_to(v, {1, 3}), {0}), pad(conform(v, {3}, "v"), {1}, {-2}, zero)},
            0)) == Floats{3, 1, 2, 0, 3});
  CHECK(run(windows(v, {2}, {1}, {1})) == Floats{3, 1, 1, 2});
  CHECK(run(b.in_order([&] {
          return b.create_elementwise(ScalarOp::neg, std::array<Value, 1>{v});
        })[0])[0] == -3);
  CHECK((checked_axis(-1, m.rank()) == m.axis(1) && sorted_axes({1, 0}, 2) == axis_range(0, 2) &&
         &m.builder() == &b));
  CHECK_THROWS_AS(fail("no"), BuildError);
}

TEST_CASE_FIXTURE(Building, "0.1: the ops of prim and nn") {
  using namespace prim;
  const ops::Expr v = b.create(Constant::of(context, floats({2}, {4, 1})));
  const ops::Expr two = b.create(Splat{.value = Number::of(f32, 2), .shape = {2}});
  const ops::Expr i = b.create(Iota{.type = i64, .size = 2});
  const ops::Expr shape =
      b.create(GenerateShape{.type = i64, .contents = Shape{1, 2}, .shape = Axes{2}});
  const ops::Expr row = b.create(nn::Reshape{.input = v, .shape = shape, .zero_copies = false});
  static_assert(std::is_same_v<Add, Binary<ScalarOp::add>> &&
                std::is_same_v<Exp, Unary<Exp::scalar_op>>);
  static_assert(GenerateShape::max_elements >= 64 && Concat::max_inputs >= 32);
  CHECK(values_of(v.defining_op<Constant>()->tensor()) == Floats{4, 1});
  CHECK(run(b.create(Div{
            b.create(Sub{b.create(Mul{.lhs = v, .rhs = v}), b.create(Neg{.input = v})}), two})) ==
        Floats{10, 1});
  CHECK(run(b.create(Select{.condition = b.create(OpFor<ScalarOp::lt>{v, two}),
                            .if_true = b.create(Min{v, two}),
                            .if_false = b.create(Max{b.create(Sqrt{v}), two})})) == Floats{2, 1});
  CHECK(run(b.create(
            Cast{.input = b.create(Argsort{.input = v, .axis = 0, .descending = false, .limit = 9}),
                 .to = f32})) == Floats{1, 0});
  const ops::Expr wide = b.create(Broadcast{.input = v, .axes = {1}, .shape = {2, 2}});
  CHECK(run(b.create(Matmul{.lhs = b.create(Transpose{.input = wide, .permutation = {1, 0}}),
                            .rhs = wide})) == Floats{32, 8, 8, 2});
  const ops::Expr padded = b.create(Pad{.input = b.create(Concat{.inputs = {v, two}, .axis = 0}),
                                        .fill = v.like(0),
                                        .low = {1},
                                        .high = {0}});
  CHECK(run(b.create(Slice{.input = b.create(Scan{.input = padded, .axis = 0}),
                           .starts = {4},
                           .steps = {-3},
                           .shape = {2}})) == Floats{9, 4});
  CHECK(run(b.create(Window{.input = padded, .sizes = {2}, .steps = {2}, .dilations = {1}})) ==
        Floats{0, 4, 1, 2});
  const ops::Expr image = b.create(Reshape{.input = v, .shape = {1, 1, 2}});
  CHECK(run(b.create(Conv{.input = image,
                          .filter = image,
                          .groups = 1,
                          .steps = {1},
                          .dilations = {1},
                          .low = {0},
                          .high = {0}})) == Floats{17});
  CHECK(run(b.create(Scatter{.input = v,
                             .positions = i,
                             .updates = b.create(Gather{
                                 .input = v, .indices = {i}, .first_axis = 0, .sources = {-1}}),
                             .combiner = Combiner::add})) == Floats{8, 2});
  const Op<Reduce> total = b.create_op(Reduce{.input = v, .kind = ReduceKind::sum, .axes = {0}});
  const Reduced reduced = total.interface<Reduction>()->reduction(total);
  CHECK((reduced.input == v && reduced.kind == total->kind && reduced.axes.size() == 1));
  const Operation sum = b.create_op(Add{v, v});
  CHECK((sum.interface<Elementwise>()->op == ScalarOp::add &&
         sum.interface<Fusible>()->element != nullptr));
  CHECK(
      (wide.defining_op().interface<Constrained>() && row.defining_op().interface<Decomposable>()));
  const Dims symbols{fresh_symbol(context, "s"), fresh_symbol(context, "s")};
  b.create_op(BindDims{.input = shape, .symbols = symbols});
  CHECK(
      !b.create_op(Require{.relation = Relation::equal, .lhs = symbols[1], .rhs = 2, .what = "two"})
           ->constraint()
           .is_proved());

  const ops::Expr same = b.create(nn::Expand{.input = two, .shape = shape});
  CHECK(same.defining_op<nn::Expand>()->target({3, -1}) == Dims{3, 2});
  CHECK(run(b.create(nn::AddN{.inputs = {b.create(nn::Softmax{.input = same, .axes = {1}}),
                                         row}})) == Floats{4.5, 1.5});
  CHECK(run(b.create(nn::Elementwise{
            .op = ScalarOp::sub,
            .inputs = {row, b.create(nn::LogSoftmax{.input = row, .axes = {0}})}})) ==
        Floats{4, 1});
  CHECK(run(b.create(nn::Mean{.input = b.create(nn::Gelu{.input = v * 10, .approximate = true}),
                              .axes = {0},
                              .keep_dims = true})) == Floats{25});
  CHECK(run(b.create(nn::LayerNorm{
            .input = v * 2 - 4 + v.like(0), .scale = two, .bias = v, .axes = {0}, .epsilon = 7})) ==
        Floats{5.5, -0.5});
  CHECK(run(b.create(nn::RmsNorm{.input = two, .scale = v, .axes = {0}, .epsilon = 0})) ==
        Floats{4, 1});
  CHECK(run(b.create(nn::BatchNorm{
            .input = row, .scale = two, .bias = v, .mean = two, .variance = two, .epsilon = 2})) ==
        Floats{6, 0});
  CHECK(run(b(b.create_op(nn::Split{.input = v, .axis = 0, .sizes = {1, 1}}).result(1)) +
            b.create(nn::Matmul{.lhs = v, .rhs = two})) == Floats{11});
}

TEST_CASE_FIXTURE(Building, "0.1: the pipeline") {
  const ops::Expr x = input({3});
  finish(b.create(Double{b.create(Lookup{x, input({3}, i64)})}));
  std::string explained;
  PipelineOptions options{
      .target = Target{.kind = Target::Kind::cuda,
                       .vector_bytes = 16,
                       .cache_bytes = 1 << 20,
                       .architecture = 80,
                       .multiprocessors = 8,
                       .has_matmul_library = true},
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
    manager.add("fusions", [&](Operation op) {
      op.walk<FusionOp>([&](Op<FusionOp> f) {
        fusions += f.interface<Transparent>() && f->body.front().back().is<FusionYield>();
      });
    });
  });
  const PipelineOptions::Extension& first = options.extensions.at(0);
  CHECK((first.stage == Stage::group && !first.before));
  Program lowered = copy();
  const PassManagerFactory factory = [&] { return ++managers, PassManager(); };
  REQUIRE(succeeded(apply_pipeline(lowered, options, factory)));
  CHECK((groups == 1 && fusions == 1 && managers == 4 && explained.starts_with("kernel")));
  Kernels& kernels = lowered.state<Kernels>();
  lowered.walk<JitKernelOp>([&](Op<JitKernelOp> op) {
    CHECK((op->kernel == kernels.all().at(0).name && op->inputs.size() == 2 &&
           op->outputs.size() == 1));
    CHECK((op->checks.size() == 1 && op->rows.empty() && op->by_rows.empty() &&
           !kernels.summary(op->kernel.str()).empty()));
  });
  const loop::Func& mine = kernels.add({.name = "mine"}, "key", "");
  CHECK(&mine == kernels.find("key"));

  Program staged = copy();
  PassRegistry registry;
  register_tensor_passes(registry);
  PassManager manager;
  REQUIRE(succeeded(registry.parse(context, "preprocess,check-shapes", manager)));
  add_stage_passes(manager, Stage::group, {});
  CHECK((succeeded(manager.run(staged)) && succeeded(apply_stage(staged, Stage::fuse, {}))));
  Program source = copy();
  CHECK(emit(source, Artifact::loops, {.target = host_target()}).starts_with("kernel"));

  const std::array<std::int64_t, 3> where{-1, 0, 1};
  const std::vector inputs{floats({3}, {1, 2, 3}), Tensor::view(i64, {3}, where.data())};
  int observed = 0;
  const InterpretOptions watching{.check_contents = true,
                                  .observe = [&](Operation, const Tensor&) { ++observed; },
                                  .max_trips = 1,
                                  .evaluate_other = {}};
  CHECK((values_of(interpret(function, inputs, watching).value().at(0)) == Floats{6, 4, 0} &&
         observed > 0));
  const CompileOptions on_host{
      .target = Device::host, .pipeline = {}, .threads = 1, .cache_dir = "", .max_trips = 9};
  const Executable executable = compile(copy(), on_host);
  std::vector<Tensor> outputs;
  executable.run(inputs, outputs);
  CHECK((values_of(outputs.at(0)) == Floats{6, 4, 0} &&
         executable.program().find_state<Kernels>() != nullptr));
  const Report report = executable.report();
  CHECK((name_of(report.target) == "host" && report.kernels == 1 && report.compilations <= 1 &&
         report.passes_ms > 0));
  CHECK((report.library_calls + report.interpreted_ops + report.spill_bytes == 0 &&
         report.run_ms >= 0));
  const std::map<std::string, Report::Traffic>& traffic = report.tensors;
  const ProfileEntry step = executable.profile(inputs).at(0);
  CHECK((traffic.empty() && step.bytes == 48 && step.ms >= 0 && !step.name.empty()));
  const DeviceTensor uploaded = executable.upload(inputs[0]);
  std::vector<DeviceTensor> results;
  executable.run_on_device(
      std::vector{DeviceTensor(uploaded.type(), uploaded.shape(), uploaded.data()),
                  executable.upload(inputs[1])},
      results);
  CHECK(values_of(executable.download(results.at(0))) == Floats{6, 4, 0});
  const TensorDifference differs = [](const Tensor& a, const Tensor& b) {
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
  Context context;
  Choices choices = Choices::replay({});
  CHECK(TensorSemantics::draw(std::vector{TensorSemantics::types(context).at(0)}, choices).size() ==
        1);
}

TEST_CASE("0.1: models") {
  const OnnxImporter mix = [](OnnxNode& node) -> ops::Exprs {
    CHECK((node.opset() == 1 && node.input_count() == 1 && node.has_input(0) &&
           !node.optional_input(1)));
    CHECK((node.output_count() == 1 && node.wants_output(0) && node.has_attribute("extra") &&
           node.inputs().size() == 1));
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
  const ModelInput& input = model.inputs().at(0);
  CHECK((input.name == "x" && input.type == f32 && input.dims == Dims{3} &&
         model.output_names().at(0) == "y"));
  const std::vector inputs{floats({3}, {1, 2, 3})};
  CHECK(values_of(model.run(inputs).at(0)) == Floats{13, 16, 19});
  CHECK(values_of(model.interpret(inputs).at(0)) ==
        values_of(model.executable_for(inputs)->run(inputs).at(0)));
  CHECK((std::ranges::binary_search(onnx_operators(), "Relu") &&
         std::ranges::binary_search(paddle_operators(), "gelu")));

  Context context;
  CHECK(entry_function(load_model(context, COMPAT_FOLDER "/v0_1_custom.onnx", options)));
  context.load<TensorDialects, nn::Dialect, FusionDialect, JitDialect>();
  std::ostringstream text;
  text << std::ifstream(COMPAT_FOLDER "/v0_1_lowered.mlir").rdbuf();
  CHECK(parse_program(context, text.str()));
}

}  // namespace v0_1_tensors
