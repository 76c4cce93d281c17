// `patterns(...)` sorts rules and patterns into a table, at compile time if they are constants.
#pragma once

#include <algorithm>
#include <array>
#include <graft/rewrite/rule.hpp>
#include <graft/support/result.hpp>

namespace graft {

class Operation;
class PatternRewriter;
class Value;

namespace detail {

/// A quick test that one operand is defined by a certain op. Adjacent patterns in a table often
/// share a guard, which is then tested once for all of them.
struct Guard {
  /// A special `defining_op`, which tests that the first two operands are the same value.
  static constexpr std::uint64_t same_operands = 1;

  std::uint64_t defining_op = 0;  ///< 0 for no test.
  std::uint32_t operand = 0;
  bool either_operand = false;
  /// Set if that op is a constant that must equal the entry's `key`.
  bool has_key = false;

  bool operator==(const Guard&) const = default;
};

/// One row of a table: a rule or a pattern, with its type erased.
struct PatternEntry {
  std::string_view name;
  int benefit = 1;
  std::uint64_t root = 0;  ///< An op's id or a node's kind; 0 if `accepts` decides.
  bool (*accepts)(Operation) = nullptr;
  LogicalResult (*apply)(const void* pattern, Operation, PatternRewriter&) = nullptr;
  Guard guard{};
  std::int64_t key = 0;
  bool (*read_key)(Value, std::int64_t&) = nullptr;
  std::uint32_t index = 0;  ///< Its index in the order of declaration.
};

constexpr bool tried_before(const PatternEntry& a, const PatternEntry& b) {
  return a.benefit != b.benefit ? a.benefit > b.benefit : a.index < b.index;
}

template <class Head, class... Arguments, class To, class Condition>
constexpr PatternEntry entry_of(const Rule<syntax::Node<Head, Arguments...>, To, Condition>& rule) {
  return Head::entry(rule);
}
template <class P>
constexpr PatternEntry entry_of(const P& pattern) {
  constexpr bool is_pattern = requires { typename P::Root; };
  static_assert(is_pattern || std::is_same_v<P, syntax::Invalid>,
                "graft: `patterns` takes rules and OpRewritePatterns; join tables in a PatternSet");
  if constexpr (is_pattern) return P::entry(pattern);
  return {};
}

constexpr bool sorts_before(const PatternEntry& a, const PatternEntry& b) {
  return a.root != b.root ? a.root < b.root : tried_before(a, b);
}

template <class Entry>
constexpr void sort_entries(Entry* begin, Entry* end) {
  for (Entry* entry = begin; entry != end; ++entry) entry->index = entry - begin;
  std::sort(begin, end, sorts_before);
}

}  // namespace detail

/// A sorted table of rules and patterns, as `patterns` returns it. It converts to a PatternSet.
template <class... Patterns>
struct PatternTable {
  boost::hana::basic_tuple<Patterns...> patterns;
  /// Sorted by root, then by benefit, then in the order of declaration.
  std::array<detail::PatternEntry, sizeof...(Patterns)> entries;
};

/// Copies rules and instances of patterns into a table.
template <class... Patterns>
constexpr PatternTable<Patterns...> patterns(Patterns... each) {
  std::array<detail::PatternEntry, sizeof...(Patterns)> entries{detail::entry_of(each)...};
  detail::sort_entries(entries.data(), entries.data() + entries.size());
  return {detail::tuple_of(std::move(each)...), entries};
}

}  // namespace graft
