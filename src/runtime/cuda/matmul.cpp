// Maps a batched matmul to pointer tables or to strided batches.
#include "runtime/cuda/matmul.hpp"

#include <algorithm>

namespace graft::cuda {
namespace {

constexpr std::size_t no_axis = ~std::size_t{0};

/// Returns the address of the matrix at each point of the batch, holding `fixed_axis` at 0.
std::vector<Address> matrix_addresses(const runtime::MatmulCall& call,
                                      const runtime::MatrixBatch& x, ElementType type,
                                      std::size_t fixed_axis) {
  std::vector<Address> addresses{reinterpret_cast<Address>(x.data)};
  for (std::size_t axis = 0; axis < call.batch.size(); ++axis) {
    if (axis == fixed_axis) continue;
    std::vector<Address> finer;
    for (const Address first : addresses) {
      for (std::int64_t i = 0; i < call.batch[axis]; ++i) {
        finer.push_back(first + i * x.batch_strides[axis] * size_of(type));
      }
    }
    addresses = std::move(finer);
  }
  return addresses;
}

/// Returns whether every matrix of the batch is 16-byte aligned. cuBLAS cannot inspect the
/// addresses in a device table, and assumes that they are.
bool is_aligned_throughout(const runtime::MatrixBatch& x, ElementType type) {
  constexpr std::size_t alignment = 16;
  const auto keeps = [&](std::int64_t stride) { return stride * size_of(type) % alignment == 0; };
  return reinterpret_cast<Address>(x.data) % alignment == 0 &&
         std::ranges::all_of(x.batch_strides, keeps);
}

}  // namespace

Address Matmuls::table_of(std::vector<Address> addresses) {
  if (const auto known = tables_.find(addresses); known != tables_.end()) {
    return known->second.address();
  }
  Buffer table = device_.allocate(addresses.size() * sizeof(Address));
  device_.upload(table.address(), addresses.data(), addresses.size() * sizeof(Address));
  return tables_.emplace(std::move(addresses), std::move(table)).first->second.address();
}

bool Matmuls::trim_tables() {
  constexpr std::size_t most_tables = 1024;
  if (tables_.size() <= most_tables) return false;
  tables_.clear();
  return true;
}

int Matmuls::run(const runtime::MatmulCall& call) {
  const auto matrices = [](const runtime::MatrixBatch& x, Address address, std::size_t axis) {
    return Matrices{address, x.row_stride, x.column_stride,
                    axis < x.batch_strides.size() ? x.batch_strides[axis] : 0};
  };

  // Attention's heads have two batch axes, which no single stride describes.
  if (call.batch.size() > 1 && is_aligned_throughout(call.a, call.type) &&
      is_aligned_throughout(call.b, call.type) && is_aligned_throughout(call.c, call.result_type)) {
    std::int64_t count = 1;
    for (const std::int64_t extent : call.batch) count *= extent;
    const auto tabled = [&](const runtime::MatrixBatch& x, ElementType type) {
      return matrices(x, table_of(matrix_addresses(call, x, type, no_axis)), no_axis);
    };
    device_.gemm({call.type, count, call.m, call.n, call.k, tabled(call.a, call.type),
                  tabled(call.b, call.type), tabled(call.c, call.result_type),
                  Gemm::Batching::tables, call.result_type});
    return 1;
  }

  const std::size_t longest = std::ranges::max_element(call.batch) - call.batch.begin();
  const std::vector<Address> a = matrix_addresses(call, call.a, call.type, longest);
  const std::vector<Address> b = matrix_addresses(call, call.b, call.type, longest);
  const std::vector<Address> c = matrix_addresses(call, call.c, call.result_type, longest);
  for (std::size_t i = 0; i < c.size(); ++i) {
    device_.gemm({call.type, call.batch.empty() ? 1 : call.batch[longest], call.m, call.n, call.k,
                  matrices(call.a, a[i], longest), matrices(call.b, b[i], longest),
                  matrices(call.c, c[i], longest), Gemm::Batching::strides, call.result_type,
                  reinterpret_cast<Address>(call.bias)});
  }
  return static_cast<int>(c.size());
}

}  // namespace graft::cuda
