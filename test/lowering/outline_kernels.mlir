// RUN: -p group,fuse,outline-kernels
// RUN: -p group,fuse,outline-kernels,schedule
// A kernel becomes a symbol, which the loop passes then change like any other op.
func.func @main(%x: tensor<?x6xf32, "n">) -> tensor<?x6xf32, "n"> {
  %y = prim.exp %x : tensor<?x6xf32, "n">
  return %y
}
// EXPECT:
// with: -p group,fuse,outline-kernels
// | func.func @main(%0: tensor<?x6xf32, "n">) -> tensor<?x6xf32, "n"> {
// |   %1 = jit.kernel %0 {kernel = "fused_exp_0", sizes = ["n"], checks = [], rows = [], by_rows = []} : tensor<?x6xf32, "n">
// |   return %1 : tensor<?x6xf32, "n">
// | }
// | kernel.func @fused_exp_0 attributes {ops = "exp"} {
// |   size n0
// |   input in0: f32[n0 * 6]
// |   output out0: f32[n0 * 6]
// |   space (i0 < n0 * 6) {
// |     out0[i0] = exp(in0[i0])
// |   }
// | }
// with: -p group,fuse,outline-kernels,schedule
// | func.func @main(%0: tensor<?x6xf32, "n">) -> tensor<?x6xf32, "n"> {
// |   %1 = jit.kernel %0 {kernel = "fused_exp_0", sizes = ["n"], checks = [], rows = [], by_rows = []} : tensor<?x6xf32, "n">
// |   return %1 : tensor<?x6xf32, "n">
// | }
// | kernel.func @fused_exp_0 attributes {ops = "exp"} {
// |   size n0
// |   input in0: f32[n0 * 6]
// |   output out0: f32[n0 * 6]
// |   parallel task0 < div(n0 * 3 + 2047, 2048) {
// |     $0 = min(n0 * 6 - task0 * 4096, 4096)
// |     for j0 < select(lt($0, 4), 0, div($0 + 3, 4)) {
// |       $1 = task0 * 4096 + min($0 - 4, j0 * 4)
// |       out0[$1] = exp(in0[$1]:4)
// |     }
// |     $2 = min(n0 * 6 - task0 * 4096, 4096)
// |     if and(lt(0, $2), lt($2, 4)) {
// |       $3 = first_lanes<4>($2)
// |       out0[task0 * 4096 if $3] = exp(in0[task0 * 4096 if $3]:4)
// |     }
// |   }
// | }
