func.func @main() -> tensor<?xi64, "n"> {
  %y = prim.iota {type = i64, size = "n"} : tensor<?xi64, "n">
  func.return %y
}
