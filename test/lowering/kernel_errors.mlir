// RUN: --split-input-file
kernel.func @writes_its_input {
  input x: f32[4]
  parallel i < 4 {
    x[i] = 1.0:f32
  }
}
// -----
kernel.func @nests_tasks {
  output y: f32[4]
  for i < 2 {
    parallel j < 2 {
      y[i * 2 + j] = 1.0:f32
    }
  }
}
// -----
kernel.func @reduces_outside_a_space {
  input x: f32[4]
  output y: f32[4]
  parallel i < 4 {
    y[i] = reduce<sum>(x[i])
  }
}
// -----
kernel.func @counts_tasks_by_data {
  input x: i64[1]
  output y: f32[4]
  parallel i < cast<index>(x[0]) {
    y[i] = 1.0:f32
  }
}
// -----
kernel.func @unknown_name {
  output y: f32[4]
  parallel i < 4 {
    y[j] = 1.0:f32
  }
}
// -----
kernel.func @copy {
  input x: f32[4]
  output y: f32[4]
  space (i < 4) {
    y[i] = x[i]
  }
}
func.func @too_short(%x: tensor<3xf32>) -> tensor<4xf32> {
  %y = jit.kernel %x {kernel = "copy", sizes = [], checks = [], rows = [], by_rows = []} : tensor<4xf32>
  return %y
}
// -----
kernel.func @copy {
  input x: f32[4]
  output y: f32[4]
  space (i < 4) {
    y[i] = x[i]
  }
}
func.func @too_many(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = jit.kernel %x, %x {kernel = "copy", sizes = [], checks = [], rows = [], by_rows = []} : tensor<4xf32>
  return %y
}
// EXPECT:
// | kernel_errors.mlir:5:5: error: an input cannot be written
// |     x[i] = 1.0:f32
// |     ^
// | kernel_errors.mlir:9:1: error: 'kernel.func' op @nests_tasks has a parallel loop inside other statements
// | kernel.func @nests_tasks {
// | ^
// | kernel_errors.mlir:18:1: error: 'kernel.func' op @reduces_outside_a_space has 'reduce(...)' outside a space
// | kernel.func @reduces_outside_a_space {
// | ^
// | kernel_errors.mlir:29:34: error: this extent must be made of sizes
// |   parallel i < cast<index>(x[0]) {
// |                                  ^
// | kernel_errors.mlir:37:7: error: 'j' is not defined here
// |     y[j] = 1.0:f32
// |       ^
// | kernel_errors.mlir:49:8: error: 'jit.kernel' op has tensor<3xf32> for buffer #0 of @copy, which is f32[4]
// |   %y = jit.kernel %x {kernel = "copy", sizes = [], checks = [], rows = [], by_rows = []} : tensor<4xf32>
// |        ^
// | kernel_errors.mlir:61:8: error: 'jit.kernel' op does not match @copy, which has 1 inputs, 1 outputs and 0 sizes
// |   %y = jit.kernel %x, %x {kernel = "copy", sizes = [], checks = [], rows = [], by_rows = []} : tensor<4xf32
// |        ^
// | // -----
// | // -----
// | // -----
// | // -----
// | // -----
// | // -----
// exit status 1
