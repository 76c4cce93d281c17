// A tensor op that exists only in this file, and a pattern that brings it into the standard
// pipeline.
#include <cstdio>
#include <graft/pass/pass_manager.hpp>
#include <graft/pass/pattern_pass.hpp>
#include <graft/rewrite.hpp>
#include <graft/runtime/executable.hpp>
#include <graft/tensor/prim.hpp>
#include <graft/tensor/signature.hpp>

using namespace graft;

namespace {

// `element` is all that fusion, the targets and the interpreter need to know.
struct SquaredDifference {
  static constexpr TensorSpec spec{"demo.squared_difference", pure | same_types};
  Operand<TensorType> lhs, rhs;
  Result<TensorType> output{};
  GRAFT_FIELDS(SquaredDifference, lhs, rhs, output);

  Scalar element(ElementBuilder& b, Indices at) const {
    const Scalar left = b.read(lhs, at);
    const Scalar difference = b.apply(ScalarOp::sub, left, b.read(rhs, at));
    return b.apply(ScalarOp::mul, difference, difference);
  }
};

struct FormSquaredDifference : OpRewritePattern<prim::Mul> {
  LogicalResult match_and_rewrite(Op<prim::Mul> op, PatternRewriter& rewriter) const {
    const Op<prim::Sub> difference = op->lhs.defining_op<prim::Sub>();
    if (!difference || op->lhs != op->rhs) return rewriter.decline("it squares no difference");
    return rewriter.replace(op, SquaredDifference{difference->lhs, difference->rhs});
  }
};

/// Builds a program that computes the squared distance between two vectors.
Program make_distance(Context& context) {
  Program program(context);
  Builder builder(program.body());
  const Type vector = context.type(TensorType{ElementType::f32, {3}});
  const Type scalar = context.type(TensorType{ElementType::f32, {}});
  const Block body = func::create(builder, "main", {vector, vector}, {scalar})->body.front();
  builder.set_insertion_point(InsertionPoint::at_end(body));
  const Value difference = builder.create(prim::Sub{body.argument(0), body.argument(1)});
  const Value squares = builder.create(prim::Mul{difference, difference});
  const Value total =
      builder.create(prim::Reduce{.input = squares, .kind = ReduceKind::sum, .axes = {0}});
  builder.create(func::Return{{total}});
  return program;
}

}  // namespace

int main() {
  CompileOptions options;
  options.pipeline.after(Stage::preprocess, [](PassManager& manager) {
    manager.add(PatternRewritePass("form-squared-difference", patterns(FormSquaredDifference{})));
  });
  Context context;
  const Executable distance = compile(make_distance(context), options);

  const std::array<float, 3> a{1, 2, 3}, b{4, 6, 3};
  const std::array inputs{Tensor::view(ElementType::f32, {3}, a.data()),
                          Tensor::view(ElementType::f32, {3}, b.data())};
  const float result = distance.run(inputs)[0].elements<float>()[0];
  const std::vector<ProfileEntry> kernels = distance.profile(inputs);
  std::printf("%g, from %zu kernel: %s\n", result, kernels.size(), kernels[0].name.c_str());
  return result == 25 && kernels.size() == 1 && kernels[0].name == "fused_squareddifference_sum_0"
             ? 0
             : 1;
}
