// The reader from which types and attributes parse themselves. It is also the parser's lexer.
//
//   static FailureOr<Range> parse(TextReader& in) {         // <1 to 5>
//     Range range;
//     if (!in.expect("<") || !in.read(range.low) || !in.expect("to") || !in.read(range.high) ||
//         !in.expect(">")) return failure();
//     return range;
//   }
#pragma once

#include <charconv>
#include <graft/ir/context.hpp>
#include <graft/support/function_ref.hpp>
#include <graft/support/lines.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace graft {

namespace detail {
/// The settings and the aliases that the parser supplies to a reader.
struct ReaderEnvironment {
  bool keep_unknown_types = false;
  /// The text of the alias `#name` or `!name`; empty if there is none.
  std::function<std::string_view(std::string_view)> alias;
};
}  // namespace detail

/// Reads tokens from a text. Each function first skips spaces and comments. One that fails records
/// an error and returns false or failure; the first error is the one that counts.
class TextReader {
 public:
  TextReader(Context& context, std::string_view text,
             const detail::ReaderEnvironment* environment = nullptr)
      : context_(&context),
        environment_(environment),
        at_(text.data()),
        end_(text.data() + text.size()) {}

  Context& context() const { return *context_; }

  /// Returns the next character, or 0 at the end.
  char peek() {
    if (at_ != end_ && *at_ == ' ') ++at_;
    if (at_ != end_ && *at_ > ' ' && *at_ != '/') [[likely]]
      return *at_;
    return skip_space();
  }
  bool at_end() { return peek() == 0 && at_ == end_; }
  const char* position() {
    peek();
    return at_;
  }
  /// Returns the remaining text, without skipping spaces.
  std::string_view rest() const { return {at_, static_cast<std::size_t>(end_ - at_)}; }
  void seek(const char* position) { at_ = position; }

  /// Consumes exactly these characters if they come next, even from the front of a longer word.
  bool consume(std::string_view text) {
    if (peek() != text[0] || !rest().starts_with(text)) return false;
    at_ += text.size();
    return true;
  }
  /// Is like `consume`, but records an error if `text` does not come next.
  bool expect(std::string_view text) { return consume(text) || expected_token(text); }

  /// Consumes the identifier `word` if it comes next.
  bool keyword(std::string_view word) {
    if (peek() != word[0]) return false;
    const char* start = at_;
    if (identifier() == word) return true;
    at_ = start;
    return false;
  }

  /// Reads an identifier. Returns an empty string, with no error, if none comes next.
  std::string_view identifier() {
    if (!detail::starts_identifier(peek())) return {};
    const char* start = at_;
    while (at_ != end_ && detail::continues_identifier(*at_)) ++at_;
    return {start, static_cast<std::size_t>(at_ - start)};
  }

  /// Reads a decimal integer.
  template <std::integral T = std::int64_t>
  FailureOr<T> integer() {
    T value{};
    const auto [end, problem] = std::from_chars(position(), end_, value);
    if (problem == std::errc::result_out_of_range) return error("the integer is out of range");
    if (problem != std::errc{}) return error("expected an integer");
    at_ = end;
    return value;
  }

  /// Reads a string in double quotes, and decodes its escapes.
  [[gnu::noinline]] FailureOr<std::string> quoted() {
    if (peek() != '"') return error("expected a string");
    const char* start = at_++;
    std::string text;
    for (; at_ != end_ && *at_ != '"' && !at_line_end_in_string(); ++at_) {
      unsigned char c = *at_;
      if (c == '\\' && end_ - at_ > 2) {
        c = *++at_;
        if (c == 'n' || c == 't') {
          c = c == 'n' ? '\n' : '\t';
        } else if (c != '"' && c != '\\') {
          if (std::from_chars(at_, at_ + 2, c, 16).ptr != at_ + 2) return error("unknown escape");
          ++at_;
        }
      }
      text += static_cast<char>(c);
    }
    if (at_ == end_ || *at_ != '"') return error_at(start, "the string is not closed");
    ++at_;
    return text;
  }

  /// Reads an identifier or a quoted string, as `TextWriter::name` writes them.
  [[gnu::noinline]] FailureOr<std::string> name() {
    if (peek() == '"') return quoted();
    const std::string_view word = identifier();
    if (word.empty()) return error("expected a name");
    return std::string(word);
  }

  /// Reads elements with commas between them, then `close`.
  [[gnu::noinline]] bool list(std::string_view close, FunctionRef<bool()> element) {
    if (consume(close)) return true;
    do {
      if (!element()) return false;
    } while (consume(","));
    return consume(close) || succeeded(error("expected ',' or '", close, "'"));
  }

  /// Reads an attribute, a type or a GRAFT_FIELDS struct.
  template <class T>
  FailureOr<T> attribute() {
    FailureOr<T> value = failure();
    through_alias([&] { return (value = detail::AttributeTraits<T>::parse(*this)).has_value(); });
    return value;
  }
  template <class T>
  bool read(T& into) {
    FailureOr<T> value = attribute<T>();
    if (value) into = std::move(*value);
    return value.has_value();
  }

  /// Where `opaque` stops, besides at a comma or a closing bracket that it did not open.
  enum class Until : std::uint8_t {
    comma,
    colon,
    line_end,
    closed,          ///< At the end of the brackets that come next.
    closed_verbatim  ///< Likewise, for the body of a dialect's type or attribute.
  };
  /// Reads an attribute of any dialect as text. Comments are dropped and spacing is normalised,
  /// except in the body of a dialect's type or attribute, where MLIR treats them as significant.
  FailureOr<std::string> opaque(Until until = Until::comma) { return scan(until); }

  /// Whether a `: type` after a number belongs to it. In the short form of a constant op it is the
  /// result's.
  bool numbers_have_types = true;
  /// An attribute that must have the type of its op's result leaves the type that it read here.
  Type attribute_type;

  template <class... Parts>
  LogicalResult error(const Parts&... parts) {
    return error_at(position(), parts...);
  }
  template <class... Parts>
  LogicalResult error_at(const char* position, const Parts&... parts) {
    if (error_position_ == nullptr) {
      error_position_ = position != nullptr ? position : "";
      error_message_ = detail::concat(parts...);
    }
    return failure();
  }
  /// Records an error at the start of `piece`, which is a part of the text.
  template <class... Parts>
  LogicalResult error_at(std::string_view piece, const Parts&... parts) {
    const char* const start = piece.data();
    return error_at(start, parts...);
  }
  const char* error_position() const { return error_position_; }
  const std::string& error_message() const { return error_message_; }
  /// Forgets the error and goes back, to try another reading.
  void retry_from(const char* position) {
    at_ = position;
    error_position_ = nullptr;
  }

  bool keeps_unknown_types() const {
    return environment_ == nullptr || environment_->keep_unknown_types;
  }

 private:
  static constexpr int max_depth = 200, max_expansions = 100'000;

  // Whether a line ends here, inside a string. In a file whose lines end in LF, a string may hold a
  // CR.
  bool at_line_end_in_string() const {
    if (*at_ != '\r') return *at_ == '\n';
    return environment_ != nullptr && rest().find('\n') == std::string_view::npos;
  }

  [[gnu::noinline]] char skip_space() {
    while (at_ != end_) {
      if (rest().starts_with("//")) {
        while (at_ != end_ && !detail::ends_line(*at_)) ++at_;
      } else if (*at_ == ' ' || *at_ == '\n' || *at_ == '\t' || *at_ == '\r') {
        ++at_;
      } else {
        return *at_;
      }
    }
    return 0;
  }

  [[gnu::noinline, gnu::cold]] bool expected_token(std::string_view text) {
    return succeeded(error("expected '", text, "'"));
  }

  // Calls `read`, on the text of the alias if one comes next. It limits nesting and alias
  // expansion.
  [[gnu::noinline]] void through_alias(FunctionRef<bool()> read) {
    if (depth_ == max_depth) {
      (void)error("types and attributes nest at most 200 deep");
      return;
    }
    const char* start = position();
    std::string_view target;
    if ((peek() == '#' || peek() == '!') && environment_ != nullptr && environment_->alias) {
      ++at_;
      target = environment_->alias({start, 1 + identifier().size()});
      if (target.empty()) at_ = start;
    }
    if (depth_++ == 0) expansions_ = 0;
    if (target.empty()) {
      read();
    } else {
      const char* resume = std::exchange(at_, target.data());
      const char* end = std::exchange(end_, target.data() + target.size());
      if (++expansions_ > max_expansions) {
        (void)error("the aliases expand to too much");
      } else {
        through_alias(read);
      }
      if (error_position_ != nullptr) error_position_ = start;
      at_ = resume;
      end_ = end;
    }
    --depth_;
  }

  // Implements `opaque`. `open` is the stack of the closing brackets that are still expected.
  [[gnu::noinline]] FailureOr<std::string> scan(Until until) {
    constexpr std::string_view opening = "([{<", closing = ")]}>";
    constexpr std::size_t none = std::string_view::npos;
    std::string text, open;
    std::size_t verbatim_above = until == Until::closed_verbatim ? 0 : none;
    const char* start = position();
    const bool ends_with_brackets = until == Until::closed || until == Until::closed_verbatim;
    for (const char* last = start; !ends_with_brackets || text.empty() || !open.empty();
         last = at_) {
      const bool verbatim = open.size() > verbatim_above;
      const char c = !verbatim ? peek() : at_ != end_ ? *at_ : '\0';
      const bool compares =
          open.ends_with(')') && (rest().starts_with(">=") || rest().starts_with("<="));
      if (open.empty() &&
          (c == ',' || c == 0 || closing.find(c) != none || (until == Until::colon && c == ':')))
        break;
      if (open.empty() && until == Until::line_end && c != ':' && c != '-' &&
          std::string_view(last, at_).find_first_of("\r\n") != none) {
        break;
      }
      if (c == 0) return error_at(start, "a '", open.back(), "' is missing after this");
      if (at_ != last && opening.find(text.back()) == none && c != ',' &&
          (closing.find(c) == none || compares)) {
        text += ' ';
      }
      const char* token = at_;
      if (c == '"') {
        if (!quoted()) return failure();
      } else if (compares || rest().starts_with("->")) {
        at_ += 2;
      } else if (closing.find(c) != none) {
        if (c != open.back()) return error("expected '", open.back(), "'");
        open.pop_back();
        if (open.size() == verbatim_above) verbatim_above = none;
        ++at_;
      } else if (opening.find(c) != none) {
        open += closing[opening.find(c)];
        ++at_;
      } else {
        const bool dialect = c == '#' || c == '!';
        const bool word = dialect || detail::continues_identifier(c);
        for (++at_; word && at_ != end_ && detail::continues_identifier(*at_);) ++at_;
        if (dialect && !verbatim && rest().starts_with('<')) verbatim_above = open.size();
      }
      if (c != '\r') {
        text.append(token, at_);
      } else if (!rest().starts_with('\n')) {
        text += '\n';
      }
    }
    if (text.empty()) return error("expected an attribute");
    return text;
  }

  Context* context_;
  const detail::ReaderEnvironment* environment_;
  const char* at_;
  const char* end_;
  const char* error_position_ = nullptr;
  std::string error_message_;
  int depth_ = 0, expansions_ = 0;
};

}  // namespace graft
