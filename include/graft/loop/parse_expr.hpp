// The tokeniser and the expression parser for the loop IR's text. See parse.hpp.
#pragma once

#include <cctype>
#include <graft/loop/print.hpp>
#include <graft/support/lines.hpp>
#include <unordered_map>

namespace graft::loop {

/// The first error in a text.
struct ParseError {
  std::size_t offset = 0;  ///< In bytes from the start of the text.
  std::string message{};
  std::size_t line = 0, column = 0;  ///< Both count from 1.
};

namespace detail {

/// Splits the text into words, numbers and punctuation. After the first error it skips to the end.
class Tokens {
 public:
  Tokens(std::string_view text, ParseError& error) : text_(text), error_(error) {
    at_ = start_ = text.size() - graft::detail::without_byte_order_mark(text).size();
    advance();
  }

  bool failed() const { return failed_; }
  std::string_view peek() const { return token_; }
  /// Returns the end of the last token that was taken.
  const char* end_of_last() const { return text_.data() + end_of_last_; }
  bool at_number() const {
    return !token_.empty() && (std::isdigit(static_cast<unsigned char>(token_[0])) != 0 ||
                               token_ == "inf" || token_ == "nan");
  }
  std::string_view take() {
    const std::string_view taken = token_;
    advance();
    return taken;
  }
  bool accept(std::string_view wanted) {
    if (token_ != wanted) return false;
    advance();
    return true;
  }
  void expect(std::string_view wanted) {
    if (!accept(wanted)) fail("expected '" + std::string(wanted) + "'");
  }
  /// Records an error at the token `where`, by default the next one. Only the first error is kept.
  void fail(std::string message, std::string_view where = {}) {
    if (!std::exchange(failed_, true)) {
      const std::size_t offset = (where.empty() ? token_ : where).data() - text_.data();
      error_ = {offset, std::move(message), 1, 1};
      for (std::size_t i = start_; i < offset; ++i) {
        const bool is_last = graft::detail::completes_line(text_, i);
        error_.line += is_last ? 1 : 0;
        error_.column = is_last ? 1 : error_.column + 1;
      }
    }
    at_ = text_.size();
    advance();
  }

 private:
  void advance() {
    end_of_last_ = at_;
    const auto is = [this](int (*test)(int)) {
      return at_ < text_.size() && test(static_cast<unsigned char>(text_[at_])) != 0;
    };
    while (is(std::isspace) || text_.substr(at_, 2) == "//") {
      at_ = text_[at_] == '/' ? std::min(text_.find_first_of("\r\n", at_), text_.size()) : at_ + 1;
    }
    const std::size_t first = at_;
    const bool number = is(std::isdigit);
    const auto continues = [&] {
      const char c = text_[at_];
      return is(std::isalnum) || c == '_' || c == '$' ||
             (number && (c == '.' || ((c == '+' || c == '-') && text_[at_ - 1] == 'e')));
    };
    while (at_ < text_.size() && continues()) ++at_;
    if (at_ == first && at_ < text_.size()) ++at_;
    token_ = text_.substr(first, at_ - first);
  }

  std::string_view text_, token_;
  std::size_t start_ = 0, at_ = 0, end_of_last_ = 0;
  bool failed_ = false;
  ParseError& error_;
};

template <class Names>
std::optional<std::size_t> position_in(const Names& names, std::string_view name) {
  const auto at = std::ranges::find(names, name);
  return at == names.end() ? std::nullopt : std::optional<std::size_t>(at - names.begin());
}

/// The names in scope. A later binding shadows an earlier one.
class NameScope {
 public:
  Expr bind(std::string_view name, Expr value) {
    bindings_[name].push_back(value);
    order_.push_back(name);
    return value;
  }
  /// Returns the innermost binding of `name`, or null if there is none.
  const Expr* find(std::string_view name) const {
    const auto found = bindings_.find(name);
    return found == bindings_.end() || found->second.empty() ? nullptr : &found->second.back();
  }

  std::size_t size() const { return order_.size(); }
  /// Forgets all but the first `size` names.
  void leave_to(std::size_t size) {
    for (; order_.size() > size; order_.pop_back()) bindings_[order_.back()].pop_back();
  }

 private:
  std::unordered_map<std::string_view, std::vector<Expr>> bindings_;
  std::vector<std::string_view> order_;
};

/// Parses expressions. After an error, each function returns a harmless placeholder.
class ExprParser {
 public:
  ExprParser(Tokens& in, Pool& pool) : in_(in), pool_(pool) {}

  static constexpr int deepest_nesting = 200;
  NameScope scope;

  Expr expression() {
    Expr sum = product();
    for (bool add; (add = in_.accept("+")) || in_.accept("-");) {
      const Expr term = product();
      sum = add ? as_index(sum) + as_index(term) : as_index(sum) - as_index(term);
    }
    return sum;
  }
  Expr index_expression() { return as_index(expression()); }
  Expr guard() {
    const Expr e = expression();
    return e.type().scalar() == bool_type ? e : wrong("expected a bool");
  }

  Type type() {
    const std::string_view word = in_.take();
    const std::size_t x = word.find('x', word.starts_with("index") ? 5 : 0);
    const std::string_view scalar = word.substr(0, x);
    const auto element = scalar == "index" ? ElementType::i64 : element_type_named(scalar);
    if (!element) in_.fail("expected a type", word);
    return Type{element.value_or(ElementType::i64), scalar == "index"}.with_lanes(
        x == std::string_view::npos ? 1 : lanes(word.substr(x + 1)));
  }

  Expr named(std::string_view name) {
    if (const Expr* bound = scope.find(name)) return *bound;
    return wrong(
        name.empty() ? "the text ends too soon" : "'" + std::string(name) + "' is not defined here",
        name);
  }

  /// Parses `[index]` or `[index if guard]`.
  std::pair<Expr, Expr> subscript(Expr buffer) {
    if (buffer.kind() != Kind::variable || !is_buffer(buffer.role()))
      wrong("only a buffer takes an index");
    in_.expect("[");
    const Expr at = expression();
    if (!at.type().is_index) wrong("expected an index");
    const Expr condition = in_.accept("if") ? guard() : truth(pool_, true);
    in_.expect("]");
    return {at, condition};
  }

  Exprs arguments() {
    Exprs all;
    in_.expect("(");
    while (!in_.failed() && !in_.accept(")")) {
      if (!all.empty()) in_.expect(",");
      all.push_back(expression());
    }
    return all;
  }

 private:
  Expr wrong(std::string message, std::string_view where = {}) {
    in_.fail(std::move(message), where);
    return index(pool_, 0);
  }
  Expr as_index(Expr e) {
    return e.type() == index_type
               ? e
               : wrong("expected an index; elements take add(), mul() and so on");
  }

  template <class Number>
  Number number(std::string_view digits, bool negative = false) {
    const std::string text = (negative ? "-" : "") + std::string(digits);
    Number value{};
    const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (problem != std::errc() || end != text.data() + text.size())
      wrong("expected a number that fits", digits);
    return value;
  }
  int lanes(std::string_view digits) {
    const int count = number<int>(digits);
    if (count < 1 || count > 64) wrong("a vector has 1 to 64 lanes", digits);
    return std::clamp(count, 1, 64);
  }

  Expr product() {
    Expr result = primary();
    while (in_.accept("*")) {
      const Expr factor = primary();
      result = as_index(result) * as_index(factor);
    }
    return result;
  }

  Expr literal(bool negative) {
    const std::string_view digits = in_.take();
    const Type t = in_.accept(":") ? type() : index_type;
    if (t.element == ElementType::f64) return constant(pool_, t, number<double>(digits, negative));
    if (is_float(t.element)) return constant(pool_, t, number<float>(digits, negative));
    if (t.element == ElementType::u64)
      return constant_bits(pool_, t, number<std::uint64_t>(digits, negative));
    return constant_bits(pool_, t, from_integer(t.element, number<std::int64_t>(digits, negative)));
  }

  Expr primary() {
    if (depth_ == deepest_nesting) return wrong("expressions nest too deeply");
    ++depth_;
    const Expr result = nested_primary();
    --depth_;
    return result;
  }

  Expr nested_primary() {
    if (in_.accept("-"))
      return in_.at_number() ? literal(true) : index(pool_, 0) - as_index(primary());
    if (in_.at_number()) return literal(false);
    if (in_.accept("(")) {
      const Expr inner = expression();
      in_.expect(")");
      return inner;
    }
    const std::string_view word = in_.take();
    if (word == "true" || word == "false") return truth(pool_, word == "true");
    if (in_.peek() == "(" || in_.peek() == "<") return call(word);
    const Expr e = named(word);
    if (in_.peek() != "[") return e;
    const auto [at, condition] = subscript(e);
    return load(e, at, condition, in_.accept(":") ? lanes(in_.take()) : 1);
  }

  Expr call(std::string_view name) {
    std::string_view parameter;
    Type to;
    if (in_.accept("<")) {
      parameter = in_.peek();
      if (name == "cast") {
        to = type();
      } else {
        in_.take();
      }
      in_.expect(">");
    }
    const Exprs x = arguments();
    if (in_.failed()) return index(pool_, 0);
    const auto misfit = [&] {
      return wrong("'" + std::string(name) + "' does not take these operands", name);
    };
    const auto all_are = [&](std::size_t first, Type t) {
      return std::all_of(x.begin() + first, x.end(), [t](Expr e) { return e.type() == t; });
    };

    if (const auto code = position_in(graft::detail::scalar_op_names, name)) {
      const auto op = static_cast<ScalarOp>(*code);
      if (std::ssize(x) != arity(op)) return misfit();
      if (op == ScalarOp::cast) return parameter.empty() ? misfit() : cast(x[0], to);
      const bool selects = op == ScalarOp::select;
      const bool fits =
          all_are(selects ? 1 : 0, x.back().type()) && is_defined_on(op, x.back().type().element);
      return fits && (!selects || x[0].type().scalar() == bool_type) ? apply(op, x) : misfit();
    }
    if (const auto code = position_in(intrinsic_names, name)) {
      const auto which = static_cast<Intrinsic>(*code);
      return type_of(which, {x.data(), x.size()}) ? intrinsic(which, x) : misfit();
    }
    const auto kind = position_in(kind_names, name);
    if (!kind || x.empty())
      return kind ? misfit() : wrong("unknown function '" + std::string(name) + "'", name);
    switch (static_cast<Kind>(*kind)) {
      case Kind::reduce:
      case Kind::across_threads:
      case Kind::across_lanes: {
        const auto number = position_in(graft::detail::reduce_kind_names, parameter);
        if (!number) return misfit();
        const auto how = static_cast<ReduceKind>(*number);
        const bool threads = name == "across_threads";
        if (graft::detail::gives_position(how) || x.size() != (threads ? 2 : 1)) return misfit();
        if (threads)
          return x[1].as_integer() ? across_threads(how, x[0], *x[1].as_integer()) : misfit();
        return name == "reduce" ? reduce(how, x[0]) : across_lanes(how, x[0]);
      }
      case Kind::checked:
        return x.size() == 3 && x[1].type() == index_type
                   ? checked(x[0], x[1], x[2], number<int>(parameter))
                   : misfit();
      case Kind::pack:
        return all_are(0, x[0].type().scalar()) &&
                       (x.size() == 1 || std::ssize(x) == lanes(parameter))
                   ? pack(x, lanes(parameter))
                   : misfit();
      case Kind::lane:
        return number<unsigned>(parameter) < x[0].type().lanes ? lane(x[0], number<int>(parameter))
                                                               : misfit();
      case Kind::ramp:
        return x.size() == 2 && all_are(0, index_type) ? ramp(x[0], x[1], lanes(parameter))
                                                       : misfit();
      case Kind::first_lanes: return first_lanes(as_index(x[0]), lanes(parameter));
      default: return misfit();
    }
  }

  Tokens& in_;
  Pool& pool_;
  int depth_ = 0;
};

}  // namespace detail
}  // namespace graft::loop
