// Patterns written as C++, for the rewrites that a rule cannot express.
//
//   struct DropReshape : OpRewritePattern<Reshape> {
//     LogicalResult match_and_rewrite(Op<Reshape> op, PatternRewriter& rewriter) const {
//       if (op->input.type() != op->output.type()) return rewriter.decline("the shape changes");
//       return rewriter.replace(op, op->input);
//     }
//   };
//
// A pattern that declines must do so before it edits. It may declare `benefit`, and `name`, which
// defaults to the name of its type.
#pragma once

#include <graft/rewrite/op_rules.hpp>

namespace graft {
namespace detail {

/// The base of all C++ patterns. `Matched` is the type that `match_and_rewrite` takes.
template <class Matched, std::uint64_t root, bool (*accepts)(Operation)>
struct RootedPattern {
  using Root = Matched;
  static constexpr int benefit = 1;

  template <class P>
  static constexpr PatternEntry entry(const P& pattern) {
    constexpr bool fits = requires(Root op, PatternRewriter& rewriter) {
      { pattern.match_and_rewrite(op, rewriter) } -> std::same_as<LogicalResult>;
    };
    static_assert(
        fits, "graft: declare `LogicalResult match_and_rewrite(Op<T>, PatternRewriter&) const`");
    PatternEntry entry{without_namespaces(full_type_name<P>()), pattern.benefit, root, accepts};
    if constexpr (requires { std::string_view(pattern.name); }) entry.name = pattern.name;
    if constexpr (fits) {
      entry.apply = [](const void* self, Operation op, PatternRewriter& rewriter) {
        return static_cast<const P*>(self)->match_and_rewrite(Root(op.impl()), rewriter);
      };
    }
    return entry;
  }
};

template <Traits traits>
bool has_traits(Operation op) {
  return op.has(traits);
}
template <class I>
bool has_interface(Operation op) {
  return op.interface<I>() != nullptr;
}

}  // namespace detail

/// The base of a pattern for the op T, whose `match_and_rewrite` takes an `Op<T>`.
template <DeclaredOp T>
struct OpRewritePattern : detail::RootedPattern<Op<T>, detail::id_of<T>, nullptr> {};

// The `match_and_rewrite` of these three takes an Operation.

/// The base of a pattern that is tried on every op.
struct AnyOpRewritePattern : detail::RootedPattern<Operation, 0, nullptr> {};
/// The base of a pattern for the ops that have any of these traits.
template <Traits traits>
struct TraitRewritePattern : detail::RootedPattern<Operation, 0, detail::has_traits<traits>> {};
/// The base of a pattern for the ops that implement the interface `I`.
template <DeclaredInterface I>
struct InterfaceRewritePattern : detail::RootedPattern<Operation, 0, detail::has_interface<I>> {};

}  // namespace graft
