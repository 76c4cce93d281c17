// Copies ops, blocks and regions. To copy a single op, call `Builder::clone`.
#pragma once

#include <graft/ir/edit.hpp>
#include <graft/ir/side_table.hpp>

namespace graft {

/// Maps each original value and block to its copy. Anything that is not mapped maps to itself.
class ValueMap {
 public:
  void map(Value from, Value to) { table_[from] = detail::offset_of(to.impl()); }
  void map(ValueRange from, ValueRange to) {
    detail::require(from.size() == to.size(), "map: the two ranges differ in length");
    for (std::size_t i = 0; i < from.size(); ++i) map(from[i], to[i]);
  }
  void map(Block from, Block to) { map(Value(from.impl()), Value(to.impl())); }

  bool contains(Value value) const { return table_.contains(value); }
  [[gnu::always_inline]] Value lookup(Value value) const {
    const std::uint32_t* found = table_.find(value);
    return found != nullptr ? Value(detail::at_offset<detail::ValueData>(value.impl(), *found))
                            : value;
  }
  Block lookup(Block block) const {
    return Block(static_cast<detail::BlockData*>(lookup(Value(block.impl())).impl()));
  }
  /// Makes room for `count` more values.
  void reserve(std::size_t count) { table_.reserve(table_.size() + count); }

 private:
  SideTable<Value, std::uint32_t> table_;
};

namespace detail {

/// Copies ops in preorder. An operand whose definition is copied later is remapped at the end.
class Cloner {
 public:
  Cloner(Lane& lane, ValueMap& map) : lane_(lane), map_(map) {}

  [[gnu::noinline]] OpData* clone(Operation root, InsertionPoint point) {
    OpData* const copy = copy_op(root);
    link_op(copy, point.block.impl(), point.next.impl());
    if (root.num_regions() > 0) {
      unmapped_.clear();
      copy_inside(root, copy);
      remap_forward_uses();
    }
    announce(Operation(copy));
    return copy;
  }

  [[gnu::noinline]] void clone(std::span<const Block> blocks, Region region, Block before) {
    for (const Block block : blocks) copy_block(block, region.impl(), before.impl());
    for (const Block block : blocks) {
      BlockData* const to = map_.lookup(block).impl();
      for (const Operation op : block.ops()) {
        OpData* const copy = copy_op(op);
        link_op(copy, to, nullptr);
        if (op.num_regions() > 0) copy_inside(op, copy);
      }
    }
    remap_forward_uses();
    modified(region.parent_op());
    for (const Block block : lane_.listeners != nullptr ? blocks : std::span<const Block>()) {
      for (const Operation op : map_.lookup(block).ops()) announce(op);
    }
  }

 private:
  // Notifies the listeners of the copy and of each op nested in it.
  void announce(Operation copy) {
    if (copy.num_regions() == 0 || lane_.listeners == nullptr) return inserted(lane_, copy.impl());
    copy.walk([&](Operation op) { inserted(lane_, op.impl()); });
  }

  [[gnu::noinline]] void copy_inside(Operation root, OpData* copy) {
    map_.reserve(size_hint(root));
    copy_blocks(root, copy);
    Block from, to;
    root.walk_preorder([&](Operation op) {
      if (op == root) return;
      if (op.block() != from) {
        from = op.block();
        to = map_.lookup(from);
      }
      OpData* const inner = copy_op(op);
      link_op(inner, to.impl(), nullptr);
      if (op.num_regions() > 0) copy_blocks(op, inner);
    });
  }

  void remap_forward_uses() {
    for (UseData* use : unmapped_) {
      ValueData* value = map_.lookup(Value(&*use->value)).impl();
      if (value == &*use->value) continue;
      use->unlink();
      use->link(value);
    }
  }

  [[gnu::always_inline]] OpData* copy_op(Operation op) {
    const OpInfo& info = *op.impl()->info;
    OpData* copy = allocate_op(lane_, &info, info.attribute_bytes, op.num_results(),
                               op.num_operands(), op.location());
    for (std::size_t i = 0; i < info.attribute_bytes; i += 8) {
      std::memcpy(copy->attributes() + i, op.impl()->attributes() + i, 8);
    }
    for (std::size_t i = 0; i < op.num_operands(); ++i) {
      const Value original = operand_at(op, i);
      const Value value = map_.lookup(original);
      UseData* use = &*copy->operands + i;
      init_use(use, copy, value.impl());
      if (value == original) unmapped_.push_back(use);
    }
    for (std::size_t i = 0; i < op.num_results(); ++i) {
      const Value result(op.impl()->result(i));
      init_result(copy, i, result.type());
      map_.map(result, Value(copy->result(i)));
    }
    if (info.has_buffers || op.impl()->has(OpData::has_side)) [[unlikely]]
      copy_rest(op, copy);
    return copy;
  }

  // Retains the op's buffers and copies its `OpSide`. The new regions are left empty.
  [[gnu::noinline]] void copy_rest(Operation op, OpData* copy) {
    if (copy->info->has_buffers) {
      for_each_buffer(*copy->info, copy->attributes(), [](Buffer& buffer) {
        Buffer retained = buffer;
        new (&buffer) Buffer(std::move(retained));
      });
    }
    if (!op.impl()->has(OpData::has_side)) return;
    OpSide& side = add_side(lane_, copy, op.num_regions(), op.num_successors());
    side.extras = op.impl()->side().extras;
    for (std::size_t i = 0; i < op.num_successors(); ++i) {
      init_use(side.successors() + i, copy, map_.lookup(op.successor(i)).impl());
      side.carried_ends()[i] = op.impl()->side().carried_ends()[i];
    }
  }

  [[gnu::noinline]] void copy_blocks(Operation op, OpData* copy) {
    for (std::size_t i = 0; i < op.num_regions(); ++i) {
      for (const Block block : op.region(i).blocks())
        copy_block(block, copy->side().regions() + i, nullptr);
    }
  }

  // Copies a block and its arguments, but not its ops.
  void copy_block(Block block, RegionData* region, BlockData* before) {
    BlockData* fresh = allocate_block(lane_);
    link_block(fresh, region, before);
    map_.map(block, Block(fresh));
    for (const Value argument : block.arguments()) {
      map_.map(argument,
               Value(append_argument(lane_, fresh, argument.type(), argument.location())));
    }
  }

  Lane& lane_;
  ValueMap& map_;
  std::vector<UseData*> unmapped_;
};

}  // namespace detail

/// Copies `blocks` into `region`, before `before`, or at the end if that is null. Branches and uses
/// among the blocks are redirected to the copies, and `map` records the copy of each block and
/// value.
inline void clone_blocks(std::span<const Block> blocks, Region region, ValueMap& map,
                         Block before = {}) {
  detail::require(!before || before.region() == region, "clone: `before` is in another region");
  for (const Block block : blocks) {
    detail::require(detail::in_one_context(block.impl(), region.impl()),
                    "clone: a block is null, or of another context");
    if (block.impl()->held_regions == 0 || block.region() == region) continue;
    for (const Operation op : block.ops())
      detail::require(!op.contains(region.parent_op()),
                      "clone: a block cannot be copied into itself");
  }
  detail::Cloner(detail::lane_of(region.impl()), map).clone(blocks, region, before);
}

/// Calls `clone_blocks` on all the blocks of `from`.
inline void clone_region(Region from, Region to, ValueMap& map, Block before = {}) {
  clone_blocks(from.blocks().to_vector(), to, map, before);
}

}  // namespace graft
