// RUN: --split-input-file
func.func @f(%x: i32) {
  %y = arith.addi %x, %x overflow<nsz> : i32
}
// -----
func.func @f(%x: i32) {
  %y = arith.cmpi less, %x, %x : i32
}
// -----
func.func @f(%x: i32) {
  %y = arith.extsi %x : i32 to i8
  return
}
// -----
func.func @f(%x: i32) {
  %y = arith.addf %x, %x : i32
  return
}
// -----
func.func @f(%x: i32) {
  cf.br ^next(%x : i32)
^next(%y: i64):
  return
}
// -----
func.func @f(%x: i8) {
  cf.switch %x : i8, [default: ^end, 256: ^end]
^end:
  return
}
// -----
func.func @f(%c: i1) {
  "cf.cond_br"(%c, %c)[^end, ^end] <{operandSegmentSizes = array<i32: 1, 2, -1>}> : (i1, i1) -> ()
^end:
  return
}
// -----
func.func @f(%m: memref<4xi8>) {
  %x = memref.load %m[] : memref<4xi8>
  return
}
// -----
func.func @f(%x: i32) {
  %y = memref.load %x[] : i32
  return
}
// -----
func.func @f(%c: i1) {
  %x = scf.if %c -> i1 {
    scf.yield %c : i1
  }
  return
}
// -----
func.func @f(%n: index) {
  %x = scf.for %i = %n to %n step %n iter_args(%y = %n) -> index {
  }
  return
}
// EXPECT:
// | errors.mlir:3:35: error: expected one of none, nsw, nuw
// |   %y = arith.addi %x, %x overflow<nsz> : i32
// |                                   ^
// | errors.mlir:7:19: error: expected one of eq, ne, slt, sle, sgt, sge, ult, ule, ugt, uge
// |   %y = arith.cmpi less, %x, %x : i32
// |                   ^
// | errors.mlir:11:8: error: 'arith.extsi' op cannot convert i32 to i8
// |   %y = arith.extsi %x : i32 to i8
// |        ^
// | errors.mlir:16:8: error: 'arith.addf' op operand 'lhs' must be a float or a container of them, but is i32
// |   %y = arith.addf %x, %x : i32
// |        ^
// | errors.mlir:21:3: error: 'cf.br' op passes (i32) to successor #0, which takes (i64)
// |   cf.br ^next(%x : i32)
// |   ^
// | errors.mlir:27:38: error: the value does not fit in i8
// |   cf.switch %x : i8, [default: ^end, 256: ^end]
// |                                      ^
// | errors.mlir:33:3: error: 'cf.cond_br' op needs operandSegmentSizes that fit its operands
// |   "cf.cond_br"(%c, %c)[^end, ^end] <{operandSegmentSizes = array<i32: 1, 2, -1>}> : (i1, i1) -> ()
// |   ^
// | errors.mlir:39:8: error: 'memref.load' op needs 1 indices, but has 0
// |   %x = memref.load %m[] : memref<4xi8>
// |        ^
// | errors.mlir:44:8: error: 'memref.load' op operand 'memref' must be memref, but is i32
// |   %y = memref.load %x[] : i32
// |        ^
// | errors.mlir:49:8: error: 'scf.if' op has results, and so needs an else region
// |   %x = scf.if %c -> i1 {
// |        ^
// | errors.mlir:56:8: error: 'scf.for' op needs (index) as what it yields, but has ()
// |   %x = scf.for %i = %n to %n step %n iter_args(%y = %n) -> index {
// |        ^
// | // -----
// | // -----
// | // -----
// | // -----
// | // -----
// | // -----
// | // -----
// | // -----
// | // -----
// | // -----
// exit status 1
