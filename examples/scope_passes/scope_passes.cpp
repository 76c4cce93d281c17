// A pass at each of the four scopes, on a loop function. Needs only the headers.
#include <graft/loop/parse.hpp>
#include <graft/loop/pass.hpp>
#include <iostream>

using namespace graft::loop;

namespace {

// An ExprPass: rewrites `x + x` to `x * 2`.
void double_by_multiplying(Expr& e) {
  if (e.is(graft::ScalarOp::add) && e[0] == e[1]) e = e[0] * constant(e.pool(), e.type(), 2);
}

// A StmtPass: marks every store as streaming, so that it bypasses the cache.
void stream_stores(Stmt& stmt) {
  if (Store* store = stmt.as<Store>()) store->streaming = true;
}

// A BlockPass: erases loops that have an empty body.
void drop_empty_loops(Block& block) {
  std::erase_if(block, [](Stmt& stmt) { return stmt.as<For>() && stmt.as<For>()->body.empty(); });
}

// A FuncPass, as a class. A failure stops the run.
struct MarkTuned final : FuncPass {
  graft::LogicalResult run(Func& func) override {
    func.name += "_tuned";
    return graft::success(!func.body.empty());
  }
};

Func read(std::string_view text) {
  ParseError error;
  return std::move(parse_funcs(text, error).value().front());
}

}  // namespace

int main() {
  const std::string buffers = "{ size n  input x: f32[n]  output y: f32[n] ";
  Func func =
      read("kernel twice" + buffers + "for j < 4 {}  for i < n { y[i] = add(x[i], x[i]) } }");

  // Composed at compile time...
  auto passes =
      graft::pipeline(graft::each_expr(double_by_multiplying), graft::each_stmt(stream_stores),
                      graft::each_block(drop_empty_loops));
  if (failed(passes.run<IR>(func))) return 1;
  // ...or at run time.
  if (failed(FuncPassManager().add(MarkTuned()).run(func))) return 1;

  std::cout << to_string(func);
  const Func expected =
      read("kernel twice_tuned" + buffers + "for i < n { stream y[i] = mul(x[i], 2:f32) } }");
  return to_string(func) == to_string(expected) ? 0 : 1;
}
