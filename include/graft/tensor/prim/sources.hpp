// The `prim` ops that have no operands: splats, iotas, sizes as tensors, and constants.
#pragma once

#include <graft/tensor/prim/common.hpp>
#include <graft/tensor/scalar_eval.hpp>

namespace graft::prim {

/// One element, written as MLIR writes it: `1.5 : f32`, `-3 : i64`, `true`, `0x7C00 : f16`.
struct Number {
  ElementType type;
  std::uint64_t bits;
  GRAFT_FIELDS(Number, type, bits);

  static constexpr Number of(ElementType type, double value) {
    return {type, from_double(type, value)};
  }
  bool operator==(const Number&) const = default;

  void print(TextWriter& out) const {
    if (type == ElementType::boolean) return out.attribute(bits != 0);
    TextWriter digits;
    const double value = to_double(type, bits);
    if (is_signed_integer(type)) {
      digits << to_integer(type, bits);
    } else if (!is_float(type)) {
      digits << bits;
    } else if (!std::isfinite(value)) {
      (digits << "0x").hex(bits, 2 * static_cast<int>(size_of(type)));
    } else if (type == ElementType::f64) {
      digits.attribute(value);
    } else {
      digits.attribute(static_cast<float>(value));
    }
    out << digits.view() << " : " << enum_names(type)[static_cast<std::size_t>(type)];
  }

  static FailureOr<Number> parse(TextReader& in) {
    if (in.keyword("true")) return Number{ElementType::boolean, 1};
    if (in.keyword("false")) return Number{ElementType::boolean, 0};
    const char* start = in.position();
    const std::string_view digits =
        in.rest().substr(0, in.rest().find_first_not_of("0123456789abcdefABCDEFx+-."));
    in.seek(start + digits.size());
    // MLIR leaves out the types i64 and f64.
    const bool hex = digits.starts_with("0x");
    Number number{digits.find('.') == digits.npos ? ElementType::i64 : ElementType::f64, 0};
    if (in.consume(":") && !in.read(number.type)) return failure();

    const auto read = [&](auto& value, auto... base) {
      const auto [end, error] =
          std::from_chars(digits.begin() + (hex ? 2 : 0), digits.end(), value, base...);
      return error == std::errc() && end == digits.end();
    };
    bool valid = false;
    if (hex || (!is_float(number.type) && !is_signed_integer(number.type))) {
      valid = read(number.bits, hex ? 16 : 10) &&
              number.bits == detail::wrap_to(number.type, number.bits);
    } else if (std::int64_t integer = 0; !is_float(number.type)) {
      valid = read(integer);
      if (valid) {
        number.bits = from_integer(number.type, integer);
        valid = to_integer(number.type, number.bits) == integer;
      }
    } else if (float single = 0; number.type == ElementType::f32) {
      valid = read(single);
      number = of(number.type, single);
    } else {
      double value = 0;
      valid = read(value);
      number = of(number.type, value);
    }
    if (!valid) return in.error_at(start, "expected a number that fits ", number.type);
    return number;
  }
};

struct Splat {
  static constexpr TensorSpec spec{"prim.splat", pure | speculatable,
                                   "A tensor whose elements are all `value`."};
  Number value;
  Shape shape{};
  Result<TensorType> output{};
  GRAFT_FIELDS(Splat, value, shape, output);

  // These three members make a splat the op that rules match and create as a constant.
  std::optional<Numeric> number() const {
    return Numeric::from_bits(output.typed().number_format(), value.bits);
  }
  static bool supports_number(Type type) { return type.is<TensorType>(); }
  static Splat of_number(Type type, Numeric number) {
    const TensorType& tensor = type.cast<TensorType>();
    return {{tensor.element, number.bits()}, tensor.dims, type};
  }

  FailureOr<Type> infer(InferContext& context) const {
    return detail::result_type(context, value.type, shape);
  }
  Scalar element(ElementBuilder& b, Indices /*at*/) const {
    return b.constant_bits(value.type, value.bits);
  }
};

struct Iota {
  static constexpr TensorSpec spec{"prim.iota", pure | speculatable,
                                   "The vector 0, 1, ..., `size` - 1."};
  ElementType type;
  DimExpr size;
  Result<TensorType> output{};
  GRAFT_FIELDS(Iota, type, size, output);

  FailureOr<Type> infer(InferContext& context) const {
    return detail::result_type(context, type, {&size, 1});
  }
  Scalar element(ElementBuilder& b, Indices at) const { return b.cast(at[0], type); }
};

struct GenerateShape {
  static constexpr TensorSpec spec{
      "prim.generate_shape", pure | speculatable,
      "A small tensor whose elements, in row-major order, are the sizes `contents`."};
  static constexpr std::int64_t max_elements = 64;
  ElementType type;
  Shape contents;
  Axes shape{};
  Result<TensorType> output{};
  GRAFT_FIELDS(GenerateShape, type, contents, shape, output);

  FailureOr<Type> infer(InferContext& context) const {
    if (is_float(type)) return context.error("gives integers or bools, not ", type);
    if (std::ranges::any_of(contents, &DimExpr::overflowed))
      return context.error("has a size that does not fit 64 bits");
    if (detail::checked_element_count(shape) != std::ssize(contents) ||
        std::ssize(contents) > max_elements) {
      return context.error("needs one size for each element, and at most ", max_elements);
    }
    return detail::result_type(context, type, Dims(shape.begin(), shape.end()));
  }
  Scalar element(ElementBuilder& b, Indices at) const {
    Scalar size = b.index(contents.empty() ? DimExpr(0) : contents.back());
    for (std::int64_t i = std::ssize(contents) - 2; i >= 0; --i) {
      const Scalar is_here =
          b.apply(ScalarOp::eq, detail::linear_index(b, at, output.typed().dims), b.index(i));
      size = b.apply(ScalarOp::select, is_here, b.index(contents[i]), size);
    }
    return b.cast(size, type);
  }
};

struct Constant {
  static constexpr TensorSpec spec{"prim.constant", pure | speculatable,
                                   "Dense, row-major, little-endian data, which may be unaligned."};
  Buffer data;
  Result<TensorType> output;
  GRAFT_FIELDS(Constant, data, output);

  /// Returns a constant that refers to the elements of `tensor`, or to a copy if they have no
  /// owner.
  static Constant of(Context& context, Tensor tensor) {
    tensor = tensor.with_plain_bools();
    if (!tensor.owner()) tensor = tensor.clone();
    return {Buffer({tensor.data(), tensor.byte_size()}, tensor.owner()),
            context.type(TensorType{tensor.type(), tensor.shape()})};
  }
  /// Returns a view of the data, which keeps it alive.
  Tensor tensor() const {
    return Tensor::view(output.typed().element, *as_constants(output.typed().dims), data.data(),
                        std::make_shared<Buffer>(data));
  }

  LogicalResult verify(InferContext& context) const {
    const ElementType type = output.typed().element;
    const auto shape = as_constants(output.typed().dims);
    const auto count = shape ? detail::checked_element_count(*shape) : std::nullopt;
    if (!count || *count * size_of(type) != data.size()) {
      return context.error("has ", data.size(), " bytes, which do not make a ", output.type());
    }
    const auto is_bool = [](std::byte byte) { return byte <= std::byte{1}; };
    if (type != ElementType::boolean || std::ranges::all_of(data.bytes(), is_bool))
      return success();
    return context.error("has a bool that is neither 0 nor 1");
  }
};

}  // namespace graft::prim
