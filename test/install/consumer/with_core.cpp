#include <cstdio>
#include <graft/dialect/arith.hpp>
#include <graft/text/printer.hpp>

int main() {
  graft::Context context;
  const graft::Program program(context);
  graft::Builder(program.body()).create(graft::arith::Constant::of(graft::I32::get(context), 42));
  std::fputs(to_string(program).c_str(), stdout);
}
