#include "runtime/executor.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <graft/tensor/signature.hpp>

#include "runtime/stopwatch.hpp"
#include "runtime/system/interrupt.hpp"

namespace graft::runtime {

Executor::Executor(Op<func::Func> function, std::unique_ptr<Backend> backend, Report& report)
    : backend_(std::move(backend)),
      report_(report),
      plan_(make_plan(function, *backend_)),
      input_types_(function->signature().inputs.to_vector()),
      input_names_(input_names(function)),
      staged_inputs_(input_types_.size()),
      host_flags_(plan_.checks.size()) {
  report_.compilations = backend_->load(plan_.kernels);
  if (!host_flags_.empty()) flags_.reserve(*backend_, host_flags_.size() * sizeof(CheckFailure));
  for (const auto& [slot, data] : plan_.constants) {
    void* address = const_cast<std::byte*>(data.data());
    if (!backend_->uses_host_memory()) {
      address = constants_.emplace_back().reserve(*backend_, data.size());
      backend_->upload(address, data.data(), data.size());
    }
    point(slot, address, data.size());
  }
  for (auto& part : plan_.body.parts) {
    if (Segment* segment = std::get_if<Segment>(&part)) lay_out_weights(*segment);
  }
}

void Executor::run(std::span<const Tensor> inputs, std::vector<Tensor>& outputs,
                   std::vector<ProfileEntry>* profile) {
  profile_ = profile;
  on_device_ = false;
  run_with(inputs, outputs);
}

void Executor::run_on_device(std::span<const Tensor> inputs, std::vector<Tensor>& outputs) {
  constexpr std::size_t alignment = 16;
  for (const auto& [tensors, kind] : {std::pair(inputs, "input"), {outputs, "output"}}) {
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      if (tensors[i].size() != 0 &&
          (tensors[i].data() == nullptr || !tensors[i].is_aligned(alignment)))
        throw Error(fmt::format("{} {} needs device memory that is aligned to {} bytes", kind, i,
                                alignment));
    }
  }
  profile_ = nullptr;
  on_device_ = true;
  run_with(inputs, outputs);
}

void Executor::run_with(std::span<const Tensor> inputs, std::vector<Tensor>& outputs) {
  bindings_.clear();
  if (const auto problem = detail::bind_inputs(input_types_, input_names_, inputs, bindings_))
    throw Error(*problem);
  outputs.resize(plan_.body.results.size());
  outputs_ = &outputs;
  take_inputs(inputs);

  const Stopwatch stopwatch;
  const auto begin = [this] {
    report_.kernels = report_.library_calls = 0;
    if (!host_flags_.empty())
      backend_->clear(flags_.data(), host_flags_.size() * sizeof(CheckFailure));
  };
  auto& parts = plan_.body.parts;
  if (Segment* only =
          parts.size() == 1 && profile_ == nullptr ? std::get_if<Segment>(parts.data()) : nullptr) {
    resolve(*only);
    backend_->submit(!std::exchange(changed_, true), [&] {
      begin();
      execute(*only);
    });
    changed_ = false;
  } else {
    begin();
    run(plan_.body);
  }
  backend_->synchronize();
  report_.run_ms = stopwatch.milliseconds();

  report_failed_check();
  give_outputs();
  backend_->add_to(report_);
}

void Executor::take_inputs(std::span<const Tensor> inputs) {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    void* address = const_cast<std::byte*>(inputs[i].data());
    if (!in_place()) {
      address = staged_inputs_[i].reserve(*backend_, inputs[i].byte_size());
      backend_->upload(address, inputs[i].data(), inputs[i].byte_size());
    }
    point(plan_.body.arguments[i].value.slot, address, inputs[i].byte_size());
  }
  if (!in_place()) backend_->synchronize();
}

Tensor& Executor::prepare_output(std::size_t index) {
  const TensorType& type = *plan_.body.results[index].type;
  const std::size_t bytes = bytes_of(type);
  Tensor& tensor = (*outputs_)[index];
  if (tensor.type() == type.element && tensor.shape() == shape_of(type)) return tensor;
  try {
    if (on_device_) {
      const std::shared_ptr<void> memory = backend_->allocate(bytes);
      tensor = Tensor::view(type.element, shape_of(type), memory.get(), memory);
    } else {
      tensor = Tensor(type.element, shape_of(type));
    }
  } catch (const std::bad_alloc&) {
    throw Error(fmt::format("out of memory: output {} needs {} bytes", index, bytes));
  }
  return tensor;
}

void Executor::give_outputs() {
  for (std::size_t i = 0; i < outputs_->size(); ++i) {
    Tensor& tensor = prepare_output(i);
    const void* data = plan_.slots[plan_.body.results[i].slot].data;
    if (data == tensor.data() || tensor.size() == 0) continue;
    if (on_device_) {
      backend_->copy(tensor.data(), data, tensor.byte_size());
      backend_->synchronize();
    } else {
      backend_->download(tensor.data(), data, tensor.byte_size());
    }
  }
}

void Executor::report_failed_check() {
  if (host_flags_.empty()) return;
  backend_->download(host_flags_.data(), flags_.data(), host_flags_.size() * sizeof(CheckFailure));
  for (std::size_t i = 0; i < host_flags_.size(); ++i) {
    const auto [code, index, extent] = host_flags_[i];
    if (code == 0) continue;
    const std::string_view op = plan_.checks[i]->checks[code % loop::detail::division_check - 1];
    if (code >= loop::detail::division_check)
      throw Error(fmt::format("{} divides an integer by zero", op));
    throw Error(fmt::format("{} {}", op, detail::explain_bad_index(index, extent)));
  }
}

const Ints& Executor::shape_of(const TensorType& type) {
  shape_.clear();
  for (const DimExpr dim : type.dims) shape_.push_back(dim.evaluate(bindings_));
  return shape_;
}

std::size_t Executor::bytes_of(const TensorType& type) {
  const auto count = detail::checked_element_count(shape_of(type));
  if (!count)
    throw Error(fmt::format("a tensor of shape {} would be [{}], which cannot be",
                            to_string(type.dims), fmt::join(shape_, ", ")));
  return static_cast<std::size_t>(*count) * size_of(type.element);
}

void Executor::point(std::size_t slot, void* data, std::size_t bytes) {
  Slot& s = plan_.slots[slot];
  changed_ |= s.data != data || s.bytes != bytes;
  s.data = data;
  s.bytes = bytes;
}

// Control flow. The host decides, so each condition waits for the device.

void Executor::run(BlockPlan& block) {
  for (auto& part : block.parts) std::visit([this](auto& each) { run(each); }, part);
}

void Executor::run(Segment& segment) {
  resolve(segment);
  execute(segment);
}

void Executor::run(BindStep& step) {
  if (step.values.size() != 0)
    backend_->download(step.values.data(), plan_.slots[step.input.slot].data,
                       step.values.byte_size());
  report_failed_check();
  if (const auto problem = step.op->bind(step.values, bindings_)) throw Error(*problem);
}

void Executor::run(AppendStep& step) {
  const Slot& stack = plan_.slots[step.stack];
  const Slot& slab = plan_.slots[step.slab];
  const std::size_t bytes = stack.bytes + slab.bytes;
  if (!step.buffers[0].data() || step.buffers[0].capacity() < bytes) {
    std::swap(step.buffers[0], step.buffers[1]);
    step.buffers[0].reserve(*backend_, 2 * bytes);
  }
  std::byte* const data = step.buffers[0].data();
  if (stack.data != data && stack.bytes != 0) backend_->copy(data, stack.data, stack.bytes);
  if (slab.bytes != 0) backend_->copy(data + stack.bytes, slab.data, slab.bytes);
  point(step.output, data, bytes);
}

bool Executor::is_true(Placed condition) {
  if (condition.type->element != ElementType::boolean || bytes_of(*condition.type) != 1)
    throw Error("a condition must be one bool");
  // A loop that went wrong might never end.
  report_failed_check();
  std::uint8_t value = 0;
  backend_->download(&value, plan_.slots[condition.slot].data, 1);
  return value != 0;
}

void Executor::enter(const Port& port, const Ints& shape, void* data, std::size_t bytes) {
  const TensorType& type = *port.value.type;
  if (shape.size() == type.dims.size()) {
    for (const std::size_t axis : port.new_axes) bindings_.bind(type.dims[axis], shape[axis]);
  }
  if (const auto problem = detail::mismatch(type, type.element, shape, bindings_))
    throw Error("a value in control flow " + *problem);
  if (bytes != bytes_of(type)) throw Error("a value in control flow changes its element type");
  point(port.value.slot, data, bytes);
}

void Executor::run(IfStep& step) {
  BlockPlan& branch = step.branches[is_true(step.condition) ? 0 : 1];
  run(branch);
  for (std::size_t i = 0; i < step.results.size(); ++i)
    step.shapes[i] = shape_of(*branch.results[i].type);
  for (std::size_t i = 0; i < step.results.size(); ++i) {
    const Slot& from = plan_.slots[branch.results[i].slot];
    enter(step.results[i], step.shapes[i], from.data, from.bytes);
  }
}

void Executor::run(WhileStep& step) {
  BlockPlan& condition = step.regions[0];
  BlockPlan& body = step.regions[1];
  std::size_t side = 0;
  // Copied, because the body's next turn overwrites the memory in which it made them.
  const auto carry = [&](const std::vector<Placed>& values) {
    side = 1 - side;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const Slot& from = plan_.slots[values[i].slot];
      WhileStep::Carried& carried = step.carried[i];
      carried.shape = shape_of(*values[i].type);
      carried.bytes = from.bytes;
      carried.data = from.data;
      if (carried.grows_in_place && &values == &body.results) continue;
      carried.data = carried.buffers[side].reserve(*backend_, from.bytes);
      if (from.bytes != 0) backend_->copy(carried.data, from.data, from.bytes);
    }
  };
  const auto hand_to = [&](const std::vector<Port>& ports) {
    for (std::size_t i = 0; i < ports.size(); ++i) {
      enter(ports[i], step.carried[i].shape, step.carried[i].data, step.carried[i].bytes);
    }
  };
  std::uint64_t trips = 0;
  for (carry(step.initial);; carry(body.results)) {
    poll_interrupt();
    hand_to(condition.arguments);
    run(condition);
    if (!is_true(condition.results[0])) break;
    if (trips++ == max_trips && max_trips != 0)
      throw Error(fmt::format("a loop goes on after the limit of {} trips", max_trips));
    hand_to(body.arguments);
    run(body);
  }
  hand_to(step.results);
}

}  // namespace graft::runtime
