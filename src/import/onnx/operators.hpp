// The table of ONNX operators. Each is a function from a node to its outputs.
#pragma once

#include <graft/runtime/onnx_node.hpp>
#include <map>

#include "import/library/library.hpp"
#include "import/model_builder.hpp"
#include "import/onnx/item.hpp"
#include "import/refuse.hpp"

namespace graft::import::onnx {

class OperatorTable {
 public:
  using Reader = std::function<Items(OnnxNode&)>;

  /// Registers an importer. `read` must capture nothing, and returns an `Expr`, `Exprs`, an `Item`
  /// or `Items`.
  template <class Read>
  void add(std::string_view name, Read /*read*/) {
    readers[name] = +[](OnnxNode& node) -> Items { return Read{}(node); };
  }
  /// Registers an importer that also takes the first input, widened from half precision. Its result
  /// is cast back to that input's type.
  template <class Read>
  void add_widened(std::string_view name, Read /*read*/) {
    readers[name] = +[](OnnxNode& node) -> Items {
      return cast(Read{}(node, widen(node[0])), node[0].element());
    };
  }

  std::map<std::string_view, Reader> readers;
};

void add_elementwise_operators(OperatorTable& table);
void add_reduction_operators(OperatorTable& table);
void add_normalisation_operators(OperatorTable& table);
void add_shape_operators(OperatorTable& table);
void add_indexing_operators(OperatorTable& table);
void add_matrix_operators(OperatorTable& table);
void add_image_operators(OperatorTable& table);
void add_control_operators(OperatorTable& table);
void add_quantization_operators(OperatorTable& table);
void add_attention_operators(OperatorTable& table);
void add_recurrent_operators(OperatorTable& table);
void add_signal_operators(OperatorTable& table);
void add_random_operators(OperatorTable& table);
void add_sampling_operators(OperatorTable& table);
void add_selection_operators(OperatorTable& table);
void add_sequence_operators(OperatorTable& table);
void add_optimizer_operators(OperatorTable& table);
void add_fused_operators(OperatorTable& table);
void add_fused_attention_operators(OperatorTable& table);

/// These import Gemm and Conv. With `defer_rounding`, a half-precision result is left in f32.
Expr read_gemm(OnnxNode& n, bool defer_rounding);
Expr read_conv(OnnxNode& n, bool defer_rounding);
/// Applies the activation that an attribute names. For each parameter that the activation has, this
/// calls `alpha` or `beta` with the default value.
Expr activate(std::string_view name, Expr x, FunctionRef<double(double)> alpha,
              FunctionRef<double(double)> beta);

/// Reads the window of a convolution or a pooling of the first input, including any `auto_pad`
/// padding.
Sliding read_padded_window(OnnxNode& n, Ints sizes);

/// Reads a list that is an attribute in older opsets and an input in newer ones. It is empty if
/// both are absent.
inline Ints attribute_or_input(OnnxNode& node, std::string_view name, std::size_t input) {
  return node.has_input(input) ? constant_integers(node[input]) : node.integers(name);
}
/// Like `attribute_or_input`, for a list that may stay symbolic.
inline Dims symbolic_list(OnnxNode& node, std::string_view name, std::size_t input) {
  if (node.has_input(input)) return integers_in(node[input]);
  const Ints sizes = node.integers(name);
  return {sizes.begin(), sizes.end()};
}

}  // namespace graft::import::onnx
