// RUN: -p group
// RUN: -p group,fuse
// RUN: -p group,fuse,lower
// The transpose becomes strides, the broadcast is copied to both its groups, and the negation moves
// on to its user.
func.func @main(%x: tensor<8x8xf32>, %bias: tensor<8xf32>) -> (tensor<8x8xf32>, tensor<8xf32>) {
  %wide = prim.broadcast %bias {axes = [1], shape = [8, 8]} : tensor<8x8xf32>
  %late = prim.neg %x : tensor<8x8xf32>
  %a = prim.add %x, %wide : tensor<8x8xf32>
  %t = prim.transpose %x {permutation = [1, 0]} : tensor<8x8xf32>
  %p = prim.matmul %a, %t : tensor<8x8xf32>
  %b = prim.add %p, %wide : tensor<8x8xf32>
  %c = prim.mul %b, %late : tensor<8x8xf32>
  %s = prim.reduce %c {kind = sum, axes = [1]} : tensor<8xf32>
  return %c, %s
}
// EXPECT:
// with: -p group
// | func.func @main(%0: tensor<8x8xf32>, %1: tensor<8xf32>) -> (tensor<8x8xf32>, tensor<8xf32>) {
// |   %2 = fusion.group : tensor<8x8xf32> body {
// |     %3 = prim.broadcast %1 {axes = [1], shape = [8, 8]} : tensor<8x8xf32>
// |     %4 = prim.add %0, %3 : tensor<8x8xf32>
// |     fusion.yield %4
// |   }
// |   %5 = jit.matmul %2, %0 {extents = [8, 8, 8], lhs_layout = [0, 8, 1], rhs_layout = [0, 1, 8], output_layout = [0, 8, 1]} : tensor<8x8xf32>
// |   %6, %7 = fusion.group : tensor<8x8xf32>, tensor<8xf32> body {
// |     %8 = prim.neg %0 : tensor<8x8xf32>
// |     %9 = prim.broadcast %1 {axes = [1], shape = [8, 8]} : tensor<8x8xf32>
// |     %10 = prim.add %5, %9 : tensor<8x8xf32>
// |     %11 = prim.mul %10, %8 : tensor<8x8xf32>
// |     %12 = prim.reduce %11 {kind = sum, axes = [1]} : tensor<8xf32>
// |     fusion.yield %11, %12
// |   }
// |   return %6, %7 : tensor<8x8xf32>, tensor<8xf32>
// | }
// with: -p group,fuse
// | func.func @main(%0: tensor<8x8xf32>, %1: tensor<8xf32>) -> (tensor<8x8xf32>, tensor<8xf32>) {
// |   %2 = fusion.kernel : tensor<8x8xf32> body {
// |     %3 = prim.broadcast %1 {axes = [1], shape = [8, 8]} : tensor<8x8xf32>
// |     %4 = prim.add %0, %3 : tensor<8x8xf32>
// |     fusion.yield %4
// |   }
// |   %5 = jit.matmul %2, %0 {extents = [8, 8, 8], lhs_layout = [0, 8, 1], rhs_layout = [0, 1, 8], output_layout = [0, 8, 1]} : tensor<8x8xf32>
// |   %6, %7 = fusion.kernel : tensor<8x8xf32>, tensor<8xf32> body {
// |     %8 = prim.neg %0 : tensor<8x8xf32>
// |     %9 = prim.broadcast %1 {axes = [1], shape = [8, 8]} : tensor<8x8xf32>
// |     %10 = prim.add %5, %9 : tensor<8x8xf32>
// |     %11 = prim.mul %10, %8 : tensor<8x8xf32>
// |     %12 = prim.reduce %11 {kind = sum, axes = [1]} : tensor<8xf32>
// |     fusion.yield %11, %12
// |   }
// |   return %6, %7 : tensor<8x8xf32>, tensor<8xf32>
// | }
// with: -p group,fuse,lower
// | func.func @main(%0: tensor<8x8xf32>, %1: tensor<8xf32>) -> (tensor<8x8xf32>, tensor<8xf32>) {
// |   %2 = jit.kernel %0, %1 {kernel = "fused_add_0", sizes = [], checks = [], rows = [], by_rows = []} : tensor<8x8xf32>
// |   %3 = jit.matmul %2, %0 {extents = [8, 8, 8], lhs_layout = [0, 8, 1], rhs_layout = [0, 1, 8], output_layout = [0, 8, 1]} : tensor<8x8xf32>
// |   %4, %5 = jit.kernel %3, %1, %0 {kernel = "fused_neg_add_mul_sum_1", sizes = [], checks = [], rows = [8], by_rows = [0, 2, 3, 4]} : tensor<8x8xf32>, tensor<8xf32>
// |   return %4, %5 : tensor<8x8xf32>, tensor<8xf32>
// | }
