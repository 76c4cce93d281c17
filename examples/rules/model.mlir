func.func @main(%x: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %negated = prim.neg %x : tensor<4x8xf32>
  %size = prim.max %x, %negated : tensor<4x8xf32>
  %root = prim.sqrt %size : tensor<4x8xf32>
  func.return %root
}
