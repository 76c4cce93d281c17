// The primitive edits of the IR. Each one notifies the listeners and increments `Lane::edits`, from
// which a driver or a pass manager knows that something changed.
#pragma once

#include <algorithm>
#include <graft/ir/allocation.hpp>
#include <graft/ir/builtin_types.hpp>
#include <graft/ir/extras.hpp>
#include <graft/ir/listener.hpp>
#include <vector>

namespace graft {
namespace detail {

inline void modified(Operation op) {
  Lane& lane = lane_of(op.impl());
  ++lane.edits;
  notify<&Listener::op_modified>(lane, op);
}

[[gnu::always_inline]] inline void inserted(Lane& lane, OpData* op) {
  ++lane.edits;
  notify<&Listener::op_inserted>(lane, Operation(op));
}

[[gnu::always_inline]] inline void require_usable(const void* user, Value value) {
  require(window_of(user) == window_of(value.impl()), "a value is null, or of another context");
}

/// Moves all uses of `from` to the front of the use list of `to`, keeping their order.
[[gnu::always_inline]] inline void move_uses(ValueData* from, ValueData* to) {
  if (!from->first_use) return;
  UseData* last = &*from->first_use;
  for (last->value.set(to); last->next; last->value.set(to)) last = &*last->next;
  last->next = to->first_use;
  if (last->next) last->next->back.set(&last->next);
  to->first_use = std::exchange(from->first_use, {});
  to->first_use->back.set(&to->first_use);
}

/// Replaces `count` operands, starting at `first`, with `values`. If that changes the number of
/// operands, the caller must call `modified`.
[[gnu::noinline]] inline void splice_operands(Operation op, std::size_t first, std::size_t count,
                                              const std::vector<Value>& values) {
  for (const Value value : values) require_usable(op.impl(), value);
  if (values.size() == count) {
    for (std::size_t i = 0; i < count; ++i) op.set_operand(first + i, values[i]);
    return;
  }
  // Positions shift, so this is not reported as one operand replacing another. Only the operands
  // from `first` on are relinked, unless the storage has to grow.
  OpData* data = op.impl();
  OpSide& side = side_of(data);
  const std::size_t total = data->num_operands - count + values.size();
  const bool grows = total > std::max(side.inline_operands, side.moved_capacity);
  const std::size_t kept = grows ? 0 : first;
  std::vector<Value> rest = op.operands().slice(kept, data->num_operands - kept).to_vector();
  const auto gap = rest.begin() + static_cast<std::ptrdiff_t>(first - kept);
  rest.insert(rest.erase(gap, gap + static_cast<std::ptrdiff_t>(count)), values.begin(),
              values.end());
  for (std::size_t i = kept; i < data->num_operands; ++i) op.use(i).impl()->unlink();
  if (grows) {
    Allocator& allocator = lane_of(data).allocator;
    if (side.moved_capacity != 0) {
      allocator.deallocate(&*data->operands, side.moved_capacity * sizeof(UseData));
    }
    side.moved_capacity = static_cast<std::uint32_t>(std::bit_ceil(total));
    data->operands.offset = offset_of(allocator.allocate(side.moved_capacity * sizeof(UseData)));
  }
  data->num_operands = static_cast<std::uint32_t>(total);
  for (std::size_t i = kept; i < total; ++i)
    init_use(op.use(i).impl(), data, rest[i - kept].impl());
}

/// Sets an extra attribute, or removes it if `text` is empty.
[[gnu::noinline]] inline void set_extra(Operation op, std::string_view name,
                                        std::string_view text) {
  if (const OpDescriptor* descriptor = op.impl()->info->descriptor) {
    for (const FieldInfo& field : descriptor->fields) {
      require(field.attribute == nullptr || field.name != name,
              "set_attribute: the op declares that attribute; use Op<T>::set");
    }
  }
  ExtraSets sets(op.context());
  ExtraSets::Set set = extras_of(op);
  const ExtraNode* plain = ExtraSets::find(set, name, false);
  set = sets.without(set, plain);
  const ExtraNode* property = ExtraSets::find(set, name, true);
  set = sets.without(set, property);
  if (!text.empty()) set = sets.with(set, {name, text, property != nullptr && plain == nullptr});
  side_of(op.impl()).extras.set(set);
  modified(op);
}

inline bool in_one_context(const void* a, const void* b) { return window_of(a) == window_of(b); }

inline void require_point(const void* moved, InsertionPoint point) {
  require(in_one_context(moved, point.block.impl()),
          "the insertion point is null, or of another context");
  require(!point.next || point.next.block() == point.block,
          "the insertion point's op is not in its block");
}

inline void announce_erasure(Lane& lane, Operation root) {
  if (lane.listeners == nullptr) return;
  root.walk([&](Operation op) {
    op.impl()->results_and_flags |= OpData::being_erased;
    notify<&Listener::op_erased>(lane, op);
  });
}

inline void drop_all_uses(Operation root) {
  root.walk([](Operation op) { drop_uses(op.impl()); });
}

/// Erases the blocks from `first` up to, but not including, `end`. They may use each other.
[[gnu::noinline]] inline void erase_blocks(Block first, Block end) {
  Lane& lane = lane_of(first.impl());
  const Operation parent = first.parent_op();
  for (Block block = first; block != end; block = block.next()) {
    for (const Operation op : block.reversed_ops()) announce_erasure(lane, op);
  }
  for (Block block = first; block != end; block = block.next()) {
    for (const Operation op : block.ops()) drop_all_uses(op);
  }
  while (first != end) {
    const Block block = std::exchange(first, first.next());
    for (const Operation op : block.ops()) free_tree(lane, op.impl());
    unlink_block(block.impl());
    free_block(lane, block.impl());
  }
  modified(parent);
}

[[gnu::noinline]] inline void erase_tree(Lane& lane, Operation root) {
  require(root.impl() != lane.pass_anchor, "a pass cannot erase the op that it runs on");
  announce_erasure(lane, root);
  drop_all_uses(root);
  unlink_op(root.impl());
  free_tree(lane, root.impl());
}

}  // namespace detail

inline void Use::set(Value value) const {
  const Value old = this->value();
  if (value == old) return;
  detail::require_usable(data_, value);
  detail::notify<&Listener::value_replaced>(detail::lane_of(data_),
                                            Replacement{old, value, old.has_one_use(), user()});
  data_->unlink();
  data_->link(value.impl());
  detail::modified(user());
}

inline void Value::replace_all_uses_with(Value other) const {
  if (other == *this) return;
  detail::require_usable(data_, other);
  detail::Lane& lane = detail::lane_of(data_);
  detail::notify<&Listener::value_replaced>(lane, Replacement{*this, other, true, {}});
  lane.edits += is_used() ? 1 : 0;
  detail::move_uses(data_, other.data_);
}

[[gnu::noinline]] inline void Value::replace_uses_if(Value other,
                                                     FunctionRef<bool(Use)> predicate) const {
  if (other == *this) return;
  detail::require_usable(data_, other);
  std::vector<Use> chosen;
  bool all = true;
  for (const Use use : uses()) {
    if (predicate(use)) {
      chosen.push_back(use);
    } else {
      all = false;
    }
  }
  if (chosen.empty()) return;
  if (all) return replace_all_uses_with(other);
  detail::notify<&Listener::value_replaced>(detail::lane_of(data_),
                                            Replacement{*this, other, false, {}});
  for (const Use use : chosen) {
    use.impl()->unlink();
    use.impl()->link(other.data_);
  }
  for (const Use use : chosen) detail::modified(use.user());
}

inline void Value::set_type(Type type) const {
  if (type == this->type()) return;
  detail::require(detail::in_one_context(data_, type.impl()),
                  "set_type: the type is null, or of another context");
  data_->type_and_tag = detail::offset_of(type.impl()) | data_->tag();
  detail::modified(is_argument() ? block().parent_op() : defining_op());
}

[[gnu::noinline]] inline void Operation::set_operands(ValueRange values) const {
  const detail::OpDescriptor* descriptor = data_->info->descriptor;
  const bool resizes = values.size() != num_operands();
  detail::require(!resizes || descriptor == nullptr ||
                      (descriptor->layout.operands.flexible == 1 && !has(branch_like) &&
                       values.size() + 1 >= descriptor->layout.operands.fields),
                  "set_operands: the op cannot have that many operands; use Op<T>::set");
  detail::splice_operands(*this, 0, num_operands(), values.to_vector());
  if (resizes) detail::modified(*this);
}

inline void Operation::set_successor(std::size_t index, Block block) const {
  detail::require_index("successor", index, num_successors());
  detail::require(detail::in_one_context(data_, block.impl()),
                  "set_successor: the block is null, or of another context");
  detail::UseData& use = data_->side().successors()[index];
  use.unlink();
  use.link(block.impl());
  detail::modified(*this);
}

[[gnu::noinline]] inline void Operation::edit_successors(
    FunctionRef<void(std::size_t, Block&, std::vector<Value>&)> edit) const {
  detail::require(has(branch_like), "edit_successors: the op is not `branch_like`");
  std::vector<Value> all, one;
  std::vector<std::pair<Block, std::uint32_t>> targets_and_ends;
  for (std::size_t i = 0; i < num_successors(); ++i) {
    Block block = successor(i);
    const ValueRange old = successor_operands(i);
    one.assign(old.begin(), old.end());
    edit(i, block, one);
    all.insert(all.end(), one.begin(), one.end());
    targets_and_ends.emplace_back(block, all.size());
  }
  const std::size_t own = data_->num_own_operands();
  bool moved = false;
  detail::splice_operands(*this, own, num_operands() - own, all);
  for (std::size_t i = 0; i < num_successors(); ++i) {
    const std::uint32_t end = targets_and_ends[i].second;
    moved |= std::exchange(data_->side().carried_ends()[i], end) != end;
  }
  for (std::size_t i = 0; i < num_successors(); ++i) {
    if (targets_and_ends[i].first != successor(i)) set_successor(i, targets_and_ends[i].first);
  }
  if (moved) detail::modified(*this);
}

inline void Operation::set_location(Location location) const {
  detail::require(!location || detail::in_one_context(data_, location.impl()),
                  "set_location: the location is of another context");
  (data_->has(detail::OpData::has_side) ? data_->side().location.offset : data_->location_or_side) =
      detail::offset_of(location.impl());
}

template <class T>
std::optional<T> Operation::attribute(std::string_view name) const {
  for (const bool is_property : {true, false}) {
    const auto* extra = detail::ExtraSets::find(detail::extras_of(*this), name, is_property);
    if (extra == nullptr) continue;
    TextReader reader(context(), extra->text->text());
    FailureOr<T> value = reader.attribute<T>();
    if (value && reader.at_end()) return static_cast<std::optional<T>&&>(value);
  }
  return std::nullopt;
}

inline bool Operation::has_attribute(std::string_view name) const {
  const detail::ExtraSets::Set set = detail::extras_of(*this);
  return detail::ExtraSets::find(set, name, false) != nullptr ||
         detail::ExtraSets::find(set, name, true) != nullptr;
}

template <class T>
void Operation::set_attribute(std::string_view name, const T& value) const {
  TextWriter text(true);
  if constexpr (std::is_convertible_v<const T&, std::string_view>) {
    text.quoted(value);
  } else {
    text.attribute(value);
  }
  detail::set_extra(*this, name, text.view());
}

inline void Operation::remove_attribute(std::string_view name) const {
  if (has_attribute(name)) detail::set_extra(*this, name, {});
}

inline void Operation::move_to(InsertionPoint point) const {
  detail::require_point(data_, point);
  detail::require(static_cast<bool>(data_->block), "a program's module cannot be moved");
  if (point.next == *this || (point.block == block() && point.next == next())) return;
  detail::require(num_regions() == 0 || !contains(point.block.parent_op()),
                  "an op cannot move into itself");
  detail::unlink_op(data_);
  detail::link_op(data_, point.block.impl(), point.next.impl());
  detail::inserted(detail::lane_of(data_), data_);
}
inline void Operation::move_before(Operation other) const {
  move_to(InsertionPoint::before(other));
}
inline void Operation::move_after(Operation other) const { move_to(InsertionPoint::after(other)); }

inline void Operation::erase() const {
  detail::OpData* const op = data_;
  detail::require(!is_used(), "erase: the op's results are still used");
  detail::require(static_cast<bool>(op->block), "erase: a program's module cannot be erased");
  detail::Lane& lane = detail::lane_of(op);
  ++lane.edits;
  if (op->has(detail::OpData::has_regions)) [[unlikely]]
    return detail::erase_tree(lane, *this);
  detail::notify<&Listener::op_erased>(lane, Operation(op));
  detail::drop_uses(op);
  detail::unlink_op(op);
  detail::free_op(lane, op);
}

inline void Operation::replace_with(ValueRange values) const {
  detail::require(values.size() == num_results(), "replace: give one value for each result");
  for (std::size_t i = 0; i < values.size(); ++i)
    Value(data_->result(i)).replace_all_uses_with(values.unchecked(i));
  erase();
}

inline Value Block::add_argument(Type type, Location location) const {
  detail::require(detail::in_one_context(data_, type.impl()),
                  "add_argument: the type is null, or of another context");
  const Value argument(detail::append_argument(detail::lane_of(data_), data_, type, location));
  detail::modified(parent_op());
  return argument;
}

inline void Block::erase_argument(std::size_t index) const {
  detail::require_index("argument", index, num_arguments());
  erase_arguments([index](std::size_t each) { return each == index; });
}

[[gnu::noinline]] inline void Block::erase_arguments(
    FunctionRef<bool(std::size_t)> is_chosen) const {
  for (std::size_t i = 0; i < num_arguments(); ++i) {
    detail::require(!is_chosen(i) || !argument(i).is_used(),
                    "erase_argument: the argument is still used");
  }
  detail::Link<detail::ArgumentData>* slots = &*data_->arguments;
  std::uint32_t kept = 0;
  for (std::size_t i = 0; i < num_arguments(); ++i) {
    if (is_chosen(i)) {
      detail::lane_of(data_).allocator.deallocate(&*slots[i], sizeof(detail::ArgumentData));
    } else {
      slots[kept] = slots[i];
      slots[kept]->index = kept;
      ++kept;
    }
  }
  if (std::exchange(data_->num_arguments, kept) != kept) detail::modified(parent_op());
}

inline Block Block::split_before(Operation first) const {
  detail::require(!first || first.block() == *this, "split_before: the op is in another block");
  const Block tail = region().add_block();
  tail.move_to(region(), next());
  while (first) std::exchange(first, first.next()).move_to(InsertionPoint::at_end(tail));
  return tail;
}

[[gnu::noinline]] inline void Block::inline_at(InsertionPoint point, ValueRange arguments) const {
  detail::require(arguments.size() == num_arguments(), "inline_at: give one value per argument");
  detail::require_point(data_, point);
  detail::require(point.block != *this, "inline_at: a block cannot be inlined into itself");
  for (std::size_t i = 0; i < arguments.size(); ++i)
    argument(i).replace_all_uses_with(arguments[i]);
  for (const Operation op : ops()) op.move_to(point);
  erase();
}

inline void Block::move_to(Region region, Block before) const {
  detail::require(detail::in_one_context(data_, region.impl()),
                  "move_to: the region is null, or of another context");
  detail::require(!before || before.region() == region, "move_to: `before` is in another region");
  if (before == *this) return;
  const Operation old_parent = parent_op();
  if (data_->held_regions != 0 && old_parent != region.parent_op()) {
    for (const Operation op : ops())
      detail::require(!op.contains(region.parent_op()), "a block cannot move into itself");
  }
  detail::unlink_block(data_);
  detail::link_block(data_, region.impl(), before.impl());
  if (old_parent != parent_op()) detail::modified(old_parent);
  detail::modified(parent_op());
}

[[gnu::noinline]] inline void Block::erase() const {
  const auto require_inside = [&](const detail::ValueData* used) {
    for (detail::UseData* use = used->first_use.get(); use != nullptr; use = use->next.get()) {
      Operation user(&*use->owner);
      while (user && user.block() != *this) user = user.parent_op();
      detail::require(static_cast<bool>(user),
                      "erase: the block or one of its values is still used");
    }
  };
  require_inside(data_);
  for (const Value value : arguments()) require_inside(value.impl());
  for (const Operation op : ops()) {
    for (const Value value : op.results()) require_inside(value.impl());
  }
  detail::erase_blocks(*this, next());
}

[[gnu::noinline]] inline Block Region::add_block(const Array<Type>& argument_types) const {
  for (const Type type : argument_types) {
    detail::require(detail::in_one_context(data_, type.impl()),
                    "add_block: a type is null, or of another context");
  }
  detail::Lane& lane = detail::lane_of(data_);
  detail::BlockData* block = detail::allocate_block(lane);
  detail::link_block(block, data_, nullptr);
  for (const Type type : argument_types) detail::append_argument(lane, block, type, {});
  detail::modified(parent_op());
  return Block(block);
}

inline void Region::take_blocks(Region other) const {
  if (other == *this) return;
  for (const Block block : other.blocks()) block.move_to(*this);
}

inline void Region::clear() const {
  if (!empty()) detail::erase_blocks(front(), {});
}

}  // namespace graft
