// Functions and statements of the loop IR. A kernel starts as one Space, which says what to
// compute; a schedule replaces it by loops, which say in what order.
#pragma once

#include <graft/loop/build.hpp>
#include <memory>
#include <variant>
#include <vector>

namespace graft::loop {

struct Stmt;
/// A list of statements, which run in order.
using Block = std::vector<Stmt>;

/// Binds a value or declares a state, for the rest of the block.
struct Let {
  Expr variable, value;
  bool operator==(const Let&) const = default;
};

/// Assigns a new value to a state, which is a mutable variable.
struct Assign {
  Expr state, value;
  bool operator==(const Assign&) const = default;
};

/// Writes `value` to `buffer`. The index and the guard are as for `Kind::load`.
struct Store {
  Expr buffer, index, value, guard;
  bool streaming = false;  ///< A hint that the data should bypass the caches.
  bool operator==(const Store&) const = default;
};

/// Runs `body` for each value of `axis` in [0, extent).
struct For {
  For(Expr axis, Expr extent);
  For(Expr axis, Expr extent, Block body, bool parallel = false);

  Expr axis;
  Expr extent;  ///< Equal to the axis's; passes rewrite this copy.
  Block body;
  /// The iterations are independent tasks. Only at a function's top level, and on a GPU
  /// directly inside that: see target/cuda/launch.hpp.
  bool parallel = false;
  bool operator==(const For&) const = default;
};

/// Runs `then` or `otherwise`, according to `condition`, a scalar bool.
struct If {
  explicit If(Expr condition);
  If(Expr condition, Block then);

  Expr condition;
  Block then, otherwise;
  bool operator==(const If&) const = default;
};

/// Calls a routine of the target for its effect.
struct Call {
  std::string routine;
  Exprs arguments{};
  bool operator==(const Call&) const = default;
};

/// An iteration space with no loop order yet. For each point of the `parallel` axes (a row), it
/// does each of `stores`: once if the store's index uses no `reduced` axis, else at every point of
/// those axes. Outside its `reduce` nodes, a store's value uses only axes that its index uses. Each
/// `reduce` covers all reduced axes within the row. Reductions may nest: an outer one then needs
/// the inner one's total at every point.
///
/// The stores have true guards, never write one element twice, and write nothing that the Space
/// reads. All values are scalars. Axes are listed outermost first, as the tensors lay them out.
/// A reduced axis's extent may use a parallel axis; any extent may turn out to be 0.
struct Space {
  Exprs parallel{}, reduced{};
  std::vector<Store> stores{};
  bool operator==(const Space&) const = default;
};

/// A statement of the loop IR. `as<T>()` returns it if it is a `T`, else null.
struct Stmt : std::variant<Let, Assign, Store, For, If, Call, Space> {
  using variant::variant;

  template <class T>
  T* as() {
    return std::get_if<T>(this);
  }
  template <class T>
  const T* as() const {
    return std::get_if<T>(this);
  }
};

// A Block can be made only once Stmt is complete.
inline For::For(Expr axis, Expr extent) : axis(axis), extent(extent) {}
inline For::For(Expr axis, Expr extent, Block body, bool parallel)
    : axis(axis), extent(extent), body(std::move(body)), parallel(parallel) {}
inline If::If(Expr condition) : condition(condition) {}
inline If::If(Expr condition, Block then) : condition(condition), then(std::move(then)) {}

/// A kernel. Each top-level statement ends, on all threads, before the next begins.
struct Func {
  std::string name;
  std::shared_ptr<Pool> pool = std::make_shared<Pool>();  ///< Copies of the function share it.
  /// The arguments: inputs, then outputs, then temporaries. Each is aligned to its element, and on
  /// a GPU to 16 bytes.
  std::vector<Expr> buffers{};
  std::vector<Expr> sizes{};
  std::vector<Expr> locals{};
  Block body{};
  bool strict_math = false;  ///< Schedules may reorder its reductions, but not rewrite them.
  bool operator==(const Func&) const = default;

  /// Adds a size parameter, which is never negative unless `any_sign` is set.
  Expr add_size(bool any_sign = false) {
    const DimBounds range = any_sign ? DimBounds{} : DimBounds{.low = 0};
    return sizes.emplace_back(pool->declare("n", Role::size, index_type, {}, range));
  }

  /// Adds a buffer of `count` elements, keeping `buffers` in the order of their roles.
  Expr add_buffer(Role role, ElementType element, Expr count) {
    const char* stem = role == Role::input    ? "in"
                       : role == Role::output ? "out"
                       : role == Role::local  ? "local"
                       : role == Role::shared ? "shared"
                                              : "temp";
    const Expr buffer = pool->declare(stem, role, {element}, count);
    if (is_local(role)) return locals.emplace_back(buffer);
    const auto is_later = [role](Expr other) {
      return other.role() != role && (role == Role::input || other.role() == Role::temporary);
    };
    return *buffers.insert(std::ranges::find_if(buffers, is_later), buffer);
  }
};

/// Appends a Let of `value` and returns its variable.
inline Expr let(Block& block, Expr value, std::string_view stem = "v") {
  const Expr variable = value.pool().declare(stem, Role::value, value.type(), {}, value->range);
  block.emplace_back(Let{variable, value});
  return variable;
}

/// Appends the declaration of a state, which is a mutable variable, and returns it.
inline Expr declare_state(Block& block, Expr initial, std::string_view stem = "acc") {
  const Expr state = initial.pool().declare(stem, Role::state, initial.type());
  block.emplace_back(Let{state, initial});
  return state;
}

/// Appends a Store; with no guard it always happens.
inline void store(Block& block, Expr buffer, Expr index, Expr value, Expr guard = {}) {
  block.emplace_back(Store{buffer, index, value, guard ? guard : truth(buffer.pool(), true)});
}

/// Appends a loop over [0, extent), whose body `fill(block, axis)` builds. If the loop is known to
/// run once, only its body is appended; if never, nothing is.
template <class Fill>
void for_range(Block& block, std::string_view stem, Expr extent, Fill&& fill) {
  if (detail::range_of(extent).high <= 0) return;
  if (extent.as_integer() == 1) return fill(block, index(extent.pool(), 0));
  For loop{make_axis(stem, extent), extent};
  fill(loop.body, loop.axis);
  block.emplace_back(std::move(loop));
}

namespace detail {

/// Returns the product of the axes' extents.
inline Expr point_count(Pool& pool, const Exprs& axes) {
  Expr count = index(pool, 1);
  for (const Expr axis : axes) count = count * axis.extent();
  return count;
}

/// Linearises the axes: returns the row-major position of the current point.
inline Expr position_in(Pool& pool, const Exprs& axes) {
  Expr position = index(pool, 0);
  for (const Expr axis : axes) position = position * axis.extent() + axis;
  return position;
}

/// Splits `position` into one index for each of `extents`, the last varying fastest.
inline Exprs delinearize(Expr position, const Exprs& extents) {
  Exprs indices(extents.size());
  for (std::size_t i = extents.size(); i-- > 0;) {
    indices[i] = i == 0 ? position : position % extents[i];
    if (i != 0) position = position / extents[i];
  }
  return indices;
}

inline Exprs extents_of(const Exprs& axes) {
  Exprs extents;
  for (const Expr axis : axes) extents.push_back(axis.extent());
  return extents;
}

/// Returns the blocks directly inside a statement.
template <class S>
auto blocks_of(S& stmt) {
  boost::container::small_vector<std::conditional_t<std::is_const_v<S>, const Block*, Block*>, 2>
      blocks;
  if (auto* loop = stmt.template as<For>()) blocks = {&loop->body};
  if (auto* branch = stmt.template as<If>()) blocks = {&branch->then, &branch->otherwise};
  return blocks;
}

/// Returns the expressions that a statement evaluates itself, not those of its nested blocks.
template <class S>
auto expressions_of(S& stmt) {
  boost::container::small_vector<std::conditional_t<std::is_const_v<S>, const Expr*, Expr*>, 4> all;
  const auto add_store = [&all](auto& s) { all.insert(all.end(), {&s.index, &s.value, &s.guard}); };
  if (auto* s = stmt.template as<Let>()) all = {&s->value};
  if (auto* s = stmt.template as<Assign>()) all = {&s->value};
  if (auto* s = stmt.template as<Store>()) add_store(*s);
  if (auto* s = stmt.template as<For>()) all = {&s->extent};
  if (auto* s = stmt.template as<If>()) all = {&s->condition};
  if (auto* s = stmt.template as<Call>()) {
    for (auto& argument : s->arguments) all.push_back(&argument);
  }
  if (auto* s = stmt.template as<Space>()) std::ranges::for_each(s->stores, add_store);
  return all;
}

/// Calls `visit` on each statement in and under `block`, outer ones first. Loops nest no deeper
/// than tensors have axes, so this and other walks over statements may recurse.
template <class B, class Visit>
void for_each_stmt(B& block, Visit&& visit) {
  for (auto& stmt : block) {
    visit(stmt);
    for (auto* inner : blocks_of(stmt)) for_each_stmt(*inner, visit);
  }
}

}  // namespace detail

}  // namespace graft::loop
