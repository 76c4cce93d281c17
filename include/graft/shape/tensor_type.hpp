// The type of a tensor: an element type and a DimExpr for each axis.
//
//   tensor<8x384xf32>    tensor<?x?x384xf32, "batch, 2*seq">    tensor<i1>
//
// Each `?` stands for the next expression of the string, which MLIR takes as the type's encoding.
#pragma once

#include <graft/ir.hpp>
#include <graft/shape/dims.hpp>
#include <graft/shape/element_type.hpp>

namespace graft {

namespace detail {
struct ContextDims {
  static constexpr TypeSpec spec{"shape.dims"};
  DimTable table;
};
inline DimTable& dim_table(Context& context) { return context.state<ContextDims>().table; }
}  // namespace detail

inline DimExpr DimExpr::symbol(Context& context, std::string_view name) {
  return detail::dim_table(context).symbol(name);
}

/// Returns a symbol that is new to the context, named `prefix` and a number.
inline DimExpr fresh_symbol(Context& context, std::string_view prefix) {
  return detail::dim_table(context).fresh_symbol(prefix);
}

/// Parses the text that `to_string` writes. Returns nothing if it is malformed.
inline std::optional<DimExpr> parse_dim(Context& context, std::string_view text) {
  return detail::parse_dim(detail::dim_table(context), text);
}

/// A constant is written as a number, and anything else as a string.
template <>
struct detail::AttributeTraits<DimExpr> : detail::StoredAsIs<DimExpr> {
  static constexpr std::string_view description = "size";
  static void print(TextWriter& out, DimExpr dim) {
    if (dim.is_constant()) {
      out << dim.value();
    } else {
      out.quoted(to_string(dim));
    }
  }
  static FailureOr<DimExpr> parse(TextReader& in) {
    const char* start = in.position();
    if (in.peek() != '"') {
      const auto number = in.attribute<std::int64_t>();
      if (!number) return failure();
      return *number;
    }
    const auto text = in.quoted();
    const auto dim = text ? parse_dim(in.context(), *text) : std::nullopt;
    if (!dim) return in.error_at(start, "expected a size, such as \"2*seq + 1\"");
    return *dim;
  }
};

/// Returns the element types' names in the IR's text, which are MLIR's.
constexpr auto enum_names(ElementType /*tag*/) {
  std::array<std::string_view, detail::element_infos.size()> names;
  std::ranges::transform(detail::element_infos, names.begin(), &detail::ElementInfo::mlir_name);
  return names;
}

/// Returns the format of an element for rules and proofs. A bool is an unsigned integer of one bit.
constexpr NumberFormat number_format(ElementType type) {
  const auto width = static_cast<unsigned>(type == ElementType::boolean ? 1 : 8 * size_of(type));
  if (is_float(type))
    return type == ElementType::bf16 ? NumberFormat::bfloat16() : NumberFormat::ieee(width);
  return is_signed_integer(type) ? NumberFormat::signed_integer(width)
                                 : NumberFormat::unsigned_integer(width);
}

/// The IR type of a dense tensor, whose extents may be symbolic.
struct TensorType {
  static constexpr TypeSpec spec{"tensor", "A dense tensor, whose extents may be symbolic."};
  ElementType element;
  Array<DimExpr> dims;
  GRAFT_FIELDS(TensorType, element, dims);

  std::int64_t rank() const { return std::ssize(dims); }
  bool is_static() const { return std::ranges::all_of(dims, &DimExpr::is_constant); }
  DimExpr element_count() const { return graft::element_count(dims); }

  NumberFormat number_format() const { return graft::number_format(element); }
  /// Returns the types at which rules are proved. A proof about elementwise ops holds for every
  /// shape, so rank 0 is enough.
  static std::vector<TensorType> examples() {
    using enum ElementType;
    std::vector<TensorType> types;
    for (const ElementType each :
         {f32, f64, f16, bf16, i8, i16, i32, i64, u8, u16, u32, u64, boolean})
      types.push_back({each, {}});
    return types;
  }

  void print(TextWriter& out) const {
    std::string symbolic;
    out << '<';
    for (const DimExpr dim : dims) {
      if (dim.is_constant()) {
        out << dim.value() << 'x';
      } else {
        out << "?x";
        symbolic += (symbolic.empty() ? "" : ", ") + to_string(dim);
      }
    }
    out << enum_names(element)[static_cast<std::size_t>(element)];
    if (!symbolic.empty()) (out << ", ").quoted(symbolic);
    out << '>';
  }

  static FailureOr<TensorType> parse(TextReader& in) {
    if (!in.expect("<")) return failure();
    Dims dims;
    std::vector<std::size_t> symbolic;
    while (in.peek() == '?' || detail::is_digit(in.peek())) {
      const bool unknown = in.consume("?");
      if (unknown) symbolic.push_back(dims.size());
      const FailureOr<std::int64_t> extent = unknown ? 0 : in.integer();
      if (!extent || !in.expect("x")) return failure();
      dims.emplace_back(*extent);
    }
    if (!detail::starts_identifier(in.peek())) return in.error("expected an element type");
    const auto element = in.attribute<ElementType>();
    if (!element || (!symbolic.empty() && failed(parse_symbolic(in, symbolic, dims))) ||
        !in.expect(">")) {
      return failure();
    }
    return TensorType{*element, dims};
  }

 private:
  static LogicalResult parse_symbolic(TextReader& in, const std::vector<std::size_t>& axes,
                                      Dims& dims) {
    const char* start = in.position();
    const FailureOr<std::string> text = in.consume(",") ? in.quoted() : std::string();
    detail::DimParser parser(detail::dim_table(in.context()), text ? std::string_view(*text) : "");
    bool valid = true;
    for (const std::size_t axis : axes) {
      valid = valid && (axis == axes.front() || parser.accept(','));
      dims[axis] = parser.sum();
      valid = valid && !dims[axis].is_constant();
    }
    if (valid && parser.at_end() && !parser.failed()) return success();
    return in.error_at(start, "each '?' needs a size, as in tensor<?x?xf32, \"batch, seq\">");
  }
};

/// Returns the type of `value`, which must be a tensor.
inline const TensorType& tensor_type(Value value) { return value.type().cast<TensorType>(); }

}  // namespace graft
