// Barriers, shuffles and votes. The scheduler waits for the lanes to arrive, then calls these
// handlers.
#include "sim/decoding.hpp"
#include "sim/warp.hpp"

namespace graft::sim {
namespace {

enum class Shuffle : std::uint8_t { up, down, butterfly, index };

/// Operands: result, whether the source lane was in range, value, lane, bounds.
void shuffle(const Instruction& instruction, Warp& warp, Mask active) {
  const auto mode = static_cast<Shuffle>(instruction.constant);
  const auto& r = instruction.operands;
  Lanes<std::uint32_t> results{};
  Lanes<std::uint32_t> in_range{};
  for_each_lane(active, [&](int lane) {
    const int step = warp.lanes<int>(r[3])[lane] & 31;
    const int bounds = warp.lanes<int>(r[4])[lane];
    const int segment = bounds >> 8 & 31;
    const int limit = (lane & segment) | (bounds & 31 & ~segment);
    int from = (lane & segment) | (step & ~segment);
    if (mode == Shuffle::up) from = lane - step;
    if (mode == Shuffle::down) from = lane + step;
    if (mode == Shuffle::butterfly) from = lane ^ step;
    const bool valid = mode == Shuffle::up ? from >= limit : from <= limit;
    if (!valid) from = lane;
    in_range[lane] = valid ? all_lanes : 0;
    // A lane that takes no part gives an undefined value: here, one that is NaN as a float.
    results[lane] = (active >> from & 1) != 0 ? warp.lanes<std::uint32_t>(r[2])[from] : all_lanes;
  });
  warp.write(r[0], results, active);
  warp.write(r[1], in_range, active);
}

enum class Vote : std::uint8_t { all, any, uniform, ballot };

void vote(const Instruction& instruction, Warp& warp, Mask active) {
  const Mask true_lanes = warp.holds(instruction.operands[1]) & active;
  const auto mode = static_cast<Vote>(instruction.constant);
  const bool outcome = mode == Vote::any
                           ? true_lanes != 0
                           : true_lanes == active || (mode == Vote::uniform && true_lanes == 0);
  Lanes<std::uint32_t> results;
  results.fill(mode == Vote::ballot ? true_lanes : outcome ? all_lanes : 0);
  warp.write(instruction.operands[0], results, active);
}

/// Only a barrier of all 32 lanes counts as ordering the warp's accesses to shared memory.
void synchronize_warp(const Instruction& instruction, Warp& warp, Mask active) {
  if (warp.lanes<Mask>(instruction.members)[std::countr_zero(active)] == all_lanes) {
    warp.block.shared.warp_barrier(warp.first_thread / warp_size);
  }
}

void decode_shuffle(Decoding& d) {
  const std::optional<int> mode = d.take_one_of({"up", "down", "bfly", "idx"});
  if (!mode || !d.take("b32")) refuse_unknown();
  const Operand& results = d.next_operand();
  const bool both = results.members.size() == 2;
  d.destination(both ? results.members[0] : results, u32_type);
  d.destination(both ? results.members[1] : Operand{.name = "_"}, predicate_type);
  for (int i = 0; i < 3; ++i) d.source(u32_type);
  d.instruction.constant = *mode;
  d.instruction.run = shuffle;
}

void decode_vote(Decoding& d) {
  const std::optional<int> mode = d.take_one_of({"all", "any", "uni", "ballot"});
  if (!mode) refuse_unknown();
  const Type type = d.take_type();
  if (type.width != (static_cast<Vote>(*mode) == Vote::ballot ? 32 : 1)) refuse_unknown();
  d.destination(type);
  d.source(predicate_type);
  d.instruction.constant = *mode;
  d.instruction.run = vote;
}

}  // namespace

bool decode_collective(Decoding& d) {
  const std::string_view op = d.opcode();
  const bool is_barrier = op == "bar" || op == "barrier";
  if (!is_barrier && op != "shfl" && op != "vote") return false;
  if (!d.take("sync")) refuse_unknown();
  if (op == "shfl") {
    decode_shuffle(d);
  } else if (op == "vote") {
    decode_vote(d);
  } else if (d.take("warp")) {
    d.instruction.run = synchronize_warp;
  } else {
    d.take("aligned");
    if (d.next_operand().kind != Operand::Kind::integer) refuse_unknown();
    d.instruction.control = Control::barrier;
    return true;
  }
  d.instruction.members = d.symbols().source(d.next_operand(), u32_type);
  d.instruction.control = Control::collective;
  return true;
}

}  // namespace graft::sim
