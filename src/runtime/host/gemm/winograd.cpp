#include "runtime/host/gemm/winograd.hpp"

#include <bit>
#include <cmath>
#include <utility>

namespace graft::runtime::gemm {
namespace {

constexpr std::int64_t lanes = 8;
// NOLINTNEXTLINE(modernize-use-using): GCC drops the attributes from an alias
typedef float Lanes __attribute__((vector_size(lanes * sizeof(float)), aligned(1), may_alias));
// NOLINTNEXTLINE(modernize-use-using)
typedef std::int32_t Bits __attribute__((vector_size(lanes * sizeof(float))));

/// Planes that are a power of two apart would share cache sets.
constexpr std::int64_t plane_gap = 16;

// With the largest input times the largest weight as the unit, an output's error is a few times
// 2^-24. That is small if the output is this large; and it is as small as the plain form's if the
// magnitudes of some of that form's terms add up to this much.
constexpr float least_trusted_output = 1.0F / 256;
constexpr float least_trusted_terms = 1.0F / 16;

// These are macros because a vector cannot pass between functions of two instruction sets.
#define GRAFT_LANES_AT(address) (*reinterpret_cast<const Lanes*>(address))
#define GRAFT_MAGNITUDE(x) ((Lanes)((Bits)(x) & 0x7fffffff))

// NOLINTBEGIN(modernize-avoid-c-arrays): std::array drops a vector's attributes

/// A pixel's mask is 0 in the padding, where it is one vector of zeros, and otherwise all ones.
/// Gives the largest magnitude.
[[gnu::always_inline]] inline float spread(const std::array<const float*, 16>& pixels,
                                           const std::array<std::int64_t, 16>& masks,
                                           std::int64_t channels, float* planes,
                                           std::int64_t pitch) {
  Lanes peak{};
  for (std::int64_t c = 0; c < channels; c += lanes) {
    Lanes t[4][4];
#pragma GCC unroll 4
    for (int x = 0; x < 4; ++x) {
      Lanes d[4];
#pragma GCC unroll 4
      for (int y = 0; y < 4; ++y)
        d[y] = *reinterpret_cast<const Lanes*>(pixels[4 * y + x] + (c & masks[4 * y + x]));
      Lanes most = GRAFT_MAGNITUDE(d[0]);
#pragma GCC unroll 3
      for (int y = 1; y < 4; ++y) {
        const Lanes next = GRAFT_MAGNITUDE(d[y]);
        most = most > next ? most : next;
      }
      peak = peak > most ? peak : most;
      t[0][x] = d[0] - d[2], t[1][x] = d[1] + d[2], t[2][x] = d[2] - d[1], t[3][x] = d[1] - d[3];
    }
#pragma GCC unroll 4
    for (int y = 0; y < 4; ++y) {
      float* const to = planes + c + pitch * 4 * y;
      *reinterpret_cast<Lanes*>(to) = t[y][0] - t[y][2];
      *reinterpret_cast<Lanes*>(to + pitch) = t[y][1] + t[y][2];
      *reinterpret_cast<Lanes*>(to + 2 * pitch) = t[y][2] - t[y][1];
      *reinterpret_cast<Lanes*>(to + 3 * pitch) = t[y][1] - t[y][3];
    }
  }
  float largest = 0;
  for (int lane = 0; lane < lanes; ++lane) largest = std::max(largest, peak[lane]);
  return largest;
}

/// Writes those of the four `pixels` that are not null.
[[gnu::always_inline]] inline void collect(const std::array<float*, 4>& pixels, Span columns,
                                           const float* planes, std::int64_t pitch) {
  for (std::int64_t c = columns.first; c < columns.end(); c += lanes) {
    Lanes t[2][4];
#pragma GCC unroll 4
    for (int x = 0; x < 4; ++x) {
      Lanes m[4];
#pragma GCC unroll 4
      for (int y = 0; y < 4; ++y)
        m[y] = *reinterpret_cast<const Lanes*>(planes + c + pitch * (4 * y + x));
      t[0][x] = m[0] + m[1] + m[2], t[1][x] = m[1] - m[2] - m[3];
    }
    const Lanes sums[4] = {t[0][0] + t[0][1] + t[0][2], t[0][1] - t[0][2] - t[0][3],
                           t[1][0] + t[1][1] + t[1][2], t[1][1] - t[1][2] - t[1][3]};
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) {
      if (pixels[i] != nullptr) *reinterpret_cast<Lanes*>(pixels[i] + c) = sums[i];
    }
  }
}

/// The first multiple of `lanes` from `column` on whose vector has a sum that is not finite, or is
/// below `scale` times its column's largest weight; else `end`.
[[gnu::always_inline]] inline std::int64_t find_doubtful(const float* sums, const float* largest,
                                                         float scale, std::int64_t column,
                                                         std::int64_t end) {
  for (; column < end; column += lanes) {
    const Lanes size = GRAFT_MAGNITUDE(GRAFT_LANES_AT(sums + column));
    const Bits trusted = (size >= GRAFT_LANES_AT(largest + column) * scale) & (size < INFINITY);
    const auto halves = __builtin_shufflevector(trusted, trusted, 0, 1, 2, 3) &
                        __builtin_shufflevector(trusted, trusted, 4, 5, 6, 7);
    const auto words = std::bit_cast<std::array<std::int64_t, 2>>(halves);
    if ((words[0] & words[1]) != -1) break;
  }
  return column;
}

[[gnu::always_inline]] inline float sum_of_magnitudes(const float* inputs, const float* weights,
                                                      std::int64_t count, float enough) {
  float total = 0;
  for (std::int64_t i = 0; i < count && total < enough; i += lanes) {
    const Lanes terms = GRAFT_MAGNITUDE(GRAFT_LANES_AT(inputs + i)) * GRAFT_LANES_AT(weights + i);
    total += ((terms[0] + terms[1]) + (terms[2] + terms[3])) +
             ((terms[4] + terms[5]) + (terms[6] + terms[7]));
  }
  return total;
}

// NOLINTEND(modernize-avoid-c-arrays)

#if defined(__x86_64__)
template <class Work>
__attribute__((target("avx"))) auto with_avx(const Work& work) {
  return work();
}
#endif

/// `work` must be always inlined, so that it is compiled for each instruction set.
template <class Work>
auto with_wide_vectors(const Work& work) {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx")) return with_avx(work);
#endif
  return work();
}

}  // namespace

std::size_t Winograd::scratch_bytes() const {
  return Blocks<float>::scratch_bytes +
         points * (most_patches * (windows_.channels + outputs_) + 2 * plane_gap) * sizeof(float);
}

std::size_t Winograd::packing_scratch_size(std::int64_t columns) const {
  return points * (columns * windows_.channels + plane_gap);
}

void Winograd::pack(float* panels, const float* filter, Span columns, float* scratch) const {
  const std::int64_t channels = windows_.channels;
  const std::int64_t pitch = columns.count * channels + plane_gap;
  const auto widened = [](double a, double b, double c) {
    return std::array{a, (a + b + c) / 2, (a - b + c) / 2, c};
  };
  float* const largest = panels + largest_weights_at() + columns.first;
  float* const centres = panels + centre_weights_at() + columns.first * channels;
  std::fill_n(largest, columns.count, 0.0F);
  for (std::int64_t i = 0; i < columns.count * channels; ++i) {
    std::array<float, 9> g{};
    std::memcpy(g.data(), filter + (columns.first * channels + i) * 9, sizeof g);
    float most = largest[i / channels];
    for (const float weight : g) most = std::max(most, std::abs(weight));
    largest[i / channels] = most;
    centres[i] = std::abs(g[4]);
    const std::array rows{widened(g[0], g[1], g[2]), widened(g[3], g[4], g[5]),
                          widened(g[6], g[7], g[8])};
#pragma GCC unroll 4
    for (int x = 0; x < 4; ++x) {
      const auto column = widened(rows[0][x], rows[1][x], rows[2][x]);
#pragma GCC unroll 4
      for (int y = 0; y < 4; ++y) scratch[(4 * y + x) * pitch + i] = static_cast<float>(column[y]);
    }
  }
  for (std::int64_t point = 0; point < points; ++point)
    blocks_.pack(panels + point * blocks_.panels_size(), {scratch + point * pitch, 1, channels},
                 columns, 1);
}

Winograd::Patch Winograd::patch(std::int64_t number) const {
  const std::int64_t across = ceil_div(windows_.output[2], 2);
  const std::int64_t down = ceil_div(windows_.output[1], 2);
  return {number / across / down, number / across % down * 2, number % across * 2};
}

void Winograd::run(const Tensors& tensors, Span pixels, Span columns, float* scratch) const {
  const std::int64_t height = windows_.output[1];
  const std::int64_t width = windows_.output[2];
  const auto first_of_lines = [&](std::int64_t pixel) {
    return (pixel / width / height * ceil_div(height, 2) + pixel / width % height / 2) *
           ceil_div(width, 2);
  };
  const std::int64_t first = first_of_lines(pixels.first);
  const std::int64_t end = first_of_lines(pixels.end() - 1) + ceil_div(width, 2);
  const std::int64_t step =
      round_up(ceil_div(end - first, ceil_div(end - first, most_patches)), tile_rows);
  for (std::int64_t at = first; at < end; at += step) {
    const Span patches{at, std::min(step, end - at)};
    const std::int64_t in_pitch = patches.count * windows_.channels + plane_gap;
    const std::int64_t out_pitch = patches.count * outputs_ + plane_gap;
    constexpr std::size_t used_by_blocks = Blocks<float>::scratch_bytes / sizeof(float);
    float* const in = scratch + used_by_blocks;
    float* const out = in + points * in_pitch;
    std::array<float, most_patches> peaks{};
    read_patches(tensors, patches, in, in_pitch, peaks.data());
    for (std::int64_t point = 0; point < points; ++point) {
      const auto left = [&](Span rows, Span depths, float*) {
        return Strided<float>{in + point * in_pitch, windows_.channels, 1}.from(rows.first,
                                                                                depths.first);
      };
      blocks_.multiply(left, {}, tensors.panels + point * blocks_.panels_size(),
                       out + point * out_pitch, outputs_, {0, patches.count}, columns, scratch);
    }
    write_patches(tensors, patches, pixels, columns, out, out_pitch, peaks.data(), in);
  }
}

const float* Winograd::input_at(const Tensors& tensors, std::int64_t image, std::int64_t y,
                                std::int64_t x) const {
  const auto& [unused, height, width] = windows_.input;
  y -= windows_.low[1];
  x -= windows_.low[2];
  if (y < 0 || y >= height || x < 0 || x >= width) return nullptr;
  return tensors.input + ((image * height + y) * width + x) * windows_.channels;
}

void Winograd::read_patches(const Tensors& tensors, Span patches, float* planes, std::int64_t pitch,
                            float* peaks) const {
  static constexpr std::array<float, lanes> zeros{};
  const std::int64_t channels = windows_.channels;
  for (std::int64_t number = patches.first; number < patches.end(); ++number, planes += channels) {
    const Patch at = patch(number);
    std::array<const float*, points> pixels{};
    std::array<std::int64_t, points> masks{};
    for (int i = 0; i < points; ++i) {
      const float* const pixel = input_at(tensors, at.image, at.y + i / 4, at.x + i % 4);
      pixels[i] = pixel != nullptr ? pixel : zeros.data();
      masks[i] = pixel != nullptr ? -1 : 0;
    }
    peaks[number - patches.first] = with_wide_vectors([&]() __attribute__((always_inline)) {
      return spread(pixels, masks, channels, planes, pitch);
    });
  }
}

void Winograd::write_patches(const Tensors& tensors, Span patches, Span pixels, Span columns,
                             const float* planes, std::int64_t pitch, const float* peaks,
                             float* window) const {
  const auto& [unused, height, width] = windows_.output;
  for (std::int64_t number = patches.first; number < patches.end(); ++number, planes += outputs_) {
    const Patch at = patch(number);
    std::array<float*, 4> to{};
    for (int i = 0; i < 4; ++i) {
      const std::int64_t place = (at.image * height + at.y + i / 2) * width + at.x + i % 2;
      if (at.y + i / 2 < height && at.x + i % 2 < width && place >= pixels.first &&
          place < pixels.end())
        to[i] = tensors.output + place * outputs_;
    }
    with_wide_vectors([&]()
                          __attribute__((always_inline)) { collect(to, columns, planes, pitch); });
    for (int i = 0; i < 4; ++i) {
      if (to[i] == nullptr) continue;
      redo_inexact(tensors, {at.image, at.y + i / 2, at.x + i % 2}, peaks[number - patches.first],
                   columns, to[i], window);
    }
  }
}

/// The form would also turn an infinity into NaN, and overflow a little sooner.
void Winograd::redo_inexact(const Tensors& tensors, Patch pixel, float peak, Span columns,
                            float* sums, float* window) const {
  const std::int64_t channels = windows_.channels;
  const float* const largest = tensors.panels + largest_weights_at();
  const float scale = peak * least_trusted_output;
  const auto is_trusted = [&](std::int64_t column) {
    if (!std::isfinite(sums[column])) return false;
    if (std::abs(sums[column]) >= largest[column] * scale) return true;
    const float enough = peak * least_trusted_terms * largest[column];
    const float* const centre = input_at(tensors, pixel.image, pixel.y + 1, pixel.x + 1);
    const float* const weights = tensors.panels + centre_weights_at() + column * channels;
    return centre != nullptr && sum_of_magnitudes(centre, weights, channels, enough) >= enough;
  };
  bool has_window = false;
  for (std::int64_t first = columns.first;; first += lanes) {
    first = with_wide_vectors([&]() __attribute__((always_inline)) {
      return find_doubtful(sums, largest, scale, first, columns.end());
    });
    if (first >= columns.end()) return;
    std::int64_t column = first;
    while (column < first + lanes && is_trusted(column)) ++column;
    if (column == first + lanes) continue;
    // From a window of zeros the form gives exact zeros, unless a weight is not finite.
    const bool is_blank = !std::exchange(has_window, true) && !gather(tensors, pixel, window);
    if (is_blank && std::all_of(sums + first, sums + columns.end(), [](float x) { return x == 0; }))
      return;
    tiles_.dot(sums + first, 1, tensors.filter + first * 9 * channels, 9 * channels, lanes, window,
               9 * channels);
  }
}

bool Winograd::gather(const Tensors& tensors, Patch pixel, float* window) const {
  bool has_any = false;
  for (int tap = 0; tap < 9; ++tap) {
    const float* const from = input_at(tensors, pixel.image, pixel.y + tap / 3, pixel.x + tap % 3);
    for (std::int64_t c = 0; c < windows_.channels; ++c) {
      window[9 * c + tap] = from != nullptr ? from[c] : 0;
      has_any |= window[9 * c + tap] != 0;
    }
  }
  return has_any;
}

}  // namespace graft::runtime::gemm
