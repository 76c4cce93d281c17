// bench_egraph RULES PROGRAM ROUNDS: grows the e-graph of the program's first function, and writes
// its nodes and the seconds that this took.
#include <chrono>
#include <fstream>
#include <graft/dialect/func.hpp>
#include <graft/egraph/saturate.hpp>
#include <graft/rewrite/parse_rules.hpp>
#include <graft/text/parser.hpp>
#include <iostream>
#include <sstream>

namespace {
using namespace graft;

struct Const {
  static constexpr OpSpec spec{"m.const", pure | constant_like};
  std::int64_t value;
  Result<I64> result{};
  GRAFT_FIELDS(Const, value, result);
};

// No op has the trait `commutative`, which would halve the nodes: egglog has no such thing.
template <Name name>
struct Unary {
  static constexpr OpSpec spec{name, pure | same_types | speculatable};
  using Constant = Const;
  Operand<I64> a;
  Result<I64> result{};
  GRAFT_FIELDS(Unary, a, result);
};
template <Name name>
struct Binary {
  static constexpr OpSpec spec{name, pure | same_types | speculatable};
  using Constant = Const;
  Operand<I64> a, b;
  Result<I64> result{};
  GRAFT_FIELDS(Binary, a, b, result);
};

using Math = Dialect<Const, Binary<"m.add">, Binary<"m.sub">, Binary<"m.mul">, Binary<"m.div">,
                     Binary<"m.pow">, Binary<"m.diff">, Binary<"m.integral">, Unary<"m.exp">,
                     Unary<"m.ln">, Unary<"m.sqrt">, Unary<"m.sin">, Unary<"m.cos">>;

std::string text_of(const char* path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) {
    std::cerr << "usage: bench_egraph RULES PROGRAM ROUNDS\n";
    return 2;
  }
  Context context;
  context.load<func::Dialect, Math>();
  const FailureOr<PatternSet> rules = parse_rules(context, text_of(argv[1]), {argv[1]});
  const FailureOr<Program> program = parse_program(context, text_of(argv[2]), {.name = argv[2]});
  if (!rules || !program) return 1;

  const auto start = std::chrono::steady_clock::now();
  const Operation function = program->body().front();
  const auto rounds = static_cast<std::uint32_t>(std::stoul(argv[3]));
  detail::Saturator saturator(function, *rules,
                              {.nodes = 100'000'000, .rounds = rounds, .assume_defined = true});
  detail::BlockEGraph graph = saturator.graph_of(function.region().front());
  saturator.grow(graph);
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  std::cout << saturator.result.nodes << ' ' << taken.count() << '\n';
}
