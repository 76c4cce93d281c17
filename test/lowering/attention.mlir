// RUN: -p preprocess,group
// The keys are a cache, which the attention reads in its buffer. The transpose is gone.
func.func @step(%q: tensor<1x8xf32>, %past: tensor<?x8xf32, "n">, %new: tensor<1x8xf32>)
    -> (tensor<1x8xf32>, tensor<?x8xf32, "n + 1">) {
  %keys = prim.concat %past, %new {axis = 0} : tensor<?x8xf32, "n + 1">
  %t = prim.transpose %keys {permutation = [1, 0]} : tensor<8x?xf32, "n + 1">
  %scores = prim.matmul %q, %t : tensor<1x?xf32, "n + 1">
  %weights = nn.softmax %scores {axes = [1]} : tensor<1x?xf32, "n + 1">
  %y = prim.matmul %weights, %keys : tensor<1x8xf32>
  return %y, %keys
}
// EXPECT:
// | func.func @step(%0: tensor<1x8xf32>, %1: tensor<?x8xf32, "n">, %2: tensor<1x8xf32>) -> (tensor<1x8xf32>, tensor<?x8xf32, "n + 1">) {
// |   %3 = jit.append %1, %2 {axis = 0, copied = "copied0"} : tensor<?x8xf32, "n + spare1 + 1">
// |   %4 = jit.attention %0, %3, %3 {extents = [1, 1, 1, "n + 1", 8, 8], layouts = [0, 0, 0, 0, 0, 0, 0, 8, 0, 0, 0, 8], group = 1, scale = 1.0, undefined_rows = nan} : tensor<1x1x1x8xf32>
// |   %5 = prim.transpose %4 {permutation = [0, 2, 1, 3]} : tensor<1x1x1x8xf32>
// |   %6 = prim.reshape %5 {shape = [1, 8]} : tensor<1x8xf32>
// |   %7 = jit.cache %3, %1 {axis = 0, copied = "copied0", spare = "spare1"} : tensor<?x8xf32, "n + 1">
// |   return %6, %7 : tensor<1x8xf32>, tensor<?x8xf32, "n + 1">
// | }
