// The keys that `prim.draw` gives, the same on every target.
#pragma once

#include <atomic>
#include <cstdint>

namespace graft {

/// Counts up from a place that the seed decides. Any thread may call it.
class RandomKeys {
 public:
  /// A key is a size, and so has no more bits than this.
  static constexpr int bits = 56;

  /// The factor, 2^64 over the golden ratio, puts the keys of nearby seeds far apart.
  explicit RandomKeys(std::uint64_t seed) : next_(seed * 0x9E3779B97F4A7C15 >> (64 - bits)) {}

  std::int64_t next() { return static_cast<std::int64_t>(next_++ % (std::uint64_t{1} << bits)); }

 private:
  std::atomic<std::uint64_t> next_;
};

}  // namespace graft
