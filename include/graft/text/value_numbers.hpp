// The numbers that the printer gives to values.
#pragma once

#include <array>
#include <charconv>
#include <graft/ir/side_table.hpp>
#include <memory>
#include <vector>

namespace graft::detail {

/// Writes `number` in decimal, and returns the end. Value numbers are most of a file, so this
/// computes eight digits at once in one word (SWAR), and may write eight bytes for any number.
[[gnu::always_inline]] inline char* write_number(char* at, std::uint32_t number) {
  if (std::endian::native != std::endian::little || number >= 100'000'000) [[unlikely]] {
    return std::to_chars(at, at + 10, number).ptr;
  }
  const std::uint64_t fours = number / 10'000 | std::uint64_t{number % 10'000} << 32;
  const std::uint64_t hundreds = fours * 10'486 >> 20 & 0x7f'0000'007f;
  const std::uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
  const std::uint64_t tens = twos * 103 >> 10 & 0xf'000f'000f'000f;
  const std::uint64_t digits = tens | (twos - 10 * tens) << 8;
  // Neighbouring numbers are about as long, so these branches are predicted, and the next text need
  // not wait for the digits.
  int leading_zeros = 7;
  for (std::uint32_t power = 10; number >= power; power *= 10) --leading_zeros;
  const std::uint64_t text = (digits | 0x3030'3030'3030'3030) >> 8 * leading_zeros;
  std::memcpy(at, &text, sizeof text);
  return at + 8 - leading_zeros;
}

/// A value is numbered where it first appears, which may be at a use.
class ValueNumbers {
 public:
  [[gnu::always_inline]] std::uint32_t of(Value value) {
    std::uint32_t& entry = value.impl()->tag() == 0 ? of_first_result(value) : of_other(value);
    const bool is_new = entry <= forgotten_;
    next_ += is_new ? 1 : 0;
    entry = is_new ? forgotten_ + next_ : entry;
    return entry - forgotten_ - 1;
  }

  std::uint32_t next() const { return next_; }
  /// Makes `number` the next number to be given. Going back to 0 also forgets all numbers.
  void go_back_to(std::uint32_t number) {
    highest_ = std::max(highest_, std::exchange(next_, number));
    if (number == 0) forgotten_ += std::exchange(highest_, 0);
  }

 private:
  // No two ops are closer than `op_spacing` bytes, so an op's address is an index that needs no
  // hashing.
  static constexpr std::uint32_t op_spacing = 32, page_entries = 512;
  static_assert(sizeof(OpData) >= op_spacing);
  using Page = std::array<std::uint32_t, page_entries>;

  [[gnu::always_inline]] std::uint32_t& of_first_result(Value value) {
    const std::uint32_t at = (offset_of(value.impl()) - Window::recycled_start) / op_spacing;
    if (at / page_entries >= pages_.size() || !pages_[at / page_entries]) [[unlikely]]
      add_page(at / page_entries);
    return (*pages_[at / page_entries])[at % page_entries];
  }
  [[gnu::noinline]] std::uint32_t& of_other(Value value) { return others_[value]; }
  [[gnu::noinline]] void add_page(std::size_t number) {
    if (number >= pages_.size()) pages_.resize(number + 1);
    pages_[number] = std::make_unique<Page>();
  }

  // Each entry is `forgotten_ + 1 + number`, so raising `forgotten_` invalidates all entries at
  // once.
  std::vector<std::unique_ptr<Page>> pages_;
  SideTable<Value, std::uint32_t> others_;
  std::uint32_t next_ = 0, highest_ = 0, forgotten_ = 0;
};

}  // namespace graft::detail
