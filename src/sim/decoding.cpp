// Consumes the modifiers and operands of one instruction.
#include "sim/decoding.hpp"

#include <algorithm>

namespace graft::sim {

Decoding::Decoding(const Statement& statement, Symbols& symbols)
    : statement_(statement), symbols_(symbols) {
  std::string_view rest = statement.word;
  opcode_ = rest.substr(0, rest.find('.'));
  for (rest.remove_prefix(opcode_.size()); !rest.empty();) {
    modifiers_.push_back(rest.substr(1, rest.find('.', 1) - 1));
    rest.remove_prefix(modifiers_.back().size() + 1);
  }
  instruction.line = statement.line;
  if (statement.guard) {
    instruction.guarded = true;
    instruction.guard_negated = statement.guard->negated;
    instruction.guard = symbols.source({.name = statement.guard->name}, predicate_type);
  }
}

bool Decoding::take(std::string_view modifier) {
  const auto found = std::ranges::find(modifiers_, modifier);
  if (found == modifiers_.end()) return false;
  modifiers_.erase(found);
  return true;
}

std::optional<int> Decoding::take_one_of(std::initializer_list<std::string_view> choices) {
  for (const std::string_view& choice : choices) {
    if (take(choice)) return static_cast<int>(&choice - choices.begin());
  }
  return std::nullopt;
}

Type Decoding::take_type() {
  for (const std::string_view modifier : modifiers_) {
    if (const std::optional<Type> type = Type::named(modifier)) {
      take(modifier);
      return *type;
    }
  }
  refuse_unknown();
}

bool Decoding::take_rounding(bool to_integer) {
  const std::optional<int> mode = to_integer ? take_one_of({"rni", "rzi", "rmi", "rpi"})
                                             : take_one_of({"rn", "rz", "rm", "rp"});
  if (mode) instruction.rounding = static_cast<Rounding>(*mode);
  return mode.has_value();
}

const Operand& Decoding::next_operand() {
  if (operands_taken_ == statement_.operands.size()) refuse("too few operands");
  return statement_.operands[operands_taken_++];
}

void Decoding::destination(const Operand& operand, Type type, Fit fit) {
  add(symbols_.destination(operand, type, fit));
}

void Decoding::source(const Operand& operand, Type type, Fit fit) {
  add(symbols_.source(operand, type, fit));
}

void Decoding::operands(Type type, int sources) {
  destination(type);
  for (int i = 0; i < sources; ++i) source(type);
}

bool Decoding::address(const Operand& operand) {
  if (operand.kind != Operand::Kind::address) refuse("expected an address");
  instruction.constant = operand.value;
  const std::optional<Location> location = symbols_.location(operand.name);
  if (location) {
    instruction.constant += location->address;
    instruction.space = location->space;
    add(symbols_.constant(0, false));
  } else {
    source({.name = operand.name}, u32_type, Fit::at_least);
  }
  return location.has_value();
}

const std::vector<Operand>& Decoding::next_group(std::size_t count) {
  const Operand& group = next_operand();
  if (group.members.size() != count) refuse("the vector has the wrong length");
  return group.members;
}

void Decoding::destinations(std::size_t count) {
  for (const Operand& member : next_group(count)) destination(member, u32_type);
}

void Decoding::sources(std::size_t count) {
  for (const Operand& member : next_group(count)) source(member, u32_type);
}

void Decoding::add(Register r) {
  if (registers_added_ == instruction.operands.size()) refuse("too many operands");
  instruction.operands[registers_added_++] = r;
}

void Decoding::finish() const {
  if (!modifiers_.empty()) {
    refuse("the simulator does not know the modifier ." + std::string(modifiers_[0]) + " here");
  }
  if (operands_taken_ != statement_.operands.size()) refuse("too many operands");
}

}  // namespace graft::sim
