#include "runtime/host/gemm/winograd.hpp"

#include <cmath>

namespace graft::runtime::gemm {
namespace {

constexpr std::int64_t lanes = 8;
// NOLINTNEXTLINE(modernize-use-using): GCC drops the attributes from an alias
typedef float Lanes __attribute__((vector_size(lanes * sizeof(float)), aligned(1), may_alias));

/// Planes that are a power of two apart would share cache sets.
constexpr std::int64_t plane_gap = 16;

// NOLINTBEGIN(modernize-avoid-c-arrays): std::array drops a vector's attributes

/// A pixel's mask is 0 in the padding, where it is one vector of zeros, and otherwise all ones.
[[gnu::always_inline]] inline void spread(const std::array<const float*, 16>& pixels,
                                          const std::array<std::int64_t, 16>& masks,
                                          std::int64_t channels, float* planes,
                                          std::int64_t pitch) {
  for (std::int64_t c = 0; c < channels; c += lanes) {
    Lanes t[4][4];
#pragma GCC unroll 4
    for (int x = 0; x < 4; ++x) {
      Lanes d[4];
#pragma GCC unroll 4
      for (int y = 0; y < 4; ++y)
        d[y] = *reinterpret_cast<const Lanes*>(pixels[4 * y + x] + (c & masks[4 * y + x]));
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
}

/// Writes those of the four `pixels` that are not null. Gives whether all are finite.
[[gnu::always_inline]] inline bool collect(const std::array<float*, 4>& pixels, Span columns,
                                           const float* planes, std::int64_t pitch) {
  Lanes zero_if_finite{};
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
    zero_if_finite += ((sums[0] + sums[1]) + (sums[2] + sums[3])) * 0;
  }
  bool finite = true;
  for (int lane = 0; lane < lanes; ++lane) finite = finite && zero_if_finite[lane] == 0;
  return finite;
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

void Winograd::lay_out(float* panels, const float* filter, Span columns, float* scratch) const {
  const std::int64_t channels = windows_.channels;
  const std::int64_t pitch = columns.count * channels + plane_gap;
  const auto widened = [](double a, double b, double c) {
    return std::array{a, (a + b + c) / 2, (a - b + c) / 2, c};
  };
  for (std::int64_t i = 0; i < columns.count * channels; ++i) {
    std::array<float, 9> g{};
    std::memcpy(g.data(), filter + (columns.first * channels + i) * 9, sizeof g);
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
    blocks_.lay_out(panels + point * blocks_.panels_size(), {scratch + point * pitch, 1, channels},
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
    read_patches(tensors, patches, in, in_pitch);
    for (std::int64_t point = 0; point < points; ++point) {
      const auto left = [&](Span rows, Span depths, float*) {
        return Strided<float>{in + point * in_pitch, windows_.channels, 1}.from(rows.first,
                                                                                depths.first);
      };
      blocks_.multiply(left, {}, tensors.panels + point * blocks_.panels_size(),
                       out + point * out_pitch, outputs_, {0, patches.count}, columns, scratch);
    }
    write_patches(tensors, patches, pixels, columns, out, out_pitch);
  }
}

void Winograd::read_patches(const Tensors& tensors, Span patches, float* planes,
                            std::int64_t pitch) const {
  static constexpr std::array<float, lanes> zeros{};
  const auto& [unused, height, width] = windows_.input;
  const std::int64_t channels = windows_.channels;
  for (std::int64_t number = patches.first; number < patches.end(); ++number, planes += channels) {
    const Patch at = patch(number);
    std::array<const float*, points> pixels{};
    std::array<std::int64_t, points> masks{};
    for (int i = 0; i < points; ++i) {
      const std::int64_t y = at.y + i / 4 - windows_.low[1];
      const std::int64_t x = at.x + i % 4 - windows_.low[2];
      const bool exists = y >= 0 && y < height && x >= 0 && x < width;
      pixels[i] =
          exists ? tensors.input + ((at.image * height + y) * width + x) * channels : zeros.data();
      masks[i] = exists ? -1 : 0;
    }
    with_wide_vectors(
        [&]() __attribute__((always_inline)) { spread(pixels, masks, channels, planes, pitch); });
  }
}

void Winograd::write_patches(const Tensors& tensors, Span patches, Span pixels, Span columns,
                             const float* planes, std::int64_t pitch) const {
  const auto& [unused, height, width] = windows_.output;
  for (std::int64_t number = patches.first; number < patches.end(); ++number, planes += outputs_) {
    const Patch at = patch(number);
    std::array<std::int64_t, 4> places{};
    std::array<float*, 4> to{};
    for (int i = 0; i < 4; ++i) {
      places[i] = (at.image * height + at.y + i / 2) * width + at.x + i % 2;
      if (at.y + i / 2 < height && at.x + i % 2 < width && places[i] >= pixels.first &&
          places[i] < pixels.end())
        to[i] = tensors.output + places[i] * outputs_;
    }
    if (with_wide_vectors(
            [&]() __attribute__((always_inline)) { return collect(to, columns, planes, pitch); }))
      continue;
    for (int i = 0; i < 4; ++i) {
      if (to[i] != nullptr) redo_if_not_finite(tensors, places[i], columns);
    }
  }
}

/// The form subtracts neighbours, so it would turn an infinity into NaN, and overflow a little
/// sooner.
void Winograd::redo_if_not_finite(const Tensors& tensors, std::int64_t pixel, Span columns) const {
  const std::int64_t channels = windows_.channels;
  for (std::int64_t column = columns.first; column < columns.end(); ++column) {
    float& sum = tensors.output[pixel * outputs_ + column];
    if (std::isfinite(sum)) continue;
    sum = 0;
    for (std::int64_t k = 0; k < 9 * channels && !std::isnan(sum); k += lanes) {
      std::array<float, lanes> inputs{};
      windows_.gather(inputs.data(), tensors.input, {pixel, 1}, {k, lanes});
      for (std::int64_t i = 0; i < lanes; ++i) {
        float weight = 0;
        std::memcpy(&weight,
                    tensors.filter + (column * channels + k % channels + i) * 9 + k / channels,
                    sizeof weight);
        sum += inputs[i] * weight;
      }
    }
  }
}

}  // namespace graft::runtime::gemm
