// Writes `prim` ops as NumPy-like expressions, for decompositions and importers:
//
//   ops::Exprs decompose(ops::Builder& b) const {      // a Swish
//     const ops::Expr x = b(input);
//     return x * sigmoid(x * beta);
//   }
//
// Broadcasts are made explicit, and sizes that must agree are checked: at once where they are
// known, else when the program runs. Invalid operands throw `ops::BuildError`.
#pragma once

#include <graft/tensor/ops/builder.hpp>
#include <graft/tensor/ops/elementwise.hpp>
#include <graft/tensor/ops/reductions.hpp>
#include <graft/tensor/ops/views.hpp>

namespace graft::detail {

/// Replaces a Decomposable op by its decomposition. Returns the reason if that fails.
inline std::optional<std::string> decompose_one(Operation op) try {
  ops::Builder builder(Builder::before(op));
  std::vector<Value> parts =
      builder.in_order([&] { return op.interface<Decomposable>()->decompose(op, builder); })
          .values();
  if (parts.size() != op.num_results()) return "it gives the wrong number of results";
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const ops::Expr declared = builder(op.result(i));
    parts[i] =
        conform(builder(parts[i]), declared.dims(), "the result does not have the declared shape");
    if (parts[i].type() != declared.type()) return "it gives " + parts[i].type().str();
  }
  op.replace_with(parts);
  return std::nullopt;
} catch (const ops::BuildError& error) {
  return error.what();
}

/// Decomposes the ops in `root` until none is Decomposable, without a rewrite driver.
inline LogicalResult decompose_all(Operation root) {
  constexpr int max_rounds = 32;
  for (int round = 0;; ++round) {
    std::vector<Operation> found;
    root.walk([&](Operation op) {
      if (op.interface<Decomposable>() != nullptr) found.push_back(op);
    });
    if (found.empty()) return success();
    if (round == max_rounds)
      return found[0].error("still decomposes after ", max_rounds, " rounds");
    for (const Operation op : found) {
      if (const auto why = decompose_one(op)) return op.error("cannot be decomposed: ", *why);
    }
  }
}

}  // namespace graft::detail
