// Lets the passes of scope.hpp run on the SSA IR: a function is any op with regions, and each op
// inside it is a statement. A StmtPass may erase or replace the op that it is given.
//
//   each_stmt([](Operation op) { if (is_dead(op)) op.erase(); }).run<SsaScopes>(function)
#pragma once

#include <graft/ir.hpp>
#include <graft/pass/scope.hpp>

namespace graft {
namespace detail {

/// A range, and its iterator, over the blocks of all an op's regions.
class BlocksOfOp {
 public:
  using value_type = Block;
  using difference_type = std::ptrdiff_t;

  BlocksOfOp() = default;
  explicit BlocksOfOp(Operation op) : op_(op) { enter_region(); }

  BlocksOfOp begin() const { return *this; }
  static std::default_sentinel_t end() { return {}; }
  bool operator==(std::default_sentinel_t) const { return !block_; }
  Block operator*() const { return block_; }
  BlocksOfOp& operator++() {
    block_ = block_.next();
    enter_region();
    return *this;
  }
  void operator++(int) { ++*this; }

 private:
  void enter_region() {
    while (!block_ && next_region_ < op_.num_regions()) block_ = op_.region(next_region_++).front();
  }

  Operation op_;
  Block block_;
  std::size_t next_region_ = 0;
};

}  // namespace detail

/// The ScopeTraits of the SSA IR. It has no expressions.
struct SsaScopes {
  using Func = Operation;
  using Block = graft::Block;
  using Stmt = Operation;

  static detail::BlocksOfOp blocks(Operation op) { return detail::BlocksOfOp(op); }
  static auto statements(Block block) { return block.ops(); }
};

}  // namespace graft
