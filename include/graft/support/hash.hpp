// Hashes that are the same in every build, so that they can identify an op across libraries.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace graft::detail {

constexpr std::uint64_t hash_combine(std::uint64_t seed, std::uint64_t value) {
  const std::uint64_t product = (seed ^ value) * 0x9e3779b97f4a7c15;
  return product ^ (product >> 32);
}

/// Hashes a name. The result is never 0, which stands for "no op" and "no type".
constexpr std::uint64_t hash_name(std::string_view name) {
  std::uint64_t hash = name.size();
  for (const char c : name) hash = hash_combine(hash, static_cast<unsigned char>(c));
  return hash | std::uint64_t{1} << 63;
}

inline std::uint64_t hash_bytes(std::uint64_t seed, const void* data, std::size_t size) {
  const auto* bytes = static_cast<const unsigned char*>(data);
  for (; size >= 8; size -= 8, bytes += 8) {
    std::uint64_t word;
    std::memcpy(&word, bytes, 8);
    seed = hash_combine(seed, word);
  }
  if (size == 0) return seed;
  std::uint64_t tail = size;
  for (std::size_t i = 0; i < size; ++i) tail = tail << 8 | bytes[i];
  return hash_combine(seed, tail);
}

}  // namespace graft::detail
