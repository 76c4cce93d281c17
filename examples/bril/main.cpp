// An optimiser for Bril, Cornell's teaching IR, made of Graft's stock passes.
//
//   bril_opt [--ir] [FILE]    prints the optimised program, or with --ir its ops
//
// dialect.hpp and rules.hpp are all that the passes need. The other files read and write Bril.
#include <fstream>
#include <graft/pass/pass_manager.hpp>
#include <graft/text/printer.hpp>
#include <graft/text/source.hpp>
#include <graft/transform/optimize.hpp>
#include <iostream>

#include "reader.hpp"
#include "rules.hpp"
#include "writer.hpp"

namespace {

std::optional<std::string> read_all(std::istream& in) {
  std::string text;
  for (char c; in.get(c);) text += c;
  return in.eof() ? std::optional(text) : std::nullopt;
}

int optimize(std::string_view file, std::string_view source, bool prints_ir) {
  using namespace graft;
  Context context;
  context.on_diagnostic(
      [&](const Diagnostic& diagnostic) { std::cerr << with_source(diagnostic, file, source); });
  Program program(context);
  bril::Lexer lexer(context, file, source);
  if (failed(bril::read_bril(lexer, program)) || failed(verify(program))) return 1;

  PassManager manager;
  add_optimize_passes(manager, bril::rules);
  if (failed(manager.run(program))) return 1;

  if (!prints_ir && !lexer.arguments_comment().empty())
    std::cout << lexer.arguments_comment() << '\n';
  std::cout << (prints_ir ? to_string(program) : bril::write_bril(program));
  return std::cout.flush() ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  std::vector<std::string> arguments(argv + 1, argv + argc);
  const bool prints_ir = std::erase(arguments, "--ir") != 0;
  const std::string path = arguments.empty() ? "-" : arguments[0];
  if (arguments.size() > 1 || path.starts_with("--")) {
    std::cerr << "usage: bril_opt [--ir] [FILE]\n";
    return 2;
  }
  std::ifstream file;
  if (path != "-") file.open(path, std::ios::binary);
  const std::optional<std::string> source = read_all(path == "-" ? std::cin : file);
  if (!source) {
    std::cerr << path << ": error: cannot read the file\n";
    return 1;
  }
  return optimize(path == "-" ? "<stdin>" : path, *source, prints_ir);
}
