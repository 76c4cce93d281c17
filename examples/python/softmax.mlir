func.func @main(%x: tensor<?x8xf32, "rows">) -> tensor<?x8xf32, "rows"> attributes {graft.inputs = ["x"]} {
  %y = nn.softmax %x {axes = [1]} : tensor<?x8xf32, "rows">
  func.return %y
}
