// RUN: -p preprocess,group
// The scales move behind a product of integers, one side of which becomes unsigned.
func.func @dequantised(%a: tensor<4x8xi8>, %b: tensor<8x2xi8>) -> tensor<4x2xf32> {
  %x = prim.cast %a {to = f32} : tensor<4x8xf32>
  %y = prim.cast %b {to = f32} : tensor<8x2xf32>
  %scale = prim.splat {value = 0.1 : f32, shape = [8, 2]} : tensor<8x2xf32>
  %w = prim.mul %y, %scale : tensor<8x2xf32>
  %p = prim.matmul %x, %w : tensor<4x2xf32>
  return %p
}
// EXPECT:
// | func.func @dequantised(%0: tensor<4x8xi8>, %1: tensor<8x2xi8>) -> tensor<4x2xf32> {
// |   %2 = fusion.group : tensor<4x8xui8> body {
// |     %3 = prim.splat {value = -128 : i8, shape = [4, 8]} : tensor<4x8xi8>
// |     %4 = prim.xor %0, %3 : tensor<4x8xi8>
// |     %5 = prim.cast %4 {to = ui8} : tensor<4x8xui8>
// |     fusion.yield %5
// |   }
// |   %6 = jit.matmul %2, %1 {extents = [4, 8, 2], lhs_layout = [0, 8, 1], rhs_layout = [0, 2, 1], output_layout = [0, 2, 1]} : tensor<4x2xi32>
// |   %7 = fusion.group : tensor<4x2xf32> body {
// |     %8 = prim.cast %1 {to = i32} : tensor<8x2xi32>
// |     %9 = prim.reduce %8 {kind = sum, axes = [0]} : tensor<2xi32>
// |     %10 = prim.splat {value = 128 : i32, shape = [2]} : tensor<2xi32>
// |     %11 = prim.mul %10, %9 : tensor<2xi32>
// |     %12 = prim.broadcast %11 {axes = [1], shape = [4, 2]} : tensor<4x2xi32>
// |     %13 = prim.sub %6, %12 : tensor<4x2xi32>
// |     %14 = prim.cast %13 {to = f32} : tensor<4x2xf32>
// |     %15 = prim.splat {value = 0.1 : f32, shape = [4, 2]} : tensor<4x2xf32>
// |     %16 = prim.mul %14, %15 : tensor<4x2xf32>
// |     fusion.yield %16
// |   }
// |   return %7 : tensor<4x2xf32>
// | }
