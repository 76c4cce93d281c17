// The worklist of the rewrite drivers.
#pragma once

#include <algorithm>
#include <graft/ir.hpp>
#include <utility>
#include <vector>

namespace graft::detail {

/// The ops that a driver has yet to visit. Those added by `refill` come out first in, first out, if
/// it is `in_order`; an op that is pushed later comes out next. Each op stores its position in its
/// `slot`, so adding and removing take constant time. A driver that runs inside a pattern finds the
/// slots taken, and uses a side table.
class Worklist {
 public:
  explicit Worklist(Lane& lane)
      : lane_(lane), owns_slots_(!std::exchange(lane.slots_taken, true)) {}
  Worklist(const Worklist&) = delete;
  Worklist& operator=(const Worklist&) = delete;
  ~Worklist() {
    while (pop()) continue;
    if (owns_slots_) lane_.slots_taken = false;
  }

  /// Fills the list, which must be empty, by calling `fill`, which calls `push`.
  template <class Fill>
  void refill(bool in_order, Fill fill) {
    size_ = cursor_ = 0;
    fill();
    appended_ = in_order ? size_ : 0;
  }

  [[gnu::always_inline]] void push(Operation op) {
    if (slot(op) == 0) push_if(true, op);
  }
  /// Pushes `op`, which must not be in the list, if `wanted`. It does not branch on `wanted`, which
  /// is hard to predict.
  [[gnu::always_inline]] void push_if(bool wanted, Operation op) {
    if (size_ == ops_.size()) [[unlikely]]
      grow();
    ops_[size_] = offset_of(op.impl());
    size_ += wanted ? 1 : 0;
    slot(op) = static_cast<std::uint32_t>(size_) * wanted;
  }
  [[gnu::always_inline]] void remove(Operation op) {
    if (const std::uint32_t place = std::exchange(slot(op), 0)) ops_[place - 1] = 0;
  }

  /// Returns the next op, or null if the list is empty.
  [[gnu::always_inline]] Operation pop() {
    for (;;) {
      std::uint32_t offset = 0;
      if (size_ > appended_) {
        offset = ops_[--size_];
      } else if (cursor_ < appended_) {
        offset = ops_[cursor_++];
        // Prefetches an op further on, and its operands' ops, which mostly lie just before it.
        const auto* ahead = at_offset<char>(&lane_, ops_[std::min(cursor_ + 8, appended_ - 1)]);
        for (int line = -2; line <= 1; ++line) __builtin_prefetch(ahead + 64 * line);
      } else {
        return {};
      }
      if (offset == 0) continue;
      const Operation op(at_offset<OpData>(&lane_, offset));
      slot(op) = 0;
      return op;
    }
  }

 private:
  [[gnu::always_inline]] std::uint32_t& slot(Operation op) {
    return owns_slots_ ? op.impl()->slot : slot_in_table(op);
  }
  [[gnu::noinline]] void grow() { ops_.resize(2 * size_ + 64); }
  [[gnu::noinline]] std::uint32_t& slot_in_table(Operation op) { return table_[op]; }

  Lane& lane_;
  bool owns_slots_;
  std::vector<std::uint32_t> ops_;
  std::size_t size_ = 0, cursor_ = 0, appended_ = 0;
  SideTable<Operation, std::uint32_t> table_;
};

}  // namespace graft::detail
