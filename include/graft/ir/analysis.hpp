// The cache of analyses, which are computed on demand and kept until the IR changes.
#pragma once

#include <graft/ir.hpp>
#include <memory>
#include <typeinfo>
#include <vector>

namespace graft {

namespace detail {
/// Converts to any `Op<T>`, for an analysis whose constructor takes a typed op.
struct AsTypedOp {
  Operation op;
  template <class T>
  operator Op<T>() const {
    return op.cast<T>();
  }
};
}  // namespace detail

/// Caches the analyses of one op. An analysis is any class that is constructed from the op, as an
/// `Operation` or an `Op<T>`, or from the op and this cache. A class that is constructed from a
/// `Context&` is instead kept in `Program::state`: it must keep itself up to date, and is never
/// invalidated. Any other class would be constructed empty, so it must already be in
/// `Program::state`.
class AnalysisCache {
 public:
  explicit AnalysisCache(Operation op) : op_(op) {}

  Operation op() const { return op_; }

  /// Returns the analysis A, which is computed on first use.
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

  /// Drops every analysis that is not `preserved`, and every analysis that depends on a dropped
  /// one.
  [[gnu::noinline]] void invalidate(std::span<const std::type_info* const> preserved = {}) {
    // Each entry follows its dependencies, so one pass is enough.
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
  // Collects the dependencies of the analysis that is being constructed.
  std::vector<const std::type_info*>* needs_ = nullptr;
};

}  // namespace graft
