// The lower half of the parser, which knows nothing of ops: it reads tokens, value names, types and
// locations. op_parser.hpp builds on it.
#pragma once

#include <algorithm>
#include <cstring>
#include <graft/text/names.hpp>
#include <graft/text/options.hpp>
#include <string>
#include <vector>

namespace graft::detail {

class ParserBase {
 protected:
  using Until = TextReader::Until;

  ParserBase(Program& program, std::string_view text, const ParseOptions& options)
      : context_(program.context()),
        lane_(lane_of(program.module().impl())),
        text_(text),
        environment_{options.allow_unregistered,
                     [this](std::string_view name) { return alias(name); }},
        in_(context_, text, &environment_),
        file_(context_.location(options.name).impl()->name.offset),
        line_(options.first_line),
        line_start_(text.data()),
        counted_(text.data()),
        has_cr_(text.find('\r') != text.npos) {}

  // Tokens and names.

  // Fast versions of the reader's `consume` and `expect`, for the single characters that are most
  // of the tokens.
  [[gnu::always_inline]] bool take(char token) {
    if (in_.peek() != token) return false;
    in_.seek(in_.rest().data() + 1);
    return true;
  }
  [[gnu::always_inline]] bool need(char token) { return take(token) || miss(token); }
  [[gnu::noinline, gnu::cold]] bool miss(char token) { return in_.expect({&token, 1}); }

  /// Reads a name such as `%x`, and returns it with its sigil. Returns an empty string after an
  /// error.
  [[gnu::always_inline]] std::string_view read_name(char sigil) {
    const std::string_view rest = in_.peek() == sigil ? in_.rest() : std::string_view();
    std::size_t size = 1;
    while (size < rest.size() && (continues_identifier(rest[size]) || rest[size] == '-')) ++size;
    if (size == 1) {
      (void)in_.error(sigil == '%' ? "expected a value" : "expected a block");
      return {};
    }
    in_.seek(rest.data() + size);
    return rest.substr(0, size);
  }

  [[gnu::noinline]] bool read_count(std::uint32_t& count) {
    const FailureOr<std::uint32_t> read = in_.integer<std::uint32_t>();
    if (!read) return false;
    count = *read;
    return true;
  }

  [[gnu::always_inline]] bool read_value_name(ValueName& name) {
    name.text = read_name('%');
    if (name.text.empty()) return false;
    return !in_.rest().starts_with('#') || (take('#') && read_count(name.index));
  }

  // Whether an operand comes next, rather than the results of the next op, which end with `=`.
  bool operand_comes_next() {
    if (operands_follow()) return true;
    TextReader ahead = in_;
    do {
      if (!ahead.consume("%")) return false;
      const std::string_view rest = ahead.rest();
      ahead.seek(rest.data() + std::min(rest.find_first_of(" \t\r\n,:=)]"), rest.size()));
      if (ahead.consume(":") && !ahead.integer()) return true;
    } while (ahead.consume(","));
    return ahead.peek() != '=';
  }

  // Whether a value follows on the same line. One at the start of the next line is the next op's
  // result.
  bool operands_follow() {
    if (in_.peek() != '%') return false;
    const char* before = in_.position() - 1;
    while (*before == ' ' || *before == '\t') --before;
    return !ends_line(*before);
  }

  // Types.

  bool read_type_list(std::vector<Type>& types) {
    if (!need('(')) return false;
    if (take(')')) return true;
    do {
      if (!read_type(types.emplace_back())) return false;
    } while (take(','));
    return need(')');
  }
  bool read_result_types(std::vector<Type>& types) {
    return in_.peek() == '(' ? read_type_list(types) : read_type(types.emplace_back());
  }

  // A file repeats the same few types, so they are cached by their spelling.
  bool read_type(Type& type) {
    const char* start = in_.position();
    const std::string_view rest = in_.rest();
    const std::string_view last = last_type_.first;
    std::size_t size = 0;
    while (size < last.size() && size < rest.size() && rest[size] == last[size]) ++size;
    if (size == last.size() && size < rest.size() && ends_a_type(rest[size]) && last_type_.second)
        [[likely]] {
      in_.seek(start + size);
      type = last_type_.second;
      return true;
    }
    size = rest.starts_with('!') ? 1 : 0;
    while (size < rest.size() && continues_identifier(rest[size])) ++size;
    for (int open = 0;
         size < rest.size() && (rest[size] == '<' || open > 0) && !ends_line(rest[size]); ++size) {
      open += rest[size] == '<' ? 1 : rest[size] == '>' && rest[size - 1] != '-' ? -1 : 0;
    }
    const std::string_view spelling = rest.substr(0, size);
    const auto known = types_.find(spelling);
    if (known == types_.end()) return read_new_type(spelling, type);
    last_type_ = *known;
    in_.seek(start + size);
    type = last_type_.second;
    return true;
  }
  static bool ends_a_type(char next) { return next != '<' && !continues_identifier(next); }
  [[gnu::noinline]] bool read_new_type(std::string_view spelling, Type& type) {
    if (!in_.read(type)) return false;
    if (in_.rest().data() == spelling.data() + spelling.size()) types_.emplace(spelling, type);
    return true;
  }

  // Locations.

  /// Returns the last character of the next uncounted line ending before `position`, or null.
  const char* next_line_end(const char* position) const {
    if (position <= counted_) return nullptr;
    if (has_cr_) [[unlikely]]
      return next_line_end_of_any_kind(position);
    return static_cast<const char*>(std::memchr(counted_, '\n', position - counted_));
  }
  [[gnu::noinline]] const char* next_line_end_of_any_kind(const char* position) const {
    for (const char* at = counted_; at != position; ++at) {
      if (completes_line(text_, at - text_.data())) return at;
    }
    return nullptr;
  }

  /// Returns the location of `position`. Lines are counted incrementally, so positions must come in
  /// increasing order.
  Location locate(const char* position) {
    while (const char* found = next_line_end(position)) {
      counted_ = line_start_ = found + 1;
      ++line_;
    }
    counted_ = position;
    return Location(new (lane_.locations.allocate(sizeof(LocationData))) LocationData{
        {file_}, line_, static_cast<std::uint32_t>(position - line_start_ + 1), {}});
  }

  // Reads `loc(...)` if it comes next. If it holds more than a name or a file position, `location`
  // keeps pointing into this file, for diagnostics.
  [[gnu::noinline]] bool read_location(Location& location) {
    if (!in_.keyword("loc")) return true;
    if (!need('(')) return false;
    const FailureOr<std::string> text = in_.opaque();
    if (!text || !need(')')) return false;
    LocationData& data = *const_cast<LocationData*>(location.impl());
    data.written.set(context_.impl().interner.intern(text->data(), text->size()));
    TextReader simple(context_, *text);
    if (simple.peek() != '"') return true;
    const FailureOr<std::string> name = simple.quoted();
    const auto number = [&] {
      return simple.consume(":") ? simple.integer<std::uint32_t>().value_or(0) : 0;
    };
    data.name.set(context_.impl().interner.intern(name->data(), name->size()));
    data.line = number();
    data.column = number();
    return true;
  }

  // Aliases.

  /// Returns the text of the alias. If there is none, records the use and returns an empty string.
  std::string_view alias(std::string_view name) {
    const auto found = aliases_.find(name);
    if (found != aliases_.end()) return found->second;
    undefined_aliases_.try_emplace(name);
    return {};
  }

  Context& context_;
  Lane& lane_;
  std::string_view text_;
  ReaderEnvironment environment_;
  TextReader in_;

  std::uint32_t file_, line_;
  const char* line_start_;
  const char* counted_;  // Lines have been counted up to here.
  bool has_cr_;

  TextMap<Type> types_;
  std::pair<std::string_view, Type> last_type_{"?", {}};
  TextMap<std::string_view> aliases_, undefined_aliases_;
};

}  // namespace graft::detail
