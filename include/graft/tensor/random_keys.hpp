// The random-number keys that `prim.draw` returns, which are the same on every target.
#pragma once

#include <atomic>
#include <cstdint>

namespace graft {

/// Hands out consecutive keys, from a start that depends on the seed. It is thread-safe.
class RandomKeys {
 public:
  /// The number of bits in a key. A key is bound to a size symbol, so it must stay within
  /// `max_extent`.
  static constexpr int bits = 56;

  /// The factor, 2^64 over the golden ratio, puts the keys of nearby seeds far apart.
  explicit RandomKeys(std::uint64_t seed) : next_(seed * 0x9E3779B97F4A7C15 >> (64 - bits)) {}

  std::int64_t next() { return static_cast<std::int64_t>(next_++ % (std::uint64_t{1} << bits)); }

 private:
  std::atomic<std::uint64_t> next_;
};

}  // namespace graft
