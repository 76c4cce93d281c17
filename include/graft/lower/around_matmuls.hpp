// Rewrites that prepare matmuls for a library: they let it read operands in place, widen the types
// that it lacks, merge matmuls, and turn whole-tensor extremes into epilogues.
//
//   matmul(a, transpose(b) * s)    =>   matmul(a, transpose(b * s))
//   matmul(x, w1), matmul(x, w2)   =>   slices of matmul(x, concat(w1, w2))
//   max(x)                         =>   max(max of each row of x)
#pragma once

#include <graft/lower/viewed.hpp>
#include <graft/rewrite.hpp>
#include <graft/target.hpp>
#include <graft/tensor/prim.hpp>

namespace graft::detail {

/// Scales a matmul's operand before it is transposed, so that the transpose becomes strides, and
/// the scaling joins the kernel that makes the operand.
struct ScaleBeforeView : InterfaceRewritePattern<Elementwise> {
  LogicalResult match_and_rewrite(Operation op, PatternRewriter& rewriter) const {
    Operation view;
    for (const Value operand : op.operands()) {
      const Operation source = operand.defining_op();
      if (source.is<prim::Splat>()) continue;
      if (view || !reorders(source) || !operand.has_one_use())
        return rewriter.decline("it is not a function of one reordered tensor");
      view = source;
    }
    if (!view || !feeds_matmul(op.result())) return rewriter.decline("it feeds no matmul");

    const Shape& dims = tensor_type(view.operand(0)).dims;
    ValueMap earlier;
    for (const Value operand : op.operands()) {
      const auto splat = operand.defining_op<prim::Splat>();
      earlier.map(operand,
                  splat ? Value(rewriter.create(prim::Splat{.value = splat->value, .shape = dims}))
                        : view.operand(0));
    }
    const Value scaled = rewriter.clone(op, earlier).result();
    scaled.set_type(rewriter.type(TensorType{tensor_type(scaled).element, dims}));
    ValueMap later;
    later.map(view.operand(0), scaled);
    const Value result = rewriter.clone(view, later).result();
    result.set_type(op.result().type());
    return rewriter.replace(op, result);
  }

 private:
  static bool reorders(Operation op) { return op.is<prim::Transpose>() || op.is<prim::Reshape>(); }
  static bool feeds_matmul(Value value) {
    constexpr int most_views = 8;
    for (int views = 0; views <= most_views && value.has_one_use(); ++views) {
      const Operation user = (*value.uses().begin()).user();
      if (!reorders(user)) return user.is<prim::Matmul>();
      value = user.result();
    }
    return false;
  }
};

/// Whether a matmul of halves has so few rows that a fused reduction is quicker, since that reads
/// the right operand only once.
inline bool prefers_reduction(Op<prim::Matmul> op) {
  constexpr std::int64_t few_rows = 4;
  const TensorType& type = op->output.typed();
  return type.dims[type.rank() - 2].bounds().high <= few_rows &&
         !Viewed::of(op->rhs).op().is<prim::Constant>();
}

/// Computes an f16 or bf16 matmul in f32 if the library lacks those types. With bf16 dot products,
/// only the result is widened.
struct WidenHalfMatmul : OpRewritePattern<prim::Matmul> {
  Target target;
  bool strict_math = false;

  LogicalResult match_and_rewrite(Op<prim::Matmul> op, PatternRewriter& rewriter) const {
    const ElementType type = op->lhs.typed().element, result = op->output.typed().element;
    const bool has_dots =
        type == ElementType::bf16 && target.has_bf16_dot_products() && !strict_math;
    if (!target.kind.has_matmul || target.kind.has_half_matmul || !is_half(type) ||
        prefers_reduction(op) || (has_dots && result == ElementType::f32))
      return rewriter.decline("it needs no wider type");
    const auto widened = [&](Value x) -> Value {
      return rewriter.create(prim::Cast{.input = x, .to = ElementType::f32});
    };
    const Value product =
        rewriter.create(has_dots ? prim::Matmul{op->lhs, op->rhs, ElementType::f32}
                                 : prim::Matmul{widened(op->lhs), widened(op->rhs)});
    return rewriter.replace(op, prim::Cast{.input = product, .to = result});
  }
};

/// Whether a matmul has a few rows, and weights that are widened from halves or quantised codes. On
/// a target that does not pack weights, that is also best as a fused reduction. With more rows, a
/// separate kernel that widens the weights for the library pays.
inline bool widens_weights_for_few_rows(Op<prim::Matmul> op) {
  const Viewed rhs = Viewed::of(op->rhs);
  const bool is_widened =
      Quantized::match(op->rhs) || (rhs.op().is<prim::Cast>() && is_half(rhs.operand(0).element()));
  return is_widened && prefers_reduction(op);
}

/// Splits the maximum or minimum of a whole tensor, as in dynamic quantisation, into one for each
/// row and one over those. The first can join the epilogue that computes the rows.
struct ExtremeOfEachRowFirst : OpRewritePattern<prim::Reduce> {
  LogicalResult match_and_rewrite(Op<prim::Reduce> op, PatternRewriter& rewriter) const {
    constexpr std::int64_t shortest_row = 64;
    const TensorType& type = op->input.typed();
    if ((op->kind != ReduceKind::max && op->kind != ReduceKind::min) ||
        op->output.typed().rank() != 0 || type.dims.back().bounds().low < shortest_row ||
        type.element_count() == type.dims.back() || !op->input.defining_op())
      return rewriter.decline("it is no extreme of many computed rows");
    const Value rows = rewriter.create(
        prim::Reduce{.input = op->input, .kind = op->kind, .axes = {type.rank() - 1}});
    const Value flat =
        rewriter.create(prim::Reshape{.input = rows, .shape = {tensor_type(rows).element_count()}});
    return rewriter.replace(op, prim::Reduce{.input = flat, .kind = op->kind, .axes = {0}});
  }
};

/// Merges matmuls of one input by constant weights into one matmul by the concatenated weights. A
/// target that runs tiles avoids this copy: it runs the matmuls in turn on each tile of the input.
struct MergeSiblingMatmuls : OpRewritePattern<prim::Matmul> {
  Target target;

  LogicalResult match_and_rewrite(Op<prim::Matmul> op, PatternRewriter& rewriter) const {
    if (!target.kind.has_matmul || target.kind.runs_tiles || !weights_of(op))
      return rewriter.decline("it has no weights to merge");
    std::vector<Op<prim::Matmul>> siblings;
    for (const Use use : op->lhs.uses()) {
      const auto other = use.user().as<prim::Matmul>();
      if (other && other.block() == op.block() && other->lhs == op->lhs && other->rhs != op->lhs &&
          other->to == op->to && weights_of(other))
        siblings.push_back(other);
    }
    std::ranges::sort(siblings, [](Operation a, Operation b) { return a.is_before(b); });
    std::size_t bytes = 0;
    for (const auto sibling : siblings) bytes += weights_of(sibling)->tensor.byte_size();
    if (siblings.size() < 2 || bytes > most_bytes) return rewriter.decline("merging would not pay");

    rewriter.set_insertion_point(InsertionPoint::before(siblings[0]));
    const Tensor merged = side_by_side(siblings);
    const std::int64_t rank = op->lhs.typed().rank();
    Dims dims = op->rhs.typed().dims.to_vector();
    dims.back() = merged.shape()[1];
    const Value lhs = op->lhs;
    const Value rhs = rewriter.create(
        prim::Broadcast{.input = rewriter.create(prim::Constant::of(op.context(), merged)),
                        .axes = {rank - 2, rank - 1},
                        .shape = dims});
    const Value product = rewriter.create(prim::Matmul{lhs, rhs, op->to});
    Dims starts(rank, 0);
    std::vector<Value> parts;
    for (const auto sibling : siblings) {
      const Shape& shape = sibling->output.typed().dims;
      parts.push_back(rewriter.create(
          prim::Slice{.input = product, .starts = starts, .steps = Ints(rank, 1), .shape = shape}));
      starts.back() = starts.back() + shape.back();
    }
    for (std::size_t i = 0; i < parts.size(); ++i) {
      if (failed(rewriter.replace(siblings[i], parts[i]))) return failure();
    }
    return success();
  }

 private:
  /// With more bytes of weights than this, each matmul fills the GPU alone.
  static constexpr std::size_t most_bytes = std::size_t{64} << 20;

  struct Weights {
    Tensor tensor;
    bool transposed;
  };

  /// Returns the constant matrix that the right operand broadcasts or transposes, if there is one.
  static std::optional<Weights> weights_of(Op<prim::Matmul> op) {
    Value value = op->rhs;
    const std::int64_t rank = op->rhs.typed().rank();
    if (const auto spread = value.defining_op<prim::Broadcast>()) {
      if (spread->axes.to_vector() != Ints{rank - 2, rank - 1} ||
          spread->input.typed().dims.to_vector() != pick(spread->shape, spread->axes))
        return std::nullopt;
      value = spread->input;
    }
    const auto transpose = value.defining_op<prim::Transpose>();
    const auto constant =
        (transpose ? Value(transpose->input) : value).defining_op<prim::Constant>();
    if (!constant || tensor_type(value).rank() != 2) return std::nullopt;
    return Weights{constant->tensor(), transpose && transpose->permutation[0] == 1};
  }

  static Tensor side_by_side(const std::vector<Op<prim::Matmul>>& matmuls) {
    const auto columns_of = [](Op<prim::Matmul> op) { return op->rhs.typed().dims.back().value(); };
    const TensorType& type = matmuls[0]->rhs.typed();
    const std::int64_t depth = type.dims[type.rank() - 2].value();
    std::int64_t width = 0;
    for (const auto matmul : matmuls) width += columns_of(matmul);
    Tensor merged(type.element, {depth, width});
    std::int64_t first = 0;
    for (const auto matmul : matmuls) {
      const auto [tensor, transposed] = *weights_of(matmul);
      const std::int64_t columns = columns_of(matmul);
      for (std::int64_t k = 0; k < depth; ++k) {
        for (std::int64_t j = 0; j < columns; ++j)
          merged.set_bits(k * width + first + j,
                          tensor.bits(transposed ? j * depth + k : k * columns + j));
      }
      first += columns;
    }
    return merged;
  }
};

}  // namespace graft::detail
