// The base class of the C++ and CUDA emitters, with everything that they spell alike.
#pragma once

#include <fmt/format.h>

#include <graft/loop/print.hpp>
#include <graft/runtime/error.hpp>
#include <map>

namespace graft::codegen {

class SourceWriter {
 public:
  virtual ~SourceWriter() = default;

 protected:
  using Expr = loop::Expr;
  using Kind = loop::Kind;

  /// `routines` lists the prelude's functions that a `loop::Call` may name.
  explicit SourceWriter(std::vector<std::string_view> routines) : routines_(std::move(routines)) {}

  virtual std::string spell(Expr e) const = 0;
  virtual void write(const loop::Let& s) = 0;
  virtual void write(const loop::Store& s) = 0;
  virtual void write(const loop::For& s) = 0;

  void line(const std::string& content) { text_.append(depth_ * 2, ' ').append(content) += '\n'; }

  void statements(const loop::Block& block) {
    for (const loop::Stmt& stmt : block)
      std::visit([this](const auto& s) { this->write(s); }, stmt);
  }
  void nested(const std::string& head, const loop::Block& block) {
    line(head + " {");
    ++depth_;
    statements(block);
    --depth_;
    line("}");
  }

  std::string list(std::span<const Expr> expressions) const {
    std::string all;
    for (const Expr e : expressions) all += (all.empty() ? "" : ", ") + spell(e);
    return all;
  }

  /// Names a variable. Variables are numbered in order of declaration, so that equal kernels have
  /// equal text. A name that is also a type's, such as `i8` for the ninth `i`, gets an underscore.
  void declare(Expr variable) {
    const std::string& given = variable.name();
    std::string name = given.substr(0, given.find_last_not_of("0123456789") + 1);
    name += std::to_string(counts_[name]++);
    names_[variable] = element_type_named(name) ? name + '_' : name;
  }
  void declare_variables_of(const loop::Block& block) {
    loop::detail::for_each_stmt(block, [this](const loop::Stmt& stmt) {
      if (const auto* s = stmt.as<loop::Let>()) declare(s->variable);
      if (const auto* s = stmt.as<loop::For>()) declare(s->axis);
    });
  }
  const std::string& identifier(Expr variable) const { return names_.at(variable); }

  /// Spells a constant of type f32 or f64.
  static std::string float_literal(Expr e) {
    const ElementType type = e.type().element;
    if (!std::isfinite(to_double(type, e.bits())))
      return fmt::format("as_bits<{}>(u{}({:#x}))", name_of(type), size_of(type) * 8, e.bits());
    std::string digits = loop::detail::number_text(e);
    if (digits.find_first_of(".e") == std::string::npos) digits += ".0";
    return type == ElementType::f32 ? digits + "f" : digits;
  }

  /// Returns the C++ operator that computes `e`, or null if a prelude function does.
  /// `integers_wrap` says that the compiler makes signed overflow wrap.
  static const char* operator_for(Expr e, bool integers_wrap) {
    if (e.kind() != Kind::apply) return nullptr;
    const bool is_index = e[0].type().is_index;
    const bool floats = is_float(e[0].type().element);
    const bool plain = integers_wrap || is_index || floats;
    const bool divides = is_index && loop::detail::range_of(e[0]).low >= 0 &&
                         loop::detail::range_of(e.operands().back()).low > 0;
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

  std::string text_;
  std::size_t depth_ = 0;

 private:
  void write(const loop::Assign& s) {
    line(fmt::format("{} = {};", identifier(s.state), spell(s.value)));
  }
  void write(const loop::If& s) {
    nested(fmt::format("if ({})", spell(s.condition)), s.then);
    if (!s.otherwise.empty()) nested("else", s.otherwise);
  }
  void write(const loop::Call& s) {
    if (std::ranges::count(routines_, s.routine) == 0)
      throw Error(fmt::format("a kernel calls '{}', which this target lacks", s.routine));
    line(fmt::format("{}({});", s.routine, list({s.arguments.data(), s.arguments.size()})));
  }
  static void write(const loop::Space&) { throw Error("a space inside a loop cannot be emitted"); }

  std::vector<std::string_view> routines_;
  loop::detail::ExprMap<std::string> names_;
  std::map<std::string, int> counts_;
};

}  // namespace graft::codegen
