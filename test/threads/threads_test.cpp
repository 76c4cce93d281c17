#include <graft/pass/pass_manager.hpp>
#include <graft/tensor/nn.hpp>
#include <graft/text/parser.hpp>
#include <graft/transform/cse.hpp>
#include <thread>

#include "pipeline/tensor_program.hpp"
#include "system/interrupt.hpp"

namespace graft::test {
namespace {

constexpr unsigned thread_count = 4;

const CompileOptions on_host{.target = Device::host, .threads = 3};

struct Centred : TensorProgram {
  Centred() {
    const ops::Expr x = input({symbol("n"), 16});
    finish({matmul(x - sum(x, {1}, true), input({16, 8})) + 0});
  }
  std::vector<Tensor> inputs_for(unsigned seed) {
    std::mt19937 random(seed);
    DimBindings sizes;
    sizes.bind(symbol("n"), 1 + seed * 1500);
    return inputs(random, sizes);
  }
};

/// `work` gives what went wrong, or nothing.
void on_threads(FunctionRef<std::string(unsigned)> work) {
  std::vector<std::string> problems(thread_count);
  std::vector<std::thread> threads;
  threads.reserve(thread_count);
  for (unsigned i = 0; i < thread_count; ++i)
    threads.emplace_back([&, i] { problems[i] = work(i); });
  for (std::thread& thread : threads) thread.join();
  for (const std::string& problem : problems) CHECK(problem == "");
}

}  // namespace

TEST_CASE("threads with a context each compile and run at once") {
  on_threads([](unsigned seed) {
    Centred model;
    const std::vector<Tensor> inputs = model.inputs_for(seed);
    return difference(compile(model.copy(), on_host).run(inputs),
                      model.compile_for(Device::interp).run(inputs));
  });
}

TEST_CASE("threads call one executable, each at its own size") {
  Centred model;
  const Executable oracle = model.compile_for(Device::interp);
  const Executable compiled = compile(model.copy(), on_host);
  std::vector<std::vector<Tensor>> inputs(thread_count);
  for (unsigned i = 0; i < thread_count; ++i) inputs[i] = model.inputs_for(i);
  on_threads([&](unsigned i) {
    std::string problem;
    for (int run = 0; run < 3; ++run)
      problem += difference(compiled.run(inputs[i]), oracle.run(inputs[i]));
    return problem;
  });
}

TEST_CASE("threads run sessions of one module, and executables that share their arenas") {
  Centred model;
  const Executable oracle = model.compile_for(Device::interp);
  const Executable first = compile(model.copy(), on_host);
  const Executable second = compile(model.copy(), {.share_with = &first});
  const Session session(Module::from_bytes(first.module().to_bytes()), {.threads = 2});
  std::vector<std::vector<Tensor>> inputs(thread_count);
  for (unsigned i = 0; i < thread_count; ++i) inputs[i] = model.inputs_for(i);
  on_threads([&](unsigned i) {
    const std::vector<Tensor> expected = oracle.run(inputs[i]);
    Session own = session.sibling();
    std::string problem;
    for (int run = 0; run < 3; ++run) {
      problem += difference(first.run(inputs[i]), expected) +
                 difference(own.run(inputs[i]), expected) +
                 difference(second.run(inputs[i]), expected);
      if (second.report().library_calls != 1) problem += "the report is torn";
    }
    return problem;
  });
}

TEST_CASE("threads go on from copies of one session's state") {
  TensorProgram model;
  const ops::Expr past = model.input({2, model.symbol("past"), 16});
  const ops::Expr all = ops::concat({past, model.input({2, 1, 16})}, 1);
  model.finish({all, sum(all, {1}, false)});
  const Executable oracle = model.compile_for(Device::interp);
  DimBindings sizes;
  sizes.bind(past.dim(1), 0);
  std::mt19937 random(1);
  std::vector<Tensor> rows(50 + thread_count);
  for (Tensor& row : rows) row = model.inputs(random, sizes)[1];
  // Appends a row to a session that holds `cache`, and gives what went wrong.
  const auto step = [&](Session& session, const Tensor& cache, const Tensor& row) {
    const std::vector<Tensor> expected = oracle.run({{cache, row}});
    const std::vector<Tensor> returned = session.run({{row}});
    return difference({session.state("0").value(), returned.at(0)}, expected);
  };

  Session first = compile(model.copy(), on_host).session({{"0", "0"}});
  CHECK(!first.state("0"));
  CHECK(step(first, Tensor(ElementType::f32, {2, 0, 16}), rows[0]) == "");
  on_threads([&](unsigned i) {
    Session own = first.copy();
    std::string problem;
    for (unsigned run = 0; run < 50; ++run)
      problem += step(own, own.state("0").value(), rows[i + run]);
    return problem;
  });
  CHECK(first.state("0").value().shape()[1] == 1);
}

TEST_CASE("a call does not wait for one that is in progress") {
  Context context;
  context.load<TensorDialects>();
  auto program = parse_program(context, R"(
    func.func @main(%go: tensor<i1>) -> tensor<i1> {
      %last = flow.while %go : tensor<i1> condition(%a: tensor<i1>) { flow.yield %a }
          body(%b: tensor<i1>) { flow.yield %b }
      func.return %last
    })");
  const Executable model = compile(std::move(*program), on_host);
  const auto run = [&](bool forever) {
    model.run({{Tensor::view(ElementType::boolean, {}, &forever)}});
  };
  struct Stopped {};
  static std::atomic<bool> is_running, may_stop;
  std::thread endless([&] {
    const runtime::InterruptScope scope([] {
      is_running = true;
      is_running.notify_all();
      if (may_stop) throw Stopped{};
    });
    CHECK_THROWS_AS(run(true), Stopped);
  });
  is_running.wait(false);
  run(false);
  may_stop = true;
  endless.join();
}

TEST_CASE("a pass manager's threads make ops and types, and tell one hook") {
  Context context;
  Program program(context);
  Builder top(program.body());
  constexpr int functions = 64;
  for (int i = 0; i < functions; ++i) func::create(top, "f" + std::to_string(i), {}, {});

  PassManager manager({.threads = thread_count});
  int replaced = 0;
  manager.on_value_replaced([&](const Replacement&) { ++replaced; });
  const auto fill = [](Operation function) {
    Builder builder(function.region().front());
    const DimExpr size = DimExpr::symbol(function.context(), symbol_name(function)) * 2;
    const auto iota = [&]() -> Value { return builder.create(prim::Iota{ElementType::i64, size}); };
    builder.create(func::Return{{iota(), iota()}});
    func::update_type(function.cast<func::Func>());
  };
  manager.nest<func::Func>().add("fill", fill).add(Cse());
  REQUIRE(succeeded(manager.run(program)));
  CHECK(replaced == functions);
}

}  // namespace graft::test
