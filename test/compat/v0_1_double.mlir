func.func @main(%x: tensor<?xf32, "n">) -> tensor<?xf32, "n"> attributes {graft.inputs = ["x"], graft.outputs = ["y"]} {
  %y = prim.add %x, %x : tensor<?xf32, "n">
  func.return %y
}
