#include "runtime/host/gemm/products.hpp"

#include "runtime/host/gemm/direct.hpp"
#include "runtime/host/gemm/pack.hpp"
#include "runtime/host/gemm/winograd.hpp"
#include "system/threads.hpp"

namespace graft::runtime::gemm {
namespace {

constexpr std::size_t scratch_bytes = Blocks<float>::scratch_bytes;
static_assert(Blocks<double>::scratch_bytes <= scratch_bytes);

template <class T>
T* matrix_at(const MatrixBatch& matrix, std::span<const std::int64_t> batch, std::int64_t place) {
  auto* data = static_cast<T*>(matrix.data);
  for (std::size_t i = batch.size(); i-- > 0; place /= batch[i])
    data += place % batch[i] * matrix.batch_strides[i];
  return data;
}

Winograd winograd_for(const Product& product) {
  return {tile_kernels<float>(product.vector_bytes), *product.windows, product.call.n};
}

template <class T>
Direct<T> direct_for(const Product& product) {
  return {tile_kernels<T>(product.vector_bytes), *product.windows, product.call.n};
}

/// Whether a right side that changes from run to run is read often enough to repay packing it.
bool repays_packing(const Product& product) {
  const MatmulCall& call = product.call;
  const bool is_shared = std::ranges::all_of(call.b.batch_strides, [](auto s) { return s == 0; });
  return product.windows || (is_shared && product.rows() > 2 * Blocks<float>::most_rows &&
                             (call.n > 3 || call.b.row_stride != 1));
}

/// A few dot products along contiguous memory, which panels would only copy or leave half empty.
bool is_few_dots(const Product& product) {
  constexpr std::int64_t few = 3;
  const MatmulCall& call = product.call;
  return !product.windows && product.call.packed == nullptr && std::min(call.m, call.n) <= few &&
         call.a.column_stride == 1 && call.b.row_stride == 1;
}

template <class T>
void multiply_dots(const TileKernels<T>& tiles, const MatmulCall& call, const T* a, const T* b,
                   T* c, std::int64_t rows, Span columns) {
  constexpr std::int64_t together = 16;  // so that the long side is read from memory once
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

}  // namespace

Product Products::prepare(Product product) {
  reserve_scratch(scratch_bytes);
  if (product.is_winograd()) reserve_scratch(winograd_for(product).scratch_bytes());
  if (product.is_direct()) {
    reserve_scratch(product.call.type == ElementType::f32
                        ? direct_for<float>(product).scratch_bytes()
                        : direct_for<double>(product).scratch_bytes());
  }
  if (product.call.packed == nullptr && repays_packing(product)) {
    std::byte* const memory = borrow(packed_bytes(product));
    pack(product, memory, threads_);
    product.call.packed = memory;
  }
  return product;
}

void Products::run(const Product& product) const {
  const MatmulCall& call = product.call;
  const std::int64_t rows = product.rows();
  // Fetching the right side for a few rows takes as long as multiplying about eight.
  const double multiplies = static_cast<double>(std::max(rows, 8 * (rows / call.m))) *
                            static_cast<double>(call.k * call.n * product.groups());
  const RowTiles tiles =
      product.is_winograd()
          ? RowTiles::of_line_pairs(rows, product.windows->output[1], product.windows->output[2],
                                    multiplies, threads_)
          : RowTiles(rows, call.m, multiplies, threads_);
  const std::int64_t grains = ceil_div(call.n, column_grain);
  const std::int64_t parts = tiles.is_even() ? 1 : std::min<std::int64_t>(tiles.workers(), grains);
  parallel_for(tiles.workers(), tiles.count() * parts, [&](int thread, std::int64_t task) {
    const auto edge = [&](std::int64_t part) {
      return std::min(grains * part / parts * column_grain, call.n);
    };
    const std::int64_t part = task / tiles.count();
    run_part(product, thread, tiles[task % tiles.count()],
             {edge(part), edge(part + 1) - edge(part)});
  });
}

void Products::run_rows(const Product& product, int thread, Span rows) const {
  run_part(product, thread, rows, {0, product.call.n});
}

void Products::run_part(const Product& product, int thread, Span rows, Span columns) const {
  if (product.is_winograd()) {
    const MatmulCall& call = product.call;
    const Winograd::Tensors tensors{
        static_cast<const float*>(call.a.data), static_cast<const float*>(call.b.data),
        static_cast<const float*>(product.call.packed), static_cast<float*>(call.c.data)};
    return winograd_for(product).run(tensors, rows, columns, scratch_of<float>(thread));
  }
  product.call.type == ElementType::f32 ? run_part<float>(product, thread, rows, columns)
                                        : run_part<double>(product, thread, rows, columns);
}

template <class T>
void Products::run_part(const Product& product, int thread, Span rows, Span columns) const {
  const MatmulCall& call = product.call;
  const TileKernels<T>& tiles = tile_kernels<T>(product.vector_bytes);
  if (product.is_direct()) {
    return direct_for<T>(product).run(
        static_cast<const T*>(call.a.data), static_cast<const T*>(product.call.packed),
        static_cast<T*>(call.c.data), rows, scratch_of<std::byte>(thread));
  }
  // Read in place, the right side is a stream for each row of a stretch, and few can be followed.
  const bool in_place =
      product.call.packed == nullptr && call.m <= tile_rows && call.b.column_stride == 1;
  const Blocks<T> blocks(tiles, call.k, call.n, in_place ? 16 : Blocks<T>::deepest);
  T* const scratch = scratch_of<T>(thread);
  const T* const panels = static_cast<const T*>(product.call.packed);

  for (std::int64_t row = rows.first; row < rows.end();) {
    const std::int64_t place = row / call.m;
    const Span some{row % call.m, std::min(call.m - row % call.m, rows.end() - row)};
    const T* const a = matrix_at<T>(call.a, call.batch, place);
    const T* const b = matrix_at<T>(call.b, call.batch, place);
    T* const c = matrix_at<T>(call.c, call.batch, place) + some.first * call.c.row_stride;
    if (is_few_dots(product)) {
      multiply_dots(tiles, call, a + some.first * call.a.row_stride, b, c, some.count, columns);
    } else {
      for (std::int64_t group = 0; group < product.groups(); ++group) {
        const auto left = [&](Span these, Span depths, T* room) -> Strided<T> {
          if (!product.windows)
            return blocks.contiguous({a, call.a.row_stride, call.a.column_stride}, these, depths,
                                     room);
          const Windows& windows = *product.windows;
          windows.gather(room, a + group * (windows.channels / windows.groups), these, depths);
          return {room, depths.count, 1};
        };
        blocks.multiply(left, {b, call.b.row_stride, call.b.column_stride},
                        panels + group * blocks.panels_size(), c + group * call.n,
                        call.c.row_stride, some, columns, scratch);
      }
    }
    row += some.count;
  }
}

std::byte* Products::borrow(std::size_t bytes) {
  if (temporaries_in_use_ == temporaries_.size()) temporaries_.emplace_back();
  Memory& memory = temporaries_[temporaries_in_use_++];
  if (memory.bytes < bytes) memory = {detail::allocate_tensor_memory(bytes), bytes};
  return memory.data.get();
}

void Products::reserve_scratch(std::size_t bytes_each) {
  const std::size_t bytes = (bytes_each + 63) / 64 * 64 * threads_;
  if (scratch_.bytes < bytes) scratch_ = {detail::allocate_tensor_memory(bytes), bytes};
}

}  // namespace graft::runtime::gemm
