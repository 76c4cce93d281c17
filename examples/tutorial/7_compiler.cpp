// Step 7: the compiler. `calc FILE` prints the program in the arith dialect.
#include <fstream>
#include <graft/pass/pass_manager.hpp>
#include <graft/text/printer.hpp>
#include <graft/text/source.hpp>
#include <graft/transform/canonicalize.hpp>
#include <graft/transform/cse.hpp>
#include <graft/transform/inline.hpp>
#include <iostream>

#include "2_rules.hpp"
#include "3_analysis.hpp"
#include "4_lowering.hpp"
#include "6_reader.hpp"

using namespace calc;

int main(int argc, char** argv) {
  std::ifstream file(argc == 2 ? argv[1] : "");
  if (!file) {
    std::cerr << "usage: calc FILE, where FILE can be read\n";
    return 2;
  }
  const std::string source(std::istreambuf_iterator<char>(file), {});

  Context context;
  context.on_diagnostic(
      [&](const Diagnostic& diagnostic) { std::cerr << with_source(diagnostic, argv[1], source); });
  attach_bounds(context);
  Program program(context);
  if (failed(Reader(program, argv[1], source).read()) || failed(verify(program))) return 1;

  PassManager manager({.threads = 2});
  manager.add(Inline());
  manager.nest<func::Func>()
      .add(PatternRewritePass("decide", patterns(DecideIf{}), without_folding))
      .add(Canonicalize(rules))
      .add(Cse());
  manager.add(Lower());
  if (failed(manager.run(program))) return 1;
  std::cout << to_string(program);
}
