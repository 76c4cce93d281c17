// The device's global memory. Each byte has a shadow byte, its mark, that says who wrote it.
//
// The top bits of an address select a window, whose bytes lie in the middle of the range that the
// other bits span. A stray index therefore lands in no other object, and the host cannot
// dereference a device pointer.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <unordered_map>

#include "sim/fault.hpp"

namespace graft::sim {

/// The shadow state of one byte. A value above `written` means that the byte was written during
/// this launch, by a block that has that mark.
enum class Mark : std::uint8_t { unwritten, written };

inline void set_marks(Mark* marks, std::uint64_t count, Mark mark) {
  if (count > 0) std::memset(marks, static_cast<int>(mark), count);
}

/// An allocation, or one tensor inside an allocation.
struct Window {
  Address address = 0;  ///< The device address of its first byte.
  std::uint64_t bytes = 0;
  std::byte* data = nullptr;
  Mark* marks = nullptr;
  std::string name{};
  bool read_only = false;
  bool stored_to = false;  ///< Whether this launch has stored to it.
  std::uint64_t sectors = 0;
  std::shared_ptr<void> storage{};  ///< Null for a view.

  /// Returns the offset of the `size` bytes at `at`. Throws `Fault` unless they are all in bounds.
  std::uint64_t offset_of(Address at, std::uint64_t size, int lane = -1) const {
    const std::uint64_t offset = at - address;
    if (offset > bytes || size > bytes - offset) refuse(at, size, lane);
    return offset;
  }
  /// Returns the offset of the first unwritten byte in a range, or the range's end if there is
  /// none.
  std::uint64_t first_unwritten(std::uint64_t offset, std::uint64_t size) const;

 private:
  [[noreturn]] void refuse(Address at, std::uint64_t size, int lane) const;
};

class GlobalMemory {
 public:
  static constexpr int window_bits = 40;
  /// The bases of shared and local memory in the generic address space.
  static constexpr Address shared_base = Address{1} << window_bits;
  static constexpr Address local_base = Address{2} << window_bits;

  explicit GlobalMemory(std::uint64_t capacity) : free_bytes_(capacity) {}

  /// These throw `Fault` if memory runs out or the address is invalid.
  Window& allocate(std::uint64_t bytes, std::string name);
  void release(Address address);
  Window& window_at(Address address, int lane = -1);

  /// Opens a view: a window that aliases only the `bytes` bytes at `address`, under a new address
  /// with the same alignment. It lasts until `end_launch`.
  Window& open_view(Address address, std::uint64_t bytes, std::string name);
  /// Closes the views, and makes what was written visible to later launches.
  void end_launch();

  std::size_t allocations() const { return windows_.size(); }

 private:
  Window& add(Window window, Address misalignment);

  std::unordered_map<std::uint64_t, Window> windows_;
  std::uint64_t free_bytes_;
  std::uint64_t opened_ = 0;
};

}  // namespace graft::sim
