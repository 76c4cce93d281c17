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
// | exec.target {kind = "host"}
// | func.func @main(%0: tensor<8x8xf32>, %1: tensor<8xf32>) -> (tensor<8x8xf32>, tensor<8xf32>) {
// |   %2 = exec.alloc : !exec.buffer
// |   %3 = jit.kernel %0, %1 {kernel = "fused_add_0", sizes = [], checks = [], rows = [], by_rows = []} : tensor<8x8xf32>
// |   exec.assign %3 to %2
// |   %4 = exec.alloc : !exec.buffer
// |   %5 = exec.alloc {output = 0} : !exec.buffer
// |   %6 = exec.alloc {output = 1} : !exec.buffer
// |   %7, %8 = exec.tiled {rows = 8, height = 8, grain = 6, least_rows = 48} : tensor<8x8xf32>, tensor<8xf32> body {
// |     %9 = jit.matmul %3, %0 {extents = [8, 8, 8], lhs_layout = [0, 8, 1], rhs_layout = [0, 1, 8], output_layout = [0, 8, 1]} : tensor<8x8xf32>
// |     exec.assign %9 to %4 tile_local
// |     %10, %11 = jit.kernel %9, %1, %0 {kernel = "fused_neg_add_mul_sum_1", sizes = [], checks = [], rows = [8], by_rows = [0, 2, 3, 4]} : tensor<8x8xf32>, tensor<8xf32>
// |     exec.assign %11 to %6
// |     exec.assign %10 to %5
// |     exec.yield %10, %11
// |   }
// |   return %7, %8 : tensor<8x8xf32>, tensor<8xf32>
// | }
// | kernel.func @fused_add_0 attributes {ops = "add"} {
// |   input in0: f32[64]
// |   input in1: f32[8]
// |   output out0: f32[64]
// |   parallel task0 < 1 {
// |     for i0 < 8 {
// |       for j0 < 2 {
// |         let v0 = in0[i0 * 8 + j0 * 4]:4
// |         let v1 = in1[j0 * 4]:4
// |         out0[i0 * 8 + j0 * 4] = add(v0, v1)
// |       }
// |     }
// |   }
// | }
// | kernel.func @fused_neg_add_mul_sum_1 attributes {ops = "neg add mul sum"} {
// |   input in0: f32[64]
// |   input in1: f32[8]
// |   input in2: f32[64]
// |   output out0: f32[64]
// |   output out1: f32[8]
// |   parallel row0 < 8 {
// |     for task0 < 1 {
// |       var acc0 = 0:f32x4
// |       for j0 < 2 {
// |         let v0 = in0[row0 * 8 + j0 * 4]:4
// |         let v1 = in1[j0 * 4]:4
// |         let v2 = in2[row0 * 8 + j0 * 4]:4
// |         let v3 = mul(add(v0, v1), neg(v2))
// |         acc0 = add(acc0, v3)
// |         out0[row0 * 8 + j0 * 4] = v3
// |       }
// |       let sum0 = across_lanes<sum>(acc0)
// |       out1[row0] = sum0
// |     }
// |   }
// | }
