// Turning one written instruction into one that runs. Each family of instructions has a file, which
// holds both what they look like and what they do.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/symbols.hpp"

namespace graft::sim {

/// An instruction being decoded. It is refused unless each of its modifiers and operands is taken,
/// so nothing that the simulator does not understand is silently ignored.
class Decoding {
 public:
  Decoding(const Statement& statement, Symbols& symbols);

  std::string_view opcode() const { return opcode_; }

  bool take(std::string_view modifier);
  /// The position in `choices` of the modifier that is there.
  std::optional<int> take_one_of(std::initializer_list<std::string_view> choices);
  /// The first type that is left.
  Type take_type();
  /// `.rn` and the like; with `to_integer`, `.rni` and the like.
  bool take_rounding(bool to_integer = false);

  bool has_operand() const { return operands_taken_ < statement_.operands.size(); }
  const Operand& next_operand();
  /// These give the next operand, or `operand`, the next place in `instruction.operands`.
  void destination(Type type) { destination(next_operand(), type); }
  void source(Type type) { source(next_operand(), type); }
  void destination(const Operand& operand, Type type, Fit fit = Fit::exact);
  void source(const Operand& operand, Type type, Fit fit = Fit::exact);
  /// A destination and `sources` sources, all of one type.
  void operands(Type type, int sources);
  /// Adds the base register of `[base + offset]`, and puts the offset in `instruction.constant`.
  /// Returns whether the base is a variable, whose address is then part of that offset.
  bool address(const Operand& operand);
  /// Takes the next operand, which must be a group of `count` registers of 32 bits.
  void destinations(std::size_t count);
  void sources(std::size_t count);
  void add(Register r);

  Symbols& symbols() { return symbols_; }
  /// Refuses the instruction if anything is left of it.
  void finish() const;

  Instruction instruction;

 private:
  const std::vector<Operand>& next_group(std::size_t count);

  const Statement& statement_;
  Symbols& symbols_;
  std::string_view opcode_;
  std::vector<std::string_view> modifiers_;
  std::size_t operands_taken_ = 0;
  std::size_t registers_added_ = 0;
};

inline constexpr Type predicate_type{Type::predicate, 1};
inline constexpr Type u32_type{Type::unsigned_integer, 32};
inline constexpr Type u64_type{Type::unsigned_integer, 64};
inline constexpr Type f32_type{Type::floating, 32};
inline constexpr Type f64_type{Type::floating, 64};

/// Each tells whether the instruction is one of its family, and then fills it in.
bool decode_move(Decoding& d);
bool decode_conversion(Decoding& d);
bool decode_memory(Decoding& d);
bool decode_collective(Decoding& d);
bool decode_matrix(Decoding& d);
bool decode_async_copy(Decoding& d);
/// The same, for the families whose opcodes overlap: `type` has been taken.
bool decode_integer(Decoding& d, Type type);
bool decode_float(Decoding& d, Type type);
bool decode_comparison(Decoding& d, Type type);

}  // namespace graft::sim
