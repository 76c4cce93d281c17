// Builds and recognises GPU launches. In a function that is scheduled for a GPU, each top-level
// statement is one launch:
//
//   parallel block0 < n0 {        n0 depends only on sizes; if it is 0, nothing is launched
//     parallel thread0 < 256 {    the thread count is a constant
//       ...
//
// Versions of a kernel for different sizes are separate launches, and all but one have no blocks. A
// vector load or store is aligned to its whole size, and has a scalar guard.
#pragma once

#include <graft/loop/func.hpp>

namespace graft::loop::detail {

inline constexpr int warp_threads = 32;

// The routines that a kernel may call.

inline constexpr std::string_view barrier_routine = "barrier";
/// Starts an asynchronous copy of 16 bytes, or writes zeros if the guard is false. Its arguments
/// are (shared buffer, index, source buffer, index, guard).
inline constexpr std::string_view copy_routine = "copy_async";
/// Commits the copies that the thread has started since its last commit, as one group.
inline constexpr std::string_view commit_routine = "commit_copies";
/// Waits for all the thread's groups of copies but the last n. Its argument is n, which is 0 or 1.
inline constexpr std::string_view wait_routine = "wait_copies";
/// A marker which asserts that every index of the launch fits in 32 bits.
inline constexpr std::string_view narrow_routine = "assume_32_bit_indices";

/// Binds an index with a `let`, unless it is already a constant or a variable.
inline Expr named_index(Block& block, Expr value, std::string_view stem) {
  return value.operands().empty() ? value : let(block, value, stem);
}

/// Appends a launch that runs only if `when` holds. `fill(body, block, thread)` emits its body.
template <class Fill>
void add_launch(Block& out, Expr when, Expr blocks, int threads, Fill&& fill) {
  Pool& pool = blocks.pool();
  const Expr zero = index(pool, 0);
  For grid{make_axis("block", blocks), select(when, blocks, zero), {}, true};
  if (range_of(grid.extent).high <= 0) return;
  For team{make_axis("thread", index(pool, threads)), index(pool, threads), {}, true};
  fill(team.body, blocks.as_integer() == 1 ? zero : grid.axis, team.axis);
  grid.body.emplace_back(std::move(team));
  out.emplace_back(std::move(grid));
}

/// Appends a barrier: each thread of the block waits for the others, and then sees their stores.
inline void add_barrier(Block& block) { block.emplace_back(Call{std::string(barrier_routine)}); }

/// Appends `if (condition) { fill(block) }`.
template <class Fill>
void add_if(Block& block, Expr condition, Fill&& fill) {
  if (condition.as_integer() == 0) return;
  If branch{condition};
  fill(branch.then);
  block.emplace_back(std::move(branch));
}

/// Whether an index fits in 32 bits, and for a sum every partial result too.
inline bool fits_32_bits(Expr e) {
  const auto magnitude = [](Expr x) {
    const DimBounds range = range_of(x);
    return std::max({-static_cast<double>(range.low), static_cast<double>(range.high), 1.0});
  };
  double most = magnitude(e);
  if (e.kind() == Kind::sum) {
    most = 0;
    for (const Term& term : e.polynomial().terms()) {
      double product = std::abs(static_cast<double>(term.coefficient));
      for (const Expr factor : term.factors) product *= magnitude(factor);
      most += product;
    }
  }
  return most < std::numeric_limits<std::int32_t>::max();
}

/// Describes one launch. Its kernel's arguments are `buffers`, then `sizes`, then the error flag.
struct Launch {
  struct Buffer {
    Expr variable;
    bool loaded = false, stored = false;
  };
  const For* blocks = nullptr;
  const For* threads = nullptr;
  /// Local buffers are arguments too, sized as their extent times the number of threads in the
  /// grid.
  std::vector<Buffer> buffers{};
  std::vector<Expr> sizes{};
  std::vector<Expr> shared{};
  bool checks_indices = false;  ///< It takes the error flag.
  bool narrow_indices = false;  ///< It calls `narrow_routine`.
  /// It hides latency by copying ahead, so registers matter more to it than occupancy.
  bool is_pipelined = false;

  std::int64_t thread_count() const { return *threads->extent.as_integer(); }
};

/// Describes a top-level statement of `func` as a launch. Returns nothing if it is not one.
inline std::optional<Launch> as_launch(const Func& func, const Stmt& stmt) {
  Launch launch{.blocks = stmt.as<For>()};
  if (launch.blocks == nullptr || launch.blocks->body.size() != 1) return std::nullopt;
  launch.threads = launch.blocks->body[0].as<For>();
  if (launch.threads == nullptr || !launch.blocks->parallel || !launch.threads->parallel ||
      !launch.threads->extent.as_integer()) {
    return std::nullopt;
  }

  ExprSet used, stored;
  const auto note = [&](Expr e) { launch.checks_indices |= e.kind() == Kind::checked; };
  for_each_stmt(launch.threads->body, [&](const Stmt& inner) {
    if (const Store* s = inner.as<Store>()) stored.insert(s->buffer);
    if (const Call* s = inner.as<Call>()) {
      launch.narrow_indices |= s->routine == narrow_routine;
      launch.is_pipelined |= s->routine == commit_routine;
    }
    for (const Expr* root : expressions_of(inner)) visit_once(*root, used, note);
  });
  for (const auto* list : {&func.buffers, &func.locals}) {
    for (const Expr buffer : *list) {
      if (!used.contains(buffer) && !stored.contains(buffer)) continue;
      if (buffer.role() == Role::shared) {
        launch.shared.push_back(buffer);
        continue;
      }
      launch.buffers.push_back({buffer, used.contains(buffer), stored.contains(buffer)});
      if (buffer.role() == Role::local) visit_once(buffer.extent(), used, note);
    }
  }
  std::ranges::copy_if(func.sizes, std::back_inserter(launch.sizes),
                       [&](Expr size) { return used.contains(size); });
  return launch;
}

}  // namespace graft::loop::detail
