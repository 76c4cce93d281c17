// Traversals of nested ops. They follow parent links, so they need no stack and handle any depth.
#pragma once

#include <graft/ir/checks.hpp>
#include <graft/ir/operation.hpp>
#include <type_traits>
#include <vector>

namespace graft {
namespace detail {

/// Returns the first op in `block`, in the blocks after it, or in the later regions of the same op.
[[gnu::noinline]] inline OpData* first_op_from(RegionData* region, BlockData* block) {
  OpSide& side = region->op->side();
  for (;; block = region->first.get()) {
    for (; block != nullptr; block = block->next.get()) {
      if (block->first) return &*block->first;
    }
    if (++region == side.regions() + side.num_regions) return nullptr;
  }
}

[[gnu::always_inline]] inline OpData* first_child(OpData* op) {
  if (!op->has(OpData::has_regions)) [[likely]]
    return nullptr;
  return first_op_from(op->side().regions(), op->side().regions()->first.get());
}

/// Returns the next op with the same parent op, or null.
[[gnu::always_inline]] inline OpData* next_sibling(OpData* op) {
  if (op->next) [[likely]]
    return &*op->next;
  return first_op_from(&*op->block->region, op->block->next.get());
}

[[gnu::always_inline]] inline OpData* first_in_postorder(OpData* op) {
  while (OpData* child = first_child(op)) op = child;
  return op;
}

/// Returns the next op in postorder, or null after `root`.
[[gnu::always_inline]] inline OpData* next_in_postorder(OpData* op, OpData* root) {
  if (op == root) return nullptr;
  OpData* sibling = next_sibling(op);
  return sibling != nullptr ? first_in_postorder(sibling) : &*op->block->region->op;
}

/// Returns the next op in preorder that is not inside `op`, or null at the end of `root`.
[[gnu::always_inline]] inline OpData* next_skipping(OpData* op, OpData* root) {
  for (; op != root; op = &*op->block->region->op) {
    if (OpData* sibling = next_sibling(op)) return sibling;
  }
  return nullptr;
}

template <class T, class Visit>
[[gnu::always_inline]] inline WalkResult call_visitor(OpData* op, Visit& visit) {
  using Argument = std::conditional_t<std::is_void_v<T>, Operation, Op<T>>;
  if constexpr (!std::is_void_v<T>) {
    if (op->info->id != id_of<T>) return WalkResult::advance;
  }
  if constexpr (!check_visitor<T, Visit>()) {
    return WalkResult::advance;
  } else if constexpr (std::is_void_v<std::invoke_result_t<Visit&, Argument>>) {
    visit(Argument(op));
    return WalkResult::advance;
  } else {
    return visit(Argument(op));
  }
}

/// Calls `visit` on the regions of `root` and of the ops inside it, outer ones first. `visit` may
/// erase what is in its region. Blocks that never held an op with regions, where nearly all ops
/// lie, are skipped.
[[gnu::noinline]] inline void for_each_region(Operation root, FunctionRef<void(Region)> visit) {
  std::vector<Operation> pending;
  for (Operation holder = root;; pending.pop_back()) {
    for (const Region region : holder.regions()) {
      visit(region);
      for (const Block block : region.blocks()) {
        if (block.impl()->held_regions == 0) continue;
        for (const Operation op : block.ops()) {
          if (op.num_regions() > 0) pending.push_back(op);
        }
      }
    }
    if (pending.empty()) return;
    holder = pending.back();
  }
}

}  // namespace detail

inline bool Operation::contains(Operation other) const {
  if (data_ == nullptr) return false;
  const Operation parent = parent_op();
  const Operation grandparent = parent ? parent.parent_op() : Operation();
  // The climb from a nested op is never longer than a walk of this op. The two advance in step, so
  // the shorter one bounds the time.
  for (detail::OpData* inside = data_; other && inside != nullptr; other = other.parent_op()) {
    if (other == *this) return true;
    if (other == parent || other == grandparent) return false;
    detail::OpData* child = detail::first_child(inside);
    inside = child != nullptr ? child : detail::next_skipping(inside, data_);
  }
  return false;
}

template <class T, class Visit>
WalkResult Operation::walk(Visit&& visit) const {
  detail::OpData* const root = data_;
  for (detail::OpData *op = detail::first_in_postorder(root), *next; op != nullptr; op = next) {
    next = detail::next_in_postorder(op, root);
    if (detail::call_visitor<T>(op, visit) == WalkResult::interrupt) return WalkResult::interrupt;
  }
  return WalkResult::advance;
}

template <class T, class Visit>
WalkResult Operation::walk_preorder(Visit&& visit) const {
  detail::OpData* const root = data_;
  for (detail::OpData* op = root; op != nullptr;) {
    // The links are read first, in case the visitor erases the op. Climbing to an ancestor's
    // sibling is deferred, or deep nests would take quadratic time.
    const bool has_regions = op->has(detail::OpData::has_regions);
    detail::OpData* sibling = op != root ? detail::next_sibling(op) : nullptr;
    detail::OpData* parent = op != root && sibling == nullptr ? &*op->block->region->op : root;
    const WalkResult result = detail::call_visitor<T>(op, visit);
    if (result == WalkResult::interrupt) return result;
    op = has_regions && result == WalkResult::advance ? detail::first_child(op) : nullptr;
    if (op == nullptr) op = sibling != nullptr ? sibling : detail::next_skipping(parent, root);
  }
  return WalkResult::advance;
}

template <class T, class Visit>
WalkResult Block::walk(Visit&& visit) const {
  for (const Operation op : ops()) {
    if (op.walk<T>(visit) == WalkResult::interrupt) return WalkResult::interrupt;
  }
  return WalkResult::advance;
}

template <class T, class Visit>
WalkResult Region::walk(Visit&& visit) const {
  for (const Block block : blocks()) {
    if (block.walk<T>(visit) == WalkResult::interrupt) return WalkResult::interrupt;
  }
  return WalkResult::advance;
}

}  // namespace graft
