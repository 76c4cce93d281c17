// Builds the arithmetic that rounds to a narrow type, and that unpacks one.
#pragma once

#include "import/library/library.hpp"
#include "import/onnx/proto.hpp"

namespace graft::import::onnx {

struct Narrowing {
  /// How float8e8m0 rounds. The others round to nearest, ties to even.
  enum class Direction : std::uint8_t { up, down, nearest };

  bool saturates = true;  ///< If false, a float that is too large becomes an infinity or NaN.
  Direction direction = Direction::up;
};

/// Converts `x` to a narrow type as ONNX's Cast does. Integers wrap.
Expr narrowed(Expr x, const NarrowType& type, Narrowing how = {});

/// Returns the tensor as a constant. One of a narrow type stays packed in memory, and ops unpack
/// it.
Expr constant_of(ops::Builder& builder, const StoredTensor& stored);

}  // namespace graft::import::onnx
