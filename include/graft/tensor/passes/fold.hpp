// Constant folding for `prim` ops.
//
//   add(splat(1), splat(2))                            =>   splat(3)
//   mul(generate_shape([n]), generate_shape([2*m]))    =>   generate_shape([2*m*n])
//
// Folding does not make large data grow: splats, iotas, views and widening casts of large constants
// stay as they are, for kernels to read through. The weights of matmuls and convolutions are not
// widened until it is known which types the target can take.
#pragma once

#include <graft/rewrite.hpp>
#include <graft/tensor/detail/evaluate_op.hpp>
#include <graft/tensor/ops/builder.hpp>

namespace graft::detail {

/// Whether `op` is a view: each element of its result is an element of its only operand.
inline bool is_plain_view(Operation op) {
  return op.is<prim::Broadcast>() || op.is<prim::Reshape>() || op.is<prim::Transpose>() ||
         op.is<prim::Slice>() || op.is<prim::Window>();
}

inline bool computes_a_tensor(Operation op) {
  return op.has(pure) && op.num_operands() > 0 && op.num_results() == 1 && op.num_regions() == 0 &&
         op.result().type().is<TensorType>();
}

inline std::optional<prim::Number> splat_value(Value value) {
  const auto splat = value.defining_op<prim::Splat>();
  return splat ? std::optional(splat->value) : std::nullopt;
}

inline bool may_divide_by_zero(Operation op) {
  const auto* elementwise = op.interface<Elementwise>();
  if (elementwise == nullptr ||
      !divides_integers(elementwise->op, tensor_type(op.result()).element))
    return false;
  const auto divisor = splat_value(op.operand(1));
  return !divisor || divisor->bits == 0;
}

inline LogicalResult replace_with_splat(PatternRewriter& rewriter, Operation op, ElementBits bits) {
  const TensorType& type = tensor_type(op.result());
  return rewriter.replace(op, prim::Splat{.value = {type.element, bits}, .shape = type.dims});
}

inline LogicalResult replace_with_tensor(PatternRewriter& rewriter, Operation op,
                                         const Tensor& tensor) {
  return rewriter.replace(op, Value(ops::Builder(Builder::before(op)).constant(tensor)));
}

/// Folds an op with an empty result, or an elementwise op or a view of splats, into a splat.
struct FoldSplats : TraitRewritePattern<pure> {
  static constexpr int benefit = 4;
  LogicalResult match_and_rewrite(Operation op, PatternRewriter& rewriter) const {
    if (!computes_a_tensor(op)) return rewriter.decline("it computes no tensor");
    const TensorType& type = tensor_type(op.result());
    if (std::ranges::count(type.dims, DimExpr(0)) != 0) return replace_with_splat(rewriter, op, 0);
    const auto* elementwise = op.interface<Elementwise>();
    if (elementwise == nullptr && !op.is<prim::Cast>() && !is_plain_view(op)) {
      return rewriter.decline("it is neither elementwise nor a view");
    }
    std::array<ElementBits, 3> bits{};
    for (std::size_t i = 0; i < op.num_operands(); ++i) {
      const auto number = splat_value(op.operand(i));
      if (!number) return rewriter.decline("an operand is not a splat");
      bits[i] = number->bits;
    }
    if (may_divide_by_zero(op)) return rewriter.decline("it fails, which the run will report");
    const ElementType from = tensor_type(op.operands().back()).element;
    return replace_with_splat(
        rewriter, op,
        elementwise != nullptr ? evaluate(elementwise->op, from, {bits.data(), op.num_operands()})
                               : evaluate_cast(from, type.element, bits[0]));
  }
};

/// Folds shape arithmetic into one `prim.generate_shape`, or into a constant.
struct FoldSizes : TraitRewritePattern<pure> {
  static constexpr int benefit = 3;
  LogicalResult match_and_rewrite(Operation op, PatternRewriter& rewriter) const {
    constexpr std::int64_t longest = 8;  // Reading an element costs one select per element.
    if (!(computes_a_tensor(op) || op.is<prim::GenerateShape>()) ||
        !ShapeAnalysis::tracks(op.result())) {
      return rewriter.decline("its result is not a few integers");
    }
    const TensorType& type = tensor_type(op.result());
    if (type.rank() > 1 || type.element_count().value() > longest)
      return rewriter.decline("it is no shape");
    const auto sizes = ShapeAnalysis::of(op.program()).sizes(op.result());
    if (!sizes) return rewriter.decline("its contents are not known");
    const Ints shape = *as_constants(type.dims);
    if (const auto numbers = as_constants(*sizes)) {
      return replace_with_tensor(
          rewriter, op,
          reference::cast(Tensor::view(ElementType::i64, shape, numbers->data()), type.element));
    }
    if (op.is<prim::GenerateShape>()) return rewriter.decline("it is gathered already");
    return rewriter.replace(
        op, prim::GenerateShape{.type = type.element, .contents = *sizes, .shape = shape});
  }
};

/// Interprets an op whose operands are constants, splats or views of them.
struct FoldConstants : TraitRewritePattern<pure> {
  static constexpr int benefit = 2;
  /// A result of up to `small_bytes` is folded if it has no more elements than its sources. No
  /// tensor above `most_bytes` is folded.
  static constexpr std::int64_t small_bytes = 16 << 10, most_bytes = 256 << 20;
  /// Bounds the compile time that folding one matmul may take.
  static constexpr std::int64_t most_multiplies = 1 << 26;
  /// Whether to widen narrow weights at compile time, instead of in every run.
  bool widens_weights = false;

  LogicalResult match_and_rewrite(Operation op, PatternRewriter& rewriter) const {
    if (!computes_a_tensor(op) || op.is<prim::Conv>()) return rewriter.decline("it is not folded");
    Size stored;
    for (const Value operand : op.operands()) {
      const auto size = stored_size(operand);
      if (!size) return rewriter.decline("an operand is not constant");
      stored = {std::max(stored.elements, size->elements), std::max(stored.bytes, size->bytes)};
    }
    const auto size = static_size(op.result());
    if (!size || (size->elements > stored.elements && !op.is<prim::Unpack>()))
      return rewriter.decline("the result would be larger than its sources");
    if (size->bytes > stored.bytes) {
      const bool is_large = size->bytes > small_bytes;
      // Even small 8-bit weights must stay 8-bit, so that their matmul can be an integer one.
      const bool widens_codes = op.is<prim::Cast>() && is_byte(tensor_type(op.operand(0)).element);
      if ((is_large || widens_codes) && (becomes_weights(op.result()) ? !widens_weights : is_large))
        return rewriter.decline("the result would be larger than its sources");
    }
    const bool shares_data = op.is<prim::Reshape>() && op.operand(0).defining_op<prim::Constant>();
    if (is_plain_view(op) && !shares_data && size->bytes > small_bytes && !is_filter(op.result()))
      return rewriter.decline("it is a large view");
    for (const Value operand : op.operands()) {
      if (static_size(operand)->bytes > std::max(stored.bytes, small_bytes))
        return rewriter.decline("an operand is a large broadcast");
    }
    if (op.is<prim::Matmul>() &&
        size->elements * tensor_type(op.operand(0)).dims.back().value() > most_multiplies) {
      return rewriter.decline("it would take too long");
    }
    const auto result = evaluate_quietly(op);
    return result ? replace_with_tensor(rewriter, op, *result)
                  : rewriter.decline("it fails, which the run will report");
  }

 private:
  struct Size {
    std::int64_t elements = 0, bytes = 0;
  };

  /// Whether a matmul or a convolution reads `value`, perhaps through up to `steps` views, casts
  /// and elementwise ops.
  static bool becomes_weights(Value value, int steps = 12) {
    return std::ranges::any_of(value.uses(), [steps](Use use) {
      const Operation user = use.user();
      if (!computes_a_tensor(user)) return false;
      if (user.interface<Fusible>() == nullptr) return user.interface<Reduction>() == nullptr;
      const bool passes_it_on =
          is_plain_view(user) || user.is<prim::Cast>() || user.interface<Elementwise>() != nullptr;
      return steps > 0 && passes_it_on && user.result().has_one_use() &&
             becomes_weights(user.result(), steps - 1);
    });
  }

  static bool is_filter(Value value) {
    return std::ranges::all_of(value.uses(), [&](Use use) {
      return use.user().is<prim::Conv>() && use.user().operand(1) == value;
    });
  }

  static std::optional<Size> static_size(Value value) {
    const auto* type = value.type().as<TensorType>();
    if (type == nullptr || !type->is_static()) return std::nullopt;
    const auto count = checked_element_count(*as_constants(type->dims));
    const auto each = static_cast<std::int64_t>(size_of(type->element));
    if (!count || *count > most_bytes / each) return std::nullopt;
    return Size{*count, *count * each};
  }

  /// Returns the size of the data behind `value`, if it is a constant or a splat under a few views.
  static std::optional<Size> stored_size(Value value) {
    constexpr int most_views = 6;
    Value source = value;
    int views = 0;
    for (; views < most_views && is_plain_view(source.defining_op()); ++views)
      source = source.defining_op().operand(0);
    const bool is_splat = source.defining_op().is<prim::Splat>();
    if (!is_splat && !source.defining_op().is<prim::Constant>()) return std::nullopt;
    for (; static_size(value); value = value.defining_op().operand(0)) {
      if (views-- != 0) continue;
      if (!is_splat) return static_size(source);
      return Size{1, static_cast<std::int64_t>(size_of(tensor_type(source).element))};
    }
    return std::nullopt;
  }

  static FailureOr<Tensor> evaluate_quietly(Operation op) {
    const DiagnosticCapture quiet(op.context());
    bool has_symbols = false;
    if (const auto* holder = op.interface<HoldsDims>()) {
      holder->map(op, [&](DimExpr dim) {
        has_symbols |= !dim.is_constant();
        return dim;
      });
    }
    if (has_symbols) return failure();
    std::vector<Tensor> operands;
    for (const Value operand : op.operands()) {
      const auto tensor = evaluate_quietly(operand.defining_op());
      if (!tensor) return failure();
      operands.push_back(*tensor);
    }
    return evaluate_tensor_op(op, operands, {});
  }
};

}  // namespace graft::detail
