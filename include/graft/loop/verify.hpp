// Checks a loop function's scopes, types and nesting. It does not prove that indices stay in their
// buffers.
#pragma once

#include <graft/loop/print.hpp>

namespace graft::loop {
namespace detail {

/// Whether `e` is pure index arithmetic, which a launch can evaluate given its variables' values.
inline bool is_arithmetic(Expr e) {
  bool holds = true;
  ExprSet seen;
  visit_once(e, seen, [&](Expr part) {
    const bool computes = graft::detail::is_any_of(part.kind(), Kind::constant, Kind::variable,
                                                   Kind::sum, Kind::apply);
    holds = holds && computes && !part.is(ScalarOp::cast) &&
            (part.type() == index_type || part.type() == bool_type);
  });
  return holds;
}

class Verifier {
 public:
  explicit Verifier(const Func& func) : func_(func) {}

  std::optional<std::string> run() {
    for (const Expr size : func_.sizes) declare(size, size && size.role() == Role::size);
    for (const Expr buffer : func_.buffers) declare(buffer, buffer && is_argument(buffer.role()));
    for (const Expr buffer : func_.locals) declare(buffer, buffer && is_local(buffer.role()));
    for (const auto* list : {&func_.buffers, &func_.locals}) {
      for (const Expr buffer : *list) {
        if (!fault_) check_in_sizes(buffer.extent(), "the extent of a buffer");
      }
    }
    check(func_.body, Place::top);
    return fault_;
  }

 private:
  /// Where a block is nested: at the top level, directly in a top-level parallel loop, or deeper.
  enum class Place : std::uint8_t { top, in_tasks, deeper };

  void fail(const std::string& message) {
    if (!fault_) fault_ = message;
  }
  /// Names `e` for a message by its root alone, since printing a DAG would repeat its shared parts.
  static std::string brief(Expr e) {
    if (e.operands().empty()) return '\'' + to_string(e) + '\'';
    const std::string_view head =
        e.kind() == Kind::apply ? name_of(e.op()) : kind_names[static_cast<std::size_t>(e.kind())];
    return '\'' + std::string(head) + "(...)'";
  }

  void declare(Expr variable, bool has_right_role) {
    if (!has_right_role || variable.kind() != Kind::variable)
      return fail("declares a variable of the wrong role");
    if (!in_scope_.insert(variable).second) return fail("declares " + brief(variable) + " twice");
    declared_.push_back(variable);
  }
  void leave_to(std::size_t count) {
    for (; declared_.size() > count; declared_.pop_back()) in_scope_.erase(declared_.back());
  }
  void require_in_scope(Expr variable) {
    if (!in_scope_.contains(variable)) fail("uses " + brief(variable) + " where it is not defined");
  }

  void check_access(Expr buffer, Expr index, Expr guard, Type value) {
    if (buffer.kind() != Kind::variable || !is_buffer(buffer.role()))
      return fail("indexes " + brief(buffer) + ", which is no buffer");
    require_in_scope(buffer);
    const auto fits = [&](Expr e) { return e.type().lanes == 1 || e.type().lanes == value.lanes; };
    if (!index.type().is_index || !fits(index))
      fail("indexes " + brief(buffer) + " with " + to_string(index.type()));
    if (guard.type().scalar() != bool_type || !fits(guard))
      fail("guards an access to " + brief(buffer) + " with " + to_string(guard.type()));
    if (value.scalar() != buffer.type())
      fail("moves " + to_string(value) + " to or from " + brief(buffer) + ", which holds " +
           to_string(buffer.type()));
  }

  void check_node(Expr e, bool in_space) {
    if (&e.pool() != func_.pool.get()) return fail("has an expression of another function");
    if (e.kind() == Kind::variable && e.variables().empty()) require_in_scope(e);
    if (e.kind() == Kind::load) check_access(e[0], e[1], e[2], e.type());
    if (e.kind() == Kind::element || (e.kind() == Kind::reduce && !in_space))
      fail("has " + brief(e) + " outside a space");
    if (e.kind() != Kind::apply) return;
    if (std::ssize(e.operands()) != arity(e.op()))
      return fail("gives " + brief(e) + " the wrong number of operands");
    const bool selects = e.is(ScalarOp::select);
    if (selects && e[0].type().scalar() != bool_type)
      fail("selects on " + to_string(e[0].type()) + ", not on a bool");
    const Type first = e[selects ? 1 : 0].type(), last = e.operands().back().type();
    if (first != last)
      fail("applies " + brief(e) + " to " + to_string(first) + " and " + to_string(last));
  }

  /// Checks `e`. Returns whether there is no fault so far, and so whether `e` is safe to inspect.
  bool check(Expr e, bool in_space = false) {
    if (!e) fail("has a null expression");
    if (fault_) return false;
    for (const Expr variable : e.variables()) require_in_scope(variable);
    visit_once(e, in_space ? checked_in_spaces_ : checked_,
               [&](Expr part) { check_node(part, in_space); });
    return !fault_;
  }
  void check_in_sizes(Expr e, const std::string& what) {
    if (check(e) && (e.type() != index_type || !e.variables().empty() || !is_arithmetic(e)))
      fail("has " + what + " that is not made of sizes");
  }

  void check_store(const Store& s, bool in_space) {
    for (const Expr e : {s.buffer, s.index, s.value, s.guard}) {
      if (!check(e, in_space)) return;
    }
    check_access(s.buffer, s.index, s.guard, s.value.type());
    if (s.buffer.role() == Role::input) fail("writes to the input " + brief(s.buffer));
  }
  void check_assignment(Expr variable, Expr value) {
    if (variable.type() != value.type()) {
      fail("gives " + to_string(value.type()) + " to " + brief(variable) + ", which holds " +
           to_string(variable.type()));
    }
  }

  void check(const Let& s, Place /*place*/) {
    if (!check(s.value)) return;
    declare(s.variable,
            s.variable && (s.variable.role() == Role::value || s.variable.role() == Role::state));
    if (!fault_) check_assignment(s.variable, s.value);
  }
  void check(const Assign& s, Place /*place*/) {
    if (!check(s.state) || !check(s.value)) return;
    if (s.state.kind() != Kind::variable || s.state.role() != Role::state)
      fail("assigns to " + brief(s.state) + ", which is no state");
    check_assignment(s.state, s.value);
  }
  void check(const Store& s, Place /*place*/) { check_store(s, false); }
  void check(const Call& s, Place /*place*/) {
    for (const Expr argument : s.arguments) check(argument);
  }
  void check(const If& s, Place /*place*/) {
    if (check(s.condition) && s.condition.type() != bool_type)
      fail("branches on " + to_string(s.condition.type()) + ", not on a bool");
    check(s.then, Place::deeper);
    check(s.otherwise, Place::deeper);
  }
  void check(const For& s, Place place) {
    if (s.parallel && place == Place::deeper) fail("has a parallel loop inside other statements");
    if (s.parallel) check_in_sizes(s.extent, "a parallel loop's extent");
    if (check(s.extent) && s.extent.type() != index_type)
      fail("has a loop whose extent is " + to_string(s.extent.type()));
    const std::size_t outer = declared_.size();
    declare(s.axis, s.axis && s.axis.role() == Role::axis);
    check(s.body, s.parallel && place == Place::top ? Place::in_tasks : Place::deeper);
    leave_to(outer);
  }
  void check(const Space& s, Place place) {
    if (place == Place::deeper) fail("has a space inside other statements");
    const std::size_t outer = declared_.size();
    for (const Exprs* axes : {&s.parallel, &s.reduced}) {
      for (const Expr axis : *axes) {
        declare(axis, axis && axis.role() == Role::axis);
        if (!fault_) check(axis.extent());
      }
    }
    for (const Store& each : s.stores) check_store(each, true);
    leave_to(outer);
  }

  void check(const Block& block, Place place) {
    const std::size_t outer = declared_.size();
    for (const Stmt& stmt : block) {
      if (!fault_) std::visit([&](const auto& s) { this->check(s, place); }, stmt);
    }
    leave_to(outer);
  }

  const Func& func_;
  ExprSet in_scope_, checked_, checked_in_spaces_;
  std::vector<Expr> declared_;
  std::optional<std::string> fault_;
};

}  // namespace detail

/// Verifies `func`, and returns its first fault if it has one. The text is to follow the function's
/// name.
inline std::optional<std::string> find_fault(const Func& func) {
  return detail::Verifier(func).run();
}

}  // namespace graft::loop
