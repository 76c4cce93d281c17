// Prints loop functions as text. docs/loops.md describes the syntax.
#pragma once

#include <array>
#include <charconv>
#include <cmath>
#include <graft/loop/func.hpp>

namespace graft::loop {

/// Returns the text of a type, such as `f32`, `index` or `f32x8`.
inline std::string to_string(Type type) {
  const std::string scalar(type.is_index ? "index" : name_of(type.element));
  return type.lanes == 1 ? scalar : scalar + "x" + std::to_string(type.lanes);
}

namespace detail {

inline constexpr auto kind_names =
    graft::detail::enum_table<Kind>({{Kind::constant, "constant"},
                                     {Kind::variable, "variable"},
                                     {Kind::sum, "sum"},
                                     {Kind::apply, "apply"},
                                     {Kind::load, "load"},
                                     {Kind::checked, "checked"},
                                     {Kind::reduce, "reduce"},
                                     {Kind::element, "element"},
                                     {Kind::pack, "pack"},
                                     {Kind::lane, "lane"},
                                     {Kind::ramp, "ramp"},
                                     {Kind::first_lanes, "first_lanes"},
                                     {Kind::across_lanes, "across_lanes"},
                                     {Kind::across_threads, "across_threads"},
                                     {Kind::intrinsic, "intrinsic"}});
inline constexpr auto intrinsic_names =
    graft::detail::enum_table<Intrinsic>({{Intrinsic::fma, "fma"},
                                          {Intrinsic::exp2_approx, "exp2_approx"},
                                          {Intrinsic::shuffle, "shuffle"},
                                          {Intrinsic::ldmatrix, "ldmatrix"},
                                          {Intrinsic::ldmatrix_trans, "ldmatrix_trans"},
                                          {Intrinsic::mma, "mma"}});
inline constexpr auto role_names = graft::detail::enum_table<Role>({{Role::size, "size"},
                                                                    {Role::axis, "axis"},
                                                                    {Role::value, "let"},
                                                                    {Role::state, "var"},
                                                                    {Role::input, "input"},
                                                                    {Role::output, "output"},
                                                                    {Role::temporary, "temporary"},
                                                                    {Role::local, "local"},
                                                                    {Role::shared, "shared"}});

/// Returns the shortest digits that parse back to the same number.
template <class Number>
std::string shortest_digits(Number value) {
  std::array<char, 40> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
}

/// Formats the value of a constant as digits, `inf` or `nan`.
inline std::string number_text(Expr e) {
  const ElementType type = e.type().element;
  const auto as = [&](ElementType wide) { return evaluate_cast(type, wide, e.bits()); };
  if (type == ElementType::f64) return shortest_digits(std::bit_cast<double>(e.bits()));
  if (is_float(type))
    return shortest_digits(std::bit_cast<float>(static_cast<std::uint32_t>(as(ElementType::f32))));
  return is_signed_integer(type) ? std::to_string(static_cast<std::int64_t>(as(ElementType::i64)))
                                 : std::to_string(e.bits());
}

/// Formats a polynomial, as in `i * n * 2 + j - 1`. `spell` formats each atom, and `number` each
/// coefficient.
template <class Spell, class Number>
std::string sum_text(const Poly& p, Spell&& spell, Number&& number) {
  std::string text;
  const auto add = [&](const Term& term) {
    const bool subtract = term.coefficient < 0 && !text.empty() && term.coefficient != INT64_MIN;
    const std::int64_t size = subtract ? -term.coefficient : term.coefficient;
    if (!text.empty()) text += subtract ? " - " : " + ";
    const char* separator = "";
    for (const Expr factor : term.factors) text += std::exchange(separator, " * ") + spell(factor);
    if (size != 1 || term.factors.empty()) text += separator + number(size);
  };
  for (const Term& term : p.terms()) {
    if (!term.factors.empty()) add(term);
  }
  if (p.constant_term() != 0) add(p.terms().front());
  return text;
}

class Printer {
 public:
  std::string text;

  void print(const Func& func) {
    text += "kernel " + func.name + " {\n";
    if (func.strict_math) line(1, "strict_math");
    for (const Expr size : func.sizes) {
      line(1, "size " + name(size) + (range_of(size).low < 0 ? " any_sign" : ""));
    }
    for (const auto* buffers : {&func.buffers, &func.locals}) {
      for (const Expr b : *buffers) {
        line(1, role(b) + name(b) + ": " + to_string(b.type()) + "[" + spell(b.extent()) + "]");
      }
    }
    print(func.body, 1);
    text += "}\n";
  }

  std::string spell(Expr e) {
    if (const auto known = names_.find(e); known != names_.end()) return known->second;
    const std::string kind(kind_names[static_cast<std::size_t>(e.kind())]);
    const std::string lanes = std::to_string(e.type().lanes);
    switch (e.kind()) {
      case Kind::constant:
        if (e.type() == bool_type) return e.bits() != 0 ? "true" : "false";
        return e.type() == index_type ? number_text(e) : number_text(e) + ":" + to_string(e.type());
      case Kind::variable: return e.name();
      case Kind::sum:
        return sum_text(
            e.polynomial(), [this](Expr atom) { return spell(atom); },
            [](std::int64_t n) { return std::to_string(n); });
      case Kind::apply:
        return e.op() == ScalarOp::cast ? call("cast<" + to_string(e.type().scalar()) + ">", e)
                                        : call(std::string(name_of(e.op())), e);
      case Kind::load: return access(e[0], e[1], e[2]) + (lanes == "1" ? "" : ":" + lanes);
      case Kind::reduce:
      case Kind::across_lanes:
      case Kind::across_threads:
        return call(kind + "<" + std::string(name_of(e.reduce_kind())) + ">", e);
      case Kind::intrinsic:
        return call(std::string(intrinsic_names[static_cast<std::size_t>(e.intrinsic())]), e);
      case Kind::pack:
      case Kind::ramp:
      case Kind::first_lanes: return call(kind + "<" + lanes + ">", e);
      default: return call(kind + "<" + std::to_string(e.bits()) + ">", e);
    }
  }

 private:
  /// An expression that nests deeper than this is abbreviated.
  static constexpr int deepest_spelling = 8;

  static std::string role(Expr variable) {
    return std::string(role_names[static_cast<std::size_t>(variable.role())]) + " ";
  }

  /// Names a variable. Variables are renumbered as they appear, so that equal functions print
  /// alike.
  std::string name(Expr variable) {
    const std::string& given = variable.name();
    const std::string stem = given.substr(0, given.find_last_not_of("0123456789") + 1);
    return names_[variable] = stem + std::to_string(counts_[stem]++);
  }

  template <class Range>
  std::string list(const Range& expressions) {
    std::string joined;
    for (const Expr e : expressions) joined += (joined.empty() ? "" : ", ") + spell(e);
    return joined;
  }
  std::string call(const std::string& head, Expr e) {
    return head + "(" + list(e.operands()) + ")";
  }
  std::string access(Expr buffer, Expr index, Expr guard) {
    return spell(buffer) + "[" + spell(index) +
           (guard.as_integer() == 1 ? "" : " if " + spell(guard)) + "]";
  }
  void line(int indent, const std::string& content) {
    text.append(static_cast<std::size_t>(indent) * 2, ' ').append(content) += '\n';
  }

  /// Writes `$n = ...` for each shared or deep expression, which keeps the text as small as the
  /// DAG.
  std::vector<Expr> abbreviate(const Stmt& stmt, int indent) {
    std::vector<Expr> order, abbreviated;
    ExprMap<int> uses, depth;
    ExprSet seen;
    for (const Expr* root : expressions_of(stmt)) {
      ++uses[*root];
      visit_once(*root, seen, [&](Expr e) {
        for (const Expr operand : e.operands()) ++uses[operand];
        if (!e.operands().empty() && !names_.contains(e)) order.push_back(e);
      });
    }
    for (const Expr e : order) {
      int below = 0;
      for (const Expr operand : e.operands()) below = std::max(below, depth[operand]);
      depth[e] = below + 1;
      if (below < deepest_spelling && (uses[e] == 1 || (e.kind() == Kind::sum && below == 0)))
        continue;
      const std::string short_name = "$" + std::to_string(counts_["$"]++);
      line(indent, short_name + " = " + spell(e));
      names_[e] = short_name;
      depth[e] = 0;
      abbreviated.push_back(e);
    }
    return abbreviated;
  }

  void print(const Store& s, int indent) {
    line(indent, (s.streaming ? "stream " : "") + access(s.buffer, s.index, s.guard) + " = " +
                     spell(s.value));
  }

  std::string axes(const Exprs& all) {
    std::string joined;
    for (const Expr axis : all) {
      joined += (joined.empty() ? "" : ", ") + name(axis);
      joined += " < " + spell(axis.extent());
    }
    return "(" + joined + ")";
  }

  void print(const Block& block, int indent) {
    for (const Stmt& stmt : block) {
      const Space* space = stmt.as<Space>();
      if (space != nullptr) {
        const std::string head = "space " + axes(space->parallel);
        line(indent,
             head + (space->reduced.empty() ? "" : " reduce " + axes(space->reduced)) + " {");
      }
      const std::vector<Expr> abbreviated =
          abbreviate(stmt, space != nullptr ? indent + 1 : indent);
      print(stmt, indent);
      for (const Expr e : abbreviated) names_.erase(e);
    }
  }

  void print(const Stmt& stmt, int indent) {
    if (const auto* s = stmt.as<Let>()) {
      const std::string head = role(s->variable) + name(s->variable);
      return line(indent, head + " = " + spell(s->value));
    }
    if (const auto* s = stmt.as<Assign>())
      return line(indent, spell(s->state) + " = " + spell(s->value));
    if (const auto* s = stmt.as<Store>()) return print(*s, indent);
    if (const auto* s = stmt.as<Call>())
      return line(indent, "call " + s->routine + "(" + list(s->arguments) + ")");
    if (const auto* s = stmt.as<For>()) {
      const std::string head = (s->parallel ? "parallel " : "for ") + name(s->axis);
      line(indent, head + " < " + spell(s->extent) + " {");
      print(s->body, indent + 1);
    } else if (const auto* branch = stmt.as<If>()) {
      line(indent, "if " + spell(branch->condition) + " {");
      print(branch->then, indent + 1);
      if (!branch->otherwise.empty()) line(indent, "} else {");
      print(branch->otherwise, indent + 1);
    } else {
      for (const Store& each : stmt.as<Space>()->stores) print(each, indent + 1);
    }
    line(indent, "}");
  }

  ExprMap<std::string> names_;
  boost::unordered_flat_map<std::string, int> counts_;
};

}  // namespace detail

/// Returns the text of an expression.
inline std::string to_string(Expr e) { return detail::Printer().spell(e); }

/// Returns the text of a function, which `parse_funcs` reads back.
inline std::string to_string(const Func& func) {
  detail::Printer printer;
  printer.print(func);
  return std::move(printer.text);
}

}  // namespace graft::loop
