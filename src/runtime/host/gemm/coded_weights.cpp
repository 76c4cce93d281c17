// Chooses a coding for a model's narrow weights, and packs them into panels.
#include "runtime/host/gemm/coded_weights.hpp"

#include <bit>
#include <cmath>

#include "runtime/host/instruction_sets.hpp"
#include "system/threads.hpp"

namespace graft::runtime::gemm {
namespace {

std::int64_t position_in(const StoredMatrix& x, std::int64_t row, std::int64_t column) {
  return x.offset + row * x.row_stride + column * x.column_stride;
}

std::int32_t integer_at(const StoredMatrix& x, std::int64_t position) {
  const std::int64_t bit = position * x.bits;
  const std::int32_t field =
      std::to_integer<int>(x.data[bit / 8]) >> (bit % 8) & ((1 << x.bits) - 1);
  const std::int32_t sign = x.type == ElementType::i8 ? 1 << (x.bits - 1) : 0;
  return (field ^ sign) - sign;
}

float number_at(const StoredMatrix& x, std::int64_t row, std::int64_t column) {
  const std::int64_t position = position_in(x, row, column);
  if (x.type == ElementType::f32) return read<float>(x.data + 4 * position);
  if (!is_half(x.type)) return static_cast<float>(integer_at(x, position));
  const Portable::Halves half{read<std::uint16_t>(x.data + 2 * position)};
  Portable::Floats wide;
  if (x.type == ElementType::f16) {
    Portable::from_f16(wide, half);
  } else {
    Portable::from_bf16(wide, half);
  }
  return wide[0];
}

/// Returns the bits of `x` as an f16, if a finite f16 represents it exactly.
std::optional<std::uint16_t> as_f16(float x) {
  const auto magnitude = std::bit_cast<std::uint32_t>(std::abs(x) * 0x1p-112F);
  if (!(std::abs(x) <= 65504) || magnitude % (1 << 13) != 0 ||
      std::bit_cast<float>(magnitude) * 0x1p112F != std::abs(x))
    return std::nullopt;
  return magnitude >> 13 | (std::signbit(x) ? 0x8000 : 0);
}

int stored_bits(const StoredWeights& weights) { return weights.codes.bits <= 4 ? 4 : 8; }

/// Returns the offset that makes a code unsigned.
int code_offset(const StoredWeights& weights) {
  return weights.codes.type == ElementType::i8 ? 1 << (stored_bits(weights) - 1) : 0;
}

float stored_zero_point(const StoredWeights& weights, std::int64_t block, std::int64_t column) {
  const float given = weights.zero_points ? number_at(*weights.zero_points, block, column) : 0;
  return given + static_cast<float>(code_offset(weights) - (1 << (stored_bits(weights) - 1)));
}

void write_number(std::byte* row, ElementType type, std::int64_t column, float x) {
  if (type == ElementType::f32) {
    std::memcpy(row + 4 * column, &x, 4);
  } else {
    const std::uint16_t half = *as_f16(x);
    std::memcpy(row + 2 * column, &half, 2);
  }
}

/// Packs the codes of `column`, starting at `row`, into one word.
std::uint32_t word_at(const StoredWeights& weights, std::int64_t row, std::int64_t column) {
  const StoredMatrix& codes = weights.codes;
  const int bits = stored_bits(weights), offset = code_offset(weights);
  const std::int64_t count = std::min<std::int64_t>(32 / bits, weights.depth - row);
  const std::int64_t first = position_in(codes, row, column);
  if (codes.row_stride == 1 && codes.bits * count == 32 && first * bits % 8 == 0) {
    const std::uint32_t signs = bits == 4 ? 0x88888888 : 0x80808080;
    return read<std::uint32_t>(codes.data + first * bits / 8) ^ (offset != 0 ? signs : 0);
  }
  std::uint32_t word = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int32_t code = integer_at(codes, first + i * codes.row_stride) + offset;
    word |= static_cast<std::uint32_t>(code) << (bits * i);
  }
  return word;
}

/// Puts the first four codes in the low nibbles of the bytes, and the others in the high nibbles.
std::uint32_t interleave_nibbles(std::uint32_t word) {
  const auto spread = [](std::uint32_t four) {
    four = (four | four << 8) & 0x00ff00ff;
    return (four | four << 4) & 0x0f0f0f0f;
  };
  return spread(word & 0xffff) | spread(word >> 16) << 4;
}

void pack_halves(const StoredWeights& weights, std::int64_t width, std::byte* panel, Span columns) {
  for (std::int64_t k = 0; k < weights.depth; ++k) {
    for (std::int64_t j = 0; j < columns.count; ++j) {
      std::memcpy(panel + 2 * (k * width + j),
                  weights.codes.data + 2 * position_in(weights.codes, k, columns.first + j), 2);
    }
  }
}

void pack_codes(const StoredWeights& weights, const CodedLayout& layout, std::byte* to,
                Span columns) {
  const WeightCoding& coding = layout.coding;
  for (std::int64_t first = 0; first < weights.depth; first += coding.block) {
    const std::int64_t block = first / weights.block;
    const std::int64_t end = std::min(first + coding.block, weights.depth);
    for (std::int64_t j = 0, column = columns.first; j < columns.count; ++j, ++column) {
      write_number(to, coding.scale_type, j, number_at(*weights.scales, block, column));
      if (coding.zero_type) {
        write_number(to + layout.zero_points_at, *coding.zero_type, j,
                     stored_zero_point(weights, block, column));
      }
      std::byte* place = to + layout.codes_at + 4 * j;
      for (std::int64_t k = first; k < end; k += 32 / coding.bits, place += 4 * layout.width) {
        const std::uint32_t word = word_at(weights, k, column);
        const std::uint32_t stored = coding.rounds_lhs ? interleave_nibbles(word) : word;
        std::memcpy(place, &stored, 4);
      }
    }
    to += layout.block_bytes;
  }
}

}  // namespace

WeightCoding coding_for(const StoredWeights& weights) {
  if (is_half(weights.codes.type)) return {.type = weights.codes.type};
  const auto holds_for_all = [&](auto test) {
    for (std::int64_t j = 0; j < weights.columns; ++j) {
      for (std::int64_t block = 0; block * weights.block < weights.depth; ++block) {
        if (!test(block, j)) return false;
      }
    }
    return true;
  };
  const auto type_for = [&](auto number) {
    const auto fits = [&](std::int64_t block, std::int64_t j) { return as_f16(number(block, j)); };
    return holds_for_all(fits) ? ElementType::f16 : ElementType::f32;
  };
  const auto scale = [&](std::int64_t block, std::int64_t j) {
    return number_at(*weights.scales, block, j);
  };
  const auto zero_point = [&](std::int64_t block, std::int64_t j) {
    return stored_zero_point(weights, block, j);
  };
  WeightCoding coding{
      .type = ElementType::u8,
      .bits = stored_bits(weights),
      .block = std::gcd(weights.block < weights.depth ? weights.block : round_up(weights.depth, 32),
                        WeightCoding::longest_block),
      .scale_type = type_for(scale),
      .rounds_lhs = weights.rounds_lhs && stored_bits(weights) == 4};
  if (!holds_for_all([&](std::int64_t block, std::int64_t j) { return zero_point(block, j) == 0; }))
    coding.zero_type = type_for(zero_point);
  return coding;
}

void pack(const StoredWeights& weights, const CodedLayout& layout, std::byte* to, int threads) {
  parallel_for(threads, ceil_div(weights.columns, layout.width), [&](int, std::int64_t i) {
    std::byte* const panel = to + i * layout.panel_bytes();
    const Span columns{i * layout.width,
                       std::min(layout.width, weights.columns - i * layout.width)};
    std::memset(panel, 0, layout.panel_bytes());
    if (is_half(layout.coding.type)) {
      pack_halves(weights, layout.width, panel, columns);
    } else {
      pack_codes(weights, layout, panel, columns);
    }
  });
}

}  // namespace graft::runtime::gemm
