// Describes each launch of a lowered program in one line, for `FusionPolicy::explain`.
#pragma once

#include <graft/fusion/options.hpp>
#include <graft/lower/kernels.hpp>
#include <graft/lower/ops.hpp>

namespace graft::detail {

inline DimExpr bytes_in(ValueRange values) {
  DimExpr bytes = 0;
  for (const Value value : values) {
    const TensorType& type = tensor_type(value);
    bytes = bytes + type.element_count() * static_cast<std::int64_t>(size_of(type.element));
  }
  return bytes;
}

inline void explain_launches(Operation root, const FusionPolicy& policy) {
  SymbolTables symbols;
  root.walk([&](Operation op) {
    std::string what;
    if (const auto kernel = op.as<JitKernelOp>()) {
      const auto callee = symbols.lookup(op, kernel->kernel).as<kernel::Func>();
      what = concat("kernel ", kernel->kernel.view(), ": ",
                    callee && callee->ops ? callee->ops->view() : "unknown ops",
                    kernel->rows.empty() ? "" : ", on tiles of the rows before it");
    } else if (const auto matmul = op.as<LibraryMatmulOp>()) {
      what = concat("matmul ", to_string(matmul->extents), ", which no kernel can hold");
    } else if (op.is<LibraryConvOp>()) {
      what = concat("convolution to ", op.result().type(), ", which no kernel can hold");
    } else if (const auto attention = op.as<AttentionOp>()) {
      what = concat("attention ", to_string(attention->extents), ", which no kernel can hold");
    } else {
      return;
    }
    const std::string_view place = op.location().name();
    policy.explain(concat(what, place.empty() ? "" : " (", place, place.empty() ? "" : ")",
                          "; bytes in ", bytes_in(op.operands()), ", out ",
                          bytes_in(op.results())));
  });
}

}  // namespace graft::detail
