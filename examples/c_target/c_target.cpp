// A custom back end: it schedules kernels as plain loops, and emits them as C99.
//
//   c_target MODEL INPUT...     runs a model on it, and compares the result with the interpreter's
#include <cmath>
#include <graft/codegen/generator.hpp>
#include <graft/loop/optimize.hpp>
#include <graft/runtime/model.hpp>
#include <iostream>
#include <map>
#include <sstream>

namespace {
using namespace graft::loop;
using graft::ElementType;
using graft::Error;
using graft::ScalarOp;

// The schedule.

/// Appends a loop nest with one loop for each axis, and returns the innermost block.
Block& add_loops(Block& block, std::span<const Expr> axes) {
  if (axes.empty()) return block;
  For& loop = *block.emplace_back(For(axes[0], axes[0].extent())).as<For>();
  return add_loops(loop.body, axes.subspan(1));
}

/// Turns an iteration space into loops. The outermost axis is split into parallel tasks. Each
/// reduction gets a loop of its own, before the stores.
For schedule(Pool& pool, const Space& space) {
  Exprs rows = space.parallel;
  if (rows.empty()) rows.push_back(make_axis("task", index(pool, 1)));
  For tasks(rows[0], rows[0].extent(), {}, true);
  Block& row = add_loops(tasks.body, {rows.data() + 1, rows.size() - 1});
  const std::span<const Expr> reduced(space.reduced.data(), space.reduced.size());

  const auto compute_reduction = [&](Expr& e) {
    if (e.kind() != Kind::reduce) return;
    const Type wide = is_float(e.type().element) ? Type{ElementType::f64} : e.type();
    const Expr total = declare_state(row, identity(pool, e.reduce_kind(), wide));
    const Expr next = apply(combiner_of(e.reduce_kind()), {total, cast(e[0], wide)});
    add_loops(row, reduced).emplace_back(Assign{total, next});
    e = let(row, cast(total, e.type()));
  };
  Block stores(space.stores.begin(), space.stores.end());
  (void)graft::each_expr(compute_reduction).run<IR>(stores);
  for (const Stmt& store : stores) {
    const auto is_used = [&](Expr axis) { return store.as<Store>()->index.uses(axis); };
    Block& target = std::ranges::any_of(reduced, is_used) ? add_loops(row, reduced) : row;
    target.push_back(store);
  }
  return tasks;
}

std::vector<NamedPass> loop_passes(const graft::Target& /*target*/) {
  return standard_passes([](Func& func) {
    for (Stmt& stmt : func.body) {
      if (const Space* space = stmt.as<Space>()) stmt = schedule(*func.pool, *space);
    }
  });
}

// The emitter.

constexpr std::string_view prelude = R"(
#include <stdbool.h>
#include <stdint.h>
#include <tgmath.h>
typedef int64_t i64;
typedef struct { int code; i64 index, extent; } failure;
static i64 floor_rem(i64 a, i64 b) { return b == 0 || b == -1 ? 0 : (a % b + b) % b; }
static i64 floor_div(i64 a, i64 b) { return b == 0 ? 0 : (a - floor_rem(a, b)) / b; }
static i64 checked(i64 at, i64 extent, bool matters, failure* error, int code) {
  if (at >= -extent && at < extent) return at < 0 ? at + extent : at;
  if (matters && error->code == 0) *error = (failure){code, at, extent};
  return 0;
}
)";

[[noreturn]] void refuse(std::string_view what) {
  throw Error("the C target has no " + std::string(what));
}

std::string c_type(Type type) {
  if (is_half(type.element)) refuse(name_of(type.element));
  if (is_float(type.element)) return type.element == ElementType::f32 ? "float" : "double";
  if (type.element == ElementType::boolean) return "bool";
  return (is_signed_integer(type.element) ? "int" : "uint") +
         std::to_string(8 * size_of(type.element)) + "_t";
}

std::string spell(Expr e);

std::string spell_constant(Expr e) {
  std::ostringstream out;
  const double value = to_double(e.type().element, e.bits());
  if (!is_float(e.type().element)) {
    out << e.bits() << "ULL";
  } else if (std::isfinite(value)) {
    out << std::hexfloat << value;
  } else {
    out << (std::isnan(value) ? "NAN" : value < 0 ? "-INFINITY" : "INFINITY");
  }
  return out.str();
}

std::string spell_sum(Expr e) {
  std::string sum = "0";
  for (const auto& [coefficient, factors] : e.polynomial().terms()) {
    sum += " + " + std::to_string(coefficient);
    for (const Expr factor : factors) sum += " * " + spell(factor);
  }
  return sum;
}

std::string spell_apply(Expr e) {
  using enum ScalarOp;
  static const std::map<ScalarOp, std::string> infix{
      {add, "+"},     {sub, "-"}, {mul, "*"}, {bit_and, "&"}, {bit_or, "|"},
      {bit_xor, "^"}, {eq, "=="}, {ne, "!="}, {lt, "<"},      {le, "<="}};
  const ScalarOp op = e.op();
  const Type from = e[0].type();
  const bool floats = is_float(from.element);
  std::string a = spell(e[0]);
  const std::string b = e.operands().size() > 1 ? spell(e[1]) : "";
  if (infix.contains(op)) return a + infix.at(op) + b;
  if (op == select) return a + " ? " + b + " : " + spell(e[2]);
  if (op == min || op == max)  // A NaN propagates.
    return a + (op == min ? " < " : " > ") + b + " || " + a + " != " + a + " ? " + a + " : " + b;
  if (op == neg) return '-' + a;
  if (op == bit_not) return (from == bool_type ? '!' : '~') + a;
  if (op == cast && floats && is_integer(e.type().element)) refuse("saturating cast");
  if (op == cast) return a;
  if (from.is_index && (op == div || op == rem))
    return "floor_" + std::string(name_of(op)) + '(' + a + ", " + b + ')';
  if (!floats) refuse("integer " + std::string(name_of(op)));
  if (op == div) return a + " / " + b;
  if (op == sigmoid) return "1 / (1 + exp(-(double)" + a + "))";
  const std::string_view name = op == abs     ? "fabs"
                                : op == rem   ? "fmod"
                                : op == round ? "rint"
                                              : name_of(op);
  return std::string(name) + '(' + a + (b.empty() ? "" : ", " + b) + ')';
}

std::string spell(Expr e) {
  const auto typed = [&](const std::string& text) {
    return "((" + c_type(e.type()) + ")(" + text + "))";
  };
  switch (e.kind()) {
    case Kind::variable: return "x_" + e.name();
    case Kind::constant: return typed(spell_constant(e));
    case Kind::sum: return typed(spell_sum(e));
    case Kind::apply: return typed(spell_apply(e));
    case Kind::load: return typed(spell(e[2]) + " ? " + spell(e[0]) + '[' + spell(e[1]) + "] : 0");
    case Kind::checked:
      return "checked(" + spell(e[0]) + ", " + spell(e[1]) + ", " + spell(e[2]) + ", error, " +
             std::to_string(e.bits()) + ')';
    default: refuse("vectors");
  }
}

void write(std::ostream& out, const Block& block) {
  out << "{\n";
  for (const Stmt& stmt : block) {
    if (const auto* let = stmt.as<Let>()) {
      out << c_type(let->variable.type()) << ' ' << spell(let->variable) << " = "
          << spell(let->value) << ";\n";
    } else if (const auto* assign = stmt.as<Assign>()) {
      out << spell(assign->state) << " = " << spell(assign->value) << ";\n";
    } else if (const auto* store = stmt.as<Store>()) {
      out << "if (" << spell(store->guard) << ") " << spell(store->buffer) << '['
          << spell(store->index) << "] = " << spell(store->value) << ";\n";
    } else if (const auto* loop = stmt.as<For>()) {
      const std::string i = spell(loop->axis);
      out << "for (i64 " << i << " = 0; " << i << " < " << spell(loop->extent) << "; ++" << i
          << ") ";
      write(out, loop->body);
    } else if (const auto* branch = stmt.as<If>()) {
      write(out << "if (" << spell(branch->condition) << ") ", branch->then);
      write(out << "else ", branch->otherwise);
    } else {
      refuse("routines");
    }
  }
  out << "}\n";
}

std::vector<graft::KernelSource> emit(const Func& func) {
  std::ostringstream out;
  out << "void " << func.name << "(int phase, i64 first, i64 last, void* const* buffers, "
      << "const i64* sizes, void* const* locals, failure* error, bool is_large) {\n";
  for (const auto& [list, from] : {std::pair(&func.buffers, "buffers"), {&func.locals, "locals"}}) {
    for (int i = 0; const Expr buffer : *list) {
      const std::string type = buffer.type() == bool_type ? "uint8_t" : c_type(buffer.type());
      out << type << "* " << spell(buffer) << " = " << from << '[' << i++ << "];\n";
    }
  }
  for (int i = 0; const Expr size : func.sizes)
    out << "i64 " << spell(size) << " = sizes[" << i++ << "];\n";
  for (int phase = 0; const Stmt& stmt : func.body) {
    const std::string task = spell(stmt.as<For>()->axis);
    out << "if (phase == " << phase++ << ") for (i64 " << task << " = first; " << task
        << " < last; ++" << task << ") ";
    write(out, stmt.as<For>()->body);
  }
  out << "}\n";
  return {{func.name, out.str()}};
}

// The target. It claims no library routines, so matmuls and convolutions become kernels too.

std::vector<graft::Toolchain> toolchains(const graft::Target& /*target*/) {
  return {graft::system_toolchain({"cc"}, {"-std=c99", "-pedantic-errors", "-O1", "-fwrapv", "-lm"},
                                  ".c")};
}

constexpr graft::CodeGenerator generator{graft::Device::host, prelude, emit, toolchains};
constexpr graft::Target::Kind c99{
    .name = "c99", .loop_passes = loop_passes, .generator = &generator};

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 2) throw Error("usage: c_target MODEL INPUT...");
  const graft::Model model(argv[1], {}, {.build_for = graft::Target{.kind = c99}});
  std::vector<graft::Tensor> inputs(argc - 2);
  std::transform(argv + 2, argv + argc, inputs.begin(), graft::read_tensor);
  const std::vector<graft::Tensor> outputs = model.run(inputs), expected = model.interpret(inputs);
  std::int64_t wrong = 0;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    for (std::int64_t at = 0; at < outputs[i].size(); ++at) {
      const double x = to_double(outputs[i].type(), outputs[i].bits(at));
      const double y = to_double(expected[i].type(), expected[i].bits(at));
      const bool is_close = x == y || std::abs(x - y) <= 1e-5 + 1e-4 * std::abs(y);
      wrong += is_close || (std::isnan(x) && std::isnan(y)) ? 0 : 1;
    }
  }
  std::cout << model.executable_for(inputs)->report().kernels << " launches of C; " << wrong
            << " elements differ from the interpreter's\n";
  return wrong == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
