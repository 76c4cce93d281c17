// Translates symbolic sizes, and loop IR expressions over sizes, into the formulas that a module
// evaluates at run time.
#pragma once

#include <graft/loop/func.hpp>
#include <graft/shape/constraint.hpp>
#include <map>

#include "module/module_data.hpp"

namespace graft::codegen {

/// Appends formulas to a module's table. Equal formulas are stored once.
class FormulaWriter {
 public:
  using SizeId = runtime::SizeId;

  explicit FormulaWriter(std::vector<runtime::Formula>& formulas) : formulas_(formulas) {}

  SizeId operator()(DimExpr dim);
  /// Returns the formula of `e`, given the formulas `sizes` of the size parameters of `func`.
  SizeId operator()(loop::Expr e, const loop::Func& func, std::span<const SizeId> sizes);
  /// Returns the run-time check of `constraint`. Its error message starts with `what`.
  runtime::Requirement requirement(const Constraint& constraint, const std::string& what);

 private:
  using Op = runtime::Formula::Op;

  SizeId constant(std::int64_t number) { return intern({.op = Op::constant, .number = number}); }
  SizeId apply(Op op, SizeId a, SizeId b) { return intern({.op = op, .lhs = a, .rhs = b}); }
  SizeId negation(SizeId truth) { return apply(Op::equal, truth, constant(0)); }
  SizeId intern(const runtime::Formula& formula);
  template <class Atom, class Write>
  SizeId sum(const detail::Polynomial<Atom>& polynomial, const Write& write_atom);
  SizeId write(DimExpr dim);
  SizeId write(loop::Expr e, std::span<const SizeId> x);

  std::vector<runtime::Formula>& formulas_;
  std::map<std::tuple<Op, std::int64_t, SizeId, SizeId>, SizeId> known_;
  std::unordered_map<DimExpr, SizeId> dims_;
};

}  // namespace graft::codegen
