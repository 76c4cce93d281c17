// RUN: -p preprocess
// Sizes that must be equal get one name, which the signature then checks.
func.func @unified(%a: tensor<2x?xf32, "k">, %b: tensor<?x3xf32, "depth">) -> tensor<2x3xf32> {
  %y = nn.matmul %a, %b : tensor<2x3xf32>
  func.return %y
}

// A table that is clipped to the sequence is as long as the sequence, or the run fails.
func.func @clipped(%x: tensor<?xf32, "s">, %table: tensor<512xf32>) -> tensor<?xf32, "s"> {
  %part = prim.slice %table {starts = [0], steps = [1], shape = ["min(s, 512)"]} : tensor<?xf32, "min(s, 512)">
  %y = nn.elementwise %x, %part {op = add} : tensor<?xf32, "s">
  func.return %y
}

// What only a branch needs is checked only in that branch, and gives no size another name.
func.func @conditional(%c: tensor<i1>, %x: tensor<?xf32, "n">) -> tensor<?xf32, "r"> {
  %y = flow.if %c : tensor<?xf32, "r"> then_branch {
    %four = prim.reshape %x {shape = [4]} : tensor<4xf32>
    flow.yield %four
  } else_branch {
    flow.yield %x
  }
  func.return %y
}
// EXPECT:
// | func.func @unified(%0: tensor<2x?xf32, "k">, %1: tensor<?x3xf32, "k">) -> tensor<2x3xf32> {
// |   %2 = prim.matmul %0, %1 : tensor<2x3xf32>
// |   return %2 : tensor<2x3xf32>
// | }
// | func.func @clipped(%0: tensor<?xf32, "s">, %1: tensor<512xf32>) -> tensor<?xf32, "s"> {
// |   prim.require {relation = equal, lhs = "min(s, 512)", rhs = "s", what = "the operands' shapes do not match"}
// |   prim.require {relation = at_most, lhs = "s*min(s, 1)", rhs = 512, what = "a slice goes past the end"}
// |   %2 = prim.slice %1 {starts = [0], steps = [1], shape = ["s"]} : tensor<?xf32, "s">
// |   %3 = prim.add %0, %2 : tensor<?xf32, "s">
// |   return %3 : tensor<?xf32, "s">
// | }
// | func.func @conditional(%0: tensor<i1>, %1: tensor<?xf32, "n">) -> tensor<?xf32, "r"> {
// |   %2 = flow.if %0 : tensor<?xf32, "r"> then_branch {
// |     prim.require {relation = equal, lhs = "n", rhs = 4, what = "a reshape must keep the number of elements"}
// |     %3 = prim.reshape %1 {shape = [4]} : tensor<4xf32>
// |     flow.yield %3
// |   } else_branch {
// |     flow.yield %1
// |   }
// |   return %2 : tensor<?xf32, "r">
// | }
