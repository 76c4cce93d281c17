// Small tensor programs, built in C++ and interpreted, against values worked out from the
// definitions.
#include <doctest/doctest.h>

#include <graft/tensor/interpreter.hpp>
#include <graft/tensor/nn.hpp>

namespace expressions {
namespace {

using namespace graft;
using enum ElementType;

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

}  // namespace

TEST_CASE_FIXTURE(Building, "expressions give what NumPy's give") {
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

TEST_CASE_FIXTURE(Building, "each op of prim and nn can be built from its fields") {
  using namespace prim;
  const ops::Expr v = b.create(Constant::of(context, floats({2}, {4, 1})));
  const ops::Expr two = b.create(Splat{.value = Number::of(f32, 2), .shape = {2}});
  const ops::Expr i = b.create(Iota{.type = i64, .size = 2});
  const ops::Expr shape =
      b.create(GenerateShape{.type = i64, .contents = Shape{1, 2}, .shape = Axes{2}});
  const ops::Expr row = b.create(nn::Reshape{.input = v, .shape = shape, .zero_copies = false});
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

}  // namespace expressions
