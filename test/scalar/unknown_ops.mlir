// RUN: --allow-unregistered --split-input-file -p optimize
// An unknown op may run its region later, so the load stays.
func.func @f() -> i32 {
  %c1 = arith.constant 1 : i32
  %c2 = arith.constant 2 : i32
  %m = memref.alloca() : memref<i32>
  %k = "my.lambda"() ({
    memref.store %c2, %m[] : memref<i32>
    "my.end"() : () -> ()
  }) : () -> !my.fn
  memref.store %c1, %m[] : memref<i32>
  "my.invoke"(%k) : (!my.fn) -> ()
  %v = memref.load %m[] : memref<i32>
  return %v : i32
}
// -----
// An unknown terminator may return, and would miss an accumulator.
func.func @fact(%n: i32) -> i32 {
  %c1 = arith.constant 1 : i32
  %c = arith.cmpi sle, %n, %c1 : i32
  cf.cond_br %c, ^a, ^b
^a:
  "my.return"(%c1) : (i32) -> ()
^b:
  %m = arith.subi %n, %c1 : i32
  %r = call @fact(%m) : (i32) -> i32
  %p = arith.muli %n, %r : i32
  return %p : i32
}
// -----
// Inlined, it would leave the caller.
func.func private @p(i32)
func.func private @g(%c: i1, %x: i32) -> i32 {
  cf.cond_br %c, ^a, ^b
^a:
  "my.return"(%x) : (i32) -> ()
^b:
  return %x : i32
}
func.func @f(%c: i1, %x: i32) {
  %r = call @g(%c, %x) : (i1, i32) -> i32
  call @p(%r) : (i32) -> ()
  return
}
// -----
// In a graph region an op may yield its own result.
func.func @f(%c: i1, %e: i32) {
  "my.graph"() ({
    %r = scf.if %c -> i32 { scf.yield %r : i32 } else { scf.yield %e : i32 }
    "my.use"(%r) : (i32) -> ()
  }) : () -> ()
  return
}
// -----
func.func @f(%e: i32) {
  "my.graph"() ({
    %t = arith.constant true
    %r = scf.if %t -> i32 { scf.yield %r : i32 } else { scf.yield %e : i32 }
    "my.use"(%r) : (i32) -> ()
  }) : () -> ()
  return
}
// EXPECT:
// | func.func @f() -> i32 {
// |   %0 = arith.constant 1 : i32
// |   %1 = arith.constant 2 : i32
// |   %2 = memref.alloca() : memref<i32>
// |   %3 = "my.lambda"() ({
// |     memref.store %1, %2[] : memref<i32>
// |     "my.end"() : () -> ()
// |   }) : () -> !my.fn
// |   memref.store %0, %2[] : memref<i32>
// |   "my.invoke"(%3) : (!my.fn) -> ()
// |   %4 = memref.load %2[] : memref<i32>
// |   return %4 : i32
// | }
// | // -----
// | func.func @fact(%0: i32) -> i32 {
// |   %1 = arith.constant 1 : i32
// |   %2 = arith.cmpi sle, %0, %1 : i32
// |   cf.cond_br %2, ^bb1, ^bb2
// | ^bb1:
// |   "my.return"(%1) : (i32) -> ()
// | ^bb2:
// |   %3 = arith.constant -1 : i32
// |   %4 = arith.addi %0, %3 : i32
// |   %5 = call @fact(%4) : (i32) -> i32
// |   %6 = arith.muli %0, %5 : i32
// |   return %6 : i32
// | }
// | // -----
// | func.func private @p(i32)
// | func.func private @g(%0: i1, %1: i32) -> i32 {
// |   cf.cond_br %0, ^bb1, ^bb2
// | ^bb1:
// |   "my.return"(%1) : (i32) -> ()
// | ^bb2:
// |   return %1 : i32
// | }
// | func.func @f(%0: i1, %1: i32) {
// |   %2 = call @g(%0, %1) : (i1, i32) -> i32
// |   call @p(%2) : (i32) -> ()
// |   return
// | }
// | // -----
// | func.func @f(%0: i1, %1: i32) {
// |   "my.graph"() ({
// |     %2 = scf.if %0 -> (i32) {
// |       scf.yield %2 : i32
// |     } else {
// |       scf.yield %1 : i32
// |     }
// |     "my.use"(%2) : (i32) -> ()
// |   }) : () -> ()
// |   return
// | }
// | // -----
// | func.func @f(%0: i32) {
// |   "my.graph"() ({
// |     %1 = arith.constant true
// |     %2 = scf.if %1 -> (i32) {
// |       scf.yield %2 : i32
// |     } else {
// |       scf.yield %0 : i32
// |     }
// |     "my.use"(%2) : (i32) -> ()
// |   }) : () -> ()
// |   return
// | }
