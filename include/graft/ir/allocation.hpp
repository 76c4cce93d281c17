// Allocates, links and frees the storage of ops and blocks. Nothing here notifies the listeners.
#pragma once

#include <cstring>
#include <graft/ir/walk.hpp>
#include <graft/support/buffer.hpp>

namespace graft::detail {

[[gnu::always_inline]] inline std::size_t op_bytes(std::size_t results, std::size_t attribute_bytes,
                                                   std::size_t operands) {
  return OpData::result_bytes(results) + sizeof(OpData) + attribute_bytes +
         operands * sizeof(UseData);
}

inline std::size_t side_bytes(std::size_t regions, std::size_t successors) {
  return sizeof(OpSide) + regions * sizeof(RegionData) + successors * sizeof(UseData) +
         round_up(successors * sizeof(std::uint32_t), 8);
}

/// Allocates an op. The caller then initialises each result and operand, and links the op into a
/// block.
[[gnu::always_inline]] inline OpData* allocate_op(Lane& lane, const OpInfo* info,
                                                  std::size_t attribute_bytes, std::size_t results,
                                                  std::size_t operands, Location location) {
  std::byte* memory = lane.allocator.allocate(op_bytes(results, attribute_bytes, operands));
  auto* op = reinterpret_cast<OpData*>(memory + OpData::result_bytes(results));
  op->info.set(info);
  op->operands.offset = offset_of(op->attributes() + attribute_bytes);
  op->num_operands = static_cast<std::uint32_t>(operands);
  op->results_and_flags = static_cast<std::uint32_t>(results) * OpData::result_unit;
  op->location_or_side = offset_of(location.impl());
  op->slot = 0;
  if (attribute_bytes != 0) std::memset(op->attributes(), 0, attribute_bytes);
  return op;
}

[[gnu::always_inline]] inline void init_result(OpData* op, std::size_t index, Type type) {
  const auto position = static_cast<std::uint32_t>(index);
  if (position < ValueData::far_result) [[likely]] {
    *op->result(index) = {offset_of(type.impl()) | position, {}};
  } else {
    *static_cast<FarResultData*>(op->result(index)) = {
        {offset_of(type.impl()) | ValueData::far_result, {}}, {offset_of(op)}, position};
  }
}

[[gnu::always_inline]] inline void init_use(UseData* use, OpData* owner, ValueData* value) {
  use->owner.set(owner);
  use->link(value);
}

/// Attaches an `OpSide` to the op. Its regions start empty. The caller initialises the successors.
[[gnu::noinline]] inline OpSide& add_side(Lane& lane, OpData* op, std::size_t regions = 0,
                                          std::size_t successors = 0) {
  auto* side = new (lane.allocator.allocate(side_bytes(regions, successors))) OpSide{};
  side->location.offset = op->location_or_side;
  side->inline_operands = op->num_operands;
  side->num_regions = static_cast<std::uint32_t>(regions);
  side->num_successors = static_cast<std::uint32_t>(successors);
  for (std::size_t i = 0; i < regions; ++i) side->regions()[i] = {{}, {}, {offset_of(op)}, 0};
  for (std::size_t i = 0; i < successors; ++i) side->carried_ends()[i] = 0;
  op->location_or_side = offset_of(side);
  op->results_and_flags |= OpData::has_side | (regions > 0 ? OpData::has_regions : 0U);
  return *side;
}

/// Returns the op's `OpSide`, which is created if it has none.
inline OpSide& side_of(OpData* op) {
  return op->has(OpData::has_side) ? op->side() : add_side(lane_of(op), op);
}

/// Inserts `op` into `block` before `next`, or at the end if `next` is null. The block's order is
/// marked as stale if no free order number is left there.
[[gnu::always_inline]] inline void link_op(OpData* op, BlockData* block, OpData* next) {
  Link<OpData>& backward = next != nullptr ? next->previous : block->last;
  std::uint32_t order = 0;
  block->held_regions |= op->results_and_flags & OpData::has_regions;
  op->block.set(block);
  op->next.set(next);
  op->previous = backward;
  if (backward) {
    order = backward->order;
    backward->next.set(op);
  } else {
    block->first.set(op);
  }
  backward.set(op);
  op->order = order + (next != nullptr ? 2 : order_stride);
  if (next != nullptr ? op->order >= next->order : op->order < order) block->order_valid = 0;
}

[[gnu::always_inline]] inline void unlink_op(OpData* op) {
  (op->previous ? op->previous->next : op->block->first) = op->next;
  (op->next ? op->next->previous : op->block->last) = op->previous;
}

inline BlockData* allocate_block(Lane& lane) {
  auto* block = new (lane.allocator.allocate(sizeof(BlockData))) BlockData{};
  block->order_valid = 1;
  return block;
}

inline void link_block(BlockData* block, RegionData* region, BlockData* next) {
  Link<BlockData>& backward = next != nullptr ? next->previous : region->last;
  block->region.set(region);
  block->next.set(next);
  block->previous = backward;
  (backward ? backward->next : region->first).set(block);
  backward.set(block);
}

inline void unlink_block(BlockData* block) {
  (block->previous ? block->previous->next : block->region->first) = block->next;
  (block->next ? block->next->previous : block->region->last) = block->previous;
}

[[gnu::noinline]] inline ArgumentData* append_argument(Lane& lane, BlockData* block, Type type,
                                                       Location location) {
  using Slot = Link<ArgumentData>;
  if (block->num_arguments == block->capacity) {
    const std::uint32_t capacity = block->capacity == 0 ? 2 : 2 * block->capacity;
    std::byte* larger = lane.allocator.allocate(capacity * sizeof(Slot));
    if (block->capacity != 0) {
      std::memcpy(larger, &*block->arguments, block->capacity * sizeof(Slot));
      lane.allocator.deallocate(&*block->arguments, block->capacity * sizeof(Slot));
    }
    block->arguments.offset = offset_of(larger);
    block->capacity = capacity;
  }
  auto* argument = new (lane.allocator.allocate(sizeof(ArgumentData)))
      ArgumentData{{offset_of(type.impl()) | ValueData::argument, {}},
                   {offset_of(block)},
                   block->num_arguments,
                   {offset_of(location.impl())},
                   0};
  (&*block->arguments)[block->num_arguments++].set(argument);
  return argument;
}

/// Frees a block and its arguments. Its ops must have been freed already.
inline void free_block(Lane& lane, BlockData* block) {
  for (const Value argument : Block(block).arguments()) {
    lane.allocator.deallocate(argument.impl(), sizeof(ArgumentData));
  }
  if (block->capacity != 0) {
    lane.allocator.deallocate(&*block->arguments, block->capacity * sizeof(Link<ArgumentData>));
  }
  lane.allocator.deallocate(block, sizeof(BlockData));
}

template <class Visit>
void for_each_buffer(const OpInfo& info, std::byte* attributes, Visit visit) {
  for (const FieldInfo& field : info.descriptor->fields) {
    if (field.attribute != nullptr && field.attribute->is_buffer) {
      visit(*reinterpret_cast<Buffer*>(attributes + field.position));
    }
  }
}

[[gnu::noinline]] inline void release_buffers(const OpInfo& info, std::byte* attributes) {
  for_each_buffer(info, attributes, [](Buffer& buffer) { buffer.~Buffer(); });
}

/// Frees the op's `OpSide` and its blocks. Returns the number of operands that the op was allocated
/// with.
[[gnu::noinline]] inline std::size_t free_side(Lane& lane, OpData* op) {
  OpSide& side = op->side();
  const std::size_t inline_operands = side.inline_operands;
  for (const Region region : Operation(op).regions()) {
    for (const Block block : region.blocks()) free_block(lane, block.impl());
  }
  if (side.moved_capacity != 0) {
    lane.allocator.deallocate(&*op->operands, side.moved_capacity * sizeof(UseData));
  }
  lane.allocator.deallocate(&side, side_bytes(side.num_regions, side.num_successors));
  return inline_operands;
}

/// Frees one op. Its uses must have been dropped, and the ops nested in it freed.
[[gnu::always_inline]] inline void free_op(Lane& lane, OpData* op) {
  const OpInfo& info = *op->info;
  if (info.has_buffers) [[unlikely]]
    release_buffers(info, op->attributes());
  const std::size_t operands = op->has(OpData::has_side) ? free_side(lane, op) : op->num_operands;
  const std::size_t results = op->num_results();
  lane.allocator.deallocate(reinterpret_cast<std::byte*>(op) - OpData::result_bytes(results),
                            op_bytes(results, info.attribute_bytes, operands));
}

/// Removes the op's operands and successors from their use lists.
[[gnu::always_inline]] inline void drop_uses(OpData* op) {
  UseData* uses = &*op->operands;
  for (std::size_t i = 0, count = op->num_operands; i < count; ++i) uses[i].unlink();
  for (std::size_t i = 0, count = Operation(op).num_successors(); i < count; ++i) {
    op->side().successors()[i].unlink();
  }
}

[[gnu::noinline]] inline void free_tree(Lane& lane, OpData* root) {
  Operation(root).walk([&](Operation op) { free_op(lane, op.impl()); });
}

}  // namespace graft::detail
