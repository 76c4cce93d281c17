// The part of an Executor that keeps state between runs.
#include "runtime/executor.hpp"
#include "system/printable.hpp"

namespace graft::runtime {

void Executor::create_state(const StatePairs& pairs) {
  for (const auto& [input, output] : pairs) state_.emplace_back(module_, input, output);
  pairs_ = pairs;
  kept_inputs_.assign(module_.inputs.size(), nullptr);
  kept_outputs_.assign(module_.output_names.size(), nullptr);
  for (StateTensor& each : state_) {
    kept_inputs_[each.input()] = &each;
    if (std::exchange(kept_outputs_[each.output()], &each) != nullptr) {
      throw Error("output \"" + printable(module_.output_names[each.output()]) +
                  "\" can be the state of only one input");
    }
  }
  std::size_t returned = 0;
  for (const StateTensor* kept : kept_outputs_)
    output_indices_.push_back(kept != nullptr ? returned : returned++);
}

std::unique_ptr<Executor> Executor::copy() {
  {
    const ForkSafeLock lock(copying_);
    wait();
  }
  std::unique_ptr<Executor> other = sibling(pairs_);
  for (std::size_t i = 0; i < state_.size(); ++i) other->state_[i].set(other->stream_, state_[i]);
  return other;
}

void Executor::reset() {
  for (StateTensor& each : state_) each.reset();
}

StateTensor& Executor::state_named(std::string_view input) {
  for (StateTensor& each : state_) {
    if (module_.inputs[each.input()].name == input) return each;
  }
  throw Error("the session keeps no input \"" + printable(input) + "\" as state");
}

std::optional<Tensor> Executor::state(std::string_view input) {
  const StateTensor& kept = state_named(input);
  return kept.is_set() ? std::optional(kept.get(stream_)) : std::nullopt;
}

void Executor::set_state(std::string_view input, const Tensor& tensor) {
  StateTensor& kept = state_named(input);
  const ValueId value = body_.arguments[kept.input()].value;
  bind_symbols(value, tensor.shape());
  check(value, tensor.type(), tensor.shape(), module_.inputs[kept.input()].label);
  kept.set(stream_, tensor);
}

void Executor::bind_symbols(ValueId value, const Ints& shape) {
  const std::vector<SizeId>& sizes = module_.values[value].shape;
  for (std::size_t axis = 0; axis < std::min(sizes.size(), shape.size()); ++axis) {
    if (module_.formulas[sizes[axis]].op == Formula::Op::symbol)
      sizes_.bind(sizes[axis], shape[axis]);
  }
}

/// Binds the size symbols of the inputs and the state. Unset state takes its extents from the other
/// inputs, and 0 for any that they do not determine. State that is set is bound last, so that a
/// mismatch is reported against the caller's tensor.
void Executor::bind_state(std::span<const Tensor> inputs) {
  const auto value_of = [this](const StateTensor& each) {
    return body_.arguments[each.input()].value;
  };
  for (const StateTensor& each : state_) {
    if (!each.is_set())
      bind_symbols(value_of(each), Ints(module_.values[value_of(each)].shape.size(), 0));
  }
  for (std::size_t i = kept_inputs_.size(), next = inputs.size(); i-- > 0;) {
    if (kept_inputs_[i] == nullptr) bind_symbols(body_.arguments[i].value, inputs[--next].shape());
  }
  for (const StateTensor& each : state_) {
    if (each.is_set()) bind_symbols(value_of(each), each.shape());
  }
  for (StateTensor& each : state_) {
    if (!each.is_set()) each.start(stream_, shape_of(value_of(each)));
  }
}

/// Binds the `copied` and `spare` symbols of each cache. A cache that is this session's state grows
/// in place. Any other is dense, and copies all of its input.
void Executor::bind_caches() {
  for (const Cache& cache : module_.caches) {
    const ValueId past = body_.arguments[cache.input].value;
    StateTensor* const kept = kept_inputs_[cache.input];
    const bool grows = kept != nullptr && kept->cache() == &cache;
    if (grows)
      set_location(past, kept->room_for(stream_, shape_of(body_.results[cache.output])),
                   kept->bytes());
    const std::int64_t length = shape_of(body_.results[cache.output])[cache.axis];
    sizes_.bind(cache.copied, grows ? 0 : shape_of(past)[cache.axis]);
    sizes_.bind(cache.spare, grows ? kept->capacity() - length : 0);
  }
}

void Executor::advance_state() {
  for (StateTensor& each : state_) {
    const ValueId value = body_.results[each.output()];
    void* const room = each.room_for(stream_, shape_of(value));
    if (slot(value).data == room || bytes_of(value) == 0) continue;
    stream_.copy(room, slot(value).data, bytes_of(value));
    stream_.synchronize();
  }
  for (StateTensor& each : state_) each.advance(shape_of(body_.results[each.output()]));
}

}  // namespace graft::runtime
