// A dialect with one op for each kind of field, for the framework's tests.
#pragma once

#include <graft/dialect/func.hpp>

namespace sample {

using namespace graft;

enum class Mode : std::uint8_t { fast, exact };
constexpr std::array<std::string_view, 2> enum_names(Mode) { return {"fast", "exact"}; }

/// An attribute that is an interned handle, with its own printer and parser. It holds a number or a
/// name.
class Extent {
 public:
  Extent() = default;
  Extent(Context& context, std::int64_t size, std::string_view name = {})
      : node_(context.intern(Node{size, name})) {}
  bool operator==(const Extent&) const = default;

  void print(TextWriter& out) const {
    if (node_->name.empty()) {
      out << node_->size;
    } else {
      out.quoted(node_->name);
    }
  }
  static FailureOr<Extent> parse(TextReader& in) {
    String name;
    std::int64_t size = 0;
    if (!(in.peek() == '"' ? in.read(name) : in.read(size))) return failure();
    return Extent(in.context(), size, name);
  }

 private:
  struct Node {
    std::int64_t size;
    String name;
    GRAFT_FIELDS(Node, size, name);
  };
  const Node* node_ = nullptr;
};

struct GridType {
  static constexpr TypeSpec spec{"sample.grid"};
  Type element;
  Array<Extent> extents;
  GRAFT_FIELDS(GridType, element, extents);
};

/// Any op with `int cost() const` and a SampleSpec has this.
struct Costed {
  static constexpr InterfaceSpec spec{"sample.costed"};
  int (*cost)(Operation);

  template <class T>
    requires requires(const T& op) { op.cost(); }
  static constexpr Costed of() {
    return {[](Operation op) { return op.cast<T>()->cost(); }};
  }
};
using SampleSpec = OpSpecWith<Costed>;

struct Const {
  static constexpr SampleSpec spec{"sample.const", pure | constant_like};
  std::int64_t value;
  Result<I64> result{};
  GRAFT_FIELDS(Const, value, result);
};

template <Name name, Traits traits, int price>
struct Binary {
  static constexpr SampleSpec spec{name, pure | same_types | traits};
  using Constant = Const;
  Operand<IntegerType> lhs, rhs;
  Result<IntegerType> result{};
  GRAFT_FIELDS(Binary, lhs, rhs, result);

  int cost() const { return price; }
};
using Add = Binary<"sample.add", commutative, 1>;
using Sub = Binary<"sample.sub", Traits::none, 1>;
using Mul = Binary<"sample.mul", commutative, 3>;

struct Neg {
  static constexpr SampleSpec spec{"sample.neg", pure | same_types};
  using Constant = Const;
  Operand<> input;
  Result<> result{};
  GRAFT_FIELDS(Neg, input, result);

  std::int64_t evaluate(std::int64_t value) const { return -value; }
};

struct Splat {
  static constexpr SampleSpec spec{"sample.splat", pure};
  Operand<IntegerType> input;
  Array<Extent> extents;
  Result<GridType> grid{};
  GRAFT_FIELDS(Splat, input, extents, grid);

  FailureOr<Type> infer(InferContext& context) const {
    if (extents.empty()) return context.error("needs an extent for ", input.type());
    return context.type(GridType{input.type(), extents});
  }
};

struct Window {
  bool padded;
  std::int64_t size;
  GRAFT_FIELDS(Window, padded, size);
};

struct Everything {
  static constexpr SampleSpec spec{"sample.everything", pure};
  OptionalOperand<> bias{};
  Operands<> inputs{};
  Mode mode{};
  bool flag = false;
  double scale = 1;
  String label{};
  Array<std::int64_t> axes{};
  std::optional<Type> element{};
  Window window{};
  Buffer data{};
  Results<> outputs{};
  GRAFT_FIELDS(Everything, bias, inputs, mode, flag, scale, label, axes, element, window, data,
               outputs);
};

template <Name name, Traits traits>
struct Effect {
  static constexpr SampleSpec spec{name, traits};
  Operands<> inputs{};
  Results<> outputs{};
  GRAFT_FIELDS(Effect, inputs, outputs);
};
using Sink = Effect<"sample.sink", writes>;
using Load = Effect<"sample.load", reads>;
using Alloc = Effect<"sample.alloc", allocates>;
using Yield = Effect<"sample.yield", pure | terminator>;
using Trap = Effect<"sample.trap", terminator | trap_like>;
using Leave = Effect<"sample.leave", pure | terminator | return_like>;

/// A reference to a symbol whose text has no `@`.
struct Handler {
  SymbolRef target;
  GRAFT_FIELDS(Handler, target);

  void print(TextWriter& out) const { out.quoted(target.name); }
  static FailureOr<Handler> parse(TextReader& in) {
    Handler handler;
    if (!in.read(handler.target.name)) return failure();
    return handler;
  }
};
struct Install {
  static constexpr SampleSpec spec{"sample.install", writes};
  Array<Handler> handlers;
  GRAFT_FIELDS(Install, handlers);
};

struct Group {
  static constexpr SampleSpec spec{"sample.group", effects_of_regions | single_block};
  RegionField body{};
  Results<> outputs{};
  GRAFT_FIELDS(Group, body, outputs);
};

struct Branch {
  static constexpr SampleSpec spec{"sample.branch", pure | terminator};
  Successor first, second;
  GRAFT_FIELDS(Branch, first, second);
};

struct Jump {
  static constexpr SampleSpec spec{"sample.jump", pure | terminator};
  Operands<> values;
  Successor target;
  GRAFT_FIELDS(Jump, values, target);
};

using Dialect = graft::Dialect<func::Dialect, Const, Add, Sub, Mul, Neg, Splat, Everything, Sink,
                               Load, Alloc, Yield, Trap, Leave, Install, Group, Branch, Jump>;

/// A program that holds a function of two i64 arguments, with a builder at the end of its body.
struct Fixture {
  Context context;
  DiagnosticCapture diagnostics{context};
  Program program{context};
  Type i64 = I64::get(context);
  Builder builder{program.body()};
  Op<func::Func> function = func::create(builder, "f", {i64, i64}, {});
  Block entry = function->body.front();
  Value a = entry.argument(0), b = entry.argument(1);

  Fixture() { builder.set_insertion_point(InsertionPoint::at_end(entry)); }

  void finish(ValueRange sunk = {}) {
    if (!sunk.empty()) builder.create(Sink{.inputs = sunk});
    builder.create(func::Return{});
  }

  /// Returns the names of the function's ops in preorder, without their dialect prefixes.
  std::string names() const {
    std::string text;
    function.walk_preorder([&](Operation op) {
      if (op == function) return;
      text.append(text.empty() ? "" : " ").append(op.name().substr(op.name().find('.') + 1));
    });
    return text;
  }
  bool reported(std::string_view text) const { return diagnostics.str().find(text) != text.npos; }
};

}  // namespace sample
