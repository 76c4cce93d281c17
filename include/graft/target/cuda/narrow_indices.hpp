// Lets launches with symbolic sizes use 32-bit indices, guarded by a check at launch time.
//
//   parallel block < n { ... }   =>   parallel block < select(fits, n, 0) {
//                                       ... call assume_32_bit_indices() ...
//
// `fits` is a condition on the sizes, found by interval arithmetic on all the launch's indices.
#pragma once

#include <graft/loop/verify.hpp>
#include <graft/target/cuda/launch.hpp>
#include <map>

namespace graft::loop::detail {

/// Bounds the magnitude of each index by a polynomial in sizes.
class IndexBounds {
 public:
  explicit IndexBounds(Pool& pool) : pool_(pool) {}

  void add(const Stmt& launch) {
    add_own(launch);
    for_each_stmt(launch.as<For>()->body, [this](const Stmt& stmt) { add_own(stmt); });
  }

  /// Returns the condition on the sizes under which all indices fit in 32 bits. It is constant true
  /// if they always fit, and constant false if some index has no bound.
  Expr fit_32_bits() const {
    Expr all = truth(pool_, is_bounded_);
    for (const auto& [varying, constant] : largest_)
      all = both(all, less(varying + constant, std::numeric_limits<std::int32_t>::max()));
    return all;
  }

 private:
  void add_own(const Stmt& stmt) {
    const For* loop = stmt.as<For>();
    const Let* let = stmt.as<Let>();
    for (const Expr* root : expressions_of(stmt))
      visit_once(*root, seen_, [this](Expr e) { visit(e); });
    if (loop != nullptr) bounds_[loop->axis] = bounds_[loop->extent];
    if (let != nullptr && let->variable.role() == Role::value && let->value.type() == index_type)
      bounds_[let->variable] = bounds_[let->value];
  }

  void visit(Expr e) {
    if (e.type() != index_type) return;
    const Poly bound = bound_of(e);
    is_bounded_ = is_bounded_ && !bound.overflowed();
    bounds_[e] = is_bounded_ ? bound : Poly();
    if (!is_bounded_ || fits_32_bits(e)) return;
    // Many indices differ only by a constant.
    std::int64_t& constant = largest_[intern_sum(pool_, bound - bound.constant_term())];
    constant = std::max(constant, bound.constant_term());
  }

  Poly bound_of(Expr e) {
    const DimBounds range = range_of(e);
    if (e.kind() == Kind::sum) return bound_of_sum(e);
    if (fits_32_bits(e)) return std::max(-range.low, range.high);
    if (e.kind() == Kind::checked) return bounds_[e[1]];
    if (depends_only_on_sizes(e)) return to_poly(range.low >= 0 ? e : max(e, e * -1));
    if (e.kind() == Kind::variable && e.role() != Role::state) return bounds_[e];

    const auto bound = [&](std::size_t i) { return intern_sum(pool_, bounds_[e[i]]); };
    if (e.is(ScalarOp::rem)) return bounds_[e[1]];
    if (e.is(ScalarOp::div)) {
      const bool shrinks = depends_only_on_sizes(e[1]) && range_of(e[0]).low >= 0;
      return shrinks ? to_poly(bound(0) / max(e[1], 1)) : bounds_[e[0]];
    }
    if (e.is(ScalarOp::min) && range.low >= 0) return to_poly(min(bound(0), bound(1)));
    if (e.is(ScalarOp::min) || e.is(ScalarOp::max)) return to_poly(max(bound(0), bound(1)));
    if (e.is(ScalarOp::select)) return to_poly(max(bound(1), bound(2)));
    is_bounded_ = false;
    return {};
  }

  Poly bound_of_sum(Expr e) {
    Poly total;
    for (const Term& term : e.polynomial().terms()) {
      Poly product = term.coefficient;
      if (term.coefficient < 0) product = -product;
      for (const Expr factor : term.factors) product = product * bounds_[factor];
      total = total + product;
    }
    return total;
  }

  static bool depends_only_on_sizes(Expr e) { return e.variables().empty() && is_arithmetic(e); }

  Pool& pool_;
  ExprSet seen_;
  std::map<Expr, Poly> bounds_;  // Entries must not move, since one is assigned from another.
  // Maps the symbolic part of a bound to the largest constant that is added to it.
  std::map<Expr, std::int64_t> largest_;
  bool is_bounded_ = true;
};

/// Guards the launches so that they run only if their indices fit in 32 bits, and returns that
/// condition. If it is a constant, leaves them unchanged and returns true.
inline Expr narrow_indices(Pool& pool, Block& launches) {
  IndexBounds bounds(pool);
  for (const Stmt& launch : launches) bounds.add(launch);
  const Expr fits = bounds.fit_32_bits();
  if (fits.as_integer()) return truth(pool, true);
  for (Stmt& launch : launches) {
    For& grid = *launch.as<For>();
    grid.extent = select(fits, grid.extent, index(pool, 0));
    Block& body = grid.body[0].as<For>()->body;
    body.insert(body.begin(), Call{std::string(narrow_routine)});
  }
  return fits;
}

/// Adds a copy of the last launch of `func` that uses 32-bit indices, if that depends on the sizes.
/// The original then runs only when they do not fit.
inline void add_32_bit_version(Func& func) {
  if (func.body.empty()) return;
  Block twin{func.body.back()};
  const Expr is_huge = negated(narrow_indices(*func.pool, twin));
  if (is_huge.as_integer()) return;
  For& wide = *func.body.back().as<For>();
  wide.extent = select(is_huge, wide.extent, index(*func.pool, 0));
  func.body.push_back(std::move(twin[0]));
}

}  // namespace graft::loop::detail
