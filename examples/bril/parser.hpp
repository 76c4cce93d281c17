// Parses Bril's text into functions and their instructions. An error throws a `Diagnostic`.
//
//   @name(a: int, p: ptr<int>): int {
//   .label:
//     x: int = call @name a p;
//   }
#pragma once

#include <algorithm>
#include <cctype>
#include <graft/support/lines.hpp>

#include "dialect.hpp"

namespace bril {

struct Token {
  enum Kind { end, word, function, label, number, character, punctuation };
  Kind kind = end;
  std::string_view text{};  ///< Includes any `@`, `.` or quotes.
  Location location{};

  explicit operator bool() const { return kind != end; }
};

template <class... Parts>
[[noreturn]] void fail(const Token& at, const Parts&... parts) {
  TextWriter message;
  (message << ... << parts);
  throw Diagnostic{Severity::error, at.location, message.take()};
}

/// An instruction. It also represents a label, held in `opcode`, or a parameter, which has no
/// opcode.
struct Instruction {
  Token destination{};
  Type type{};  ///< Null if none is written.
  Token opcode{}, literal{};
  std::vector<Token> arguments{}, labels{}, functions{};
};

struct Function {
  Token name{};
  std::vector<Instruction> parameters{}, body{};
  Type result{};
};

class Lexer {
 public:
  Lexer(Context& context, std::string_view file, std::string_view source)
      : context_(context),
        file_(file),
        source_(graft::detail::without_byte_order_mark(source)),
        rest_(next_line()) {}

  Token next() {
    skip_space();
    Token token{.location = context_.location(file_, line_, rest_.data() - line_start_ + 1)};
    if (rest_.empty()) return token;
    const auto [kind, size] = measure(token);
    token.kind = kind;
    token.text = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return token;
  }

  /// Returns the first `# ARGS: ...` comment read so far, which holds the arguments for `@main`.
  std::string_view arguments_comment() const { return arguments_comment_; }

 private:
  std::string_view next_line() {
    ++line_;
    line_start_ = source_.data();
    return graft::detail::take_line(source_);
  }

  void skip_space() {
    while (true) {
      rest_.remove_prefix(skip(0, " \t\f"));
      if (rest_.starts_with('#')) {
        if (arguments_comment_.empty() && rest_.substr(skip(0, "# \t")).starts_with("ARGS:"))
          arguments_comment_ = rest_;
        rest_.remove_prefix(rest_.size());
      }
      if (!rest_.empty() || source_.empty()) return;
      rest_ = next_line();
    }
  }

  unsigned char at(std::size_t i) const { return i < rest_.size() ? rest_[i] : '\n'; }
  bool is_one_of(std::size_t i, std::string_view set) const { return set.find(at(i)) != set.npos; }
  std::size_t skip(std::size_t i, std::string_view set) const {
    while (is_one_of(i, set)) ++i;
    return i;
  }
  bool starts_name(std::size_t i) const { return std::isalpha(at(i)) || is_one_of(i, "_%"); }

  std::pair<Token::Kind, std::size_t> measure(const Token& here) const {
    if (starts_name(0)) return {Token::word, end_of_name()};
    if (at(0) == '@' && starts_name(1)) return {Token::function, end_of_name()};
    if (at(0) == '.' && starts_name(1)) return {Token::label, end_of_name()};
    if (at(0) == '\'') return {Token::character, end_of_character(here)};
    if (is_one_of(0, "+-.0123456789")) return {Token::number, end_of_number(here)};
    if (!is_one_of(0, "(){}<>:;,=")) fail(here, "unexpected character");
    return {Token::punctuation, 1};
  }

  std::size_t end_of_name() const {
    std::size_t i = 1;
    while (starts_name(i) || is_one_of(i, ".0123456789")) ++i;
    return i;
  }

  std::size_t end_of_character(const Token& here) const {
    std::size_t i = at(1) == '\\' && is_one_of(2, "0abtnvfr") ? 3 : 2;
    while (at(1) >= 0xc0 && (at(i) & 0xc0) == 0x80) ++i;  // The rest of a UTF-8 sequence.
    if (at(i) != '\'') fail(here, "expected one character between quotes");
    return i + 1;
  }

  std::size_t end_of_number(const Token& here) const {
    constexpr std::string_view digits = "0123456789";
    std::size_t i = skip(is_one_of(0, "+-") ? 1 : 0, digits);
    if (at(i) == '.') i = skip(i + 1, digits);
    if (rest_.find_first_of(digits) >= i) fail(here, "expected a number or a label");
    const std::size_t exponent = is_one_of(i + 1, "+-") ? i + 2 : i + 1;
    return is_one_of(i, "eE") && is_one_of(exponent, digits) ? skip(exponent, digits) : i;
  }

  Context& context_;
  std::uint32_t line_ = 0;
  const char* line_start_ = nullptr;
  std::string_view file_, source_;  // `source_` is the text after the current line.
  std::string_view rest_;           // What is left of the current line.
  std::string_view arguments_comment_;
};

class Parser {
 public:
  Parser(Context& context, Lexer& lexer) : context_(context), lexer_(lexer), next_(lexer.next()) {}

  std::vector<Function> parse() {
    std::vector<Function> functions;
    while (next_) functions.push_back(parse_function());
    const auto is_main = [](const Function& function) { return function.name.text == "@main"; };
    if (std::ranges::none_of(functions, is_main)) fail(next_, "there is no function '@main'");
    return functions;
  }

 private:
  static constexpr int most_nested_types = 100;

  Token take() { return std::exchange(next_, lexer_.next()); }
  Token take(Token::Kind kind, std::string_view what) {
    if (next_.kind != kind) fail(next_, "expected ", what);
    return take();
  }
  bool consume(std::string_view text) { return next_.text == text && take(); }
  void expect(std::string_view text) {
    if (!consume(text)) fail(next_, "expected '", text, "'");
  }

  Function parse_function() {
    Function function{take(Token::function, "a function, such as '@main'")};
    if (consume("(") && !consume(")")) {
      do {
        const Token name = take(Token::word, "a parameter");
        expect(":");
        function.parameters.push_back({name, parse_type()});
      } while (consume(","));
      expect(")");
    }
    if (consume(":")) function.result = parse_type();
    expect("{");
    while (!consume("}")) function.body.push_back(parse_instruction());
    return function;
  }

  Instruction parse_instruction() {
    if (next_.kind == Token::label) {
      const Token label = take();
      expect(":");
      return {.opcode = label};
    }
    Instruction instruction{.opcode = take(Token::word, "an instruction, a label or '}'")};
    if (next_.text == ":" || next_.text == "=") {
      instruction.destination = instruction.opcode;
      if (consume(":")) instruction.type = parse_type();
      expect("=");
      instruction.opcode = take(Token::word, "an opcode");
    }
    if (instruction.opcode.text == "const") {
      instruction.literal = parse_literal();
    } else {
      parse_operands(instruction);
    }
    expect(";");
    return instruction;
  }

  Token parse_literal() {
    if (next_.text == "true" || next_.text == "false" || next_.kind == Token::character)
      return take();
    return take(Token::number, "a literal");
  }

  void parse_operands(Instruction& instruction) {
    while (true) {
      switch (next_.kind) {
        case Token::word: instruction.arguments.push_back(take()); break;
        case Token::label: instruction.labels.push_back(take()); break;
        case Token::function: instruction.functions.push_back(take()); break;
        default: return;
      }
    }
  }

  Type parse_type(int depth = 0) {
    if (consume("int")) return context_.type(Int{});
    if (consume("bool")) return context_.type(Bool{});
    if (consume("float")) return context_.type(Float{});
    if (consume("char")) return context_.type(Char{});
    if (depth == most_nested_types) fail(next_, "the type is nested too deeply");
    if (!consume("ptr")) fail(next_, "expected a type");
    expect("<");
    const Type element = parse_type(depth + 1);
    expect(">");
    return context_.type(Ptr{element});
  }

  Context& context_;
  Lexer& lexer_;
  Token next_;
};

}  // namespace bril
