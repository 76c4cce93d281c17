#include <graft/loop/pass.hpp>
#include <graft/lower/ops.hpp>
#include <graft/pass/instruments.hpp>
#include <graft/pass/pass_manager.hpp>
#include <graft/pass/pattern_pass.hpp>
#include <graft/pipeline.hpp>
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

/// An op whose author made one of several mistakes.
struct Mistaken {
  static constexpr TensorSpec spec{"test.mistaken", pure | same_types};
  Operand<TensorType> input;
  std::size_t mistake;
  Result<TensorType> output{};
  GRAFT_FIELDS(Mistaken, input, mistake, output);

  Scalar element(ElementBuilder& b, Indices at) const {
    const Scalar x = b.read(input, at);
    switch (mistake) {
      case 0: return b.cast(x, ElementType::f64);
      case 1: return b.apply(ScalarOp::add, x);
      case 2: return b.read(input, at.first(1));
      case 3: return b.apply(ScalarOp::add, x, at[0]);
      case 4: return b.apply(ScalarOp::shl, x, x);
      case 5: return b.apply(ScalarOp::select, x, x, x);
      case 6: return b.read(input, std::array{x, x});
      default: return b.read(output, at);
    }
  }
};

struct MistakenSum {
  static constexpr TensorSpec spec{"test.mistaken_sum", pure | same_types};
  Operand<TensorType> input;
  Result<TensorType> output{};
  GRAFT_FIELDS(MistakenSum, input, output);
  Reduced reduction() const { return {input, ReduceKind::sum, {0}}; }
};

}  // namespace

TEST_CASE("a mistake in an op's formula is an error on every target") {
  const std::array says{"gives f64 for a result of f32",
                        "applies `add` to 1 operands",
                        "with 1 indices",
                        "to f32 and an index",
                        "applies `shl` to f32",
                        "condition that is no bool",
                        "reads at f32",
                        "not one of its tensor operands",
                        "has a `reduction`"};
  for (std::size_t i = 0; i < says.size(); ++i) {
    TensorProgram made;
    const ops::Expr x = made.input({4, 8});
    made.finish(i + 1 < says.size() ? made.b.create(Mistaken{x, i})
                                    : made.b.create(MistakenSum{x}));
    std::mt19937 random(1);
    for (const Device device : {Device::host, Device::interp}) {
      CHECK_THROWS_WITH_AS(made.compile_for(device).run(made.inputs(random)),
                           doctest::Contains(says[i]), Error);
    }
  }
}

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

TEST_CASE_FIXTURE(Checked,
                  "checking each step names a wrong loop pass, before or after the schedule") {
  const auto subtractions_add = [](loop::Expr& e) {
    if (e.is(ScalarOp::sub)) e = e[0] + e[1];
  };
  for (const char* anchor : {"simplify", "schedule"}) {
    PipelineOptions pipeline;
    pipeline.after(anchor, loop::named_pass("mine", each_expr(subtractions_add)));
    pipeline.after("clean", loop::named_pass("harmless", each_stmt([](loop::Stmt&) {})));
    const std::string finding = check(pipeline);
    CAPTURE(finding);
    CHECK(finding.starts_with("loop pass 'mine' changes the result: kernel 'fused_sub"));
  }
}

TEST_CASE_FIXTURE(Checked, "the pass manager prints and verifies loop passes") {
  struct Stream : loop::StmtPass {
    LogicalResult run(loop::Stmt& stmt) override {
      if (auto* store = stmt.as<loop::Store>()) store->streaming = true;
      return success();
    }
  };
  loop::BlockPassManager forgetful;
  forgetful.add([](loop::Block& block) {
    std::erase_if(block, [](const loop::Stmt& stmt) { return stmt.as<loop::Let>() != nullptr; });
  });
  PipelineOptions options;
  options.after("schedule", loop::named_pass("stream", Stream{}));
  options.after("name-values", loop::named_pass("forget", std::move(forgetful)));
  std::string printed;
  const auto make_manager = [&] {
    PassManager manager;
    manager.add_instrumentation(std::make_shared<IrPrinter>(
        IrPrinting{.after = {"stream"}, .sink = [&](std::string_view text) { printed += text; }}));
    return manager;
  };
  const DiagnosticCapture errors(context);
  CHECK(failed(apply_pipeline(program, options, make_manager)));
  CHECK(printed.find("stream out0[") != std::string::npos);
  CHECK(errors.str().find("where it is not defined") != std::string::npos);
  CHECK(errors.str().find("pass 'forget' left the IR invalid") != std::string::npos);
}

TEST_CASE_FIXTURE(Checked, "a loop pass needs a place that exists") {
  PipelineOptions options;
  options.before("shedule", loop::named_pass("mine", each_stmt([](loop::Stmt&) {})));
  CHECK_THROWS_WITH_AS(compile_for(Device::host, options),
                       doctest::Contains("no loop pass 'shedule'; it has widen, "), Error);
}

}  // namespace graft::test
