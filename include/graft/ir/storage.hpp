// The storage that the handles point to. An op is one allocation, and its handle points into the
// middle:
//
//   ... result 1 | result 0 | OpData | attributes | operand 0 | operand 1 ...
//        8 bytes    8 bytes   40 bytes              16 bytes    16 bytes
//
// The parts that few ops have (regions, successors, extra attributes and resized operand lists) are
// kept in a separate `OpSide`.
#pragma once

#include <pthread.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <graft/ir/spec.hpp>
#include <graft/support/arena.hpp>
#include <graft/support/array.hpp>
#include <memory>
#include <string_view>
#include <vector>

namespace graft {
class Context;
class Listener;
class Program;
struct Diagnostic;
}  // namespace graft

namespace graft::detail {

struct BlockData;
struct ExtraNode;
struct OpData;
struct OpDescriptor;
struct RegionData;
struct TypeDescriptor;
struct UseData;

/// The header that precedes interned bytes.
struct alignas(16) Interned {
  std::uint64_t id;  ///< A type's identity; 0 for other data.
  std::uint32_t size;
  Link<const TypeDescriptor*> descriptor;

  const std::byte* bytes() const { return reinterpret_cast<const std::byte*>(this + 1); }
  std::string_view text() const { return {reinterpret_cast<const char*>(this + 1), size}; }
};

struct LocationData {
  Link<Interned> name;
  std::uint32_t line, column;
  Link<Interned> written;  ///< The text inside `loc(...)`, if it was parsed from one.
};

struct InterfaceEntry {
  std::uint64_t id;
  const void* table;
};

/// What a context knows of one kind of op.
struct OpInfo {
  std::uint64_t id;  ///< 0 if unregistered.
  std::uint64_t fingerprint;
  Traits traits;
  std::uint32_t attribute_bytes;
  bool has_buffers, folds;
  const OpDescriptor* descriptor;  ///< Null if unregistered.
  std::string_view name;
  std::vector<InterfaceEntry> interfaces;
};

/// A value. Its type is aligned to 16 bytes, so a tag shares the word that holds the type's offset.
struct ValueData {
  /// Tags below `far_result` are the index of a result, which gives the distance to its op.
  static constexpr std::uint32_t far_result = 14, argument = 15, tag_mask = 15;

  std::uint32_t type_and_tag;
  Link<UseData> first_use;

  [[gnu::always_inline]] std::uint32_t tag() const { return type_and_tag & tag_mask; }
  [[gnu::always_inline]] std::uint32_t type_offset() const { return type_and_tag & ~tag_mask; }
};
/// A result whose index is too large for the tag, so that it stores its op and its index.
struct FarResultData : ValueData {
  Link<OpData> op;
  std::uint32_t index;
};
struct ArgumentData : ValueData {
  Link<BlockData> block;
  std::uint32_t index;
  Link<LocationData> location;
  std::uint32_t unused;
};

/// An operand or a successor: a node in the list of uses of a value or a block.
struct UseData {
  Link<ValueData> value;
  Link<UseData> next;
  Link<Link<UseData>> back;  ///< The link that points here.
  Link<OpData> owner;

  [[gnu::always_inline]] void link(ValueData* target) {
    value.set(target);
    next = target->first_use;
    back.set(&target->first_use);
    if (next) next->back.set(&next);
    target->first_use.set(this);
  }
  [[gnu::always_inline]] void unlink() {
    *back = next;
    if (next) next->back = back;
  }
};

/// The rarely needed parts of an op. It takes over `OpData::location_or_side`.
struct OpSide {
  Link<LocationData> location;
  std::uint32_t inline_operands;  ///< The operand count that the op was allocated with.
  /// The capacity of the operands' separate allocation, or 0 while they fit inline.
  std::uint32_t moved_capacity;
  std::uint32_t num_regions, num_successors;
  Link<const ExtraNode> extras;
  Program* program;  ///< Set only in the root module of a program.
  // Regions follow, then successors, then `carried_ends`.

  RegionData* regions() { return reinterpret_cast<RegionData*>(this + 1); }
  UseData* successors();
  /// Returns, for each successor, how many operands it and the earlier successors carry. Those
  /// operands come last among the op's, in the order of the successors.
  std::uint32_t* carried_ends() {
    return reinterpret_cast<std::uint32_t*>(successors() + num_successors);
  }
  /// How many operands the successors before this one carry.
  std::uint32_t carried_before(std::size_t successor) {
    return successor == 0 ? 0 : carried_ends()[successor - 1];
  }
};

struct OpData {
  enum Flag : std::uint32_t {
    has_side = 1,
    has_regions = 2,
    /// Listeners have been told that it is being erased with an enclosing op or block.
    being_erased = 4,
    result_unit = 8
  };

  Link<OpInfo> info;
  Link<OpData> next, previous;
  Link<BlockData> block;
  Link<UseData> operands;
  std::uint32_t num_operands;
  std::uint32_t results_and_flags;
  std::uint32_t location_or_side;
  std::uint32_t order;  ///< Increases along the block, if the block's `order_valid` is set.
  std::uint32_t slot;   ///< Its place in a driver's worklist.

  [[gnu::always_inline]] bool has(Flag flag) const { return (results_and_flags & flag) != 0; }
  [[gnu::always_inline]] std::uint32_t num_results() const {
    return results_and_flags / result_unit;
  }
  [[gnu::always_inline]] OpSide& side() const { return *at_offset<OpSide>(this, location_or_side); }
  [[gnu::always_inline]] std::byte* attributes() { return reinterpret_cast<std::byte*>(this + 1); }

  /// Returns the number of operands that are not passed to a successor.
  std::uint32_t num_own_operands() const {
    return num_operands - (has(has_side) ? side().carried_before(side().num_successors) : 0);
  }

  [[gnu::always_inline]] static constexpr std::size_t result_bytes(std::size_t count) {
    return 8 * (count <= ValueData::far_result ? count : 2 * count - ValueData::far_result);
  }
  [[gnu::always_inline]] ValueData* result(std::size_t index) {
    return reinterpret_cast<ValueData*>(reinterpret_cast<std::byte*>(this) -
                                        result_bytes(index + 1));
  }
};
static_assert(sizeof(OpData) == 40 && sizeof(UseData) == 16 && sizeof(FarResultData) == 16);

/// A block. The use list in its `ValueData` base holds the edges that lead to it.
struct BlockData : ValueData {
  Link<OpData> first, last;
  Link<BlockData> next, previous;
  Link<RegionData> region;
  Link<Link<ArgumentData>> arguments;
  std::uint32_t num_arguments, capacity;
  std::uint32_t order_valid;
  std::uint32_t held_regions;  ///< Nonzero once an op with regions has been in it.
};

struct RegionData {
  Link<BlockData> first, last;
  Link<OpData> op;
  std::uint32_t unused;
};

inline UseData* OpSide::successors() { return reinterpret_cast<UseData*>(regions() + num_regions); }

/// The per-thread state for editing the IR: its allocator, listeners and edit count.
struct alignas(64) Lane {
  explicit Lane(Window& window) : allocator(window), locations(window) {}

  Listener* listeners = nullptr;
  std::uint64_t edits = 0;
  Allocator allocator;
  Bump<Window::permanent> locations;
  std::vector<Diagnostic>* captured = nullptr;  ///< Where diagnostics go, if not to the handler.
  OpData* pass_anchor = nullptr;                ///< The op that the current pass runs on.
  bool slots_taken = false;                     ///< Whether a driver is using `OpData::slot`.
  std::shared_ptr<const void> last_dominators;  ///< See DominatorTree.
};

/// Lies at the start of a context's window, so that any pointer into the IR can find it.
struct WindowHeader {
  static constexpr std::size_t cache_size = 2048;

  WindowHeader(Context& owner, Window& window) : context(&owner), main_lane(window) {}

  Context* context;
  bool parallel = false;  ///< While set, each thread finds its lane by `lane_key`.
  pthread_key_t lane_key{};
  std::atomic<bool> has_buffers = false;
  Lane main_lane;
  std::array<std::atomic<const Interned*>, 65> integer_types{};   ///< By width.
  std::array<std::atomic<std::uint32_t>, cache_size> op_cache{};  ///< OpInfos, by identity.
};

[[gnu::always_inline]] inline WindowHeader& header_of(const void* inside) {
  return *at_offset<WindowHeader>(inside, 0);
}

[[gnu::always_inline]] inline Lane& lane_of(const void* inside) {
  WindowHeader& header = header_of(inside);
  if (header.parallel) [[unlikely]]
    return *static_cast<Lane*>(pthread_getspecific(header.lane_key));
  return header.main_lane;
}

/// The base of the public handles: a pointer that may be null, and compares by identity.
template <class Data>
class Handle {
 public:
  Handle() = default;
  [[gnu::always_inline]] explicit Handle(Data* data) : data_(data) {}

  [[gnu::always_inline]] explicit operator bool() const { return data_ != nullptr; }
  [[gnu::always_inline]] friend bool operator==(Handle a, Handle b) { return a.data_ == b.data_; }
  Context& context() const { return *header_of(data_).context; }

  /// For Graft's own headers, and for hashing.
  [[gnu::always_inline]] Data* impl() const { return data_; }

 protected:
  Data* data_ = nullptr;
};

}  // namespace graft::detail
