// Rewrites the sizes of a whole function: fixes symbols to constants, or gives equal sizes one
// name.
//
//   func(%x: [n], %y: [m]) { require(n == m) ... }   =>   func(%x: [n], %y: [n]) { ... }
#pragma once

#include <deque>
#include <graft/ir/verifier.hpp>
#include <graft/tensor/prim.hpp>
#include <map>
#include <unordered_map>
#include <unordered_set>

namespace graft {
namespace detail {

/// Replaces every size in the types and attributes of `function`, in a fixed order.
inline void map_sizes(Op<func::Func> function, FunctionRef<DimExpr(Operation, DimExpr)> map) {
  const auto retype = [&](Operation op, ValueRange values) {
    for (const Value value : values) {
      const auto* type = value.type().as<TensorType>();
      if (type == nullptr) continue;
      Dims dims;
      for (const DimExpr dim : type->dims) dims.push_back(map(op, dim));
      if (!std::ranges::equal(dims, type->dims))
        value.set_type(op.context().type(TensorType{type->element, dims}));
    }
  };
  function.walk([&](Operation op) {
    retype(op, op.results());
    for (const Region region : op.regions()) {
      for (const Block block : region.blocks()) retype(op, block.arguments());
    }
    if (const auto* holder = op.interface<HoldsDims>())
      holder->map(op, [&](DimExpr dim) { return map(op, dim); });
  });
  func::update_type(function);
}

/// Uses each equality that a function requires of its arguments' sizes to eliminate one atom.
class SizeUnifier {
 public:
  explicit SizeUnifier(Op<func::Func> function) : function_(function) {}

  void run() {
    std::deque<DimExpr> original;
    for (const Operation op : function_->body.front().ops()) {
      const auto require = op.as<prim::Require>();
      if (!require) break;  // Later ones are about other symbols.
      if (require->relation != Relation::equal) continue;
      const auto solution = solve(require->lhs - require->rhs);
      if (!solution) continue;
      if (original.empty())
        map_sizes(function_, [&](Operation, DimExpr dim) { return original.emplace_back(dim); });
      // A replaced symbol is then checked by the signature. Any other atom keeps its `require`.
      replace(solution->first, solution->second, solution->first.is_symbol() ? Operation() : op);
    }
    if (original.empty()) return;

    // An op may infer the eliminated atom again, or another form of the same size. The function
    // then fails to verify, and the original sizes are restored.
    const DiagnosticCapture quiet(function_.context());
    if (succeeded(verify(function_))) return;
    map_sizes(function_, [&](Operation, DimExpr) {
      const DimExpr dim = original.front();
      original.pop_front();
      return dim;
    });
  }

 private:
  /// Solves `difference == 0` for one atom. Returns the atom and its value.
  std::optional<std::pair<DimExpr, DimExpr>> solve(DimExpr difference) const {
    std::optional<std::pair<DimExpr, DimExpr>> best;
    if (difference.overflowed()) return best;
    const DimExpr::Polynomial polynomial = difference.polynomial();
    for (const auto& [coefficient, factors] : polynomial.terms()) {
      if (factors.size() != 1 || (coefficient != 1 && coefficient != -1)) continue;
      const DimExpr atom = factors[0];
      if (atom.kind() == DimKind::floor_div || atom.kind() == DimKind::floor_mod) continue;
      const DimExpr value = atom - difference * coefficient;
      bool recurs = false;
      substitute(value, [&](DimExpr inner) {
        recurs |= inner == atom;
        return inner;
      });
      if (!recurs && (!best || merit(atom, value) > merit(best->first, best->second)))
        best = {atom, value};
    }
    return best;
  }

  /// Ranks a solution. It prefers the most complex atom, then a value that is never negative, then
  /// the symbol of the latest argument.
  std::tuple<std::uint32_t, bool, std::size_t> merit(DimExpr atom, DimExpr value) const {
    std::size_t position = 0;
    for (const Type input : function_->signature().inputs) {
      if (const auto* type = input.as<TensorType>();
          type != nullptr && std::ranges::count(type->dims, atom) != 0)
        break;
      ++position;
    }
    return {atom.complexity(), value.bounds().low >= 0, position};
  }

  void replace(DimExpr atom, DimExpr value, Operation spared) const {
    std::unordered_map<DimExpr, DimExpr> known;
    map_sizes(function_, [&](Operation op, DimExpr dim) {
      if (dim.is_constant() || op == spared) return dim;
      const auto [entry, added] = known.try_emplace(dim);
      if (added)
        entry->second =
            substitute(dim, [&](DimExpr inner) { return inner == atom ? value : inner; });
      return entry->second;
    });
  }

  Op<func::Func> function_;
};

}  // namespace detail

/// Turns the named symbols of `function` into constants. It fails if an op cannot take those sizes.
inline LogicalResult fix_sizes(Op<func::Func> function,
                               const std::map<std::string, std::int64_t>& sizes) {
  detail::map_sizes(function, [&](Operation, DimExpr dim) {
    return substitute(dim, [&](DimExpr atom) {
      const auto found = atom.is_symbol() ? sizes.find(std::string(atom.name())) : sizes.end();
      return found == sizes.end() ? atom : DimExpr(found->second);
    });
  });
  return verify(function);
}

}  // namespace graft
