#include "runtime/arena.hpp"

#include <fmt/format.h>

#include <map>
#include <queue>

namespace graft::runtime {
namespace {

/// Hands out stretches of an address range that grows at its end.
class FreeList {
 public:
  std::size_t end() const { return end_; }

  /// The smallest gap that fits, else the end.
  std::size_t take(std::size_t bytes) {
    auto best = gaps_.end();
    for (auto gap = gaps_.begin(); gap != gaps_.end(); ++gap) {
      if (gap->second >= bytes && (best == gaps_.end() || gap->second < best->second)) best = gap;
    }
    if (best == gaps_.end()) {
      const bool ends_free =
          !gaps_.empty() && gaps_.rbegin()->first + gaps_.rbegin()->second == end_;
      const std::size_t offset = ends_free ? gaps_.extract(std::prev(gaps_.end())).key() : end_;
      if (__builtin_add_overflow(offset, bytes, &end_))
        throw Error("the run needs more memory than can be addressed");
      return offset;
    }
    const auto [offset, size] = *best;
    gaps_.erase(best);
    if (size > bytes) gaps_[offset + bytes] = size - bytes;
    return offset;
  }

  void give_back(std::size_t offset, std::size_t bytes) {
    if (const auto next = gaps_.extract(offset + bytes)) bytes += next.mapped();
    const auto gap = gaps_.emplace(offset, bytes).first;
    if (gap == gaps_.begin()) return;
    if (auto& [before, size] = *std::prev(gap); before + size == offset) {
      size += bytes;
      gaps_.erase(gap);
    }
  }

 private:
  std::map<std::size_t, std::size_t> gaps_;
  std::size_t end_ = 0;
};

}  // namespace

std::byte* GrowingBuffer::reserve(Backend& backend, std::size_t bytes) {
  if (bytes <= capacity_ && memory_) return data();
  // A value that grows a little in each turn of a loop must not be allocated in each.
  bytes = std::max({bytes, capacity_ + capacity_ / 4, std::size_t{1}});
  memory_.reset();
  capacity_ = 0;
  try {
    memory_ = backend.allocate(bytes);
  } catch (const std::bad_alloc&) {
    throw Error(fmt::format("out of memory: the run needs a block of {} bytes", bytes));
  }
  capacity_ = bytes;
  return data();
}

void Arena::place(Backend& backend, std::span<const Lifetime> lifetimes) {
  if (sizes_ == placed_sizes_) return;
  constexpr std::size_t alignment = 256;
  const auto room = [this](std::size_t buffer) {
    return (sizes_[buffer] + alignment - 1) / alignment * alignment;
  };
  placed_sizes_.clear();
  offsets_.assign(sizes_.size(), 0);
  FreeList free;
  using Live = std::pair<std::size_t, std::size_t>;  // last step, buffer
  std::priority_queue<Live, std::vector<Live>, std::greater<>> live;
  for (std::size_t buffer = 0; buffer < sizes_.size(); ++buffer) {
    for (; !live.empty() && live.top().first < lifetimes[buffer].first; live.pop()) {
      free.give_back(offsets_[live.top().second], room(live.top().second));
    }
    if (sizes_[buffer] == 0) continue;
    offsets_[buffer] = free.take(room(buffer));
    live.emplace(lifetimes[buffer].last, buffer);
  }
  memory_.reserve(backend, free.end());
  placed_sizes_ = sizes_;
}

}  // namespace graft::runtime
