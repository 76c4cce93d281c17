// RUN: -p lower
// Each row would need the totals of all rows.
func.func @main(%x: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %y = "fusion.kernel"() ({
    %s = prim.reduce %x {kind = sum, axes = [1]} : tensor<4xf32>
    %wide = prim.broadcast %s {axes = [1], shape = [4, 4]} : tensor<4x4xf32>
    fusion.yield %wide
  }) : () -> tensor<4x4xf32>
  return %y
}
// EXPECT:
// | wrong_fusion.mlir:5:10: error: 'prim.reduce' op is not needed row by row, so it cannot be in this kernel
// |     %s = prim.reduce %x {kind = sum, axes = [1]} : tensor<4xf32>
// |          ^
// | wrong_fusion.mlir:4:8: error: 'fusion.kernel' op cannot be lowered
// |   %y = "fusion.kernel"() ({
// |        ^
// | wrong_fusion.mlir:4:8: error: 'LowerFusion' failed on 'fusion.kernel'
// |   %y = "fusion.kernel"() ({
// |        ^
// | error: pass 'outline-kernels' failed
// exit status 1
