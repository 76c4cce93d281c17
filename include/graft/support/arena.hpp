// The memory of one context: a 4 GiB-aligned window of address space.
//
//   | header | interned data, kept to the end ... | ops and blocks, recycled ...            |
//   0                                             1 GiB                                 4 GiB
//
// Any address inside gives the window's base, so a link between two objects is just the low half
// of a pointer, and any handle finds its context without storing it.
#pragma once

#include <sys/mman.h>
#include <sys/resource.h>

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <mutex>
#include <stdexcept>

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, size) ((void)(address), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(address, size) ((void)(address), (void)(size))
#endif

namespace graft::detail {

static_assert(sizeof(void*) == 8, "graft needs a 64-bit address space");

inline constexpr std::uintptr_t window_size = std::uintptr_t{1} << 32;
inline constexpr std::size_t huge_page = std::size_t{2} << 20;

[[gnu::always_inline]] inline std::uintptr_t window_of(const void* inside) {
  return reinterpret_cast<std::uintptr_t>(inside) & ~(window_size - 1);
}
[[gnu::always_inline]] inline std::uint32_t offset_of(const void* inside) {
  return static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(inside));
}
template <class T>
[[gnu::always_inline]] inline T* at_offset(const void* inside, std::uint32_t offset) {
  return reinterpret_cast<T*>(window_of(inside) + offset);
}

/// A pointer in 32 bits. It must itself lie in the window that it points into.
template <class T>
struct Link {
  std::uint32_t offset;

  [[gnu::always_inline]] explicit operator bool() const { return offset != 0; }
  [[gnu::always_inline]] T* operator->() const { return at_offset<T>(this, offset); }
  [[gnu::always_inline]] T& operator*() const { return *at_offset<T>(this, offset); }
  [[gnu::always_inline]] T* get() const { return offset != 0 ? &**this : nullptr; }
  [[gnu::always_inline]] void set(const T* target) { offset = offset_of(target); }
};

constexpr std::size_t round_up(std::size_t size, std::size_t step) {
  return (size + step - 1) / step * step;
}

/// Hints that this memory, which the caller owns, is about to be written, so that its pages are
/// mapped in one call.
inline void prefault([[maybe_unused]] void* begin, [[maybe_unused]] std::size_t size) {
#ifdef MADV_POPULATE_WRITE
  const std::size_t skipped = (0 - reinterpret_cast<std::uintptr_t>(begin)) % 4096;
  if (size > skipped)
    madvise(static_cast<char*>(begin) + skipped, size - skipped, MADV_POPULATE_WRITE);
#endif
}

/// Asks for huge pages for memory that the caller owns. That saves most of the page-fault cost of
/// first writing a large block.
inline void prefer_huge_pages([[maybe_unused]] void* begin, [[maybe_unused]] std::size_t size) {
#ifdef MADV_HUGEPAGE
  const std::size_t skipped = (0 - reinterpret_cast<std::uintptr_t>(begin)) % huge_page;
  if (size >= skipped + huge_page)
    madvise(static_cast<char*>(begin) + skipped, (size - skipped) / huge_page * huge_page,
            MADV_HUGEPAGE);
#endif
}

/// Owns the window, and hands out its two parts in chunks. Thread-safe.
class Window {
 public:
  enum Part : std::uint8_t { permanent, recycled };
  static constexpr std::uint32_t recycled_start = window_size / 4;

  [[gnu::noinline]] Window() {
    if (!reserve()) claim();
  }
  Window(const Window&) = delete;
  Window& operator=(const Window&) = delete;
  [[gnu::noinline]] ~Window() {
    for (const Extent& extent : extents_) {
      ASAN_UNPOISON_MEMORY_REGION(base_ + extent.begin, extent.mapped - extent.begin);
      if (!reserved_) munmap(base_ + extent.begin, extent.mapped - extent.begin);
    }
    if (reserved_) munmap(base_, window_size);
  }

  /// Returns `size` fresh bytes of that part. Throws if the part is full.
  [[gnu::noinline]] std::byte* take(Part part, std::size_t size) {
    const std::lock_guard lock(mutex_);
    Extent& extent = extents_[part];
    if (size > extent.end - extent.top) {
      throw std::length_error(part == recycled ? "the IR outgrew its context's 3 GiB"
                                               : "interned data outgrew its context's 1 GiB");
    }
    if (extent.top + size > extent.mapped) grow(extent, extent.top + size);
    extent.top += size;
    return base_ + extent.top - size;
  }

  /// Frees everything in the recycled part at once.
  void recycle() {
    Extent& extent = extents_[recycled];
    ASAN_POISON_MEMORY_REGION(base_ + extent.begin, extent.top - extent.begin);
    extent.top = extent.begin;
  }

 private:
  struct Extent {
    std::size_t begin, top, mapped, end;
  };
  static constexpr std::size_t small_step = std::size_t{128} << 10;
  static constexpr int anonymous = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

  // Reserves an aligned window of address space. Returns false if address space is limited or the
  // mapping fails.
  bool reserve() {
    rlimit limit{};
    if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY) return false;
    void* mapping = mmap(nullptr, 2 * window_size, PROT_NONE, anonymous, -1, 0);
    if (mapping == MAP_FAILED) return false;
    auto* first = static_cast<std::byte*>(mapping);
    base_ = at_offset<std::byte>(first + window_size, 0);
    munmap(first, base_ - first);
    if (base_ != first + window_size) munmap(base_ + window_size, first + window_size - base_);
    return reserved_ = true;
  }

  // The fallback for `ulimit -v`, under which reserved address space counts as used. It reserves
  // nothing: it picks a window far below the system's mappings, and maps the first pages to mark it
  // as taken.
  void claim() {
    void* probe = mmap(nullptr, small_step, PROT_NONE, anonymous, -1, 0);
    if (probe == MAP_FAILED) out_of_memory();
    munmap(probe, small_step);
    const std::uintptr_t highest = window_of(probe) / window_size;
    for (std::uintptr_t index = highest - highest / 64; index > 1; --index) {
      base_ = reinterpret_cast<std::byte*>(index * window_size);
      if (!map(0, small_step)) continue;
      extents_[permanent].mapped = small_step;
      return;
    }
    out_of_memory();
  }

  bool map(std::size_t offset, std::size_t size) {
    if (reserved_) return mprotect(base_ + offset, size, PROT_READ | PROT_WRITE) == 0;
    void* mapping = mmap(base_ + offset, size, PROT_READ | PROT_WRITE, anonymous, -1, 0);
    if (mapping != MAP_FAILED && mapping != base_ + offset) munmap(mapping, size);
    return mapping == base_ + offset;
  }

  // Maps more of a part. Page faults are most of the cost of fresh memory, so a large part gets
  // prefaulted huge pages. Small programs stay on small pages.
  void grow(Extent& extent, std::size_t needed) {
    const bool large = needed - extent.begin > 4 * small_step;
    const std::size_t end = round_up(needed, large ? huge_page : small_step);
    if (!map(extent.mapped, end - extent.mapped)) out_of_memory();
#if defined(MADV_HUGEPAGE) && defined(MADV_POPULATE_WRITE)
    if (large) {
      madvise(base_ + extent.mapped, end - extent.mapped, MADV_HUGEPAGE);
      madvise(base_ + extent.mapped, end - extent.mapped, MADV_POPULATE_WRITE);
    }
#endif
    extent.mapped = end;
  }

  [[noreturn]] static void out_of_memory() { throw std::length_error("out of memory for the IR"); }

  std::mutex mutex_;
  std::byte* base_ = nullptr;
  bool reserved_ = false;
  std::array<Extent, 2> extents_{
      {{0, 0, 0, recycled_start}, {recycled_start, recycled_start, recycled_start, window_size}}};
};

/// A bump allocator over one part of a window, for one thread. If all sizes are multiples of 8, or
/// of 16, the results have that alignment.
template <Window::Part part>
class Bump {
 public:
  explicit Bump(Window& window) : window_(&window) {}

  [[gnu::always_inline]] std::byte* allocate(std::size_t size) {
    if (size > static_cast<std::size_t>(end_ - next_)) [[unlikely]]
      refill(size);
    ASAN_UNPOISON_MEMORY_REGION(next_, size);
    next_ += size;
    return next_ - size;
  }

 private:
  [[gnu::noinline]] void refill(std::size_t size) {
    const std::size_t chunk = round_up(size, std::size_t{32} << 10);
    std::byte* fresh = window_->take(part, chunk);
    if (fresh != end_) next_ = fresh;
    end_ = fresh + chunk;
  }

  Window* window_;
  std::byte* next_ = nullptr;
  std::byte* end_ = nullptr;
};

/// A bump allocator with a free list per size. It must itself lie in the window.
class Allocator {
 public:
  explicit Allocator(Window& window) : bump_(window) {}

  /// `size` must be a multiple of 8.
  [[gnu::always_inline]] std::byte* allocate(std::size_t size) {
    Link<std::byte>& list = free_[size_class(size)];
    if (!list) return bump_.allocate(size <= exact_limit ? size : std::bit_ceil(size));
    std::byte* memory = &*list;
    ASAN_UNPOISON_MEMORY_REGION(memory, size);
    std::memcpy(&list, memory, sizeof list);
    return memory;
  }

  [[gnu::always_inline]] void deallocate(void* memory, std::size_t size) {
    Link<std::byte>& list = free_[size_class(size)];
    std::memcpy(memory, &list, sizeof list);
    list.offset = offset_of(memory);
    ASAN_POISON_MEMORY_REGION(memory, size);
  }

 private:
  // Each size up to this has its own free list. Larger sizes are rounded up to a power of two.
  static constexpr std::size_t exact_limit = 512;
  [[gnu::always_inline]] static std::size_t size_class(std::size_t size) {
    return size <= exact_limit ? size / 8 : exact_limit / 8 + std::bit_width(size - 1);
  }

  Bump<Window::recycled> bump_;
  std::array<Link<std::byte>, exact_limit / 8 + 65> free_{};
};

}  // namespace graft::detail
