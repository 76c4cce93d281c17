// Dispatches packing to the routine that will run the product, and divides it among threads.
#include "runtime/host/gemm/pack.hpp"

#include "runtime/host/gemm/direct.hpp"
#include "runtime/host/gemm/dot_products.hpp"
#include "runtime/host/gemm/winograd.hpp"
#include "system/threads.hpp"

namespace graft::runtime::gemm {
namespace {

template <class T>
std::size_t panel_bytes(const Product& product) {
  if (product.is_direct())
    return Direct<T>(product.vector_bytes, *product.windows, product.call.n).packed_bytes();
  const TileKernels<T> tiles = packing_kernels<T>(product.vector_bytes);
  const std::int64_t each_group = Blocks<T>(tiles, product.call.k, product.call.n).panels_size();
  return each_group * product.groups() * sizeof(T);
}

/// Calls `pack(group, columns)` for the whole right operand. Each thread takes one contiguous range
/// of columns, so that it reads long runs of each row.
void for_columns(const Product& product, int threads, FunctionRef<void(std::int64_t, Span)> pack) {
  const MatmulCall& call = product.call;
  const std::int64_t parts = ceil_div(call.n, column_grain);
  const bool is_large = call.k * call.n >= std::int64_t{1} << 16;
  const std::int64_t count = product.groups() * parts;
  const int runs = is_large ? threads : 1;
  parallel_for(runs, runs, [&](int, std::int64_t run) {
    const std::int64_t first = count * run / runs;
    const std::int64_t last = count * (run + 1) / runs;
    for (std::int64_t group = first / parts; first < last && group * parts < last; ++group) {
      const std::int64_t from = std::max<std::int64_t>(first - group * parts, 0) * column_grain;
      const std::int64_t to = std::min((last - group * parts) * column_grain, call.n);
      pack(group, {from, to - from});
    }
  });
}

template <class T>
void pack_panels(const Product& product, T* panels, int threads) {
  const MatmulCall& call = product.call;
  const TileKernels<T> tiles = packing_kernels<T>(product.vector_bytes);
  const Strided<T> b{static_cast<const T*>(call.b.data), call.b.row_stride, call.b.column_stride};
  if (product.is_direct())
    return Direct<T>(product.vector_bytes, *product.windows, call.n).pack(panels, b.data);
  const Blocks<T> blocks(tiles, call.k, call.n);
  const std::int64_t taps = product.windows ? product.windows->tap_count() : 1;
  for_columns(product, threads, [&](std::int64_t group, Span columns) {
    blocks.pack(panels + group * blocks.panels_size(), b.from(0, group * call.n + columns.first),
                columns, taps);
  });
}

void pack_winograd(const Product& product, float* panels, int threads) {
  const TileKernels<float> tiles = packing_kernels<float>(product.vector_bytes);
  const std::int64_t n = product.call.n;
  const Winograd winograd(tiles, *product.windows, n);
  const std::int64_t parts = ceil_div(n, column_grain);
  threads = static_cast<int>(std::min<std::int64_t>(threads, parts));
  const std::size_t each = winograd.packing_scratch_size(column_grain);
  const auto scratch =
      std::make_unique_for_overwrite<float[]>(each * threads);  // NOLINT(*-c-arrays)
  parallel_for(threads, parts, [&](int thread, std::int64_t part) {
    winograd.pack(panels, static_cast<const float*>(product.call.b.data),
                  {part * column_grain, std::min(column_grain, n - part * column_grain)},
                  &scratch[each * thread]);
  });
}

}  // namespace

std::size_t packed_bytes(const Product& product) {
  if (product.uses_dot_products()) return DotProducts(product).packed_bytes();
  if (product.is_winograd()) {
    const TileKernels<float> tiles = packing_kernels<float>(product.vector_bytes);
    return Winograd(tiles, *product.windows, product.call.n).panels_bytes();
  }
  return product.call.type == ElementType::f32 ? panel_bytes<float>(product)
                                               : panel_bytes<double>(product);
}

void pack(const Product& product, std::byte* to, int threads) {
  if (product.uses_dot_products()) {
    return for_columns(product, threads, [&](std::int64_t group, Span columns) {
      DotProducts(product).pack(to, group, columns);
    });
  }
  if (product.is_winograd()) return pack_winograd(product, reinterpret_cast<float*>(to), threads);
  if (product.call.type == ElementType::f32)
    return pack_panels(product, reinterpret_cast<float*>(to), threads);
  pack_panels(product, reinterpret_cast<double*>(to), threads);
}

}  // namespace graft::runtime::gemm
