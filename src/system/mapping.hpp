// Files that are mapped read-only.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <memory>
#include <span>

namespace graft::runtime {

/// The deleter of a mapping that was never writable.
struct Unmap {
  std::size_t size;
  void operator()(void* start) const { munmap(start, size); }
};

/// If `owner` is such a mapping, evicts `bytes` from the process's resident memory. They can still
/// be read, which pages them in again.
inline void drop_mapped_pages(std::span<const std::byte> bytes,
                              const std::shared_ptr<const void>& owner) {
  const Unmap* mapping = std::get_deleter<Unmap>(owner);
  if (mapping == nullptr) return;
  const auto page = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
  const std::size_t before = reinterpret_cast<std::uintptr_t>(bytes.data()) % page;
  madvise(const_cast<std::byte*>(bytes.data() - before), before + bytes.size(), MADV_DONTNEED);
}

}  // namespace graft::runtime
