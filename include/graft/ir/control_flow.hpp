// The interfaces through which an op describes its control flow to passes. An op implements one
// automatically if it has the required members.
#pragma once

#include <algorithm>
#include <graft/ir/op.hpp>
#include <vector>

namespace graft {

/// A `branch_like` op that passes may rearrange. It names its dialect's unconditional branch, whose
/// one required field is a `Successor`:
///
///   using Jump = Br;
///
/// and may have:
///
///   std::optional<std::size_t> taken() const      the successor, if constant operands decide it
///   Value implied(std::size_t, Builder&) const    the constant that its first operand is when that
///                                                 successor is taken, or null
struct BranchLike {
  static constexpr InterfaceSpec spec{"graft.branch"};
  Operation (*create_jump)(Builder&, const Successor&);
  /// Returns the successor that is taken if the op's own operands are `own_operands`.
  std::optional<std::size_t> (*taken)(Operation, const ValueRange& own_operands);
  Value (*implied)(Operation, std::size_t successor, Builder&);

  template <class T, class AnyBuilder = Builder>
    requires(has_any(T::spec.traits, branch_like)) && requires { typename T::Jump; }
  static constexpr BranchLike of() {
    return {[](AnyBuilder& builder, const Successor& to) -> Operation {
              return builder.create(typename T::Jump{to});
            },
            []([[maybe_unused]] Operation op,
               [[maybe_unused]] const ValueRange& operands) -> std::optional<std::size_t> {
              if constexpr (requires { &T::taken; })
                return detail::fields_with_operands<T>(op, operands).taken();
              return op.num_successors() == 1 ? std::optional<std::size_t>(0) : std::nullopt;
            },
            []([[maybe_unused]] Operation op, [[maybe_unused]] std::size_t successor,
               [[maybe_unused]] AnyBuilder& builder) -> Value {
              if constexpr (requires { &T::implied; })
                return op.cast<T>()->implied(successor, builder);
              return {};
            }};
  }
};

/// A control-flow edge into, between or out of the regions of an op.
struct RegionEdge {
  Region from, to;  ///< Null for the op itself.
  /// The `passed` values become the `received` ones, which are arguments of `to` or the op's
  /// results. An argument that no edge sets, such as a loop's counter, may have any value.
  ValueRange passed = {}, received = {};
};

/// An op with `std::vector<RegionEdge> region_edges() const`. Its regions run only while it runs,
/// and only along those edges. It may leave out edges that constant operands rule out.
struct RegionBranch {
  static constexpr InterfaceSpec spec{"graft.region_branch"};
  /// Returns the edges that the op would have with these operands.
  std::vector<RegionEdge> (*edges)(Operation, const ValueRange& operands);

  template <class T>
    requires requires { &T::region_edges; }
  static constexpr RegionBranch of() {
    return {[](Operation op, const ValueRange& operands) {
      return detail::fields_with_operands<T>(op, operands).region_edges();
    }};
  }
};

/// A pure op with `bool is_speculatable() const`. It replaces the trait `speculatable` where that
/// holds for some operands only.
struct Speculatable {
  static constexpr InterfaceSpec spec{"graft.speculatable"};
  bool (*holds)(Operation);

  template <class T>
    requires requires { &T::is_speculatable; }
  static constexpr Speculatable of() {
    return {[](Operation op) -> bool { return op.cast<T>()->is_speculatable(); }};
  }
};

/// Whether the op may be executed speculatively: on paths where it did not run before.
inline bool is_speculatable(Operation op) {
  if (!op.has(pure) || op.has(terminator) || op.num_regions() > 0) return false;
  const Speculatable* test = op.interface<Speculatable>();
  return test != nullptr ? test->holds(op) : op.has(speculatable | constant_like);
}

/// Whether the op is an unconditional branch with no other effect.
inline bool is_jump(Operation op) {
  return op && op.has(branch_like) && op.has(pure) && op.num_successors() == 1 &&
         op.num_results() == 0 && op.own_operands().empty();
}

/// Returns the block argument that a branch passes this operand to, or null for any other use.
inline Value receiver_of(Use use) {
  const Operation op = use.user();
  const std::size_t own = op.impl()->num_own_operands();
  if (use.index() < own) return {};
  const std::uint32_t* ends = op.impl()->side().carried_ends();
  const std::size_t place = use.index() - own;
  const std::size_t successor = std::upper_bound(ends, ends + op.num_successors(), place) - ends;
  return op.successor(successor).argument(place - op.impl()->side().carried_before(successor));
}

/// Whether the block is not the entry, and only `branch_like` ops lead to it. A pass may then add
/// and remove its arguments.
inline bool has_only_branches_to(Block block) {
  for (const Edge edge : block.incoming()) {
    if (!edge.branch().has(branch_like)) return false;
  }
  return !block.is_entry();
}

}  // namespace graft
