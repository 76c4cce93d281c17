// The interpreter's data-movement ops. The caller has already checked the shapes.
#pragma once

#include <graft/tensor/scalar_eval.hpp>
#include <graft/tensor/tensor.hpp>

namespace graft::detail::reference {

using Extents = std::vector<std::int64_t>;

/// Maps a multi-index to the position `offset + index . strides`.
struct Layout {
  Extents strides;
  std::int64_t offset = 0;
};

inline Layout row_major(const Extents& shape) {
  Layout layout{Extents(shape.size(), 1)};
  for (std::size_t axis = shape.size(); axis-- > 1;) {
    layout.strides[axis - 1] = layout.strides[axis] * shape[axis];
  }
  return layout;
}

/// Calls `visit(position in a, position in b)` for each index of `shape`, in row-major order.
template <class Visit>
void for_each_position(const Extents& shape, const Layout& a, const Layout& b, Visit visit) {
  if (checked_element_count(shape) == 0) return;
  if (shape.empty()) return visit(a.offset, b.offset);
  const std::size_t last = shape.size() - 1;
  Extents index(last);
  for (std::int64_t i = a.offset, j = b.offset;;) {
    for (std::int64_t k = 0; k < shape[last]; ++k) {
      visit(i + k * a.strides[last], j + k * b.strides[last]);
    }
    std::size_t axis = last;
    for (; axis > 0 && index[axis - 1] + 1 == shape[axis - 1]; --axis) {
      i -= index[axis - 1] * a.strides[axis - 1];
      j -= index[axis - 1] * b.strides[axis - 1];
      index[axis - 1] = 0;
    }
    if (axis == 0) return;
    ++index[axis - 1];
    i += a.strides[axis - 1];
    j += b.strides[axis - 1];
  }
}

inline void copy_box(const Extents& box, const Tensor& from, const Layout& source, Tensor& to,
                     const Layout& destination) {
  for_each_position(box, source, destination,
                    [&](std::int64_t i, std::int64_t j) { to.set_bits(j, from.bits(i)); });
}

/// Returns a contiguous copy of `input` as seen through `layout`.
inline Tensor strided(const Tensor& input, const Extents& shape, const Layout& layout) {
  Tensor result(input.type(), shape);
  copy_box(shape, input, layout, result, row_major(shape));
  return result;
}

inline Tensor filled(ElementType type, const Extents& shape, ElementBits bits) {
  Tensor result(type, shape);
  for (std::int64_t i = 0; i < result.size(); ++i) result.set_bits(i, bits);
  return result;
}

inline Tensor iota(ElementType type, std::int64_t size) {
  Tensor result(type, {size});
  for (std::int64_t i = 0; i < size; ++i) result.set_bits(i, from_integer(type, i));
  return result;
}

inline Tensor broadcast(const Tensor& input, const Extents& axes, const Extents& shape) {
  const Extents strides = row_major(input.shape()).strides;
  Layout layout{Extents(shape.size())};
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (input.shape()[i] != 1) layout.strides[axes[i]] = strides[i];
  }
  return strided(input, shape, layout);
}

inline Tensor transpose(const Tensor& input, const Extents& permutation) {
  const Extents strides = row_major(input.shape()).strides;
  Extents shape;
  Layout layout;
  for (const std::int64_t axis : permutation) {
    shape.push_back(input.shape()[axis]);
    layout.strides.push_back(strides[axis]);
  }
  return strided(input, shape, layout);
}

inline Tensor slice(const Tensor& input, const Extents& starts, const Extents& steps,
                    const Extents& shape) {
  if (checked_element_count(shape) == 0) return {input.type(), shape};
  Layout layout = row_major(input.shape());
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    layout.offset += starts[axis] * layout.strides[axis];
    layout.strides[axis] *= shape[axis] > 1 ? steps[axis] : 0;
  }
  return strided(input, shape, layout);
}

inline Tensor windows(const Tensor& input, const Extents& steps, const Extents& dilations,
                      const Extents& shape) {
  Layout layout = row_major(input.shape());
  for (std::size_t i = 0, axis = input.rank() - steps.size(); i < steps.size(); ++i, ++axis) {
    layout.strides.push_back(layout.strides[axis] * dilations[i]);
    layout.strides[axis] *= steps[i];
  }
  return strided(input, shape, layout);
}

inline Tensor concat(std::span<const Tensor> inputs, std::size_t axis, const Extents& shape) {
  Tensor result(inputs[0].type(), shape);
  Layout destination = row_major(shape);
  for (const Tensor& input : inputs) {
    copy_box(input.shape(), input, row_major(input.shape()), result, destination);
    destination.offset += input.shape()[axis] * destination.strides[axis];
  }
  return result;
}

inline Tensor pad(const Tensor& input, ElementBits fill, const Extents& low, const Extents& shape) {
  Tensor result = filled(input.type(), shape, fill);
  Layout source = row_major(input.shape());
  Layout destination = row_major(shape);
  Extents overlap;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (low[axis] >= shape[axis] || low[axis] <= -input.shape()[axis]) return result;
    const std::int64_t begin = std::max<std::int64_t>(low[axis], 0);
    overlap.push_back(std::min(low[axis] + input.shape()[axis], shape[axis]) - begin);
    source.offset += (begin - low[axis]) * source.strides[axis];
    destination.offset += begin * destination.strides[axis];
  }
  copy_box(overlap, input, source, result, destination);
  return result;
}

/// Computes `prim::Append`. The result has spare capacity, which the next append to it fills in
/// place.
inline Tensor append(const Tensor& stack, const Tensor& slab, const Extents& shape) {
  struct Storage {
    std::shared_ptr<std::vector<std::byte>> bytes;
    // Storage poses as the deleter, so that `std::get_deleter` finds it from a tensor.
    void operator()(const void* /*data*/) const {}
  };
  const auto* found = std::get_deleter<Storage>(stack.owner());
  auto bytes = found != nullptr ? found->bytes : nullptr;
  const std::size_t size = stack.byte_size() + slab.byte_size();
  if (!bytes || bytes->size() != stack.byte_size() || bytes->capacity() < size) {
    bytes = std::make_shared<std::vector<std::byte>>();
    bytes->reserve(2 * size);
    bytes->assign(stack.data(), stack.data() + stack.byte_size());
  }
  bytes->resize(size);
  std::copy_n(slab.data(), slab.byte_size(), bytes->data() + stack.byte_size());
  return Tensor::view(stack.type(), shape, bytes->data(), {bytes->data(), Storage{bytes}});
}

/// These two exceptions are caught by the interpreter, which reports them against the op.
struct IndexOutOfRange {
  std::int64_t index, extent;
};
struct DivisionByZero {};

/// Like `evaluate`, but throws DivisionByZero for an integer divisor of 0.
inline ElementBits checked_evaluate(ScalarOp op, ElementType type,
                                    std::span<const ElementBits> operands) {
  if (divides_integers(op, type) && operands.back() == 0) throw DivisionByZero{};
  return evaluate(op, type, operands);
}

/// Returns an element as an index in [0, extent); a negative one counts from the end. Throws
/// IndexOutOfRange.
inline std::int64_t checked_index(ElementType type, ElementBits bits, std::int64_t extent) {
  const std::int64_t index = to_integer(type, bits);
  if (index >= extent || index < (is_signed_integer(type) ? -extent : 0)) {
    throw IndexOutOfRange{index, extent};
  }
  return index < 0 ? index + extent : index;
}

/// Computes `prim::Gather`.
inline Tensor gather(const Tensor& input, std::span<const Tensor> indices, std::size_t first_axis,
                     const Extents& sources, const Extents& shape) {
  const Extents strides = row_major(input.shape()).strides;
  Layout direct{Extents(shape.size())};
  Layout of_indices = direct;
  std::ranges::copy(row_major(indices[0].shape()).strides,
                    of_indices.strides.begin() + static_cast<std::ptrdiff_t>(first_axis));
  std::vector<std::size_t> indexed_axes;
  for (std::size_t axis = 0; axis < sources.size(); ++axis) {
    if (sources[axis] < 0) indexed_axes.push_back(axis);
    if (sources[axis] >= 0) direct.strides[sources[axis]] += strides[axis];
  }
  Tensor result(input.type(), shape);
  std::int64_t next = 0;
  for_each_position(shape, direct, of_indices, [&](std::int64_t position, std::int64_t j) {
    for (std::size_t k = 0; k < indices.size(); ++k) {
      const std::size_t axis = indexed_axes[k];
      position +=
          strides[axis] * checked_index(indices[k].type(), indices[k].bits(j), input.shape()[axis]);
    }
    result.set_bits(next++, input.bits(position));
  });
  return result;
}

}  // namespace graft::detail::reference
