// Writes `prim` ops as NumPy-like expressions, for decompositions and importers:
//
//   ops::Exprs decompose(ops::Builder& b) const {      // a Swish
//     const ops::Expr x = b(input);
//     return x * sigmoid(x * beta);
//   }
//
// Broadcasts are made explicit, and sizes that must agree are checked: at once where they are
// known, else when the program runs. Operands that make no sense throw `ops::BuildError`.
#pragma once

#include <graft/tensor/ops/builder.hpp>
#include <graft/tensor/ops/elementwise.hpp>
#include <graft/tensor/ops/reductions.hpp>
#include <graft/tensor/ops/views.hpp>

namespace graft {

/// Replaces every Decomposable op in `root` by what it decomposes into, until none is left.
inline LogicalResult decompose(Operation root) {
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
      ops::Builder builder(Builder::before(op));
      try {
        std::vector<Value> parts = op.interface<Decomposable>()->decompose(op, builder);
        if (parts.size() != op.num_results()) ops::fail("it gives the wrong number of results");
        for (std::size_t i = 0; i < parts.size(); ++i) {
          const ops::Expr declared = builder(op.result(i));
          parts[i] = conform(builder(parts[i]), declared.dims(),
                             "the result does not have the declared shape");
          if (parts[i].type() != declared.type()) ops::fail("it gives " + parts[i].type().str());
        }
        op.replace_with(parts);
      } catch (const ops::BuildError& error) {
        return op.error("cannot be decomposed: ", error.what());
      }
    }
  }
}

}  // namespace graft
