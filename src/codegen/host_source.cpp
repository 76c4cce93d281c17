// The C++ emitter. The functions that its output calls are in prelude/host_*.hpp.
#include "codegen/host_source.hpp"

#include "codegen/source_writer.hpp"

namespace graft::codegen {
namespace {

class HostEmitter : SourceWriter {
 public:
  HostEmitter() : SourceWriter({"prefetch", "transpose"}) {}

  std::string emit(const loop::Func& func) {
    for (const auto* list : {&func.buffers, &func.locals, &func.sizes}) {
      for (const Expr variable : *list) declare(variable);
    }
    declare_variables_of(func.body);
    line(fmt::format("extern \"C\" void {}(int phase, i64 first, i64 last, void* const* buffers,",
                     func.name));
    line("    const i64* sizes, void* const* locals, CheckFailure* error, bool is_large) {");
    ++depth_;
    declare_buffers(func.buffers, "buffers");
    declare_buffers(func.locals, "locals");
    for (std::size_t i = 0; i < func.sizes.size(); ++i)
      line(fmt::format("const i64 {} = sizes[{}];", identifier(func.sizes[i]), i));
    for (std::size_t i = 0; i < func.body.size(); ++i) {
      const auto* tasks = func.body[i].as<loop::For>();
      if (tasks == nullptr || !tasks->parallel)
        throw Error(fmt::format("kernel {} is not scheduled for the host", func.name));
      nested(fmt::format("for (i64 {0} = first; phase == {1} && {0} < last; ++{0})",
                         identifier(tasks->axis), i),
             tasks->body);
    }
    if (streams_) line("finish_streams();");
    --depth_;
    line("}");
    return std::move(text_);
  }

 private:
  /// Returns the C++ type that stores an element.
  static std::string_view storage(ElementType type) {
    return is_half(type) ? "u16" : name_of(type);
  }

  void declare_buffers(const std::vector<Expr>& buffers, const char* from) {
    for (std::size_t i = 0; i < buffers.size(); ++i) {
      line(fmt::format("auto* const {} = static_cast<{}{}*>({}[{}]);", identifier(buffers[i]),
                       buffers[i].role() == loop::Role::input ? "const " : "",
                       storage(buffers[i].type().element), from, i));
    }
  }

  void write(const loop::Let& s) override {
    line(fmt::format("{}auto {} = {};", s.variable.role() == loop::Role::state ? "" : "const ",
                     identifier(s.variable), spell(s.value)));
  }
  void write(const loop::Store& s) override {
    streams_ |= s.streaming;
    line(fmt::format("{}({}, {}, {}{});", s.streaming ? "stream" : "store", identifier(s.buffer),
                     spell(s.index), spell(s.value), s.streaming ? ", is_large" : guard(s.guard)));
  }
  void write(const loop::For& s) override {
    nested(
        fmt::format("for (i64 {0} = 0; {0} < {1}; ++{0})", identifier(s.axis), operand(s.extent)),
        s.body);
  }

  std::string guard(Expr e) const { return e.as_integer() == 1 ? "" : ", " + spell(e); }

  /// Spells `e` as the operand of an operator, in parentheses if it needs them.
  std::string operand(Expr e) const {
    const std::string text = spell(e);
    return e.kind() == Kind::sum || symbol(e) != nullptr || text[0] == '-' ? "(" + text + ")"
                                                                           : text;
  }

  static std::string index_literal(std::int64_t value) {
    return value == INT64_MIN ? "i64(1ULL << 63)" : fmt::format("{}LL", value);
  }

  static std::string literal(Expr e) {
    const ElementType type = e.type().element;
    if (type == ElementType::boolean) return e.bits() != 0 ? "true" : "false";
    if (type == ElementType::i64) return index_literal(static_cast<std::int64_t>(e.bits()));
    if (is_half(type)) return fmt::format("u16({:#x})", e.bits());
    if (is_float(type)) return float_literal(e);
    return fmt::format("{}({}{})", name_of(type), loop::detail::number_text(e),
                       is_signed_integer(type) ? "" : "ULL");
  }

  static const char* symbol(Expr e) { return operator_for(e, true); }

  std::string spell_apply(Expr e) const {
    const loop::Type type = e.type();
    if (e.op() == ScalarOp::cast) {
      return fmt::format("cast<{}, {}>({})", name_of(type.element), name_of(e[0].type().element),
                         spell(e[0]));
    }
    const char* sign = symbol(e);
    if ((e.is(ScalarOp::min) || e.is(ScalarOp::max)) && is_float(type.element) &&
        e[1].kind() == Kind::constant)
      return fmt::format("op_{}({}, {})", name_of(e.op()), spell(e[0]), literal(e[1]));
    if (sign == nullptr) {
      const bool floors = type.is_index && (e.is(ScalarOp::div) || e.is(ScalarOp::rem));
      const char* prefix = floors ? "floor_" : e.is(ScalarOp::select) ? "" : "op_";
      return fmt::format("{}{}({})", prefix, name_of(e.op()), list(e.operands()));
    }
    // GCC 12 compares a vector that is wider than a register lane by lane.
    if (detail::is_comparison(e.op()) && type.lanes > 1 && size_of(e[0].type().element) == 8)
      return fmt::format("op_{}({})", name_of(e.op()), list(e.operands()));
    std::string text = arity(e.op()) == 1
                           ? sign + operand(e[0])
                           : fmt::format("{} {} {}", operand(e[0]), sign, operand(e[1]));
    if (detail::is_comparison(e.op())) return type.lanes == 1 ? text : "mask(" + text + ")";
    // C++ widens a narrow scalar to int.
    return type.lanes == 1 && size_of(type.element) < 4
               ? fmt::format("{}({})", name_of(type.element), text)
               : text;
  }

  std::string spell(Expr e) const override {
    const int lanes = e.type().lanes;
    switch (e.kind()) {
      case Kind::constant:
        return lanes == 1 ? literal(e) : fmt::format("splat<{}>({})", lanes, literal(e));
      case Kind::variable: return identifier(e);
      case Kind::sum:
        return loop::detail::sum_text(
            e.polynomial(), [this](Expr atom) { return operand(atom); }, index_literal);
      case Kind::apply: return spell_apply(e);
      case Kind::load:
        return fmt::format("load<{}>({}, {}{})", lanes, identifier(e[0]), spell(e[1]), guard(e[2]));
      case Kind::checked:
        return fmt::format("checked({}, error, {})", list(e.operands()), e.bits());
      case Kind::pack:
        return e.operands().size() == 1
                   ? fmt::format("splat<{}>({})", lanes, spell(e[0]))
                   : fmt::format("{}vec<{}, {}>{{{}}}",
                                 e.type().element == ElementType::boolean ? "-" : "",
                                 storage(e.type().element), lanes, list(e.operands()));
      case Kind::ramp: return fmt::format("Ramp{{{}}}", list(e.operands()));
      case Kind::first_lanes: return fmt::format("first_lanes<{}>({})", lanes, spell(e[0]));
      case Kind::across_lanes:
        return fmt::format("{}_of_lanes({})", name_of(e.reduce_kind()), spell(e[0]));
      default: throw Error("the host cannot run " + loop::to_string(e));
    }
  }

  bool streams_ = false;
};

}  // namespace

std::vector<KernelSource> host_kernels(const loop::Func& func) {
  return {{func.name, HostEmitter().emit(func)}};
}

}  // namespace graft::codegen
