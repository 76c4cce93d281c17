// Small loop passes that every target runs: two that legalise types, and three that remove
// redundant statements.
//
//   add(a, b), in f16       =>   cast<f16>(add(cast<f32>(a), cast<f32>(b)))
//   if a { if b { ... } }   =>   if and(a, b) { ... }
#pragma once

#include <graft/loop/func.hpp>

namespace graft::loop::detail {

/// An ExprPass. Leaves f16 and bf16 only in loads, stores, selects and casts: each operation is
/// done in f32 and rounded, and a reduction is rounded once, at its end.
inline void widen_halves(Expr& e) {
  const bool computes =
      e.kind() == Kind::reduce ||
      (e.kind() == Kind::apply && e.op() != ScalarOp::cast && e.op() != ScalarOp::select);
  if (!computes || !is_half(e[0].type().element)) return;
  Exprs wide;
  for (const Expr operand : e.operands()) wide.push_back(cast(operand, {ElementType::f32}));
  e = cast(e.kind() == Kind::reduce ? reduce(e.reduce_kind(), wide[0]) : apply(e.op(), wide),
           e.type());
}

/// An ExprPass. Replaces arithmetic and comparisons on bools by logical operations.
inline void lower_bool_arithmetic(Expr& e) {
  if (e.kind() == Kind::reduce && e.type() == bool_type) {
    const Expr total = reduce(e.reduce_kind(), cast(e[0], {ElementType::i32}));
    e = less(constant(e.pool(), total.type(), 0), total);  // The max of nothing is negative.
  }
  if (e.kind() != Kind::apply || e[0].type().scalar() != bool_type) return;
  switch (e.op()) {
    case ScalarOp::add:
    case ScalarOp::max: e = apply(ScalarOp::bit_or, {e[0], e[1]}); break;
    case ScalarOp::mul:
    case ScalarOp::min: e = apply(ScalarOp::bit_and, {e[0], e[1]}); break;
    case ScalarOp::sub:
    case ScalarOp::ne: e = apply(ScalarOp::bit_xor, {e[0], e[1]}); break;
    case ScalarOp::eq: e = negated(apply(ScalarOp::bit_xor, {e[0], e[1]})); break;
    case ScalarOp::lt: e = apply(ScalarOp::bit_and, {negated(e[0]), e[1]}); break;
    case ScalarOp::le: e = apply(ScalarOp::bit_or, {negated(e[0]), e[1]}); break;
    default: break;
  }
}

/// A StmtPass. Rewrites `if (a) { if (b) x }` as `if (a and b) x`, unless either has an else.
inline void fold_nested_ifs(Stmt& stmt) {
  If* outer = stmt.as<If>();
  if (outer == nullptr || !outer->otherwise.empty() || outer->then.size() != 1) return;
  If* inner = outer->then[0].as<If>();
  if (inner == nullptr || !inner->otherwise.empty()) return;
  // Both sides of an `and` are evaluated, and the outer condition may be what makes a load safe.
  bool touches_memory = false;
  ExprSet seen;
  visit_once(inner->condition, seen, [&](Expr e) {
    touches_memory |= e.kind() == Kind::load || e.kind() == Kind::checked;
  });
  if (touches_memory) return;
  outer->condition = both(outer->condition, inner->condition);
  outer->then = Block(std::move(inner->then));
}

/// A BlockPass. Removes empty loops, empty ifs and stores whose guard is false, and inlines the
/// taken branch of an if whose condition is constant.
inline void drop_dead_statements(Block& block) {
  Block kept;
  for (Stmt& stmt : block) {
    if (If* branch = stmt.as<If>()) {
      if (const auto known = branch->condition.as_integer()) {
        std::ranges::move(*known != 0 ? branch->then : branch->otherwise, std::back_inserter(kept));
        continue;
      }
      if (branch->then.empty() && branch->otherwise.empty()) continue;
    }
    if (const For* loop = stmt.as<For>();
        loop && (loop->body.empty() || range_of(loop->extent).high <= 0))
      continue;
    if (const Store* s = stmt.as<Store>(); s && s->guard.as_integer() == 0) continue;
    kept.push_back(std::move(stmt));
  }
  block = std::move(kept);
}

/// A FuncPass. Removes the temporaries and locals that nothing reads, with the stores to them.
inline void drop_unread_buffers(Func& func) {
  ExprSet read;
  for_each_stmt(func.body, [&](Stmt& stmt) {
    for (const Expr* root : expressions_of(stmt)) visit_once(*root, read, [](Expr) {});
  });
  const auto is_unread = [&](Expr buffer) {
    return (buffer.role() == Role::temporary || is_local(buffer.role())) && !read.contains(buffer);
  };
  const auto is_dead = [&](const Store& s) { return is_unread(s.buffer); };
  for_each_stmt(func.body, [&](Stmt& stmt) {
    if (Space* space = stmt.as<Space>()) std::erase_if(space->stores, is_dead);
    if (Store* s = stmt.as<Store>(); s && is_dead(*s)) s->guard = truth(*func.pool, false);
  });
  std::erase_if(func.buffers, is_unread);
  std::erase_if(func.locals, is_unread);
}

}  // namespace graft::loop::detail
