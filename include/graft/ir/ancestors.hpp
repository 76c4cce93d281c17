// Searches upwards from many ops, without taking time in the depth of nesting for each.
#pragma once

#include <graft/ir/side_table.hpp>

namespace graft::detail {

/// Remembers where long climbs ended. Short ones, which are nearly all, leave no trace.
class AncestorCache {
 public:
  /// The nearest op that is or holds `from` and `is_wanted`, or null. Pass the same test each time.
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

  /// Call it when an op with regions is erased.
  void forget(Operation op) { ends_.erase(op); }
  /// Call it when an op with regions has moved.
  void moved(Operation op) {
    if (ends_.contains(op)) ends_.clear();
  }

 private:
  SideTable<Operation, Operation> ends_;
};

}  // namespace graft::detail
