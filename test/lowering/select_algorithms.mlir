// RUN: -p select-algorithms
// A first layer and a depthwise one read in place. Weights that only the run knows, here of a wide
// layer, are not worth transforming for Winograd's form; test/python/test_plans.py has constant ones.
func.func @main(%image: tensor<1x8x8x3xf32>, %first: tensor<16x3x3x3xf32>, %each: tensor<16x1x3x3xf32>, %wide: tensor<128x16x3x3xf32>) -> tensor<1x8x8x128xf32> {
  %a = jit.conv %image, %first {groups = 1, steps = [1, 1], dilations = [1, 1], low = [1, 1], winograd = false} : tensor<1x8x8x16xf32>
  %b = jit.conv %a, %each {groups = 16, steps = [1, 1], dilations = [1, 1], low = [1, 1], winograd = false} : tensor<1x8x8x16xf32>
  %c = jit.conv %b, %wide {groups = 1, steps = [1, 1], dilations = [1, 1], low = [1, 1], winograd = false} : tensor<1x8x8x128xf32>
  return %c
}
// EXPECT:
// | func.func @main(%0: tensor<1x8x8x3xf32>, %1: tensor<16x3x3x3xf32>, %2: tensor<16x1x3x3xf32>, %3: tensor<128x16x3x3xf32>) -> tensor<1x8x8x128xf32> {
// |   %4 = jit.conv %0, %1 {groups = 1, steps = [1, 1], dilations = [1, 1], low = [1, 1], winograd = false, direct} : tensor<1x8x8x16xf32>
// |   %5 = jit.conv %4, %2 {groups = 16, steps = [1, 1], dilations = [1, 1], low = [1, 1], winograd = false, direct} : tensor<1x8x8x16xf32>
// |   %6 = jit.conv %5, %3 {groups = 1, steps = [1, 1], dilations = [1, 1], low = [1, 1], winograd = false} : tensor<1x8x8x128xf32>
// |   return %6 : tensor<1x8x8x128xf32>
// | }
