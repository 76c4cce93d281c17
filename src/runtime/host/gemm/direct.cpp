// Implements direct convolution for each instruction set. Built with -ffp-contract=fast.
#include "runtime/host/gemm/direct.hpp"

#include "runtime/host/instruction_sets.hpp"

// NOLINTBEGIN(modernize-avoid-c-arrays): std::array drops the attributes of a vector
namespace graft::runtime::gemm {
namespace {

constexpr int strip_pixels = 8;
/// Up to `most_strips` strips reuse a block of weights, of `block_bytes`, while it is in the L1
/// cache.
constexpr std::int64_t most_strips = 8, block_bytes = 16 << 10;

/// Which input channel a lane multiplies.
enum class Inputs : std::uint8_t {
  own,       ///< The lane's own channel, in a depthwise convolution.
  of_group,  ///< Each channel of the lane's group in turn; a vector holds several groups.
  shared     ///< Each channel of the group in turn, broadcast to all lanes.
};

/// The first input and output channels of a vector of outputs, and its number of valid lanes.
struct Channels {
  std::int64_t input, output, count;
};

/// How the output channels are divided into vectors.
struct ChannelLayout {
  std::int64_t lanes, inputs, outputs, groups;
  bool has_whole_groups;

  Channels of(std::int64_t vector) const {
    if (has_whole_groups) {  // The last vector overlaps the one before.
      const std::int64_t first = std::min(vector * lanes, groups * outputs - lanes);
      return {first, first, lanes};
    }
    const auto each = static_cast<std::uint32_t>(ceil_div(outputs, lanes));
    const std::int64_t group = static_cast<std::uint32_t>(vector) / each;
    const std::int64_t first = (vector - group * each) * lanes;
    return {group * inputs, group * outputs + first, std::min(lanes, outputs - first)};
  }
};

/// Up to `strip_pixels` output pixels of one line. A run is a set of taps that share their loads:
/// one line of the filter, or else a single tap.
template <class T>
struct Strip {
  const T* const* table;  ///< For each run of shared taps, the input pixels under the strip.
  T* output;
  std::int64_t output_stride, count;
};

template <class T>
struct Block {
  ChannelLayout layout;
  const T* weights;  ///< The weights of the first of `vectors`.
  Span vectors;
  std::int64_t runs;  ///< The number of runs of shared taps.
  /// The runs from this one on read input that the previous line did not. They prefetch the next
  /// line's input, which is `ahead` elements further on.
  std::int64_t first_new_run, ahead;
};

/// Adds the products of `Taps` taps of one input channel. `fetch(x, i)` loads input pixel i.
template <int Taps, int Step, class Input, class V, class T, class Fetch>
GRAFT_ROUTINE void add_taps(V (&sums)[strip_pixels], const T* weights, std::int64_t tap_stride,
                            Fetch fetch) {
  V taps[Taps];
#pragma GCC unroll 8
  for (int t = 0; t < Taps; ++t) load(taps[t], weights + t * tap_stride);
#pragma GCC unroll 32
  for (int i = 0; i < (strip_pixels - 1) * Step + Taps; ++i) {
    Input x;
    fetch(x, i);
#pragma GCC unroll 8
    for (int t = 0; t < Taps; ++t) {
      if (i >= t && (i - t) % Step == 0 && (i - t) / Step < strip_pixels)
        sums[(i - t) / Step] += taps[t] * x;
    }
  }
}

template <class T, class Set, Inputs Kind, int Taps, int Step>
GRAFT_ROUTINE void convolve_strip(const Strip<T>& given_strip, const Block<T>& given_block) {
  using V = typename VectorOf<T, Set::bytes>::type;
  using Words = typename Set::Words;
  using Input = std::conditional_t<Kind == Inputs::shared, T, V>;
  constexpr std::int64_t lanes = Set::bytes / sizeof(T), words = sizeof(T) / 4;
  constexpr int span = (strip_pixels - 1) * Step + Taps;
  // Copy these, because the stores could alias the references and force reloads.
  const Strip<T> strip = given_strip;
  Block<T> block = given_block;
  block.layout.lanes = lanes;
  block.layout.has_whole_groups = Kind != Inputs::shared;
  const std::int64_t inputs = Kind == Inputs::own ? 1 : block.layout.inputs;
  Words first_of_group{};
  if constexpr (Kind == Inputs::of_group) {
    for (int i = 0; i < Set::lanes; ++i) first_of_group[i] = (i & -(inputs * words)) + i % words;
  }

  const T* weights = block.weights;
  for (std::int64_t vector = block.vectors.first; vector < block.vectors.end(); ++vector) {
    const Channels channels = block.layout.of(vector);
    V sums[strip_pixels] = {};
    const T* const* pixels = strip.table;
    for (std::int64_t run = 0; run < block.runs; ++run, pixels += span) {
      if (run >= block.first_new_run) {
#pragma GCC unroll 32
        for (int i = 0; i < strip_pixels * Step; ++i)
          __builtin_prefetch(pixels[i] + channels.input + block.ahead, 0, 2);
      }
      std::int64_t k = 0;
      Words sources = first_of_group;
      do {
        add_taps<Taps, Step, Input>(sums, weights + k * lanes, inputs * lanes,
                                    [&](Input& x, int i) GRAFT_INLINED {
                                      if constexpr (Kind == Inputs::shared) {
                                        x = read<T>(pixels[i] + channels.input + k);
                                      } else if constexpr (Kind == Inputs::own) {
                                        load(x, pixels[i] + channels.input);
                                      } else {
                                        Words all;
                                        load(all, pixels[i] + channels.input);
                                        Set::permute(all, sources);
                                        x = V(all);
                                      }
                                    });
        sources += static_cast<std::uint32_t>(words);
      } while (++k < inputs);
      weights += Taps * inputs * lanes;
    }
    T* to = strip.output + channels.output;
#pragma GCC unroll 8
    for (int j = 0; j < strip_pixels; ++j, to += strip.output_stride) {
      if (j == strip.count) break;
      if constexpr (Kind == Inputs::shared) {
        Set::store_first(to, Words(sums[j]), static_cast<int>(channels.count * words));
      } else {
        store(to, sums[j]);
      }
    }
  }
}

template <class T>
using Kernel = void (*)(const Strip<T>&, const Block<T>&);

/// Returns whether there is a kernel in which `taps` taps share their loads. Only common cases are
/// worth the code size.
template <class T>
constexpr bool can_share(std::int64_t lanes, Inputs kind, std::int64_t taps, std::int64_t step) {
  const bool is_first_layer = kind == Inputs::shared && taps == 7 && step == 2;
  const bool is_depthwise = kind == Inputs::own && (taps == 5 || (taps == 7 && step == 1));
  return std::is_same_v<T, float> && lanes >= 8 && step <= 2 &&
         (taps == 3 || is_first_layer || is_depthwise);
}

template <class T, class Set, Inputs Kind, int Taps = 7, int Step = 2>
Kernel<T> kernel_for(std::int64_t taps, std::int64_t step) {
  if constexpr (Taps == 1) {
    return compiled_for<Set, convolve_strip<T, Set, Kind, 1, 1>>;
  } else {
    if constexpr (can_share<T>(Set::lanes, Kind, Taps, Step)) {
      if (taps == Taps && step == Step)
        return compiled_for<Set, convolve_strip<T, Set, Kind, Taps, Step>>;
    }
    // The search goes (7, 2), (7, 1), (5, 2) and so on.
    constexpr int next_taps = Step == 1 ? Taps - 2 : Taps;
    return kernel_for<T, Set, Kind, next_taps, 3 - Step>(taps, step);
  }
}

/// Returns the same convolution with trailing unit axes rotated to the front, so that its lines are
/// longer than one pixel if possible.
Windows with_long_lines(Windows windows) {
  const auto is_idle = [&] {
    return windows.input[2] == 1 && windows.output[2] == 1 && windows.taps[2] == 1 &&
           windows.low[2] == 0;
  };
  for (int turn = 0; turn < 2 && is_idle(); ++turn) {
    for (Windows::Axes* axes : {&windows.input, &windows.output, &windows.taps, &windows.steps,
                                &windows.dilations, &windows.low})
      std::rotate(axes->begin(), axes->begin() + 2, axes->end());
  }
  return windows;
}

}  // namespace

template <class T>
Direct<T>::Direct(int vector_bytes, const Windows& windows, std::int64_t outputs)
    : windows_(with_long_lines(windows)),
      lanes_(vector_bytes / static_cast<std::int64_t>(sizeof(T))),
      inputs_(windows.channels / windows.groups),
      outputs_(outputs),
      has_whole_groups_(inputs_ == outputs && outputs < lanes_ && windows.channels >= lanes_ &&
                        lanes_ % outputs == 0),
      vectors_(has_whole_groups_ ? ceil_div(windows.channels, lanes_)
                                 : windows.groups * ceil_div(outputs, lanes_)) {
  const std::int64_t taps = windows_.taps[2], step = windows_.steps[2];
  const Inputs kind = !has_whole_groups_ ? Inputs::shared
                      : inputs_ == 1     ? Inputs::own
                                         : Inputs::of_group;
  if (!can_share<T>(lanes_, kind, taps, step) || (step > 1 && windows_.dilations[2] > 1)) return;
  shared_taps_ = taps;
  step_ = step;
}

template <class T>
void Direct<T>::pack(T* to, const T* filter) const {
  const ChannelLayout layout{lanes_, inputs_, outputs_, windows_.groups, has_whole_groups_};
  const std::int64_t taps = windows_.tap_count();
  std::fill_n(to, vectors_ * vector_weights(), T{});
  for (std::int64_t vector = 0; vector < vectors_; ++vector, to += vector_weights()) {
    const Channels channels = layout.of(vector);
    const T* from = filter + channels.output * inputs_ * taps;
    for (std::int64_t lane = 0; lane < channels.count; ++lane) {
      for (std::int64_t k = 0; k < inputs_; ++k) {
        for (std::int64_t tap = 0; tap < taps; ++tap)
          to[(tap * inputs_ + k) * lanes_ + lane] = read<T>(from++);
      }
    }
  }
}

template <class T>
std::int64_t Direct<T>::table_size() const {
  return windows_.tap_count() / shared_taps_ * ((strip_pixels - 1) * step_ + shared_taps_);
}

template <class T>
std::size_t Direct<T>::scratch_bytes() const {
  return round_up(windows_.channels * sizeof(T), 64) + most_strips * table_size() * sizeof(T*);
}

/// Fills `table` for the strip that starts at pixel `first` of output line `line`. For each run of
/// shared taps, it lists the input pixels under the strip. A pixel in the padding points to
/// `zeros`.
template <class T>
void Direct<T>::fill_table(const T** table, const T* input, const T* zeros, std::int64_t line,
                           std::int64_t first) const {
  const Windows& w = windows_;
  const std::int64_t span = (strip_pixels - 1) * step_ + shared_taps_;
  const std::int64_t gap = shared_taps_ > 1 ? w.dilations[2] : w.steps[2];
  const std::int64_t plane = line / w.output[1], image = plane / w.output[0];
  const std::int64_t front = (plane - image * w.output[0]) * w.steps[0] - w.low[0];
  const std::int64_t top = (line - plane * w.output[1]) * w.steps[1] - w.low[1];
  const std::int64_t left = first * w.steps[2] - w.low[2];
  const std::int64_t channels = w.channels, width = w.input[2];
  for (std::int64_t i = 0, z = front; i < w.taps[0]; ++i, z += w.dilations[0]) {
    for (std::int64_t j = 0, y = top; j < w.taps[1]; ++j, y += w.dilations[1]) {
      const bool exists = z >= 0 && z < w.input[0] && y >= 0 && y < w.input[1];
      const std::int64_t start = ((image * w.input[0] + z) * w.input[1] + y) * width;
      for (std::int64_t tap = 0; tap < w.taps[2]; tap += shared_taps_) {
        std::int64_t x = left + tap * w.dilations[2];
        if (exists && x >= 0 && x + (span - 1) * gap < width) {
          const T* const pixel = input + (start + x) * channels;
          for (std::int64_t k = 0; k < span; ++k) *table++ = pixel + k * gap * channels;
          continue;
        }
        for (std::int64_t k = 0; k < span; ++k, x += gap)
          *table++ = exists && x >= 0 && x < width ? input + (start + x) * channels : zeros;
      }
    }
  }
}

template <class T>
void Direct<T>::run(const T* input, const T* packed, T* output, Span pixels,
                    std::byte* scratch) const {
  const Kernel<T> kernel =
      with_instruction_set(static_cast<int>(lanes_ * sizeof(T)), [&]<class Set>(Set) {
        if (!has_whole_groups_) return kernel_for<T, Set, Inputs::shared>(shared_taps_, step_);
        return inputs_ == 1 ? kernel_for<T, Set, Inputs::own>(shared_taps_, step_)
                            : kernel_for<T, Set, Inputs::of_group>(shared_taps_, step_);
      });
  T* const zeros = reinterpret_cast<T*>(scratch);
  std::fill_n(zeros, windows_.channels, T{});
  auto* const tables =
      reinterpret_cast<const T**>(scratch + round_up(windows_.channels * sizeof(T), 64));
  const std::int64_t each = table_size(), runs = windows_.tap_count() / shared_taps_;
  const std::int64_t together =
      std::max<std::int64_t>(block_bytes / sizeof(T) / std::max(vector_weights(), lanes_), 1);

  // With few channels the reads are sequential, and the hardware prefetcher suffices.
  const std::int64_t new_runs =
      windows_.channels < lanes_ ? 0 : windows_.steps[1] * windows_.taps[2] / shared_taps_;
  const std::int64_t ahead = windows_.steps[1] * windows_.input[2] * windows_.channels;

  std::array<Strip<T>, most_strips> strips;
  std::int64_t ready = 0;
  const auto run_strips = [&] {
    for (std::int64_t first = 0; first < vectors_; first += together) {
      const Block<T> block{{lanes_, inputs_, outputs_, windows_.groups, has_whole_groups_},
                           packed + first * vector_weights(),
                           {first, std::min(together, vectors_ - first)},
                           runs,
                           runs - new_runs,
                           ahead};
      for (std::int64_t i = 0; i < ready; ++i) kernel(strips[i], block);
    }
    ready = 0;
  };
  // Dilated windows overlap only if their pixels are a multiple of the dilation apart.
  const std::int64_t gap = shared_taps_ > 1 ? windows_.dilations[2] : 1;
  const std::int64_t width = windows_.output[2], columns = outputs_ * windows_.groups;
  for (std::int64_t line = pixels.first / width; line * width < pixels.end(); ++line) {
    const std::int64_t begin = std::max<std::int64_t>(pixels.first - line * width, 0);
    const std::int64_t end = std::min(pixels.end() - line * width, width);
    for (std::int64_t phase = begin; phase < std::min(begin + gap, end); ++phase) {
      for (std::int64_t x = phase; x < end; x += strip_pixels * gap) {
        const T** const table = tables + ready * each;
        fill_table(table, input, zeros, line, x);
        strips[ready] = {table, output + (line * width + x) * columns, gap * columns,
                         gap == 1 ? end - x : ceil_div(end - x, gap)};
        if (++ready == most_strips) run_strips();
      }
    }
  }
  run_strips();
}

template class Direct<float>;
template class Direct<double>;

}  // namespace graft::runtime::gemm
// NOLINTEND(modernize-avoid-c-arrays)
