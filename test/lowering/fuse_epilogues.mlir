// RUN: -p fuse-epilogues
// The second matmul and the kernel work on the first one's rows. The last matmul needs all of them.
func.func @main(%x: tensor<96x8xf32>, %w: tensor<8x8xf32>, %mix: tensor<96x96xf32>) -> (tensor<96x8xf32>, tensor<96x8xf32>) {
  %p = jit.matmul %x, %w {extents = [96, 8, 8], lhs_layout = [0, 8, 1], rhs_layout = [0, 8, 1], output_layout = [0, 8, 1]} : tensor<96x8xf32>
  %q = jit.kernel %p {kernel = "by_rows", sizes = [], checks = [], rows = [96], by_rows = [0, 1]} : tensor<96x8xf32>
  %r = jit.matmul %q, %w {extents = [96, 8, 8], lhs_layout = [0, 8, 1], rhs_layout = [0, 8, 1], output_layout = [0, 8, 1]} : tensor<96x8xf32>
  %s = jit.matmul %mix, %r {extents = [96, 96, 8], lhs_layout = [0, 96, 1], rhs_layout = [0, 8, 1], output_layout = [0, 8, 1]} : tensor<96x8xf32>
  return %q, %s
}

// A kernel that reads across rows, or has other rows, stays outside.
func.func @near_misses(%x: tensor<96x8xf32>, %w: tensor<8x8xf32>) -> (tensor<96x8xf32>, tensor<96x8xf32>) {
  %p = jit.matmul %x, %w {extents = [96, 8, 8], lhs_layout = [0, 8, 1], rhs_layout = [0, 8, 1], output_layout = [0, 8, 1]} : tensor<96x8xf32>
  %q = jit.kernel %p {kernel = "across", sizes = [], checks = [], rows = [96], by_rows = [1]} : tensor<96x8xf32>
  %r = jit.kernel %p {kernel = "in_pairs", sizes = [], checks = [], rows = [48], by_rows = [0, 1]} : tensor<96x8xf32>
  return %q, %r
}
// EXPECT:
// | func.func @main(%0: tensor<96x8xf32>, %1: tensor<8x8xf32>, %2: tensor<96x96xf32>) -> (tensor<96x8xf32>, tensor<96x8xf32>) {
// |   %3, %4 = exec.tiled {rows = 96, height = 96, grain = 6, least_rows = 48} : tensor<96x8xf32>, tensor<96x8xf32> body {
// |     %5 = jit.matmul %0, %1 {extents = [96, 8, 8], lhs_layout = [0, 8, 1], rhs_layout = [0, 8, 1], output_layout = [0, 8, 1]} : tensor<96x8xf32>
// |     %6 = jit.kernel %5 {kernel = "by_rows", sizes = [], checks = [], rows = [96], by_rows = [0, 1]} : tensor<96x8xf32>
// |     %7 = jit.matmul %6, %1 {extents = [96, 8, 8], lhs_layout = [0, 8, 1], rhs_layout = [0, 8, 1], output_layout = [0, 8, 1]} : tensor<96x8xf32>
// |     exec.yield %6, %7
// |   }
// |   %8 = jit.matmul %2, %4 {extents = [96, 96, 8], lhs_layout = [0, 96, 1], rhs_layout = [0, 8, 1], output_layout = [0, 8, 1]} : tensor<96x8xf32>
// |   return %3, %8 : tensor<96x8xf32>, tensor<96x8xf32>
// | }
// | func.func @near_misses(%0: tensor<96x8xf32>, %1: tensor<8x8xf32>) -> (tensor<96x8xf32>, tensor<96x8xf32>) {
// |   %2 = jit.matmul %0, %1 {extents = [96, 8, 8], lhs_layout = [0, 8, 1], rhs_layout = [0, 8, 1], output_layout = [0, 8, 1]} : tensor<96x8xf32>
// |   %3 = jit.kernel %2 {kernel = "across", sizes = [], checks = [], rows = [96], by_rows = [1]} : tensor<96x8xf32>
// |   %4 = jit.kernel %2 {kernel = "in_pairs", sizes = [], checks = [], rows = [48], by_rows = [0, 1]} : tensor<96x8xf32>
// |   return %3, %4 : tensor<96x8xf32>, tensor<96x8xf32>
// | }
