// The semantics of tensor ops for `check_rules`: the interpreter's results, compared bit for bit.
#pragma once

#include <graft/check/search.hpp>
#include <graft/tensor/interpreter.hpp>

namespace graft {

/// Pass one of these to `check_rules` to test patterns on tensor ops.
struct TensorSemantics {
  using Datum = Tensor;
  /// The limit on exhaustive testing. The interpreter is too slow to try every pair of bytes.
  static constexpr unsigned exhaustive_bits = 9;

  /// Returns the types to test: every element type, as a scalar and in small, empty and symbolic
  /// shapes.
  static std::vector<Type> types(Context& context) {
    std::vector<Type> all;
    for (const Dims& dims :
         {Dims{}, Dims{2, 3}, Dims{0, 2}, Dims{1, DimExpr::symbol(context, "n"), 2}}) {
      using enum ElementType;
      for (const ElementType element :
           {f32, i32, boolean, i64, f16, f64, u8, bf16, i8, i16, u16, u32, u64})
        all.push_back(context.type(TensorType{element, dims}));
    }
    return all;
  }

  static ElementBits draw(ElementType type, Choices& choices) {
    if (is_float(type)) return from_double(type, choices.edge_value<double>());
    const auto width = static_cast<unsigned>(type == ElementType::boolean ? 1 : 8 * size_of(type));
    return from_integer(type, choices.edge_value<std::int64_t>(width));
  }

  static std::vector<Tensor> draw(std::span<const Type> types, Choices& choices) {
    DimBindings sizes;
    std::vector<Tensor> tensors;
    for (const Type each : types) {
      const auto& type = each.cast<TensorType>();
      for (const DimExpr dim : type.dims) {
        for (const DimExpr symbol : dim.symbols()) {
          if (!sizes.find(symbol)) sizes.bind(symbol, choices.one_of({1, 0, 2, 5}));
        }
      }
      Tensor& tensor = tensors.emplace_back(type.element, graft::evaluate(type.dims, sizes));
      for (std::int64_t i = 0; i < tensor.size(); ++i)
        tensor.set_bits(i, draw(type.element, choices));
    }
    return tensors;
  }

  static std::optional<std::vector<Tensor>> evaluate(Op<func::Func> function,
                                                     std::span<const Tensor> inputs) {
    return interpret(function, inputs);
  }

  /// Formats a tensor for comparison. All NaNs print alike.
  static std::string describe(const Tensor& tensor) {
    TextWriter out;
    out << tensor.describe() << " {";
    for (std::int64_t i = 0; i < tensor.size(); ++i) {
      const double value = to_double(tensor.type(), tensor.bits(i));
      out << (i > 0 ? ", " : "");
      if (value != value) {
        out << "nan";
      } else if (is_float(tensor.type())) {
        out << value;
      } else if (is_signed_integer(tensor.type())) {
        out << to_integer(tensor.type(), tensor.bits(i));
      } else {
        out << tensor.bits(i);
      }
    }
    return (out << '}').take();
  }
};

}  // namespace graft
