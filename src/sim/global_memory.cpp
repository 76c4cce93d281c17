// Allocates the windows of global memory, and finds them by address.
#include "sim/global_memory.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <span>
#include <utility>

namespace graft::sim {

void Window::refuse(Address at, std::uint64_t size, int lane) const {
  throw Fault{Status::illegal_address,
              fmt::format("out of bounds: {} bytes at offset {} of {}, which has {} bytes", size,
                          static_cast<std::int64_t>(at - address), name, bytes),
              lane};
}

std::uint64_t Window::first_unwritten(std::uint64_t offset, std::uint64_t size) const {
  const void* found = size == 0 ? nullptr : std::memchr(marks + offset, 0, size);
  return found != nullptr ? static_cast<const Mark*>(found) - marks : offset + size;
}

Window& GlobalMemory::add(Window window, Address misalignment) {
  // A window's number is reused only after millions of others, so a stale pointer finds nothing.
  constexpr std::uint64_t first_number = std::uint64_t{1} << 22;
  std::uint64_t number = 0;
  do number = first_number + opened_++ % first_number;
  while (windows_.contains(number));
  window.address = (number << window_bits) + (Address{1} << (window_bits - 1)) + misalignment;
  return windows_[number] = std::move(window);
}

Window& GlobalMemory::allocate(std::uint64_t bytes, std::string name) {
  constexpr std::uint64_t largest = std::uint64_t{1} << (window_bits - 1);
  void* storage = bytes <= std::min(free_bytes_, largest) ? std::calloc(2 * bytes + 1, 1) : nullptr;
  if (storage == nullptr) throw Fault{Status::out_of_memory, "out of memory"};
  free_bytes_ -= bytes;
  return add({.bytes = bytes,
              .data = static_cast<std::byte*>(storage),
              .marks = static_cast<Mark*>(storage) + bytes,
              .name = std::move(name),
              .storage = {storage, std::free}},
             0);
}

void GlobalMemory::release(Address address) {
  const auto found = windows_.find(address >> window_bits);
  if (found == windows_.end() || found->second.address != address) {
    throw Fault{Status::invalid_value, fmt::format("{:#x} is not an allocation", address)};
  }
  free_bytes_ += found->second.bytes;
  windows_.erase(found);
}

Window& GlobalMemory::window_at(Address address, int lane) {
  const auto found = windows_.find(address >> window_bits);
  if (found != windows_.end()) return found->second;
  throw Fault{Status::illegal_address,
              fmt::format("out of bounds: address {:#x} is in no allocation", address), lane};
}

Window& GlobalMemory::open_view(Address address, std::uint64_t bytes, std::string name) {
  constexpr Address allocation_alignment = 256;
  Window view{.bytes = bytes, .name = std::move(name)};
  if (bytes > 0) {
    const Window& whole = window_at(address);
    const std::uint64_t offset = whole.offset_of(address, bytes);
    view.data = whole.data + offset;
    view.marks = whole.marks + offset;
  }
  return add(std::move(view), address % allocation_alignment);
}

void GlobalMemory::end_launch() {
  for (auto& [number, window] : windows_) {
    if (!std::exchange(window.stored_to, false)) continue;
    for (Mark& mark : std::span(window.marks, window.bytes)) mark = std::min(mark, Mark::written);
  }
  std::erase_if(windows_, [](const auto& entry) { return !entry.second.storage; });
}

}  // namespace graft::sim
