#include "system/checksum.hpp"

#include <bit>
#include <cstring>

namespace graft::runtime {
namespace {

constexpr std::uint64_t prime1 = 0x9E3779B185EBCA87, prime2 = 0xC2B2AE3D27D4EB4F,
                        prime3 = 0x165667B19E3779F9, prime4 = 0x85EBCA77C2B2AE63,
                        prime5 = 0x27D4EB2F165667C5;

template <class Word>
std::uint64_t take_word(std::string_view& bytes) {
  Word word = 0;
  std::memcpy(&word, &bytes.front(), sizeof word);
  bytes.remove_prefix(sizeof word);
  return word;
}

std::uint64_t absorb(std::uint64_t lane, std::uint64_t word) {
  return std::rotl(lane + word * prime2, 31) * prime1;
}

}  // namespace

std::uint64_t checksum(std::string_view bytes, std::uint64_t seed) {
  const std::uint64_t length = bytes.size();
  std::uint64_t hash = seed + prime5;
  if (length >= 32) {
    std::uint64_t a = seed + prime1 + prime2, b = seed + prime2, c = seed, d = seed - prime1;
    while (bytes.size() >= 32) {
      a = absorb(a, take_word<std::uint64_t>(bytes));
      b = absorb(b, take_word<std::uint64_t>(bytes));
      c = absorb(c, take_word<std::uint64_t>(bytes));
      d = absorb(d, take_word<std::uint64_t>(bytes));
    }
    hash = std::rotl(a, 1) + std::rotl(b, 7) + std::rotl(c, 12) + std::rotl(d, 18);
    for (const std::uint64_t lane : {a, b, c, d}) hash = (hash ^ absorb(0, lane)) * prime1 + prime4;
  }
  hash += length;
  while (bytes.size() >= 8)
    hash = std::rotl(hash ^ absorb(0, take_word<std::uint64_t>(bytes)), 27) * prime1 + prime4;
  if (bytes.size() >= 4)
    hash = std::rotl(hash ^ take_word<std::uint32_t>(bytes) * prime1, 23) * prime2 + prime3;
  while (!bytes.empty())
    hash = std::rotl(hash ^ take_word<std::uint8_t>(bytes) * prime5, 11) * prime1;
  hash = (hash ^ hash >> 33) * prime2;
  hash = (hash ^ hash >> 29) * prime3;
  return hash ^ hash >> 32;
}

}  // namespace graft::runtime
