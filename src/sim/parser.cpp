// A recursive-descent parser of PTX text.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>

#include "sim/fault.hpp"
#include "sim/syntax.hpp"

namespace graft::sim {
namespace {

/// No declaration may be larger: a few bytes of text must not ask for all memory.
constexpr std::uint64_t largest_variable = std::uint64_t{1} << 24;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\n' || c == '\r'; }
bool is_word_character(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$' ||
         c == '%' || c == '.';
}

std::optional<Space> space_named(std::string_view directive) {
  if (directive == ".reg") return Space::registers;
  if (directive == ".global" || directive == ".const") return Space::global;
  if (directive == ".shared") return Space::shared;
  if (directive == ".local") return Space::local;
  if (directive == ".param") return Space::parameter;
  return std::nullopt;
}

class PtxParser {
 public:
  explicit PtxParser(std::string_view text) : text_(text) { advance(); }

  ModuleSyntax module() {
    if (token_ != ".version") fail("expected PTX text, which begins with .version");
    ModuleSyntax result;
    bool external = false;
    while (!token_.empty()) {
      if (accept(".version") || accept(".target")) {
        do word();
        while (accept(","));
      } else if (accept(".address_size")) {
        expect("64");
      } else if (token_ == ".file") {
        skip_past("\n");
      } else if (token_ == ".section") {  // For debuggers.
        skip_past("}");
      } else if (accept(".extern")) {
        external = true;
        continue;
      } else if (accept(".visible") || accept(".weak")) {
        continue;
      } else if (token_ == ".entry" || token_ == ".func") {
        if (std::optional<Function> parsed = function()) {
          result.functions.push_back(std::move(*parsed));
        }
      } else {
        result.variables.push_back(declarator(variable_head()));
        result.variables.back().external = external;
        expect(";");
      }
      external = false;
    }
    return result;
  }

 private:
  [[noreturn]] void fail(const std::string& why) const {
    throw Fault{Status::invalid_ptx, describe_line(text_, line_) + ": " + why};
  }

  void skip_to(std::size_t end) {
    end = std::min(end, text_.size());
    line_ += std::count(text_.begin() + at_, text_.begin() + end, '\n');
    at_ = end;
  }

  std::size_t past(std::string_view closer, std::size_t from) const {
    const std::size_t found = text_.find(closer, from);
    return found == std::string_view::npos ? text_.size() : found + closer.size();
  }

  /// Reads the next token: a word, a string or one other character. The token is empty at the end.
  void advance() {
    for (std::string_view rest; !(rest = text_.substr(at_)).empty();) {
      if (is_blank(rest[0])) {
        skip_to(at_ + 1);
      } else if (rest.starts_with("//") || rest.starts_with("/*")) {
        skip_to(past(rest[1] == '/' ? "\n" : "*/", at_ + 2));
      } else {
        break;
      }
    }
    std::size_t end = at_;
    while (end < text_.size() && is_word_character(text_[end])) ++end;
    if (end == at_ && end < text_.size()) end = text_[at_] == '"' ? past("\"", at_ + 1) : end + 1;
    token_ = text_.substr(at_, end - at_);
    at_ = end;
  }

  void skip_past(std::string_view closer) {
    skip_to(past(closer, at_));
    advance();
  }

  bool accept(std::string_view token) {
    if (token_ != token) return false;
    advance();
    return true;
  }
  void expect(std::string_view token) {
    if (!accept(token)) fail(fmt::format("expected '{}'", token));
  }
  std::string_view word() {
    const std::string_view result = token_;
    if (result.empty() || !is_word_character(result[0])) fail("expected a name or a number");
    advance();
    return result;
  }

  Operand number() {
    const bool negative = accept("-");
    std::string_view digits = word();
    Operand result{.kind = Operand::Kind::integer};
    const char prefix =
        digits.size() > 2 && digits[0] == '0' ? static_cast<char>(digits[1] | 32) : 0;
    if (prefix == 'f') result.kind = Operand::Kind::f32;
    if (prefix == 'd') result.kind = Operand::Kind::f64;
    const bool hexadecimal = prefix == 'x' || prefix == 'f' || prefix == 'd';
    if (hexadecimal) digits.remove_prefix(2);
    if (digits.ends_with('U')) digits.remove_suffix(1);
    const int base = hexadecimal ? 16 : digits.starts_with('0') ? 8 : 10;
    const auto parsed =
        std::from_chars(digits.data(), digits.data() + digits.size(), result.value, base);
    if (parsed.ec != std::errc() || parsed.ptr != digits.data() + digits.size() ||
        (negative && result.kind != Operand::Kind::integer)) {
      fail("expected a number");
    }
    if (negative) result.value = 0 - result.value;
    return result;
  }

  std::uint64_t size() {
    const std::uint64_t value = number().value;
    if (value > largest_variable) fail("this size is too large");
    return value;
  }

  Operand scalar_operand() {
    if (token_ == "-" || (!token_.empty() && is_digit(token_[0]))) return number();
    Operand result{.negated = accept("!")};
    result.name = word();
    if (accept("+") || token_ == "-") result.value = number().value;
    return result;
  }

  Operand operand() {
    if (accept("[")) {
      Operand result = scalar_operand();
      result.kind = Operand::Kind::address;
      expect("]");
      return result;
    }
    Operand group{.kind = Operand::Kind::group};
    if (const bool braces = accept("{"); braces || accept("(")) {
      while (!accept(braces ? "}" : ")")) {
        if (!group.members.empty()) expect(",");
        group.members.push_back(scalar_operand());
      }
      return group;
    }
    Operand first = scalar_operand();
    if (!accept("|")) return first;
    group.members = {std::move(first), scalar_operand()};
    return group;
  }

  /// Parses a variable's space, alignment and type, such as `.shared .align 4 .b8`.
  Variable variable_head() {
    const std::optional<Space> space = space_named(token_);
    if (!space) fail("the simulator does not know this directive");
    advance();
    Variable result{.space = *space};
    if (accept(".align")) result.alignment = size();
    const std::optional<Type> type = Type::named(word().substr(1));
    if (!type) fail("the simulator does not know this type");
    result.type = *type;
    result.bytes = type->bytes();
    result.alignment = std::max(result.alignment, result.bytes);
    if (!std::has_single_bit(result.alignment)) fail("an alignment must be a power of two");
    // Skip the attributes of a pointer parameter's target, which are only hints.
    if (accept(".ptr")) accept(".global");
    if (accept(".align")) size();
    return result;
  }

  /// Parses a variable's name, size and initialiser, such as `%r<5>` or `table[4] = {1, 2}`.
  Variable declarator(Variable result) {
    result.name = word();
    if (accept("<")) {
      result.numbered = size();
      expect(">");
    }
    while (accept("[")) {
      result.bytes *= token_ == "]" ? 0 : size();
      if (result.bytes > largest_variable) fail("this size is too large");
      expect("]");
    }
    if (accept("=")) {
      const bool several = accept("{");
      do {
        const std::uint64_t bits = number().value;
        result.initial.append(reinterpret_cast<const char*>(&bits), result.type.bytes());
      } while (several && accept(","));
      if (several) expect("}");
      if (result.initial.size() > result.bytes) fail("too many initial values");
    }
    return result;
  }

  std::vector<Variable> parameters() {
    std::vector<Variable> result;
    if (!accept("(")) return result;
    while (!accept(")")) {
      if (!result.empty()) expect(",");
      result.push_back(declarator(variable_head()));
      if (result.back().space != Space::parameter) fail("expected a .param");
    }
    return result;
  }

  /// Parses a function. Returns nothing for a declaration without a body.
  std::optional<Function> function() {
    Function result;
    result.is_kernel = word() == ".entry";
    result.results = parameters();
    result.name = word();
    result.parameters = parameters();
    if (accept(";")) return std::nullopt;
    while (token_ != "{") {
      if (const bool is_exact = accept(".reqntid"); is_exact || accept(".maxntid")) {
        std::uint64_t threads = size();
        while (accept(",")) threads = std::min(threads * size(), largest_variable);
        result.most_threads = std::min(result.most_threads, threads);
        if (is_exact) result.least_threads = threads;
      } else if (accept(".minnctapersm") || accept(".maxnreg")) {
        size();
      } else {
        fail("the simulator does not know this directive");
      }
    }
    for (std::size_t depth = 0; depth > 0 || result.body.empty();) {
      depth += token_ == "{" ? 1 : token_ == "}" ? -1 : 0;
      statement(result);
    }
    return result;
  }

  void statement(Function& into) {
    using Kind = Statement::Kind;
    Statement result{.kind = Kind::instruction, .line = line_};
    if (token_ == "{" || token_ == "}") {
      result.kind = token_ == "{" ? Kind::open_scope : Kind::close_scope;
      advance();
    } else if (token_ == ".loc") {
      return skip_past("\n");
    } else if (accept(".pragma")) {
      advance();
      return expect(";");
    } else if (token_.starts_with('.')) {
      const Variable head = variable_head();
      do {
        into.body.push_back(
            {.kind = Kind::variable, .line = result.line, .variable = into.variables.size()});
        into.variables.push_back(declarator(head));
      } while (accept(","));
      return expect(";");
    } else {
      if (accept("@")) result.guard = scalar_operand();
      result.word = word();
      if (!result.guard && accept(":")) result.kind = Kind::label;
      while (result.kind == Kind::instruction && !accept(";")) {
        if (!result.operands.empty()) expect(",");
        result.operands.push_back(operand());
      }
    }
    into.body.push_back(std::move(result));
  }

  std::string_view text_;
  std::string_view token_;
  std::size_t at_ = 0;
  std::uint32_t line_ = 1;
};

}  // namespace

std::optional<Type> Type::named(std::string_view name) {
  if (name == "pred") return Type{predicate, 1};
  if (name == "bf16") return Type{bfloat, 16};
  constexpr std::array kinds{bits, unsigned_integer, signed_integer, floating};
  const std::size_t kind =
      name.empty() ? std::string_view::npos : std::string_view("busf").find(name[0]);
  if (kind == std::string_view::npos || name == "f8") return std::nullopt;
  std::uint8_t width = 8;
  for (const std::string_view digits : {"8", "16", "32", "64"}) {
    if (name.substr(1) == digits) return Type{kinds[kind], width};
    width *= 2;
  }
  return std::nullopt;
}

ModuleSyntax parse_ptx(std::string_view text) { return PtxParser(text).module(); }

std::string describe_line(std::string_view text, std::uint32_t line) {
  constexpr std::size_t longest_quote = 120;
  std::string quote;
  std::uint32_t current = 1;
  for (const char c : text) {
    if (c == '\n' && ++current > line) break;
    if (current != line || quote.size() >= longest_quote) continue;
    if (!is_blank(c)) quote += c >= ' ' && c <= '~' ? c : '?';
    if (is_blank(c) && !quote.empty() && quote.back() != ' ') quote += ' ';
  }
  return fmt::format("PTX line {} (`{}`)", line, quote);
}

}  // namespace graft::sim
