// Finds the symbols that attributes and types may name. It errs towards finding too many.
#pragma once

#include <graft/ir/side_table.hpp>
#include <graft/ir/text_reader.hpp>
#include <optional>

namespace graft::detail {

/// Declared data is searched field by field, whatever it prints. Only what has no fields to search,
/// such as an attribute of an unknown dialect, is searched for `@name` as text.
class MentionFinder {
 public:
  /// `found` must outlive the finder.
  MentionFinder(Context& context, FunctionRef<void(std::string_view)> found)
      : context_(context), found_(found) {}

  [[gnu::noinline]] void search_text(std::string_view text) {
    for (std::size_t at = 0; (at = text.find('@', at)) != text.npos;) {
      if (const FailureOr<std::string> name = TextReader(context_, text.substr(++at)).name())
        found_(*name);
    }
  }

  /// Any string counts as a name, since a `SymbolRef` holds a string, and a dialect may refer to
  /// symbols by plain strings.
  void search(const String& string) {
    if (string.empty()) return;
    found_(string);
    search_text(string);
  }

  /// Each type is searched only the first time.
  void search(Type type) {
    if (type && !std::exchange(searched_[type], true))
      (*type.impl()->descriptor)->find_mentions(*this, type);
  }

  template <class T>
  void search(const Array<T>& elements) {
    for (const T& element : elements) search(element);
  }
  template <class T>
  void search(const std::optional<T>& value) {
    if (value) search(*value);
  }
  template <class T>
  void search([[maybe_unused]] const T& value) {
    if constexpr (std::is_pointer_v<T>) {
      if (value != nullptr) search(*value);
    } else if constexpr (Reflected<T>) {
      search_fields(value, FieldsOf<T>{});
    } else if constexpr (requires(TextWriter& out) { value.print(out); }) {
      TextWriter out;
      value.print(out);
      search_text(out.view());
    }
  }

 private:
  template <class T, class... F>
  void search_fields([[maybe_unused]] const T& value, FieldList<F...>) {
    (search(value.*F::member), ...);
  }

  Context& context_;
  FunctionRef<void(std::string_view)> found_;
  SideTable<Type, bool> searched_;
};

}  // namespace graft::detail
