#include <graft/lower/ops.hpp>
#include <graft/pass/pass_manager.hpp>
#include <graft/pass/pattern_pass.hpp>
#include <graft/runtime/check_each.hpp>

#include "pipeline/tensor_program.hpp"

namespace graft::test {
namespace {

struct Checked : TensorProgram {
  Checked() {
    const ops::Expr x = input({symbol("n"), 16}), w = input({16, 24});
    const ops::Expr y = matmul(abs(x) + 1, w);
    b.ir().set_location(context.location("the difference"));
    finish({matmul(y - input({symbol("n"), 24}), move_axis(w, 0, 1)) * 2});
  }

  std::string check(const PipelineOptions& pipeline) {
    std::mt19937 random(1);
    DimBindings sizes;
    sizes.bind(symbol("n"), 9);
    const auto differs = [](const Tensor& actual, const Tensor& expected) {
      const auto a = actual.elements<float>(), e = expected.elements<float>();
      return std::ranges::equal(a, e) ? std::nullopt : std::optional<std::string>("is another");
    };
    return check_each(program, inputs(random, sizes),
                      {.target = Device::host, .pipeline = pipeline}, differs)
        .value_or("");
  }
};

}  // namespace

TEST_CASE_FIXTURE(Checked, "checking each step finds nothing in the standard pipeline") {
  CHECK(check({}) == "");
}

TEST_CASE_FIXTURE(Checked, "checking each step names a wrong pass and its rewrite") {
  using namespace variables;
  using Abs = prim::OpFor<ScalarOp::abs>;
  PipelineOptions pipeline;
  pipeline.after(Stage::preprocess, [](PassManager& manager) {
    manager.add(PatternRewritePass(
        "mine", patterns(rule("right", op<Abs>(x), op<prim::Max>(x, op<prim::Neg>(x))),
                         rule("wrong", op<prim::Sub>(x, y), op<prim::Add>(x, y)),
                         rule("also-right", op<prim::Mul>(x, _), op<prim::Add>(x, x)))));
  });
  const std::string finding = check(pipeline);
  CAPTURE(finding);
  CHECK(finding.starts_with("pass 'mine' changes the result: output 0 is another\n"));
  CHECK(finding.find("the difference: remark: 'wrong'") != std::string::npos);
}

TEST_CASE_FIXTURE(Checked, "checking each step names the first wrong kernel") {
  std::string broken;
  PipelineOptions pipeline;
  pipeline.after(Stage::lower, [&](PassManager& manager) {
    manager.add("swap", [&](Operation module) {
      module.walk<JitKernelOp>([&](Op<JitKernelOp> launch) {
        if (launch.num_operands() != 2) return;
        launch.set(&JitKernelOp::inputs, {launch.operand(1), launch.operand(0)});
        broken = launch->kernel.str();
      });
    });
  });
  const std::string finding = check(pipeline);
  CAPTURE(finding);
  CHECK(finding.starts_with("kernel '" + broken + "' (the difference) is the first to differ"));
}

}  // namespace graft::test
