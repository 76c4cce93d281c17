// Finds enclosing ops for many queries, without paying for the nesting depth on each one.
#pragma once

#include <graft/ir/side_table.hpp>

namespace graft::detail {

/// Caches the results of long searches up the parent chain. Short searches, which are nearly all,
/// are not cached.
class AncestorCache {
 public:
  /// Returns the nearest op that satisfies `is_wanted`, among `from` and its ancestors, or null.
  /// Every call must pass the same predicate.
  template <class Test>
  Operation nearest(Operation from, Test is_wanted) {
    constexpr int short_climb = 16;
    for (int i = 0; i < short_climb; ++i, from = from.parent_op()) {
      if (!from || is_wanted(from)) return from;
    }
    Operation end = from;
    while (end && !is_wanted(end) && !ends_.contains(end)) end = end.parent_op();
    const Operation* known = ends_.find(end);
    const Operation found = known != nullptr ? *known : end;
    for (; from != end; from = from.parent_op()) ends_[from] = found;
    return found;
  }

  /// Must be called when an op with regions is erased.
  void forget(Operation op) { ends_.erase(op); }
  /// Must be called when an op with regions has moved.
  void moved(Operation op) {
    if (ends_.contains(op)) ends_.clear();
  }

 private:
  SideTable<Operation, Operation> ends_;
};

}  // namespace graft::detail
