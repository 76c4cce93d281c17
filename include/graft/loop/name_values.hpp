// Flattens expression DAGs into Let statements that an emitter can print one by one. This also
// shares common subexpressions and hoists loop-invariant ones.
//
//   for i < 4 {                        for i < 4 {
//     for j < 8 {                        let v0 = s[i]
//       y[j] = mul(x[j], s[i])    =>     for j < 8 {
//     }                                    let v1 = x[j]
//   }                                      y[j] = mul(v1, v0)
//                                        }
//                                      }
#pragma once

#include <graft/loop/func.hpp>

namespace graft::loop::detail {

class ValueNamer {
 public:
  explicit ValueNamer(const Func& func) {
    ExprSet seen;
    for_each_stmt(func.body, [&](const Stmt& stmt) {
      for (const Expr* root : expressions_of(stmt)) {
        ++uses_[*root];
        visit_once(*root, seen, [&](Expr e) {
          for (const Expr operand : e.operands()) ++uses_[operand];
        });
      }
    });
  }

  /// Names the values in `block`. `loop` says that it is the body of a serial loop, and `certain`
  /// that it runs at least once whenever the enclosing block does.
  void run(Block& block, bool loop, bool certain) {
    const std::size_t level = scopes_.size();
    const auto limit = [&](bool may_leave, std::size_t Scope::* outer) {
      return level > 1 && may_leave ? scopes_.back().*outer : level;
    };
    scopes_.push_back(
        {limit(loop, &Scope::outermost), limit(loop && certain, &Scope::outermost_for_loads)});
    for (Stmt& stmt : block) {
      // The extent of a top-level loop stays in sizes, for the launch to evaluate.
      if (level > 0 || stmt.as<For>() == nullptr) {
        const Let* own = stmt.as<Let>();
        for (Expr* root : expressions_of(stmt)) {
          *root = name_within(*root, own != nullptr && own->variable.role() == Role::value
                                         ? own->variable
                                         : Expr());
        }
      }
      for (const Expr e : std::exchange(this_statement_, {})) named_.erase(e);
      if (const Let* let = stmt.as<Let>()) facts_[let->variable] = {level, 0};
      if (For* inner = stmt.as<For>()) {
        facts_[inner->axis] = {level + 1, 0};
        run(inner->body, !inner->parallel, range_of(inner->extent).low > 0);
      } else {
        for (Block* inner_block : blocks_of(stmt)) run(*inner_block, false, false);
      }
      scopes_[level].statements.push_back(std::move(stmt));
    }
    block = std::move(scopes_[level].statements);
    for (const Expr e : scopes_[level].named) named_.erase(e);
    scopes_.pop_back();
  }

 private:
  struct Scope {
    std::size_t outermost, outermost_for_loads;  // The outermost levels that values may move to.
    Block statements{};
    std::vector<Expr> named{};
  };
  struct Facts {
    std::size_t level = 0;  // The scope that it belongs in, set by its innermost variable.
    int depth = 0;          // How deeply the expression nests when it is printed.
  };
  /// An expression that nests deeper than this is bound to a variable.
  static constexpr int deepest_spelling = 3;

  /// Returns `root` with its subexpressions bound to variables. `own_name` is the variable to which
  /// the statement itself binds `root`, if any.
  Expr name_within(Expr root, Expr own_name) {
    Expr unnamed;
    const Expr named = transform(root, named_, [&](Expr e, Exprs operands) {
      if (operands.empty()) return e;
      const std::size_t here = scopes_.size() - 1;
      const bool touches_memory = e.kind() == Kind::load || e.kind() == Kind::checked;
      Facts facts{touches_memory ? scopes_[here].outermost_for_loads : scopes_[here].outermost};
      for (const Expr operand : operands)
        facts.level = std::max(facts.level, facts_[operand].level);
      if (e.reads_state()) facts.level = here;
      // Hoist loop-invariant operands. A sum's atoms are hoisted, but not the sum.
      for (Expr& operand : operands) {
        if (facts_[operand].level < facts.level && facts_[operand].depth > 0 &&
            operand.kind() != Kind::sum)
          operand = bind(operand);
        facts.depth = std::max(facts.depth, facts_[operand].depth + 1);
      }
      Expr result = with_operands(e, std::move(operands));
      (e.reads_state() ? this_statement_ : scopes_[facts.level].named).push_back(e);
      if (result.operands().empty()) return result;
      facts_[result] = facts;
      if (e == root && own_name && facts.level == here && e.kind() != Kind::sum) {
        unnamed = result;
        return own_name;
      }
      const bool shared = uses_[e] > 1 && e.kind() != Kind::sum;
      return touches_memory || shared || facts.depth > deepest_spelling ? bind(result) : result;
    });
    return unnamed ? unnamed : named;
  }

  Expr bind(Expr value) {
    const std::size_t level = facts_[value].level;
    const Expr variable = let(scopes_[level].statements, value, value.type().is_index ? "at" : "v");
    facts_[variable] = {level, 0};
    return variable;
  }

  std::vector<Scope> scopes_;
  ExprMap<int> uses_;
  ExprMap<Expr> named_;
  ExprMap<Facts> facts_;
  std::vector<Expr> this_statement_;
};

/// A FuncPass, the last to run. Binds each load, and each expression that is shared or deep, with a
/// Let in the outermost loop where it can stand. Nothing is hoisted out of an if or a top-level
/// statement, and no load out of a loop that may be empty. An expression that reads state is shared
/// only within one statement, so a schedule binds such a read with `let` before using it widely.
inline void name_values(Func& func) { ValueNamer(func).run(func.body, false, false); }

}  // namespace graft::loop::detail
