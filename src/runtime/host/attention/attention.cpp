// Divides attention among threads. `ManyQueries` vectorises across queries, as suits a prompt.
// `FewQueries` vectorises along the depth, as suits a decoding step.
#include "runtime/host/attention/attention.hpp"

#include <cmath>
#include <numeric>

#include "runtime/host/gemm/tile.hpp"
#include "system/threads.hpp"

namespace graft::runtime::attention {
namespace {

/// With fewer queries than this, each is processed alone, and not in a vector lane.
constexpr std::int64_t least_for_lanes = 6;
/// `FewQueries` splits the keys into pieces of this length, which can run on different threads.
constexpr std::int64_t piece_length = 4 * key_block;
/// The initial running maximum. It is finite because subtracting minus infinity from a masked score
/// would give NaN.
constexpr float lowest = std::numeric_limits<float>::lowest();

Rows rows_of(const AttentionCall::Heads& x, std::int64_t batch, std::int64_t head,
             std::int64_t length) {
  const auto bytes = static_cast<std::int64_t>(size_of(x.type));
  return {static_cast<const std::byte*>(x.data) +
              (batch * x.batch_stride + head * x.head_stride) * bytes,
          x.type, x.row_stride * bytes, length};
}

/// The base of `ManyQueries` and `FewQueries`: one thread's view of a call, and its scratch memory.
class Worker {
 public:
  /// `memory` may be null, in order only to compute `scratch_bytes`.
  Worker(const Attention& attention, std::byte* memory)
      : attention_(attention),
        call_(attention.call),
        kernels_(kernels_for(attention.vector_bytes)),
        depth_(round_up(call_.depth, padding)),
        width_(round_up(call_.width, padding)),
        memory_(memory),
        keys_(take<float>(key_block * depth_)),
        values_(take<float>(key_block * width_)) {}

  std::size_t scratch_bytes() const { return used_; }

 protected:
  /// Allocates `count` elements from the scratch memory.
  template <class T>
  T* take(std::int64_t count) {
    const std::size_t at = std::exchange(used_, used_ + round_up(count * sizeof(T), 64));
    return memory_ == nullptr ? nullptr : reinterpret_cast<T*>(memory_ + at);
  }

  Rows keys_of(std::int64_t batch, std::int64_t head) const {
    return rows_of(call_.key, batch, head / call_.group, call_.depth);
  }
  Rows values_of(std::int64_t batch, std::int64_t head) const {
    return rows_of(call_.value, batch, head / call_.group, call_.width);
  }
  Rows mask_of(std::int64_t batch, std::int64_t head) const {
    return rows_of(call_.mask, batch, head, call_.keys);
  }
  float* output_of(std::int64_t batch, std::int64_t head, std::int64_t query) const {
    return call_.output + ((batch * call_.queries + query) * call_.heads + head) * call_.width;
  }

  KeyBlock block_at(std::int64_t batch, std::int64_t head, std::int64_t first) const {
    const std::int64_t count = std::min(key_block, call_.keys - first);
    using Padded = std::pair<const float*, std::int64_t>;  // The rows, and their stride.
    const auto padded = [&](Rows rows, float* room, std::int64_t pitch) -> Padded {
      // Use f32 rows in place if they need no padding. But copy rows that are a multiple of half a
      // page apart, which would map to only a few cache sets.
      if (rows.type == ElementType::f32 && rows.length == pitch && rows.stride % 2048 != 0 &&
          count % padding == 0)
        return {reinterpret_cast<const float*>(rows.data), rows.stride / 4};
      kernels_.widen(room, pitch, rows, count);
      std::fill(room + count * pitch, room + round_up(count, padding) * pitch, 0.0F);
      return {room, pitch};
    };
    const auto [keys, key_stride] = padded(keys_of(batch, head).from(first), keys_, depth_);
    const auto [values, value_stride] = padded(values_of(batch, head).from(first), values_, width_);
    return {keys, values, key_stride, value_stride, count, depth_, width_, call_.mask_replaces};
  }

  void load_queries(float* to, std::int64_t batch, std::int64_t head, Span queries) const {
    kernels_.widen(to, depth_, rows_of(call_.query, batch, head, call_.depth).from(queries.first),
                   queries.count);
    for (std::int64_t i = 0; i < queries.count * depth_; i += padding) {
      const float scale = call_.scale;
      for (std::int64_t j = 0; j < padding; ++j) to[i + j] *= scale;
    }
  }

  /// Recomputes the outputs that should not have become infinite or NaN. `totals` holds the sum of
  /// each query's weights.
  void repair_nonfinite(const float* totals, std::int64_t batch, std::int64_t head,
                        Span queries) const {
    const Rows outputs{reinterpret_cast<const std::byte*>(output_of(batch, head, queries.first)),
                       ElementType::f32, 4 * call_.heads * call_.width, call_.width};
    if (std::isfinite(kernels_.magnitude(outputs, queries.count))) return;
    for (std::int64_t i = 0; i < queries.count; ++i) {
      if (std::isfinite(kernels_.magnitude(outputs.from(i), 1))) continue;
      float total = totals[i];
      // A sum may overflow before it is normalised, and a query may overflow when it is scaled.
      if (total > 0 || std::abs(call_.scale) > 1)
        total = run_reference(batch, head, queries.first + i);
      if (total > 0 || call_.undefined_rows == UndefinedRows::nan) continue;
      if (total == 0 || call_.undefined_rows == UndefinedRows::zero)
        weigh_by_zeros(batch, head, queries.first + i);
    }
  }

  const Attention& attention_;
  const AttentionCall& call_;
  const Kernels& kernels_;
  std::int64_t depth_, width_;

 private:
  /// Computes one output with a slow, ordinary softmax, which normalises the weights first. Returns
  /// their total before normalisation.
  float run_reference(std::int64_t batch, std::int64_t head, std::int64_t query) const {
    float* const own = keys_ + depth_;
    kernels_.widen(own, depth_, rows_of(call_.query, batch, head, call_.depth).from(query), 1);
    const auto score = [&](std::int64_t t) {
      kernels_.widen(keys_, depth_, keys_of(batch, head).from(t), 1);
      const float x = std::inner_product(own, own + depth_, keys_, 0.0F) * call_.scale;
      if (call_.mask.data == nullptr) return x;
      const float mask = reinterpret_cast<const float*>(mask_of(batch, head).from(query).data)[t];
      return call_.mask_replaces && mask != 0 ? mask : x + mask;
    };
    float maximum = lowest;
    double total = 0;
    for (std::int64_t t = 0; t < call_.keys; ++t) maximum = std::max(maximum, score(t));
    for (std::int64_t t = 0; t < call_.keys; ++t) total += std::exp(score(t) - maximum);
    std::vector<double> sums(call_.width);
    for (std::int64_t t = 0; t < call_.keys; ++t) {
      const auto weight = static_cast<float>(std::exp(score(t) - maximum) / total);
      kernels_.widen(values_, width_, values_of(batch, head).from(t), 1);
      for (std::int64_t d = 0; d < call_.width; ++d) sums[d] += weight * values_[d];
    }
    std::ranges::copy(sums, output_of(batch, head, query));
    return static_cast<float>(total);
  }

  /// Writes one output for weights that are all 0. A value that is not finite still gives NaN.
  void weigh_by_zeros(std::int64_t batch, std::int64_t head, std::int64_t query) const {
    float* const row = output_of(batch, head, query);
    std::fill_n(row, call_.width, 0.0F);
    if (std::isfinite(kernels_.magnitude(values_of(batch, head), call_.keys))) return;
    for (std::int64_t t = 0; t < call_.keys; ++t) {
      kernels_.widen(values_, width_, values_of(batch, head).from(t), 1);
      for (std::int64_t d = 0; d < call_.width; ++d) row[d] += 0 * values_[d];
    }
  }

  std::byte* memory_;
  std::size_t used_ = 0;
  float *keys_, *values_;
};

/// Processes a tile of queries together, with one query in each vector lane.
class ManyQueries : public Worker {
 public:
  using Worker::Worker;

  std::int64_t queries_at_once() const { return pitch_; }

  /// Computes the outputs of `heads` for `queries`, of which there are at most `queries_at_once`.
  void run(std::int64_t batch, Span heads, Span queries) {
    for (std::int64_t head = heads.first; head < heads.end(); ++head) {
      if (call_.mask.data != nullptr && (head == heads.first || call_.mask.head_stride != 0))
        read_mask(mask_of(batch, head).from(queries.first), queries.count);
      run_head(batch, head, queries);
    }
  }

 private:
  void read_mask(Rows mask, std::int64_t count) {
    mask_ = mask;
    least_row_maximum_ = kernels_.summarize(summaries_, mask, mask.stride == 0 ? 1 : count);
    std::fill_n(is_transposed_, blocks_, false);
  }

  BlockMask mask_for(std::int64_t block, std::int64_t queries) const {
    if (call_.mask.data == nullptr || summaries_[block].magnitude == 0) return {nullptr, false};
    const std::int64_t first = block * key_block;
    const float* const given = reinterpret_cast<const float*>(mask_.data) + first;
    if (mask_.stride == 0) return {given, true};
    float* const transposed = transposed_mask_ + first * pitch_;
    if (!std::exchange(is_transposed_[block], true)) {
      const std::int64_t keys = std::min(key_block, call_.keys - first);
      if (queries % kernels_.lanes != 0) std::fill_n(transposed, keys * pitch_, 0.0F);
      copy_(transposed, pitch_, given, 1, mask_.stride / 4, keys, queries);
    }
    return {transposed, false};
  }

  /// Returns a threshold: a block whose mask is wholly below it has weights of exactly 0. The
  /// threshold may be NaN, and then no block is skipped.
  float negligible_mask(std::int64_t batch, std::int64_t head, std::int64_t queries) const {
    if (attention_.key_magnitudes == nullptr) return std::nanf("");
    const Rows scaled{reinterpret_cast<const std::byte*>(rows_), ElementType::f32, 4 * depth_,
                      depth_};
    const float largest_score =
        kernels_.magnitude(scaled, queries) * static_cast<float>(depth_) *
        attention_.key_magnitudes[(batch * call_.heads + head) / call_.group];
    // Two scores differ by at most twice `largest_score`, and `exp(-100)` is flushed to 0. The
    // extra 0.01 and the last term allow for rounding.
    return least_row_maximum_ - 2.01F * largest_score - 100 -
           std::abs(least_row_maximum_) * 0x1p-20F;
  }

  NextBlock block_after(std::int64_t batch, std::int64_t head, std::int64_t block) const {
    if (++block == blocks_) {
      block = 0;
      head = (head + 1) % call_.heads;
    }
    const std::int64_t first = block * key_block;
    return {keys_of(batch, head).from(first), values_of(batch, head).from(first),
            std::min(key_block, call_.keys - first)};
  }

  void run_head(std::int64_t batch, std::int64_t head, Span queries) {
    load_queries(rows_, batch, head, queries);
    if (queries.count % kernels_.lanes != 0) std::fill_n(queries_, depth_ * pitch_, 0.0F);
    copy_(queries_, pitch_, rows_, 1, depth_, depth_, queries.count);
    lanes_.vectors = static_cast<int>(ceil_div(queries.count, kernels_.lanes));
    std::fill_n(lanes_.maxima, pitch_, lowest);
    std::fill_n(lanes_.totals, pitch_, 0.0F);
    std::fill_n(lanes_.sums, width_ * pitch_, 0.0F);

    const float negligible = negligible_mask(batch, head, queries.count);
    for (std::int64_t block = 0; block < blocks_; ++block) {
      if (call_.mask.data != nullptr && summaries_[block].greatest < negligible &&
          !std::isnan(summaries_[block].magnitude))
        continue;
      kernels_.add_to_lanes(lanes_, block_at(batch, head, block * key_block),
                            mask_for(block, queries.count), block_after(batch, head, block));
    }
    kernels_.normalize(lanes_, call_.width);
    copy_(output_of(batch, head, queries.first), call_.heads * call_.width, lanes_.sums, 1, pitch_,
          queries.count, call_.width);
    repair_nonfinite(lanes_.totals, batch, head, queries);
  }

  decltype(gemm::TileKernels<float>::copy) copy_ =
      gemm::tile_kernels<float>(attention_.vector_bytes).copy;
  std::int64_t pitch_ = std::int64_t{query_vectors} * kernels_.lanes;
  std::int64_t blocks_ = ceil_div(call_.keys, key_block);
  float* rows_ = take<float>(pitch_ * depth_);     // The scaled queries.
  float* queries_ = take<float>(depth_ * pitch_);  // The same, transposed.
  QueryLanes lanes_{0,
                    queries_,
                    take<float>(key_block* pitch_),
                    take<float>(pitch_),
                    take<float>(pitch_),
                    take<float>(width_* pitch_)};

  Rows mask_{};
  float least_row_maximum_ = 0;
  MaskSummary* summaries_ = take<MaskSummary>(blocks_);
  bool* is_transposed_ = take<bool>(blocks_);
  float* transposed_mask_ = take<float>(call_.mask.row_stride != 0 ? call_.keys * pitch_ : 0);
};

/// Processes queries one at a time. The queries of all heads that share a key head use each block
/// while it is in the processor's cache, so a decoding step reads its KV cache once.
class FewQueries : public Worker {
 public:
  using Worker::Worker;

  std::int64_t pieces() const { return ceil_div(call_.keys, piece_length); }
  /// Returns the number of floats that one piece produces: a `SingleQuery` state for each head and
  /// query.
  std::int64_t piece_size() const { return count_ * state_size_; }

  /// Computes the partial softmax states for one piece of the keys. `head` is the first of its
  /// group.
  void run_piece(std::int64_t batch, std::int64_t head, std::int64_t piece, float* states) const {
    std::fill_n(states, piece_size(), 0.0F);
    for (std::int64_t i = 0; i < count_; ++i) states[i * state_size_] = lowest;
    for (std::int64_t h = 0; h < call_.group; ++h)
      load_queries(queries_ + h * call_.queries * depth_, batch, head + h, {0, call_.queries});
    const Rows keys = keys_of(batch, head), values = values_of(batch, head);
    const bool are_dense = std::max(keys.stride, values.stride) <= 4 * std::min(depth_, width_);
    const std::int64_t share = are_dense ? round_up(ceil_div(keys.stride, count_), 64) : 0;

    const std::int64_t end = std::min((piece + 1) * piece_length, call_.keys);
    for (std::int64_t first = piece * piece_length; first < end; first += key_block) {
      const KeyBlock block = block_at(batch, head, first);
      for (std::int64_t i = 0; i < count_; ++i) {
        if (call_.mask.data != nullptr) {
          Rows mask = mask_of(batch, head + i / call_.queries).from(i % call_.queries);
          mask.data += 4 * first;
          mask.length = block.count;
          kernels_.widen(mask_, round_up(block.count, padding), mask, 1);
        }
        // Each query prefetches its share of the next block.
        const std::int64_t fetched = std::min(i * share, keys.stride);
        kernels_.add_to_single(
            {queries_ + i * depth_, call_.mask.data != nullptr ? mask_ : nullptr,
             states + i * state_size_, keys.from(first + key_block).data + fetched * key_block,
             values.from(first + key_block).data + fetched * key_block,
             std::min(share, keys.stride - fetched)},
            block);
      }
    }
  }

  /// Combines the partial states of all the pieces into the outputs for `queries`.
  void finish(std::int64_t batch, std::int64_t head, Span queries, const float* states) const {
    for (std::int64_t i = 0; i < count_; ++i, states += state_size_) {
      const std::int64_t query = i % call_.queries;
      if (query < queries.first || query >= queries.end()) continue;
      float maximum = lowest, total = 0;
      for (std::int64_t p = 0; p < pieces(); ++p)
        maximum = std::max(maximum, states[p * piece_size()]);
      std::fill_n(sums_, width_, 0.0F);
      for (std::int64_t p = 0; p < pieces(); ++p) {
        const float* const state = states + p * piece_size();
        const float factor = std::exp(state[0] - maximum);
        total += factor * state[1];
        add_scaled(sums_, state + padding, factor);
      }
      float* const row = output_of(batch, head + i / call_.queries, query);
      const float inverse = 1 / total;
      for (std::int64_t d = 0; d < call_.width; ++d) row[d] = sums_[d] * inverse;
      repair_nonfinite(&total, batch, head + i / call_.queries, {query, 1});
    }
  }

  void run(std::int64_t batch, Span queries) const {
    for (std::int64_t head = 0; head < call_.heads; head += call_.group) {
      for (std::int64_t p = 0; p < pieces(); ++p)
        run_piece(batch, head, p, states_ + p * piece_size());
      finish(batch, head, queries, states_);
    }
  }

 private:
  void add_scaled(float* __restrict to, const float* __restrict from, float factor) const {
    for (std::int64_t i = 0; i < width_; i += padding) {
      for (std::int64_t j = 0; j < padding; ++j) to[i + j] += factor * from[i + j];
    }
  }

  std::int64_t count_ = call_.group * call_.queries, state_size_ = padding + width_;
  float* queries_ = take<float>(count_ * depth_);
  float* mask_ = take<float>(key_block);
  float* sums_ = take<float>(width_);
  float* states_ = take<float>(pieces() * piece_size());
};

bool has_few_queries(const AttentionCall& call) { return call.queries < least_for_lanes; }

/// Returns 1 if the call is too small to gain from threads.
int threads_for(const AttentionCall& call, const Scratch& scratch) {
  const double scores =
      static_cast<double>(call.batch * call.heads * call.queries) * static_cast<double>(call.keys);
  return scores * static_cast<double>(call.depth) >= 1 << 15 ? scratch.threads() : 1;
}

void run_few(const Attention& attention, Scratch& scratch) {
  const AttentionCall& call = attention.call;
  const FewQueries own(attention, scratch.of(0));
  const std::int64_t groups = call.heads / call.group, pieces = own.pieces();
  const std::int64_t tasks = call.batch * groups * pieces;
  auto* const states = reinterpret_cast<float*>(scratch.borrow(4 * tasks * own.piece_size()));
  parallel_for(threads_for(call, scratch), tasks, [&](int thread, std::int64_t i) {
    FewQueries(attention, scratch.of(thread))
        .run_piece(i / pieces / groups, i / pieces % groups * call.group, i % pieces,
                   states + i * own.piece_size());
  });
  for (std::int64_t i = 0; i < call.batch * groups; ++i) {
    own.finish(i / groups, i % groups * call.group, {0, call.queries},
               states + i * pieces * own.piece_size());
  }
}

}  // namespace

Attention prepare(const AttentionCall& call, int vector_bytes, Scratch& scratch) {
  Attention attention{call, vector_bytes};
  scratch.reserve(has_few_queries(call) ? FewQueries(attention, nullptr).scratch_bytes()
                                        : ManyQueries(attention, nullptr).scratch_bytes());
  if (has_few_queries(call) || call.mask.data == nullptr || call.keys <= key_block)
    return attention;
  const Kernels& kernels = kernels_for(vector_bytes);
  const std::int64_t groups = call.heads / call.group;
  auto* const magnitudes = reinterpret_cast<float*>(scratch.borrow(4 * call.batch * groups));
  parallel_for(scratch.threads(), call.batch * groups, [&](int, std::int64_t i) {
    const auto magnitude = [&](const AttentionCall::Heads& x, std::int64_t length) {
      return kernels.magnitude(rows_of(x, i / groups, i % groups, length), call.keys);
    };
    magnitudes[i] = magnitude(call.key, call.depth) + 0 * magnitude(call.value, call.width);
  });
  attention.key_magnitudes = magnitudes;
  return attention;
}

void run(const Attention& attention, Scratch& scratch) {
  const AttentionCall& call = attention.call;
  if (has_few_queries(call)) return run_few(attention, scratch);
  const int threads = threads_for(call, scratch);
  const std::int64_t height = ManyQueries(attention, nullptr).queries_at_once();
  const std::int64_t pieces = ceil_div(call.queries, height), tiles = call.batch * pieces;
  // A task takes several heads, so that they share the work of reading the mask.
  const std::int64_t parts = threads == 1 ? 1 : std::min(ceil_div(8 * threads, tiles), call.heads);
  parallel_for(threads, tiles * parts, [&](int thread, std::int64_t i) {
    const std::int64_t part = i / tiles, head = call.heads * part / parts;
    const std::int64_t query = i % pieces * height;
    ManyQueries(attention, scratch.of(thread))
        .run(i % tiles / pieces, {head, call.heads * (part + 1) / parts - head},
             {query, std::min(height, call.queries - query)});
  });
}

void run_rows(const Attention& attention, const Scratch& scratch, int thread, Span rows) {
  const AttentionCall& call = attention.call;
  for (std::int64_t row = rows.first; row < rows.end();) {
    const std::int64_t batch = row / call.queries, first = row % call.queries;
    Span queries{first, std::min(call.queries - first, rows.end() - row)};
    if (has_few_queries(call)) {
      FewQueries(attention, scratch.of(thread)).run(batch, queries);
    } else {
      ManyQueries worker(attention, scratch.of(thread));
      queries.count = std::min(queries.count, worker.queries_at_once());
      worker.run(batch, {0, call.heads}, queries);
    }
    row += queries.count;
  }
}

}  // namespace graft::runtime::attention
