// Bril's types and instructions as ops. What they declare here is all that the stock passes know.
//
// Integers have 64 bits and wrap; floats are IEEE 754 doubles. A program that fails, as by dividing
// by zero or reading an undefined variable, may do anything once it is optimised.
#pragma once

#include <cmath>
#include <functional>
#include <graft/dialect/func.hpp>
#include <graft/ir.hpp>

namespace bril {

using namespace graft;

template <Name name>
struct Primitive {
  static constexpr TypeSpec spec{name};
  GRAFT_FIELDS(Primitive);
};
using Int = Primitive<"bril.int">;
using Bool = Primitive<"bril.bool">;
using Float = Primitive<"bril.float">;
using Char = Primitive<"bril.char">;

struct Ptr {
  static constexpr TypeSpec spec{"bril.ptr", "Points to an element of an allocation."};
  Type element;
  GRAFT_FIELDS(Ptr, element);
};

// Constants. If `verify` rejects a constant, the op that would produce it is not folded.

struct Const {
  static constexpr OpSpec spec{"bril.const", pure | constant_like, "An int, or a bool as 0 or 1."};
  /// Bril's interpreter reads every number as a double, which is exact up to this magnitude.
  static constexpr std::int64_t largest = std::int64_t{1} << 53;
  std::int64_t value;
  Result<> result{};
  GRAFT_FIELDS(Const, value, result);
  static constexpr Syntax syntax{"$value `:` type($result)"};

  static bool fits(std::int64_t number) { return -largest <= number && number <= largest; }
  LogicalResult verify(InferContext& context) const {
    return fits(value) ? success() : context.error("is too large to be read back exactly");
  }
};

struct FloatConst {
  static constexpr OpSpec spec{"bril.fconst", pure | constant_like, "A finite float."};
  double value;
  Result<Float> result{};
  GRAFT_FIELDS(FloatConst, value, result);
  static constexpr Syntax syntax{"$value"};

  LogicalResult verify(InferContext& context) const {
    return std::isfinite(value) ? success() : context.error("has no literal");
  }
};

struct Verbatim {
  static constexpr OpSpec spec{"bril.verbatim", pure | constant_like,
                               "A char or a huge number. It is kept as written, and never folded."};
  String value;
  Result<> result{};
  GRAFT_FIELDS(Verbatim, value, result);
  static constexpr Syntax syntax{"$value `:` type($result)"};
};

struct Undef {
  static constexpr OpSpec spec{"bril.undef", pure | constant_like | poison_like,
                               "The value of a variable that has not been assigned."};
  Result<> result{};
  GRAFT_FIELDS(Undef, result);
  static constexpr Syntax syntax{"`:` type($result)"};
};

// Control flow. Functions, calls and returns are those of the func dialect.

struct Jmp {
  static constexpr OpSpec spec{"bril.jmp", pure | terminator | branch_like, "Goes to a block."};
  using Jump = Jmp;
  Successor target;
  GRAFT_FIELDS(Jmp, target);
  static constexpr Syntax syntax{"$target"};
};

struct Br {
  static constexpr OpSpec spec{"bril.br", pure | terminator | branch_like,
                               "Goes to one of two blocks."};
  using Jump = Jmp;
  Operand<Bool> condition;
  Successor on_true, on_false;
  GRAFT_FIELDS(Br, condition, on_true, on_false);
  static constexpr Syntax syntax{"$condition `,` $on_true `,` $on_false"};

  /// The successor, if the condition is a constant.
  std::optional<std::size_t> taken() const {
    const std::optional<std::int64_t> known = integer_value(condition);
    if (!known) return std::nullopt;
    return *known != 0 ? 0 : 1;
  }
  /// Returns the constant that the condition must be if that successor is taken.
  Value implied(std::size_t successor, Builder& builder) const {
    return builder.create(Const{successor == 0, condition.type()});
  }
};

// Memory and output.

struct Variable {
  static constexpr OpSpec spec{"bril.variable", allocates,
                               "A slot for one variable, which mem2reg turns into SSA values."};
  Result<Ptr> slot{};
  GRAFT_FIELDS(Variable, slot);
  static constexpr Syntax syntax{"`:` type($slot)"};

  void effects(Effects& effects) const { effects.allocate(slot); }
  Type slot_type() const { return slot.typed().element; }
  Value initial_value(Builder& builder) const { return builder.create(Undef{slot_type()}); }
};

struct Load {
  static constexpr OpSpec spec{"bril.load", reads, "Reads one element."};
  Operand<Ptr> pointer;
  Result<> result{};
  GRAFT_FIELDS(Load, pointer, result);
  static constexpr Syntax syntax{"$pointer `:` type($pointer)"};

  FailureOr<Type> infer(InferContext&) const { return pointer.typed().element; }
  void effects(Effects& effects) const { effects.load(result, pointer); }
};

struct Store {
  static constexpr OpSpec spec{"bril.store", writes, "Writes one element."};
  Operand<Ptr> pointer;
  Operand<> value;
  GRAFT_FIELDS(Store, pointer, value);

  void effects(Effects& effects) const { effects.store(value, pointer); }
};

struct Alloc {
  static constexpr OpSpec spec{"bril.alloc", allocates, "New memory, which must be freed."};
  Operand<Int> size;
  Result<Ptr> pointer{};
  GRAFT_FIELDS(Alloc, size, pointer);

  void effects(Effects& effects) const { effects.allocate(pointer); }
};

struct Free {
  static constexpr OpSpec spec{"bril.free", writes, "Frees what `bril.alloc` gave."};
  Operand<Ptr> pointer;
  GRAFT_FIELDS(Free, pointer);

  void effects(Effects& effects) const { effects.free(pointer); }
};

struct PtrAdd {
  static constexpr OpSpec spec{"bril.ptradd", pure | speculatable,
                               "Moves a pointer by some elements, perhaps out of bounds."};
  using Constant = Const;
  Operand<Ptr> pointer;
  Operand<Int> offset;
  Result<Ptr> result{};
  GRAFT_FIELDS(PtrAdd, pointer, offset, result);

  FailureOr<Type> infer(InferContext&) const { return pointer.type(); }
  OffsetFrom offset_from() const { return {pointer, integer_value(offset)}; }
};

struct Print {
  static constexpr OpSpec spec{"bril.print", writes, "Prints a line, and touches no memory."};
  Operands<> values{};
  GRAFT_FIELDS(Print, values);

  void effects(Effects& effects) const { effects.write(Resource{"output"}); }
};

// Integers and bools. `evaluate` takes unsigned numbers where it must wrap.

/// An associative and commutative op, with its identity.
template <Name name, class T, class Function, std::int64_t neutral>
struct Monoid {
  static constexpr OpSpec spec{name, pure | speculatable | commutative};
  using Constant = Const;
  Operand<T> lhs, rhs;
  Result<T> result{};
  GRAFT_FIELDS(Monoid, lhs, rhs, result);

  std::int64_t evaluate(std::uint64_t a, std::uint64_t b) const { return Function{}(a, b); }
  bool is_associative() const { return true; }
  Value identity(Builder& builder) const { return builder.create(Const{neutral, result.type()}); }
};
using Add = Monoid<"bril.add", Int, std::plus<>, 0>;
using Mul = Monoid<"bril.mul", Int, std::multiplies<>, 1>;
using And = Monoid<"bril.and", Bool, std::bit_and<>, 1>;
using Or = Monoid<"bril.or", Bool, std::bit_or<>, 0>;

struct Sub {
  static constexpr OpSpec spec{"bril.sub", pure | speculatable};
  using Constant = Const;
  Operand<Int> lhs, rhs;
  Result<Int> result{};
  GRAFT_FIELDS(Sub, lhs, rhs, result);

  std::int64_t evaluate(std::uint64_t a, std::uint64_t b) const { return a - b; }
};

struct Div {
  static constexpr OpSpec spec{"bril.div", pure, "Rounds towards zero. Fails if `rhs` is 0."};
  using Constant = Const;
  Operand<Int> lhs, rhs;
  Result<Int> result{};
  GRAFT_FIELDS(Div, lhs, rhs, result);

  std::optional<std::int64_t> evaluate(std::int64_t a, std::int64_t b) const {
    if (b == 0) return std::nullopt;
    return a / b;  // No `Const` is large enough to overflow.
  }
  /// It may be hoisted past a test only if it cannot fail.
  bool is_speculatable() const { return integer_value(rhs).value_or(0) != 0; }
};

struct Not {
  static constexpr OpSpec spec{"bril.not", pure | speculatable};
  using Constant = Const;
  Operand<Bool> input;
  Result<Bool> result{};
  GRAFT_FIELDS(Not, input, result);

  std::int64_t evaluate(std::int64_t a) const { return a == 0; }
};

template <Name name, class Function, Traits traits = Traits::none>
struct Compare {
  static constexpr OpSpec spec{name, pure | speculatable | traits};
  using Constant = Const;
  Operand<Int> lhs, rhs;
  Result<Bool> result{};
  GRAFT_FIELDS(Compare, lhs, rhs, result);

  std::int64_t evaluate(std::int64_t a, std::int64_t b) const { return Function{}(a, b); }
  std::optional<Compared> compares() const {
    const Function holds;
    return Compared{.less = holds(0, 1), .equal = holds(0, 0), .greater = holds(1, 0)};
  }
};
using Eq = Compare<"bril.eq", std::equal_to<>, commutative>;
using Lt = Compare<"bril.lt", std::less<>>;
using Le = Compare<"bril.le", std::less_equal<>>;
using Gt = Compare<"bril.gt", std::greater<>>;
using Ge = Compare<"bril.ge", std::greater_equal<>>;

// Floats and chars.

template <Name name, class Function, Traits traits = Traits::none>
struct FloatArithmetic {
  static constexpr OpSpec spec{name, pure | speculatable | traits};
  using Constant = FloatConst;
  Operand<Float> lhs, rhs;
  Result<Float> result{};
  GRAFT_FIELDS(FloatArithmetic, lhs, rhs, result);

  double evaluate(double a, double b) const { return Function{}(a, b); }
};
using FAdd = FloatArithmetic<"bril.fadd", std::plus<>, commutative>;
using FSub = FloatArithmetic<"bril.fsub", std::minus<>>;
using FMul = FloatArithmetic<"bril.fmul", std::multiplies<>, commutative>;
using FDiv = FloatArithmetic<"bril.fdiv", std::divides<>>;

template <Name name, class Function>
struct FloatCompare {
  static constexpr OpSpec spec{name, pure | speculatable};
  Operand<Float> lhs, rhs;
  Result<Bool> result{};
  GRAFT_FIELDS(FloatCompare, lhs, rhs, result);

  // This is `fold`, not `evaluate`, since the operands and the result use different constant ops.
  Value fold(Builder& builder) const {
    const std::optional<double> a = constant_value<FloatConst>(lhs);
    const std::optional<double> b = constant_value<FloatConst>(rhs);
    if (!a || !b) return {};
    return builder.create(Const{Function{}(*a, *b), result.type()});
  }
};
using FEq = FloatCompare<"bril.feq", std::equal_to<>>;
using FLt = FloatCompare<"bril.flt", std::less<>>;
using FLe = FloatCompare<"bril.fle", std::less_equal<>>;
using FGt = FloatCompare<"bril.fgt", std::greater<>>;
using FGe = FloatCompare<"bril.fge", std::greater_equal<>>;

template <Name name>
struct CharCompare {
  static constexpr OpSpec spec{name, pure | speculatable};
  Operand<Char> lhs, rhs;
  Result<Bool> result{};
  GRAFT_FIELDS(CharCompare, lhs, rhs, result);
};
using CEq = CharCompare<"bril.ceq">;
using CLt = CharCompare<"bril.clt">;
using CLe = CharCompare<"bril.cle">;
using CGt = CharCompare<"bril.cgt">;
using CGe = CharCompare<"bril.cge">;

template <Name name, class From, class To, Traits traits = speculatable>
struct Cast {
  static constexpr OpSpec spec{name, pure | traits};
  Operand<From> input;
  Result<To> result{};
  GRAFT_FIELDS(Cast, input, result);
};
using CharToInt = Cast<"bril.char2int", Char, Int>;
using IntToChar = Cast<"bril.int2char", Int, Char, Traits::none>;  // Not every int is a char.
using FloatToBits = Cast<"bril.float2bits", Float, Int>;
using BitsToFloat = Cast<"bril.bits2float", Int, Float>;

/// The ops whose operand and result types are all fixed by their declarations.
using Computations =
    Dialect<Add, Sub, Mul, Div, And, Or, Not, Eq, Lt, Le, Gt, Ge, FAdd, FSub, FMul, FDiv, FEq, FLt,
            FLe, FGt, FGe, CEq, CLt, CLe, CGt, CGe, CharToInt, IntToChar, FloatToBits, BitsToFloat>;

/// Strips the dialect from the name of an op or a type, which leaves its name in Bril.
constexpr std::string_view bril_name(std::string_view name) {
  return name.substr(name.find('.') + 1);
}

/// Returns the type in Bril's syntax.
inline std::string spelling(Type type) {
  if (const Ptr* pointer = type.as<Ptr>()) return "ptr<" + spelling(pointer->element) + ">";
  return std::string(bril_name((TextWriter() << type).view()));
}

}  // namespace bril
