// A kernel as the simulator runs it: calls inlined, names resolved, and each instruction a
// function that acts on all 32 lanes of a warp.
//
// A warp's register file is an array of 32-bit words. A register of up to 32 bits takes one word
// for each lane, and a wider one two. A predicate is all zeros or all ones. Constants and special
// registers are registers too, so an instruction has one kind of operand.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "sim/fault.hpp"
#include "sim/syntax.hpp"

namespace graft::sim {

inline constexpr int warp_size = 32;

/// A set of lanes.
using Mask = std::uint32_t;
inline constexpr Mask all_lanes = ~Mask{0};

template <class Visit>
void for_each_lane(Mask mask, Visit visit) {
  for (; mask != 0; mask &= mask - 1) visit(std::countr_zero(mask));
}

template <class T>
using Lanes = std::array<T, warp_size>;

struct Register {
  std::uint32_t word = 0;  ///< The index of its first word in the register file.
  bool wide = false;
};

enum class Rounding : std::uint8_t { nearest, zero, down, up };

/// What the scheduler does with an instruction.
enum class Control : std::uint8_t {
  none,    ///< Calls `run`.
  branch,  ///< Jumps to `target`.
  exit,
  trap,
  barrier,     ///< Waits for the whole block.
  collective,  ///< Waits for the lanes named by `members`, then calls `run`.
};

struct Warp;
struct Instruction;
using Handler = void (*)(const Instruction&, Warp&, Mask active);

struct Instruction {
  Handler run = nullptr;
  std::array<Register, 14> operands{};  ///< In PTX's order, with groups flattened.
  Register guard{}, members{};
  std::uint64_t constant = 0;       ///< An address's offset, or an immediate for `run`.
  std::uint64_t second_offset = 0;  ///< The offset in the source address of `cp.async`.
  std::uint32_t target = 0;
  std::uint32_t line = 0;
  Control control = Control::none;
  bool guarded = false, guard_negated = false;
  Type type{}, source_type{};
  Rounding rounding = Rounding::nearest;
  bool flushes = false, saturates = false;
  Space space = Space::generic;
  std::uint8_t count = 1;  ///< The number of vector elements, sources or matrices.
};

enum class Special : std::uint8_t { tid, ntid, ctaid, nctaid, laneid };

struct Kernel {
  struct Parameter {
    std::size_t offset, bytes;
  };
  struct Constant {
    Register where;
    std::uint64_t bits;
  };
  struct SpecialRegister {
    Register where;
    Special which;
    int axis;
  };
  struct SharedVariable {
    std::string name;
    std::uint64_t bytes;
    bool dynamic;
  };

  std::string name;
  std::string_view ptx;  ///< The module's text.
  std::vector<Instruction> code;
  std::vector<Parameter> parameters;
  std::vector<Constant> constants;
  std::vector<SpecialRegister> specials;
  std::vector<SharedVariable> shared;
  std::uint32_t register_words = 0;
  std::size_t parameter_bytes = 0;
  std::size_t local_bytes = 0;  ///< The size of each thread's local memory.
  std::uint64_t least_threads = 1, most_threads = 0;
  unsigned narrowest_shared_access = 4;  ///< In bytes. Races are tracked in units of this.
};

/// Allocates a module's variable in global memory, and returns its address.
using PlaceVariable = std::function<Address(const Variable&)>;

/// Parses and decodes every kernel of a module. The kernels refer to `ptx`, which must outlive
/// them. Throws `Fault` for anything that the simulator does not know.
std::vector<Kernel> decode_module(std::string_view ptx, const PlaceVariable& place);

}  // namespace graft::sim
