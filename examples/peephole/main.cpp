// Builds a function, simplifies it and prints it, with nothing but the headers:
//
//   g++ -std=c++20 -I include examples/peephole/main.cpp
#include <graft/dialect/func.hpp>
#include <graft/pass/pass_manager.hpp>
#include <graft/text/printer.hpp>
#include <graft/transform/canonicalize.hpp>
#include <iostream>

#include "dialect.hpp"

using namespace peephole;

int main() {
  Context context;
  Program program(context);
  const Type i64 = I64::get(context);

  Builder builder(program.body());
  const Block entry = func::create(builder, "double", {i64}, {i64})->body.front();
  builder.set_insertion_point(InsertionPoint::at_end(entry));
  const Value one = builder.create(Const{.value = 1});
  const Value two = builder.create(Add{.lhs = one, .rhs = one});
  const Value same = builder.create(Neg{builder.create(Neg{entry.argument(0)})});
  builder.create(func::Return{{builder.create(Mul{two, same})}});

  PassManager manager;
  manager.add(Canonicalize(rules));
  if (failed(manager.run(program))) return 1;
  std::cout << to_string(program);
}
