// The gradient of x, from y = softmax(x) and the gradient of y.
func.func @main(%y: tensor<?x8xf32, "rows">, %dy: tensor<?x8xf32, "rows">) -> tensor<?x8xf32, "rows"> {
  %weighted = prim.mul %y, %dy : tensor<?x8xf32, "rows">
  %total = prim.reduce %weighted {kind = sum, axes = [1]} : tensor<?xf32, "rows">
  %spread = prim.broadcast %total {axes = [0], shape = ["rows", 8]} : tensor<?x8xf32, "rows">
  %centred = prim.sub %dy, %spread : tensor<?x8xf32, "rows">
  %dx = prim.mul %y, %centred : tensor<?x8xf32, "rows">
  func.return %dx
}
