// The part of `Executor` that evaluates a segment's sizes, places its buffers and runs its steps.
#include <bit>
#include <numeric>

#include "runtime/executor.hpp"
#include "system/stopwatch.hpp"

namespace graft::runtime {
namespace {

using IntSpan = std::span<const std::int64_t>;

/// Returns the number of multiplications in a library call, which is 0 if a tensor is empty.
double multiplies_in(const Step& step, IntSpan sizes) {
  const auto product = [](IntSpan factors) {
    return std::accumulate(factors.begin(), factors.end(), 1.0,
                           [](double a, std::int64_t b) { return a * static_cast<double>(b); });
  };
  if (std::holds_alternative<Matmul>(step.action)) return product(sizes.first(sizes.size() / 4));
  if (std::holds_alternative<Attention>(step.action)) return 2 * product(sizes.first(5));
  const std::size_t rank = sizes.size() / 3;
  return product(sizes.first(rank)) == 0 ? 0 : product(sizes.subspan(rank + 1));
}

bool is_launch(const Step& step) { return std::holds_alternative<Launch>(step.action); }

ValueId result_of_call(const Step& step) {
  return std::holds_alternative<Attention>(step.action) ? step.operands.back() : step.operands[2];
}

AttentionCall attention_call(const ModuleData& module, const Step& step, IntSpan sizes,
                             std::span<void* const> data) {
  const auto heads = [&](std::size_t i) -> AttentionCall::Heads {
    if (i + 1 == data.size()) return {};
    const ElementType type = module.values[step.operands[i]].type;
    const IntSpan layout = sizes.subspan(Attention::extents + i * Attention::layout);
    return {static_cast<std::byte*>(data[i]) + layout[0] * size_of(type), type, layout[1],
            layout[2], layout[3]};
  };
  const auto& [group, scale, mask_replaces, undefined_rows] = std::get<Attention>(step.action);
  return {sizes[0],
          sizes[1],
          sizes[2],
          sizes[3],
          sizes[4],
          sizes[5],
          group,
          heads(0),
          heads(1),
          heads(2),
          heads(3),
          static_cast<float*>(data.back()),
          std::bit_cast<float>(scale),
          mask_replaces,
          undefined_rows};
}

}  // namespace

Call product_call(const ModuleData& module, const Step& step, IntSpan sizes,
                  std::span<void* const> data) {
  if (std::holds_alternative<Attention>(step.action))
    return attention_call(module, step, sizes, data);
  const auto type = [&](std::size_t i) { return module.values[step.operands[i]].type; };
  const void* const packed = data.size() > 3 ? data[3] : nullptr;
  if (const Conv* conv = std::get_if<Conv>(&step.action)) {
    const std::size_t rank = sizes.size() / 3;
    const auto dense = [&](std::size_t i) {
      return ConvCall::Dense{data[i], sizes.subspan(i * rank, rank)};
    };
    return ConvCall{type(0),     dense(0),        dense(1),  dense(2),        packed, conv->groups,
                    conv->steps, conv->dilations, conv->low, conv->algorithm, type(1)};
  }
  const std::size_t count = sizes.size() / 4;
  const std::size_t batch = count - 3;
  const auto matrices = [&](std::size_t i) {
    const IntSpan layout = sizes.subspan((i + 1) * count, count);
    auto* const start = static_cast<std::byte*>(data[i]);
    return MatrixBatch{start == nullptr ? start : start + layout[0] * size_of(type(i)),
                       layout[batch + 1], layout[batch + 2], layout.subspan(1, batch)};
  };
  const auto& [coding, has_bias] = std::get<Matmul>(step.action);
  return MatmulCall{type(0),
                    sizes.first(batch),
                    sizes[batch],
                    sizes[batch + 2],
                    sizes[batch + 1],
                    matrices(0),
                    matrices(1),
                    matrices(2),
                    has_bias ? nullptr : packed,
                    type(2),
                    type(1),
                    coding ? &*coding : nullptr,
                    has_bias ? data[3] : nullptr};
}

void Executor::run(const Segment& segment, PartState& state) {
  resolve(segment, state);
  execute(segment, state);
}

void Executor::resolve(const Segment& segment, PartState& state) {
  for (const Requirement& requirement : segment.requirements) sizes_.require(requirement);
  state.sizes.resize(segment.steps.size());
  for (std::size_t s = 0; s < segment.steps.size(); ++s) {
    const std::vector<SizeId>& formulas = segment.steps[s].sizes;
    state.sizes[s].resize(formulas.size());
    for (std::size_t i = 0; i < formulas.size(); ++i) {
      const std::int64_t size = sizes_[formulas[i]];
      changed_ |= std::exchange(state.sizes[s][i], size) != size;
    }
  }
  state.tiled.resize(segment.tiled.size());
  for (std::size_t t = 0; t < segment.tiled.size(); ++t) {
    const TiledSteps& steps = segment.tiled[t];
    Tiling& tiling = state.tiled[t].tiling;
    tiling = {sizes_[steps.rows], sizes_[steps.height], sizes_[steps.grain], steps.least_rows, 0};
    bool is_untiled = std::min({tiling.rows, tiling.height, tiling.grain}) <= 0 ||
                      tiling.rows % tiling.height != 0 || tiling.grain > detail::max_extent;
    for (std::size_t s = steps.first; s < steps.end; ++s) {
      if (is_launch(segment.steps[s])) continue;
      const double multiplies = multiplies_in(segment.steps[s], state.sizes[s]);
      is_untiled = is_untiled || multiplies == 0;
      tiling.multiplies += multiplies;
    }
    state.tiled[t].rows_in_flight = is_untiled ? 0 : stream_.rows_in_flight(tiling);
    state.tiled[t].buffers.clear();
  }
  place_buffers(segment, state);
}

void Executor::place_buffers(const Segment& segment, PartState& state) {
  constexpr std::size_t alignment = 256;
  const auto tiles_of = [&](const Assignment& each) {
    TiledState* const tiled = each.local_to ? &state.tiled[*each.local_to] : nullptr;
    return tiled != nullptr && tiled->rows_in_flight != 0 ? tiled : nullptr;
  };
  // Element i + 1 first holds the size of buffer i. A prefix sum then turns the sizes into offsets.
  offsets_.assign(segment.buffers + 1, 0);
  for (const Assignment& each : segment.assignments) {
    std::size_t bytes = is_made_in_output(each) ? 0 : bytes_of(each.value);
    if (const TiledState* tiled = tiles_of(each))
      bytes = bytes / tiled->tiling.rows * tiled->rows_in_flight;
    std::size_t& room = offsets_[each.buffer + 1];
    room = std::max(room, (bytes + alignment - 1) / alignment * alignment);
  }
  for (std::size_t i = 1; i < offsets_.size(); ++i) {
    if (__builtin_add_overflow(offsets_[i - 1], offsets_[i], &offsets_[i]))
      throw Error("the run needs more memory than can be addressed");
  }
  std::byte* const arena = state.arena->reserve(stream_, offsets_.back());
  state.bytes = offsets_.back();
  for (const Assignment& each : segment.assignments) {
    if (is_made_in_output(each)) {
      set_location(each.value, room_for_output(*each.output), bytes_of(each.value));
      continue;
    }
    set_location(each.value, arena + offsets_[each.buffer], bytes_of(each.value));
    if (each.output) state.bytes -= offsets_[each.buffer + 1] - offsets_[each.buffer];
    if (TiledState* tiled = tiles_of(each))
      tiled->buffers.push_back(
          {slot(each.value).data, slot(each.value).bytes / tiled->tiling.rows});
  }
}

void Executor::execute(const Segment& segment, const PartState& state) {
  std::size_t next = 0;  // The index of the next tiled sequence.
  for (std::size_t at = 0; at < segment.steps.size();) {
    const bool starts_one = next < segment.tiled.size() && segment.tiled[next].first == at;
    const bool is_tiled = starts_one && state.tiled[next].rows_in_flight != 0;
    const std::size_t count = is_tiled ? segment.tiled[next].end - at : 1;
    execute({&segment.steps[at], count}, &state.sizes[at], is_tiled ? &state.tiled[next] : nullptr);
    next += starts_one ? 1 : 0;
    at += count;
  }
}

/// Runs one step, or a tiled sequence. `sizes` has an entry for each step.
void Executor::execute(std::span<const Step> steps, const Ints* sizes, const TiledState* tiled) {
  std::size_t operands = 0;
  for (const Step& step : steps) operands += step.operands.size();
  buffers_.clear();
  buffers_.reserve(operands);  // The calls point into it, so it must not reallocate.
  calls_.clear();
  for (std::size_t i = 0; i < steps.size(); ++i) calls_.push_back(call_for(steps[i], sizes[i]));
  const auto count = [this](const Step& step) -> std::int64_t& {
    return is_launch(step) ? report_.kernels : report_.library_calls;
  };

  times_.assign(profile_ != nullptr ? steps.size() : 0, 0);
  if (tiled != nullptr) {
    stream_.run_tiled(*loaded_->code, tiled->tiling, tiled->buffers, calls_, times_);
    for (const Step& step : steps) ++count(step);
  } else if (!is_launch(steps[0]) && multiplies_in(steps[0], sizes[0]) == 0) {
    const Slot& output = slot(result_of_call(steps[0]));
    if (output.bytes != 0) stream_.clear(output.data, output.bytes);
  } else if (profile_ == nullptr) {
    count(steps[0]) += stream_.run(*loaded_->code, calls_[0]);
  } else {
    stream_.synchronize();
    const Stopwatch stopwatch;
    count(steps[0]) += stream_.run(*loaded_->code, calls_[0]);
    stream_.synchronize();
    times_[0] = stopwatch.milliseconds();
  }
  for (std::size_t i = 0; i < times_.size(); ++i) {
    ProfileEntry entry{(i > 0 ? "+ " : "") + describe(steps[i], sizes[i]), 0, times_[i],
                       steps[i].number};
    for (const ValueId value : steps[i].operands) entry.bytes += slot(value).bytes;
    profile_->push_back(std::move(entry));
  }
}

Call Executor::call_for(const Step& step, const Ints& sizes) {
  const Launch* launch = std::get_if<Launch>(&step.action);
  if (launch == nullptr) {
    std::array<void*, 5> data{};
    for (std::size_t i = 0; i < step.operands.size(); ++i) data[i] = slot(step.operands[i]).data;
    return product_call(module_, step, sizes, {data.data(), step.operands.size()});
  }
  for (const ValueId value : step.operands) {
    const Slot& s = slot(value);
    buffers_.push_back({s.data, s.bytes, s.name, s.is_cache});
  }
  return KernelCall{launch->kernel,
                    std::span(buffers_).last(step.operands.size()),
                    IntSpan(sizes).first(launch->sizes),
                    IntSpan(sizes).subspan(launch->sizes, launch->phases),
                    IntSpan(sizes).subspan(launch->sizes + launch->phases),
                    launch->checks ? failures_.slot(*launch->checks) : nullptr};
}

std::string Executor::describe(const Step& step, const Ints& sizes) const {
  if (is_launch(step)) return module_.kernel_names[std::get<Launch>(step.action).kernel];
  const auto joined = [&](std::size_t first, std::size_t count) {
    std::string text;
    for (std::size_t i = 0; i < count; ++i)
      text += (i == 0 ? "" : "x") + std::to_string(sizes[first + i]);
    return text;
  };
  if (std::holds_alternative<Matmul>(step.action)) return "matmul " + joined(0, sizes.size() / 4);
  if (std::holds_alternative<Attention>(step.action)) return "attention " + joined(0, 5);
  const std::size_t rank = sizes.size() / 3;
  return "conv " + joined(0, rank) + " by " + joined(rank, rank);
}

}  // namespace graft::runtime
