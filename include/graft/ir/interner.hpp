// Interning: keeps one copy of each distinct byte string, for as long as the context lives.
#pragma once

#include <cstring>
#include <graft/ir/storage.hpp>
#include <graft/support/hash.hpp>
#include <mutex>
#include <vector>

namespace graft::detail {

/// An open-addressing hash set of byte strings. It is thread-safe.
class Interner {
 public:
  explicit Interner(Window& window) : memory_(window) {}

  /// Returns the unique copy of the bytes. `id` and `descriptor` identify a type, and are 0 for
  /// other data.
  [[gnu::noinline]] const Interned* intern(const void* bytes, std::size_t size,
                                           std::uint64_t id = 0, std::uint32_t descriptor = 0) {
    const auto hash = static_cast<std::uint32_t>(hash_bytes(id, bytes, size));
    const std::lock_guard lock(mutex_);
    if (2 * count_ >= slots_.size()) grow();
    std::size_t at = hash & (slots_.size() - 1);
    for (; slots_[at].record != nullptr; at = (at + 1) & (slots_.size() - 1)) {
      const Interned* record = slots_[at].record;
      if (slots_[at].hash == hash && record->id == id && record->size == size &&
          (size == 0 || std::memcmp(record->bytes(), bytes, size) == 0)) {
        return record;
      }
    }
    std::byte* memory = memory_.allocate(sizeof(Interned) + round_up(size, 16));
    if (size != 0) std::memcpy(memory + sizeof(Interned), bytes, size);
    ++count_;
    slots_[at] = {new (memory) Interned{id, static_cast<std::uint32_t>(size), {descriptor}}, hash};
    return slots_[at].record;
  }

 private:
  struct Slot {
    const Interned* record;
    std::uint32_t hash;
  };

  void grow() {
    std::vector<Slot> larger(slots_.empty() ? 64 : 2 * slots_.size());
    for (const Slot& slot : slots_) {
      if (slot.record == nullptr) continue;
      std::size_t at = slot.hash & (larger.size() - 1);
      while (larger[at].record != nullptr) at = (at + 1) & (larger.size() - 1);
      larger[at] = slot;
    }
    slots_.swap(larger);
  }

  std::mutex mutex_;
  Bump<Window::permanent> memory_;
  std::vector<Slot> slots_;
  std::size_t count_ = 0;
};

}  // namespace graft::detail
