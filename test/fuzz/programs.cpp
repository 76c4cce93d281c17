#include <unistd.h>

#include <fstream>
#include <graft/dialect/arith_rules.hpp>
#include <graft/dialect/memref_rules.hpp>
#include <graft/dialect/scf_rules.hpp>
#include <graft/dialect/scf_to_cf.hpp>
#include <graft/dialect/size.hpp>
#include <graft/egraph/saturate.hpp>
#include <graft/exec/ops.hpp>
#include <graft/fusion/ops.hpp>
#include <graft/rewrite/parse_rules.hpp>
#include <graft/runtime/model.hpp>
#include <graft/tensor/nn.hpp>
#include <graft/tensor/preprocess.hpp>
#include <graft/text/parser.hpp>
#include <graft/text/printer.hpp>
#include <graft/transform/optimize.hpp>

#include "fuzz/readers.hpp"

namespace graft::fuzz {
namespace {

/// Writes a file in a folder that is this process's own.
std::filesystem::path save(const char* name, std::string_view bytes) {
  static const struct Folder {
    std::string path = std::filesystem::temp_directory_path() / "graft-fuzz-XXXXXX";
    Folder() { expect(mkdtemp(path.data()) != nullptr, "there is no folder to write to"); }
    ~Folder() { std::filesystem::remove_all(path); }
  } folder;
  const std::filesystem::path path = std::filesystem::path(folder.path) / name;
  std::filesystem::remove(path);
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

void load_and_preprocess(const std::filesystem::path& path, bool symbolic) try {
  static const PassManager manager = [] {
    PassManager made;
    detail::add_preprocess_passes(made);
    return made;
  }();
  Context context;
  Program program = load_model(context, path, {.symbolic = symbolic});
  const DiagnosticCapture diagnostics(context);
  if (failed(manager.run(program))) expect(!diagnostics.str().empty(), "a failure has no message");
} catch (const Error& error) {
  expect(*error.what() != '\0', "a refusal has no message");
}

/// Graph regions and unreachable blocks allow them, and rules may follow them for ever.
bool has_circular_uses(const Program& program) {
  SideTable<Operation, std::size_t> waiting;
  std::vector<Operation> ready;
  std::size_t ops = 0;
  program.walk([&](Operation op) {
    ++ops;
    for (const Value operand : op.operands()) waiting[op] += operand.defining_op() ? 1 : 0;
    if (waiting[op] == 0) ready.push_back(op);
  });
  for (std::size_t i = 0; i < ready.size(); ++i) {
    for (const Value result : ready[i].results()) {
      for (const Use use : result.uses()) {
        if (--waiting[use.user()] == 0) ready.push_back(use.user());
      }
    }
  }
  return ready.size() < ops;
}

/// Something for many rules to match.
constexpr std::string_view rules_target = R"(
func.func @f(%a: i32, %b: i32, %x: f32, %t: tensor<2x4xf32>) -> (i32, i1, f32, tensor<4x4xf32>) {
  %zero = arith.constant 0 : i32
  %eight = arith.constant 8 : i32
  %0 = arith.muli %a, %eight : i32
  %1 = arith.addi %0, %b overflow<nsw> : i32
  %2 = arith.addi %1, %zero : i32
  %3 = arith.divsi %2, %2 : i32
  %4 = arith.cmpi eq, %3, %a : i32
  %5, %6 = arith.mului_extended %a, %3 : i32
  %7 = arith.extsi %6 : i32 to i64
  %8 = arith.trunci %7 : i64 to i32
  %9 = arith.select %4, %8, %5 : i32
  %two = arith.constant 2.0 : f32
  %10 = arith.mulf %x, %two : f32
  %11 = arith.addf %10, %x : f32
  %one = prim.splat {value = 1.0 : f32, shape = [2, 4]} : tensor<2x4xf32>
  %12 = prim.add %t, %one : tensor<2x4xf32>
  %13 = prim.concat %12, %t {axis = 0} : tensor<4x4xf32>
  %14 = prim.slice %13 {starts = [0, 0], steps = [1, 1], shape = [4, 4]} : tensor<4x4xf32>
  %15 = prim.transpose %14 {permutation = [1, 0]} : tensor<4x4xf32>
  %16 = prim.cast %15 {to = f32} : tensor<4x4xf32>
  return %9, %4, %11, %16 : i32, i1, f32, tensor<4x4xf32>
})";

}  // namespace

void read_rules(std::string_view bytes) {
  static const RuleParseOptions options{
      .functions_from = detail::prim_simplifications().add(arith::canonicalization)};
  Context context;
  context.load<arith::Dialect, scf::Dialect, size::Dialect, TensorDialects>();
  const DiagnosticCapture diagnostics(context);
  const FailureOr<PatternSet> rules = parse_rules(context, bytes, options);
  if (!rules) return expect(!diagnostics.str().empty(), "a refusal has no message");
  const std::string text = print_rules(*rules);
  const FailureOr<PatternSet> again = parse_rules(context, text, options);
  expect(
      again ? print_rules(*again) == text : diagnostics.str().find("at most") != std::string::npos,
      "what was printed reads otherwise", text + diagnostics.str());

  const Program program = parse_program(context, rules_target).value();
  expect(saturate(program.module(), *rules, {.nodes = 200}).has_value(), "saturation fails",
         diagnostics.str());
  expect(succeeded(verify(program)), "saturation leaves invalid IR", diagnostics.str());
  (void)apply_greedily(program.module(), *rules, {}, {.fuel = 50});
  // Only the function can tell that a rule has made it return something else.
  expect(text.find("func.") != std::string::npos || succeeded(verify(program)),
         "a rule leaves invalid IR", diagnostics.str());
}

void read_ir(std::string_view bytes) {
  Context context;
  context.load<arith::Dialect, cf::Dialect, scf::Dialect, memref::Dialect, ub::Dialect,
               TensorDialects, FusionDialect, JitDialect, kernel::Dialect, exec::Dialect>();
  const DiagnosticCapture diagnostics(context);
  const ParseOptions options{.allow_unregistered = true};
  FailureOr<Program> program = parse_program(context, bytes, options);
  if (!program) return expect(!diagnostics.str().empty(), "a refusal has no message");

  for (const bool generic : {true, false}) {
    const std::string text = to_string(*program, {.generic = generic});
    const FailureOr<Program> again = parse_program(context, text, options);
    expect(succeeded(again), "what was printed is refused", text + diagnostics.str());
    expect(to_string(*again, {.generic = generic}) == text, "what was printed reads otherwise",
           text);
  }
  static const PassManager manager = [] {
    PassManager made;
    PatternSet rules = arith::canonicalization;
    rules.add(cf::canonicalization).add(scf::canonicalization).add(memref::canonicalization);
    made.add(Inline()).add(Canonicalize(rules)).add(Cse()).add(Dce());
    add_optimize_passes(made, rules);
    add_optimize_passes(made.add(scf::LowerToCf()), rules);
    return made;
  }();
  const bool circular = has_circular_uses(*program);
  const LogicalResult result = manager.run(*program);
  if (circular && diagnostics.str().find("does not converge") != std::string::npos) return;
  expect(succeeded(result), "a standard pass fails on verified IR", diagnostics.str());
}

void read_tensor_file(std::string_view bytes) try {
  for (const NamedTensor& each : read_tensors(save("tensor", bytes))) {
    expect(bytes.starts_with("PK") || each.tensor.byte_size() <= 8 * bytes.size(),
           "a tensor has more data than its file");
  }
} catch (const Error& error) {
  expect(*error.what() != '\0', "a refusal has no message");
}

void read_text_model(std::string_view bytes) {
  load_and_preprocess(save("model.mlir", bytes), false);
}

void read_onnx(std::string_view bytes) {
  load_and_preprocess(save("model.onnx", bytes), bytes.size() % 4 == 0);
}

void read_paddle(std::string_view bytes) {
  const std::size_t zero = bytes.find('\0');
  save("model.pdiparams", zero == bytes.npos ? "" : bytes.substr(zero + 1));
  load_and_preprocess(save("model.json", bytes.substr(0, zero)), bytes.size() % 4 == 0);
}

}  // namespace graft::fuzz
