// Decodes one parsed PTX statement into an executable `Instruction`. Each family of instructions
// has a file, `*_ops.cpp`, which holds both its decoder and its handlers.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/symbols.hpp"

namespace graft::sim {

/// An instruction being decoded. It is rejected unless every modifier and operand is consumed, so
/// the simulator never silently ignores what it does not understand.
class Decoding {
 public:
  Decoding(const Statement& statement, Symbols& symbols);

  std::string_view opcode() const { return opcode_; }

  /// Consumes `modifier`, and returns whether the instruction had it.
  bool take(std::string_view modifier);
  /// Consumes the first of `choices` that the instruction has, and returns its index.
  std::optional<int> take_one_of(std::initializer_list<std::string_view> choices);
  /// Consumes and returns the first remaining modifier that names a type.
  Type take_type();
  /// Consumes a rounding mode such as `.rn`, or with `to_integer` one such as `.rni`, and returns
  /// whether there was one.
  bool take_rounding(bool to_integer = false);

  bool has_operand() const { return operands_taken_ < statement_.operands.size(); }
  const Operand& next_operand();
  /// These append the register of `operand`, by default the next operand, to
  /// `instruction.operands`.
  void destination(Type type) { destination(next_operand(), type); }
  void source(Type type) { source(next_operand(), type); }
  void destination(const Operand& operand, Type type, Fit fit = Fit::exact);
  void source(const Operand& operand, Type type, Fit fit = Fit::exact);
  /// Consumes a destination and `sources` sources, all of one type.
  void operands(Type type, int sources);
  /// Adds the base register of `[base + offset]`, and puts the offset in `instruction.constant`.
  /// Returns whether the base is a variable, whose address is then part of that offset.
  bool address(const Operand& operand);
  /// These consume the next operand, which must be a group of `count` 32-bit registers.
  void destinations(std::size_t count);
  void sources(std::size_t count);
  void add(Register r);

  Symbols& symbols() { return symbols_; }
  /// Rejects the instruction if a modifier or an operand was not consumed.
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

/// Each of these returns whether the instruction belongs to its family, and if so decodes it.
bool decode_move(Decoding& d);
bool decode_conversion(Decoding& d);
bool decode_memory(Decoding& d);
bool decode_collective(Decoding& d);
bool decode_matrix(Decoding& d);
bool decode_async_copy(Decoding& d);
/// These do the same for the families that share opcodes. The caller has already consumed `type`.
bool decode_integer(Decoding& d, Type type);
bool decode_float(Decoding& d, Type type);
bool decode_comparison(Decoding& d, Type type);

}  // namespace graft::sim
