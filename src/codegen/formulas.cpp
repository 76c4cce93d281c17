// Translates sizes and size expressions into formulas.
#include "codegen/formulas.hpp"

#include <graft/loop/print.hpp>

namespace graft::codegen {
using runtime::SizeId;

SizeId FormulaWriter::intern(const runtime::Formula& formula) {
  const auto [known, is_new] =
      known_.try_emplace({formula.op, formula.number, formula.lhs, formula.rhs}, formulas_.size());
  if (is_new) formulas_.push_back(formula);
  return known->second;
}

template <class Atom, class Write>
SizeId FormulaWriter::sum(const detail::Polynomial<Atom>& polynomial, const Write& write_atom) {
  std::optional<SizeId> total;
  for (const auto& [coefficient, factors] : polynomial.terms()) {
    std::optional<SizeId> product;
    if (coefficient != 1 || factors.empty()) product = constant(coefficient);
    for (const Atom atom : factors)
      product = product ? apply(Op::mul, *product, write_atom(atom)) : write_atom(atom);
    total = total ? apply(Op::add, *total, *product) : product;
  }
  return total ? *total : constant(0);
}

SizeId FormulaWriter::write(DimExpr dim) {
  if (const auto known = dims_.find(dim); known != dims_.end()) return known->second;
  const auto binary = [&](Op op) {
    const SizeId lhs = write(dim.lhs());
    return apply(op, lhs, write(dim.rhs()));
  };
  SizeId id = 0;
  switch (dim.kind()) {
    case DimKind::symbol:
      id = static_cast<SizeId>(formulas_.size());
      formulas_.push_back({.op = Op::symbol, .number = dim.bounds().low < 0 ? 1 : 0});
      break;
    case DimKind::floor_div: id = binary(Op::floor_div); break;
    case DimKind::floor_mod: id = binary(Op::floor_mod); break;
    case DimKind::min: id = binary(Op::min); break;
    case DimKind::max: id = binary(Op::max); break;
    case DimKind::broadcast: id = binary(Op::broadcast); break;
    case DimKind::overflow: throw Error("a size does not fit 64 bits");
    default: id = sum(dim.polynomial(), [this](DimExpr atom) { return write(atom); });
  }
  return dims_[dim] = id;
}

SizeId FormulaWriter::operator()(DimExpr dim) {
  const SizeId id = write(dim);
  if (formulas_[id].text.empty()) formulas_[id].text = to_string(dim);
  return id;
}

SizeId FormulaWriter::operator()(loop::Expr e, const loop::Func& func,
                                 std::span<const SizeId> sizes) {
  loop::detail::ExprMap<SizeId> ids;
  loop::detail::ExprSet seen;
  loop::detail::visit_once(e, seen, [&](loop::Expr part) {
    std::vector<SizeId> operands;
    for (const loop::Expr operand : part.operands()) operands.push_back(ids.at(operand));
    ids[part] = part.kind() == loop::Kind::variable
                    ? sizes[std::ranges::find(func.sizes, part) - func.sizes.begin()]
                    : write(part, operands);
  });
  return ids.at(e);
}

/// Writes one node of an expression. `x` holds the formulas of its operands. A bool is 0 or 1.
SizeId FormulaWriter::write(loop::Expr e, std::span<const SizeId> x) {
  if (const auto number = e.as_integer()) return constant(*number);
  if (e.kind() == loop::Kind::sum) {
    return sum(e.polynomial(), [&](loop::Expr atom) {
      return x[std::ranges::find(e.operands(), atom) - e.operands().begin()];
    });
  }
  const bool is_logic = e.type() == loop::bool_type;
  switch (e.op()) {
    case ScalarOp::div: return apply(Op::floor_div, x[0], x[1]);
    case ScalarOp::rem: return apply(Op::floor_mod, x[0], x[1]);
    case ScalarOp::min: return apply(Op::min, x[0], x[1]);
    case ScalarOp::max: return apply(Op::max, x[0], x[1]);
    case ScalarOp::lt: return apply(Op::less, x[0], x[1]);
    case ScalarOp::le: return negation(apply(Op::less, x[1], x[0]));
    case ScalarOp::eq: return apply(Op::equal, x[0], x[1]);
    case ScalarOp::ne: return negation(apply(Op::equal, x[0], x[1]));
    case ScalarOp::select: {
      const SizeId if_true = apply(Op::mul, x[0], x[1]);
      return apply(Op::add, if_true, apply(Op::mul, negation(x[0]), x[2]));
    }
    default: break;
  }
  if (is_logic && e.is(ScalarOp::bit_and)) return apply(Op::min, x[0], x[1]);
  if (is_logic && e.is(ScalarOp::bit_or)) return apply(Op::max, x[0], x[1]);
  if (is_logic && e.is(ScalarOp::bit_xor)) return negation(apply(Op::equal, x[0], x[1]));
  if (is_logic && e.is(ScalarOp::bit_not)) return negation(x[0]);
  throw Error("a launch cannot compute '" + std::string(name_of(e.op())) + "' of sizes");
}

runtime::Requirement FormulaWriter::requirement(const Constraint& constraint,
                                                const std::string& what) {
  const SizeId a = (*this)(constraint.lhs);
  const SizeId b = (*this)(constraint.rhs);
  runtime::Requirement result{apply(Op::equal, a, b), {what + ": ", constraint.verb(), ""}, {a, b}};
  if (constraint.relation != Relation::equal) {
    const SizeId otherwise = constraint.relation == Relation::at_most
                                 ? apply(Op::less, a, b)
                                 : apply(Op::equal, a, constant(1));
    result.holds = apply(Op::max, result.holds, otherwise);
  }
  for (const DimExpr symbol : constraint.inner_symbols()) {
    result.words.back() = result.sizes.size() == 2 ? " (" : ", ";
    result.sizes.push_back((*this)(symbol));
    result.words.emplace_back(")");
  }
  return result;
}

}  // namespace graft::codegen
