// RUN: -p preprocess
// Shape arithmetic is understood, so the reshape and the expand get symbolic shapes and no operands.
func.func @heads(%x: tensor<?x?x8xf32, "b, s">, %bias: tensor<2x1xf32>) -> tensor<?x2x4xf32, "b*s"> {
  %dims = prim.generate_shape {type = i64, contents = ["b", "s"], shape = [2]} : tensor<2xi64>
  %rows = prim.reduce %dims {kind = product, axes = [0]} : tensor<i64>
  %first = prim.reshape %rows {shape = [1]} : tensor<1xi64>
  %rest = prim.generate_shape {type = i64, contents = [-1, 4], shape = [2]} : tensor<2xi64>
  %shape = prim.concat %first, %rest {axis = 0} : tensor<3xi64>
  %y = nn.reshape %x, %shape {zero_copies = false} : tensor<?x2x4xf32, "b*s">
  %wide = nn.expand %bias, %shape : tensor<?x2x4xf32, "b*s">
  %sum = nn.add_n %y, %wide, %bias : tensor<?x2x4xf32, "b*s">
  func.return %sum
}

// Halves are computed in f32, with no reshape.
func.func @softmax(%x: tensor<2x3x4xf16>) -> tensor<2x3x4xf16> {
  %y = nn.softmax %x {axes = [1]} : tensor<2x3x4xf16>
  func.return %y
}

// A shape that only the run knows is bound to new symbols.
func.func @unknown(%x: tensor<6xf32>, %shape: tensor<2xi64>) -> tensor<2x3xf32> {
  %y = nn.reshape %x, %shape {zero_copies = false} : tensor<2x3xf32>
  func.return %y
}
// EXPECT:
// | func.func @heads(%0: tensor<?x?x8xf32, "b, s">, %1: tensor<2x1xf32>) -> tensor<?x2x4xf32, "b*s"> {
// |   prim.require {relation = at_most, lhs = "b*s", rhs = 9223372036854775807, what = "a size does not fit i64"}
// |   %2 = prim.reshape %0 {shape = ["b*s", 2, 4]} : tensor<?x2x4xf32, "b*s">
// |   %3 = prim.broadcast %1 {axes = [1, 2], shape = ["b*s", 2, 4]} : tensor<?x2x4xf32, "b*s">
// |   %4 = prim.add %2, %3 : tensor<?x2x4xf32, "b*s">
// |   %5 = prim.add %4, %3 : tensor<?x2x4xf32, "b*s">
// |   return %5 : tensor<?x2x4xf32, "b*s">
// | }
// | func.func @softmax(%0: tensor<2x3x4xf16>) -> tensor<2x3x4xf16> {
// |   %1 = prim.cast %0 {to = f32} : tensor<2x3x4xf32>
// |   %2 = prim.reduce %1 {kind = max, axes = [1]} : tensor<2x4xf32>
// |   %3 = prim.broadcast %2 {axes = [0, 2], shape = [2, 3, 4]} : tensor<2x3x4xf32>
// |   %4 = prim.sub %1, %3 : tensor<2x3x4xf32>
// |   %5 = prim.exp %4 : tensor<2x3x4xf32>
// |   %6 = prim.splat {value = 1.0 : f32, shape = [2, 4]} : tensor<2x4xf32>
// |   %7 = prim.reduce %5 {kind = sum, axes = [1]} : tensor<2x4xf32>
// |   %8 = prim.div %6, %7 : tensor<2x4xf32>
// |   %9 = prim.broadcast %8 {axes = [0, 2], shape = [2, 3, 4]} : tensor<2x3x4xf32>
// |   %10 = prim.mul %5, %9 : tensor<2x3x4xf32>
// |   %11 = prim.cast %10 {to = f16} : tensor<2x3x4xf16>
// |   return %11 : tensor<2x3x4xf16>
// | }
// | func.func @unknown(%0: tensor<6xf32>, %1: tensor<2xi64>) -> tensor<2x3xf32> {
// |   %2 = prim.splat {value = -1 : i64, shape = [2]} : tensor<2xi64>
// |   %3 = prim.eq %1, %2 : tensor<2xi1>
// |   %4 = prim.splat {value = 6 : i64, shape = []} : tensor<i64>
// |   %5 = prim.reduce %1 {kind = product, axes = [0]} : tensor<i64>
// |   %6 = prim.abs %5 : tensor<i64>
// |   %7 = prim.splat {value = 1 : i64, shape = []} : tensor<i64>
// |   %8 = prim.max %6, %7 : tensor<i64>
// |   %9 = prim.div %4, %8 : tensor<i64>
// |   %10 = prim.broadcast %9 {axes = [], shape = [2]} : tensor<2xi64>
// |   %11 = prim.select %3, %10, %1 : tensor<2xi64>
// |   prim.bind_dims %11 {symbols = ["v0", "v1"]}
// |   prim.require {relation = equal, lhs = 6, rhs = "v0*v1", what = "a reshape must keep the number of elements"}
// |   prim.require {relation = at_most, lhs = "v0*v1", rhs = 72057594037927936, what = "a tensor has too many elements"}
// |   prim.require {relation = equal, lhs = "v0", rhs = 2, what = "the result does not have the declared shape"}
// |   prim.require {relation = equal, lhs = "v1", rhs = 3, what = "the result does not have the declared shape"}
// |   %12 = prim.reshape %0 {shape = [2, 3]} : tensor<2x3xf32>
// |   return %12 : tensor<2x3xf32>
// | }
