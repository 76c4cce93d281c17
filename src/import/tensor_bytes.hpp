// Makes tensors that view the bytes of a file, without trusting the sizes in its header.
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

/// Returns a tensor that views `data` in place, or a copy if it holds bools other than 0 and 1.
inline Tensor view_bytes(ElementType type, std::vector<std::int64_t> shape,
                         const MappedFile& data) {
  const std::size_t expected = declared_bytes(type, shape);
  if (data.bytes.size() != expected) {
    refuse("it holds {} bytes of data, but its type and shape need {}", data.bytes.size(),
           expected);
  }
  return Tensor::view(type, std::move(shape), data.bytes.data(), data.owner).with_plain_bools();
}

}  // namespace graft::import
