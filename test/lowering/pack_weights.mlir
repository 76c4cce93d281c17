// RUN: -p pack-weights
// Two matmuls share one packed copy. An argument, a left operand and a single dot product stay plain.
func.func @main(%x: tensor<4x1xf32>, %v: tensor<1x4xf32>) -> (tensor<4x4xf32>, tensor<4x4xf32>, tensor<4x4xf32>, tensor<1x1xf32>) {
  %w = prim.constant {data = "0x0000803f000000400000404000008040"} : tensor<1x4xf32>
  %a = jit.matmul %x, %w {extents = [4, 1, 4], lhs_layout = [0, 1, 1], rhs_layout = [0, 4, 1], output_layout = [0, 4, 1]} : tensor<4x4xf32>
  %b = jit.matmul %w, %w {extents = [4, 1, 4], lhs_layout = [0, 1, 1], rhs_layout = [0, 4, 1], output_layout = [0, 4, 1]} : tensor<4x4xf32>
  %c = jit.matmul %x, %v {extents = [4, 1, 4], lhs_layout = [0, 1, 1], rhs_layout = [0, 4, 1], output_layout = [0, 4, 1]} : tensor<4x4xf32>
  %d = jit.matmul %v, %w {extents = [1, 4, 1], lhs_layout = [0, 4, 1], rhs_layout = [0, 1, 4], output_layout = [0, 1, 1]} : tensor<1x1xf32>
  return %a, %b, %c, %d
}
// EXPECT:
// | func.func @main(%0: tensor<4x1xf32>, %1: tensor<1x4xf32>) -> (tensor<4x4xf32>, tensor<4x4xf32>, tensor<4x4xf32>, tensor<1x1xf32>) {
// |   %2 = prim.constant {data = "0x0000803F000000400000404000008040"} : tensor<1x4xf32>
// |   %3 = exec.pack %2 : tensor<1x4xf32>
// |   %4 = jit.matmul %0, %3 {extents = [4, 1, 4], lhs_layout = [0, 1, 1], rhs_layout = [0, 4, 1], output_layout = [0, 4, 1]} : tensor<4x4xf32>
// |   %5 = jit.matmul %2, %3 {extents = [4, 1, 4], lhs_layout = [0, 1, 1], rhs_layout = [0, 4, 1], output_layout = [0, 4, 1]} : tensor<4x4xf32>
// |   %6 = jit.matmul %0, %1 {extents = [4, 1, 4], lhs_layout = [0, 1, 1], rhs_layout = [0, 4, 1], output_layout = [0, 4, 1]} : tensor<4x4xf32>
// |   %7 = jit.matmul %1, %2 {extents = [1, 4, 1], lhs_layout = [0, 4, 1], rhs_layout = [0, 1, 4], output_layout = [0, 1, 1]} : tensor<1x1xf32>
// |   return %4, %5, %6, %7 : tensor<4x4xf32>, tensor<4x4xf32>, tensor<4x4xf32>, tensor<1x1xf32>
// | }
