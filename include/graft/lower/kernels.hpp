// The `kernel` dialect: loop functions as symbols of a program.
//
//   kernel.func @fused_exp_0 {
//     input in0: f32[8]
//     output out0: f32[8]
//     space (i0 < 8) { out0[i0] = exp(in0[i0]) }
//   }
#pragma once

#include <graft/ir.hpp>
#include <graft/loop/parse.hpp>

namespace graft {
namespace kernel {

/// An attribute that holds an immutable loop function. It is a Buffer, so the function is freed
/// with the last op that holds it. The Buffer's bytes are only a pointer.
class Body : public Buffer {
 public:
  Body() = default;
  explicit Body(loop::Func func) : Body(std::make_shared<Verified>(std::move(func))) {}
  Body(detail::View view, const Body& other) : Buffer(view, other) {}

  const loop::Func& operator*() const { return verified().func; }
  const loop::Func* operator->() const { return &verified().func; }
  /// Returns the cached result of `loop::find_fault`: what is wrong with the function, if anything.
  const std::optional<std::string>& fault() const { return verified().fault; }

 private:
  struct Verified {
    explicit Verified(loop::Func given) : func(std::move(given)), fault(loop::find_fault(func)) {}
    loop::Func func;
    std::optional<std::string> fault;
    const Verified* self = this;
  };
  explicit Body(const std::shared_ptr<Verified>& held)
      : Buffer(std::as_bytes(std::span(&held->self, 1)), held) {}
  const Verified& verified() const { return **reinterpret_cast<const Verified* const*>(data()); }
};

}  // namespace kernel

/// In the generic form, a Body is printed as a string that holds the function's text.
template <>
struct detail::AttributeTraits<kernel::Body> {
  static constexpr std::string_view description = "loop function";
  static void store(Context&, const kernel::Body& value, std::byte* zeroed) {
    new (zeroed) kernel::Body(value);
  }
  static kernel::Body load(const kernel::Body& stored) { return {View{}, stored}; }
  static void print(TextWriter& out, const kernel::Body& body) {
    out.quoted(body.size() != 0 ? loop::to_string(*body) : "");
  }
  static FailureOr<kernel::Body> parse(TextReader& in) {
    const char* start = in.position();
    const FailureOr<std::string> text = in.quoted();
    if (!text) return failure();
    loop::ParseError error;
    auto funcs = loop::parse_funcs(*text, error);
    if (!funcs)
      return in.error_at(start, "in line ", error.line, " of the kernel: ", error.message);
    if (funcs->size() != 1) return in.error_at(start, "expected the text of one kernel");
    return kernel::Body(std::move(funcs->front()));
  }
};

namespace kernel {

/// The op `kernel.func`: a loop function as a symbol of the module, which `jit.kernel` launches.
struct Func {
  static constexpr OpSpec spec{
      "kernel.func", Traits::none,
      "A loop function, which `jit.kernel` launches. `ops` names the tensor ops that it computes."};
  String sym_name;
  Body body;
  std::optional<String> ops{};
  GRAFT_FIELDS(Func, sym_name, body, ops);

  LogicalResult verify(InferContext& context) const {
    if (body.size() == 0) return context.error("needs a loop function");
    if (!is_identifier(sym_name) || body->name != sym_name.view())
      return context.error("needs its loop function's name, made of letters, digits and '_'");
    return body.fault() ? context.error('@', sym_name.view(), ' ', *body.fault()) : success();
  }

  bool fits_syntax() const { return body.size() != 0 && body->name == sym_name.view(); }
  void print(OpWriter& out) const {
    out << ' ' << SymbolRef{sym_name};
    out.attributes({&Func::sym_name, &Func::body}, "attributes") << " {";
    const std::string text = loop::to_string(*body);
    for (std::size_t start = text.find('\n') + 1; start < text.size();) {
      const std::size_t end = text.find('\n', start);
      out.new_line(0) << std::string_view(text).substr(start, end - start);
      start = end + 1;
    }
  }
  static bool parse(OpReader& in) {
    const FailureOr<SymbolRef> symbol = SymbolRef::parse(in.text);
    if (!symbol || (in.text.keyword("attributes") && !in.attributes())) return false;
    const char* start = in.text.position();
    loop::ParseError error;
    loop::detail::Tokens tokens(in.text.rest(), error);
    loop::Func func{symbol->name.str()};
    loop::detail::FuncParser(tokens, func).read_body();
    if (tokens.failed()) return succeeded(in.text.error_at(start + error.offset, error.message));
    in.text.seek(tokens.end_of_last());
    in.set(&Func::sym_name, symbol->name);
    in.set(&Func::body, Body(std::move(func)));
    return true;
  }

 private:
  /// Whether `name` can be emitted as an identifier in the kernel's source.
  static bool is_identifier(std::string_view name) {
    const auto fits = [](char c) { return detail::starts_identifier(c) || detail::is_digit(c); };
    return !name.empty() && detail::starts_identifier(name[0]) && name[0] != '_' &&
           std::ranges::all_of(name, fits);
  }
};

/// The ops of the `kernel` dialect, to pass to `context.load`.
using Dialect = graft::Dialect<Func>;

/// Returns the loop functions of a program, in order. Each pointer is valid until its op is changed
/// or erased.
inline std::vector<const loop::Func*> functions_of(const Program& program) {
  std::vector<const loop::Func*> funcs;
  for (const Operation op : program.body().ops()) {
    if (const auto kernel = op.as<Func>()) funcs.push_back(&*kernel->body);
  }
  return funcs;
}

}  // namespace kernel
}  // namespace graft
