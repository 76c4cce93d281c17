// Analyses, computed on demand and kept until the IR changes.
#pragma once

#include <graft/ir.hpp>
#include <memory>
#include <typeinfo>
#include <vector>

namespace graft {

namespace detail {
/// Stands for an op where a constructor takes an `Op<T>`.
struct AsTypedOp {
  Operation op;
  template <class T>
  operator Op<T>() const {
    return op.cast<T>();
  }
};
}  // namespace detail

/// The analyses of one op. An analysis is any class that is constructed from the op, as an
/// `Operation` or an `Op<T>`, or from the op and this cache. One that is constructed from the
/// `Context&` is the program's `state`, which keeps itself current and is never dropped. Any other
/// class would be empty, so it must be a `state` that the program has already.
class AnalysisCache {
 public:
  explicit AnalysisCache(Operation op) : op_(op) {}

  Operation op() const { return op_; }

  template <class A>
  A& get() {
    if constexpr (std::is_constructible_v<A, Operation, AnalysisCache&>) {
      return get_or_make<A>(op_, *this);
    } else if constexpr (std::is_constructible_v<A, Operation>) {
      return get_or_make<A>(op_);
    } else if constexpr (std::is_constructible_v<A, detail::AsTypedOp, AnalysisCache&>) {
      const detail::AsTypedOp typed{op_};
      return get_or_make<A>(typed, *this);
    } else if constexpr (std::is_constructible_v<A, detail::AsTypedOp>) {
      const detail::AsTypedOp typed{op_};
      return get_or_make<A>(typed);
    } else if constexpr (std::is_constructible_v<A, Context&> && !std::is_aggregate_v<A>) {
      return op_.program().state<A>();
    } else {
      A* state = op_.program().find_state<A>();
      detail::require(state != nullptr,
                      "analysis<A>: give A a public constructor from an Operation, or fill the "
                      "program's state<A>() first");
      return *state;
    }
  }

  /// Drops all but the `preserved`. An analysis that asked for another goes when that one does.
  [[gnu::noinline]] void invalidate(std::span<const std::type_info* const> preserved = {}) {
    // An entry comes after those that it needs.
    for (Entry& entry : entries_) {
      entry.stale = true;
      for (const std::type_info* type : preserved) entry.stale &= *type != *entry.type;
      for (const std::type_info* needed : entry.needs) entry.stale |= find(*needed)->stale;
    }
    for (std::size_t i = entries_.size(); i-- > 0;) {
      if (entries_[i].stale) entries_.erase(entries_.begin() + static_cast<std::ptrdiff_t>(i));
    }
  }

 private:
  struct Entry {
    const std::type_info* type;
    std::shared_ptr<void> object;
    std::vector<const std::type_info*> needs;
    bool stale = false;
  };

  Entry* find(const std::type_info& type) {
    for (Entry& entry : entries_) {
      if (*entry.type == type) return &entry;
    }
    return nullptr;
  }

  template <class A, class... Arguments>
  A& get_or_make(Arguments&... arguments) {
    if (needs_ != nullptr) needs_->push_back(&typeid(A));
    if (Entry* entry = find(typeid(A))) return *static_cast<A*>(entry->object.get());
    std::vector<const std::type_info*> needs;
    auto* outer = std::exchange(needs_, &needs);
    const auto made = std::make_shared<A>(arguments...);
    needs_ = outer;
    entries_.push_back({&typeid(A), made, std::move(needs)});
    return *made;
  }

  Operation op_;
  std::vector<Entry> entries_;
  std::vector<const std::type_info*>* needs_ = nullptr;  // Of the analysis being constructed.
};

}  // namespace graft
