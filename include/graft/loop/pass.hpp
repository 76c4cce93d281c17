// Adapts the scope passes of pass/scope.hpp to the loop IR.
#pragma once

#include <graft/loop/func.hpp>
#include <graft/loop/named_pass.hpp>
#include <graft/pass/scope.hpp>

namespace graft::loop {

/// The ScopeTraits of the loop IR.
struct IR {
  using Func = loop::Func;
  using Block = loop::Block;
  using Stmt = loop::Stmt;
  using Expr = loop::Expr;

  static std::span<Block> blocks(Func& func) { return {&func.body, 1}; }
  static Block& statements(Block& block) { return block; }
  static auto blocks(Stmt& stmt) { return detail::blocks_of(stmt); }

  /// A pass sees each distinct expression once, however often it is used. It replaces one by
  /// assigning an equal one of the same type.
  template <class Visit>
  static bool rewrite_expressions(Block& block, Visit& visit) {
    bool going = true;
    detail::ExprMap<Expr> memo;
    const auto remake = [&](Expr node, Exprs operands) {
      Expr result = detail::with_operands(node, std::move(operands));
      going = going && visit(result);
      return result;
    };
    detail::for_each_stmt(block, [&](Stmt& stmt) {
      for (Expr* root : detail::expressions_of(stmt))
        *root = detail::transform(*root, memo, remake);
    });
    return going;
  }
  template <class Visit>
  static bool rewrite_expressions(Func& func, Visit& visit) {
    return rewrite_expressions(func.body, visit);
  }
};

/// As in pass/scope.hpp, with this IR filled in.
using FuncPass = graft::FuncPass<IR>;
using BlockPass = graft::BlockPass<IR>;
using StmtPass = graft::StmtPass<IR>;
using ExprPass = graft::ExprPass<IR>;
using FuncPassManager = graft::FuncPassManager<IR>;
using BlockPassManager = graft::BlockPassManager<IR>;
using StmtPassManager = graft::StmtPassManager<IR>;
using ExprPassManager = graft::ExprPassManager<IR>;

/// Wraps `pass` as a NamedPass. It may be a subclass of one of the four kinds of pass, a manager,
/// or a static step or pipeline.
template <class Pass>
NamedPass named_pass(std::string name, Pass pass) {
  const auto held = std::make_shared<Pass>(std::move(pass));
  return {std::move(name), [held](Func& func) -> LogicalResult {
            if constexpr (std::derived_from<Pass, BlockPass>) {
              return each_block([&](Block& b) { return held->run(b); }).template run<IR>(func);
            } else if constexpr (std::derived_from<Pass, StmtPass>) {
              return each_stmt([&](Stmt& s) { return held->run(s); }).template run<IR>(func);
            } else if constexpr (std::derived_from<Pass, ExprPass>) {
              return each_expr([&](Expr& e) { return held->run(e); }).template run<IR>(func);
            } else if constexpr (requires { held->run(func); }) {
              return held->run(func);
            } else {
              return held->template run<IR>(func);
            }
          }};
}

}  // namespace graft::loop
