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
