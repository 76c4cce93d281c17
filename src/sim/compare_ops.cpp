// Comparisons and selection.
#include "sim/floats.hpp"
#include "sim/lanewise.hpp"

namespace graft::sim {
namespace {

/// Two values stand in exactly one of these relations. A comparison is the set that it accepts.
enum Relation : std::uint8_t { less = 1, equal = 2, greater = 4, unordered = 8 };

template <class T>
void compare(const Instruction& instruction, Warp& warp, Mask active) {
  const auto answer = [&](Relation relation) {
    return (instruction.constant & relation) != 0 ? all_lanes : 0;
  };
  const std::array answers{answer(less), answer(equal), answer(greater), answer(unordered)};
  const auto* left = warp.lanes<T>(instruction.operands[1]);
  const auto* right = warp.lanes<T>(instruction.operands[2]);
  Lanes<std::uint32_t> results;
  for (int lane = 0; lane < warp_size; ++lane) {
    const auto a = static_cast<T>(left[lane]);
    const auto b = static_cast<T>(right[lane]);
    results[lane] = a < b ? answers[0] : a == b ? answers[1] : a > b ? answers[2] : answers[3];
  }
  warp.write(instruction.operands[0], results, active);
}

void compare_flushed(const Instruction& instruction, Warp& warp, Mask active) {
  for_each_lane(active, [&](int lane) {
    const float a = flush_subnormal(warp.lanes<float>(instruction.operands[1])[lane]);
    const float b = flush_subnormal(warp.lanes<float>(instruction.operands[2])[lane]);
    const Relation relation = a < b ? less : a == b ? equal : a > b ? greater : unordered;
    warp.lanes<bool>(instruction.operands[0])[lane] =
        (instruction.constant & relation) != 0 ? all_lanes : 0;
  });
}

template <class T>
T choose(T a, T b, std::uint32_t predicate) {
  return predicate != 0 ? a : b;
}

/// Consumes the comparison's modifier, and returns the mask of the relations that it accepts.
int take_relations(Decoding& d, Type type) {
  // The modifiers are listed in the order of their `Relation` masks, from `less` = 1 upwards.
  if (const auto index = d.take_one_of({"lt", "eq", "le", "gt", "ne", "ge"})) return *index + 1;
  if (type.is_float()) {
    const auto index = d.take_one_of({"num", "nan", "ltu", "equ", "leu", "gtu", "neu", "geu"});
    if (index) return *index + (less | equal | greater);
  } else if (const auto index =
                 type.is_signed() ? std::nullopt : d.take_one_of({"lo", "ls", "hi", "hs"})) {
    return (*index < 2 ? less : greater) | (*index % 2 == 1 ? equal : 0);
  }
  refuse_unknown();
}

}  // namespace

bool decode_comparison(Decoding& d, Type type) {
  Instruction& instruction = d.instruction;
  if (d.opcode() == "selp") {
    d.operands(type, 2);
    d.source(predicate_type);
    instruction.run =
        type.width == 64 ? lanewise<choose<std::uint64_t>> : lanewise<choose<std::uint32_t>>;
    return true;
  }
  if (d.opcode() != "setp") return false;
  instruction.constant = take_relations(d, type);
  if (type == f32_type) {
    instruction.run = d.take("ftz") ? compare_flushed : compare<float>;
  } else if (type == f64_type) {
    instruction.run = compare<double>;
  } else if (type.is_integer()) {
    instruction.run = with_integer_type(type, []<class T>(T) -> Handler { return compare<T>; });
  } else {
    return false;
  }
  d.destination(predicate_type);
  d.source(type);
  d.source(type);
  return true;
}

}  // namespace graft::sim
