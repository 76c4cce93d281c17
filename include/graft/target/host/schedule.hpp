// Chooses a host schedule for each Space. Afterwards every top-level statement is a parallel For.
// No choice depends on the number of threads, so neither do the results.
//
//   space (i < m) reduce (r < n) { ... }   =>   parallel task { for i { for j { vector code } } }
#pragma once

#include <graft/target.hpp>
#include <graft/target/host/blocks.hpp>
#include <graft/target/host/columns.hpp>
#include <graft/target/host/phases.hpp>

namespace graft::loop::detail {

/// Returns the vector width: as many lanes as fill a register with the widest element type.
/// Narrower types use the same number. A vector of two registers is slow, but for 64-bit integers
/// it costs less than running math functions on half-empty vectors.
inline int lane_count(const Space& space, Expr axis, const Target& target) {
  bool has_f64 = false, has_math = false;
  ExprSet swept;  // Expressions that vary along the reduced axes.
  ExprSet wide;   // Expressions that need a vector of 64-bit integers, other than as an address.
  swept.insert(space.reduced.begin(), space.reduced.end());
  for_each_node(space, [&](Expr e) {
    const auto has_operand_in = [e](const ExprSet& set) {
      return std::ranges::any_of(e.operands(), [&](Expr x) { return set.contains(x); });
    };
    has_f64 = has_f64 || (e.type().element == ElementType::f64 && !e.variables().empty());
    if (e.kind() != Kind::reduce && has_operand_in(swept)) swept.insert(e);
    if (e.kind() != Kind::load && has_operand_in(wide)) wide.insert(e);
    if (!e.uses(axis) || !(space.reduced.empty() || swept.contains(e))) return;
    if (!e.type().is_index && size_of(e.type().element) == 8) wide.insert(e);
    has_math = has_math || (e.kind() == Kind::apply && graft::detail::is_transcendental(e.op()));
  });
  const bool has_i64 =
      std::ranges::any_of(space.stores, [&](const Store& s) { return wide.contains(s.value); });
  return target.vector_bytes / (has_f64 || (has_i64 && !has_math) ? 8 : 4);
}

/// Chooses the vector axis, the vector width, and whether stores bypass the cache.
inline HostPlan plan_for(Func& func, const Space& space, const Target& target) {
  ExprMap<double> touched;
  double bytes = 0;
  for (const Access& access : accesses_of(space)) {
    const double more =
        std::min(bytes_touched(access), bytes_of_buffer(access) - touched[access.buffer]);
    touched[access.buffer] += more;
    bytes += more;
  }
  const Expr axis = contiguous_axis(space);
  return {func, space, axis, lane_count(space, axis, target),
          bytes >= static_cast<double>(target.cache_bytes) * 0.75};
}

/// Returns the length of the pieces to split a reduction into. Returns 0, for no split, if there
/// are enough rows to keep the threads busy and splitting would save no pass over memory.
inline std::int64_t piece_length(const HostPlan& plan, const Target& target) {
  constexpr std::int64_t enough_tasks = 8;
  constexpr std::int64_t most_pieces = 32;
  constexpr std::int64_t least_piece_points = std::int64_t{1} << 16;
  const Space& space = plan.space;
  if (space.reduced.empty()) return 0;
  const std::int64_t rows = estimate(point_count(plan.pool(), space.parallel));
  const bool across = std::ranges::count(space.parallel, plan.axis) != 0;
  const std::int64_t strip = across ? tile_of(plan.axis, strip_width).typical_count() : 1;
  const std::int64_t task_points = strip * estimate(point_count(plan.pool(), space.reduced));
  const bool saves_a_pass =
      task_points * static_cast<std::int64_t>(sizeof(float)) > target.cache_bytes / 4 &&
      saves_a_pass_in_pieces(plan.func, space);
  if (rows / strip >= enough_tasks && !saves_a_pass) return 0;

  const Expr extent = space.reduced.front().extent();
  const Exprs inner(space.reduced.begin() + 1, space.reduced.end());
  const std::int64_t line_points =
      std::max<std::int64_t>(strip * estimate(point_count(plan.pool(), inner)), 1);
  std::int64_t length =
      std::max({least_piece_points / line_points, saves_a_pass ? 1 : estimate(extent) / most_pieces,
                std::int64_t{1}});
  if (space.reduced.front() == plan.axis) length = (length + 63) / 64 * 64;
  // A row of unknown length is usually short, so splitting several stages would not repay the extra
  // barriers.
  if (!extent.as_integer() && stages_of(space).size() > 1) return 0;
  return range_of(extent).high >= 2 * length ? length : 0;
}

/// Whether unrolling the reductions would read more memory streams at once than the cache can
/// track. Overlapping windows do not count.
inline bool has_many_streams(const Space& space) {
  constexpr std::int64_t most_streams = 16;
  return estimate(point_count(space.reduced[0].pool(), space.reduced)) > most_streams &&
         std::ranges::none_of(accesses_of(space), revisits);
}

/// Whether to unroll the reductions fully, and vectorise with one row in each lane.
inline bool prefers_unrolling(const HostPlan& plan, bool along_rows) {
  constexpr std::int64_t shortest_row = 8;
  const Space& space = plan.space;
  const std::int64_t length = range_of(plan.axis.extent()).high;
  if (std::ranges::all_of(stages_of(space), [](const Stage& s) { return s.stores.empty(); }))
    return along_rows ? length < shortest_row : !has_many_streams(space);
  // Scattered stores pay only if vectorising along the row would leave many lanes idle.
  return along_rows && length % plan.width != 0 && length < plan.width * 3 / 2 &&
         estimate(point_count(plan.pool(), space.parallel)) >= plan.width;
}

inline void schedule_space(const HostPlan& plan, Block& out) {
  if (plan.space.reduced.empty()) return schedule_pointwise(plan, out);
  const bool along_rows = std::ranges::count(plan.space.reduced, plan.axis) != 0;
  if (prefers_unrolling(plan, along_rows)) {
    if (const auto unrolled = with_reductions_unrolled(plan.pool(), plan.space)) {
      const Expr axis = along_rows ? contiguous_axis(*unrolled) : plan.axis;
      return schedule_pointwise({plan.func, *unrolled, axis, plan.width, plan.stream}, out);
    }
  }
  if (along_rows) return RowSchedule(plan).run(out);
  ColumnSchedule(plan).run(out);
}

/// Schedules the Spaces inside `tasks`, a loop that is already parallel. Their own loops are
/// serial.
inline For schedule_within(Func& func, For tasks, const Target& target, bool may_stream) {
  Block scheduled;
  for (Stmt& stmt : tasks.body) {
    const Space* space = stmt.as<Space>();
    if (space == nullptr) {
      scheduled.push_back(std::move(stmt));
      continue;
    }
    HostPlan plan = plan_for(func, *space, target);
    plan.stream = plan.stream && may_stream;
    schedule_space(plan, scheduled);
    scheduled.back().as<For>()->parallel = false;
  }
  tasks.body = std::move(scheduled);
  return tasks;
}

inline void schedule_in_pieces(const HostPlan& plan, const Target& target, Block& out) {
  const std::int64_t length = piece_length(plan, target);
  if (length == 0) return schedule_space(plan, out);
  for (const Space& part : split_reduction(plan.func, plan.space, index(plan.pool(), length)))
    schedule_space(plan_for(plan.func, part, target), out);
}

inline void schedule_alone(Func& func, const Space& space, const Target& target, Block& out) {
  const HostPlan plan = plan_for(func, space, target);
  const std::vector<Space> phases = phases_for(plan);
  if (phases.empty()) return schedule_in_pieces(plan, target, out);
  for (const Space& phase : phases) schedule_in_pieces(plan_for(func, phase, target), target, out);
}

/// Schedules `a` and `b` as one pass over memory, if they are independent and can be tiled
/// together. Returns whether it did.
inline bool schedule_pair(Func& func, const Space& a, const Space& b, const Target& target,
                          Block& out) {
  const auto reads_a_temporary = [](const Access& access) {
    return access.buffer.role() == Role::temporary;
  };
  if (std::ranges::any_of(accesses_of(b), reads_a_temporary)) return false;
  auto blocked = tile_together(func, a, b);
  if (!blocked) blocked = tile_together(func, b, a);
  if (!blocked) return false;
  out.emplace_back(schedule_within(func, std::move(blocked->tasks), target, true));
  schedule_space(plan_for(func, blocked->combine, target), out);
  return true;
}

/// Replaces each Space of `func` by loops for the host. It runs as a FuncPass.
inline void schedule_for_host(Func& func, const Target& target) {
  Block scheduled;
  for (std::size_t i = 0; i < func.body.size(); ++i) {
    Stmt& stmt = func.body[i];
    const Space* next = i + 1 < func.body.size() ? func.body[i + 1].as<Space>() : nullptr;
    if (const Space* space = stmt.as<Space>()) {
      if (next != nullptr && schedule_pair(func, *space, *next, target, scheduled)) {
        ++i;
      } else {
        schedule_alone(func, *space, target, scheduled);
      }
    } else if (For* tasks = stmt.as<For>()) {
      // Do not stream the stores: the next step of the tiled sequence is about to read them.
      scheduled.emplace_back(schedule_within(func, std::move(*tasks), target, false));
    } else {
      scheduled.push_back(std::move(stmt));
    }
  }
  func.body = std::move(scheduled);
}

}  // namespace graft::loop::detail
