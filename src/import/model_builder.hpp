// What importers need beyond `graft::ops`: `nn` ops, and values that must be known early.
#pragma once

#include <graft/tensor/nn.hpp>
#include <map>
#include <set>

#include "import/library/library.hpp"
#include "import/refuse.hpp"

namespace graft::import {

/// Thrown when the program's structure depends on these. The model is then read again, with the
/// values of the inputs that it is about to run on.
struct NeedsConstants {
  std::set<std::size_t> inputs{};
  std::set<std::string> symbols{};
  std::string where{};
};

class ModelBuilder : public ops::Builder {
 public:
  using ops::Builder::Builder;

  /// Runs `build`. The ops that it creates, and the errors that it throws, name `where`.
  void at(const std::string& where, FunctionRef<void()> build);

  /// For `loop`: by a loop's depth and place, the axes of its carried values that change.
  std::map<std::pair<int, std::string>, std::vector<std::vector<bool>>> loose_axes;
};

// Values. These throw NeedsConstants, or Error if the value depends on more than small inputs.

Tensor constant_tensor(Expr x);
Ints constant_integers(Expr x);
std::vector<double> constant_numbers(Expr x);

/// The value of a constant with one element.
std::optional<double> known_number(Expr x);
/// Throws NeedsConstants if that would make `x` constant.
void ask_for_constant(Expr x);

/// Exchanges each symbol that an op of `function` binds for what that op depends on, if it can.
void trace_to_inputs(Operation function, NeedsConstants& needs);

/// `x`, of a constant shape, as a constant if the shape analysis needs that to know its contents.
Expr folded(Expr x);
/// The elements of a few integers, symbolic or bound at run time if need be. A negative size fails
/// the run.
Dims sizes_in(Expr x);
Dims integers_in(Expr x);

// `nn` ops. On small integers they are decomposed at once, since the shape analysis reads `prim`.

Expr broadcasting(ScalarOp op, const Exprs& operands);
Expr add_n(const Exprs& terms);
Expr average(Expr x, const Ints& axes, bool keep_dims);
Expr layer_norm(Expr x, Expr scale, std::optional<Expr> bias, const Ints& axes, double epsilon);
Expr matrix_product(Expr a, Expr b);
Expr expand(Expr x, const Dims& sizes);
Expr reshape_by(Expr x, Expr shape, bool zero_copies);
Exprs split(Expr x, std::int64_t axis, const Dims& sizes);

}  // namespace graft::import
