// The part of the executor that sizes, places and runs the steps of a segment.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "runtime/executor.hpp"
#include "runtime/stopwatch.hpp"
#include "runtime/system/mapping.hpp"

namespace graft::runtime {
namespace {

/// For a matmul or a convolution. It is 0 if a tensor is empty.
double multiplies_in(const Step& step) {
  const auto product = [](std::span<const std::int64_t> sizes) {
    return std::accumulate(sizes.begin(), sizes.end(), 1.0,
                           [](double a, std::int64_t b) { return a * static_cast<double>(b); });
  };
  const std::span<const std::int64_t> sizes = step.sizes;
  if (std::holds_alternative<MatmulStep>(step.action))
    return product(sizes.first(sizes.size() / 4));
  const std::size_t rank = sizes.size() / 3;
  return product(sizes.first(rank)) == 0 ? 0 : product(sizes.subspan(rank + 1));
}

std::string name_of(const Step& step) {
  if (const auto* kernel = std::get_if<KernelStep>(&step.action)) return kernel->func->name;
  const std::span<const std::int64_t> sizes = step.sizes;
  if (std::holds_alternative<MatmulStep>(step.action))
    return fmt::format("matmul {}", fmt::join(sizes.first(sizes.size() / 4), "x"));
  const std::size_t rank = sizes.size() / 3;
  return fmt::format("conv {} by {}", fmt::join(sizes.first(rank), "x"),
                     fmt::join(sizes.subspan(rank, rank), "x"));
}

}  // namespace

void Executor::lay_out_weights(Segment& segment) {
  for (Step& step : segment.steps) {
    for (std::size_t i = 0; i < step.sizes.size(); ++i)
      step.sizes[i] = step.formulas[i].is_constant() ? step.formulas[i].value() : 1;
    const auto* matmul = std::get_if<MatmulStep>(&step.action);
    const auto* conv = std::get_if<ConvStep>(&step.action);
    if (matmul != nullptr ? !matmul->constant_weights : conv == nullptr || !conv->constant_weights)
      continue;
    if (multiplies_in(step) == 0) continue;
    const bool copied = matmul != nullptr ? backend_->lay_out(call_for(step, *matmul))
                                          : backend_->lay_out(call_for(step, *conv, *conv->op));
    const std::size_t slot = matmul != nullptr ? matmul->slots[1] : conv->slots[1];
    const auto constant =
        std::ranges::lower_bound(plan_.constants, slot, {}, [](const auto& c) { return c.first; });
    if (copied) drop_mapped_pages(constant->second.bytes(), constant->second.owner());
  }
}

void Executor::divide(Segment& segment, Chain& chain) {
  double multiplies = 0;
  chain.blocks = {};
  for (std::size_t i = chain.first; i < chain.last; ++i) {
    if (std::holds_alternative<KernelStep>(segment.steps[i].action)) continue;
    if (multiplies_in(segment.steps[i]) == 0) return;
    multiplies += multiplies_in(segment.steps[i]);
  }
  const std::int64_t rows = chain.rows.evaluate(bindings_);
  const int threads = backend_->chain_workers();
  const Step& first = segment.steps[chain.first];
  const auto* conv = std::get_if<ConvStep>(&first.action);
  const auto image = std::span(first.sizes).last(3);  // Of a convolution: lines, width, channels.
  const RowBlocks blocks =
      conv != nullptr && conv->op->winograd
          ? RowBlocks::of_line_pairs(rows, image[0], image[1], multiplies, threads)
          : RowBlocks(rows, chain.height.evaluate(bindings_), multiplies, threads);
  // With too few rows for that, the threads share the columns of each step.
  if (!blocks.is_even() || blocks.count() == 1) return;
  chain.blocks = blocks;
  chain.places.clear();
  for (const std::size_t allocation : chain.passed) {
    std::size_t& bytes = segment.arena.sizes()[allocation];
    chain.places.push_back({nullptr, bytes / rows});
    bytes = bytes / rows * blocks.longest() * blocks.workers();
  }
}

void Executor::resolve(Segment& segment) {
  for (const auto& [requirement, location] : segment.requirements) {
    if (const auto problem = requirement.violation(bindings_)) {
      throw Error(Diagnostic{Severity::error, location, *problem}.str());
    }
  }
  for (Step& step : segment.steps) {
    for (std::size_t i = 0; i < step.sizes.size(); ++i) {
      const std::int64_t size = step.formulas[i].evaluate(bindings_);
      changed_ |= std::exchange(step.sizes[i], size) != size;
    }
  }

  const auto is_output = [this](const Allocation& a) { return a.output && in_place(); };
  std::vector<std::size_t>& sizes = segment.arena.sizes();
  sizes.clear();
  for (const Allocation& allocation : segment.allocations) {
    if (allocation.type != nullptr) {
      sizes.push_back(is_output(allocation) ? 0 : bytes_of(*allocation.type));
      continue;
    }
    const Step& step = segment.steps[segment.lifetimes[sizes.size()].first];
    const std::int64_t count =
        std::get<KernelStep>(step.action).func->evaluate(allocation.temporary.extent(), step.sizes);
    sizes.push_back(static_cast<std::size_t>(count) * size_of(allocation.temporary.type().element));
  }
  whole_sizes_ = sizes;
  for (Chain& chain : segment.chains) divide(segment, chain);
  segment.arena.place(*backend_, segment.lifetimes);
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const Allocation& allocation = segment.allocations[i];
    if (is_output(allocation)) {
      Tensor& tensor = prepare_output(*allocation.output);
      point(allocation.slot, tensor.data(), tensor.byte_size());
    } else {
      point(allocation.slot, segment.arena.address(i), whole_sizes_[i]);
    }
  }
  for (Chain& chain : segment.chains) {
    for (std::size_t i = 0; i < chain.places.size(); ++i)
      chain.places[i].data = segment.arena.address(chain.passed[i]);
  }
}

void Executor::execute(const Segment& segment) {
  auto chain = segment.chains.begin();
  for (std::size_t at = 0; at < segment.steps.size();) {
    while (chain != segment.chains.end() && (chain->first < at || chain->blocks.workers() == 0))
      ++chain;
    const bool chained = chain != segment.chains.end() && chain->first == at;
    const std::span<const Step> steps(&segment.steps[at], chained ? chain->last - at : 1);
    const auto issue = [&] {
      for (const Step& step : steps)
        std::visit([&](const auto& action) { execute(step, action); }, step.action);
    };
    step_ms_.assign(profile_ != nullptr ? steps.size() : 0, 0);
    if (chained) {
      backend_->run_chain({chain->blocks, chain->places, step_ms_}, issue);
    } else if (profile_ != nullptr) {
      backend_->synchronize();
      const Stopwatch stopwatch;
      issue();
      backend_->synchronize();
      step_ms_[0] = stopwatch.milliseconds();
    } else {
      issue();
    }
    for (std::size_t i = 0; i < step_ms_.size(); ++i) {
      ProfileEntry& entry = profile_->emplace_back(
          ProfileEntry{(i > 0 ? "+ " : "") + name_of(steps[i]), 0, step_ms_[i]});
      std::visit(
          [&](const auto& action) {
            for (const std::size_t slot : action.slots) entry.bytes += plan_.slots[slot].bytes;
          },
          steps[i].action);
    }
    at += steps.size();
  }
}

void Executor::execute(const Step& step, const KernelStep& kernel) {
  if (kernel.func->body.empty()) return;
  buffers_.clear();
  for (const std::size_t slot : kernel.slots)
    buffers_.push_back({plan_.slots[slot].data, plan_.slots[slot].bytes, plan_.slots[slot].name});
  int* const flag =
      kernel.check ? &reinterpret_cast<CheckFailure*>(flags_.data())[*kernel.check].code : nullptr;
  report_.kernels += backend_->launch(kernel.kernel, buffers_, step.sizes, flag);
}

MatmulCall Executor::call_for(const Step& step, const MatmulStep& matmul) const {
  const std::size_t count = step.sizes.size() / 4;
  const std::size_t batch = count - 3;
  const std::span<const std::int64_t> sizes = step.sizes;
  const auto operand = [&](std::size_t i) {
    const auto layout = sizes.subspan((i + 1) * count, count);
    auto* const data = static_cast<std::byte*>(plan_.slots[matmul.slots[i]].data);
    const ElementType type = i == 2 ? matmul.result_type : matmul.type;
    return MatrixBatch{data == nullptr ? data : data + layout[0] * size_of(type), layout[batch + 1],
                       layout[batch + 2], layout.subspan(1, batch)};
  };
  return {.type = matmul.type,
          .batch = sizes.first(batch),
          .m = sizes[batch],
          .n = sizes[batch + 2],
          .k = sizes[batch + 1],
          .a = operand(0),
          .b = operand(1),
          .c = operand(2),
          .constant_b = matmul.constant_weights,
          .result_type = matmul.result_type};
}

ConvCall Executor::call_for(const Step& step, const ConvStep& conv,
                            const detail::LibraryConvOp& op) const {
  const std::size_t rank = step.sizes.size() / 3;
  const auto dense = [&](std::size_t i) {
    return ConvCall::Dense{plan_.slots[conv.slots[i]].data,
                           std::span(step.sizes).subspan(i * rank, rank)};
  };
  return {op.output.typed().element,
          dense(0),
          dense(1),
          dense(2),
          conv.constant_weights,
          op.groups,
          op.steps,
          op.dilations,
          op.low,
          op.winograd};
}

bool Executor::has_sums(const Step& step, const Slot& output) {
  if (multiplies_in(step) != 0) return true;
  if (output.bytes != 0) backend_->clear(output.data, output.bytes);
  return false;
}

void Executor::execute(const Step& step, const MatmulStep& matmul) {
  if (has_sums(step, plan_.slots[matmul.slots[2]]))
    report_.library_calls += backend_->matmul(call_for(step, matmul));
}

void Executor::execute(const Step& step, const ConvStep& conv) {
  if (!has_sums(step, plan_.slots[conv.slots[2]])) return;
  backend_->convolve(call_for(step, conv, *conv.op));
  ++report_.library_calls;
}

}  // namespace graft::runtime
