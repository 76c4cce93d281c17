// Packs 8-bit and bf16 operands into 32-bit words, and multiplies them in blocks.
#include "runtime/host/gemm/dot_products.hpp"

#include "runtime/host/gemm/block.hpp"
#include "runtime/host/gemm/multiply_tile.hpp"

namespace graft::runtime::gemm {
namespace {

using Word = std::uint32_t;

enum class Operands : std::uint8_t { i16_pairs, unsigned_left, signed_left, bf16_pairs };

template <class Set, Operands Kind>
struct WordProducts {
  template <class Sums>
  GRAFT_ROUTINE static void add(Sums& sums, const void* left, const void* right) {
    typename Set::Words a, b;
    Set::broadcast(a, left);
    load(b, right);
    if constexpr (Kind == Operands::i16_pairs) Set::add_pair_products(sums, a, b);
    if constexpr (Kind == Operands::unsigned_left) Set::add_code_products(sums, a, b);
    if constexpr (Kind == Operands::signed_left) Set::add_code_products(sums, b, a);
    if constexpr (Kind == Operands::bf16_pairs) Set::add_bf16_products(sums, a, b);
  }
};
template <class T, class Set, Operands Kind>
constexpr const TileKernels<T>& word_tiles = tiles_for<T, Set, WordProducts<Set, Kind>>;

const TileKernels<Word>& integer_tiles(const Product& product) {
#if defined(__x86_64__)
  const auto with_vnni = [&]<class Set>(Set) -> const TileKernels<Word>& {
    return product.call.type == ElementType::u8 ? word_tiles<Word, Set, Operands::unsigned_left>
                                                : word_tiles<Word, Set, Operands::signed_left>;
  };
  if (product.has_vnni)
    return product.vector_bytes >= 64 ? with_vnni(Avx512Vnni{}) : with_vnni(Avx2Vnni{});
#endif
  return with_instruction_set(product.vector_bytes, []<class Set>(Set) -> const TileKernels<Word>& {
    return word_tiles<Word, Set, Operands::i16_pairs>;
  });
}

/// Widens `count` words of bytes to `2 * count` of i16: first the even bytes, then the odd ones.
/// `from` may be the second half of `to`.
template <class Set>
GRAFT_ROUTINE void widen_bytes(Word* to, const Word* from, std::int64_t count, bool is_signed) {
  std::int64_t i = 0;
  for (; i + Set::lanes <= count; i += Set::lanes) {
    typename Set::Words words, even, odd;
    load(words, from + i);
    __builtin_prefetch(from + i + 512);
    Set::split_bytes(even, odd, words, is_signed);
    store(to + i, even);
    store(to + count + i, odd);
  }
  for (; i < count; ++i) {
    Portable::Words even, odd;
    Portable::split_bytes(even, odd, Portable::Words{read<Word>(from + i)}, is_signed);
    to[i] = even[0];
    to[count + i] = odd[0];
  }
}

/// Zips the elements of two vectors: their first halves into `a`, and their second ones into `b`.
template <class Element>
void zip(Portable::Words& a, Portable::Words& b) {
  using V = typename VectorOf<Element, 16>::type;
  constexpr int n = 16 / sizeof(Element);
  [&]<int... I>(std::integer_sequence<int, I...>) {
    const V low = __builtin_shufflevector(V(a), V(b), (I / 2 + I % 2 * n)...);
    b = Portable::Words(__builtin_shufflevector(V(a), V(b), (n / 2 + I / 2 + I % 2 * n)...));
    a = Portable::Words(low);
  }(std::make_integer_sequence<int, n>{});
}

/// Interleaves 16 bytes from each of four rows of bytes, or two rows of bf16, so that each column
/// becomes one word.
void interleave_rows(Word* to, const std::byte* from, std::int64_t row_bytes, bool are_bytes) {
  Portable::Words a, b;
  load(a, from);
  load(b, from + row_bytes);
  if (!are_bytes) {
    zip<std::uint16_t>(a, b);
    store(to, a);
    store(to + 4, b);
    return;
  }
  Portable::Words c, d;
  load(c, from + 2 * row_bytes);
  load(d, from + 3 * row_bytes);
  zip<std::uint8_t>(a, b);
  zip<std::uint8_t>(c, d);
  zip<std::uint16_t>(a, c);
  zip<std::uint16_t>(b, d);
  store(to, a);
  store(to + 4, c);
  store(to + 8, b);
  store(to + 12, d);
}

/// Copies one byte or one bf16.
void copy_element(std::byte* to, const std::byte* from, std::int64_t bytes) {
  to[0] = from[0];
  to[bytes - 1] = from[bytes - 1];
}

}  // namespace

DotProducts::DotProducts(const Product& product)
    : product_(product),
      call_(product.call),
      element_bytes_(static_cast<std::int64_t>(size_of(call_.type))),
      per_word_(4 / element_bytes_),
      words_(ceil_div(call_.k, per_word_)),
      width_(tile_width(product.vector_bytes)),
      panels_size_(words_ * round_up(call_.n, width_)) {}

void DotProducts::pack(std::byte* packed, std::int64_t group, Span columns) const {
  const auto* const b = static_cast<const std::byte*>(call_.b.data) +
                        group * call_.n * call_.b.column_stride * element_bytes_;
  for (std::int64_t j = columns.first; j < columns.end(); j += width_) {
    pack_panel(reinterpret_cast<Word*>(packed) + group * panels_size_ + j * words_, b, {0, words_},
               {j, std::min(width_, columns.end() - j)});
  }
}

void DotProducts::pack_panel(Word* to, const std::byte* b, Span words, Span columns) const {
  const std::int64_t down = call_.b.row_stride * element_bytes_;
  const std::int64_t across = call_.b.column_stride * element_bytes_;
  const std::int64_t taps = product_.windows ? product_.windows->tap_count() : 1;
  b += columns.first * across;
  if (columns.count < width_) std::fill_n(to, words.count * width_, 0);

  // The two fast paths pack whole words of the first `columns_done` columns. The loop after them
  // packs the rest.
  const std::int64_t whole = std::min(words.end(), call_.k / per_word_) - words.first;
  std::int64_t columns_done = 0;
  if (taps == 1 && down == element_bytes_ && across % 4 == 0) {
    columns_done = columns.count;
    tile_kernels<float>(product_.vector_bytes)
        .copy(reinterpret_cast<float*>(to), width_,
              reinterpret_cast<const float*>(b + 4 * words.first), 1, across / 4, whole,
              columns.count);
  } else if (taps == 1 && across == element_bytes_) {
    const std::int64_t step = 16 / element_bytes_;
    columns_done = columns.count / step * step;
    for (std::int64_t w = 0; w < whole; ++w) {
      const std::byte* const row = b + (words.first + w) * per_word_ * down;
      for (std::int64_t j = 0; j < columns_done; j += step)
        interleave_rows(to + w * width_ + j, row + j * across, down, element_bytes_ == 1);
    }
  }
  const std::int64_t channels = call_.k / taps;
  for (std::int64_t w = columns_done == columns.count ? whole : 0; w < words.count; ++w) {
    const std::int64_t first = w < whole ? columns_done : 0;
    std::fill(to + w * width_ + first, to + w * width_ + columns.count, 0);
    for (std::int64_t i = 0, k = (words.first + w) * per_word_; i < per_word_ && k < call_.k;
         ++i, ++k) {
      // A filter is ordered by channel and then by tap, but a panel by tap first.
      const std::byte* const row = b + (k % channels * taps + k / channels) * down;
      auto* const place = reinterpret_cast<std::byte*>(to + w * width_) + i * element_bytes_;
      for (std::int64_t j = first; j < columns.count; ++j)
        copy_element(place + 4 * j, row + j * across, element_bytes_);
    }
  }
}

void DotProducts::copy_rows(Word* to, std::int64_t pitch, const std::byte* a, Span rows,
                            Span words) const {
  const Span depths{words.first * per_word_,
                    std::min(words.end() * per_word_, call_.k) - words.first * per_word_};
  for (std::int64_t i = 0; i < rows.count; ++i) to[i * pitch + words.count - 1] = 0;
  if (product_.windows)
    return product_.windows->gather(reinterpret_cast<std::byte*>(to), 4 * pitch, a, rows, depths);
  const std::int64_t down = call_.a.row_stride * element_bytes_;
  const std::int64_t across = call_.a.column_stride * element_bytes_;
  for (std::int64_t i = 0; i < rows.count; ++i) {
    auto* const row = reinterpret_cast<std::byte*>(to + i * pitch);
    const std::byte* const from = a + (rows.first + i) * down + depths.first * across;
    if (across == element_bytes_) {
      std::memcpy(row, from, depths.count * element_bytes_);
      continue;
    }
    for (std::int64_t k = 0; k < depths.count; ++k)
      copy_element(row + k * element_bytes_, from + k * across, element_bytes_);
  }
}

template <class T>
void DotProducts::multiply_group(const TileKernels<T>& tiles, const std::byte* a,
                                 const std::byte* b, const Word* panels, T* c, Span rows,
                                 Span columns, T* scratch) const {
  const bool widens = element_bytes_ == 1 && !product_.has_vnni;
  const std::int64_t growth = widens ? 2 : 1;
  const auto widen = with_instruction_set(
      product_.vector_bytes, []<class Set>(Set) { return compiled_for<Set, widen_bytes<Set>>; });
  const std::int64_t row_bytes = call_.a.row_stride * element_bytes_;
  // Copy rows that are a multiple of a page apart, which would map to only a few cache sets.
  const bool in_place = !product_.windows && call_.a.column_stride == 1 && row_bytes % 4 == 0 &&
                        call_.k % per_word_ == 0 && (row_bytes % 4096 != 0 || call_.n < 256);

  const auto left = [&](Span these, Span depths, T* room) -> Strided<T> {
    const Span words{depths.first / growth, depths.count / growth};
    Strided<T> source{room + depths.count - words.count, depths.count, 1};
    if (in_place) {
      source = Strided<T>{reinterpret_cast<const T*>(a), row_bytes / 4, 1}.from(these.first,
                                                                                words.first);
    } else {
      copy_rows(reinterpret_cast<Word*>(const_cast<T*>(source.data)), depths.count, a, these,
                words);
    }
    if (!widens) return source;
    for (std::int64_t i = 0; i < these.count; ++i) {
      widen(reinterpret_cast<Word*>(room + i * depths.count),
            reinterpret_cast<const Word*>(source.from(i, 0).data), words.count,
            call_.type == ElementType::i8);
    }
    return {room, depths.count, 1};
  };
  const auto right = [&](Span depths, Span these, T* room) -> Panels<T> {
    const Span words{depths.first / growth, depths.count / growth};
    const auto packed_at = [&](std::int64_t j) {
      return panels + j * words_ + words.first * width_;
    };
    if (panels != nullptr && !widens)
      return {reinterpret_cast<const T*>(packed_at(these.first)), width_, words_ * width_, true};
    for (std::int64_t j = these.first; j < these.end(); j += width_) {
      Word* const panel = reinterpret_cast<Word*>(room) + (j - these.first) * depths.count;
      Word* const end = panel + (depths.count - words.count) * width_;
      if (panels == nullptr) pack_panel(end, b, words, {j, std::min(width_, these.end() - j)});
      if (widens) {
        widen(panel, panels != nullptr ? packed_at(j) : end, words.count * width_,
              call_.rhs_type == ElementType::i8);
      }
    }
    return {room, width_, depths.count * width_};
  };
  Blocks<T>(tiles, words_ * growth, call_.n)
      .multiply(left, right, panels != nullptr && !widens, c, call_.c.row_stride, rows, columns,
                scratch);
}

void DotProducts::multiply(const std::byte* a, const std::byte* b, std::byte* c, Span rows,
                           Span columns, std::byte* scratch) const {
  const auto* const panels = static_cast<const Word*>(call_.packed);
#if defined(__x86_64__)
  if (call_.type == ElementType::bf16) {
    return multiply_group(word_tiles<float, Avx512Bf16, Operands::bf16_pairs>, a, b, panels,
                          reinterpret_cast<float*>(c), rows, columns,
                          reinterpret_cast<float*>(scratch));
  }
#endif
  const std::int64_t inputs = product_.windows ? product_.windows->channels / product_.groups() : 0;
  for (std::int64_t group = 0; group < product_.groups(); ++group) {
    multiply_group(integer_tiles(product_), a + group * inputs, b, panels + group * panels_size_,
                   reinterpret_cast<Word*>(c) + group * call_.n, rows, columns,
                   reinterpret_cast<Word*>(scratch));
  }
}

}  // namespace graft::runtime::gemm
