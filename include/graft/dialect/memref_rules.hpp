// The canonicalization of `memref`: erases an allocation that is never read, with its stores.
//
//   %m = alloc; store %x, %m[%i]; dealloc %m    =>   (nothing)
#pragma once

#include <graft/analysis/aliasing.hpp>
#include <graft/dialect/memref.hpp>
#include <graft/rewrite.hpp>

namespace graft::memref {
namespace detail {

template <class Allocation>
struct DropUnread : OpRewritePattern<Allocation> {
  static constexpr std::string_view name = Allocation::spec.name;

  LogicalResult match_and_rewrite(Op<Allocation> op, PatternRewriter& rewriter) const {
    const std::vector<Operation> ops = ops_of_unread_allocation(op);
    for (const Operation each : ops) each.erase();
    return ops.empty() ? rewriter.decline("it may be read") : success();
  }
};

}  // namespace detail

/// All the simplifications of `memref`, for `Canonicalize`.
inline constexpr auto canonicalization =
    patterns(detail::DropUnread<Alloc>{}, detail::DropUnread<Alloca>{});

}  // namespace graft::memref
