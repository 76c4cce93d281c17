func.func @main(%0: tensor<?x8x4x4xf32, "n">, %1: tensor<8x8x2x2xf32>, %2: tensor<128x2xf32>) -> (tensor<?xf32, "n">, tensor<16x16xf32>) {
  %3 = jit.alias %2 : tensor<16x16xf32>
  %4 = jit.kernel %0 {kernel = "copy_0", sizes = ["n"], checks = [], rows = [], by_rows = []} : tensor<?x4x4x8xf32, "n">
  %5 = jit.conv %4, %1 {groups = 1, steps = [1, 1], dilations = [1, 1], low = [1, 1], winograd = false} : tensor<?x4x4x8xf32, "n">
  %6 = jit.kernel %5 {kernel = "copy_1", sizes = ["n"], checks = [], rows = [], by_rows = []} : tensor<?x8x4x4xf32, "n">
  %7 = jit.matmul %6, %2 {extents = ["n", 128, 2], lhs_layout = [0, 128, 1], rhs_layout = [0, 2, 1], output_layout = [0, 2, 1]} : tensor<?x2xf32, "n">
  %8 = jit.kernel %7 {kernel = "fused_exp_sum_2", sizes = ["n"], checks = [], rows = [], by_rows = []} : tensor<?xf32, "n">
  func.return %8, %3
}
