// Creates `nn` ops for the importers, and decomposes those that compute sizes.
#include "import/model_builder.hpp"

namespace graft::import {
namespace {

template <class T>
Expr create_or_decompose(Expr data, const T& op) {
  return ShapeAnalysis::tracks(data) ? op.decompose(data.builder())[0] : data.builder().create(op);
}

/// Returns `a / b` as a size, if the division is symbolically exact. Exporters write
/// `x.numel() // batch` for `seq`. That equals `seq` once `batch` is required not to be 0, for
/// which the formats leave division undefined.
std::optional<Expr> exact_quotient(Expr a, Expr b) {
  ops::Builder& builder = a.builder();
  if (a.element() != ElementType::i64 || b.element() != ElementType::i64) return std::nullopt;
  const auto top = builder.shapes().sizes(a);
  const auto bottom = builder.shapes().sizes(b);
  if (!top || !bottom || top->size() != 1 || bottom->size() != 1) return std::nullopt;
  const DimExpr divisor = bottom->front();
  const auto quotient = divide_exactly(top->front(), divisor);
  if (!quotient || divisor.is_constant() || divisor.bounds().low < 0) return std::nullopt;
  builder.require(Relation::at_most, 1, divisor, "a size is divided by 0");
  return reshape(builder.scalar(ElementType::i64, *quotient), broadcast_shapes(a.dims(), b.dims()));
}

}  // namespace

void ModelBuilder::at(const std::string& where, FunctionRef<void()> build) {
  const Location outer = ir().location();
  ir().set_location(ir().context().location(where));
  try {
    build();
  } catch (NeedsConstants& needs) {
    if (needs.where.empty()) needs.where = where;
    throw;
  } catch (const std::runtime_error& error) {
    refuse("{}: {}", where, error.what());
  }
  ir().set_location(outer);
}

Expr broadcasting(ScalarOp op, const Exprs& operands) {
  const Expr last = operands.back();
  if (const auto size = op == ScalarOp::div ? exact_quotient(operands[0], last) : std::nullopt)
    return *size;
  const auto is_like_last = [&](Expr x) { return x.type() == last.type(); };
  const Expr first = operands[op == ScalarOp::select ? 1 : 0];
  if (std::ranges::all_of(operands, is_like_last) || first.element() != last.element() ||
      !is_defined_on(op, last.element())) {
    return elementwise(op, operands);  // There is nothing to broadcast, or an error to report.
  }
  return create_or_decompose(last, nn::Elementwise{.op = op, .inputs = operands.values()});
}

Expr add_n(const Exprs& terms) {
  if (terms.empty()) refuse("there is nothing to add");
  return create_or_decompose(terms[0], nn::AddN{.inputs = terms.values()});
}

Expr average(Expr x, const Ints& axes, bool keep_dims) {
  if (!is_float(x.element())) return mean(x, axes, keep_dims);
  return x.builder().create(
      nn::Mean{.input = x, .axes = ops::sorted_axes(axes, x.rank()), .keep_dims = keep_dims});
}

Expr layer_norm(Expr x, Expr scale, std::optional<Expr> bias, const Ints& axes, double epsilon) {
  return x.builder().create(nn::LayerNorm{.input = x,
                                          .scale = scale,
                                          .bias = bias ? Value(*bias) : Value(),
                                          .axes = axes,
                                          .epsilon = epsilon});
}

Expr matrix_product(Expr a, Expr b) { return a.builder().create(nn::Matmul{.lhs = a, .rhs = b}); }

Expr expand(Expr x, const Dims& sizes) {
  return create_or_decompose(x, nn::Expand{.input = x, .shape = x.builder().sizes(sizes)});
}

Expr reshape_by(Expr x, Expr shape, bool zero_copies) {
  // A 0 or a -1 in a shape that is a model input changes which sizes are equal, so the model is
  // specialised on that input.
  if (shape.is_argument()) ask_for_constant(shape);
  const nn::Reshape op{.input = x, .shape = folded(shape), .zero_copies = zero_copies};
  const auto sizes = x.builder().shapes().sizes(op.shape);
  if (shape.rank() != 1) refuse("a shape must be a vector, not {}", shape.type().str());
  if (sizes && std::ranges::none_of(*sizes, detail::may_be_sentinel))
    return create_or_decompose(x, op);
  return op.decompose(x.builder())[0];  // Its type has symbols that only the decomposition binds.
}

Exprs split(Expr x, std::int64_t axis, const Dims& sizes) {
  const nn::Split op{.input = x, .axis = x.axis(axis), .sizes = sizes};
  return ShapeAnalysis::tracks(x) ? op.decompose(x.builder())
                                  : x.builder()(x.builder().create_op(op).results());
}

}  // namespace graft::import
