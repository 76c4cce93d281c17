// Queries about the side effects of ops, and about which ops are dead.
#pragma once

#include <graft/ir/side_table.hpp>
#include <graft/ir/walk.hpp>

namespace graft {

namespace detail {
inline bool has_unknown_effects(Operation op) {
  return !op.has(pure | reads | writes | allocates | effects_of_regions);
}
}  // namespace detail

/// Returns the op's effects, as a subset of `reads`, `writes` and `allocates`. An op has all three
/// if it declares no effect trait, or if it takes the effects of a region that contains a return.
[[gnu::noinline]] inline Traits effects_of(Operation root) {
  Traits effects = Traits::none;
  root.walk_preorder([&](Operation op) {
    const bool unknown = detail::has_unknown_effects(op) || (op != root && op.has(return_like));
    for (const Traits effect : {reads, writes, allocates}) {
      if (unknown || op.has(effect)) effects = effects | effect;
    }
    if (unknown) return WalkResult::interrupt;
    return op.has(effects_of_regions) ? WalkResult::advance : WalkResult::skip;
  });
  return effects;
}

/// Whether the op can be erased: it is unused, writes nothing and is not a terminator.
[[gnu::always_inline]] inline bool is_dead(Operation op) {
  if (op.is_used() || op.has(terminator | writes)) return false;
  if (op.has(effects_of_regions)) [[unlikely]]
    return !has_any(effects_of(op), writes);
  return op.has(pure | reads | allocates);
}

namespace detail {

/// A caching `is_dead`, for a pass that asks about every op, and about some many times. It keeps
/// the time linear for deep nests and for ops with many results. An op that has once contained a
/// write counts as live until `reset`.
class DeadOpFinder {
 public:
  [[gnu::always_inline]] bool is_dead(Operation op) {
    const bool used = op.num_results() == 1 ? op.result().is_used()
                                            : op.num_results() != 0 && has_used_result(op);
    if (used || op.has(terminator | writes)) return false;
    if (op.has(effects_of_regions)) [[unlikely]]
      return !holds_write(op);
    return op.has(pure | reads | allocates);
  }

  void reset() { holds_write_.clear(); }

 private:
  // With many results, the search resumes at the one that was last found to be used.
  [[gnu::noinline]] bool has_used_result(Operation op) {
    constexpr std::size_t few = 16;
    const std::size_t count = op.num_results();
    if (count <= few) return op.is_used();
    std::size_t& last_used = last_used_[op];
    for (std::size_t i = 0; i < count; ++i, ++last_used) {
      if (op.result(last_used % count).is_used()) return true;
    }
    return false;
  }

  [[gnu::noinline]] bool holds_write(Operation root) {
    Operation writer;
    root.walk_preorder([&](Operation op) {
      if (op.has(writes | return_like) || has_unknown_effects(op) || holds_write_.contains(op)) {
        writer = op;
        return WalkResult::interrupt;
      }
      return op.has(effects_of_regions) ? WalkResult::advance : WalkResult::skip;
    });
    for (Operation op = writer; op && op != root;) {
      op = op.parent_op();
      holds_write_[op] = true;
    }
    return static_cast<bool>(writer);
  }

  SideTable<Operation, bool> holds_write_;
  SideTable<Operation, std::size_t> last_used_;
};

}  // namespace detail
}  // namespace graft
