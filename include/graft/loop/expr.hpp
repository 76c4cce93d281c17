// Expressions of the loop IR: immutable nodes, shared by hash-consing, so that equal expressions
// are one node and an expression is a DAG. Make them with the functions of build.hpp.
#pragma once

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <cstdint>
#include <deque>
#include <graft/shape/bounds.hpp>
#include <graft/shape/element_type.hpp>
#include <graft/shape/polynomial.hpp>
#include <graft/support/enums.hpp>
#include <graft/tensor/scalar_op.hpp>
#include <limits>
#include <span>
#include <string>
#include <tuple>

namespace graft::loop {

/// An element or an index, or a vector of `lanes` of them. Index arithmetic never overflows, and
/// its `div` and `rem` floor.
struct Type {
  ElementType element = ElementType::i64;
  bool is_index = false;
  std::uint8_t lanes = 1;

  constexpr Type with_lanes(int n) const {
    return {element, is_index, static_cast<std::uint8_t>(n)};
  }
  constexpr Type scalar() const { return with_lanes(1); }
  bool operator==(const Type&) const = default;
};
/// The types of indices and of guards.
inline constexpr Type index_type{ElementType::i64, true};
inline constexpr Type bool_type{ElementType::boolean};

/// What an Expr is. Parentheses list its operands.
enum class Kind : std::uint8_t {
  constant,  ///< `bits()`, in every lane.
  variable,  ///< See Role.
  sum,       ///< A scalar index: `polynomial()` over the operands.
  apply,     ///< `op()` of the operands.
  /// (buffer, index, guard): 0, and no access, where the guard is false. A vector load with a
  /// scalar index reads consecutive elements. The guard is a scalar or has the load's lanes.
  load,
  /// (element, extent, guard): the element as an index, counted from the end if negative. Out of
  /// range it is 0, and where the guard holds the run fails with the code `bits()`.
  checked,
  reduce,       ///< (value): `reduce_kind()` over the Space's reduced axes. Not argmax or argmin.
  element,      ///< (guard, indices...) of tensor number `bits()`. Only while ops are being fused.
  pack,         ///< (x) in every lane, or (x0, x1, ...) one in each.
  lane,         ///< Lane `bits()` of (vector).
  ramp,         ///< (first, stride): evenly spaced indices. Only as the index of a load or a store.
  first_lanes,  ///< (count): true in the lanes below it. The count may be any index.
  across_lanes,  ///< (vector): `reduce_kind()` of its lanes, pairwise.
  /// (value, mask): `reduce_kind()` over the threads of a GPU's warp whose numbers differ only in
  /// the bits of the constant mask. The whole warp must evaluate it.
  across_threads,
  intrinsic,  ///< See Intrinsic.
};

/// GPU instructions. All threads of a warp must evaluate each of the last four together.
///
/// A *fragment* is a thread's share of a 16 x 16 matrix that its warp holds: a vector of 8 lanes.
/// Lane e of thread 4g + t has row g + 8 (e / 2 % 2) and column 2t + e % 2 + 8 (e / 4).
enum class Intrinsic : std::uint8_t {
  fma,          ///< (a, b, c): a b + c, rounded once.
  exp2_approx,  ///< (x), of f32: within 2 ulp, and 0 for a subnormal result.
  shuffle,      ///< (value, thread): the value in that thread of the warp, modulo 32.
  /// (shared buffer, index): a fragment of halves. Thread l gives the index of 8 elements: those of
  /// row l % 16, from column 8 (l / 16) on.
  ldmatrix,
  ldmatrix_trans,  ///< The same, with each 8 x 8 quarter transposed in its place.
  /// (a, b, c): the fragment a b + c. `c` is of f32, and each quarter of `b` is transposed.
  mma,
};

/// What a variable stands for.
enum class Role : std::uint8_t {
  size,   ///< An index that the launch supplies.
  axis,   ///< Runs over [0, extent), bound by a For or a Space.
  value,  ///< Bound once, by a Let.
  state,  ///< A mutable scalar or vector: declared by a Let, changed by Assign.
  // Buffers, of `extent` elements. No two that are written overlap.
  input,
  output,
  temporary,  ///< No top-level statement both writes and reads it.
  local,      ///< Private to one thread.
  shared,     ///< Common to the threads of one block, on a GPU. Listed with the locals.
};

/// Whether `role` is that of a buffer that the launch passes.
constexpr bool is_argument(Role role) {
  return graft::detail::is_any_of(role, Role::input, Role::output, Role::temporary);
}
/// Whether `role` is that of a buffer private to a thread, or to a block of threads.
constexpr bool is_local(Role role) { return role == Role::local || role == Role::shared; }
constexpr bool is_buffer(Role role) { return is_argument(role) || is_local(role); }

class Pool;
namespace detail {
struct Node;
}  // namespace detail

/// A handle to a node, which lasts as long as its Pool. A default one is null.
class Expr {
 public:
  Expr() = default;
  explicit Expr(const detail::Node* node) : node_(node) {}
  explicit operator bool() const { return node_ != nullptr; }
  bool operator==(const Expr&) const = default;
  /// An order that depends on structure alone, not on which node was made first.
  bool operator<(Expr other) const;
  friend std::size_t hash_value(Expr e) { return reinterpret_cast<std::uintptr_t>(e.node_); }

  Pool& pool() const;
  Kind kind() const;
  Type type() const;
  std::span<const Expr> operands() const;
  Expr operator[](std::size_t i) const { return operands()[i]; }
  std::uint64_t bits() const;
  ScalarOp op() const;
  ReduceKind reduce_kind() const;
  Intrinsic intrinsic() const;
  const graft::detail::Polynomial<Expr>& polynomial() const;
  bool is(ScalarOp which) const { return kind() == Kind::apply && op() == which; }
  /// Returns the value of a constant index or bool, and nothing for any other expression.
  std::optional<std::int64_t> as_integer() const;

  // These three are valid only for a variable.
  Role role() const;
  Expr extent() const;
  const std::string& name() const;  ///< An identifier, unique in the pool.

  /// Returns the axes, values and states that the expression uses, in the order of their creation.
  std::span<const Expr> variables() const;
  bool uses(Expr variable) const { return std::ranges::count(variables(), variable) != 0; }
  /// Whether the result depends on when it is evaluated: it reads a state, an output or a local.
  bool reads_state() const;

  const detail::Node* operator->() const { return node_; }

 private:
  const detail::Node* node_ = nullptr;
};

/// A list of expressions, which allocates only if it has more than four.
using Exprs = boost::container::small_vector<Expr, 4>;
namespace detail {

template <class T>
using ExprMap = boost::unordered_flat_map<Expr, T>;

using ExprSet = boost::unordered_flat_set<Expr>;

using Poly = graft::detail::Polynomial<Expr>;

struct Node {
  Kind kind = Kind::constant;
  Type type{};
  std::uint8_t code = 0;  // ScalarOp, ReduceKind, Intrinsic or Role
  std::uint64_t bits = 0;
  Exprs operands{};
  Poly polynomial{};

  // Derived from the above, or given with a variable.
  DimBounds range{};
  Expr upper{};  // For an atom of a sum: an upper bound in sizes alone, if one is known.
  Expr extent{};
  std::string name{};
  Exprs variables{};
  bool reads_state = false;
  std::uint64_t hash = 0;
  Pool* pool = nullptr;
};

}  // namespace detail

/// Owns the expressions of one function.
class Pool {
 public:
  Pool() = default;
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;

  /// Returns the unique node equal to `node`, which must already be in its simplest form.
  Expr intern(detail::Node&& node) {
    const auto mix = [&node](std::uint64_t word) {
      node.hash = (node.hash ^ (node.hash >> 29) ^ word) * 0x9E3779B97F4A7C15ULL;
    };
    node.hash = 0;
    mix(static_cast<unsigned>(node.kind) << 24 | node.code << 16 | node.type.lanes << 8 |
        static_cast<unsigned>(node.type.element) << 1 | (node.type.is_index ? 1 : 0));
    mix(node.bits);
    for (const Expr operand : node.operands) mix(operand->hash);
    for (const auto& term : node.polynomial.terms()) mix(term.coefficient);
    if (const auto found = unique_.find(&node); found != unique_.end()) return Expr(*found);

    node.pool = this;
    for (const Expr operand : node.operands) {
      node.reads_state |= operand->reads_state;
      for (const Expr variable : operand->variables) {
        const auto at = std::lower_bound(node.variables.begin(), node.variables.end(), variable);
        if (at == node.variables.end() || *at != variable) node.variables.insert(at, variable);
      }
    }
    return Expr(*unique_.insert(&nodes_.emplace_back(std::move(node))).first);
  }

  /// Creates a variable, named `stem` and a number.
  Expr declare(std::string_view stem, Role role, Type type, Expr extent = {}, DimBounds range = {},
               Expr upper = {}) {
    detail::Node& node = nodes_.emplace_back();
    node.kind = Kind::variable;
    node.type = type;
    node.code = static_cast<std::uint8_t>(role);
    node.bits = variable_count_++;
    node.hash = (node.bits + 1) * 0xD6E8FEB86659FD93ULL;
    node.range = range;
    node.upper = upper;
    node.extent = extent;
    node.name = std::string(stem) + std::to_string(stem_counts_[std::string(stem)]++);
    node.reads_state = role == Role::state || role == Role::output || is_local(role);
    node.pool = this;
    if (role != Role::size && !is_buffer(role)) node.variables.emplace_back(&node);
    return Expr(&node);
  }

 private:
  struct Hash {
    std::size_t operator()(const detail::Node* node) const { return node->hash; }
  };
  struct Equal {
    bool operator()(const detail::Node* a, const detail::Node* b) const {
      return std::tie(a->hash, a->kind, a->type, a->code, a->bits, a->operands, a->polynomial) ==
             std::tie(b->hash, b->kind, b->type, b->code, b->bits, b->operands, b->polynomial);
    }
  };

  std::deque<detail::Node> nodes_;
  boost::unordered_flat_set<const detail::Node*, Hash, Equal> unique_;
  boost::unordered_flat_map<std::string, int> stem_counts_;
  std::uint64_t variable_count_ = 0;
};

inline bool Expr::operator<(Expr other) const {
  const auto key = [](Expr e) { return std::tie(e->kind, e->bits, e->hash); };
  if (key(*this) != key(other)) return key(*this) < key(other);
  return *this != other && node_ < other.node_;  // Only where two hashes collide.
}
inline Pool& Expr::pool() const { return *node_->pool; }
inline Kind Expr::kind() const { return node_->kind; }
inline Type Expr::type() const { return node_->type; }
inline std::span<const Expr> Expr::operands() const {
  return {node_->operands.data(), node_->operands.size()};
}
inline std::uint64_t Expr::bits() const { return node_->bits; }
inline ScalarOp Expr::op() const { return static_cast<ScalarOp>(node_->code); }
inline ReduceKind Expr::reduce_kind() const { return static_cast<ReduceKind>(node_->code); }
inline Intrinsic Expr::intrinsic() const { return static_cast<Intrinsic>(node_->code); }
inline const detail::Poly& Expr::polynomial() const { return node_->polynomial; }
inline std::optional<std::int64_t> Expr::as_integer() const {
  if (kind() != Kind::constant || (!type().is_index && type().scalar() != bool_type)) return {};
  return static_cast<std::int64_t>(bits());
}
inline Role Expr::role() const { return static_cast<Role>(node_->code); }
inline Expr Expr::extent() const { return node_->extent; }
inline const std::string& Expr::name() const { return node_->name; }
inline std::span<const Expr> Expr::variables() const {
  return {node_->variables.data(), node_->variables.size()};
}
inline bool Expr::reads_state() const { return node_->reads_state; }

namespace detail {

/// Calls `visit` on each node under `root` that is not yet in `seen`, operands first.
template <class Visit>
void visit_once(Expr root, ExprSet& seen, Visit&& visit) {
  if (!seen.insert(root).second) return;
  boost::container::small_vector<std::pair<Expr, std::size_t>, 32> stack{{root, 0}};
  while (!stack.empty()) {
    const Expr node = stack.back().first;
    if (const std::size_t next = stack.back().second++; next < node.operands().size()) {
      if (seen.insert(node[next]).second) stack.emplace_back(node[next], 0);
    } else {
      stack.pop_back();
      visit(node);
    }
  }
}

}  // namespace detail

}  // namespace graft::loop
