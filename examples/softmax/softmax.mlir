func.func @main(%x: tensor<1000x128xf32>) -> tensor<1000x128xf32> {
  %y = nn.softmax %x {axes = [1]} : tensor<1000x128xf32>
  return %y : tensor<1000x128xf32>
}
