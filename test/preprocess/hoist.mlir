// RUN: -p preprocess
// The product of the weights leaves the loop, with the transpose that it needs. `exp` fuses, and so
// stays. The other sums stay too: one has a size that the loop binds, one needs a check that only
// the loop makes, and one reads a gather, which may fail.
func.func @f(%go: tensor<i1>, %w: tensor<4x4xf32>, %x: tensor<?xf32, "n">, %at: tensor<2xi64>) -> tensor<?xf32, "last"> {
  %last = flow.while %x : tensor<?xf32, "last"> condition(%tested: tensor<?xf32, "t">) {
    flow.yield %go
  } body(%rows: tensor<?xf32, "r">) {
    %turned = prim.transpose %w {permutation = [1, 0]} : tensor<4x4xf32>
    %square = prim.matmul %w, %turned : tensor<4x4xf32>
    %large = prim.exp %square : tensor<4x4xf32>
    %flat = prim.reshape %large {shape = [16]} : tensor<16xf32>
    %steps = prim.iota {type = f32, size = "r"} : tensor<?xf32, "r">
    %sized = prim.scan %steps {axis = 0} : tensor<?xf32, "r">
    %three = prim.reshape %x {shape = [3]} : tensor<3xf32>
    %checked = prim.scan %three {axis = 0} : tensor<3xf32>
    %picked = prim.gather %x, %at {first_axis = 0, sources = [-1]} : tensor<2xf32>
    %gathered = prim.scan %picked {axis = 0} : tensor<2xf32>
    %next = prim.concat %flat, %sized, %checked, %gathered {axis = 0} : tensor<?xf32, "r + 21">
    flow.yield %next
  }
  func.return %last
}
// EXPECT:
// | func.func @f(%0: tensor<i1>, %1: tensor<4x4xf32>, %2: tensor<?xf32, "n">, %3: tensor<2xi64>) -> tensor<?xf32, "last"> {
// |   %4 = prim.transpose %1 {permutation = [1, 0]} : tensor<4x4xf32>
// |   %5 = prim.matmul %1, %4 : tensor<4x4xf32>
// |   %6 = flow.while %2 : tensor<?xf32, "last"> condition(%7: tensor<?xf32, "t">) {
// |     flow.yield %0
// |   } body(%8: tensor<?xf32, "r">) {
// |     prim.require {relation = equal, lhs = "n", rhs = 3, what = "a reshape must keep the number of elements"}
// |     %9 = prim.exp %5 : tensor<4x4xf32>
// |     %10 = prim.reshape %9 {shape = [16]} : tensor<16xf32>
// |     %11 = prim.iota {type = f32, size = "r"} : tensor<?xf32, "r">
// |     %12 = prim.scan %11 {axis = 0} : tensor<?xf32, "r">
// |     %13 = prim.reshape %2 {shape = [3]} : tensor<3xf32>
// |     %14 = prim.scan %13 {axis = 0} : tensor<3xf32>
// |     %15 = prim.gather %2, %3 {first_axis = 0, sources = [-1]} : tensor<2xf32>
// |     %16 = prim.scan %15 {axis = 0} : tensor<2xf32>
// |     %17 = prim.concat %10, %12, %14, %16 {axis = 0} : tensor<?xf32, "r + 21">
// |     flow.yield %17
// |   }
// |   return %6 : tensor<?xf32, "last">
// | }
