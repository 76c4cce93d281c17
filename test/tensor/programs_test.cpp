#include <doctest/doctest.h>

#include <graft/check/rules.hpp>
#include <graft/tensor/interpreter.hpp>
#include <graft/tensor/nn.hpp>
#include <graft/tensor/preprocess.hpp>
#include <graft/tensor/semantics.hpp>
#include <random>

namespace {
using namespace graft;
using ops::concat;
using ops::Expr;
using ops::Exprs;

/// A function under construction.
struct Workbench {
  Context context;
  DiagnosticCapture diagnostics{context};
  Program program{context};
  Builder top{program.body()};
  Op<func::Func> function = func::create(top, "main", {}, {});
  ops::Builder b{Builder(function->body.front())};
  DimExpr n = DimExpr::symbol(context, "n"), m = DimExpr::symbol(context, "m");

  Expr input(const Dims& dims, ElementType type = ElementType::f32) {
    return b(function->body.front().add_argument(context.type(TensorType{type, dims})));
  }
  void finish(const Exprs& outputs) {
    b.create_op(func::Return{outputs.values()});
    func::update_type(function);
    REQUIRE(succeeded(verify(program)));
  }
  bool preprocess() {
    PassManager manager;
    detail::add_preprocess_passes(manager);
    manager.add(detail::check_shapes_pass());
    return succeeded(manager.run(program));
  }
  bool reported(std::string_view text) const { return diagnostics.str().find(text) != text.npos; }
};

/// 1, 2, 3, ...
Tensor counting(const Ints& shape, ElementType type = ElementType::f32) {
  Tensor tensor(type, shape);
  for (std::int64_t i = 0; i < tensor.size(); ++i) tensor.set_bits(i, from_integer(type, i + 1));
  return tensor;
}

std::vector<double> numbers(const Tensor& tensor) {
  std::vector<double> all(tensor.size());
  for (std::int64_t i = 0; i < tensor.size(); ++i)
    all[i] = to_double(tensor.type(), tensor.bits(i));
  return all;
}

bool same(const Tensor& a, const Tensor& b) {
  return a.describe() == b.describe() && numbers(a) == numbers(b);
}

/// Applies one random view, join or elementwise op, which is valid whatever the symbols are.
Expr random_step(Expr x, std::mt19937& random) {
  ops::Builder& b = x.builder();
  const auto draw = [&](std::int64_t limit) { return static_cast<std::int64_t>(random() % limit); };
  if (x.rank() == 0) return broadcast_to(x, {2, 1});
  if (x.rank() > 3) return flatten(x, 1, x.rank());
  const std::int64_t axis = draw(x.rank());
  const DimExpr extent = x.dim(axis);
  Dims low(x.rank(), 0);
  Dims high = low;
  switch (draw(12)) {
    case 0: return move_axis(x, axis, draw(x.rank()));
    case 1: return unsqueeze(x, {axis});
    case 2: return broadcast_to(x, detail::joined({2}, x.dims()));
    case 3: return flatten(x, axis, x.rank());
    case 4: return slice(x, axis, floor_div(extent, 2), extent - floor_div(extent, 2));
    case 5: return slice(x, axis, extent - 1, ceil_div(extent, 2), -2);
    case 6:
      return unflatten(concat({x, -x}, axis), axis,
                       draw(2) == 0 ? Dims{2, extent} : Dims{extent, 2});
    case 7: return slice(concat({x, x * 2, x}, axis), axis, extent + draw(2), extent);
    case 8:
      low[axis] = draw(3);
      high[axis] = 1 - draw(low[axis].value() + 2);
      return pad(x, low, high, x.like(-1));
    case 9:
      high.back() = 3;
      return windows(pad(x, low, high, x.like(0)), {2}, {1 + draw(2)}, {1 + draw(2)});
    case 10: return take(x, b.iota(ElementType::i64, extent) * (draw(2) == 0 ? 1 : -1), axis);
    default:
      return x * 1 +
             unsqueeze(b.iota(x.element(), extent), detail::other_axes(Ints{axis}, x.rank()));
  }
}

/// A user's op that says only what its type and its elements are: each element twice.
struct Stutter {
  static constexpr TensorSpec spec{"test.stutter", pure};
  Operand<TensorType> input;
  Result<TensorType> output{};
  GRAFT_FIELDS(Stutter, input, output);

  Type infer(InferContext& context) const {
    return context.type(TensorType{input.typed().element, {input.typed().dims[0] * 2}});
  }
  Scalar element(ElementBuilder& b, Indices at) const {
    return b.read(input, std::array{b.apply(ScalarOp::div, at[0], b.index(2))});
  }
};

/// One of which the analysis knows nothing.
struct Mystery {
  static constexpr TensorSpec spec{"test.mystery", pure};
  Result<TensorType> output;
  GRAFT_FIELDS(Mystery, output);
};

}  // namespace

TEST_CASE("element formulas agree with direct evaluation, and preprocessing keeps every result") {
  std::mt19937 random(3);
  for (int round = 0; round < 150; ++round) {
    CAPTURE(round);
    Workbench w;
    const Ints shape{static_cast<std::int64_t>(random() % 4),
                     1 + static_cast<std::int64_t>(random() % 3)};
    const Ints other{random() % 2 == 0 ? 1 : shape[0], 1};
    const bool symbolic = round % 2 == 0;
    Expr x = w.input({symbolic ? w.n : shape[0], shape[1]});
    x = x + w.input({symbolic ? w.m : other[0], 1});
    if (round % 6 == 1) x = w.b.constant(counting(shape));
    for (int step = 0; step < 5; ++step) x = random_step(x, random);
    w.finish(x);

    const std::vector inputs{counting(shape), counting(other)};
    DimBindings bindings;
    bindings.bind(w.n, shape[0]);
    bindings.bind(w.m, other[0]);
    SideTable<Value, Tensor> seen;
    for (std::size_t i = 0; i < inputs.size(); ++i)
      seen[w.function->body.front().argument(i)] = inputs[i];
    const auto compare_with_formula = [&](Operation op, const Tensor& result) {
      seen[op.result()] = result;
      std::vector<Tensor> operands;
      for (const Value operand : op.operands()) operands.push_back(seen[operand]);
      if (op.interface<Fusible>() == nullptr) return;
      REQUIRE_MESSAGE(
          same(detail::ElementEvaluator(op, operands, bindings).evaluate(result.shape()), result),
          op.name());
    };
    const auto before =
        interpret(w.function, inputs, {.check_contents = true, .observe = compare_with_formula});
    REQUIRE_MESSAGE(before.has_value(), w.diagnostics.str());
    REQUIRE_MESSAGE(w.preprocess(), w.diagnostics.str());
    const auto after = interpret(w.function, inputs, {.check_contents = true});
    REQUIRE_MESSAGE(after.has_value(), w.diagnostics.str());
    REQUIRE(same(before->front(), after->front()));
  }
}

TEST_CASE("an expanded convolution equals the direct one") {
  for (const auto& [groups, features, size] : std::vector<std::array<std::int64_t, 3>>{
           {1, 3, 2}, {2, 4, 3}, {4, 4, 2}, {4, 8, 3}, {2, 2, 1}}) {
    Workbench w;
    const Ints filter{features, 4 / groups, size, size};
    const Expr x = w.input({w.n, 4, 6, w.m});
    w.finish(w.b.create(
        prim::Conv{x, w.b.constant(counting(filter)), groups, {size, 1}, {1, 2}, {1, 0}, {0, 2}}));
    const std::vector inputs{counting({2, 4, 6, 5})};
    const auto direct = interpret(w.function, inputs);
    REQUIRE(apply_greedily(w.function, patterns(detail::ExpandConv{})) == 1U);
    CHECK(same(direct->front(), interpret(w.function, inputs)->front()));
  }
}

TEST_CASE(
    "an op with only `infer` and `element` is interpreted, and takes part in shape arithmetic") {
  Workbench w;
  const Expr x = w.input({w.n});
  const Expr square = w.b.create(Stutter{w.b.sizes({w.n + 1})});
  CHECK((w.b.shapes().sizes(square) == Dims{w.n + 1, w.n + 1}));
  w.finish({w.b.create(Stutter{x}), square});
  const auto results = interpret(w.function, std::vector{counting({2})}, {.check_contents = true});
  CHECK(numbers(results->at(0)) == std::vector<double>{1, 1, 2, 2});
  CHECK(numbers(results->at(1)) == std::vector<double>{3, 3});
}

TEST_CASE("expand keeps an extent for -1, and refuses a lower rank or another extent") {
  Workbench w;
  const Expr x = w.input({3, 1});
  const auto expand = [&](const Dims& shape) {
    return w.b.create(nn::Expand{.input = x, .shape = w.b.sizes(shape)});
  };
  CHECK_THROWS_WITH_AS(expand({4}), doctest::Contains("lower rank"), ops::BuildError);
  CHECK_THROWS_WITH_AS(expand({5, 4}), doctest::Contains("3 does not broadcast to 5"),
                       ops::BuildError);
  w.finish(expand({-1, 4}));
  REQUIRE(w.preprocess());
  const Tensor result = interpret(w.function, std::vector{counting({3, 1})})->front();
  CHECK(result.describe() == "f32[3,4]");
  CHECK(numbers(result) == std::vector<double>{1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3});
}

TEST_CASE("two unknown extents are never taken as equal") {
  Workbench w;
  const Expr x = w.input({w.n});
  const Expr y = w.input({w.m});
  CHECK_THROWS_AS(w.b.create(prim::Add{x, y}), ops::BuildError);
  w.finish(x + y);
  REQUIRE(w.preprocess());
  CHECK(numbers(interpret(w.function, std::vector{counting({1}), counting({3})})->front()) ==
        std::vector<double>{2, 3, 4});
  CHECK_FALSE(interpret(w.function, std::vector{counting({2}), counting({3})}).has_value());
  CHECK_MESSAGE(w.reported("(m = 3)"), w.diagnostics.str());
  CHECK(w.reported("n = 2 does not broadcast"));
}

TEST_CASE("a replacement merges what is known of two values, through any number of runs") {
  Workbench w;
  w.input({w.n});
  const Type one = w.context.type(TensorType{ElementType::i64, {1}});
  const auto unknown = [&] { return w.b.create(Mystery{one}); };
  const Expr left = concat({w.b.sizes({w.n}), unknown()}, 0);
  const Expr right = concat({unknown(), w.b.sizes({7})}, 0);
  const Expr blank = concat({unknown(), unknown()}, 0);
  const Expr user = left * 2;
  w.finish(user);
  ShapeAnalysis& shapes = ShapeAnalysis::of(w.program);
  CHECK_FALSE(shapes.sizes(user).has_value());
  CHECK_FALSE(shapes.sizes(blank).has_value());

  int replacements = 0;
  std::vector<Value> replaced{left, blank};
  PassManager manager;
  manager.on_value_replaced([&](const Replacement&) { ++replacements; });
  manager.add("replace", [&](Operation, PassState&) {
    replaced[replacements].replace_all_uses_with(right);
    return success();
  });
  manager.add(detail::check_shapes_pass());
  for (int run = 1; run <= 2; ++run) {
    REQUIRE(succeeded(manager.run(w.program)));
    CHECK(replacements == run);
    // The first run joins two halves, and the second does not overwrite them with less.
    CHECK((shapes.sizes(right) == Dims{w.n, 7}));
    CHECK((shapes.sizes(user) == Dims{w.n * 2, 14}));
  }
}

TEST_CASE("the shape analysis reports a conflict, and forgets what an edit makes stale") {
  Workbench w;
  const Expr three = w.b.sizes({3});
  const Expr four = w.b.sizes({4});
  const Expr square = three * three;
  const Expr negated = -square;
  w.finish(negated);
  ShapeAnalysis& shapes = ShapeAnalysis::of(w.program);
  CHECK((shapes.sizes(negated) == Dims{-9}));
  square.defining_op().set_operand(0, four);
  CHECK((shapes.sizes(negated) == Dims{-12}));
  CHECK(succeeded(shapes.check(w.function)));

  three.replace_all_uses_with(four);
  CHECK(w.reported("is replaced by a value that differs from it"));
  CHECK(failed(shapes.check(w.function)));
  CHECK((shapes.sizes(negated) == Dims{-16}));
}

TEST_CASE("the checking mode catches contents that are not what the analysis holds") {
  Workbench w;
  const Expr claimed = w.b.sizes({5});
  const Expr actual = -w.input({1}, ElementType::i64);
  w.finish(claimed);
  CHECK(w.b.shapes().sizes(claimed).has_value());
  claimed.replace_all_uses_with(actual);
  const std::vector inputs{counting({1}, ElementType::i64)};
  CHECK(interpret(w.function, inputs).has_value());
  CHECK_FALSE(interpret(w.function, inputs, {.check_contents = true}).has_value());
  CHECK(w.reported("gives -1 as element 0, but the shape analysis says 5"));
}

namespace {

/// An input, a splat or a constant of the type of `like`.
Expr operand_like(Expr like, Instance& instance) {
  ops::Builder& b = like.builder();
  const std::size_t kind = instance.choices.below(4);
  if (kind == 0) return b(instance.input(like.type()));
  if (kind == 1 && tensor_type(like).is_static())
    return b.constant(TensorSemantics::draw(std::array{like.type()}, instance.choices)[0]);
  return b.create(prim::Splat{
      .value = {like.element(), TensorSemantics::draw(like.element(), instance.choices)},
      .shape = like.dims()});
}

Expr arithmetic_step(Expr x, Instance& instance) {
  Choices& choices = instance.choices;
  const auto op =
      choices.below(2) == 0
          ? choices.one_of({ScalarOp::neg, ScalarOp::bit_not, ScalarOp::cast, ScalarOp::div})
          : static_cast<ScalarOp>(choices.below(static_cast<int>(ScalarOp::exp)));
  if (op == ScalarOp::cast) return cast(x, choices.edge_value<ElementType>());
  if (arity(op) == 1) return elementwise(op, x);
  const Expr y = operand_like(x, instance);
  if (op == ScalarOp::select)
    return where(operand_like(cast(x, ElementType::boolean), instance), x, y);
  return choices.below(3) < 2 ? binary(op, x, y) : binary(op, y, x);
}

Expr view_step(Expr x, std::size_t kind, Instance& instance) {
  Choices& choices = instance.choices;
  if (x.rank() == 0) return broadcast_to(x, {2, 1});
  const auto axis = static_cast<std::int64_t>(choices.below(x.rank()));
  const DimExpr extent = x.dim(axis), half = floor_div(extent, 2);
  switch (kind) {
    case 0: return broadcast_to(x, detail::joined({choices.one_of({1, 2, 0})}, x.dims()));
    case 1: return move_axis(x, axis, 0);
    case 2: return choices.below(2) == 0 ? flatten(x, axis, x.rank()) : unsqueeze(x, {axis});
    case 3:
      return choices.below(2) == 0 ? slice(x, axis, half, choices.one_of({half, extent - half}))
                                   : slice(x, axis, extent - 1, ceil_div(extent, 2), -2);
    case 4:
      return slice(concat({x, operand_like(x, instance)}, axis), axis,
                   choices.one_of<DimExpr>({0, extent, half}), extent);
    case 5:
      return take(x, x.builder().splat(ElementType::i64, choices.one_of({0, -1, 1, 3})), axis);
    default:  // Adding 0 hides the sign of a zero sum, which a matmul may choose.
      return x.like(0) +
             matmul(unsqueeze(x, {x.rank()}), unsqueeze(operand_like(x, instance), {x.rank() - 1}));
  }
}

std::vector<Value> arithmetic_example(Instance& instance) {
  ops::Builder b(instance.builder);
  Expr x = b(instance.input(instance.type()));
  if (instance.choices.below(4) == 3) x = operand_like(x, instance);
  if (instance.choices.below(4) == 3) x = view_step(x, 0, instance);
  for (std::size_t steps = 1 + instance.choices.below(2); steps > 0; --steps)
    x = arithmetic_step(x, instance);
  return {x};
}

std::vector<Value> view_example(Instance& instance) {
  ops::Builder b(instance.builder);
  const Expr x = operand_like(b(instance.input(instance.type())), instance);
  const std::size_t first = instance.choices.below(7);
  const Expr y = view_step(x, first, instance);
  return {
      view_step(y, instance.choices.below(2) == 0 ? first : instance.choices.below(7), instance)};
}

std::vector<Value> size_example(Instance& instance) {
  ops::Builder b(instance.builder);
  const Dims dims = detail::joined(b(instance.input(instance.type())).dims(), {3});
  const Expr x = instance.choices.below(2) == 0
                     ? b.sizes(dims)
                     : b.iota(ElementType::i64, instance.choices.one_of(dims));
  if (instance.choices.below(4) == 3) return {x.like(instance.choices.edge_value<double>()) <= x};
  return {arithmetic_step(arithmetic_step(x, instance), instance)};
}

}  // namespace

TEST_CASE("the simplifications of prim pass their check") {
  const RuleReport report =
      check_rules(detail::prim_simplifications(), TensorSemantics{},
                  {arithmetic_example, view_example, size_example}, {.instances = 1500});
  CHECK(report.str() == "");
}

TEST_CASE("sizes are simplified as they are built") {
  Context context;
  const DimExpr seq = DimExpr::symbol(context, "seq");
  CHECK(floor_div(seq * 6 + 4, 2) == seq * 3 + 2);
  CHECK(provably_le(floor_div(seq, 2), seq));
}
