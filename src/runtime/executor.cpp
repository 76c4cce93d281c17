// The part of `Executor` that takes a run's inputs, starts it, and returns its outputs.
#include "runtime/executor.hpp"

#include <ranges>

#include "system/stopwatch.hpp"
#include "system/threads.hpp"

namespace graft::runtime {

LoadedModule::LoadedModule(Module given, Stream& stream, const RunOptions& options)
    : module(std::move(given)),
      code(stream.load(module.impl().code, module.impl().processor)),
      max_trips(options.max_trips),
      keys(options.seed) {
  for (const auto& [value, bytes] : module.impl().constants) {
    if (stream.uses_host_memory()) {
      constants.emplace_back(std::shared_ptr<void>(), bytes.data());
      continue;
    }
    const std::shared_ptr<void> memory = stream.allocate(std::max<std::size_t>(bytes.size(), 1));
    stream.upload(memory.get(), bytes.data(), bytes.size());
    constants.push_back(memory);
  }
  stream.synchronize();
}

Executor::Executor(std::shared_ptr<const LoadedModule> loaded, std::shared_ptr<Workspace> workspace,
                   const StatePairs& pairs)
    : loaded_(std::move(loaded)),
      workspace_(std::move(workspace)),
      module_(loaded_->module.impl()),
      body_(module_.blocks.back()),
      stream_(*workspace_->stream),
      report_{.target = workspace_->device, .gpu = workspace_->gpu},
      sizes_(module_.formulas),
      slots_(module_.values.size()),
      staged_inputs_(module_.inputs.size()),
      failures_(module_, stream_) {
  for (std::size_t i = 0; i < slots_.size(); ++i) slots_[i].name = "temporary " + std::to_string(i);
  for (std::size_t i = 0; i < module_.constants.size(); ++i) {
    const auto& [value, bytes] = module_.constants[i];
    slot(value) = {"constant " + std::to_string(value),
                   const_cast<void*>(loaded_->constants[i].get()), bytes.size()};
  }
  for (std::size_t i = body_.results.size(); i-- > 0;)
    slot(body_.results[i]).name = module_.output_names[i];
  for (std::size_t i = 0; i < body_.arguments.size(); ++i)
    slot(body_.arguments[i].value).name = module_.inputs[i].name;
  for (const Cache& cache : module_.caches) slot(body_.results[cache.output]).is_cache = true;

  std::size_t arenas = 0;
  for (const BlockPlan& block : module_.blocks) {
    std::vector<PartState>& states = states_.emplace_back(block.parts.size());
    for (std::size_t i = 0; i < states.size(); ++i) {
      if (!std::holds_alternative<Segment>(block.parts[i])) continue;
      if (arenas == workspace_->arenas.size()) workspace_->arenas.emplace_back();
      states[i].arena = &workspace_->arenas[arenas++];
    }
  }
  create_state(pairs);
}

std::unique_ptr<Executor> Executor::sibling(const StatePairs& pairs) const {
  return std::make_unique<Executor>(loaded_, workspace_->sibling(), pairs);
}

void Executor::run(std::span<const Tensor> inputs, std::vector<Tensor>& outputs) {
  wait();
  run_with(inputs, outputs, Mode::host_tensors);
}

void Executor::run_on_device(std::span<const DeviceTensor> inputs,
                             std::vector<DeviceTensor>& outputs, void* stream) {
  wait();
  run_on_stream(inputs, outputs, stream, Mode::device_tensors);
}

void Executor::enqueue(std::span<const DeviceTensor> inputs, std::vector<DeviceTensor>& outputs,
                       void* stream) {
  // The caller may synchronise its own stream directly, and then only a trap can report a failure.
  const bool traps = stream != nullptr;
  if (failures_.any() || (!module_.checks.empty() && failures_.traps() != traps)) wait();
  if (!std::exchange(has_queued_runs_, true)) failures_.clear(traps);
  run_on_stream(inputs, outputs, stream, Mode::queued);
  if (failures_.any()) wait();
}

void Executor::wait() try {
  if (std::exchange(has_queued_runs_, false)) finish();
} catch (const Error&) {
  reset();  // The state was advanced before the failure was known.
  throw;
}

void Executor::finish() {
  try {
    stream_.synchronize();
  } catch (const Error&) {
    if (failures_.traps()) failures_.throw_first();  // The record says more than the trap does.
    throw;
  }
  failures_.throw_first();
}

void Executor::run_on_stream(std::span<const DeviceTensor> inputs,
                             std::vector<DeviceTensor>& outputs, void* stream, Mode mode) {
  const auto views_of = [](std::span<const DeviceTensor> tensors, const std::string& kind) {
    constexpr std::size_t alignment = 16;
    std::vector<Tensor> views(tensors.size());
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      views[i] = tensors[i].view_;
      const Tensor& view = views[i];
      if (view.size() != 0 && (view.data() == nullptr || !view.is_aligned(alignment)))
        throw Error(kind + std::to_string(i) + " needs device memory that is aligned to 16 bytes");
    }
    return views;
  };
  const std::vector<Tensor> arguments = views_of(inputs, "input ");
  std::vector<Tensor> results = views_of(outputs, "output ");
  const std::unique_ptr<Stream, void (*)(Stream*)> restore(
      &stream_, [](Stream* own) { own->use_stream(nullptr); });
  stream_.use_stream(stream);
  try {
    run_with(arguments, results, mode);
  } catch (const Error&) {
    // Wait, because the caller may free its tensors once this throws. An earlier failure may also
    // be the cause of this one.
    wait();
    finish();
    throw;
  }
  outputs.resize(results.size());
  for (std::size_t i = 0; i < results.size(); ++i) outputs[i].view_ = std::move(results[i]);
}

DeviceTensor Executor::upload(const Tensor& tensor) {
  wait();
  const std::shared_ptr<void> memory = stream_.allocate(tensor.byte_size());
  stream_.upload(memory.get(), tensor.data(), tensor.byte_size());
  stream_.synchronize();
  return {tensor.type(), tensor.shape(), memory.get(), memory};
}

Tensor Executor::download(const DeviceTensor& tensor) {
  wait();
  Tensor copy(tensor.type(), tensor.shape());
  stream_.download(copy.data(), tensor.data(), copy.byte_size());
  return copy;
}

std::vector<ProfileEntry> Executor::profile(std::span<const Tensor> inputs) {
  std::vector<Tensor> outputs;
  std::vector<ProfileEntry> entries;
  wait();
  // Warm up first, so that no step is charged for touching fresh memory.
  run_with(inputs, outputs, Mode::host_tensors, &entries);
  entries.clear();
  run_with(inputs, outputs, Mode::host_tensors, &entries);
  return entries;
}

void Executor::run_with(std::span<const Tensor> inputs, std::vector<Tensor>& outputs, Mode mode,
                        std::vector<ProfileEntry>* profile) {
  const BusyCaller busy;
  on_device_ = mode != Mode::host_tensors;
  profile_ = profile;
  if (mode != Mode::queued) failures_.clear(false);
  take_inputs(inputs);
  outputs.resize(body_.results.size() - state_.size());
  outputs_ = &outputs;

  const Stopwatch stopwatch;
  launch();
  if (on_device_) give_outputs();
  if (mode != Mode::queued) finish();
  report_.run_ms = stopwatch.milliseconds();
  report_.arena_bytes = 0;
  for (const PartState& part : states_ | std::views::join) report_.arena_bytes += part.bytes;

  if (!on_device_) give_outputs();
  if (mode != Mode::queued) stream_.add_to(report_, *loaded_->code);
  if (profile == nullptr) advance_state();
}

void Executor::launch() {
  const bool is_whole = body_.parts.size() == 1 && profile_ == nullptr;
  const Segment* only = is_whole ? std::get_if<Segment>(body_.parts.data()) : nullptr;
  if (only == nullptr) {
    report_.kernels = report_.library_calls = 0;
    return run(static_cast<BlockId>(states_.size() - 1));
  }
  PartState& state = states_.back()[0];
  resolve(*only, state);
  stream_.submit(recording_, !std::exchange(changed_, true), [&] {
    report_.kernels = report_.library_calls = 0;
    execute(*only, state);
  });
  changed_ = false;
}

void Executor::take_inputs(std::span<const Tensor> inputs) {
  if (const std::size_t count = module_.inputs.size() - state_.size(); inputs.size() != count) {
    throw Error("the model takes " + std::to_string(count) + " inputs" +
                (state_.empty() ? "" : " beside its state") + ", but is given " +
                std::to_string(inputs.size()));
  }
  const auto for_given = [&](const auto& visit) {
    for (std::size_t i = 0, next = 0; i < kept_inputs_.size(); ++i) {
      if (kept_inputs_[i] == nullptr) visit(i, body_.arguments[i], inputs[next++]);
    }
  };
  if (state_.empty()) {
    for_given([&](std::size_t, const Port& port, const Tensor& x) { bind(port, x.shape()); });
  } else {
    bind_state(inputs);
  }
  for_given([&](std::size_t i, const Port& port, const Tensor& x) {
    check(port.value, x.type(), x.shape(), module_.inputs[i].label);
  });
  for (const StateTensor& each : state_) {
    const ValueId value = body_.arguments[each.input()].value;
    check(value, module_.values[value].type, each.shape(), module_.inputs[each.input()].label);
    set_location(value, each.data(), each.bytes());
  }
  for_given([&](std::size_t i, const Port& port, const Tensor& x) {
    void* address = const_cast<std::byte*>(x.data());
    if (!in_place()) {
      address = staged_inputs_[i].reserve(stream_, x.byte_size());
      stream_.upload(address, x.data(), x.byte_size());
    }
    set_location(port.value, address, x.byte_size());
  });
  for (std::size_t i = 0; i < module_.inputs.size(); ++i) {
    const InputInfo& input = module_.inputs[i];
    if (input.assumed && fetch(body_.arguments[i].value) != *input.assumed)
      throw Error(input.label +
                  " decides the model's structure, and it is compiled for another value");
  }
  bind_caches();
  if (!in_place()) stream_.synchronize();
}

void* Executor::room_for_output(std::size_t index) {
  StateTensor* const kept = kept_outputs_[index];
  return kept != nullptr ? kept->room_for(stream_, shape_of(body_.results[index]))
                         : prepare_output(index).data();
}

Tensor& Executor::prepare_output(std::size_t index) {
  const ValueId value = body_.results[index];
  const ElementType type = module_.values[value].type;
  const std::size_t bytes = bytes_of(value);
  Tensor& tensor = (*outputs_)[output_indices_[index]];
  if (tensor.type() == type && tensor.shape() == shape_of(value)) return tensor;
  try {
    if (on_device_) {
      const std::shared_ptr<void> memory = stream_.allocate(bytes);
      tensor = Tensor::view(type, shape_of(value), memory.get(), memory);
    } else {
      tensor = Tensor(type, shape_of(value));
    }
  } catch (const std::bad_alloc&) {
    throw Error("out of memory: output " + std::to_string(index) + " needs " +
                std::to_string(bytes) + " bytes");
  }
  return tensor;
}

void Executor::give_outputs() {
  for (std::size_t i = 0; i < kept_outputs_.size(); ++i) {
    if (kept_outputs_[i] != nullptr) continue;
    Tensor& tensor = prepare_output(i);
    const void* data = slot(body_.results[i]).data;
    if (data == tensor.data() || tensor.size() == 0) continue;
    if (on_device_) {
      stream_.copy(tensor.data(), data, tensor.byte_size());
    } else {
      stream_.download(tensor.data(), data, tensor.byte_size());
    }
  }
}

void Executor::set_location(ValueId value, void* data, std::size_t bytes) {
  Slot& s = slot(value);
  changed_ |= s.data != data || s.bytes != bytes;
  s.data = data;
  s.bytes = bytes;
}

const Executor::Ints& Executor::shape_of(ValueId value) {
  shape_.clear();
  for (const SizeId size : module_.values[value].shape) shape_.push_back(sizes_[size]);
  return shape_;
}

std::size_t Executor::bytes_of(ValueId value) {
  const ValueInfo& info = module_.values[value];
  if (const auto count = detail::checked_element_count(shape_of(value)))
    return static_cast<std::size_t>(*count) * size_of(info.type);
  const auto formula = [&](std::size_t i) { return sizes_.text(info.shape[i]); };
  const auto extent = [&](std::size_t i) { return std::to_string(shape_[i]); };
  throw Error("a tensor of shape " + detail::bracketed(shape_.size(), formula) + " would be " +
              detail::bracketed(shape_.size(), extent) + ", which cannot be");
}

void Executor::bind(const Port& port, const Ints& shape) {
  for (const std::uint32_t axis : port.binds) {
    if (axis < shape.size()) sizes_.bind(module_.values[port.value].shape[axis], shape[axis]);
  }
}

void Executor::check(ValueId value, ElementType type, const Ints& shape, std::string_view label) {
  const ValueInfo& wanted = module_.values[value];
  const auto problem = detail::explain_mismatch(
      type, shape, wanted.type, wanted.shape.size(),
      [&](std::size_t i) { return sizes_.text(wanted.shape[i]); },
      [&](std::size_t i) { return sizes_[wanted.shape[i]]; });
  if (problem) throw Error(std::string(label) + ' ' + *problem);
}

std::string_view Executor::fetch(ValueId value) {
  fetched_.resize(slot(value).bytes);
  stream_.download(fetched_.data(), slot(value).data, fetched_.size());
  return fetched_;
}

}  // namespace graft::runtime
