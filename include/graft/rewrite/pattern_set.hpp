// PatternSet, which the drivers take. It joins tables and patterns from any number of files and
// plugins behind one non-template type.
#pragma once

#include <graft/rewrite/describe.hpp>
#include <graft/rewrite/pattern.hpp>
#include <memory>
#include <vector>

namespace graft {
namespace detail {

struct RuleDescriptor;

/// The part of a pattern that the drivers read.
struct RunnablePattern : PatternEntry {
  const void* object = nullptr;
};

/// A pattern as a PatternSet stores it, with its owner and a way to get its descriptor.
struct BoundPattern : RunnablePattern {
  std::shared_ptr<const void> owner{};  ///< Keeps `object` alive.
  /// A compiled rule has `describe`, an interpreted rule `descriptor`, and a C++ pattern neither.
  DescribeRule describe = nullptr;
  const RuleDescriptor* descriptor = nullptr;
};

/// A range of patterns that are tried in succession and share a guard.
struct PatternRun {
  Guard guard;
  bool (*read_key)(Value, std::int64_t&);
  std::int64_t lowest_key, highest_key;
  std::uint32_t begin, end;
};

/// Maps each root op to its patterns, in the order in which they are tried. Patterns with no single
/// root are merged into every list.
class PatternIndex {
 public:
  /// `all` is sorted by root, and so starts with those that have none.
  [[gnu::noinline]] explicit PatternIndex(std::span<const BoundPattern> all) {
    std::size_t shared = 0;
    while (shared < all.size() && all[shared].root == 0) ++shared;
    roots_.assign(std::bit_ceil(4 * all.size() + 64), add_list(0, all.first(shared), {}));
    for (std::size_t begin = shared, end = shared; begin < all.size(); begin = end) {
      while (end < all.size() && all[end].root == all[begin].root) ++end;
      const std::uint64_t id = all[begin].root;
      roots_[probe(id)] = add_list(id, all.first(shared), all.subspan(begin, end - begin));
    }
  }

  [[gnu::always_inline]] std::span<const PatternRun> runs(Operation op) const {
    const Root& root = roots_[probe(op.impl()->info->id)];
    return {runs_.data() + root.begin, runs_.data() + root.end};
  }
  /// A quick filter, which returns false only if every guard fails. It reads only the op and the
  /// kinds of its operands' defining ops. It avoids branches, which straight-line IR would
  /// mispredict.
  [[gnu::always_inline]] bool may_match(Operation op) const {
    std::uint64_t present = always;
    if (const std::size_t count = op.num_operands(); count > 0) {
      const Value first = operand_at(op, 0), second = operand_at(op, count > 1 ? 1 : 0);
      present |= bit_of(first.defining_op()) | bit_of(second.defining_op()) |
                 (first == second ? bit_of(Guard::same_operands) : 0);
    }
    return (roots_[probe(op.impl()->info->id)].wanted & present) != 0;
  }

  [[gnu::always_inline]] const RunnablePattern& pattern(std::uint32_t index) const {
    return patterns_[index];
  }

 private:
  struct Root {
    std::uint64_t id;
    std::uint32_t begin, end;
    std::uint64_t wanted;  // A bit for each guard.
  };

  static constexpr std::uint64_t always = std::uint64_t{1} << 63;
  [[gnu::always_inline]] static std::uint64_t bit_of(std::uint64_t id) {
    return std::uint64_t{1} << id % 64;
  }
  [[gnu::always_inline]] static std::uint64_t bit_of(Operation op) {
    return op ? bit_of(op.impl()->info->id) : 0;
  }

  /// Returns the slot of `id` in the open-addressed table, or the first slot with no id.
  [[gnu::always_inline]] std::size_t probe(std::uint64_t id) const {
    std::size_t at = id & (roots_.size() - 1);
    while (std::min(roots_[at].id ^ id, roots_[at].id) != 0) [[unlikely]]
      at = (at + 1) & (roots_.size() - 1);
    return at;
  }

  Root add_list(std::uint64_t id, std::span<const BoundPattern> a,
                std::span<const BoundPattern> b) {
    const auto first_run = static_cast<std::uint32_t>(runs_.size());
    std::uint64_t wanted = 0;
    while (!a.empty() || !b.empty()) {
      auto& source = b.empty() || (!a.empty() && tried_before(a[0], b[0])) ? a : b;
      const BoundPattern& next = source[0];
      source = source.subspan(1);
      const auto index = static_cast<std::uint32_t>(patterns_.size());
      if (runs_.size() == first_run || runs_.back().guard != next.guard) {
        runs_.push_back({next.guard, next.read_key, next.key, next.key, index, index});
      }
      PatternRun& run = runs_.back();
      run.lowest_key = std::min(run.lowest_key, next.key);
      run.highest_key = std::max(run.highest_key, next.key);
      ++run.end;
      patterns_.push_back(next);
      wanted |= next.guard.defining_op == 0 || next.guard.operand > 1
                    ? always
                    : bit_of(next.guard.defining_op);
    }
    return {id, first_run, static_cast<std::uint32_t>(runs_.size()), wanted};
  }

  std::vector<Root> roots_;
  std::vector<PatternRun> runs_;
  std::vector<RunnablePattern> patterns_;
};

template <class Base, class F>
struct LambdaPattern : Base {
  std::string name;
  int benefit;
  F function;
  LogicalResult match_and_rewrite(typename Base::Root op, PatternRewriter& rewriter) const {
    return function(op, rewriter);
  }
};

}  // namespace detail

/// A collection of rules and patterns for the drivers. Among patterns of equal benefit, those added
/// first are tried first. Copies share the patterns.
class PatternSet {
 public:
  PatternSet() = default;
  template <class... Patterns>
  PatternSet(const PatternTable<Patterns...>& table) {
    add(table);
  }

  template <class... Patterns>
  PatternSet& add(const PatternTable<Patterns...>& table) {
    using Table = PatternTable<Patterns...>;
    const auto* kept = new Table(table);
    const std::shared_ptr<const void> owner(
        static_cast<const void*>(kept),
        +[](const void* object) { delete static_cast<const Table*>(object); });
    const auto objects = boost::hana::unpack(kept->patterns, [](const Patterns&... pattern) {
      return std::array<const void*, sizeof...(Patterns)>{&pattern...};
    });
    // A name may be stored in its pattern, so it must be read from the copy that is kept.
    const auto names = boost::hana::unpack(kept->patterns, [](const Patterns&... pattern) {
      return std::array<std::string_view, sizeof...(Patterns)>{own_name(pattern)...};
    });
    static constexpr std::array<detail::DescribeRule, sizeof...(Patterns)> describers{
        detail::describer_of<Patterns>...};
    return adopt(kept->entries, owner, objects.data(), names.data(), describers.data());
  }

  /// Adds a lambda that takes `(Op<T>, PatternRewriter&)` as a pattern.
  template <DeclaredOp T, class F>
  PatternSet& add(std::string name, F function, int benefit = 1) {
    using Pattern = detail::LambdaPattern<OpRewritePattern<T>, F>;
    return add(patterns(Pattern{{}, std::move(name), benefit, std::move(function)}));
  }

  PatternSet& add(const PatternSet& other) { return merge(other.all_); }

  std::size_t size() const { return all_.size(); }
  /// Returns the patterns' names, in the order in which they were added.
  std::vector<std::string_view> names() const {
    std::vector<std::string_view> names(all_.size());
    for (const detail::BoundPattern& pattern : all_) names[pattern.index] = pattern.name;
    return names;
  }

  // For Graft's own headers.

  const detail::PatternIndex& impl() const { return index_; }
  /// Returns the patterns in the order in which they were added.
  [[gnu::noinline]] std::vector<detail::BoundPattern> in_order() const {
    std::vector<detail::BoundPattern> ordered(all_.size());
    for (const detail::BoundPattern& pattern : all_) ordered[pattern.index] = pattern;
    return ordered;
  }
  [[gnu::noinline]] PatternSet& add(std::vector<detail::BoundPattern> patterns) {
    detail::sort_entries(patterns.data(), patterns.data() + patterns.size());
    return merge(std::move(patterns));
  }

 private:
  template <class P>
  static std::string_view own_name([[maybe_unused]] const P& pattern) {
    if constexpr (requires { std::string_view(pattern.name); }) return pattern.name;
    return {};
  }

  [[gnu::noinline]] PatternSet& adopt(std::span<const detail::PatternEntry> entries,
                                      const std::shared_ptr<const void>& owner,
                                      const void* const* objects, const std::string_view* names,
                                      const detail::DescribeRule* describers) {
    std::vector<detail::BoundPattern> added(entries.size());
    for (std::size_t place = 0; place < entries.size(); ++place) {
      const std::size_t i = entries[place].index;
      detail::require(entries[place].apply != nullptr,
                      "a rule on expression trees cannot rewrite ops");
      added[place] = {{entries[place], objects[i]}, owner, describers[i]};
      if (!names[i].empty()) added[place].name = names[i];
    }
    return merge(std::move(added));
  }

  /// Merges in `added`, which must be sorted, and rebuilds the index.
  [[gnu::noinline]] PatternSet& merge(std::vector<detail::BoundPattern> added) {
    for (detail::BoundPattern& pattern : added) pattern.index += all_.size();
    std::vector<detail::BoundPattern> merged(all_.size() + added.size());
    std::merge(all_.begin(), all_.end(), added.begin(), added.end(), merged.begin(),
               detail::sorts_before);
    all_ = std::move(merged);
    index_ = detail::PatternIndex(all_);
    return *this;
  }

  std::vector<detail::BoundPattern> all_;
  detail::PatternIndex index_{all_};
};

}  // namespace graft
