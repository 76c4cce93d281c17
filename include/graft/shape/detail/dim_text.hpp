// Prints and parses DimExprs, such as `batch*seq + min(seq, 512) - 1`. A symbol whose name is not
// an identifier stands in single quotes, with %XX for special bytes. Include shape/dim_expr.hpp
// instead of this file.
#pragma once

#include <charconv>
#include <graft/shape/detail/dim_algebra.hpp>
#include <graft/support/enums.hpp>

namespace graft {
namespace detail {

inline constexpr auto dim_function_names = [] {
  using enum DimKind;
  return enum_table<DimKind>({{floor_div, "floor_div"},
                              {floor_mod, "floor_mod"},
                              {min, "min"},
                              {max, "max"},
                              {broadcast, "broadcast"},
                              {constant, ""},
                              {symbol, ""},
                              {polynomial, ""},
                              {overflow, ""}});
}();

constexpr bool is_dim_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_dim_name_char(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_dim_digit(c) || c == '_' ||
         c == '$' || c == '.';
}

inline std::string spell_symbol(std::string_view name) {
  if (!name.empty() && !is_dim_digit(name[0]) && std::ranges::all_of(name, is_dim_name_char)) {
    return std::string(name);
  }
  constexpr std::string_view hex = "0123456789ABCDEF";
  std::string text = "'";
  for (const char c : name) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < ' ' || byte > '~' || std::string_view("'\"%\\*").find(c) != std::string_view::npos) {
      text += {'%', hex[byte >> 4], hex[byte & 15]};
    } else {
      text += c;
    }
  }
  return text + "'";
}

/// A recursive-descent parser. After an error, `failed()` is true and the results are meaningless.
class DimParser {
 public:
  DimParser(DimTable& table, std::string_view text) : table_(table), rest_(text) {}

  bool failed() const { return failed_; }
  bool at_end() {
    skip_spaces();
    return rest_.empty();
  }
  bool accept(char c) {
    if (at_end() || rest_.front() != c) return false;
    rest_.remove_prefix(1);
    return true;
  }

  DimExpr sum() {
    if (++depth_ > max_depth) return fail();
    DimExpr result = product(accept('-'));
    while (!failed_) {
      const bool plus = accept('+');
      if (!plus && !accept('-')) break;
      result = result + product(!plus);
    }
    --depth_;
    return result.overflowed() ? fail() : result;
  }

 private:
  // These bound the recursion, and the number of terms that multiplying out a product can make.
  static constexpr int max_depth = 500;
  static constexpr std::uint64_t max_product_complexity = 1 << 14;

  DimExpr product(bool negated) {
    DimExpr result = negated ? negated_primary() : primary();
    while (!failed_ && accept('*')) {
      const DimExpr factor = primary();
      if (std::uint64_t{result.complexity()} * factor.complexity() > max_product_complexity) {
        return fail();
      }
      result = result * factor;
    }
    return result;
  }

  /// Parses a primary after a minus sign. The least int64 is special: its magnitude does not fit.
  DimExpr negated_primary() {
    constexpr std::string_view least = "9223372036854775808";
    if (at_end() || !rest_.starts_with(least)) return -primary();
    rest_.remove_prefix(least.size());
    return unbounded.low;
  }

  DimExpr primary() {
    if (accept('(')) return closed_by(')');
    if (accept('\'')) return quoted_symbol();
    const auto length = std::ranges::find_if_not(rest_, is_dim_name_char) - rest_.begin();
    const std::string_view word = rest_.substr(0, length);
    rest_.remove_prefix(length);
    if (word.empty()) return fail();
    if (is_dim_digit(word[0])) return number(word, 10);
    if (!accept('(')) return table_.symbol(word);
    const auto* const function = std::ranges::find(dim_function_names, word);
    const DimExpr a = closed_by(',');
    const DimExpr b = closed_by(')');
    if (failed_ || function == dim_function_names.end()) return fail();
    return make_atom(static_cast<DimKind>(function - dim_function_names.begin()), a, b);
  }

  DimExpr quoted_symbol() {
    std::string name;
    while (!failed_ && !rest_.empty() && rest_.front() != '\'') {
      const bool escaped = rest_.front() == '%' && rest_.size() > 2;
      name += escaped ? static_cast<char>(number(rest_.substr(1, 2), 16).value()) : rest_.front();
      rest_.remove_prefix(escaped ? 3 : 1);
    }
    return accept('\'') ? table_.symbol(name) : fail();
  }

  DimExpr number(std::string_view digits, int base) {
    std::int64_t value = 0;
    const char* const last = digits.data() + digits.size();
    const auto [end, error] = std::from_chars(&digits.front(), last, value, base);
    return error == std::errc() && end == last ? value : fail();
  }

  DimExpr closed_by(char c) {
    const DimExpr inner = failed_ ? 0 : sum();
    return accept(c) ? inner : fail();
  }
  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size())); }
  DimExpr fail() {
    failed_ = true;
    return 0;
  }

  DimTable& table_;
  std::string_view rest_;
  int depth_ = 0;
  bool failed_ = false;
};

inline std::optional<DimExpr> parse_dim(DimTable& table, std::string_view text) {
  DimParser parser(table, text);
  const DimExpr dim = parser.sum();
  return parser.at_end() && !parser.failed() ? std::optional(dim) : std::nullopt;
}

}  // namespace detail

/// Returns the text of `dim`. Whatever the symbols' names, it is printable ASCII without double
/// quotes, backslashes or `*/`.
inline std::string to_string(DimExpr dim) {
  if (dim.is_constant()) return std::to_string(dim.value());
  if (dim.overflowed()) return "<a size beyond 64 bits>";
  if (dim.is_symbol()) return detail::spell_symbol(dim.name());
  if (dim.kind() != DimKind::polynomial) {
    return std::string(detail::dim_function_names[static_cast<std::size_t>(dim.kind())]) + '(' +
           to_string(dim.lhs()) + ", " + to_string(dim.rhs()) + ')';
  }
  auto terms = dim.polynomial().terms();
  if (terms.front().factors.empty()) std::rotate(terms.begin(), terms.begin() + 1, terms.end());
  std::string text;
  for (const auto& [coefficient, factors] : terms) {
    if (!text.empty()) text += coefficient < 0 ? " - " : " + ";
    if (text.empty() && coefficient < 0) text += '-';
    const auto bits = static_cast<std::uint64_t>(coefficient);
    const std::uint64_t magnitude = coefficient < 0 ? 0 - bits : bits;
    std::string term = magnitude != 1 || factors.empty() ? std::to_string(magnitude) : "";
    for (const DimExpr atom : factors) term += (term.empty() ? "" : "*") + to_string(atom);
    text += term;
  }
  return text;
}

}  // namespace graft
