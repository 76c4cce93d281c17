// The part of `Executor` that runs blocks, branches and loops. The host decides control flow, so
// each condition waits for the device.
#include "runtime/executor.hpp"
#include "system/interrupt.hpp"

namespace graft::runtime {

void Executor::run(BlockId block) {
  const std::vector<Part>& parts = module_.blocks[block].parts;
  for (std::size_t i = 0; i < parts.size(); ++i)
    std::visit([&](const auto& part) { this->run(part, states_[block][i]); }, parts[i]);
}

void Executor::run(const BindSymbols& step, PartState& /*state*/) {
  const ElementType type = module_.values[step.input].type;
  const std::string_view bytes = fetch(step.input);
  if (!module_.checks.empty()) finish();
  const std::size_t width = size_of(type);
  for (std::size_t i = 0; i < std::min(step.symbols.size(), bytes.size() / width); ++i) {
    const bool is_negative = is_signed_integer(type) && (bytes[(i + 1) * width - 1] & 0x80) != 0;
    std::int64_t value = is_negative ? -1 : 0;
    std::memcpy(&value, &bytes[i * width], width);
    if (module_.formulas[step.symbols[i]].number == 0 && (value < 0 || value > detail::max_extent))
      throw Error("a tensor gives " + std::to_string(value) + " as a size");
    sizes_.bind(step.symbols[i], value);
  }
}

void Executor::run(const Draw& step, PartState& /*state*/) {
  sizes_.bind(step.symbol, loaded_->keys.next());
}

void Executor::run(const Append& step, PartState& state) {
  state.carried.resize(1);
  auto& [result, outgrown] = state.carried[0].buffers;
  const Slot& stack = slot(step.stack);
  const Slot& slab = slot(step.slab);
  const std::size_t bytes = stack.bytes + slab.bytes;
  if (result.data() == nullptr || result.capacity() < bytes) {
    std::swap(result, outgrown);
    result.reserve(stream_, 2 * bytes);
  }
  if (stack.data != result.data() && stack.bytes != 0)
    stream_.copy(result.data(), stack.data, stack.bytes);
  if (slab.bytes != 0) stream_.copy(result.data() + stack.bytes, slab.data, slab.bytes);
  set_location(step.output, result.data(), bytes);
}

bool Executor::is_true(ValueId condition) {
  if (module_.values[condition].type != ElementType::boolean || slot(condition).bytes != 1)
    throw Error("a condition must be one bool");
  // Report failed checks first, because a loop that continues after one might never end.
  if (!module_.checks.empty()) finish();
  return fetch(condition)[0] != 0;
}

void Executor::enter(const std::vector<Port>& ports, const std::vector<Carried>& values) {
  for (std::size_t i = 0; i < ports.size(); ++i) bind(ports[i], values[i].shape);
  for (std::size_t i = 0; i < ports.size(); ++i) {
    const ValueId value = ports[i].value;
    check(value, module_.values[value].type, values[i].shape, "a value in control flow");
    if (values[i].bytes != bytes_of(value))
      throw Error("a value in control flow changes its element type");
    set_location(value, values[i].data, values[i].bytes);
  }
}

void Executor::run(const If& step, PartState& state) {
  const BlockId branch = is_true(step.condition) ? step.then_branch : step.else_branch;
  run(branch);
  state.carried.resize(step.results.size());
  for (std::size_t i = 0; i < step.results.size(); ++i) {
    const ValueId result = module_.blocks[branch].results[i];
    state.carried[i].shape = shape_of(result);
    state.carried[i].data = slot(result).data;
    state.carried[i].bytes = slot(result).bytes;
  }
  enter(step.results, state.carried);
}

void Executor::run(const While& step, PartState& state) {
  const BlockPlan& condition = module_.blocks[step.condition];
  const BlockPlan& body = module_.blocks[step.body];
  state.carried.resize(step.initial.size());
  std::size_t side = 0;
  // Carried values are copied, because the next iteration overwrites the memory that holds them.
  const auto carry = [&](const std::vector<ValueId>& values) {
    side = 1 - side;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const Slot& from = slot(values[i]);
      Carried& carried = state.carried[i];
      carried.shape = shape_of(values[i]);
      carried.bytes = from.bytes;
      carried.data = from.data;
      if (&values == &body.results && std::ranges::binary_search(step.grows_in_place, i)) continue;
      carried.data = carried.buffers[side].reserve(stream_, from.bytes);
      if (from.bytes != 0) stream_.copy(carried.data, from.data, from.bytes);
    }
  };
  const std::uint64_t limit = loaded_->max_trips;
  std::uint64_t trips = 0;
  for (carry(step.initial);; carry(body.results)) {
    poll_interrupt();
    enter(condition.arguments, state.carried);
    run(step.condition);
    if (!is_true(condition.results[0])) break;
    if (trips++ == limit && limit != 0)
      throw Error("a loop goes on after the limit of " + std::to_string(limit) + " trips");
    enter(body.arguments, state.carried);
    run(step.body);
  }
  enter(step.results, state.carried);
}

}  // namespace graft::runtime
