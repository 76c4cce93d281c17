// RUN: --split-input-file --allow-unregistered
// In a generic function, MLIR needs the whole names of `func` ops.
func.func @f(%x: i32 {other.note}) -> i32 {
  return %x : i32
}
// -----
func.func private @named(%x: i32, %y: f32) -> i32
func.func @numbers() -> (i64, i64, i32, f64) {
  %hex = arith.constant 0x10
  %all = arith.constant 18446744073709551615
  %negative = arith.constant -0x10 : i32
  %real = arith.constant 1.0e2
  %m = "memref.alloc"() : () -> memref<4xf32>
  return %hex, %all, %negative, %real : i64, i64, i32, f64
}
// -----
func.func @too_wide(%x: i128) {
  cf.switch %x : i128, [default: ^end, 18446744073709551615: ^end]
^end:
  return
}
// EXPECT:
// | spellings.mlir:18:40: error: expected an integer of at most 64 bits
// |   cf.switch %x : i128, [default: ^end, 18446744073709551615: ^end]
// |                                        ^
// | "func.func"() <{sym_name = "f", function_type = (i32) -> i32, arg_attrs = [{other.note}]}> ({
// | ^bb0(%0: i32):
// |   func.return %0 : i32
// | }) : () -> ()
// | // -----
// | func.func private @named(i32, f32) -> i32
// | func.func @numbers() -> (i64, i64, i32, f64) {
// |   %0 = arith.constant 16 : i64
// |   %1 = arith.constant -1 : i64
// |   %2 = arith.constant -16 : i32
// |   %3 = arith.constant 1.000000e+02 : f64
// |   %4 = memref.alloc() : memref<4xf32>
// |   return %0, %1, %2, %3 : i64, i64, i32, f64
// | }
// | // -----
// exit status 1
