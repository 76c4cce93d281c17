// Structural equivalence of ops, and a hash that is consistent with it.
#pragma once

#include <graft/ir/allocation.hpp>
#include <graft/ir/side_table.hpp>
#include <string>

namespace graft::detail {

[[gnu::always_inline]] inline std::uint32_t extras_key(OpData* op) {
  return op->has(OpData::has_side) ? op->side().extras.offset : 0;
}

/// Returns the bytes of the op's attributes, with each buffer's address zeroed.
[[gnu::noinline]] inline std::string attributes_without_buffers(OpData* op) {
  std::string bytes(reinterpret_cast<const char*>(op->attributes()), op->info->attribute_bytes);
  for_each_buffer(*op->info, reinterpret_cast<std::byte*>(bytes.data()), [](Buffer& buffer) {
    std::memset(static_cast<void*>(&buffer), 0, sizeof buffer);
  });
  return bytes;
}

[[gnu::noinline]] inline std::uint64_t hash_with_buffers(std::uint64_t hash, OpData* op) {
  for_each_buffer(*op->info, op->attributes(), [&](const Buffer& buffer) {
    // Only the start is hashed. A large buffer may be a mapped file, which is best left unread.
    constexpr std::size_t most_bytes = 4096;
    hash = hash_bytes(hash + buffer.size(), buffer.data(), std::min(buffer.size(), most_bytes));
  });
  const std::string bytes = attributes_without_buffers(op);
  return hash_bytes(hash, bytes.data(), bytes.size());
}

[[gnu::noinline]] inline bool equal_with_buffers(OpData* a, OpData* b) {
  bool equal = attributes_without_buffers(a) == attributes_without_buffers(b);
  for_each_buffer(*a->info, a->attributes(), [&](const Buffer& buffer) {
    const auto offset = reinterpret_cast<const std::byte*>(&buffer) - a->attributes();
    equal = equal && buffer == *reinterpret_cast<const Buffer*>(b->attributes() + offset);
  });
  return equal;
}

[[gnu::always_inline]] inline std::uint32_t hash_op(OpData* op) {
  const OpInfo& info = *op->info;
  const UseData* uses = &*op->operands;
  std::uint64_t hash =
      op->info.offset +
      (op->num_results() > 0 ? std::uint64_t{op->result(0)->type_and_tag} << 32 : 0);
  if (op->num_operands == 2) {
    // The operands' order is ignored even if the op is not commutative, which saves a branch.
    const std::uint64_t a = uses[0].value.offset, b = uses[1].value.offset;
    hash = hash_combine(hash, a + b + ((a ^ b) << 32));
  } else {
    for (std::uint32_t i = 0; i < op->num_operands; ++i)
      hash = hash_combine(hash, uses[i].value.offset);
  }
  hash = info.has_buffers ? hash_with_buffers(hash, op)
                          : hash_bytes(hash, op->attributes(), info.attribute_bytes);
  return static_cast<std::uint32_t>(hash_combine(hash, extras_key(op)));
}

/// Whether two ops are equal apart from their operand values, regions and successors.
[[gnu::always_inline]] inline bool is_same_kind(OpData* a, OpData* b) {
  if (a->info.offset != b->info.offset || a->num_operands != b->num_operands ||
      a->num_results() != b->num_results() || extras_key(a) != extras_key(b)) {
    return false;
  }
  for (std::uint32_t i = 0; i < a->num_results(); ++i) {
    if (a->result(i)->type_and_tag != b->result(i)->type_and_tag) return false;
  }
  if (a->info->has_buffers) return equal_with_buffers(a, b);
  return std::memcmp(a->attributes(), b->attributes(), a->info->attribute_bytes) == 0;
}

/// Whether two ops are equal, up to swapping commutative operands. Regions and successors are
/// ignored.
inline bool equivalent(OpData* a, OpData* b) {
  if (!is_same_kind(a, b)) return false;
  const Operation x(a), y(b);
  const bool crossed = x.has(commutative) && x.num_operands() == 2 && x.operand(0) != y.operand(0);
  for (std::uint32_t i = 0; i < a->num_operands; ++i) {
    if (operand_at(x, i) != operand_at(y, crossed ? 1 - i : i)) return false;
  }
  return true;
}

/// Returns an encoding of an op with regions. Two ops have the same encoding only if they are equal
/// up to renaming the values inside. It is empty if the op has effects or buffers, or is too large
/// to be worth comparing.
[[gnu::noinline]] inline std::vector<std::uint64_t> region_signature(Operation root) {
  constexpr std::size_t most_ops = 256;
  std::size_t count = 0;
  const WalkResult survey = root.walk_preorder([&](Operation op) {
    const bool has_effects =
        op.has(reads | writes | allocates | return_like) || !op.has(pure | effects_of_regions);
    return has_effects || op.impl()->info->has_buffers || ++count > most_ops ? WalkResult::interrupt
                                                                             : WalkResult::advance;
  });
  if (survey == WalkResult::interrupt) return {};

  // Values from outside are encoded by their offsets, which are even, so the values and blocks
  // inside get odd numbers.
  SideTable<Value, std::uint64_t> inside;
  const auto number = [&](Value value) { inside[value] = 2 * inside.size() + 1; };
  std::vector<std::uint64_t> signature;
  root.walk_preorder([&](Operation op) {
    OpData* data = op.impl();
    signature.insert(signature.end(), {data->info.offset, extras_key(data), op.num_operands(),
                                       op.num_results(), op.num_successors()});
    for (std::size_t i = 0; i < data->info->attribute_bytes; i += 8)
      std::memcpy(&signature.emplace_back(), data->attributes() + i, 8);
    for (const Value result : op.results()) {
      number(result);
      signature.push_back(result.impl()->type_offset());
    }
    for (const Region region : op.regions()) {
      signature.push_back(region.blocks().size());
      for (const Block block : region.blocks()) {
        number(Value(block.impl()));
        signature.insert(signature.end(), {block.ops().size(), block.num_arguments()});
        for (const Value argument : block.arguments()) {
          number(argument);
          signature.push_back(argument.impl()->type_offset());
        }
      }
    }
  });
  const auto add = [&](Value value) {
    const std::uint64_t* own = inside.find(value);
    signature.push_back(own != nullptr ? *own : offset_of(value.impl()));
  };
  root.walk_preorder([&](Operation op) {
    for (const Value operand : op.operands()) add(operand);
    for (std::size_t i = 0; i < op.num_successors(); ++i) add(Value(op.successor(i).impl()));
  });
  return signature;
}

}  // namespace graft::detail
