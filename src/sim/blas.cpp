// Checks and computes matrix products in the simulator's global memory.
#include "sim/blas.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "sim/floats.hpp"

namespace graft::sim {
namespace {

using cuda::BlasOperation;
using cuda::BlasType;

std::int64_t element_bytes(BlasType type) {
  return type == BlasType::f64 ? 8 : type == BlasType::f32 ? 4 : 2;
}
Type::Kind half_kind(BlasType type) {
  return type == BlasType::bf16 ? Type::bfloat : Type::floating;
}

/// Returns the window and the offset of one stored column of the batch's matrix number `item`.
std::pair<Window&, std::uint64_t> find_column(const GemmCall::Matrix& matrix, std::int64_t item,
                                              std::int64_t column, std::int64_t length,
                                              GlobalMemory& memory) {
  const std::int64_t bytes = element_bytes(matrix.type);
  Window& window = memory.window_at(matrix.address);
  const Address at =
      matrix.address + (item * matrix.batch_stride + column * matrix.leading) * bytes;
  return {window, window.offset_of(at, length * bytes)};
}

Address read_table(Address table, std::int64_t item, GlobalMemory& memory) {
  const Window& window = memory.window_at(table);
  Address entry = 0;
  std::memcpy(&entry, window.data + window.offset_of(table + item * sizeof entry, sizeof entry),
              sizeof entry);
  if (entry % 16 != 0) throw Fault{Status::misaligned_address, "misaligned: a matrix in a table"};
  return entry;
}

/// Returns op(matrix), which is `rows` x `columns`, packed column-major.
template <class Sum>
std::vector<Sum> read_matrix(const GemmCall::Matrix& matrix, std::int64_t item, std::int64_t rows,
                             std::int64_t columns, GlobalMemory& memory) {
  const bool transposed = matrix.operation == BlasOperation::transpose;
  const std::int64_t length = transposed ? columns : rows;
  const std::int64_t bytes = element_bytes(matrix.type);
  std::vector<Sum> values(rows * columns);
  for (std::int64_t j = 0; length > 0 && j < (transposed ? rows : columns); ++j) {
    const auto [window, offset] = find_column(matrix, item, j, length, memory);
    if (const auto at = window.first_unwritten(offset, length * bytes);
        at < offset + length * bytes) {
      throw Fault{Status::launch_failed,
                  fmt::format("read of unwritten memory: offset {} of {}", at, window.name)};
    }
    for (std::int64_t i = 0; i < length; ++i) {
      Sum& value = values[transposed ? i * rows + j : j * rows + i];
      std::uint16_t half = 0;
      if (bytes == 2) {
        std::memcpy(&half, window.data + offset + i * bytes, sizeof half);
        value = widen_half(half, half_kind(matrix.type));
      } else {
        std::memcpy(&value, window.data + offset + i * bytes, sizeof value);
      }
    }
  }
  return values;
}

/// sums += column * factor. Runs of a fixed length vectorise at -O2.
template <class Sum>
void add_scaled(Sum* __restrict sums, const Sum* __restrict column, Sum factor,
                std::int64_t count) {
  constexpr int run = 16;
  for (; count >= run; count -= run, sums += run, column += run) {
    for (int i = 0; i < run; ++i) sums[i] += column[i] * factor;
  }
  for (int i = 0; i < count; ++i) sums[i] += column[i] * factor;
}

template <class Sum>
void multiply(const GemmCall& call, std::int64_t item, GlobalMemory& memory) {
  const auto a = read_matrix<Sum>(call.a, item, call.m, call.k, memory);
  const auto b = read_matrix<Sum>(call.b, item, call.k, call.n, memory);
  const auto c = read_matrix<Sum>(call.c, item, call.beta == 0 ? 0 : call.m, call.n, memory);
  const auto bias = read_matrix<Sum>({call.bias, BlasOperation::none, call.c.type, call.m, 0}, 0,
                                     call.bias == 0 ? 0 : call.m, 1, memory);
  const std::int64_t bytes = element_bytes(call.c.type);
  std::vector<Sum> sums(call.m);
  std::vector<Sum> partial(call.m);
  for (std::int64_t j = 0; j < call.n; ++j) {
    // Sum in blocks, as a real library's tiles do. One running sum would be less accurate.
    constexpr std::int64_t block = 128;
    std::ranges::fill(sums, 0);
    for (std::int64_t first = 0; first < call.k; first += block) {
      std::ranges::fill(partial, 0);
      for (std::int64_t p = first; p < std::min(first + block, call.k); ++p) {
        add_scaled(partial.data(), &a[p * call.m], b[j * call.k + p], call.m);
      }
      add_scaled(sums.data(), partial.data(), Sum{1}, call.m);
    }
    const auto [window, offset] = find_column(call.c, item, j, call.m, memory);
    for (std::int64_t i = 0; i < call.m; ++i) {
      Sum value = static_cast<Sum>(call.alpha) * sums[i];
      if (call.beta != 0) value += static_cast<Sum>(call.beta) * c[j * call.m + i];
      if (call.bias != 0) value += bias[i];
      if (bytes == 2) {
        const std::uint16_t half = narrow_to_half(value, half_kind(call.c.type));
        std::memcpy(window.data + offset + i * bytes, &half, sizeof half);
      } else {
        std::memcpy(window.data + offset + i * bytes, &value, sizeof value);
      }
    }
    set_marks(window.marks + offset, call.m * bytes, Mark::written);
  }
}

}  // namespace

void check_gemm(const GemmCall& call) {
  const auto fits = [](const GemmCall::Matrix& matrix, std::int64_t rows, std::int64_t columns) {
    const std::int64_t length = matrix.operation == BlasOperation::none ? rows : columns;
    return matrix.leading >= std::max<std::int64_t>(length, 1) && matrix.batch_stride >= 0 &&
           matrix.address % element_bytes(matrix.type) == 0;
  };
  if (std::min({call.m, call.n, call.k, call.batch}) < 0 || !fits(call.a, call.m, call.k) ||
      !fits(call.b, call.k, call.n) || !fits(call.c, call.m, call.n) ||
      (call.batch > 1 && call.c.batch_stride == 0 && !call.tables)) {
    throw Fault{Status::invalid_value, "a size, a stride or an alignment is wrong"};
  }
  const bool widens = element_bytes(call.a.type) == 2 && call.c.type == BlasType::f32;
  if (call.a.type != call.b.type || (call.a.type != call.c.type && !widens) ||
      (call.compute == cuda::BlasCompute::f64) != (call.c.type == BlasType::f64)) {
    throw Fault{Status::invalid_value, "the types do not agree"};
  }
}

void run_gemm(const GemmCall& call, GlobalMemory& memory) try {
  for (std::int64_t item = 0; item < call.batch && call.m > 0; ++item) {
    GemmCall one = call;
    for (GemmCall::Matrix* matrix : {&one.a, &one.b, &one.c}) {
      if (call.tables) matrix->address = read_table(matrix->address, item, memory);
    }
    if (call.compute == cuda::BlasCompute::f64) {
      multiply<double>(one, item, memory);
    } else {
      multiply<float>(one, item, memory);
    }
  }
} catch (Fault& fault) {
  fault.message = "cuBLAS gemm: " + fault.message;
  throw;
}

}  // namespace graft::sim
