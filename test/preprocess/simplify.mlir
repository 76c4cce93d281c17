// RUN: -p simplify-prim
// Only x + -0, x * 1 and x / 4 change: x + 0, x * 0 and x / 3 have no exact shortcut.
func.func @identities(%x: tensor<2xf32>) -> tensor<2xf32> {
  %zero = prim.splat {value = 0.0 : f32, shape = [2]} : tensor<2xf32>
  %minus_zero = prim.neg %zero : tensor<2xf32>
  %one = prim.exp %zero : tensor<2xf32>
  %three = prim.splat {value = 3.0 : f32, shape = [2]} : tensor<2xf32>
  %four = prim.add %one, %three : tensor<2xf32>
  %0 = prim.add %minus_zero, %x : tensor<2xf32>
  %1 = prim.mul %0, %one : tensor<2xf32>
  %2 = prim.div %1, %four : tensor<2xf32>
  %3 = prim.add %2, %zero : tensor<2xf32>
  %4 = prim.mul %3, %zero : tensor<2xf32>
  %5 = prim.div %4, %three : tensor<2xf32>
  func.return %5
}

func.func @integer_identities(%x: tensor<2xi64>) -> tensor<2xi64> {
  %zero = prim.splat {value = 0 : i64, shape = [2]} : tensor<2xi64>
  %one = prim.splat {value = 1 : i64, shape = [2]} : tensor<2xi64>
  %0 = prim.add %zero, %x : tensor<2xi64>
  %1 = prim.sub %0, %zero : tensor<2xi64>
  %2 = prim.mul %1, %one : tensor<2xi64>
  %3 = prim.div %2, %one : tensor<2xi64>
  func.return %3
}

// A cast that may round stays.
func.func @casts(%x: tensor<f32>) -> (tensor<f32>, tensor<f32>) {
  %wide = prim.cast %x {to = f64} : tensor<f64>
  %same = prim.cast %wide {to = f32} : tensor<f32>
  %narrow = prim.cast %x {to = bf16} : tensor<bf16>
  %rounded = prim.cast %narrow {to = f32} : tensor<f32>
  func.return %same, %rounded
}

// The constant is negated before it is broadcast; neither the broadcast nor the iota becomes data.
func.func @nothing_grows() -> (tensor<1000x2xi8>, tensor<1000xf32>) {
  %c = prim.constant {data = "0x0102"} : tensor<2xi8>
  %wide = prim.broadcast %c {axes = [1], shape = [1000, 2]} : tensor<1000x2xi8>
  %negated = prim.neg %wide : tensor<1000x2xi8>
  %count = prim.iota {type = f32, size = 1000} : tensor<1000xf32>
  %root = prim.sqrt %count : tensor<1000xf32>
  func.return %negated, %root
}

// An index in range becomes a slice. One out of range stays, for the run to report.
func.func @gathers(%x: tensor<3x2xf32>) -> (tensor<2xf32>, tensor<2xf32>) {
  %last = prim.splat {value = -1 : i64, shape = []} : tensor<i64>
  %past = prim.splat {value = 3 : i64, shape = []} : tensor<i64>
  %0 = prim.gather %x, %last {first_axis = 0, sources = [-1, 0]} : tensor<2xf32>
  %1 = prim.gather %x, %past {first_axis = 0, sources = [-1, 0]} : tensor<2xf32>
  func.return %0, %1
}
// EXPECT:
// | func.func @identities(%0: tensor<2xf32>) -> tensor<2xf32> {
// |   %1 = prim.splat {value = 0.0 : f32, shape = [2]} : tensor<2xf32>
// |   %2 = prim.splat {value = 3.0 : f32, shape = [2]} : tensor<2xf32>
// |   %3 = prim.splat {value = 0.25 : f32, shape = [2]} : tensor<2xf32>
// |   %4 = prim.mul %0, %3 : tensor<2xf32>
// |   %5 = prim.add %4, %1 : tensor<2xf32>
// |   %6 = prim.mul %5, %1 : tensor<2xf32>
// |   %7 = prim.div %6, %2 : tensor<2xf32>
// |   return %7 : tensor<2xf32>
// | }
// | func.func @integer_identities(%0: tensor<2xi64>) -> tensor<2xi64> {
// |   return %0 : tensor<2xi64>
// | }
// | func.func @casts(%0: tensor<f32>) -> (tensor<f32>, tensor<f32>) {
// |   %1 = prim.cast %0 {to = bf16} : tensor<bf16>
// |   %2 = prim.cast %1 {to = f32} : tensor<f32>
// |   return %0, %2 : tensor<f32>, tensor<f32>
// | }
// | func.func @nothing_grows() -> (tensor<1000x2xi8>, tensor<1000xf32>) {
// |   %0 = prim.constant {data = "0xFFFE"} : tensor<2xi8>
// |   %1 = prim.broadcast %0 {axes = [1], shape = [1000, 2]} : tensor<1000x2xi8>
// |   %2 = prim.iota {type = f32, size = 1000} : tensor<1000xf32>
// |   %3 = prim.sqrt %2 : tensor<1000xf32>
// |   return %1, %3 : tensor<1000x2xi8>, tensor<1000xf32>
// | }
// | func.func @gathers(%0: tensor<3x2xf32>) -> (tensor<2xf32>, tensor<2xf32>) {
// |   %1 = prim.splat {value = 3 : i64, shape = []} : tensor<i64>
// |   %2 = prim.slice %0 {starts = [2, 0], steps = [1, 1], shape = [1, 2]} : tensor<1x2xf32>
// |   %3 = prim.reshape %2 {shape = [2]} : tensor<2xf32>
// |   %4 = prim.gather %0, %1 {first_axis = 0, sources = [-1, 0]} : tensor<2xf32>
// |   return %3, %4 : tensor<2xf32>, tensor<2xf32>
// | }
