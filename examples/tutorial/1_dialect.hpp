// Step 1: the types and ops of calc, a language of 64-bit integers that wrap.
#pragma once

#include <graft/ir.hpp>

namespace calc {

using namespace graft;

struct NumberType {
  static constexpr TypeSpec spec{"calc.number", "A 64-bit integer."};
  GRAFT_FIELDS(NumberType);

  NumberFormat number_format() const { return NumberFormat::signed_integer(64); }
};

struct TruthType {
  static constexpr TypeSpec spec{"calc.truth", "The outcome of a comparison."};
  GRAFT_FIELDS(TruthType);

  NumberFormat number_format() const { return NumberFormat::unsigned_integer(1); }
};

struct Number {
  static constexpr OpSpec spec{"calc.number", pure | constant_like, "A literal."};
  std::int64_t value;
  Result<NumberType> result{};
  GRAFT_FIELDS(Number, value, result);
};

template <Name name, Traits traits, class Function>
struct Arithmetic {
  static constexpr OpSpec spec{name, pure | traits};
  using Constant = Number;
  Operand<NumberType> lhs, rhs;
  Result<NumberType> result{};
  GRAFT_FIELDS(Arithmetic, lhs, rhs, result);

  Numeric meaning(Numeric a, Numeric b) const { return Function{}(a, b); }
};
using Add = Arithmetic<"calc.add", commutative, std::plus<>>;
using Sub = Arithmetic<"calc.sub", Traits::none, std::minus<>>;
using Mul = Arithmetic<"calc.mul", commutative, std::multiplies<>>;
using And = Arithmetic<"calc.and", commutative, std::bit_and<>>;

struct Less {
  static constexpr OpSpec spec{"calc.less", pure, "Compares signed numbers."};
  Operand<NumberType> lhs, rhs;
  Result<TruthType> result{};
  GRAFT_FIELDS(Less, lhs, rhs, result);
};

struct If {
  static constexpr OpSpec spec{"calc.if", pure, "One of two values."};
  Operand<TruthType> condition;
  Operand<> then, otherwise;
  Result<> result{};
  GRAFT_FIELDS(If, condition, then, otherwise, result);

  FailureOr<Type> infer(InferContext& context) const {
    if (then.type() == otherwise.type()) return then.type();
    return context.error("chooses between ", then.type(), " and ", otherwise.type());
  }
  Numeric meaning(Numeric test, Numeric a, Numeric b) const { return choose(test, a, b); }
};

using Dialect = graft::Dialect<Number, Add, Sub, Mul, And, Less, If>;

}  // namespace calc
