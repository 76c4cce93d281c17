// Parses the text that print.hpp writes. It checks syntax and types, but not that indices stay in
// their buffers.
#pragma once

#include <graft/loop/parse_expr.hpp>
#include <graft/loop/verify.hpp>
#include <graft/support/result.hpp>

namespace graft::loop {
namespace detail {

class FuncParser {
 public:
  FuncParser(Tokens& in, Func& func) : in_(in), func_(func), exprs_(in, *func.pool) {}

  void run() {
    in_.expect("kernel");
    func_.name = identifier();
    read_body();
  }

  /// Parses a function from its opening brace on.
  void read_body() {
    in_.expect("{");
    func_.strict_math = in_.accept("strict_math");
    while (in_.accept("size")) {
      const std::string_view name = identifier();
      exprs_.scope.bind(name, func_.add_size(in_.accept("any_sign")));
    }
    while (const std::optional<Role> role = buffer_role(in_.peek())) {
      in_.take();
      const std::string_view name = identifier();
      in_.expect(":");
      const ElementType element = exprs_.type().element;
      in_.expect("[");
      exprs_.scope.bind(name, func_.add_buffer(*role, element, extent()));
      in_.expect("]");
    }
    statements(func_.body);
  }

 private:
  static std::optional<Role> buffer_role(std::string_view word) {
    const auto number = position_in(role_names, word);
    if (!number || !is_buffer(static_cast<Role>(*number))) return std::nullopt;
    return static_cast<Role>(*number);
  }

  static std::string_view stem(std::string_view name) {
    return name.substr(0, name.find_last_not_of("0123456789") + 1);
  }

  std::string_view identifier() {
    const std::string_view word = in_.take();
    if (word.empty() || std::isalpha(static_cast<unsigned char>(word[0])) == 0 ||
        word.find('$') != std::string_view::npos) {
      in_.fail("expected a name", word);
    }
    return word;
  }

  /// Parses an index that a launch could evaluate, given the enclosing axes.
  Expr extent() {
    const Expr e = exprs_.index_expression();
    if (!is_arithmetic(e)) in_.fail("this extent must be made of sizes");
    return e;
  }

  Expr axis(bool in_sizes) {
    const std::string_view name = identifier();
    in_.expect("<");
    return exprs_.scope.bind(
        name, make_axis(stem(name), in_sizes ? extent() : exprs_.index_expression()));
  }

  Exprs axes() {
    Exprs all;
    in_.expect("(");
    while (!in_.failed() && !in_.accept(")")) {
      if (!all.empty()) in_.expect(",");
      all.push_back(axis(true));
    }
    return all;
  }

  /// Parses statements up to and including the closing brace.
  void statements(Block& block) {
    if (++depth_ > ExprParser::deepest_nesting) in_.fail("statements nest too deeply");
    const std::size_t outer = exprs_.scope.size();
    while (!in_.failed() && !in_.accept("}")) statement(block);
    exprs_.scope.leave_to(outer);
    --depth_;
  }
  void braces(Block& block) {
    in_.expect("{");
    statements(block);
  }

  void statement(Block& block) {
    const std::size_t outer = exprs_.scope.size();
    const std::string_view word = in_.take();
    if (word == "let" || word == "var" || word.starts_with('$')) {
      const std::string_view name = word.starts_with('$') ? word : identifier();
      in_.expect("=");
      Expr value = exprs_.expression();
      if (word == "let") value = let(block, value, stem(name));
      if (word == "var") value = declare_state(block, value, stem(name));
      exprs_.scope.bind(name, value);
      return;
    }
    if (word == "for" || word == "parallel") {
      const Expr variable = axis(word == "parallel");
      For loop{variable, variable.extent(), {}, word == "parallel"};
      braces(loop.body);
      block.emplace_back(std::move(loop));
    } else if (word == "if") {
      If branch{exprs_.guard()};
      braces(branch.then);
      if (in_.accept("else")) braces(branch.otherwise);
      block.emplace_back(std::move(branch));
    } else if (word == "call") {
      block.emplace_back(Call{std::string(identifier()), exprs_.arguments()});
    } else if (word == "space") {
      block.emplace_back(space(word));
    } else {
      assignment(block, word == "stream" ? in_.take() : word, word == "stream");
    }
    exprs_.scope.leave_to(outer);
  }

  Space space(std::string_view keyword) {
    Space result{axes()};
    if (in_.accept("reduce")) result.reduced = axes();
    Block body;
    braces(body);
    for (const Stmt& stmt : body) {
      if (stmt.as<Store>() == nullptr || depth_ > 2) {
        in_.fail("a space stands at the top level or in its loop of tasks, and holds only stores",
                 keyword);
      } else {
        result.stores.push_back(*stmt.as<Store>());
      }
    }
    return result;
  }

  void assignment(Block& block, std::string_view name, bool streaming) {
    const Expr target = exprs_.named(name);
    const bool is_state = target.kind() == Kind::variable && target.role() == Role::state;
    const auto [at, guard] = is_state ? std::pair<Expr, Expr>() : exprs_.subscript(target);
    in_.expect("=");
    const Expr value = exprs_.expression();
    if (in_.failed()) return;
    if (target.role() == Role::input) return in_.fail("an input cannot be written", name);
    if ((is_state ? value.type() : value.type().scalar()) != target.type()) {
      return in_.fail("'" + std::string(name) + "' holds " + to_string(target.type()) + ", not " +
                          to_string(value.type()),
                      name);
    }
    block.push_back(is_state ? Stmt(Assign{target, value})
                             : Stmt(Store{target, at, value, guard, streaming}));
  }

  Tokens& in_;
  Func& func_;
  ExprParser exprs_;
  int depth_ = 0;
};

}  // namespace detail

/// Parses any number of functions. On failure, `error` says where and why.
inline FailureOr<std::vector<Func>> parse_funcs(std::string_view text, ParseError& error) {
  detail::Tokens in(text, error);
  std::vector<Func> funcs;
  while (!in.peek().empty()) detail::FuncParser(in, funcs.emplace_back()).run();
  if (in.failed()) return failure();
  return funcs;
}

}  // namespace graft::loop
