// RUN:
// RUN: --generic
func.func @f(%x: tensor<?x0x?xui8, "'my size', 2*n + 1">, %n: tensor<?xi1, "n">) {
  %0 = prim.splat {value = 0xFC00 : f16, shape = ["floor_div(n, 2)", 3]} : tensor<?x3xf16, "floor_div(n, 2)">
  %1 = prim.splat {value = 18446744073709551615 : ui64, shape = []} : tensor<ui64>
  %2 = prim.splat {value = 0.1 : f32, shape = []} : tensor<f32>
  %3 = prim.splat {value = true, shape = []} : tensor<i1>
  prim.require {relation = at_most, lhs = 1, rhs = "n", what = "empty"}
  func.return
}
// EXPECT:
// with:
// | func.func @f(%0: tensor<?x0x?xui8, "'my size', 2*n + 1">, %1: tensor<?xi1, "n">) {
// |   %2 = prim.splat {value = 0xFC00 : f16, shape = ["floor_div(n, 2)", 3]} : tensor<?x3xf16, "floor_div(n, 2)">
// |   %3 = prim.splat {value = 18446744073709551615 : ui64, shape = []} : tensor<ui64>
// |   %4 = prim.splat {value = 0.1 : f32, shape = []} : tensor<f32>
// |   %5 = prim.splat {value = true, shape = []} : tensor<i1>
// |   prim.require {relation = at_most, lhs = 1, rhs = "n", what = "empty"}
// |   return
// | }
// with: --generic
// | "builtin.module"() ({
// |   "func.func"() <{sym_name = "f", function_type = (tensor<?x0x?xui8, "'my size', 2*n + 1">, tensor<?xi1, "n">) -> ()}> ({
// |   ^bb0(%0: tensor<?x0x?xui8, "'my size', 2*n + 1">, %1: tensor<?xi1, "n">):
// |     %2 = "prim.splat"() <{value = 0xFC00 : f16, shape = ["floor_div(n, 2)", 3]}> : () -> tensor<?x3xf16, "floor_div(n, 2)">
// |     %3 = "prim.splat"() <{value = 18446744073709551615 : ui64, shape = []}> : () -> tensor<ui64>
// |     %4 = "prim.splat"() <{value = 0.1 : f32, shape = []}> : () -> tensor<f32>
// |     %5 = "prim.splat"() <{value = true, shape = []}> : () -> tensor<i1>
// |     "prim.require"() <{relation = "at_most", lhs = 1, rhs = "n", what = "empty"}> : () -> ()
// |     "func.return"() : () -> ()
// |   }) : () -> ()
// | }) : () -> ()
