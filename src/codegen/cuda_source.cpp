// Emits CUDA C++ for a loop function that is scheduled for a GPU.
#include <graft/target/cuda/launch.hpp>

#include "codegen/nvrtc.hpp"
#include "codegen/source_writer.hpp"

namespace graft::codegen {
namespace {

class CudaEmitter : SourceWriter {
 public:
  explicit CudaEmitter(const loop::detail::Launch& launch)
      : SourceWriter({loop::detail::barrier_routine, loop::detail::copy_routine,
                      loop::detail::commit_routine, loop::detail::wait_routine,
                      loop::detail::narrow_routine}),
        launch_(launch) {}

  std::string emit(const std::string& name) {
    for (const loop::detail::Launch::Buffer& buffer : launch_.buffers) declare(buffer.variable);
    for (const Expr size : launch_.sizes) declare(size);
    for (const Expr buffer : launch_.shared) declare(buffer);
    declare(launch_.blocks->axis);
    declare_variables_of(launch_.blocks->body);
    line(fmt::format("extern \"C\" __global__ void __launch_bounds__({}{}) {}(",
                     launch_.thread_count(), launch_.is_pipelined ? ",1" : "", name));
    line("    " + parameters() + ") {");
    ++depth_;
    for (const Expr buffer : launch_.shared) {
      if (!buffer.extent().as_integer()) throw Error("a shared buffer needs a constant extent");
      line(fmt::format("__shared__ __align__(16) {} {}[{}];", type_name(buffer.type()),
                       identifier(buffer), *buffer.extent().as_integer()));
    }
    const std::string block = identifier(launch_.blocks->axis);
    const std::string thread = identifier(launch_.threads->axis);
    line(fmt::format("const {} {} = blockIdx.x;", type_name(launch_.blocks->axis), block));
    line(fmt::format("const i32 {} = threadIdx.x;", thread));
    for (const loop::detail::Launch::Buffer& buffer : launch_.buffers) {
      if (buffer.variable.role() != loop::Role::local) continue;
      line(fmt::format("{} += (i64({}) * {} + {}) * {};", identifier(buffer.variable), block,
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
    for (const loop::detail::Launch::Buffer& buffer : launch_.buffers) {
      add(fmt::format("{}{}* __restrict__ {}", buffer.stored ? "" : "const ",
                      type_name(buffer.variable.type()), identifier(buffer.variable)));
    }
    for (const Expr size : launch_.sizes) add("i64 " + identifier(size));
    if (launch_.checks_indices) add("CheckFailure* error");
    return text;
  }

  static std::string type_name(loop::Type type) {
    const std::string element(name_of(type.element));
    return type.lanes == 1 ? element : fmt::format("Vector<{}, {}>", element, +type.lanes);
  }
  std::string type_name(Expr e) const { return is_narrow(e) ? "i32" : type_name(e.type()); }

  /// Returns whether `e` is an index that fits in 32 bits.
  bool is_narrow(Expr e) const {
    return e.type() == loop::index_type &&
           (launch_.narrow_indices || loop::detail::fits_32_bits(e));
  }

  void write(const loop::Let& s) override {
    line(fmt::format("{}{} {} = {};", s.variable.role() == loop::Role::state ? "" : "const ",
                     type_name(s.variable), identifier(s.variable), spell(s.value)));
  }
  void write(const loop::Store& s) override {
    const std::string guard = s.guard.as_integer() == 1 ? "" : "if (" + spell(s.guard) + ") ";
    const std::string place = element(s.buffer, s.index);
    line(s.value.type().lanes == 1
             ? fmt::format("{}{} = {};", guard, place, spell(s.value))
             : fmt::format("{}store(&{}, {});", guard, place, spell(s.value)));
  }
  void write(const loop::For& s) override {
    line("#pragma unroll 1");  // The schedule has unrolled as far as it wants.
    nested(fmt::format("for ({0} {1} = 0; {1} < {2}; ++{1})", type_name(s.axis), identifier(s.axis),
                       operand(s.extent)),
           s.body);
  }

  std::string element(Expr buffer, Expr index) const {
    return fmt::format("{}[{}]", identifier(buffer), spell(index));
  }

  /// Spells `e` as the operand of an operator, in parentheses if it needs them.
  std::string operand(Expr e) const {
    const std::string text = spell(e);
    const bool infix = e.kind() == Kind::sum || e.is(ScalarOp::select) || symbol(e) != nullptr ||
                       e.kind() == Kind::load;
    return infix || text[0] == '-' ? "(" + text + ")" : text;
  }

  static std::string index_literal(std::int64_t value) {
    if (value == INT64_MIN) return "i64(1ULL << 63)";
    return std::to_string(value);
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
    return float_literal(e);
  }

  static const char* symbol(Expr e) { return operator_for(e, false); }

  std::string function_name(Expr e) const {
    std::string name(name_of(e.op()));
    if (e.op() == ScalarOp::cast) return "cast<" + type_name(e.type()) + ">";
    if (e.op() == ScalarOp::round) return "rint";
    if (detail::needs_floats(e.op())) return name;
    if (e.type() != loop::index_type) return "op_" + name;
    const bool floors = e.is(ScalarOp::div) || e.is(ScalarOp::rem);
    const bool are_narrow =
        is_narrow(e) && std::ranges::all_of(e.operands(), [this](Expr x) { return is_narrow(x); });
    return (floors ? "floor_" : "op_") + name + (are_narrow ? "<i32>" : "<i64>");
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
    const bool widened =
        size_of(e.type().element) < 4 && !detail::is_comparison(e.op()) && *sign != '!';
    return widened ? fmt::format("{}({})", type_name(e.type()), text) : text;
  }

  std::string spell_sum(Expr e) const {
    const auto atom = [&](Expr x) {
      return is_narrow(e) || (x.kind() == Kind::variable && !is_narrow(x))
                 ? operand(x)
                 : "i64(" + spell(x) + ")";
    };
    return loop::detail::sum_text(e.polynomial(), atom, index_literal);
  }

  std::string spell_load(Expr e) const {
    const bool always = e[2].as_integer() == 1;
    const bool of_bools = e.type().element == ElementType::boolean;
    std::string place = element(e[0], e[1]);
    if (e.type().lanes > 1) {
      return fmt::format("{}<{}>(&{}{})", of_bools ? "load_bools" : "load", +e.type().lanes, place,
                         always ? "" : ", " + spell(e[2]));
    }
    if (of_bools) place = "load_bool(&" + place + ")";
    return always ? place
                  : fmt::format("{} ? {} : {}{{}}", operand(e[2]), place, type_name(e.type()));
  }

  /// Spells a vector from `count` comma-separated `values`. A single value is broadcast.
  std::string spell_vector(loop::Type type, const std::string& values, std::size_t count) const {
    std::string all = values;
    for (; count < type.lanes; ++count) all += ", " + values;
    return type_name(type) + "{" + all + "}";
  }

  std::string spell(Expr e) const override {
    switch (e.kind()) {
      case Kind::constant:
        return e.type().lanes == 1 ? literal(e) : spell_vector(e.type(), literal(e), 1);
      case Kind::variable:
        return e.role() == loop::Role::size && is_narrow(e) ? "i32(" + identifier(e) + ")"
                                                            : identifier(e);
      case Kind::sum: return spell_sum(e);
      case Kind::apply: return spell_apply(e);
      case Kind::load: return spell_load(e);
      case Kind::checked:
        return fmt::format("{}(checked({}, error, {}))", type_name(e), list(e.operands()),
                           e.bits());
      case Kind::pack: return spell_vector(e.type(), list(e.operands()), e.operands().size());
      case Kind::lane: return fmt::format("{}.at[{}]", operand(e[0]), e.bits());
      case Kind::across_threads:
        return fmt::format("{}_of_threads<{}>({})", name_of(e.reduce_kind()), e[1].bits(),
                           spell(e[0]));
      case Kind::intrinsic:
        return fmt::format("{}({})",
                           loop::detail::intrinsic_names[static_cast<std::size_t>(e.intrinsic())],
                           list(e.operands()));
      default: throw Error("a GPU cannot run " + loop::to_string(e));
    }
  }

  const loop::detail::Launch& launch_;
};

/// Returns the launch's arguments, in the order of the kernel's parameters.
std::vector<runtime::Argument> arguments_of(const loop::Func& func,
                                            const loop::detail::Launch& launch) {
  using enum runtime::Argument::Kind;
  const auto position = [](const std::vector<loop::Expr>& list, loop::Expr variable) {
    return static_cast<std::uint32_t>(std::ranges::find(list, variable) - list.begin());
  };
  std::vector<runtime::Argument> arguments;
  for (const loop::detail::Launch::Buffer& buffer : launch.buffers) {
    if (buffer.variable.role() == loop::Role::local) {
      arguments.push_back({local, position(func.locals, buffer.variable)});
    } else {
      arguments.push_back(
          {buffer.stored ? written : read, position(func.buffers, buffer.variable)});
    }
  }
  for (const loop::Expr each : launch.sizes)
    arguments.push_back({size, position(func.sizes, each)});
  if (launch.checks_indices) arguments.push_back({check, 0});
  return arguments;
}

/// Returns one CUDA kernel for each launch of `func`, in order.
std::vector<KernelSource> cuda_kernels(const loop::Func& func) {
  std::vector<KernelSource> kernels;
  for (const loop::Stmt& stmt : func.body) {
    const std::optional<loop::detail::Launch> launch = loop::detail::as_launch(func, stmt);
    if (!launch) throw Error(fmt::format("kernel {} is not scheduled for a GPU", func.name));
    std::string name = func.name;
    if (func.body.size() > 1) name += fmt::format("_part{}", kernels.size());
    kernels.push_back({name, CudaEmitter(*launch).emit(name),
                       static_cast<std::uint32_t>(launch->thread_count()),
                       arguments_of(func, *launch)});
  }
  return kernels;
}

std::vector<Toolchain> cuda_toolchains(const Target& target) {
  const cuda::Nvrtc nvrtc;
  std::vector<Toolchain> toolchains(target.architectures.size());
  std::ranges::transform(target.architectures, toolchains.begin(), [&](int capability) {
    return nvrtc.toolchain(nvrtc.architecture_for(capability));
  });
  return toolchains;
}

constexpr std::string_view cuda_prelude =
#include "cuda_prelude.inc"
    ;

}  // namespace
}  // namespace graft::codegen

namespace graft::detail {
extern constinit const CodeGenerator cuda_generator{
    Device::cuda, codegen::cuda_prelude, codegen::cuda_kernels, codegen::cuda_toolchains};
}  // namespace graft::detail
