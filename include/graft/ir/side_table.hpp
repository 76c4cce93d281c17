// Data about ops, values, blocks or types, kept outside them.
#pragma once

#include <graft/ir/operation.hpp>
#include <utility>
#include <vector>

namespace graft {

/// A hash map from the handles of one context. It cannot be iterated, so no output can come to
/// depend on addresses. Erase an entry when its key is erased: the memory will be used again.
template <class Key, class T>
class SideTable {
 public:
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }

  /// Returns null if the key is absent. The pointer lasts until the next insertion or erasure.
  [[gnu::always_inline]] const T* find(Key key) const {
    if (size_ == 0 || !key) return nullptr;
    const Slot& slot = slots_[probe(id(key))];
    return slot.key != 0 ? &slot.value : nullptr;
  }
  [[gnu::always_inline]] T* find(Key key) { return const_cast<T*>(std::as_const(*this).find(key)); }
  bool contains(Key key) const { return find(key) != nullptr; }

  /// Adds a default T if the key is absent.
  [[gnu::always_inline]] T& operator[](Key key) {
    if (2 * size_ >= slots_.size()) [[unlikely]]
      reserve(2 * size_ + 16);
    Slot& slot = slots_[probe(id(key))];
    size_ += slot.key == 0 ? 1 : 0;
    slot.key = id(key);
    return slot.value;
  }

  void erase(Key key) {
    if (!contains(key)) return;
    // Later entries of the probe sequence shift back into the hole, so no tombstones are needed.
    std::size_t hole = probe(id(key));
    for (std::size_t at = (hole + 1) & mask_; slots_[at].key != 0; at = (at + 1) & mask_) {
      if (((at - home(slots_[at].key)) & mask_) < ((at - hole) & mask_)) continue;
      slots_[std::exchange(hole, at)] = std::move(slots_[at]);
    }
    slots_[hole] = Slot{};
    --size_;
  }

  void clear() {
    slots_.clear();
    size_ = 0;
  }

  [[gnu::noinline]] void reserve(std::size_t count) {
    if (2 * count <= slots_.size()) return;
    std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(std::bit_ceil(2 * count)));
    mask_ = slots_.size() - 1;
    for (Slot& slot : old) {
      if (slot.key != 0) slots_[probe(slot.key)] = std::move(slot);
    }
  }

 private:
  struct Slot {
    std::uint32_t key = 0;
    T value{};
  };

  [[gnu::always_inline]] static std::uint32_t id(Key key) { return detail::offset_of(key.impl()); }
  // Returns the key's first slot. Keys from one page of memory get nearby slots, since they are
  // mostly used together.
  [[gnu::always_inline]] std::size_t home(std::uint32_t key) const {
    return (((key >> 12) * 0x9e3779b97f4a7c15 >> 32) + (key >> 3)) & mask_;
  }
  [[gnu::always_inline]] std::size_t probe(std::uint32_t key) const {
    std::size_t at = home(key);
    while (slots_[at].key != key && slots_[at].key != 0) at = (at + 1) & mask_;
    return at;
  }

  std::vector<Slot> slots_;
  std::size_t size_ = 0, mask_ = 0;
};

}  // namespace graft
