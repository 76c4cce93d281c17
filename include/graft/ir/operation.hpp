// The structure of the IR: an op holds regions, a region holds blocks, and a block holds ops.
//
// The members that edit are defined in edit.hpp and `walk` in walk.hpp; <graft/ir.hpp> has them
// all. A handle dangles once its target is erased. An index out of range throws.
#pragma once

#include <functional>
#include <graft/ir/context.hpp>
#include <graft/ir/value.hpp>
#include <optional>
#include <span>

namespace graft {

class Edge;
class Region;
struct InsertionPoint;

/// What a callback of `walk` may return.
enum class WalkResult : std::uint8_t {
  advance,
  skip,  ///< In preorder: do not enter this op.
  interrupt
};

/// An op of any kind. `as<T>()` gives the typed view.
class Operation : public detail::Handle<detail::OpData> {
 public:
  using Handle::Handle;

  std::string_view name() const { return data_->info->name; }
  bool is_registered() const { return data_->info->descriptor != nullptr; }

  /// Whether the op is a T. It is false for a null op.
  template <DeclaredOp T>
  [[gnu::always_inline]] bool is() const {
    return data_ != nullptr && data_->info->id == detail::id_of<T>;
  }
  /// Returns the typed view, or null if the op is not a T.
  template <DeclaredOp T>
  Op<T> as() const;
  /// Returns the typed view. Throws if the op is not a T.
  template <DeclaredOp T>
  Op<T> cast() const;

  /// Whether it has any of these traits.
  [[gnu::always_inline]] bool has(Traits traits) const {
    return has_any(data_->info->traits, traits);
  }
  /// Returns the op's implementation of the interface I, or null.
  template <DeclaredInterface I>
  const I* interface() const {
    for (const detail::InterfaceEntry& entry : data_->info->interfaces) {
      if (entry.id == detail::id_of<I>) return static_cast<const I*>(entry.table);
    }
    return nullptr;
  }

  std::size_t num_operands() const { return data_->num_operands; }
  [[gnu::always_inline]] Value operand(std::size_t index) const { return use(index).value(); }
  [[gnu::always_inline]] Use use(std::size_t index) const {
    detail::require_index("operand", index, num_operands());
    return Use(&*data_->operands + index);
  }
  [[gnu::always_inline]] ValueRange operands() const {
    return {detail::ValueSource::operands, &*data_->operands, data_->num_operands};
  }

  std::size_t num_results() const { return data_->num_results(); }
  [[gnu::always_inline]] Value result(std::size_t index = 0) const {
    detail::require_index("result", index, num_results());
    return Value(data_->result(index));
  }
  [[gnu::always_inline]] ValueRange results() const {
    return {detail::ValueSource::results, data_, data_->num_results()};
  }
  /// Whether any of its results is used.
  [[gnu::always_inline]] bool is_used() const {
    for (std::size_t i = 0; i < num_results(); ++i) {
      if (result(i).is_used()) return true;
    }
    return false;
  }

  std::size_t num_regions() const {
    return data_->has(detail::OpData::has_regions) ? data_->side().num_regions : 0;
  }
  Region region(std::size_t index = 0) const;
  auto regions() const;

  std::size_t num_successors() const {
    return data_->has(detail::OpData::has_side) ? data_->side().num_successors : 0;
  }
  Block successor(std::size_t index) const;
  Edge edge(std::size_t index) const;
  /// Returns the values that a `branch_like` op passes to that successor. Successor operands come
  /// last among the op's operands.
  ValueRange successor_operands(std::size_t index) const;
  /// Returns the operands that are not passed to a successor.
  ValueRange own_operands() const { return operands().slice(0, data_->num_own_operands()); }

  Location location() const {
    const std::uint32_t offset = data_->has(detail::OpData::has_side)
                                     ? data_->side().location.offset
                                     : data_->location_or_side;
    return Location(offset != 0 ? detail::at_offset<detail::LocationData>(data_, offset) : nullptr);
  }

  /// These four functions return null if there is no such block or op.
  Block block() const;
  Operation parent_op() const;
  Operation next() const { return Operation(data_->next.get()); }
  Operation previous() const { return Operation(data_->previous.get()); }

  /// Returns the nearest enclosing T, or null.
  template <DeclaredOp T>
  Op<T> parent_op() const;
  /// Returns the program that holds the op, in time proportional to the nesting depth.
  Program& program() const;
  /// Whether `other` is this op or inside it.
  bool contains(Operation other) const;
  /// Whether this op precedes `other`, which must be in the same block. Takes constant time on
  /// average.
  bool is_before(Operation other) const;

  /// Returns an extra attribute: one that is not a declared field. It is kept as text, and parsed
  /// on each call. The result is empty if there is none of that name, or it is not a T.
  template <class T>
  std::optional<T> attribute(std::string_view name) const;
  bool has_attribute(std::string_view name) const;

  /// Calls `visit` on the ops inside this one, then on it: `walk(f)` on all, `walk<T>(f)` on each
  /// T. `visit` may return a WalkResult, and may erase the op that it is given.
  template <class T = void, class Visit>
  WalkResult walk(Visit&& visit) const;
  /// Like `walk`, with each op before those inside it. If `visit` erases an op that has regions it
  /// must return `skip`.
  template <class T = void, class Visit>
  WalkResult walk_preorder(Visit&& visit) const;

  /// Reports "'name' op ..." at its location, and returns failure.
  template <class... Parts>
  LogicalResult error(const Parts&... parts) const {
    return context().error(location(), '\'', name(), "' op ", parts...);
  }
  /// Prints it to stderr. Needs <graft/text/printer.hpp>.
  template <class Self = Operation>
  void dump() const {
    print_to_stderr(Self(*this));
  }

  // Edits.

  void set_operand(std::size_t index, Value value) const { use(index).set(value); }
  /// Replaces all operands. Their number may change if the op has exactly one optional or variadic
  /// operand field.
  void set_operands(ValueRange values) const;
  void set_successor(std::size_t index, Block block) const;
  /// Lets `edit` change the block and the operands of each successor of a `branch_like` op. This
  /// takes time proportional to the op's size, so change all its successors in one call.
  void edit_successors(
      FunctionRef<void(std::size_t index, Block& block, std::vector<Value>& operands)> edit) const;
  void set_location(Location location) const;
  template <class T>
  void set_attribute(std::string_view name, const T& value) const;
  void remove_attribute(std::string_view name) const;
  void move_to(InsertionPoint point) const;
  void move_before(Operation other) const;
  void move_after(Operation other) const;
  /// Erases it and all inside it. Its results must be unused.
  void erase() const;
  /// Replaces all uses of each result, then erases it.
  void replace_with(ValueRange values) const;
  void replace_with(Value value) const { replace_with(ValueRange(&value, 1)); }
};

/// A list of ops, with arguments. A loop over its ops may erase or move the current op.
class Block : public detail::Handle<detail::BlockData> {
 public:
  using Handle::Handle;

  auto ops() const { return detail::ListRange<Operation, &Operation::next>(front()); }
  auto reversed_ops() const { return detail::ListRange<Operation, &Operation::previous>(back()); }
  bool empty() const { return !data_->first; }
  /// These three functions return null if there is no such op.
  Operation front() const { return Operation(data_->first.get()); }
  Operation back() const { return Operation(data_->last.get()); }
  Operation terminator() const {
    return !empty() && back().has(graft::terminator) ? back() : Operation();
  }

  std::size_t num_arguments() const { return data_->num_arguments; }
  Value argument(std::size_t index) const {
    detail::require_index("argument", index, num_arguments());
    return arguments().unchecked(index);
  }
  ValueRange arguments() const {
    return {detail::ValueSource::arguments, &*data_->arguments, data_->num_arguments};
  }

  Region region() const;
  Operation parent_op() const { return Operation(data_->region->op.get()); }
  Block next() const { return Block(data_->next.get()); }
  Block previous() const { return Block(data_->previous.get()); }
  bool is_entry() const { return !data_->previous; }
  /// Returns the source block of each incoming edge, so a block may be repeated.
  std::vector<Block> predecessors() const {
    std::vector<Block> blocks;
    for (detail::UseData* use = data_->first_use.get(); use != nullptr; use = use->next.get()) {
      blocks.emplace_back(&*use->owner->block);
    }
    return blocks;
  }
  /// The edges that lead here.
  auto incoming() const;
  /// Returns the incoming edge if there is exactly one, and otherwise null.
  Edge only_incoming() const;

  template <class T = void, class Visit>
  WalkResult walk(Visit&& visit) const;

  // Edits.

  Value add_argument(Type type, Location location = {}) const;
  /// Erases one argument, which must be unused.
  void erase_argument(std::size_t index) const;
  /// Erases, in one sweep, the arguments whose current index satisfies `is_chosen`. They must be
  /// unused.
  void erase_arguments(FunctionRef<bool(std::size_t)> is_chosen) const;
  /// Moves `first` and the ops after it to a new block, which follows this one.
  Block split_before(Operation first) const;
  /// Moves its ops to `point`, with `arguments` in place of its own, and erases it. To merge two
  /// blocks, inline one at the end of the other.
  void inline_at(InsertionPoint point, ValueRange arguments = {}) const;
  /// Moves the block into `region`, before `before`, or at the end if that is null.
  void move_to(Region region, Block before = {}) const;
  /// Erases the block and its ops. Nothing outside it may use it or its values.
  void erase() const;
};

/// A list of blocks, of which the first is the entry. It lives as long as its op.
class Region : public detail::Handle<detail::RegionData> {
 public:
  using Handle::Handle;

  auto blocks() const { return detail::ListRange<Block, &Block::next>(front()); }
  bool empty() const { return !data_->first; }
  bool has_one_block() const { return !empty() && data_->first.offset == data_->last.offset; }
  /// The entry block. Like `back` it is null if the region is empty.
  Block front() const { return Block(data_->first.get()); }
  Block back() const { return Block(data_->last.get()); }
  Operation parent_op() const { return Operation(data_->op.get()); }

  template <class T = void, class Visit>
  WalkResult walk(Visit&& visit) const;

  // Edits.

  Block add_block(const Array<Type>& argument_types = {}) const;
  /// Moves all of `other`'s blocks to the end of this region.
  void take_blocks(Region other) const;
  /// Erases all its blocks.
  void clear() const;
};

/// A control-flow edge: one successor of one terminator.
class Edge : public detail::Handle<detail::UseData> {
 public:
  using Handle::Handle;

  Operation branch() const { return Operation(&*data_->owner); }
  /// The index of the edge among the branch's successors.
  std::size_t index() const { return data_ - data_->owner->side().successors(); }
  Block source() const { return branch().block(); }
  Block target() const { return Block(static_cast<detail::BlockData*>(&*data_->value)); }
  ValueRange operands() const { return branch().successor_operands(index()); }
  /// Another edge to the same block, or null.
  Edge next() const { return Edge(data_->next.get()); }
};

inline auto Block::incoming() const {
  return detail::ListRange<Edge, &Edge::next>(Edge(data_->first_use.get()));
}
inline Edge Block::only_incoming() const {
  const Edge first(data_->first_use.get());
  return first && !first.next() ? first : Edge();
}

/// A place between two ops.
struct InsertionPoint {
  Block block;
  Operation next;  ///< Null at the block's end.

  static InsertionPoint before(Operation op) { return {op.block(), op}; }
  static InsertionPoint after(Operation op) { return {op.block(), op.next()}; }
  /// Returns the point after the defining op, or the start of the block for an argument.
  static InsertionPoint after(Value value) {
    return value.is_argument() ? at_start(value.block()) : after(value.defining_op());
  }
  static InsertionPoint at_start(Block block) { return {block, block.front()}; }
  static InsertionPoint at_end(Block block) { return {block, {}}; }
};

inline Operation Use::user() const { return Operation(&*data_->owner); }

[[gnu::always_inline]] inline Operation Value::defining_op() const {
  const std::uint32_t tag = data_->tag();
  if (tag < detail::ValueData::far_result) [[likely]] {
    return Operation(reinterpret_cast<detail::OpData*>(data_ + tag + 1));
  }
  return is_argument() ? Operation() : Operation(&*static_cast<detail::FarResultData*>(data_)->op);
}
inline Block Value::block() const {
  return is_argument() ? Block(&*static_cast<detail::ArgumentData*>(data_)->block)
                       : defining_op().block();
}
inline Location Value::location() const {
  return is_argument() ? Location(static_cast<detail::ArgumentData*>(data_)->location.get())
                       : defining_op().location();
}

inline Region Operation::region(std::size_t index) const {
  detail::require_index("region", index, num_regions());
  return Region(data_->side().regions() + index);
}
inline auto Operation::regions() const {
  struct Regions {
    Operation op;
    Region operator[](std::size_t index) const { return op.region(index); }
    Region unchecked(std::size_t index) const {
      return Region(op.impl()->side().regions() + index);
    }
    auto begin() const { return detail::IndexIterator<Regions, Region>(*this, 0); }
    auto end() const { return detail::IndexIterator<Regions, Region>(*this, op.num_regions()); }
  };
  return Regions{*this};
}
inline Block Operation::successor(std::size_t index) const {
  detail::require_index("successor", index, num_successors());
  return Block(static_cast<detail::BlockData*>(&*data_->side().successors()[index].value));
}
inline Edge Operation::edge(std::size_t index) const {
  detail::require_index("successor", index, num_successors());
  return Edge(data_->side().successors() + index);
}
inline ValueRange Operation::successor_operands(std::size_t index) const {
  detail::require_index("successor", index, num_successors());
  const std::uint32_t before = data_->side().carried_before(index);
  return operands().slice(data_->num_own_operands() + before,
                          data_->side().carried_ends()[index] - before);
}
inline Block Operation::block() const { return Block(data_->block.get()); }
inline Operation Operation::parent_op() const {
  return data_->block ? block().parent_op() : Operation();
}
inline Program& Operation::program() const {
  Operation root = *this;
  while (const Operation parent = root.parent_op()) root = parent;
  return *root.data_->side().program;
}
inline Region Block::region() const { return Region(&*data_->region); }

namespace detail {

/// The gap between the order numbers of neighbouring ops, which leaves room for later insertions.
/// It is small enough to number as many ops as a window holds.
inline constexpr std::uint32_t order_stride = 32;

[[gnu::noinline]] inline void renumber(BlockData* block) {
  std::uint32_t order = 0;
  for (OpData* op = block->first.get(); op != nullptr; op = op->next.get()) {
    op->order = order += order_stride;
  }
  block->order_valid = 1;
}

/// Estimates in constant time how many ops the entry block of `op` has, or once had, for reserving
/// memory.
inline std::size_t size_hint(Operation op) {
  if (op.num_regions() == 0 || op.region().empty() || op.region().front().empty()) return 0;
  return op.region().front().back().impl()->order / order_stride;
}

/// Returns an operand without a bounds check, for an index that the op's declaration guarantees.
[[gnu::always_inline]] inline Value operand_at(Operation op, std::size_t index) {
  return Value(&*(&*op.impl()->operands)[index].value);
}

/// Implements `is_before` for a block whose order numbers are stale. It searches nearby ops before
/// it renumbers, so that alternating insertions and queries do not each scan the block.
[[gnu::noinline]] inline bool is_before_after_edits(Operation op, Operation other) {
  constexpr int reach = 64;
  Operation earlier = op, later = op;
  for (int i = 0; i < reach; ++i) {
    if (earlier == other) return false;
    if (later == other) return true;
    if (earlier) earlier = earlier.previous();
    if (later) later = later.next();
  }
  renumber(&*op.impl()->block);
  return op.impl()->order < other.impl()->order;
}

}  // namespace detail

inline bool Operation::is_before(Operation other) const {
  detail::require(data_->block.offset == other.data_->block.offset,
                  "is_before: the ops are in different blocks");
  if (!data_->block->order_valid) [[unlikely]]
    return detail::is_before_after_edits(*this, other);
  return data_->order < other.data_->order;
}

namespace detail {

/// A handle that can be the key of a `SideTable` or of a standard hashed container.
template <class T>
concept IrHandle = requires(const T& handle) { offset_of(handle.impl()); };

}  // namespace detail

}  // namespace graft

/// Iterating over a hashed container of handles gives an order that is not reproducible.
template <graft::detail::IrHandle T>
struct std::hash<T> {
  std::size_t operator()(const T& handle) const noexcept {
    return graft::detail::offset_of(handle.impl()) / 8;
  }
};
