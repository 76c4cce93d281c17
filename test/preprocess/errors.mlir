// RUN: -p preprocess --split-input-file
func.func @f(%a: tensor<?xf32, "n">, %b: tensor<?xf32, "m">) {
  %0 = prim.add %a, %b : tensor<?xf32, "n">
  func.return
}
// -----
func.func @f(%a: tensor<?xf32>) {
  func.return
}
// -----
func.func @f() -> tensor<?xf32, "n"> {
  %0 = prim.iota {type = f32, size = "n"} : tensor<?xf32, "n">
  func.return %0
}
// -----
func.func @f(%a: tensor<4xf32>) {
  %0 = prim.slice %a {starts = [2], steps = [1], shape = [3]} : tensor<3xf32>
  func.return
}
// -----
func.func @f() {
  %0 = prim.splat {value = 300 : i8, shape = []} : tensor<i8>
  func.return
}
// -----
func.func @f(%c: tensor<i1>, %a: tensor<2xf32>, %b: tensor<3xf32>) {
  %0 = flow.if %c : tensor<2xf32> then_branch {
    flow.yield %a
  } else_branch {
    flow.yield %b
  }
  func.return
}
// EXPECT:
// | errors.mlir:3:8: error: 'prim.add' op needs operands of one type, not tensor<?xf32, "n"> and tensor<?xf32, "m">
// |   %0 = prim.add %a, %b : tensor<?xf32, "n">
// |        ^
// | errors.mlir:7:30: error: each '?' needs a size, as in tensor<?x?xf32, "batch, seq">
// | func.func @f(%a: tensor<?xf32>) {
// |                              ^
// | errors.mlir:12:8: error: 'prim.iota' op uses the size "n", which nothing has bound
// |   %0 = prim.iota {type = f32, size = "n"} : tensor<?xf32, "n">
// |        ^
// | error: pass 'state-sizes' failed
// | errors.mlir:17:8: error: 'prim.slice' op fails: a slice goes past the end: 5 is more than 4
// |   %0 = prim.slice %a {starts = [2], steps = [1], shape = [3]} : tensor<3xf32>
// |        ^
// | errors.mlir:22:28: error: expected a number that fits i8
// |   %0 = prim.splat {value = 300 : i8, shape = []} : tensor<i8>
// |                            ^
// | errors.mlir:27:8: error: 'flow.if' op passes a tensor<3xf32> as a tensor<2xf32>
// |   %0 = flow.if %c : tensor<2xf32> then_branch {
// |        ^
// | error: pass 'state-sizes' failed
// | // -----
// | // -----
// | // -----
// | // -----
// | // -----
// exit status 1
