// RUN: -p plan-buffers
// %c takes the buffer of %a. %b is still needed then, through its alias. The result is made in its output.
func.func @straight(%x: tensor<8xf32>) -> tensor<8xf32> {
  %a = jit.kernel %x {kernel = "a", sizes = [], checks = [], rows = [], by_rows = []} : tensor<8xf32>
  %b = jit.kernel %a {kernel = "b", sizes = [], checks = [], rows = [], by_rows = []} : tensor<8xf32>
  %view = jit.alias %b : tensor<2x4xf32>
  %c = jit.kernel %x {kernel = "c", sizes = [], checks = [], rows = [], by_rows = []} : tensor<8xf32>
  %d = jit.kernel %x {kernel = "d", sizes = [], checks = [], rows = [], by_rows = []} : tensor<8xf32>
  %e = jit.kernel %view, %c, %d {kernel = "e", sizes = [], checks = [], rows = [], by_rows = []} : tensor<8xf32>
  return %e
}

// What only the tiled steps read needs room for one tile.
func.func @tiled(%x: tensor<96x8xf32>, %w: tensor<8x8xf32>) -> tensor<96x8xf32> {
  %y = exec.tiled {rows = 96, height = 96, grain = 6, least_rows = 48} : tensor<96x8xf32> body {
    %p = jit.matmul %x, %w {extents = [96, 8, 8], lhs_layout = [0, 8, 1], rhs_layout = [0, 8, 1], output_layout = [0, 8, 1]} : tensor<96x8xf32>
    %q = jit.kernel %p {kernel = "q", sizes = [], checks = [], rows = [96], by_rows = [0, 1]} : tensor<96x8xf32>
    exec.yield %q
  }
  return %y
}

// %a is read in every trip, so it keeps its buffer. The stack grows in place.
func.func @loop(%go: tensor<i1>, %x: tensor<8xf32>, %start: tensor<?x8xf32, "n">) -> tensor<?x8xf32, "last"> {
  %a = jit.kernel %x {kernel = "a", sizes = [], checks = [], rows = [], by_rows = []} : tensor<8xf32>
  %b = jit.kernel %x {kernel = "b", sizes = [], checks = [], rows = [], by_rows = []} : tensor<8xf32>
  %last = flow.while %start : tensor<?x8xf32, "last"> condition(%tested: tensor<?x8xf32, "t">) {
    flow.yield %go
  } body(%stack: tensor<?x8xf32, "r">) {
    %row = jit.kernel %a, %b {kernel = "row", sizes = [], checks = [], rows = [], by_rows = []} : tensor<8xf32>
    %longer = prim.append %stack, %row : tensor<?x8xf32, "r + 1">
    flow.yield %longer
  }
  return %last
}
// EXPECT:
// | func.func @straight(%0: tensor<8xf32>) -> tensor<8xf32> {
// |   %1 = exec.alloc : !exec.buffer
// |   %2 = jit.kernel %0 {kernel = "a", sizes = [], checks = [], rows = [], by_rows = []} : tensor<8xf32>
// |   exec.assign %2 to %1
// |   %3 = exec.alloc : !exec.buffer
// |   %4 = jit.kernel %2 {kernel = "b", sizes = [], checks = [], rows = [], by_rows = []} : tensor<8xf32>
// |   exec.assign %4 to %3
// |   %5 = jit.alias %4 : tensor<2x4xf32>
// |   %6 = jit.kernel %0 {kernel = "c", sizes = [], checks = [], rows = [], by_rows = []} : tensor<8xf32>
// |   exec.assign %6 to %1
// |   %7 = exec.alloc : !exec.buffer
// |   %8 = jit.kernel %0 {kernel = "d", sizes = [], checks = [], rows = [], by_rows = []} : tensor<8xf32>
// |   exec.assign %8 to %7
// |   %9 = exec.alloc {output = 0} : !exec.buffer
// |   %10 = jit.kernel %5, %6, %8 {kernel = "e", sizes = [], checks = [], rows = [], by_rows = []} : tensor<8xf32>
// |   exec.assign %10 to %9
// |   return %10 : tensor<8xf32>
// | }
// | func.func @tiled(%0: tensor<96x8xf32>, %1: tensor<8x8xf32>) -> tensor<96x8xf32> {
// |   %2 = exec.alloc : !exec.buffer
// |   %3 = exec.alloc {output = 0} : !exec.buffer
// |   %4 = exec.tiled {rows = 96, height = 96, grain = 6, least_rows = 48} : tensor<96x8xf32> body {
// |     %5 = jit.matmul %0, %1 {extents = [96, 8, 8], lhs_layout = [0, 8, 1], rhs_layout = [0, 8, 1], output_layout = [0, 8, 1]} : tensor<96x8xf32>
// |     exec.assign %5 to %2 tile_local
// |     %6 = jit.kernel %5 {kernel = "q", sizes = [], checks = [], rows = [96], by_rows = [0, 1]} : tensor<96x8xf32>
// |     exec.assign %6 to %3
// |     exec.yield %6
// |   }
// |   return %4 : tensor<96x8xf32>
// | }
// | func.func @loop(%0: tensor<i1>, %1: tensor<8xf32>, %2: tensor<?x8xf32, "n">) -> tensor<?x8xf32, "last"> {
// |   %3 = exec.alloc : !exec.buffer
// |   %4 = jit.kernel %1 {kernel = "a", sizes = [], checks = [], rows = [], by_rows = []} : tensor<8xf32>
// |   exec.assign %4 to %3
// |   %5 = exec.alloc : !exec.buffer
// |   %6 = jit.kernel %1 {kernel = "b", sizes = [], checks = [], rows = [], by_rows = []} : tensor<8xf32>
// |   exec.assign %6 to %5
// |   %7 = flow.while %2 {exec.grows_in_place = array<i64: 0>} : tensor<?x8xf32, "last"> condition(%8: tensor<?x8xf32, "t">) {
// |     flow.yield %0
// |   } body(%9: tensor<?x8xf32, "r">) {
// |     %10 = exec.alloc : !exec.buffer
// |     %11 = jit.kernel %4, %6 {kernel = "row", sizes = [], checks = [], rows = [], by_rows = []} : tensor<8xf32>
// |     exec.assign %11 to %10
// |     %12 = prim.append %9, %11 : tensor<?x8xf32, "r + 1">
// |     flow.yield %12
// |   }
// |   return %7 : tensor<?x8xf32, "last">
// | }
