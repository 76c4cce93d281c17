func.func @main(%0: tensor<?x8x4x4xf32, "n">, %1: tensor<8x8x2x2xf32>, %2: tensor<128x2xf32>) -> (tensor<?xf32, "n">, tensor<16x16xf32>) {
  %3 = prim.reshape %2 {shape = [16, 16]} : tensor<16x16xf32>
  %4 = fusion.kernel : tensor<?x4x4x8xf32, "n"> body {
    %5 = prim.transpose %0 {permutation = [0, 2, 3, 1]} : tensor<?x4x4x8xf32, "n">
    fusion.yield %5
  }
  %6 = jit.conv %4, %1 {groups = 1, steps = [1, 1], dilations = [1, 1], low = [1, 1], winograd = false} : tensor<?x4x4x8xf32, "n">
  %7 = fusion.kernel : tensor<?x8x4x4xf32, "n"> body {
    %8 = prim.transpose %6 {permutation = [0, 3, 1, 2]} : tensor<?x8x4x4xf32, "n">
    fusion.yield %8
  }
  %9 = jit.matmul %7, %2 {extents = ["n", 128, 2], lhs_layout = [0, 128, 1], rhs_layout = [0, 2, 1], output_layout = [0, 2, 1]} : tensor<?x2xf32, "n">
  %10 = fusion.kernel : tensor<?xf32, "n"> body {
    %11 = prim.exp %9 : tensor<?x2xf32, "n">
    %12 = prim.reduce %11 {kind = sum, axes = [1]} : tensor<?xf32, "n">
    fusion.yield %12
  }
  func.return %10, %3
}
