// The tensor cores' instructions, `ldmatrix` and `mma`.
//
// Both work on 8 x 8 matrices of 16-bit elements, each held in one register of the whole warp: lane
// 4r + c has the columns 2c and 2c + 1 of row r.
#include "sim/floats.hpp"
#include "sim/warp_access.hpp"

namespace graft::sim {
namespace {

constexpr int side = 8;

void require_whole_warp(Mask active) {
  if (active == all_lanes) return;
  throw Fault{Status::launch_failed, "divergent warp operation: it needs all 32 lanes",
              std::countr_zero(active)};
}

/// Operands: the address, and a register for each matrix. Lane 8m + r gives row r of matrix m.
template <bool transposes>
void load_matrices(const Instruction& instruction, Warp& warp, Mask active) {
  require_whole_warp(active);
  const Lanes<std::byte*> rows = WarpAccess<2 * side>(instruction, warp, Access::load)
                                     .locate(all_lanes >> (warp_size - side * instruction.count));
  for (int m = 0; m < instruction.count; ++m) {
    const auto element = [&](int row, int column) -> std::uint32_t {
      if (transposes) std::swap(row, column);
      std::uint16_t bits = 0;
      std::memcpy(&bits, rows[m * side + row] + column * sizeof bits, sizeof bits);
      return bits;
    };
    Lanes<std::uint32_t> pairs;
    for (int lane = 0; lane < warp_size; ++lane)
      pairs[lane] = element(lane / 4, lane % 4 * 2) | element(lane / 4, lane % 4 * 2 + 1) << 16;
    warp.write(instruction.operands[m + 1], pairs, active);
  }
}

/// Computes D = A B + C, for 16 x 16 by 16 x 8. Operands: four registers of D, four of A, two of B,
/// four of C. A's 8 x 8 matrices are in column-major order, and B's are transposed.
void multiply_matrices(const Instruction& instruction, Warp& warp, Mask active) {
  require_whole_warp(active);
  ++warp.block.counters.matrix_instructions;
  const auto& r = instruction.operands;
  using Matrix = std::array<std::array<float, 2 * side>, 2 * side>;
  Matrix a, b;
  const auto unpack = [&](Register from, Matrix& into, int top, int left) {
    for (int lane = 0; lane < warp_size; ++lane) {
      const std::uint32_t pair = warp.lanes<std::uint32_t>(from)[lane];
      float* at = &into[top + lane / 4][left + lane % 4 * 2];
      at[0] = widen_half(pair & 0xffff, instruction.source_type.kind);
      at[1] = widen_half(pair >> 16, instruction.source_type.kind);
    }
  };
  for (int i = 0; i < 4; ++i) unpack(r[4 + i], a, i % 2 * side, i / 2 * side);
  for (int i = 0; i < 2; ++i) unpack(r[8 + i], b, 0, i * side);

  std::array<Lanes<float>, 4> sums;
  for (int i = 0; i < 4; ++i) {
    for (int lane = 0; lane < warp_size; ++lane) {
      const auto& row = a[i / 2 * side + lane / 4];
      const auto& column = b[lane % 4 * 2 + i % 2];
      double sum = warp.lanes<float>(r[10 + i])[lane];
      for (int k = 0; k < 2 * side; ++k) sum += static_cast<double>(row[k]) * column[k];
      sums[i][lane] = static_cast<float>(sum);
    }
  }
  for (int i = 0; i < 4; ++i) warp.write(r[i], sums[i], active);
}

void take_all(Decoding& d, std::initializer_list<std::string_view> modifiers) {
  for (const std::string_view modifier : modifiers) {
    if (!d.take(modifier)) refuse_unknown();
  }
}

void decode_load(Decoding& d) {
  take_all(d, {"m8n8", "shared", "b16"});
  const std::optional<int> count = d.take_one_of({"x1", "x2", "x4"});
  if (!count) refuse_unknown();
  Instruction& instruction = d.instruction;
  instruction.space = Space::shared;
  instruction.count = 1 << *count;
  const Operand& results = d.next_operand();
  if (results.members.size() != instruction.count) refuse("the vector has the wrong length");
  d.address(d.next_operand());
  for (const Operand& result : results.members) d.destination(result, u32_type);
  instruction.run = d.take("trans") ? load_matrices<true> : load_matrices<false>;
}

void decode_multiply(Decoding& d) {
  take_all(d, {"m16n8k16", "row", "col", "f32", "f32"});
  const Type type = d.instruction.source_type = d.take_type();
  if (!type.is_float() || type.width != 16 || d.take_type() != type) refuse_unknown();
  d.destinations(4);
  for (const std::size_t count : {4, 2, 4}) d.sources(count);
  d.instruction.run = multiply_matrices;
}

}  // namespace

bool decode_matrix(Decoding& d) {
  if (d.opcode() != "ldmatrix" && d.opcode() != "mma") return false;
  take_all(d, {"sync", "aligned"});
  if (d.opcode() == "mma") {
    decode_multiply(d);
  } else {
    decode_load(d);
  }
  d.instruction.members = d.symbols().constant(all_lanes, false);
  d.instruction.control = Control::collective;
  return true;
}

}  // namespace graft::sim
