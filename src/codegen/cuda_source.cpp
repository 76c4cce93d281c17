#include "codegen/cuda_source.hpp"

#include <fmt/core.h>

#include <graft/loop/print.hpp>
#include <graft/runtime/error.hpp>

namespace graft::codegen {
namespace {

class CudaEmitter {
  using Expr = loop::Expr;
  using Kind = loop::Kind;

 public:
  explicit CudaEmitter(const loop::Launch& launch)
      : launch_(launch), index_type_(launch.narrow_indices ? "i32" : "i64") {}

  std::string emit(const std::string& name) {
    line(fmt::format("extern \"C\" __global__ void __launch_bounds__({}) {}(",
                     launch_.thread_count(), name));
    line("    " + parameters() + ") {");
    ++depth_;
    for (const Expr buffer : launch_.shared) {
      line(fmt::format("__shared__ {} {}[{}];", type_name(buffer.type()), buffer.name(),
                       *buffer.extent().as_integer()));
    }
    const std::string& block = launch_.blocks->axis.name();
    const std::string& thread = launch_.threads->axis.name();
    line(fmt::format("const {} {} = blockIdx.x, {} = threadIdx.x;", index_type_, block, thread));
    for (const loop::Launch::Buffer& buffer : launch_.buffers) {
      if (buffer.variable.role() != loop::Role::local) continue;
      line(fmt::format("{} += (i64({}) * {} + {}) * {};", buffer.variable.name(), block,
                       launch_.thread_count(), thread, operand(buffer.variable.extent())));
    }
    statements(launch_.threads->body);
    --depth_;
    line("}");
    return std::move(text_);
  }

 private:
  std::string parameters() const {
    std::string text;
    const auto add = [&text](const std::string& one) {
      text += (text.empty() ? "" : ",\n    ") + one;
    };
    for (const loop::Launch::Buffer& buffer : launch_.buffers) {
      add(fmt::format("{}{}* __restrict__ {}", buffer.stored ? "" : "const ",
                      type_name(buffer.variable.type()), buffer.variable.name()));
    }
    for (const Expr size : launch_.sizes) add("i64 " + size.name());
    if (launch_.checks_indices) add("int* error");
    return text;
  }

  std::string type_name(loop::Type type) const {
    const std::string element(type.is_index ? index_type_ : name_of(type.element));
    return type.lanes == 1 ? element : fmt::format("Vector<{}, {}>", element, +type.lanes);
  }

  void line(const std::string& content) { text_.append(depth_ * 2, ' ').append(content) += '\n'; }

  void statements(const loop::Block& block) {
    for (const loop::Stmt& stmt : block)
      std::visit([this](const auto& s) { this->statement(s); }, stmt);
  }
  void nested(const std::string& head, const loop::Block& block) {
    line(head + " {");
    ++depth_;
    statements(block);
    --depth_;
    line("}");
  }

  void statement(const loop::Let& s) {
    line(fmt::format("{}{} {} = {};", s.variable.role() == loop::Role::state ? "" : "const ",
                     type_name(s.variable.type()), s.variable.name(), spell(s.value)));
  }
  void statement(const loop::Assign& s) {
    line(fmt::format("{} = {};", s.state.name(), spell(s.value)));
  }
  void statement(const loop::Store& s) {
    const std::string guard = s.guard.as_integer() == 1 ? "" : "if (" + spell(s.guard) + ") ";
    const std::string place = element(s.buffer, s.index);
    line(s.value.type().lanes == 1
             ? fmt::format("{}{} = {};", guard, place, spell(s.value))
             : fmt::format("{}store(&{}, {});", guard, place, spell(s.value)));
  }
  void statement(const loop::For& s) {
    line("#pragma unroll 1");  // The schedule has unrolled as far as it wants.
    nested(fmt::format("for ({0} {1} = 0; {1} < {2}; ++{1})", index_type_, s.axis.name(),
                       operand(s.extent)),
           s.body);
  }
  void statement(const loop::If& s) {
    nested(fmt::format("if ({})", spell(s.condition)), s.then);
    if (!s.otherwise.empty()) nested("else", s.otherwise);
  }
  void statement(const loop::Call& s) {
    line(fmt::format("{}({});", s.routine, list({s.arguments.data(), s.arguments.size()})));
  }
  static void statement(const loop::Space&) {
    throw Error("a space inside a loop cannot be emitted");
  }

  std::string element(Expr buffer, Expr index) const {
    return fmt::format("{}[{}]", buffer.name(), spell(index));
  }

  std::string list(std::span<const Expr> expressions) const {
    std::string text;
    for (const Expr e : expressions) text += (text.empty() ? "" : ", ") + spell(e);
    return text;
  }

  std::string operand(Expr e) const {
    const std::string text = spell(e);
    const bool infix = e.kind() == Kind::sum || e.is(ScalarOp::select) ||
                       (e.kind() == Kind::apply && symbol(e) != nullptr) || e.kind() == Kind::load;
    return infix || text[0] == '-' ? "(" + text + ")" : text;
  }

  std::string index_literal(std::int64_t value) const {
    if (value < -loop::Range::unbounded) return "i64(1ULL << 63)";
    return std::to_string(value) + (launch_.narrow_indices ? "" : "LL");
  }

  std::string literal(Expr e) const {
    const ElementType type = e.type().element;
    if (e.type().is_index) return index_literal(*e.as_integer());
    if (type == ElementType::boolean) return e.bits() != 0 ? "true" : "false";
    if (is_half(type)) return fmt::format("{}{{{:#x}}}", name_of(type), e.bits());
    if (is_integer(type)) {
      const std::int64_t value = to_integer(type, e.bits());
      const bool small = value > -(1 << 30) && value < 1 << 30;
      return small ? fmt::format("{}({})", name_of(type), value)
                   : fmt::format("{}({:#x}ULL)", name_of(type), e.bits());
    }
    if (!std::isfinite(to_double(type, e.bits()))) {
      return fmt::format("as_bits<{}>(u{}({:#x}))", name_of(type), size_of(type) * 8, e.bits());
    }
    std::string digits = loop::detail::number_text(e);
    if (digits.find_first_of(".e") == std::string::npos) digits += ".0";
    return type == ElementType::f32 ? digits + "f" : digits;
  }

  /// The C++ operator that does `e`, or null if a function does.
  static const char* symbol(Expr e) {
    const bool is_index = e[0].type().is_index;
    const bool floats = is_float(e[0].type().element);
    const bool plain = is_index || floats;  // Signed tensor arithmetic must wrap.
    const bool divides =
        is_index && range_of(e[0]).low >= 0 && range_of(e.operands().back()).low > 0;
    switch (e.op()) {
      case ScalarOp::add: return plain ? "+" : nullptr;
      case ScalarOp::sub:
      case ScalarOp::neg: return plain ? "-" : nullptr;
      case ScalarOp::mul: return plain ? "*" : nullptr;
      case ScalarOp::div: return divides || floats ? "/" : nullptr;
      case ScalarOp::rem: return divides ? "%" : nullptr;
      case ScalarOp::bit_and: return "&";
      case ScalarOp::bit_or: return "|";
      case ScalarOp::bit_xor: return "^";
      case ScalarOp::bit_not: return e.type() == loop::bool_type ? "!" : "~";
      case ScalarOp::eq: return "==";
      case ScalarOp::ne: return "!=";
      case ScalarOp::lt: return "<";
      case ScalarOp::le: return "<=";
      default: return nullptr;
    }
  }

  std::string function_name(Expr e) const {
    std::string name(name_of(e.op()));
    if (e.op() == ScalarOp::cast) return "cast<" + type_name(e.type()) + ">";
    if (e.op() == ScalarOp::round) return "rint";
    if (e.op() >= ScalarOp::sqrt) return name;
    const bool floors = e.type().is_index && (e.is(ScalarOp::div) || e.is(ScalarOp::rem));
    return (floors ? "floor_" : "op_") + name;
  }

  std::string spell_apply(Expr e) const {
    if (e.op() == ScalarOp::select) {
      return fmt::format("{} ? {} : {}", operand(e[0]), operand(e[1]), operand(e[2]));
    }
    const char* sign = symbol(e);
    if (sign == nullptr) return fmt::format("{}({})", function_name(e), list(e.operands()));
    std::string text = arity(e.op()) == 1
                           ? sign + operand(e[0])
                           : fmt::format("{} {} {}", operand(e[0]), sign, operand(e[1]));
    // C++ widens a narrow integer to int.
    const bool widened = size_of(e.type().element) < 4 && !is_comparison(e.op()) && *sign != '!';
    return widened ? fmt::format("{}({})", type_name(e.type()), text) : text;
  }

  std::string spell_load(Expr e) const {
    const bool always = e[2].as_integer() == 1;
    const std::string place = element(e[0], e[1]);
    if (e.type().lanes > 1) {
      return fmt::format("load<{}>(&{}{})", +e.type().lanes, place,
                         always ? "" : ", " + spell(e[2]));
    }
    return always ? place
                  : fmt::format("{} ? {} : {}{{}}", operand(e[2]), place, type_name(e.type()));
  }

  /// A vector of `values`, or of copies of the only one.
  std::string spell_vector(loop::Type type, const std::string& values, std::size_t count) const {
    std::string all = values;
    for (; count < type.lanes; ++count) all += ", " + values;
    return type_name(type) + "{" + all + "}";
  }

  std::string spell(Expr e) const {
    switch (e.kind()) {
      case Kind::constant:
        return e.type().lanes == 1 ? literal(e) : spell_vector(e.type(), literal(e), 1);
      case Kind::variable:
        return e.role() == loop::Role::size && launch_.narrow_indices ? "i32(" + e.name() + ")"
                                                                      : e.name();
      case Kind::sum:
        return loop::detail::sum_text(
            e.polynomial(), [this](Expr atom) { return operand(atom); },
            [this](std::int64_t value) { return index_literal(value); });
      case Kind::apply: return spell_apply(e);
      case Kind::load: return spell_load(e);
      case Kind::checked:
        return fmt::format("{}(checked({}, error, {}))", index_type_, list(e.operands()), e.bits());
      case Kind::pack: return spell_vector(e.type(), list(e.operands()), e.operands().size());
      case Kind::lane: return fmt::format("{}.at[{}]", operand(e[0]), e.bits());
      case Kind::across_threads:
        return fmt::format("{}_of_threads<{}>({})", name_of(e.reduce_kind()), e[1].bits(),
                           spell(e[0]));
      default: throw Error("a GPU cannot run " + loop::to_string(e));
    }
  }

  const loop::Launch& launch_;
  std::string_view index_type_;
  std::string text_;
  std::size_t depth_ = 0;
};

}  // namespace

std::string_view cuda_prelude() {
  return
#include "cuda_prelude.inc"
      ;
}

std::vector<CudaKernel> cuda_kernels(const loop::Func& func) {
  std::vector<CudaKernel> kernels;
  for (const loop::Stmt& stmt : func.body) {
    std::optional<loop::Launch> launch = loop::as_launch(func, stmt);
    if (!launch) throw Error(fmt::format("kernel {} is not scheduled for a GPU", func.name));
    std::string name = func.name;
    if (func.body.size() > 1) name += fmt::format("_part{}", kernels.size());
    std::string source = CudaEmitter(*launch).emit(name);
    kernels.push_back({std::move(name), std::move(source), std::move(*launch)});
  }
  return kernels;
}

std::string cuda_source(const loop::Func& func) {
  std::string text;
  for (const CudaKernel& kernel : cuda_kernels(func))
    text += (text.empty() ? "" : "\n") + kernel.source;
  return text;
}

}  // namespace graft::codegen
