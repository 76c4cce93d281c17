// A user's dialect, with every kind of member that a declaration may have.
#pragma once

#include <doctest/doctest.h>

#include <graft/dialect/arith.hpp>
#include <graft/dialect/func.hpp>
#include <graft/rewrite.hpp>
#include <graft/text/parser.hpp>
#include <graft/text/printer.hpp>

namespace v0_1 {

using namespace graft;

struct Span {
  std::int64_t low = 0, high = 0;
  GRAFT_FIELDS(Span, low, high);

  void print(TextWriter& out) const { out << "#u.span<" << low << " to " << high << '>'; }
  static FailureOr<Span> parse(TextReader& in) {
    Span span;
    if (!in.expect("#u.span<") || !in.read(span.low) || !in.keyword("to") || !in.read(span.high) ||
        !in.expect(">"))
      return failure();
    return span;
  }
};

enum class Side : std::uint8_t { left, right };
constexpr std::array<std::string_view, 2> enum_names(Side) { return {"left", "right"}; }

struct Box {
  static constexpr TypeSpec spec{.name = "u.box", .summary = "Holds one value."};
  Type inside;
  GRAFT_FIELDS(Box, inside);
};

struct Priced {
  static constexpr InterfaceSpec spec{"u.priced"};
  int (*price)(Operation);
  template <class T>
    requires requires(const T& op) { op.price(); }
  static constexpr Priced of() {
    return {[](Operation op) { return op.cast<T>()->price(); }};
  }
};

struct Const {
  static constexpr OpSpec spec{
      .name = "u.const", .traits = pure | constant_like, .summary = "A number."};
  std::int64_t value;
  Result<I64> result{};
  GRAFT_FIELDS(Const, value, result);
};

template <Name name, Traits traits, class Function>
struct Arithmetic {
  static constexpr OpSpecWith<Priced> spec{name, pure | same_types | traits};
  using Constant = Const;
  Operand<I64> lhs, rhs;
  Result<I64> result{};
  GRAFT_FIELDS(Arithmetic, lhs, rhs, result);

  std::int64_t evaluate(std::uint64_t a, std::uint64_t b) const { return Function{}(a, b); }
  int price() const { return 1; }
};
using Plus = Arithmetic<"u.plus", commutative, std::plus<>>;
using Minus = Arithmetic<"u.minus", Traits::none, std::minus<>>;

struct Pair {
  static constexpr OpSpec spec{"u.pair", pure};
  Operand<I64> a, b;
  Result<I64> first{}, second{};
  GRAFT_FIELDS(Pair, a, b, first, second);
};

struct Wrap {
  static constexpr OpSpec spec{"u.wrap", allocates};
  using Interfaces = Implements<Priced>;
  Operand<> value;
  Result<Box> box{};
  GRAFT_FIELDS(Wrap, value, box);

  FailureOr<Type> infer(InferContext& context) const {
    if (value.type().is<Box>()) return context.error("cannot box ", value.type());
    return context.type(Box{value.type()});
  }
  int price() const { return 5; }
};

struct Unwrap {
  static constexpr OpSpec spec{"u.unwrap", reads};
  Operand<Box> box;
  Result<> value{};
  GRAFT_FIELDS(Unwrap, box, value);

  Type infer(InferContext&) const { return box.typed().inside; }
  Value fold(Builder&) const {
    const Op<Wrap> wrap = box.defining_op<Wrap>();
    return wrap ? Value(wrap->value) : Value();
  }
};

struct Record {
  static constexpr OpSpec spec{"u.record", writes};
  Operands<> values{};
  OptionalOperand<I1> when{};
  Span span{};
  Side side = Side::left;
  String label{};
  Array<double> weights{};
  std::optional<bool> urgent{};
  Buffer payload{};
  GRAFT_FIELDS(Record, values, when, span, side, label, weights, urgent, payload);

  LogicalResult verify(InferContext& context) const {
    return span.low <= span.high ? success() : context.error("has an empty span");
  }
};

struct Scope {
  static constexpr OpSpec spec{"u.scope", effects_of_regions | single_block | no_terminator};
  RegionField body{};
  Results<> results{};
  GRAFT_FIELDS(Scope, body, results);
};

struct Jump {
  static constexpr OpSpec spec{"u.jump", pure | terminator};
  Successor to;
  Operands<> values{};
  GRAFT_FIELDS(Jump, to, values);
};

using UserDialect = Dialect<Box, Const, Plus, Minus, Pair, Wrap, Unwrap, Record, Scope, Jump>;

struct Fixture {
  Context context;
  Fixture() { context.load<UserDialect, func::Dialect, arith::Dialect>(); }
  Program read(std::string_view text) { return std::move(parse_program(context, text).value()); }
};

inline bool mentions(std::string_view text, std::string_view part) {
  return text.find(part) != text.npos;
}

template <class T>
int count_of(const Program& program) {
  int count = 0;
  program.walk<T>([&](Op<T>) { ++count; });
  return count;
}

}  // namespace v0_1
