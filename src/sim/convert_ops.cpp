// Moves, and conversions between types.
#include <algorithm>

#include "sim/floats.hpp"
#include "sim/lanewise.hpp"

namespace graft::sim {
namespace {

using Bits = Lanes<std::uint64_t>;

template <class T>
T unchanged(T a) {
  return a;
}

/// `mov.b64 d, {a, b}`: `count` parts of `source_type`, the lowest first.
void pack_parts(const Instruction& instruction, Warp& warp, Mask active) {
  Bits whole{};
  for (int i = 0; i < instruction.count; ++i) {
    const Bits part = warp.read_bits(instruction.operands[i + 1], instruction.source_type);
    const int shift = i * instruction.source_type.width;
    for (int lane = 0; lane < warp_size; ++lane) whole[lane] |= part[lane] << shift;
  }
  warp.write_bits(instruction.operands[0], instruction.type, whole, active);
}

/// `mov.b64 {a, b}, s`
void unpack_parts(const Instruction& instruction, Warp& warp, Mask active) {
  Bits rest = warp.read_bits(instruction.operands[instruction.count], instruction.type);
  for (int i = 0; i < instruction.count; ++i) {
    warp.write_bits(instruction.operands[i], instruction.source_type, rest, active);
    for (std::uint64_t& bits : rest) bits >>= instruction.source_type.width;
  }
}

/// Reads the source operand as doubles, which hold every value of the other float types exactly.
Lanes<double> read_floats(const Instruction& instruction, Warp& warp) {
  const Type type = instruction.source_type;
  const Bits bits = warp.read_bits(instruction.operands[1], type);
  if (type.width == 64) return std::bit_cast<Lanes<double>>(bits);
  Lanes<double> values;
  for (int lane = 0; lane < warp_size; ++lane) {
    const auto low = static_cast<std::uint32_t>(bits[lane]);
    const float x = type.width == 32 ? std::bit_cast<float>(low) : widen_half(low, type.kind);
    values[lane] = instruction.flushes && type.width == 32 ? flush_subnormal(x) : x;
  }
  return values;
}

/// Rounds once, in the host's current mode.
template <class From>
[[gnu::noinline]] Bits round_to_floats(const Lanes<From>& values, const Instruction& instruction) {
  const Type type = instruction.type;
  Bits bits;
  for (int lane = 0; lane < warp_size; ++lane) {
    if (type.width == 32) {
      const auto x = static_cast<float>(values[lane]);
      bits[lane] = std::bit_cast<std::uint32_t>(instruction.flushes ? flush_subnormal(x) : x);
    } else {
      const auto x = static_cast<double>(values[lane]);
      bits[lane] =
          type.width == 64 ? std::bit_cast<std::uint64_t>(x) : narrow_to_half(x, type.kind);
    }
  }
  return bits;
}

double round_to_whole(double x, Rounding mode) {
  switch (mode) {
    case Rounding::nearest: return std::nearbyint(x);
    case Rounding::zero: return std::trunc(x);
    case Rounding::down: return std::floor(x);
    default: return std::ceil(x);
  }
}

void integer_to_integer(const Instruction& instruction, Warp& warp, Mask active) {
  warp.write_bits(instruction.operands[0], instruction.type,
                  warp.read_bits(instruction.operands[1], instruction.source_type), active);
}

void integer_to_float(const Instruction& instruction, Warp& warp, Mask active) {
  const Bits values = warp.read_bits(instruction.operands[1], instruction.source_type);
  const RoundingScope scope(instruction.rounding);
  warp.write_bits(instruction.operands[0], instruction.type,
                  instruction.source_type.is_signed()
                      ? round_to_floats(std::bit_cast<Lanes<std::int64_t>>(values), instruction)
                      : round_to_floats(values, instruction),
                  active);
}

/// Converts with saturation. NaN gives 0, or just the top bit if the source or result has 64 bits.
void float_to_integer(const Instruction& instruction, Warp& warp, Mask active) {
  const Type type = instruction.type;
  const std::uint64_t top = std::uint64_t{1} << (type.width - 1);
  const std::uint64_t highest = type.is_signed() ? top - 1 : top - 1 + top;
  const double lowest = type.is_signed() ? -static_cast<double>(top) : 0;
  const double limit = static_cast<double>(top) * (type.is_signed() ? 1 : 2);
  const Lanes<double> values = read_floats(instruction, warp);
  Bits bits{};
  for_each_lane(active, [&](int lane) {
    const double x = std::max(round_to_whole(values[lane], instruction.rounding), lowest);
    if (std::isnan(x)) {
      bits[lane] = type.width == 64 || instruction.source_type.width == 64 ? top : 0;
    } else if (x >= limit) {
      bits[lane] = highest;
    } else {
      bits[lane] = x < 0 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(x))
                         : static_cast<std::uint64_t>(x);
    }
  });
  warp.write_bits(instruction.operands[0], type, bits, active);
}

template <bool to_whole>
void float_to_float(const Instruction& instruction, Warp& warp, Mask active) {
  Lanes<double> values = read_floats(instruction, warp);
  if constexpr (to_whole) {
    for (double& x : values) x = round_to_whole(x, instruction.rounding);
  }
  if (instruction.saturates) {
    for (double& x : values) x = saturate(x);
  }
  const RoundingScope scope(to_whole ? Rounding::nearest : instruction.rounding);
  warp.write_bits(instruction.operands[0], instruction.type, round_to_floats(values, instruction),
                  active);
}

/// `cvt.rn.f16x2.f32 d, high, low`
void floats_to_pair(const Instruction& instruction, Warp& warp, Mask active) {
  const auto half = [&](int operand, int lane) -> std::uint32_t {
    return narrow_to_half(warp.lanes<float>(instruction.operands[operand])[lane],
                          instruction.type.kind);
  };
  Lanes<std::uint32_t> pairs;
  for (int lane = 0; lane < warp_size; ++lane) pairs[lane] = half(1, lane) << 16 | half(2, lane);
  warp.write(instruction.operands[0], pairs, active);
}

Handler conversion_handler(Decoding& d, Type to, Type from) {
  Instruction& instruction = d.instruction;
  if (to.is_integer() && from.is_integer()) return integer_to_integer;
  instruction.flushes = d.take("ftz");
  instruction.saturates = from.is_float() && d.take("sat");
  if (to.is_integer()) return d.take_rounding(true) ? float_to_integer : nullptr;
  if (to == from && d.take_rounding(true)) return float_to_float<true>;
  d.take_rounding();
  // Conversion to a 16-bit float goes through a double, and can round only to nearest.
  if (to.width == 16 && instruction.rounding != Rounding::nearest) return nullptr;
  if (from.is_float()) return float_to_float<false>;
  return to.width == 16 && from.width == 64 ? nullptr : integer_to_float;
}

}  // namespace

bool decode_conversion(Decoding& d) {
  if (d.opcode() != "cvt") return false;
  if (const auto pair = d.take_one_of({"f16x2", "bf16x2"})) {
    if (!d.take("rn") || !d.take("f32")) refuse_unknown();
    d.instruction.type = {*pair == 0 ? Type::floating : Type::bfloat, 16};
    d.operands(f32_type, 2);
    d.instruction.run = floats_to_pair;
    return true;
  }
  const Type to = d.instruction.type = d.take_type();
  const Type from = d.instruction.source_type = d.take_type();
  d.instruction.run = conversion_handler(d, to, from);
  if (d.instruction.run == nullptr || to.width == 1 || from.width == 1) refuse_unknown();
  d.destination(d.next_operand(), to, Fit::at_least);
  d.source(d.next_operand(), from, Fit::at_least);
  return true;
}

bool decode_move(Decoding& d) {
  if (d.opcode() != "mov") return false;
  Instruction& instruction = d.instruction;
  const Type type = instruction.type = d.take_type();
  const Operand& to = d.next_operand();
  const Operand& from = d.next_operand();
  const std::size_t parts = std::max(to.members.size(), from.members.size());
  if (parts == 0) {
    d.destination(to, type);
    d.source(from, type);
    instruction.run =
        type.width == 64 ? lanewise<unchanged<std::uint64_t>> : lanewise<unchanged<std::uint32_t>>;
    return true;
  }
  if ((parts != 2 && parts != 4) || type.width / parts < 8) refuse_unknown();
  instruction.count = static_cast<std::uint8_t>(parts);
  const Type part =
      instruction.source_type = {Type::bits, static_cast<std::uint8_t>(type.width / parts)};
  if (to.members.empty()) {
    d.destination(to, type);
    for (const Operand& member : from.members) d.source(member, part);
    instruction.run = pack_parts;
  } else {
    for (const Operand& member : to.members) d.destination(member, part);
    d.source(from, type);
    instruction.run = unpack_parts;
  }
  return true;
}

}  // namespace graft::sim
