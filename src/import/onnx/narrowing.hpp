// Arithmetic that rounds to a narrow type, and that unpacks one.
#pragma once

#include "import/library/library.hpp"
#include "import/onnx/proto.hpp"

namespace graft::import::onnx {

struct Narrowing {
  /// How float8e8m0 rounds. The others round to nearest, ties to even.
  enum class Direction : std::uint8_t { up, down, nearest };

  bool saturates = true;  ///< Else a float that is too large becomes an infinity or NaN.
  Direction direction = Direction::up;
};

/// As ONNX's Cast. An integer wraps.
Expr narrowed(Expr x, const NarrowType& type, Narrowing how = {});

/// The tensor's values. Those of a narrow type stay packed in memory.
Expr constant_of(ops::Builder& builder, const StoredTensor& stored);

}  // namespace graft::import::onnx
