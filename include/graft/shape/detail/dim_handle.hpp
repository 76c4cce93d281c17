// The DimExpr handle, its interned nodes, and their evaluation. Include shape/dim_expr.hpp instead
// of this file.
#pragma once

#include <algorithm>
#include <compare>
#include <concepts>
#include <cstdint>
#include <deque>
#include <functional>
#include <graft/shape/bounds.hpp>
#include <graft/shape/run_errors.hpp>
#include <graft/support/function_ref.hpp>
#include <limits>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace graft {

class Context;
class DimBindings;
namespace detail {
struct DimNode;
class DimTable;
}  // namespace detail

/// A symbolic size. It is stored as an interned node plus a constant offset, so a constant needs no
/// context. It is valid for as long as the context of its symbols.
class DimExpr {
 public:
  using Polynomial = detail::Polynomial<DimExpr>;

  constexpr DimExpr() = default;
  template <std::integral Integer>
  constexpr DimExpr(Integer constant) : offset_(static_cast<std::int64_t>(constant)) {}
  explicit DimExpr(const Polynomial& polynomial);

  /// Returns the symbol called `name`. It is never negative, unless the name starts with `$`: then
  /// it may be any integer. Defined in shape/tensor_type.hpp.
  static DimExpr symbol(Context& context, std::string_view name);

  DimKind kind() const;
  constexpr bool is_constant() const { return node_ == nullptr; }
  /// Returns the value. The expression must be a constant.
  constexpr std::int64_t value() const { return offset_; }
  constexpr std::optional<std::int64_t> as_constant() const {
    return is_constant() ? std::optional(offset_) : std::nullopt;
  }
  bool is_symbol() const { return kind() == DimKind::symbol; }
  bool overflowed() const { return kind() == DimKind::overflow; }
  /// Returns the name. The expression must be a symbol.
  std::string_view name() const;
  /// `lhs` and `rhs` return the operands of an atom that is not a symbol.
  DimExpr lhs() const;
  DimExpr rhs() const;
  detail::Polynomial<DimExpr> polynomial() const;

  DimBounds bounds() const;
  /// Returns how many atoms it takes to write the expression, capped at 2^30.
  std::uint32_t complexity() const;
  /// Returns the distinct symbols, sorted by name.
  const std::vector<DimExpr>& symbols() const;
  /// Exposes the symbols to generic passes, as the variables of ir/variables.hpp.
  void variables(FunctionRef<void(std::string_view)> visit) const {
    for (const DimExpr symbol : symbols()) visit(symbol.name());
  }
  /// Returns the value, saturated to int64. All the symbols must be bound.
  std::int64_t evaluate(const DimBindings& bindings) const {
    return is_constant() ? offset_ : detail::saturated(evaluate_exactly(bindings));
  }
  /// Returns the value in wide arithmetic, or `wide_infinity` if an intermediate exceeds that.
  detail::Wide evaluate_exactly(const DimBindings& bindings) const;

  constexpr bool operator==(const DimExpr&) const = default;
  /// Orders by structure, for sorting. `provably_le` compares values.
  friend bool operator<(DimExpr a, DimExpr b) { return compare(a, b) < 0; }
  /// Hashes the structure alone, never an address.
  friend std::size_t hash_value(DimExpr dim) { return dim.hash(); }

 private:
  friend class DimBindings;
  friend class detail::DimTable;
  constexpr DimExpr(const detail::DimNode* node, std::int64_t offset)
      : node_(node), offset_(offset) {}
  static std::strong_ordering compare(DimExpr a, DimExpr b);
  std::size_t hash() const;

  const detail::DimNode* node_ = nullptr;
  std::int64_t offset_ = 0;
};

namespace detail {

struct DimNode {
  DimKind kind;
  std::string name{};
  DimExpr lhs{}, rhs{};
  DimExpr::Polynomial terms{};  ///< Only for a polynomial. It has no constant term.
  // Derived from the above:
  DimTable* table = nullptr;
  std::size_t hash = 0;
  std::size_t slot = 0;  ///< A symbol's index in a DimBindings.
  std::uint32_t complexity = 1;
  DimBounds bounds{};
  std::vector<DimExpr> symbols{};
};

/// Interns one context's DimExprs; safe to use from several threads.
class DimTable {
 public:
  DimExpr symbol(std::string_view name) {
    const DimBounds bounds = name.starts_with('$') ? DimBounds{} : DimBounds{0, max_extent};
    return intern({.kind = DimKind::symbol, .name = std::string(name), .bounds = bounds});
  }

  /// Returns a symbol that has not been used yet, named `prefix` and a number.
  DimExpr fresh_symbol(std::string_view prefix) {
    const std::lock_guard lock(mutex_);
    for (const std::size_t known = symbol_count_;;) {
      const DimExpr candidate = symbol(std::string(prefix) + std::to_string(fresh_count_++));
      if (symbol_count_ > known) return candidate;
    }
  }

  /// Returns the table that owns `dim`, which must not be constant.
  static DimTable& of(DimExpr dim) { return *dim.node_->table; }
  /// Returns the one DimExpr of kind `overflow`. It belongs to no table.
  static DimExpr overflow() {
    static const DimNode node{.kind = DimKind::overflow, .complexity = max_complexity};
    return {&node, 0};
  }
  static DimExpr constant(Wide value) {
    return fits_64_bits(value) ? DimExpr(static_cast<std::int64_t>(value)) : overflow();
  }
  static DimExpr shifted(DimExpr dim, std::int64_t by) {
    if (dim.overflowed() || __builtin_add_overflow(dim.offset_, by, &dim.offset_))
      return overflow();
    return dim;
  }
  static std::int64_t offset(DimExpr dim) { return dim.offset_; }

  DimExpr intern(DimNode node) {
    node.hash = std::hash<std::string>{}(node.name) + static_cast<std::size_t>(node.kind);
    for_each_child(node, [&](DimExpr child) { node.hash = node.hash * 1000003 + child.hash(); });
    for (const auto& term : node.terms.terms()) node.hash = node.hash * 31 + term.coefficient;

    const std::lock_guard lock(mutex_);
    for (auto [at, end] = by_hash_.equal_range(node.hash); at != end; ++at) {
      const DimNode& old = *at->second;
      if (old.kind == node.kind && old.name == node.name && old.lhs == node.lhs &&
          old.rhs == node.rhs && old.terms == node.terms) {
        return {&old, 0};
      }
    }
    DimNode& added = nodes_.emplace_back(std::move(node));
    by_hash_.emplace(added.hash, &added);
    added.table = this;
    summarise(added);
    return {&added, 0};
  }

 private:
  static constexpr std::uint32_t max_complexity = 1U << 30;

  template <class Visit>
  static void for_each_child(const DimNode& node, Visit visit) {
    visit(node.lhs);
    visit(node.rhs);
    for (const auto& term : node.terms.terms()) std::ranges::for_each(term.factors, visit);
  }

  /// Fills in a new node's `slot`, `complexity` and `symbols`.
  void summarise(DimNode& node) {
    if (node.kind == DimKind::symbol) {
      node.slot = symbol_count_++;
      node.symbols = {DimExpr(&node, 0)};
      return;
    }
    for_each_child(node, [&](DimExpr child) {
      node.complexity = std::min(node.complexity + child.complexity(), max_complexity);
      node.symbols.insert(node.symbols.end(), child.symbols().begin(), child.symbols().end());
    });
    std::sort(node.symbols.begin(), node.symbols.end());
    node.symbols.erase(std::unique(node.symbols.begin(), node.symbols.end()), node.symbols.end());
  }

  std::recursive_mutex mutex_;
  std::deque<DimNode> nodes_;
  std::unordered_multimap<std::size_t, const DimNode*> by_hash_;
  std::size_t symbol_count_ = 0, fresh_count_ = 0;
};

constexpr Wide evaluate_atom(DimKind kind, Wide a, Wide b) {
  if (!is_finite(a) || !is_finite(b)) return wide_infinity;
  switch (kind) {
    case DimKind::floor_div: return wide_floor_div(a, b);
    case DimKind::floor_mod: return b == 0 ? 0 : a - wide_floor_div(a, b) * b;
    case DimKind::min: return std::min(a, b);
    case DimKind::max: return std::max(a, b);
    default: return a == 1 ? b : a;
  }
}

}  // namespace detail

/// Maps the symbols of one context to their values. A lookup is an array access.
class DimBindings {
 public:
  void bind(DimExpr symbol, std::int64_t value) {
    const std::size_t slot = symbol.node_->slot;
    if (slot >= values_.size()) values_.resize(slot + 1);
    values_[slot] = value;
  }
  std::optional<std::int64_t> find(DimExpr symbol) const {
    const std::size_t slot = symbol.node_->slot;
    return slot < values_.size() ? values_[slot] : std::nullopt;
  }
  /// Whether all symbols of `dim` are bound.
  bool covers(DimExpr dim) const {
    return std::ranges::all_of(dim.symbols(), [&](DimExpr s) { return find(s).has_value(); });
  }
  /// Unbinds all symbols, but keeps the allocated memory.
  void clear() { values_.clear(); }

 private:
  std::vector<std::optional<std::int64_t>> values_;
};

inline DimKind DimExpr::kind() const {
  if (is_constant()) return DimKind::constant;
  return offset_ == 0 ? node_->kind : DimKind::polynomial;
}
inline std::string_view DimExpr::name() const { return node_->name; }
inline DimExpr DimExpr::lhs() const { return node_->lhs; }
inline DimExpr DimExpr::rhs() const { return node_->rhs; }
inline std::uint32_t DimExpr::complexity() const { return is_constant() ? 0 : node_->complexity; }
inline std::size_t DimExpr::hash() const {
  return (is_constant() ? 0 : node_->hash * 8191) + static_cast<std::size_t>(offset_);
}

inline DimBounds DimExpr::bounds() const {
  const DimBounds offset{offset_, offset_};
  if (is_constant()) return offset;
  return offset_ == 0 ? node_->bounds : detail::add_bounds(node_->bounds, offset);
}

inline const std::vector<DimExpr>& DimExpr::symbols() const {
  static const std::vector<DimExpr> none;
  return is_constant() ? none : node_->symbols;
}

inline DimExpr::Polynomial DimExpr::polynomial() const {
  if (is_constant()) return offset_;
  if (overflowed()) return Polynomial::of(*this).mark_overflowed();
  if (node_->kind == DimKind::polynomial) return node_->terms + offset_;
  return Polynomial::of(DimExpr(node_, 0)) + offset_;
}

inline detail::Wide DimExpr::evaluate_exactly(const DimBindings& bindings) const {
  if (is_constant()) return offset_;
  if (node_->kind == DimKind::symbol)
    return detail::Wide{bindings.find(*this).value_or(0)} + offset_;
  if (overflowed()) return detail::wide_infinity;
  detail::Wide sum = offset_;
  const auto add = [&sum](detail::Wide term) {
    const bool is_exact = detail::is_finite(sum) && detail::is_finite(term);
    sum = is_exact ? sum + term : detail::wide_infinity;
  };
  if (node_->kind != DimKind::polynomial) {
    add(detail::evaluate_atom(node_->kind, lhs().evaluate_exactly(bindings),
                              rhs().evaluate_exactly(bindings)));
  }
  for (const auto& term : node_->terms.terms()) {
    detail::Wide product = term.coefficient;
    for (const DimExpr atom : term.factors)
      product = detail::wide_mul(product, atom.evaluate_exactly(bindings));
    add(product);
  }
  return detail::is_finite(sum) ? sum : detail::wide_infinity;
}

inline std::strong_ordering DimExpr::compare(DimExpr a, DimExpr b) {
  if (a.node_ == b.node_) return a.offset_ <=> b.offset_;
  if (a.is_constant() || b.is_constant()) return a.is_constant() <=> b.is_constant();
  const detail::DimNode& x = *a.node_;
  const detail::DimNode& y = *b.node_;
  if (x.kind != y.kind) return x.kind <=> y.kind;
  if (x.kind == DimKind::symbol) return x.name <=> y.name;
  if (x.kind != DimKind::polynomial) {
    return x.lhs != y.lhs ? compare(x.lhs, y.lhs) : compare(x.rhs, y.rhs);
  }
  const auto compare_terms = [](const Polynomial::Term& s, const Polynomial::Term& t) {
    if (s.factors == t.factors) return s.coefficient <=> t.coefficient;
    return s.factors < t.factors ? std::strong_ordering::less : std::strong_ordering::greater;
  };
  return std::lexicographical_compare_three_way(x.terms.terms().begin(), x.terms.terms().end(),
                                                y.terms.terms().begin(), y.terms.terms().end(),
                                                compare_terms);
}

}  // namespace graft

template <>
struct std::hash<graft::DimExpr> {
  std::size_t operator()(graft::DimExpr dim) const { return hash_value(dim); }
};
