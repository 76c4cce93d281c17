// `cp.async`: copies from global to shared memory. Nobody may touch the destination until the
// thread that began the copy has waited for it.
#include <utility>

#include "sim/warp_access.hpp"

namespace graft::sim {
namespace {

/// Operands: the destination, the source, and how many bytes to read. The rest become zeros.
template <unsigned size>
void begin_copy(const Instruction& instruction, Warp& warp, Mask active) {
  const auto& r = instruction.operands;
  Mask reading = 0;
  for_each_lane(active, [&](int lane) {
    const std::uint32_t bytes = warp.lanes<std::uint32_t>(r[2])[lane];
    if (bytes != 0 && bytes != size)
      throw Fault{Status::launch_failed, "the simulator copies all the bytes, or none", lane};
    if (bytes != 0) reading |= Mask{1} << lane;
  });
  const Lanes<std::byte*> from =
      WarpAccess<size>(Space::global, r[1], instruction.second_offset, warp, Access::load)
          .locate(reading);
  WarpAccess<size> destination(instruction, warp, Access::begin_copy);
  const Lanes<std::byte*> to = destination.locate(active);
  for_each_lane(active, [&](int lane) {
    std::memset(to[lane], 0, size);
    if ((reading >> lane & 1) != 0) std::memcpy(to[lane], from[lane], size);
    warp.copies.push_back({destination.address(lane), size, lane, warp.copy_groups[lane]});
  });
}

void commit_group(const Instruction& /*instruction*/, Warp& warp, Mask active) {
  for_each_lane(active, [&](int lane) { ++warp.copy_groups[lane]; });
}

/// Completes every committed group except the latest `instruction.constant` groups.
void wait_group(const Instruction& instruction, Warp& warp, Mask active) {
  std::erase_if(warp.copies, [&](const AsyncCopy& copy) {
    if ((active >> copy.lane & 1) == 0 ||
        warp.copy_groups[copy.lane] - copy.group <= instruction.constant)
      return false;
    warp.block.shared.access(copy.address, copy.bytes, warp.first_thread + copy.lane,
                             Access::end_copy);
    return true;
  });
}

std::uint64_t take_number(Decoding& d) {
  const Operand& operand = d.next_operand();
  if (operand.kind != Operand::Kind::integer) refuse("expected a number");
  return operand.value;
}

void decode_copy(Decoding& d) {
  if (!d.take_one_of({"ca", "cg"}) || !d.take("shared") || !d.take("global")) refuse_unknown();
  Instruction& instruction = d.instruction;
  d.address(d.next_operand());
  const std::uint64_t first_offset = instruction.constant;
  d.address(d.next_operand());
  instruction.second_offset = std::exchange(instruction.constant, first_offset);
  instruction.space = Space::shared;
  const std::uint64_t size = take_number(d);
  if (size != 4 && size != 8 && size != 16) refuse("a copy has 4, 8 or 16 bytes");
  d.source(
      d.has_operand() ? d.next_operand() : Operand{.kind = Operand::Kind::integer, .value = size},
      u32_type);
  instruction.run = size == 4 ? begin_copy<4> : size == 8 ? begin_copy<8> : begin_copy<16>;
}

}  // namespace

bool decode_async_copy(Decoding& d) {
  if (d.opcode() != "cp" || !d.take("async")) return false;
  if (d.take("commit_group")) {
    d.instruction.run = commit_group;
  } else if (d.take("wait_group")) {
    d.instruction.constant = take_number(d);
    d.instruction.run = wait_group;
  } else {
    decode_copy(d);
  }
  return true;
}

}  // namespace graft::sim
