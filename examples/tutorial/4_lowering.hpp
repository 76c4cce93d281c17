// Step 4: conversion to `arith`, which also converts the types of values and of functions.
#pragma once

#include <graft/dialect/arith.hpp>
#include <graft/dialect/func_conversion.hpp>
#include <graft/pass/pass.hpp>
#include <graft/rewrite/conversion.hpp>

#include "1_dialect.hpp"

namespace calc {

using namespace graft::variables;

struct LowerNumber : OpRewritePattern<Number> {
  LogicalResult match_and_rewrite(Op<Number> op, PatternRewriter& rewriter) const {
    const Type type = rewriter.converted(op->result.type());
    return rewriter.replace(op, arith::Constant::of(type, op->value));
  }
};

// clang-format off
inline constexpr auto to_arith = patterns(
    LowerNumber{},
    rule("lower-add",  op<Add>(x, y),   op<arith::AddI>(x, y)),
    rule("lower-sub",  op<Sub>(x, y),   op<arith::SubI>(x, y)),
    rule("lower-mul",  op<Mul>(x, y),   op<arith::MulI>(x, y)),
    rule("lower-and",  op<And>(x, y),   op<arith::AndI>(x, y)),
    rule("lower-less", op<Less>(x, y),  op<arith::CmpI>(arith::Predicate::slt, x, y)),
    rule("lower-if",   op<If>(z, x, y), op<arith::Select>(z, x, y)));
// clang-format on

class Lower : public Pass {
 public:
  Lower() : Pass("lower") {
    patterns_.add(to_arith).add(func::type_conversion);
    target_.legal("arith").legal("func");
    types_.add([](Type type) {
      if (type.is<NumberType>()) return I64::get(type.context());
      return type.is<TruthType>() ? I1::get(type.context()) : Type();
    });
  }

  LogicalResult run(Operation op, PassState& state) const override {
    return apply_full_conversion(op, target_, patterns_, types_, state.rewrite_options());
  }

 private:
  PatternSet patterns_;
  ConversionTarget target_;
  TypeConverter types_;
};

}  // namespace calc
