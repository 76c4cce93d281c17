// Chooses the routine for a matmul or a convolution, and divides its work among threads.
#include "runtime/host/gemm/products.hpp"

#include "runtime/host/gemm/coded_products.hpp"
#include "runtime/host/gemm/direct.hpp"
#include "runtime/host/gemm/dot_products.hpp"
#include "runtime/host/gemm/pack.hpp"
#include "runtime/host/gemm/winograd.hpp"
#include "system/threads.hpp"

namespace graft::runtime::gemm {
namespace {

constexpr std::size_t scratch_bytes = Blocks<float>::scratch_bytes;
static_assert(Blocks<double>::scratch_bytes <= scratch_bytes);

std::byte* matrix_at(const MatrixBatch& matrix, ElementType type,
                     std::span<const std::int64_t> batch, std::int64_t place) {
  auto* data = static_cast<std::byte*>(matrix.data);
  for (std::size_t i = batch.size(); i-- > 0; place /= batch[i])
    data += place % batch[i] * matrix.batch_strides[i] * static_cast<std::int64_t>(size_of(type));
  return data;
}

/// One matrix of the batch, and some of its rows. `c` points to the first of those.
struct Matrices {
  const std::byte *a, *b;
  std::byte* c;
  Span rows;
};

Winograd winograd_for(const Product& product) {
  return {tile_kernels<float>(product.vector_bytes), *product.windows, product.call.n};
}

template <class T>
Direct<T> direct_for(const Product& product) {
  return {product.vector_bytes, *product.windows, product.call.n};
}

/// Returns whether a right operand that is not constant is read often enough to be worth packing.
bool repays_packing(const Product& product) {
  const MatmulCall& call = product.call;
  const bool is_shared = std::ranges::all_of(call.b.batch_strides, [](auto s) { return s == 0; });
  return product.windows || (is_shared && product.rows() > 2 * Blocks<float>::most_rows &&
                             (call.n > 3 || call.b.row_stride != 1));
}

/// Returns whether the product is a few dot products along contiguous memory. Packing would only
/// copy those, or leave the panels half empty.
bool is_few_dots(const Product& product) {
  constexpr std::int64_t few = 3;
  const MatmulCall& call = product.call;
  return !product.windows && product.call.packed == nullptr && std::min(call.m, call.n) <= few &&
         call.a.column_stride == 1 && call.b.row_stride == 1;
}

template <class T>
void multiply_dots(const TileKernels<T>& tiles, const MatmulCall& call, const T* a, const T* b,
                   T* c, std::int64_t rows, Span columns) {
  // Blocked, so that the long operand is read from memory once.
  constexpr std::int64_t together = 16;
  if (call.n <= call.m) {
    for (std::int64_t i = 0; i < rows; i += together) {
      for (std::int64_t j = columns.first; j < columns.end(); ++j) {
        tiles.dot(c + i * call.c.row_stride + j, call.c.row_stride, a + i * call.a.row_stride,
                  call.a.row_stride, std::min(together, rows - i), b + j * call.b.column_stride,
                  call.k);
      }
    }
    return;
  }
  for (std::int64_t j = columns.first; j < columns.end(); j += together) {
    for (std::int64_t i = 0; i < rows; ++i) {
      tiles.dot(c + i * call.c.row_stride + j, 1, b + j * call.b.column_stride,
                call.b.column_stride, std::min(together, columns.end() - j),
                a + i * call.a.row_stride, call.k);
    }
  }
}

template <class T>
void multiply_floats(const Product& product, const Matrices& x, Span columns, T* scratch) {
  const MatmulCall& call = product.call;
  const TileKernels<T>& tiles = tile_kernels<T>(product.vector_bytes);
  const auto* const a = reinterpret_cast<const T*>(x.a);
  const auto* const b = reinterpret_cast<const T*>(x.b);
  auto* const c = reinterpret_cast<T*>(x.c);
  const auto* const panels = static_cast<const T*>(call.packed);
  if (product.is_direct()) {
    return direct_for<T>(product).run(a, panels, static_cast<T*>(call.c.data), x.rows,
                                      reinterpret_cast<std::byte*>(scratch));
  }
  if (is_few_dots(product)) {
    return multiply_dots(tiles, call, a + x.rows.first * call.a.row_stride, b, c, x.rows.count,
                         columns);
  }
  // When the right operand is read in place, each row of a slice is a separate memory stream. The
  // hardware prefetcher can follow only a few, so use shallow slices.
  const bool in_place = panels == nullptr && call.m <= tile_rows && call.b.column_stride == 1;
  const Blocks<T> blocks(tiles, call.k, call.n, in_place ? 16 : Blocks<T>::deepest);
  for (std::int64_t group = 0; group < product.groups(); ++group) {
    const auto left = [&](Span rows, Span depths, T* room) -> Strided<T> {
      if (!product.windows)
        return blocks.contiguous({a, call.a.row_stride, call.a.column_stride}, rows, depths, room);
      const Windows& windows = *product.windows;
      windows.gather(room, depths.count, a + group * (windows.channels / windows.groups), rows,
                     depths);
      return {room, depths.count, 1};
    };
    blocks.multiply(left, {b, call.b.row_stride, call.b.column_stride},
                    panels + group * blocks.panels_size(), c + group * call.n, call.c.row_stride,
                    x.rows, columns, scratch);
  }
}

void run_part(const Product& product, std::byte* scratch, Span rows, Span columns) {
  const MatmulCall& call = product.call;
  if (product.is_winograd()) {
    const Winograd::Tensors tensors{
        static_cast<const float*>(call.a.data), static_cast<const float*>(call.b.data),
        static_cast<const float*>(product.call.packed), static_cast<float*>(call.c.data)};
    return winograd_for(product).run(tensors, rows, columns, reinterpret_cast<float*>(scratch));
  }
  for (std::int64_t row = rows.first; row < rows.end();) {
    const std::int64_t place = row / call.m;
    const Span some{row % call.m, std::min(call.m - row % call.m, rows.end() - row)};
    const Matrices x{matrix_at(call.a, call.type, call.batch, place),
                     matrix_at(call.b, call.rhs_type, call.batch, place),
                     matrix_at(call.c, call.result_type, call.batch, place) +
                         some.first * call.c.row_stride * size_of(call.result_type),
                     some};
    if (call.coding != nullptr) {
      CodedProducts(product).multiply(reinterpret_cast<const float*>(x.a),
                                      reinterpret_cast<float*>(x.c), some, columns,
                                      reinterpret_cast<float*>(scratch));
    } else if (product.uses_dot_products()) {
      DotProducts(product).multiply(x.a, x.b, x.c, some, columns, scratch);
    } else if (call.type == ElementType::f32) {
      multiply_floats(product, x, columns, reinterpret_cast<float*>(scratch));
    } else {
      multiply_floats(product, x, columns, reinterpret_cast<double*>(scratch));
    }
    row += some.count;
  }
}

RowTiles tiles_of(const Product& product, double multiplies, int threads) {
  const std::int64_t rows = product.rows();
  if (product.is_direct())
    return RowTiles::of_lines(rows, product.windows->output[2], multiplies, threads);
  if (!product.is_winograd()) return {rows, product.call.m, multiplies, threads};
  const Windows::Axes& output = product.windows->output;
  return RowTiles::of_line_pairs(rows, output[1], output[2], multiplies, threads);
}

}  // namespace

Product prepare(Product product, Scratch& scratch) {
  scratch.reserve(scratch_bytes);
  if (product.is_winograd()) scratch.reserve(winograd_for(product).scratch_bytes());
  if (product.call.coding != nullptr) scratch.reserve(CodedProducts(product).scratch_bytes());
  if (product.is_direct()) {
    scratch.reserve(product.call.type == ElementType::f32
                        ? direct_for<float>(product).scratch_bytes()
                        : direct_for<double>(product).scratch_bytes());
  }
  if (product.call.packed == nullptr && repays_packing(product)) {
    std::byte* const memory = scratch.borrow(packed_bytes(product));
    pack(product, memory, scratch.threads());
    product.call.packed = memory;
  }
  return product;
}

void run(const Product& product, const Scratch& scratch) {
  const MatmulCall& call = product.call;
  const std::int64_t rows = product.rows();
  // Loading the right operand takes about as long as multiplying eight rows, so count at least that
  // many for each matrix.
  const double multiplies = static_cast<double>(std::max(rows, 8 * (rows / call.m))) *
                            static_cast<double>(call.k * call.n * product.groups());
  const RowTiles tiles = tiles_of(product, multiplies, scratch.threads());
  const std::int64_t grains = ceil_div(call.n, column_grain);
  const std::int64_t parts =
      tiles.is_even() || product.is_direct() ? 1 : std::min<std::int64_t>(tiles.workers(), grains);
  parallel_for(tiles.workers(), tiles.count() * parts, [&](int thread, std::int64_t task) {
    const auto edge = [&](std::int64_t part) {
      return std::min(grains * part / parts * column_grain, call.n);
    };
    const std::int64_t part = task / tiles.count();
    run_part(product, scratch.of(thread), tiles[task % tiles.count()],
             {edge(part), edge(part + 1) - edge(part)});
  });
}

void run_rows(const Product& product, const Scratch& scratch, int thread, Span rows) {
  run_part(product, scratch.of(thread), rows, {0, product.call.n});
}

}  // namespace graft::runtime::gemm
