// Implements Winograd's transforms, and the check that recomputes inaccurate outputs.
#include "runtime/host/gemm/winograd.hpp"

#include <bit>
#include <cmath>
#include <utility>

#include "runtime/host/instruction_sets.hpp"

namespace graft::runtime::gemm {

/// The transforms for one instruction set, vectorised over channels.
struct Winograd::Transforms {
  std::int64_t lanes;
  float (*transform_input)(const std::array<const float*, 16>&, std::int64_t, float*, std::int64_t);
  bool (*transform_output)(const std::array<float*, 4>&, Span, const float*, std::int64_t,
                           const float*, float);
  std::int64_t (*find_suspect)(const float*, const float*, float, std::int64_t, std::int64_t);
};

namespace {

/// The padding between planes, which would share cache sets if they were a power of two apart. A
/// plane holds one of the 16 transformed points, for all patches.
constexpr std::int64_t plane_gap = 16;

// In units of the largest input times the largest weight, an output's error is a few times 2^-24.
// That is small if the output is at least `least_trusted_output`. It is as small as ordinary
// convolution's error if the magnitudes of some of its terms sum to `least_trusted_terms`.
constexpr float least_trusted_output = 1.0F / 256;
constexpr float least_trusted_terms = 1.0F / 16;

// NOLINTBEGIN(modernize-avoid-c-arrays): std::array drops a vector's attributes

/// Transforms a 4x4 patch of `pixels` into the planes, and returns its largest magnitude.
/// Magnitudes are compared as integers, which puts NaN above all others.
template <class Set>
GRAFT_ROUTINE float transform_input(const std::array<const float*, 16>& pixels,
                                    std::int64_t channels, float* planes, std::int64_t pitch) {
  using Floats = typename Set::Floats;
  using Ints = typename Set::Ints;
  Ints peaks[4] = {};
  for (std::int64_t c = 0; c < channels; c += Set::lanes) {
    Floats t[4][4];
#pragma GCC unroll 4
    for (int x = 0; x < 4; ++x) {
      Floats d[4];
#pragma GCC unroll 4
      for (int y = 0; y < 4; ++y) {
        load(d[y], pixels[4 * y + x] + c);
        Set::max(peaks[y], peaks[y], Ints(Ints(d[y]) & 0x7fffffff));
      }
      t[0][x] = d[0] - d[2];
      t[1][x] = d[1] + d[2];
      t[2][x] = d[2] - d[1];
      t[3][x] = d[1] - d[3];
    }
#pragma GCC unroll 4
    for (int y = 0; y < 4; ++y) {
      float* const to = planes + c + pitch * 4 * y;
      store(to, Floats(t[y][0] - t[y][2]));
      store(to + pitch, Floats(t[y][1] + t[y][2]));
      store(to + 2 * pitch, Floats(t[y][2] - t[y][1]));
      store(to + 3 * pitch, Floats(t[y][1] - t[y][3]));
    }
  }
  for (int y = 1; y < 4; ++y) Set::max(peaks[0], peaks[0], peaks[y]);
  fold_lanes<Set::lanes / 2>(peaks[0],
                             [](Ints& a, const Ints& b) GRAFT_INLINED { Set::max(a, a, b); });
  return std::bit_cast<float>(+peaks[0][0]);
}

/// Sets the sign bit in each lane of `suspects` whose sum is not finite, or is below `least` in
/// magnitude.
template <class Set>
GRAFT_ROUTINE void mark_suspects(typename Set::Ints& suspects, const typename Set::Floats& sums,
                                 const typename Set::Floats& least) {
  using Ints = typename Set::Ints;
  const Ints size = Ints(sums) & 0x7fffffff;
  suspects |= (size - (Ints(least) & 0x7fffffff)) | (0x7f7fffff - size);
}

template <class Set>
GRAFT_ROUTINE bool has_any_sign(const typename Set::Ints& given) {
  using Ints = typename Set::Ints;
  Ints all = given;
  fold_lanes<Set::lanes / 2>(all, [](Ints& a, const Ints& b) GRAFT_INLINED { a |= b; });
  return all[0] < 0;
}

/// Applies the output transform, and writes each of the four `pixels` that is not null. Returns
/// whether `find_suspect` may find anything.
template <class Set>
GRAFT_ROUTINE bool transform_output(const std::array<float*, 4>& pixels, Span columns,
                                    const float* planes, std::int64_t pitch, const float* largest,
                                    float scale) {
  using Floats = typename Set::Floats;
  typename Set::Ints suspects{};
  for (std::int64_t c = columns.first; c < columns.end(); c += Set::lanes) {
    Floats t[2][4], least;
#pragma GCC unroll 4
    for (int x = 0; x < 4; ++x) {
      Floats m[4];
#pragma GCC unroll 4
      for (int y = 0; y < 4; ++y) load(m[y], planes + c + pitch * (4 * y + x));
      t[0][x] = m[0] + m[1] + m[2];
      t[1][x] = m[1] - m[2] - m[3];
    }
    const Floats sums[4] = {t[0][0] + t[0][1] + t[0][2], t[0][1] - t[0][2] - t[0][3],
                            t[1][0] + t[1][1] + t[1][2], t[1][1] - t[1][2] - t[1][3]};
    load(least, largest + c);
    least *= scale;
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) {
      if (pixels[i] == nullptr) continue;
      store(pixels[i] + c, sums[i]);
      mark_suspects<Set>(suspects, sums[i], least);
    }
  }
  return has_any_sign<Set>(suspects);
}

/// Returns the first column of the first vector, from `column` on, with a sum that is not finite or
/// is below `scale` times its column's largest weight. Returns `end` if there is none.
template <class Set>
GRAFT_ROUTINE std::int64_t find_suspect(const float* sums, const float* largest, float scale,
                                        std::int64_t column, std::int64_t end) {
  for (; column < end; column += Set::lanes) {
    typename Set::Floats x, least;
    typename Set::Ints suspects{};
    load(x, sums + column);
    load(least, largest + column);
    least *= scale;
    mark_suspects<Set>(suspects, x, least);
    if (has_any_sign<Set>(suspects)) break;
  }
  return column;
}

// NOLINTEND(modernize-avoid-c-arrays)

/// Returns the sum of `|inputs[i]| * weights[i]`, but may stop once it reaches `enough`. `count` is
/// a multiple of 8.
float sum_of_magnitudes(const float* inputs, const float* weights, std::int64_t count,
                        float enough) {
  float total = 0;
  for (std::int64_t i = 0; i < count && total < enough; i += 8) {
    std::array<float, 4> terms{};
    for (int j = 0; j < 4; ++j) {
      terms[j] = std::abs(inputs[i + j]) * weights[i + j] +
                 std::abs(inputs[i + j + 4]) * weights[i + j + 4];
    }
    total += (terms[0] + terms[1]) + (terms[2] + terms[3]);
  }
  return total;
}

template <class Set>
constexpr Winograd::Transforms transforms_of{Set::lanes, compiled_for<Set, transform_input<Set>>,
                                             compiled_for<Set, transform_output<Set>>,
                                             compiled_for<Set, find_suspect<Set>>};

}  // namespace

/// Returns the widest transforms whose lane count divides both channel counts.
const Winograd::Transforms& Winograd::transforms() const {
  const int lanes = std::min(tiles_.lanes, (windows_.channels | outputs_) % 16 == 0 ? 16 : 8);
  return with_instruction_set(
      4 * lanes, []<class Set>(Set) -> const Transforms& { return transforms_of<Set>; });
}

std::size_t Winograd::scratch_bytes() const {
  return Blocks<float>::scratch_bytes + round_up(windows_.channels, 16) * sizeof(float) +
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
  constexpr std::size_t used_by_blocks = Blocks<float>::scratch_bytes / sizeof(float);
  float* const zeros = scratch + used_by_blocks;
  std::fill_n(zeros, windows_.channels, 0.0F);
  for (std::int64_t at = first; at < end; at += step) {
    const Span patches{at, std::min(step, end - at)};
    const std::int64_t in_pitch = patches.count * windows_.channels + plane_gap;
    const std::int64_t out_pitch = patches.count * outputs_ + plane_gap;
    float* const in = zeros + round_up(windows_.channels, 16);
    float* const out = in + points * in_pitch;
    std::array<float, most_patches> peaks{};
    read_patches(tensors, zeros, patches, in, in_pitch, peaks.data());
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

void Winograd::read_patches(const Tensors& tensors, const float* zeros, Span patches, float* planes,
                            std::int64_t pitch, float* peaks) const {
  const Transforms& steps = transforms();
  const std::int64_t channels = windows_.channels;
  for (std::int64_t number = patches.first; number < patches.end(); ++number, planes += channels) {
    const Patch at = patch(number);
    std::array<const float*, points> pixels{};
    for (int i = 0; i < points; ++i) {
      const float* const pixel = input_at(tensors, at.image, at.y + i / 4, at.x + i % 4);
      pixels[i] = pixel != nullptr ? pixel : zeros;
    }
    peaks[number - patches.first] = steps.transform_input(pixels, channels, planes, pitch);
  }
}

void Winograd::write_patches(const Tensors& tensors, Span patches, Span pixels, Span columns,
                             const float* planes, std::int64_t pitch, const float* peaks,
                             float* window) const {
  const auto& [unused, height, width] = windows_.output;
  const Transforms& steps = transforms();
  const float* const largest = tensors.panels + largest_weights_at();
  for (std::int64_t number = patches.first; number < patches.end(); ++number, planes += outputs_) {
    const Patch at = patch(number);
    std::array<float*, 4> to{};
    for (int i = 0; i < 4; ++i) {
      const std::int64_t place = (at.image * height + at.y + i / 2) * width + at.x + i % 2;
      if (at.y + i / 2 < height && at.x + i % 2 < width && place >= pixels.first &&
          place < pixels.end())
        to[i] = tensors.output + place * outputs_;
    }
    const float peak = peaks[number - patches.first];
    if (!steps.transform_output(to, columns, planes, pitch, largest, peak * least_trusted_output))
      continue;
    for (int i = 0; i < 4; ++i) {
      if (to[i] == nullptr) continue;
      redo_inexact(tensors, {at.image, at.y + i / 2, at.x + i % 2}, peak, columns, to[i], window);
    }
  }
}

/// This also repairs overflow: Winograd's algorithm turns an infinity into NaN, and overflows a
/// little sooner than ordinary convolution.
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
  const Transforms& steps = transforms();
  const std::int64_t lanes = steps.lanes;
  bool has_window = false;
  for (std::int64_t first = columns.first;; first += lanes) {
    first = steps.find_suspect(sums, largest, scale, first, columns.end());
    if (first >= columns.end()) return;
    std::int64_t column = first;
    while (column < first + lanes && is_trusted(column)) ++column;
    if (column == first + lanes) continue;
    // A window of zeros gives exact zeros, unless a weight is not finite.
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
