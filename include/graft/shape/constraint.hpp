// Constraints between symbolic sizes, which are proved at compile time or checked at run time.
#pragma once

#include <graft/shape/dim_expr.hpp>
#include <graft/support/enums.hpp>

namespace graft {

/// How the two sides of a Constraint compare. To say that `b` divides `a`, require
/// `floor_mod(a, b)` to equal 0.
enum class Relation : std::uint8_t {
  equal,
  at_most,
  broadcasts,  ///< The left side is 1, or equal to the right.
};
constexpr auto enum_names(Relation /*tag*/) {
  using enum Relation;
  return detail::enum_table<Relation>(
      {{equal, "equal"}, {at_most, "at_most"}, {broadcasts, "broadcasts"}});
}

/// Requires that `lhs` stands in `relation` to `rhs`.
struct Constraint {
  Relation relation;
  DimExpr lhs, rhs;
  std::string_view what;  ///< The start of the error message. The text is not owned.

  bool overflowed() const { return lhs.overflowed() || rhs.overflowed(); }

  /// Returns true only if the constraint holds for all values of the symbols.
  bool is_proved() const {
    if (overflowed()) return false;
    if (relation == Relation::at_most) return provably_le(lhs, rhs);
    return lhs == rhs || (relation == Relation::broadcasts && lhs == 1);
  }
  /// Returns true only if the constraint can never hold, or a side has overflowed.
  bool is_disproved() const {
    if (overflowed()) return true;
    if (!provably_different(lhs, rhs)) return false;
    if (relation == Relation::at_most) return provably_le(rhs, lhs);
    return relation == Relation::equal || provably_different(lhs, 1);
  }

  /// Returns an error message that names both sides, with the values that `bindings` has.
  [[gnu::noinline, gnu::cold]] std::string explain(const DimBindings& bindings = {}) const {
    const auto side = [&](DimExpr dim) {
      if (dim.is_constant() || dim.overflowed() || !bindings.covers(dim)) return to_string(dim);
      return detail::explain_size(to_string(dim), dim.evaluate_exactly(bindings));
    };
    std::string inner;
    for (const DimExpr symbol : inner_symbols()) {
      if (bindings.find(symbol)) inner += (inner.empty() ? "" : ", ") + side(symbol);
    }
    const std::string text = std::string(what) + ": " + side(lhs) + verb() + side(rhs);
    return inner.empty() ? text : text + " (" + inner + ")";
  }
  /// Returns the words between the two sides in an error message.
  const char* verb() const {
    if (relation == Relation::equal) return " is not ";
    return relation == Relation::at_most ? " is more than " : " does not broadcast to ";
  }
  /// Returns the symbols of both sides, except a symbol that is a whole side.
  std::vector<DimExpr> inner_symbols() const {
    std::vector<DimExpr> symbols;
    std::set_union(lhs.symbols().begin(), lhs.symbols().end(), rhs.symbols().begin(),
                   rhs.symbols().end(), std::back_inserter(symbols));
    std::erase_if(symbols, [this](DimExpr symbol) { return symbol == lhs || symbol == rhs; });
    return symbols;
  }

  /// Returns the error message if the constraint does not hold. All its symbols must be bound.
  std::optional<std::string> violation(const DimBindings& bindings) const {
    const detail::Wide a = lhs.evaluate_exactly(bindings);
    const detail::Wide b = rhs.evaluate_exactly(bindings);
    const bool holds = a == b || (relation == Relation::at_most && a < b) ||
                       (relation == Relation::broadcasts && a == 1);
    if (holds && detail::is_finite(a) && detail::is_finite(b)) return std::nullopt;
    return explain(bindings);
  }
};

/// Collects the constraints that are not proved.
class Constraints : public std::vector<Constraint> {
 public:
  void add(Relation relation, DimExpr lhs, DimExpr rhs, std::string_view what) {
    if (Constraint{relation, lhs, rhs, what}.is_proved()) return;
    const bool must_be_equal =
        relation == Relation::broadcasts && (rhs == 1 || provably_different(lhs, 1));
    push_back({must_be_equal ? Relation::equal : relation, lhs, rhs, what});
  }
};

}  // namespace graft
