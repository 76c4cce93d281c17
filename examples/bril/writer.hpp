// Prints ops as Bril's text. Most ops are one instruction of the same name.
#pragma once

#include <charconv>

#include "layout.hpp"
#include "leave_ssa.hpp"

namespace bril {

/// Returns the shortest text that reads back as the same double. It always has a point or an
/// exponent, since `-0` would read as +0.0.
inline std::string float_literal(double value) {
  char buffer[32];
  const std::string text(buffer, std::to_chars(buffer, std::end(buffer), value).ptr);
  return text.find_first_of(".e") == text.npos ? text + ".0" : text;
}

/// Returns the literal for a constant that is not a pointer. Any value will do for an `Undef`.
inline std::string literal(Value constant) {
  if (const auto text = constant_value<Verbatim>(constant)) return std::string(text->view());
  const std::int64_t integer = constant_value<Const>(constant).value_or(0);
  const Type type = constant.type();
  if (type.is<Int>()) return std::to_string(integer);
  if (type.is<Bool>()) return integer != 0 ? "true" : "false";
  if (type.is<Char>()) return "'?'";
  return float_literal(constant_value<FloatConst>(constant).value_or(0));
}

class FunctionWriter {
 public:
  explicit FunctionWriter(Op<func::Func> function)
      : function_(function),
        dominators_(function->body),
        cfg_(dominators_.cfg()),
        loops_(dominators_),
        coalescing_(cfg_, loops_),
        blocks_(cfg_.size()) {}

  std::string write() {
    const std::string head = header();
    for (const Block block : cfg_.blocks()) {
      TextBlock text{.depth = loops_.depth(loops_.loop_of(block))};
      for (const Operation op : block.ops()) write_op(op, text);
      text.is_branch_target = blocks_[cfg_.id(block)].is_branch_target;
      blocks_[cfg_.id(block)] = std::move(text);
    }
    return head + " {\n" + Layout(std::move(blocks_)).text() + "}\n";
  }

 private:
  std::string name(Value value) {
    std::size_t& number = numbers_[coalescing_.variable(value)];
    if (number == 0) number = numbers_.size();
    return "v" + std::to_string(number);
  }
  std::string declaration(Value value) { return name(value) + ": " + spelling(value.type()); }

  std::string header() {
    std::string text = "@" + std::string(function_->sym_name.view());
    const ValueRange parameters = function_->body.front().arguments();
    for (const Value parameter : parameters)
      text += (parameter.index() == 0 ? "(" : ", ") + declaration(parameter);
    if (!parameters.empty()) text += ")";
    for (const Type result : function_->signature().results) text += ": " + spelling(result);
    return text;
  }

  void write_op(Operation op, TextBlock& out) {
    if (op.is<Jmp>()) return write_edge(op.edge(0), out);
    if (op.has(constant_like)) {
      if (!is_rematerialized(op.result())) write_constant(op.result(), op.result(), out);
      return;
    }
    std::string line = op.num_results() == 1 ? declaration(op.result()) + " = " : "";
    line += op.is<func::Return>() ? "ret" : bril_name(op.name());
    if (const Op<func::Call> call = op.as<func::Call>())
      line += " @" + std::string(call->callee.name.view());
    for (const Value operand : op.own_operands()) line += " " + name(operand);
    for (std::size_t i = 0; i < op.num_successors(); ++i) line += " " + split(op.edge(i));
    out.lines.push_back(line);
  }

  // Even an undefined value must be assigned, since it may be copied or used speculatively. There
  // is no literal for a pointer, so it gets one that has been freed.
  void write_constant(Value to, Value constant, TextBlock& out) {
    if (!to.type().is<Ptr>())
      return out.lines.push_back(declaration(to) + " = const " + literal(constant));
    out.lines.push_back("one: int = const 1");
    out.lines.push_back(declaration(to) + " = alloc one");
    out.lines.push_back("free " + name(to));
  }

  /// Copies the edge's operands to the target's arguments, and makes the target the next block.
  void write_edge(Edge edge, TextBlock& out) {
    std::vector<Copy> copies, constants;
    for (const Value argument : edge.target().arguments()) {
      const Value passed = edge.operands()[argument.index()];
      const Copy copy{coalescing_.variable(argument), coalescing_.variable(passed)};
      if (copy.to == copy.from) continue;
      if (is_rematerialized(passed)) {
        constants.push_back(copy);
      } else {
        copies.push_back(copy);
      }
    }
    std::string temporary;
    for (const Copy copy : sequentialize(copies)) {
      if (!copy.to) temporary = "old_" + name(copy.from);
      const std::string to =
          copy.to ? declaration(copy.to) : temporary + ": " + spelling(copy.from.type());
      out.lines.push_back(to + " = id " + (copy.from ? name(copy.from) : temporary));
    }
    for (const Copy copy : constants) write_constant(copy.to, copy.from, out);
    out.next = cfg_.id(edge.target());
  }

  /// Returns the label for one edge of a `br`. An edge that needs copies gets a block of its own.
  std::string split(Edge edge) {
    TextBlock text{.depth = depth_of(loops_, edge)};
    write_edge(edge, text);
    const std::size_t target = text.lines.empty() ? *text.next : blocks_.size();
    if (!text.lines.empty()) blocks_.push_back(std::move(text));
    blocks_[target].is_branch_target = true;
    return label(target);
  }

  Op<func::Func> function_;
  DominatorTree dominators_;
  const Cfg& cfg_;
  LoopInfo loops_;
  Coalescing coalescing_;
  std::vector<TextBlock> blocks_;  // The CFG's blocks by number, then those of split edges.
  SideTable<Value, std::size_t> numbers_;
};

/// Returns the program as Bril's text. It must have no `Variable` left.
inline std::string write_bril(Program& program) {
  std::string text;
  for (const Operation op : program.body().ops())
    text += FunctionWriter(op.cast<func::Func>()).write();
  return text;
}

}  // namespace bril
