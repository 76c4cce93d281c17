// Tensors over the bytes of a file, whose header may lie.
#pragma once

#include <algorithm>
#include <bit>
#include <graft/tensor/tensor.hpp>

#include "import/mapped_file.hpp"
#include "import/refuse.hpp"

namespace graft::import {

static_assert(std::endian::native == std::endian::little, "weights are read in place");

inline std::size_t declared_bytes(ElementType type, std::span<const std::int64_t> shape) {
  const auto count = detail::checked_element_count(shape);
  if (!count) refuse("its shape has a negative extent, or too many elements");
  return static_cast<std::size_t>(*count) * size_of(type);
}

/// Views `data` in place, unless it holds bools other than 0 and 1.
inline Tensor view_bytes(ElementType type, std::vector<std::int64_t> shape,
                         const MappedFile& data) {
  const std::size_t expected = declared_bytes(type, shape);
  if (data.bytes.size() != expected) {
    refuse("it holds {} bytes of data, but its type and shape need {}", data.bytes.size(),
           expected);
  }
  return Tensor::view(type, std::move(shape), data.bytes.data(), data.owner).with_plain_bools();
}

/// The integers of `bits` bits that `packed` holds, the lowest bits of each byte first. `type` is
/// u8 or i8, and `shape` has no more elements than there are.
inline Tensor unpacked(const Tensor& packed, int bits, ElementType type,
                       std::vector<std::int64_t> shape) {
  Tensor tensor(type, std::move(shape));
  const std::span<const std::uint8_t> bytes = packed.elements<std::uint8_t>();
  const int mask = (1 << bits) - 1, sign = type == ElementType::i8 ? 1 << (bits - 1) : 0;
  for (std::int64_t i = 0, count = tensor.size(); i < count; ++i) {
    const int field = bytes[i * bits / 8] >> (i * bits % 8) & mask;
    tensor.set_bits(i, static_cast<ElementBits>((field ^ sign) - sign));
  }
  return tensor;
}

}  // namespace graft::import
