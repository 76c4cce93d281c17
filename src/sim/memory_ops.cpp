// Loads, stores and atomics.
#include <algorithm>

#include "sim/lanewise.hpp"
#include "sim/warp_access.hpp"

namespace graft::sim {
namespace {

// In each handler here, the first operand is the address, and the elements follow it.

template <class Element, int count>
void load(const Instruction& instruction, Warp& warp, Mask active) {
  const Lanes<std::byte*> places =
      WarpAccess<sizeof(Element) * count>(instruction, warp, Access::load).locate(active);
  for (int i = 0; i < count; ++i) {
    Lanes<std::uint64_t> values{};
    for_each_lane(active, [&](int lane) {
      Element element;
      std::memcpy(&element, places[lane] + i * sizeof element, sizeof element);
      values[lane] = element;
    });
    warp.write_bits(instruction.operands[i + 1], instruction.type, values, active);
  }
}

/// Loads a kernel parameter by name. It is the same in every lane, and the decoder has checked its
/// bounds.
void load_parameter(const Instruction& instruction, Warp& warp, Mask active) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &warp.block.parameters[instruction.constant], instruction.type.bytes());
  Lanes<std::uint64_t> values;
  values.fill(bits);
  warp.write_bits(instruction.operands[1], instruction.type, values, active);
}

template <class Element, int count>
void store(const Instruction& instruction, Warp& warp, Mask active) {
  constexpr unsigned size = sizeof(Element) * count;
  Lanes<Payload> payloads;
  for (int i = 0; i < count; ++i) {
    const Lanes<std::uint64_t> values = warp.read_bits(instruction.operands[i + 1], u64_type);
    for (int lane = 0; lane < warp_size; ++lane) {
      const auto element = static_cast<Element>(values[lane]);
      std::memcpy(&payloads[lane][i * sizeof element], &element, sizeof element);
    }
  }
  const Lanes<std::byte*> places =
      WarpAccess<size>(instruction, warp, Access::store).locate(active, &payloads);
  for_each_lane(active, [&](int lane) { std::memcpy(places[lane], payloads[lane].data(), size); });
}

enum class Atomic : std::uint8_t { add, min, max, bit_and, bit_or, bit_xor, exchange, compare };

template <class T>
T combine_atomically(Atomic op, Type type, T old, T operand, T replacement) {
  using Float = std::conditional_t<sizeof(T) == 4, float, double>;
  using Signed = std::make_signed_t<T>;
  const bool is_less = type.is_signed() ? Signed(operand) < Signed(old) : operand < old;
  switch (op) {
    case Atomic::add:
      if (!type.is_float()) return old + operand;
      return std::bit_cast<T>(std::bit_cast<Float>(old) + std::bit_cast<Float>(operand));
    case Atomic::min: return is_less ? operand : old;
    case Atomic::max: return is_less ? old : operand;
    case Atomic::bit_and: return old & operand;
    case Atomic::bit_or: return old | operand;
    case Atomic::bit_xor: return old ^ operand;
    case Atomic::exchange: return operand;
    default: return old == operand ? replacement : old;
  }
}

/// Operands: address, old value, operand, replacement. `target` holds the `Atomic`.
template <class T>
void atomic(const Instruction& instruction, Warp& warp, Mask active) {
  const Lanes<std::byte*> places =
      WarpAccess<sizeof(T)>(instruction, warp, Access::atomic).locate(active);
  const auto& r = instruction.operands;
  for_each_lane(active, [&](int lane) {
    T old;
    std::memcpy(&old, places[lane], sizeof old);
    const T updated = combine_atomically(static_cast<Atomic>(instruction.target), instruction.type,
                                         old, warp.lanes<T>(r[2])[lane], warp.lanes<T>(r[3])[lane]);
    std::memcpy(places[lane], &updated, sizeof updated);
    warp.lanes<T>(r[1])[lane] = old;
  });
}

std::uint64_t add_base(std::uint64_t address, std::uint64_t base) { return address + base; }

Space take_space(Decoding& d) {
  const std::optional<int> index = d.take_one_of({"const", "global", "shared", "local", "param"});
  return index ? static_cast<Space>(std::max(*index, 1)) : Space::generic;
}

Address generic_base(Space space) {
  if (space == Space::shared) return GlobalMemory::shared_base;
  return space == Space::local ? GlobalMemory::local_base : 0;
}

template <class Element>
Handler transfer_handler(bool is_load, int count) {
  if (count == 1) return is_load ? load<Element, 1> : store<Element, 1>;
  if (count == 2) return is_load ? load<Element, 2> : store<Element, 2>;
  if constexpr (sizeof(Element) * 4 <= widest_access) {
    return is_load ? load<Element, 4> : store<Element, 4>;
  }
  refuse_unknown();
}

void decode_transfer(Decoding& d, bool is_load) {
  Instruction& instruction = d.instruction;
  const Type type = instruction.type;
  // Hints to caches, which change no value.
  d.take_one_of({"volatile", "ca", "cg", "cs", "lu", "cv", "wb", "wt"});
  if (is_load) d.take("nc");
  const int count = d.take("v4") ? 4 : d.take("v2") ? 2 : 1;
  const Operand& first = d.next_operand();
  const Operand& second = d.next_operand();
  const bool fixed = d.address(is_load ? second : first);
  const Operand& data = is_load ? first : second;
  const std::span elements = data.members.empty() ? std::span(&data, 1) : std::span(data.members);
  if (elements.size() != static_cast<std::size_t>(count)) refuse("the vector has the wrong length");
  for (const Operand& element : elements) {
    if (is_load) {
      d.destination(element, type, Fit::at_least);
    } else {
      d.source(element, type, Fit::at_least);
    }
  }
  switch (type.width) {
    case 8: instruction.run = transfer_handler<std::uint8_t>(is_load, count); break;
    case 16: instruction.run = transfer_handler<std::uint16_t>(is_load, count); break;
    case 32: instruction.run = transfer_handler<std::uint32_t>(is_load, count); break;
    case 64: instruction.run = transfer_handler<std::uint64_t>(is_load, count); break;
    default: refuse_unknown();
  }
  if (instruction.space != Space::parameter) return;
  if (!is_load) refuse("a kernel's parameter cannot be written");
  const std::size_t available = d.symbols().parameter_bytes();
  if (fixed && count == 1 && instruction.constant < available &&
      instruction.constant + type.bytes() <= available) {
    instruction.run = load_parameter;
  }
}

void decode_atomic(Decoding& d) {
  Instruction& instruction = d.instruction;
  const Type type = instruction.type;
  const auto op = d.take_one_of({"add", "min", "max", "and", "or", "xor", "exch", "cas"});
  if (!op || type.width < 32 || (type.is_float() && *op != 0)) refuse_unknown();
  const Operand unused{.name = "_"};
  const Operand& old = d.opcode() == "atom" ? d.next_operand() : unused;
  d.address(d.next_operand());
  d.destination(old, type);
  const Operand& operand = d.next_operand();
  d.source(operand, type);
  d.source(static_cast<Atomic>(*op) == Atomic::compare ? d.next_operand() : operand, type);
  instruction.target = *op;
  instruction.run = type.width == 64 ? atomic<std::uint64_t> : atomic<std::uint32_t>;
}

}  // namespace

bool decode_memory(Decoding& d) {
  const std::string_view op = d.opcode();
  if (op == "membar" || op == "fence") {  // Memory is strongly ordered here.
    d.take_one_of({"sc", "acq_rel"});
    d.take_one_of({"cta", "gl", "gpu", "sys"});
    d.instruction.run = [](const Instruction&, Warp&, Mask) {};
    return true;
  }
  if (op != "ld" && op != "st" && op != "atom" && op != "red" && op != "cvta") return false;
  Instruction& instruction = d.instruction;
  instruction.space = take_space(d);
  instruction.type = d.take_type();
  if (op == "cvta") {
    if (instruction.type != u64_type || instruction.space == Space::parameter) refuse_unknown();
    const Address base = generic_base(instruction.space);
    d.operands(u64_type, 1);
    d.add(d.symbols().constant(d.take("to") ? 0 - base : base, true));
    instruction.run = lanewise<add_base>;
  } else if (op == "ld" || op == "st") {
    decode_transfer(d, op == "ld");
  } else {
    decode_atomic(d);
  }
  return true;
}

}  // namespace graft::sim
