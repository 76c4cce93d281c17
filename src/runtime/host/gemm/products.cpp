#include "runtime/host/gemm/products.hpp"

#include "runtime/host/gemm/direct.hpp"
#include "runtime/host/gemm/winograd.hpp"
#include "runtime/host/threads.hpp"

namespace graft::runtime::gemm {
namespace {

constexpr std::size_t scratch_bytes = Blocks<float>::scratch_bytes;
static_assert(Blocks<double>::scratch_bytes <= scratch_bytes);

/// Threads divide columns at multiples of this, which every tile's width divides.
constexpr std::int64_t column_grain = 64;

template <class T>
T* matrix_at(const MatrixBatch& matrix, std::span<const std::int64_t> batch, std::int64_t place) {
  auto* data = static_cast<T*>(matrix.data);
  for (std::size_t i = batch.size(); i-- > 0; place /= batch[i])
    data += place % batch[i] * matrix.batch_strides[i];
  return data;
}

std::int64_t groups_of(const Product& product) {
  return product.windows ? product.windows->groups : 1;
}

Winograd winograd_for(const Product& product, int vector_bytes) {
  return {tile_kernels<float>(vector_bytes), *product.windows, product.call.n};
}

bool is_depthwise(const Product& product) {
  return product.windows && is_depthwise(*product.windows, product.call.n);
}

/// A few dot products along contiguous memory, which panels would only copy or leave half empty.
bool is_few_dots(const Product& product) {
  constexpr std::int64_t few = 3;
  const MatmulCall& call = product.call;
  return !product.windows && product.panels == nullptr && std::min(call.m, call.n) <= few &&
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

std::int64_t Product::rows() const {
  return std::accumulate(call.batch.begin(), call.batch.end(), call.m, std::multiplies<>());
}

Products::Products(int threads, int vector_bytes)
    : threads_(threads), vector_bytes_(vector_bytes) {}

Product Products::prepare(const MatmulCall& call) {
  reserve_scratch(scratch_bytes);
  Product product{call};
  const bool shared = std::ranges::all_of(call.b.batch_strides, [](auto s) { return s == 0; });
  const bool reused = call.constant_b || product.rows() > 2 * Blocks<float>::most_rows;
  // Whether a constant is laid out must not depend on the rows, which `Backend::lay_out` lacks.
  if (!shared || !reused || (call.n <= 3 && call.b.row_stride == 1)) return product;
  product.panels =
      call.type == ElementType::f32 ? panels_for<float>(product) : panels_for<double>(product);
  return product;
}

Product Products::prepare(const ConvCall& call) {
  reserve_scratch(scratch_bytes);
  Windows windows{.channels = call.input.shape.back(), .groups = call.groups};
  std::int64_t pixels = call.output.shape[0];
  for (std::size_t i = 0, to = 3 - call.steps.size(); to < 3; ++i, ++to) {
    windows.input[to] = call.input.shape[i + 1];
    pixels *= windows.output[to] = call.output.shape[i + 1];
    windows.taps[to] = call.filter.shape[i + 2];
    windows.steps[to] = call.steps[i];
    windows.dilations[to] = call.dilations[i];
    windows.low[to] = call.low[i];
  }
  const std::int64_t depth = windows.tap_count() * call.filter.shape[1];
  Product product{{.type = call.type,
                   .batch = {},
                   .m = pixels,
                   .n = call.filter.shape[0] / call.groups,
                   .k = depth,
                   .a = {call.input.data, 0, 0, {}},
                   .b = {call.filter.data, 1, depth, {}},
                   .c = {call.output.data, call.filter.shape[0], 1, {}},
                   .constant_b = call.constant_filter},
                  windows,
                  call.winograd};
  call.type == ElementType::f32 ? prepare_convolution<float>(product)
                                : prepare_convolution<double>(product);
  return product;
}

template <class T>
void Products::prepare_convolution(Product& product) {
  const Direct<T> direct(tile_kernels<T>(vector_bytes_), *product.windows, product.call.n);
  product.direct = !product.winograd && direct.pays();
  if (product.direct) reserve_scratch(direct.scratch_bytes());
  if (product.winograd) reserve_scratch(winograd_for(product, vector_bytes_).scratch_bytes());
  product.panels = panels_for<T>(product);
}

template <class T>
const void* Products::panels_for(const Product& product) {
  const MatmulCall& call = product.call;
  const Blocks<T> blocks(tile_kernels<T>(vector_bytes_), call.k, call.n);
  const std::int64_t each_group = is_depthwise(product) ? call.k : blocks.panels_size();
  const std::size_t bytes = product.winograd ? winograd_for(product, vector_bytes_).panels_bytes()
                                             : each_group * groups_of(product) * sizeof(T);
  const auto fill = [&](std::byte* memory) {
    product.winograd ? lay_out_winograd(product, reinterpret_cast<float*>(memory))
                     : lay_out(product, reinterpret_cast<T*>(memory));
    return memory;
  };
  if (!call.constant_b) return fill(borrow(bytes));
  const void*& known =
      constants_[{reinterpret_cast<std::intptr_t>(call.b.data), sizeof(T), call.k, call.n,
                  call.b.row_stride, call.b.column_stride, groups_of(product),
                  product.winograd  ? 0
                  : product.windows ? product.windows->tap_count()
                                    : 1}];
  return known != nullptr ? known : known = fill(keep(bytes));
}

template <class T>
void Products::lay_out(const Product& product, T* panels) const {
  const MatmulCall& call = product.call;
  if (is_depthwise(product)) {
    return tile_kernels<T>(vector_bytes_)
        .copy(panels, groups_of(product), static_cast<const T*>(call.b.data), 1, call.k, call.k,
              groups_of(product));
  }
  const Blocks<T> blocks(tile_kernels<T>(vector_bytes_), call.k, call.n);
  const std::int64_t taps = product.windows ? product.windows->tap_count() : 1;
  const std::int64_t parts = ceil_div(call.n, column_grain);
  const bool is_large = call.k * call.n >= std::int64_t{1} << 16;
  const Strided<T> b{static_cast<const T*>(call.b.data), call.b.row_stride, call.b.column_stride};
  // Each thread takes one run of columns, so that it reads long stretches of the rows.
  const std::int64_t count = groups_of(product) * parts;
  const int runs = is_large ? threads_ : 1;
  parallel_for(runs, runs, [&](int, std::int64_t run) {
    const std::int64_t first = count * run / runs;
    const std::int64_t last = count * (run + 1) / runs;
    for (std::int64_t group = first / parts; first < last && group * parts < last; ++group) {
      const std::int64_t from = std::max<std::int64_t>(first - group * parts, 0) * column_grain;
      const std::int64_t to = std::min((last - group * parts) * column_grain, call.n);
      blocks.lay_out(panels + group * blocks.panels_size(), b.from(0, group * call.n + from),
                     {from, to - from}, taps);
    }
  });
}

void Products::lay_out_winograd(const Product& product, float* panels) const {
  const Winograd winograd = winograd_for(product, vector_bytes_);
  const std::int64_t n = product.call.n;
  parallel_for(threads_, ceil_div(n, column_grain), [&](int thread, std::int64_t part) {
    winograd.lay_out(panels, static_cast<const float*>(product.call.b.data),
                     {part * column_grain, std::min(column_grain, n - part * column_grain)},
                     scratch_of<float>(thread));
  });
}

void Products::run(const Product& product) const {
  const MatmulCall& call = product.call;
  const std::int64_t rows = product.rows();
  // Fetching the right side for a few rows takes as long as multiplying about eight.
  const double multiplies = static_cast<double>(std::max(rows, 8 * (rows / call.m))) *
                            static_cast<double>(call.k * call.n * groups_of(product));
  const RowBlocks blocks =
      product.winograd ? RowBlocks::of_line_pairs(rows, product.windows->output[1],
                                                  product.windows->output[2], multiplies, threads_)
                       : RowBlocks(rows, call.m, multiplies, threads_);
  const std::int64_t grains = ceil_div(call.n, column_grain);
  const std::int64_t parts =
      blocks.is_even() ? 1 : std::min<std::int64_t>(blocks.workers(), grains);
  parallel_for(blocks.workers(), blocks.count() * parts, [&](int thread, std::int64_t task) {
    const auto edge = [&](std::int64_t part) {
      return std::min(grains * part / parts * column_grain, call.n);
    };
    const std::int64_t part = task / blocks.count();
    run_part(product, thread, blocks[task % blocks.count()],
             {edge(part), edge(part + 1) - edge(part)});
  });
}

void Products::run_rows(const Product& product, int thread, Span rows) const {
  run_part(product, thread, rows, {0, product.call.n});
}

void Products::run_part(const Product& product, int thread, Span rows, Span columns) const {
  if (product.winograd) {
    const MatmulCall& call = product.call;
    const Winograd::Tensors tensors{
        static_cast<const float*>(call.a.data), static_cast<const float*>(call.b.data),
        static_cast<const float*>(product.panels), static_cast<float*>(call.c.data)};
    return winograd_for(product, vector_bytes_)
        .run(tensors, rows, columns, scratch_of<float>(thread));
  }
  product.call.type == ElementType::f32 ? run_part<float>(product, thread, rows, columns)
                                        : run_part<double>(product, thread, rows, columns);
}

template <class T>
void Products::run_part(const Product& product, int thread, Span rows, Span columns) const {
  const MatmulCall& call = product.call;
  const TileKernels<T>& tiles = tile_kernels<T>(vector_bytes_);
  if (product.direct) {
    return Direct<T>(tiles, *product.windows, call.n)
        .run(static_cast<const T*>(call.a.data), static_cast<const T*>(product.panels),
             static_cast<T*>(call.c.data), rows, scratch_of<std::byte>(thread));
  }
  // Read in place, the right side is a stream for each row of a stretch, and few can be followed.
  const bool in_place =
      product.panels == nullptr && call.m <= tile_rows && call.b.column_stride == 1;
  const Blocks<T> blocks(tiles, call.k, call.n, in_place ? 16 : Blocks<T>::deepest);
  T* const scratch = scratch_of<T>(thread);
  const T* const panels = static_cast<const T*>(product.panels);

  for (std::int64_t row = rows.first; row < rows.end();) {
    const std::int64_t place = row / call.m;
    const Span some{row % call.m, std::min(call.m - row % call.m, rows.end() - row)};
    const T* const a = matrix_at<T>(call.a, call.batch, place);
    const T* const b = matrix_at<T>(call.b, call.batch, place);
    T* const c = matrix_at<T>(call.c, call.batch, place) + some.first * call.c.row_stride;
    if (is_few_dots(product)) {
      multiply_dots(tiles, call, a + some.first * call.a.row_stride, b, c, some.count, columns);
    } else {
      for (std::int64_t group = 0; group < groups_of(product); ++group) {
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

/// Weights share slabs that are large enough for huge pages.
std::byte* Products::keep(std::size_t bytes) {
  constexpr std::size_t least_shared = 64 << 10;
  constexpr std::size_t slab_bytes = 8 << 20;
  const auto allocate = [this](std::size_t size) {
    return kept_.emplace_back(detail::allocate_tensor_memory(size)).get();
  };
  if (bytes < least_shared || bytes > slab_bytes / 4) return allocate(bytes);
  bytes = (bytes + 63) / 64 * 64;
  if (slab_.size() < bytes) slab_ = {allocate(slab_bytes), slab_bytes};
  return std::exchange(slab_, slab_.subspan(bytes)).data();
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
