// Walks any IR of functions, blocks, statements and expressions that a traits type describes.
#pragma once

#include <algorithm>
#include <optional>
#include <ranges>
#include <type_traits>
#include <utility>
#include <vector>

namespace graft {

/// Describes an IR to the scope passes. `Func`, `Block` and `Stmt` name its node types, and
///
///   blocks(Func&), statements(Block&), blocks(Stmt&)
///
/// give the children of a node, as a range that stays valid after the call (a reference to a
/// container, a span, ...). Its elements are nodes, pointers to nodes, or handles. An IR with
/// expressions also has `Expr`, `expressions(Stmt&)` and `operands(Expr&)`. One whose expressions
/// are shared has instead `rewrite_expressions(root, visit)`, and calls `visit(Expr&)` itself.
template <class IR>
concept ScopeTraits =
    requires(typename IR::Func& func, typename IR::Block& block, typename IR::Stmt& stmt) {
      { IR::blocks(func) } -> std::ranges::input_range;
      { IR::statements(block) } -> std::ranges::input_range;
      { IR::blocks(stmt) } -> std::ranges::input_range;
    };

namespace detail {

template <class Node, class Element>
Node& node_of(Element& element) {
  if constexpr (std::is_convertible_v<Element&, Node&>) {
    return element;
  } else {
    return *element;
  }
}

/// Calls `visit` on each node of `range` until it returns false. A node may erase itself from a
/// list.
template <class Node, class Range, class Visit>
[[gnu::always_inline]] inline bool all_nodes(Range&& range, Visit&& visit) {
  for (auto it = std::ranges::begin(range), end = it; it != std::ranges::end(range); it = end) {
    decltype(auto) element = *it;
    ++end;
    if (!visit(node_of<Node>(element))) return false;
  }
  return true;
}

/// Lets a walk hold on to a node: by address, or by value where the IR gives out handles.
template <class Node, class Range>
class Held {
  static constexpr bool is_handle = std::is_same_v<std::ranges::range_reference_t<Range>, Node>;

 public:
  explicit Held(Node& node) {
    if constexpr (is_handle) {
      held_ = node;
    } else {
      held_ = &node;
    }
  }
  Node& get() { return node_of<Node>(held_); }

 private:
  std::conditional_t<is_handle, Node, Node*> held_{};
};

/// Walks recurse, which is fastest, down to this depth. Below it they use an explicit stack.
inline constexpr int max_walk_recursion = 128;

template <class IR, class Visit>
[[gnu::noinline]] bool walk_deep_expr(typename IR::Expr& root, Visit& visit) {
  using Expr = typename IR::Expr;
  using Slot = Held<Expr, decltype(IR::operands(root))>;
  std::vector<std::pair<Slot, bool>> stack{{Slot(root), false}};
  while (!stack.empty()) {
    Slot slot = stack.back().first;
    if (std::exchange(stack.back().second, true)) {
      stack.pop_back();
      if (!visit(slot.get())) return false;
      continue;
    }
    const auto first = std::ssize(stack);
    all_nodes<Expr>(IR::operands(slot.get()), [&](Expr& e) {
      stack.emplace_back(Slot(e), false);
      return true;
    });
    std::reverse(stack.begin() + first, stack.end());
  }
  return true;
}

template <class IR, class Visit>
bool walk_inner_expr(typename IR::Expr& expr, Visit& visit, int depth);

/// Visits an expression in post-order. Leaves, about half of all expressions, are handled inline.
template <class IR, class Visit>
[[gnu::always_inline]] inline bool walk_expr(typename IR::Expr& expr, Visit& visit, int depth) {
  auto&& operands = IR::operands(expr);
  return std::ranges::begin(operands) == std::ranges::end(operands)
             ? visit(expr)
             : walk_inner_expr<IR>(expr, visit, depth);
}

template <class IR, class Visit>
bool walk_inner_expr(typename IR::Expr& expr, Visit& visit, int depth) {
  using Expr = typename IR::Expr;
  if (depth == max_walk_recursion) [[unlikely]]
    return walk_deep_expr<IR>(expr, visit);
  return all_nodes<Expr>(IR::operands(expr),
                         [&](Expr& e) { return walk_expr<IR>(e, visit, depth + 1); }) &&
         visit(expr);
}

template <class IR, class OnStmt, class OnBlock>
[[gnu::noinline]] bool walk_deep_block(typename IR::Block& root, OnStmt& on_stmt,
                                       OnBlock& on_block) {
  using Block = typename IR::Block;
  using Stmt = typename IR::Stmt;
  using BlockSlot = Held<Block, decltype(IR::blocks(std::declval<Stmt&>()))>;
  using StmtSlot = Held<Stmt, decltype(IR::statements(root))>;
  struct Frame {
    std::optional<BlockSlot> block{};
    std::optional<StmtSlot> stmt{};
    bool entered = false;
  };
  std::vector<Frame> stack{{.block = BlockSlot(root)}};
  while (!stack.empty()) {
    Frame frame = stack.back();
    if (std::exchange(stack.back().entered, true)) {
      stack.pop_back();
      if (!(frame.block ? on_block(frame.block->get()) : on_stmt(frame.stmt->get()))) return false;
      continue;
    }
    const auto first = std::ssize(stack);
    if (frame.block) {
      all_nodes<Stmt>(IR::statements(frame.block->get()), [&](Stmt& s) {
        stack.push_back({.stmt = StmtSlot(s)});
        return true;
      });
    } else {
      all_nodes<Block>(IR::blocks(frame.stmt->get()), [&](Block& b) {
        stack.push_back({.block = BlockSlot(b)});
        return true;
      });
    }
    std::reverse(stack.begin() + first, stack.end());
  }
  return true;
}

template <class IR, class OnStmt, class OnBlock>
bool walk_block(typename IR::Block& block, OnStmt& on_stmt, OnBlock& on_block, int depth) {
  using Block = typename IR::Block;
  using Stmt = typename IR::Stmt;
  if (depth == max_walk_recursion) [[unlikely]]
    return walk_deep_block<IR>(block, on_stmt, on_block);
  const auto inner = [&](Block& b) { return walk_block<IR>(b, on_stmt, on_block, depth + 1); };
  const auto each = [&](Stmt& s) { return all_nodes<Block>(IR::blocks(s), inner) && on_stmt(s); };
  return all_nodes<Stmt>(IR::statements(block), each) && on_block(block);
}

/// Visits the statements and blocks under `root` in post-order, until a visitor returns false.
template <class IR, class Root, class OnStmt, class OnBlock>
bool walk_scopes(Root& root, OnStmt on_stmt, OnBlock on_block) {
  const auto walk = [&](typename IR::Block& b) { return walk_block<IR>(b, on_stmt, on_block, 0); };
  if constexpr (std::is_same_v<Root, typename IR::Block>) {
    return walk(root);
  } else {
    return all_nodes<typename IR::Block>(IR::blocks(root), walk);
  }
}

template <class IR, class Root, class Visit>
bool walk_expressions(Root& root, Visit visit) {
  if constexpr (requires { IR::rewrite_expressions(root, visit); }) {
    return IR::rewrite_expressions(root, visit);
  } else {
    using Expr = typename IR::Expr;
    const auto on_stmt = [&](typename IR::Stmt& stmt) {
      return all_nodes<Expr>(IR::expressions(stmt),
                             [&](Expr& e) { return walk_expr<IR>(e, visit, 0); });
    };
    return walk_scopes<IR>(root, on_stmt, [](typename IR::Block&) { return true; });
  }
}

}  // namespace detail
}  // namespace graft
