// What importers need beyond `graft::ops`: `nn` ops, and values that must be known early.
#pragma once

#include <graft/tensor/nn.hpp>
#include <map>
#include <set>

#include "import/library/library.hpp"
#include "import/refuse.hpp"

namespace graft::import {

/// Thrown when the program's structure depends on these inputs or symbols. The loader then imports
/// the model again, with the values of the inputs that it is about to run on.
struct NeedsConstants {
  std::set<std::size_t> inputs{};
  std::set<std::string> symbols{};
  std::string where{};
};

/// The builder that importers use. It also tracks their position in the model, for errors.
class ModelBuilder : public ops::Builder {
 public:
  using ops::Builder::Builder;

  /// Runs `build`, with `where` as the location of the ops that it creates and the errors that it
  /// throws.
  void at(const std::string& where, FunctionRef<void()> build);

  /// The axes of each loop's carried values that change, keyed by the loop's depth and location.
  /// Only `loop` uses this.
  std::map<std::pair<int, std::string>, std::vector<std::vector<bool>>> loose_axes;
};

// These evaluate `x` at import time. They throw `NeedsConstants` if it depends on small inputs or
// on symbols, and `Error` if it depends on more.

Tensor constant_tensor(Expr x);
Ints constant_integers(Expr x);
std::vector<double> constant_numbers(Expr x);

/// Returns the value of `x`, if it is a constant with one element.
std::optional<double> known_number(Expr x);
/// Throws `NeedsConstants` if specialising the model would make `x` a constant.
void ask_for_constant(Expr x);

/// Replaces each symbol in `needs` that an op of `function` binds by the inputs and symbols that
/// the op depends on, where possible.
void trace_to_inputs(Operation function, NeedsConstants& needs);

/// Folds `x` to a constant, if the shape analysis cannot otherwise know its contents. `x` must have
/// a constant shape.
Expr folded(Expr x);
/// These return the elements of a small integer tensor as sizes, which are symbolic or bound at run
/// time if necessary. With `sizes_in`, a negative element fails the run.
Dims sizes_in(Expr x);
Dims integers_in(Expr x);

// These create `nn` ops. An op on a small integer tensor is decomposed at once, since the shape
// analysis reads only `prim`.

Expr broadcasting(ScalarOp op, const Exprs& operands);
Expr add_n(const Exprs& terms);
Expr average(Expr x, const Ints& axes, bool keep_dims);
Expr layer_norm(Expr x, Expr scale, std::optional<Expr> bias, const Ints& axes, double epsilon);
Expr matrix_product(Expr a, Expr b);
Expr expand(Expr x, const Dims& sizes);
Expr reshape_by(Expr x, Expr shape, bool zero_copies);
Exprs split(Expr x, std::int64_t axis, const Dims& sizes);

}  // namespace graft::import
